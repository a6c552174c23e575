"""Ranks in a catalogue. Of two items with equal scores, the lower number comes first."""

import numpy as np
import torch
from numba import prange
from torch import Tensor

from sessiongraph.jit import parallel_kernel
from sessiongraph.ops.dispatch import Array, as_array, fits_cpu_kernel


def label_rank(scores: Tensor, label: Tensor) -> Tensor:
    r"""The rank from 1 of each row's label among its scores :math:`(B, N)`.

    Raises:
        FloatingPointError: If any score is NaN.
    """
    label = label.unsqueeze(1)
    own = scores.gather(1, label)
    if fits_cpu_kernel(scores):
        rank, valid = map(
            torch.from_numpy, _count(as_array(scores), as_array(own), as_array(label))
        )
    else:
        comes_first = torch.arange(scores.size(1), device=scores.device) < label
        rank = 1 + torch.where(comes_first, scores >= own, scores > own).sum(1)
        valid = ~scores.isnan().any(1)
    if not valid.all():
        raise FloatingPointError("The model gave a score of NaN, which has no rank.")
    return rank


@parallel_kernel
def _count(scores: Array, own: Array, label: Array) -> tuple[Array, Array]:
    rank, valid = np.empty(len(scores), np.int64), np.empty(len(scores), np.bool_)
    for row in prange(len(scores)):
        mark = own[row, 0]
        before, after = scores[row, : label[row, 0]], scores[row, label[row, 0] :]
        ahead = behind = 0
        for i in range(len(before)):
            ahead += before[i] >= mark
            behind += before[i] < mark
        for i in range(len(after)):
            ahead += after[i] > mark
            behind += after[i] <= mark
        # NaN is neither ahead nor behind.
        rank[row], valid[row] = ahead + 1, ahead + behind == scores.shape[1]
    return rank, valid
