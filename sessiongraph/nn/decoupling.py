"""Masks that part a session's long-term intent from its short-term one."""

import torch
from torch import Tensor

from sessiongraph.nn.common import count_sessions, session_ptr
from sessiongraph.ops import dense


class IntentDecoupling(torch.nn.Module):
    r"""HearInt's temporal intent decoupling (equations 1 to 3).

    A session's long-term intent is its most clicked category (of equals, the one clicked last), and
    its short-term intent is its last click's category. For each intent, a click whose category has
    a cosine below ``threshold`` to it is masked with probability ``p``. The intent's own category
    always stays. Like dropout, it masks nothing in evaluation mode.

    Args:
        p (float, optional): The mask probability :math:`\beta`. (default: :obj:`0.1`)
        threshold (float, optional): The cosine :math:`\alpha`. (default: :obj:`0.0`)

    Shapes:
        - **input:** ``category`` of each click :math:`(C,)`, oldest first, unit-length
          ``centroids`` :math:`(K, F)`, sorted session of each click ``batch`` :math:`(C,)`, and
          optionally ``batch_size``
        - **output:** the long-term and the short-term mask :math:`(C,)`, true for what stays
    """

    def __init__(self, p: float = 0.1, threshold: float = 0.0) -> None:
        super().__init__()
        self.p = p
        self.threshold = threshold

    @torch.no_grad()
    def forward(
        self, category: Tensor, centroids: Tensor, batch: Tensor, batch_size: int | None = None
    ) -> tuple[Tensor, Tensor]:
        if not self.training:
            keep = torch.ones_like(category, dtype=torch.bool)
            return keep, keep.clone()
        size, clicks = count_sessions(batch, batch_size), len(category)
        cell = batch * len(centroids) + category
        counts = cell.new_zeros(size * len(centroids)).index_add_(0, cell, torch.ones_like(cell))
        # One number orders clicks by their category's count, and then by time.
        merit = counts[cell] * clicks + torch.arange(clicks, device=cell.device)
        most_frequent = cell.new_zeros(size).scatter_reduce_(0, batch, merit, "amax") % clicks
        last = session_ptr(batch, size)[1:] - 1

        intent = category[torch.cat([most_frequent, last])]
        cosine = dense(centroids[intent], centroids, None).view(2, -1)[:, cell]
        related = (cosine >= self.threshold) | (intent.view(2, -1)[:, batch] == category)
        long_term, short_term = related | (torch.rand(2, clicks, device=cell.device) >= self.p)
        return long_term, short_term

    def extra_repr(self) -> str:
        return f"p={self.p}, threshold={self.threshold}"
