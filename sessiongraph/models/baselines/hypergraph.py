"""HIDE's hypergraph of a session."""

import numpy as np
import torch
from torch_geometric.data import Batch

from sessiongraph.data.batch import attach
from sessiongraph.data.sessions import Integers
from sessiongraph.jit import kernel

WINDOW, TRANSITION, INTENT = range(3)
_WIDEST = 6


def add_hyperedges(batch: Batch) -> Batch:
    """Sets each hyperedge's ``hyperedge_type``, and ``member_node`` and ``member_hyperedge``, which
    are sorted by hyperedge. An intent hyperedge holds all nodes, for the model to choose from."""
    click_ptr = torch.searchsorted(batch.click_batch, torch.arange(len(batch.ptr)))
    arrays = _link(batch.click_index.numpy(), click_ptr.numpy(), batch.ptr.numpy())
    kind, hyperedge_ptr, node, hyperedge, member_ptr = map(torch.from_numpy, arrays)
    attach(batch, hyperedge_ptr, hyperedge_type=kind)
    attach(batch, member_ptr, shift=batch.ptr, member_node=node)
    attach(batch, member_ptr, shift=hyperedge_ptr, member_hyperedge=hyperedge)
    return batch


@kernel
def _link(click_node: Integers, click_ptr: Integers, node_ptr: Integers) -> tuple[Integers, ...]:
    kind = np.empty((_WIDEST + 1) * len(click_node), np.int64)
    members = np.empty((2, _WIDEST**2 * len(click_node)), np.int64)
    hyperedge_ptr, member_ptr = np.zeros_like(node_ptr), np.zeros_like(node_ptr)
    latest, counts = np.full(node_ptr[-1], -1), np.zeros(2, np.int64)

    def add(nodes: Integers, of_kind: int) -> None:
        for node in nodes:
            if latest[node] != counts[0]:
                members[0, counts[1]], members[1, counts[1]] = node, counts[0]
                latest[node] = counts[0]
                counts[1] += 1
        kind[counts[0]] = of_kind
        counts[0] += 1

    for row in range(len(node_ptr) - 1):
        clicks = click_node[click_ptr[row] : click_ptr[row + 1]]
        for width in range(2, _WIDEST + 1):
            for start in range(len(clicks) - width + 1):
                add(clicks[start : start + width], WINDOW)
        for own in range(node_ptr[row], node_ptr[row + 1]):
            add(np.append(clicks[1:][clicks[:-1] == own], own), TRANSITION)
        add(clicks, INTENT)
        hyperedge_ptr[row + 1], member_ptr[row + 1] = counts[0], counts[1]
    node_of, hyperedge_of = members[0, : counts[1]].copy(), members[1, : counts[1]].copy()
    return kind[: counts[0]].copy(), hyperedge_ptr, node_of, hyperedge_of, member_ptr
