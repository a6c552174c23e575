"""Scores against every item, and their softmax cross-entropy."""

from collections.abc import Iterator
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from sessiongraph.ops import buffers
from sessiongraph.ops.catalogue_cpu import FASTEST_DTYPE, FusedCrossEntropy
from sessiongraph.ops.catalogue_cuda import triton_cross_entropy
from sessiongraph.ops.dispatch import fits_cpu_kernel, fits_triton_kernel

LARGE_CATALOGUE = 100_000
"""Above so many items, the softmax and k-means take samples, and ranking works in chunks."""
_CHUNK = 1 << 13


class Products(NamedTuple):
    """The arguments of :func:`catalogue_scores`, for scores that may be too many to hold."""

    query: Tensor
    table: Tensor
    bias: Tensor | None = None

    def whole(self) -> Tensor:
        return catalogue_scores(*self)

    @torch.no_grad()
    def chunks(self) -> Iterator[tuple[int, Tensor]]:
        """The first item of each chunk of the catalogue, and the chunk's scores."""
        for first in range(0, len(self.table), _CHUNK):
            items = slice(first, first + _CHUNK)
            bias = None if self.bias is None else self.bias[items]
            yield first, catalogue_scores(self.query, self.table[items], bias)

    @torch.no_grad()
    def of(self, item: Tensor) -> Tensor:
        """Each query's score for one item."""
        score = (self.query * self.table[item]).sum(1)
        return score if self.bias is None else score + self.bias[item]


def catalogue_scores(query: Tensor, table: Tensor, bias: Tensor | None = None) -> Tensor:
    r"""The inner products :math:`(B, N)` of queries :math:`(B, F)` and items :math:`(N, F)`."""
    if fits_cpu_kernel(query, table, bias) and not torch.is_grad_enabled():
        scores = torch.mm(query, table.T, out=buffers.empty(len(query), len(table)))
        return scores if bias is None else scores.add_(bias)
    return F.linear(query, table, bias)


def catalogue_cross_entropy(
    query: Tensor,
    table: Tensor,
    label: Tensor,
    bias: Tensor | None = None,
    *,
    normalize_table: bool = False,
    product_dtype: torch.dtype | None = None,
) -> Tensor:
    r"""Each query's cross-entropy over the whole catalogue.

    Args:
        query: :math:`(B, F)`
        table: :math:`(N, F)`, the items.
        label: :math:`(B,)`, the right item for each query.
        bias: :math:`(N,)`, added to each item's score.
        normalize_table: Whether to scale the items to unit length first.
        product_dtype: What the kernels multiply in. By default it is ``bfloat16`` where the
            hardware has instructions for it, else ``float32``. Sums are always ``float32``.

    Returns:
        :math:`(B,)`
    """
    if product_dtype not in (None, torch.float32, torch.bfloat16):
        raise ValueError(f"'product_dtype' must be float32 or bfloat16, but is {product_dtype}.")
    if query.dim() != 2 or query.shape[1:] != table.shape[1:]:
        raise ValueError("The queries and the table must be matrices of one width.")
    if label.shape != query.shape[:1] or (bias is not None and bias.shape != table.shape[:1]):
        raise ValueError("There must be one label for each query, and one bias for each item.")
    if fits_triton_kernel(query, table, bias):
        dtype = product_dtype or torch.bfloat16
        return triton_cross_entropy(query, table, label, bias, normalize_table, dtype)
    if fits_cpu_kernel(query, table, bias):
        dtype = product_dtype or FASTEST_DTYPE
        return FusedCrossEntropy.apply(query, table, label, bias, normalize_table, dtype)
    items = F.normalize(table, dim=-1) if normalize_table else table
    return F.cross_entropy(catalogue_scores(query, items, bias), label, reduction="none")
