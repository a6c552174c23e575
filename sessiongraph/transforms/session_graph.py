"""The graphs inside one session."""

from enum import IntEnum

import numpy as np
import torch
from torch import Tensor
from torch_geometric import EdgeIndex
from torch_geometric.data import Batch
from torch_geometric.transforms import BaseTransform

from sessiongraph.data.batch import SessionData, attach
from sessiongraph.data.sessions import Integers
from sessiongraph.jit import kernel
from sessiongraph.transforms.cooccurrence import CooccurrenceCounts


class Direction(IntEnum):
    """The type of an edge, as the node that receives its message sees it."""

    SELF = 0
    IN = 1  # The sender was clicked just before the receiver.
    OUT = 2  # The sender was clicked just after it.
    BOTH = 3


class DirectionGraph(BaseTransform):
    r"""Links items that were clicked one after the other, both ways, and each item to itself.

    This is the direction-aware graph of HearInt (figure 3), and the local graph of GCE-GNN.
    It sets ``edge_index``, sorted by receiver, and ``edge_type``, a :class:`Direction`.
    """

    def forward(self, data: SessionData) -> SessionData:
        edge_index, edge_type = direction_graph(data.click_index, data.click_batch, len(data.x))
        _set_edges(data, edge_index, edge_type=edge_type)
        return data


class TransitionGraph(BaseTransform):
    r"""Gives each distinct pair of consecutive clicks one edge, from the earlier item to the later.

    This is the graph of SR-GNN. An immediate repeat makes a self-loop. It sets ``edge_index``,
    sorted by receiver.
    """

    def forward(self, data: SessionData) -> SessionData:
        node, size = data.click_index, len(data.x)
        pairs = (node[1:] * size + node[:-1])[data.click_batch.diff() == 0].unique()
        _set_edges(data, torch.stack([pairs % size, pairs // size]))
        return data


class FrequencyGraph(BaseTransform):
    r"""Weighs a session's edges by how often their two items occur together in all sessions.

    This is the frequency-aware graph of HearInt (figure 4). It sets ``edge_weight`` to the raw
    counts. Data without edges first gets those of :class:`DirectionGraph`.

    Args:
        counts (CooccurrenceCounts): Counts from the training sessions, and no others.
    """

    def __init__(self, counts: CooccurrenceCounts) -> None:
        self.counts = counts

    def forward(self, data: SessionData) -> SessionData:
        if "edge_index" not in data:
            data = DirectionGraph().forward(data)
        _set_edges(data, data.edge_index, edge_weight=self.counts(data.x[data.edge_index]))
        return data


def direction_graph(
    click_index: Tensor, click_batch: Tensor, num_nodes: int
) -> tuple[Tensor, Tensor]:
    """The ``edge_index`` and ``edge_type`` of :class:`DirectionGraph`, from each click's node."""
    edges = _link_clicks(click_index.cpu().numpy(), click_batch.cpu().numpy(), num_nodes)
    typed_edges = torch.from_numpy(edges).to(click_index.device)
    return typed_edges[:2], typed_edges[2]


def sorted_edges(data: SessionData) -> Tensor:
    """The edges of :class:`DirectionGraph`. On a GPU they are marked as sorted, to spare a sort."""
    edge_index = data.edge_index
    return (
        EdgeIndex(edge_index.contiguous(), sort_order="col") if edge_index.is_cuda else edge_index
    )


def _set_edges(data: SessionData, edge_index: Tensor, **values: Tensor) -> None:
    if isinstance(data, Batch):
        slices = torch.searchsorted(
            data.batch[edge_index[1]], torch.arange(len(data.ptr)).to(data.ptr)
        )
        attach(data, slices, shift=data.ptr, edge_index=edge_index)
        attach(data, slices, **values)
    else:
        data.update({"edge_index": edge_index, **values})


@kernel
def _link_clicks(click_index: Integers, click_batch: Integers, num_nodes: int) -> Integers:
    """Returns three rows: senders, receivers and directions."""
    if len(click_index) and (click_index.min() < 0 or click_index.max() >= num_nodes):
        raise IndexError("'click_index' names a node that does not exist.")
    # An edge is one number (receiver, sender, two direction bits), so sorting groups its copies.
    keys = np.empty(num_nodes + 2 * len(click_index), np.int64)
    for node in range(num_nodes):
        keys[node] = (node * num_nodes + node) << 2 | Direction.SELF.value
    size = num_nodes
    for click in range(1, len(click_index)):
        before, after = click_index[click - 1], click_index[click]
        if click_batch[click - 1] == click_batch[click] and before != after:
            keys[size] = (after * num_nodes + before) << 2 | Direction.IN.value
            keys[size + 1] = (before * num_nodes + after) << 2 | Direction.OUT.value
            size += 2

    edges = np.zeros((3, size), np.int64)
    edge = previous = -1
    for key in np.sort(keys[:size]):
        if key >> 2 != previous:
            edge, previous = edge + 1, key >> 2
            edges[1, edge], edges[0, edge] = divmod(previous, num_nodes)
        edges[2, edge] |= key & 3
    return edges[:, : edge + 1].copy()
