"""Attention from every item of the catalogue over each session's clicks."""

from typing import Any

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint
from torch_geometric.utils import softmax

from sessiongraph.ops.attention import sort_edges
from sessiongraph.ops.dispatch import as_array, fits_cpu_kernel
from sessiongraph.ops.rows import sum_rows
from sessiongraph.ops.targets_cpu import FusedTargetAttention

_CELLS = 1 << 25  # Clicks x items that the definition holds at once.


def target_attention(table: Tensor, key: Tensor, value: Tensor, batch: Tensor, size: int) -> Tensor:
    r"""TAGNN's score of each item :math:`i` for each session, whose clicks are :math:`t`.

    .. math::
        s_i = \sum_t \mathrm{softmax}_t(\mathbf{e}_i^{\top} \mathbf{k}_t) \,
        \mathbf{e}_i^{\top} \mathbf{v}_t

    It takes the items in chunks, and the backward pass computes each chunk again.

    Args:
        table: :math:`(N, F)`, the items.
        key: :math:`(C, F)`, for the clicks.
        value: :math:`(C, F)`, for the clicks.
        batch: :math:`(C,)`, the session of each click.
        size: The number :math:`B` of sessions.

    Returns:
        :math:`(B, N)`
    """
    if not (key.shape == value.shape == (len(batch), table.size(1))):
        raise ValueError("There must be a key and a value for each click, as wide as the items.")
    if fits_cpu_kernel(table, key, value):
        ptr, order = sort_edges(batch, size)
        if ptr[0] != 0 or ptr[-1] != len(batch):
            raise IndexError("A click's session is negative, or not below the number of sessions.")
        clicks = torch.cat([key, value], dim=1)[order].view(-1, table.size(1))
        return FusedTargetAttention.apply(table, clicks, as_array(ptr))

    def scores(items: Tensor, key: Tensor, value: Tensor) -> Tensor:
        weight = softmax(key @ items.T, batch, num_nodes=size)
        return sum_rows(weight * (value @ items.T), batch, size)

    chunks = table.split(max(_CELLS // len(key), 16))
    options: dict[str, Any] = {"use_reentrant": False, "preserve_rng_state": False}
    return torch.cat([checkpoint(scores, items, key, value, **options) for items in chunks], dim=1)
