"""GCE-GNN."""

import torch
from torch import Tensor
from torch_geometric.data import Batch

from sessiongraph.data import Examples, Sessions
from sessiongraph.data.batch import MAX_LENGTH
from sessiongraph.errors import check_range
from sessiongraph.models.embedding import EmbeddingModel
from sessiongraph.nn import DirectionAwareConv, GlobalContextConv, SoftAttentionReadout
from sessiongraph.nn.common import reset_uniform
from sessiongraph.ops import dropout, mean_rows, take_rows
from sessiongraph.transforms import CooccurrenceCounts, DirectionGraph
from sessiongraph.transforms.session_graph import sorted_edges


class GCEGNN(EmbeddingModel):
    r"""`"Global Context Enhanced Graph Neural Networks for Session-based Recommendation"` (Wang et
    al., SIGIR 2020): attention in the session's graph, plus attention in that of all sessions.

    It follows the authors' code. Unlike there, an item with few neighbours attends to just those,
    where that code redraws them with replacement, the global graph holds no validation session,
    and the readout's first layer has a bias.

    Args:
        num_items (int): The size of the catalogue.
        channels (int): Width of item and session vectors.
        hops (int): Layers over the global graph. Each costs ``neighbours`` times the one before.
        neighbours (int): How many each item keeps.
        hop_dropout (float): Dropout inside those layers.
        global_dropout (float): Dropout on their result.
        local_dropout (float): Dropout on the result of the session's graph.
        max_length (int): How many of its latest clicks an example sees.
    """

    neighbour: Tensor
    weight: Tensor
    replayable = True

    def __init__(
        self,
        num_items: int,
        channels: int = 100,
        *,
        hops: int = 1,
        neighbours: int = 12,
        hop_dropout: float = 0.2,
        global_dropout: float = 0.5,
        local_dropout: float = 0.0,
        max_length: int = MAX_LENGTH,
    ) -> None:
        super().__init__(num_items, channels, max_length=max_length)
        check_range(1, hops=hops, neighbours=neighbours)
        check_range(0, 1, hop_dropout=hop_dropout, global_dropout=global_dropout)
        check_range(0, 1, local_dropout=local_dropout)
        self.global_dropout, self.local_dropout = global_dropout, local_dropout
        self.local_conv = DirectionAwareConv(channels)
        self.global_convs = torch.nn.ModuleList(
            GlobalContextConv(channels, dropout=hop_dropout) for _ in range(hops)
        )
        self.position = torch.nn.Embedding(max_length, channels)
        reset_uniform(self.position, channels)
        self.readout = SoftAttentionReadout(channels)
        self.register_buffer("neighbour", torch.zeros(num_items, neighbours, dtype=torch.long))
        self.register_buffer("weight", torch.zeros(num_items, neighbours))

    def observe(self, sessions: Sessions) -> None:
        super().observe(sessions)
        strongest = (
            CooccurrenceCounts().fit(sessions).strongest(self.num_items, self.weight.size(1))
        )
        self.neighbour, self.weight = (part.to(self.device) for part in strongest)

    def collate(self, examples: Examples) -> Batch:
        return DirectionGraph().forward(super().collate(examples))

    def needed_items(self, batch: Batch) -> Tensor:
        return torch.cat(self._rings(batch))

    def encode(self, x: Tensor, batch: Batch) -> Tensor:
        rings, fan = self._rings(batch), self.weight.size(1)
        states = list(x.split([len(ring) for ring in rings]))
        local = self.local_conv(states[0], sorted_edges(batch), batch.edge_type)
        mean = mean_rows(
            take_rows(states[0], batch.click_index), batch.click_batch, batch.num_graphs
        )
        around = [
            (self.weight[ring], take_rows(mean, batch.batch.repeat_interleave(fan**hop)))
            for hop, ring in enumerate(rings[:-1])
        ]
        for conv in self.global_convs:
            states = [
                conv(inner, outer.unflatten(0, (-1, fan)), *rest)
                for inner, outer, rest in zip(states, states[1:], around, strict=False)
            ]
        x = dropout(local, self.local_dropout, self.training)
        x = x + dropout(states[0], self.global_dropout, self.training)
        pos = take_rows(self.position.weight, batch.click_position)
        return self.readout(
            take_rows(x, batch.click_index), batch.click_batch, pos, None, batch.num_graphs
        )

    def _rings(self, batch: Batch) -> list[Tensor]:
        """The batch's items, their neighbours, the neighbours of those, and so on."""
        rings = [batch.x]
        for _ in self.global_convs:
            rings.append(self.neighbour[rings[-1]].flatten())
        return rings
