"""Ranks in a catalogue. Of two items with equal scores, the lower number comes first."""

import numpy as np
import torch
from numba import prange
from torch import Tensor

from sessiongraph.jit import kernel, parallel_kernel
from sessiongraph.ops.dispatch import Array, as_array, fits_cpu_kernel

_LONGEST_INSERTION = 1000  # A longer list is quicker to get by sorting.
_RUN = 128  # Scores that are passed over together if none of them can enter the list.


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
    _refuse_nan(valid)
    return rank


def top_items(scores: Tensor, k: int) -> tuple[Tensor, Tensor]:
    r"""The ``k`` best of each row of scores :math:`(B, N)`, best first, and their items.

    Raises:
        FloatingPointError: If any score is NaN.
    """
    k = min(k, scores.size(1))
    if fits_cpu_kernel(scores) and 0 < k <= _LONGEST_INSERTION:
        best, items, valid = map(torch.from_numpy, _select(as_array(scores), k))
    else:
        best, items = (part[:, :k] for part in scores.sort(dim=1, descending=True, stable=True))
        valid = ~scores.isnan().any(1)
    _refuse_nan(valid)
    return best, items


def _refuse_nan(valid: Tensor) -> None:
    if not valid.all():
        raise FloatingPointError("The model gave a score of NaN, which has no rank.")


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


@parallel_kernel
def _select(scores: Array, k: int) -> tuple[Array, Array, Array]:
    best, items = np.empty((len(scores), k), np.float32), np.empty((len(scores), k), np.int64)
    valid = np.empty(len(scores), np.bool_)
    for row in prange(len(scores)):
        valid[row] = select_best(scores[row], best[row], items[row])
    return best, items, valid


@kernel
def select_best(scores: Array, best: Array, items: Array) -> bool:
    """Fills ``best`` and ``items`` from one row of scores. Returns false if it meets a NaN."""
    k = len(best)
    for start in range(0, len(scores), _RUN):
        run = scores[start : start + _RUN]
        if start >= k:
            bar, below = best[k - 1], np.int32(0)
            for i in range(len(run)):
                below += np.int32(run[i] <= bar)
            if below == len(run):
                continue
        for item in range(start, start + len(run)):
            score, place = scores[item], min(item, k - 1)
            if np.isnan(score):
                return False
            if item < k or score > best[place]:
                while place > 0 and best[place - 1] < score:
                    best[place], items[place] = best[place - 1], items[place - 1]
                    place -= 1
                best[place], items[place] = score, item
    return True
