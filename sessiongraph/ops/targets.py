"""Attention from every item of the catalogue over each session's clicks."""

from typing import Any

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint
from torch_geometric.utils import softmax

from sessiongraph.ops.rows import sum_rows

_CPU_CELLS, _GPU_CELLS = 1 << 19, 1 << 26  # Clicks x items at once.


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
        batch: :math:`(C,)`, the sorted session of each click.
        size: The number :math:`B` of sessions.

    Returns:
        :math:`(B, N)`
    """

    def scores(items: Tensor, key: Tensor, value: Tensor) -> Tensor:
        weight = softmax(key @ items.T, batch, num_nodes=size)
        return sum_rows(weight * (value @ items.T), batch, size)

    chunks = table.split(max((_CPU_CELLS if table.is_cpu else _GPU_CELLS) // len(key), 16))
    options: dict[str, Any] = {"use_reentrant": False, "preserve_rng_state": False}
    return torch.cat([checkpoint(scores, items, key, value, **options) for items in chunks], dim=1)
