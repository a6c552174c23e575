"""Scores against every item, and their softmax cross-entropy."""

import torch
import torch.nn.functional as F
from torch import Tensor

from sessiongraph.ops import buffers
from sessiongraph.ops.catalogue_cpu import FASTEST_DTYPE, FusedCrossEntropy
from sessiongraph.ops.dispatch import fits_cpu_kernel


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
        product_dtype: What the CPU kernel multiplies in. By default it is ``bfloat16`` where the
            processor has instructions for it, else ``float32``. Gradients are always ``float32``.

    Returns:
        :math:`(B,)`
    """
    if fits_cpu_kernel(query, table, bias):
        dtype = product_dtype or FASTEST_DTYPE
        return FusedCrossEntropy.apply(query, table, label, bias, normalize_table, dtype)
    items = F.normalize(table, dim=-1) if normalize_table else table
    return F.cross_entropy(catalogue_scores(query, items, bias), label, reduction="none")
