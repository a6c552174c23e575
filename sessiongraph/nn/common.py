"""Small pieces that several layers share."""

import math

import torch
from torch import Tensor
from torch_geometric.typing import Adj
from torch_geometric.utils import is_sparse, to_edge_index

from sessiongraph.errors import InputError
from sessiongraph.ops import dense


class Dense(torch.nn.Linear):
    """A linear layer with an ``activation``: ``"sigmoid"``, ``"tanh"``, ``"selu"`` or none."""

    def __init__(
        self, inputs: int, outputs: int, activation: str | None = None, *, bias: bool = True
    ) -> None:
        super().__init__(inputs, outputs, bias)
        self.activation = activation

    def forward(self, x: Tensor) -> Tensor:
        return dense(x, self.weight, self.bias, self.activation)


def reset_uniform(module: torch.nn.Module, channels: int) -> None:
    r"""Draws all of a module's parameters from :math:`U(-1/\sqrt{F}, 1/\sqrt{F})`."""
    bound = 1 / math.sqrt(channels)
    for parameter in module.parameters():
        torch.nn.init.uniform_(parameter, -bound, bound)


def as_edges(adjacency: Adj, values: Tensor | None = None) -> tuple[Tensor, Tensor | None]:
    """An ``edge_index`` and the edges' values, also from a sparse matrix.

    As everywhere in PyG, such a matrix is transposed: its rows are the edges' ends. ``values``
    that are given stand in for its own, in the order of its entries.
    """
    if not is_sparse(adjacency):
        return adjacency, values
    if isinstance(adjacency, Tensor) and adjacency.layout == torch.sparse_coo:
        adjacency = adjacency.coalesce()
    edge_index, own = to_edge_index(adjacency)
    has_own = isinstance(adjacency, Tensor) or adjacency.has_value()
    return edge_index.flip(0), own if values is None and has_own else values


def count_heads(channels: int, most: int, **setting: int | None) -> int:
    """The setting, which must divide the width, or else its largest divisor up to ``most``."""
    [(name, heads)] = setting.items()
    if heads is None:
        return max(count for count in range(1, most + 1) if channels % count == 0)
    if heads < 1 or channels % heads:
        raise InputError(f"The setting {name} must divide channels ({channels}), but is {heads}.")
    return heads


def count_sessions(batch: Tensor, batch_size: int | None) -> int:
    """The number of sessions. Callers may give it, since reading ``batch`` makes a GPU wait."""
    if batch_size is not None:
        return batch_size
    return int(batch.max()) + 1 if len(batch) else 0


def session_ptr(batch: Tensor, batch_size: int) -> Tensor:
    """The offset of each session in a sorted ``batch`` vector, then its length."""
    return torch.searchsorted(batch, torch.arange(batch_size + 1, device=batch.device))
