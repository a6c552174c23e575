"""Fixed graphs over the whole catalogue, and over the sessions of a batch."""

from typing import Any, Self

import torch
import torch.nn.functional as F
from torch import Tensor

from sessiongraph.state import resize_buffers_on_load

_Rows = tuple[Tensor, ...]  # A sparse matrix's offsets, columns and weights.


class CataloguePropagation(torch.nn.Module):
    r"""Multiplies the item table by a fitted sparse matrix :math:`\mathbf{P}`, as S²-DHCN and
    COTREC do. It keeps the transpose too, so that no backward pass has to make it.

    Shapes:
        - **input:** ``x`` :math:`(N, F)`
        - **output:** :math:`\mathbf{P} \mathbf{X}`, :math:`(N, F)`. It is zero before :meth:`fit`.
    """

    ptr: Tensor
    column: Tensor
    weight: Tensor

    def __init__(self) -> None:
        super().__init__()
        # Each has a row for the matrix and one for its transpose.
        self.register_buffer("ptr", torch.zeros(2, 1, dtype=torch.int32))
        self.register_buffer("column", torch.zeros(2, 0, dtype=torch.int32))
        self.register_buffer("weight", torch.zeros(2, 0))
        resize_buffers_on_load(self)

    def fit(self, matrix: Any) -> Self:
        """Takes a square SciPy sparse array."""
        both = matrix.tocsr().sorted_indices(), matrix.T.tocsr().sorted_indices()
        for name, part in {"ptr": "indptr", "column": "indices", "weight": "data"}.items():
            rows = torch.stack([torch.from_numpy(getattr(each, part)) for each in both])
            setattr(self, name, rows.to(getattr(self, name)))
        return self

    def forward(self, x: Tensor) -> Tensor:
        if not self.weight.numel():
            return torch.zeros_like(x)
        return _Product.apply(x, *zip(self.ptr, self.column, self.weight, strict=True))

    def extra_repr(self) -> str:
        return f"entries={self.weight.size(1)}"


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, matrix: _Rows, transpose: _Rows) -> Tensor:
        ctx.transpose = transpose
        return _times(matrix, x.detach())

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        return _times(ctx.transpose, grad.contiguous()), None, None


def _times(matrix: _Rows, x: Tensor) -> Tensor:
    """Torch's own sparse product is slower on a CPU, and never deterministic on a GPU."""
    ptr, column, weight = matrix
    return F.embedding_bag(column, x, ptr[:-1], mode="sum", per_sample_weights=weight.to(x))


def overlap_graph(item: Tensor, batch: Tensor, batch_size: int) -> Tensor:
    r"""The Jaccard overlaps :math:`(B, B)` of a batch's item sets, with rows that sum to 1.

    Args:
        item: :math:`(N,)`, the item of each node.
        batch: :math:`(N,)`, the session of each node. Sessions past ``batch_size`` are left out.
        batch_size: :math:`B`
    """
    cell = batch.clamp(max=batch_size) * len(item) + torch.searchsorted(item.sort().values, item)
    holds = torch.zeros((batch_size + 1) * len(item), device=item.device).index_fill_(0, cell, 1)
    holds = holds.view(batch_size + 1, -1)[:batch_size]
    shared, sizes = holds @ holds.T, holds.sum(1)
    overlap = shared / (sizes.unsqueeze(1) + sizes - shared)
    return overlap / overlap.sum(1, keepdim=True)
