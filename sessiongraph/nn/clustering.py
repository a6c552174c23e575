"""Categories of items, found by k-means while their embeddings are learned."""

import torch
import torch.nn.functional as F
from torch import Tensor

from sessiongraph.ops import LARGE_CATALOGUE, nearest_centre, sum_rows
from sessiongraph.state import resize_buffers_on_load

_FIRST_STEPS = 10  # Lloyd steps from a cold start.
_SAMPLE = 1 << 15


class ItemClustering(torch.nn.Module):
    r"""Keeps k-means clusters of an embedding table up to date (HearInt, section 3.1).

    The first call finds the clusters, and later calls return them. Call :meth:`step` once in each
    training step, so that they follow the table. It draws no random number, so processes with
    equal tables get equal clusters. Above 100,000 items, each Lloyd step takes another slice of
    about 32,000 of them.

    Args:
        channels (int): Width :math:`F` of the embeddings.
        num_clusters (int, optional): Number of clusters :math:`K`. A cluster with no items keeps
            its place. (default: :obj:`100`)
        interval (int, optional): Training steps between two Lloyd steps. (default: :obj:`25`)

    Shapes:
        - **input:** ``table`` :math:`(N, F)`
        - **output:** cluster of each item :math:`(N,)`, and centroids scaled to unit length
          :math:`(K, F)`, without gradient
    """

    means: Tensor
    centroids: Tensor
    assignment: Tensor

    def __init__(self, channels: int, num_clusters: int = 100, *, interval: int = 25) -> None:
        super().__init__()
        self.interval = interval
        self.register_buffer("means", torch.zeros(num_clusters, channels))
        self.register_buffer("centroids", torch.zeros(num_clusters, channels))
        self.register_buffer("assignment", torch.zeros(0, dtype=torch.long))
        self.steps = 0
        resize_buffers_on_load(self)

    def reset_parameters(self) -> None:
        """Forgets the clusters."""
        self.assignment, self.steps = self.assignment.new_zeros(0), 0

    def forward(self, table: Tensor) -> tuple[Tensor, Tensor]:
        if len(self.assignment) == 0:
            rows = torch.arange(len(self.means), device=table.device)
            self.means = table.detach()[rows * len(table) // len(self.means)]
            for _ in range(_FIRST_STEPS - 1):
                self._move_means(table[:: _stride(table)])
            self.lloyd_step(table)
        elif len(self.assignment) != len(table):  # The catalogue has grown.
            self.lloyd_step(table)
        return self.assignment, self.centroids

    def step(self, table: Tensor) -> None:
        """Counts a training step, and at every ``interval``-th takes one Lloyd step."""
        if table.is_cuda and torch.cuda.is_current_stream_capturing():
            return  # A graph would repeat one step's decision for ever.
        self.steps += 1
        if self.steps % self.interval == 0 and len(self.assignment):
            self.lloyd_step(table)

    @torch.no_grad()
    def lloyd_step(self, table: Tensor) -> None:
        """Gives each item to its nearest mean, and moves each mean to the middle of its items."""
        if len(self.assignment) != len(table):
            self.assignment = self._move_means(table)
        else:
            rows = slice(self.steps // self.interval % _stride(table), None, _stride(table))
            self.assignment[rows] = self._move_means(table[rows])

    @torch.no_grad()
    def _move_means(self, x: Tensor) -> Tensor:
        """Returns each row's cluster. It writes in place, where a CUDA graph will look."""
        x = x.contiguous()
        nearest = nearest_centre(x, self.means)
        sums = sum_rows(x, nearest, len(self.means))
        sizes = sum_rows(x.new_ones(len(x), 1), nearest, len(self.means))
        self.means.copy_(torch.where(sizes > 0, sums / sizes, self.means))
        self.centroids.copy_(F.normalize(self.means, dim=1))
        return nearest

    def get_extra_state(self) -> Tensor:
        return torch.tensor(self.steps)

    def set_extra_state(self, state: Tensor) -> None:
        self.steps = int(state)

    def extra_repr(self) -> str:
        return f"{self.means.size(1)}, num_clusters={len(self.means)}, interval={self.interval}"


def _stride(table: Tensor) -> int:
    return len(table) // _SAMPLE if len(table) > LARGE_CATALOGUE else 1
