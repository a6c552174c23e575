"""HearInt's graph branch."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import Module, ModuleList
from torch_geometric.data import Batch

from sessiongraph.nn import Gate
from sessiongraph.ops import take_rows
from sessiongraph.transforms import CooccurrenceCounts
from sessiongraph.transforms.session_graph import sorted_edges

LayerFactory = Callable[[int], Module]
"""Builds a layer from its width. A layer's class usually is one."""


class LongTermEncoder(Module):
    """Two stacks of graph layers, gated once at the end and read out over the clicks
    (equations 7 to 12)."""

    def __init__(
        self,
        channels: int,
        num_layers: int,
        direction_conv: LayerFactory,
        frequency_conv: LayerFactory,
        readout: LayerFactory,
    ) -> None:
        super().__init__()
        self.counts = CooccurrenceCounts()
        self.direction_convs = ModuleList(direction_conv(channels) for _ in range(num_layers))
        self.frequency_convs = ModuleList(frequency_conv(channels) for _ in range(num_layers))
        self.gate = Gate(channels)
        self.readout = readout(channels)

    def forward(self, x: Tensor, batch: Batch, pos: Tensor, click_mask: Tensor | None) -> Tensor:
        click_index, edge_mask = batch.click_index, None
        if click_mask is not None:
            # A node is an item, so its first click's draw decides for all of its clicks.
            clicks = torch.arange(len(click_index), device=x.device)
            first_click = clicks.new_full((len(x),), len(clicks) - 1)
            node_mask = click_mask[first_click.scatter_reduce_(0, click_index, clicks, "amin")]
            click_mask, edge_mask = node_mask[click_index], node_mask[batch.edge_index].all(0)

        edge_index, by_direction, by_frequency = sorted_edges(batch), x, x
        for conv in self.direction_convs:
            by_direction = conv(by_direction, edge_index, batch.edge_type, edge_mask)
        for conv in self.frequency_convs:
            by_frequency = conv(by_frequency, edge_index, batch.edge_weight, edge_mask)

        clicks = take_rows(self.gate(by_direction, by_frequency), click_index)
        return self.readout(clicks, batch.click_batch, pos, click_mask, batch.num_graphs)
