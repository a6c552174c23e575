"""Ranks in a catalogue. Of two items with equal scores, the lower number comes first."""

from collections.abc import Callable

import numpy as np
import torch
from numba import prange
from torch import Tensor

from sessiongraph.jit import kernel, parallel_kernel
from sessiongraph.ops.catalogue import Products
from sessiongraph.ops.dispatch import Array, as_array, fits_cpu_kernel

_LONGEST_INSERTION = 1000  # A longer list is quicker to get by sorting.
_SHORTEST_WITH_FLOOR = 16  # A shorter list does not repay another pass over the scores.
_RUN = 64  # Scores that are passed over together if none of them can enter the list.


def label_rank(scores: Tensor | Products, label: Tensor) -> Tensor:
    r"""The rank from 1 of each row's label among its scores :math:`(B, N)`.

    Raises:
        FloatingPointError: If any score is NaN.
    """
    label = label.unsqueeze(1)
    if isinstance(scores, Tensor):
        return 1 + _count_ahead(scores, scores.gather(1, label), label)
    own, rank = scores.of(label[:, 0]).unsqueeze(1), torch.ones_like(label[:, 0])
    for first, chunk in scores.chunks():
        # The label's two scores may be rounded differently, and it must not pass itself.
        place = (label - first).clamp(0, chunk.size(1) - 1)
        chunk.scatter_(1, place, own.where(place == label - first, chunk.gather(1, place)))
        rank += _count_ahead(chunk, own, (label - first).clamp(0, chunk.size(1)))
    return rank


def top_items(
    scores: Tensor | Products, k: int, adjust: Callable[[Tensor, int], Tensor] = lambda x, _: x
) -> tuple[Tensor, Tensor]:
    r"""The ``k`` best of each row of scores :math:`(B, N)`, best first, and their items.

    ``adjust`` takes a chunk of the scores and its first item, and returns what is to be ranked.

    Raises:
        FloatingPointError: If any score is NaN.
    """
    if isinstance(scores, Tensor):
        return _best(adjust(scores, 0), k)
    chunks = scores.chunks()
    best, items = _best(adjust(next(chunks)[1], 0), k)
    for first, chunk in chunks:
        more, others = _best(adjust(chunk, first), k)
        best, place = _best(torch.cat([best, more], dim=1), k)
        items = torch.cat([items, first + others], dim=1).gather(1, place)
    return best, items


def _count_ahead(scores: Tensor, own: Tensor, place: Tensor) -> Tensor:
    """How many scores are higher than ``own``, or equal to it and before its ``place``."""
    if fits_cpu_kernel(scores):
        ahead, valid = map(torch.from_numpy, _count(*map(as_array, (scores, own, place))))
    else:
        comes_first = torch.arange(scores.size(1), device=scores.device) < place
        ahead = torch.where(comes_first, scores >= own, scores > own).sum(1)
        valid = ~scores.isnan().any(1)
    _refuse_nan(valid)
    return ahead


def _best(scores: Tensor, k: int) -> tuple[Tensor, Tensor]:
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
    count, valid = np.empty(len(scores), np.int64), np.empty(len(scores), np.bool_)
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
        count[row], valid[row] = ahead, ahead + behind == scores.shape[1]
    return count, valid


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
    floor = _floor(scores, k)
    for start in range(0, len(scores), _RUN):
        run = scores[start : start + _RUN]
        if start >= k:
            bar, below = max(best[k - 1], floor), np.int32(0)
            for i in range(len(run)):
                below += np.int32(run[i] <= bar)
            if below == len(run):
                continue
        for item in range(start, start + len(run)):
            score, place = scores[item], min(item, k - 1)
            if np.isnan(score):
                return False
            if item < k or (score > floor and score > best[place]):
                while place > 0 and best[place - 1] < score:
                    best[place], items[place] = best[place - 1], items[place - 1]
                    place -= 1
                best[place], items[place] = score, item
    return True


@kernel
def _floor(scores: Array, k: int) -> np.float32:
    """A number that ``k`` scores exceed, or minus infinity. It is close to the highest such one, so
    few scores enter the list only to leave it again."""
    lowest, groups = np.float32(-np.inf), max(2 * k, _RUN)
    if k < _SHORTEST_WITH_FLOOR or len(scores) < 2 * groups:
        return lowest
    maxima, floor = np.full(groups, lowest), lowest
    for start in range(0, len(scores), groups):
        run = scores[start : start + groups]
        for i in range(len(run)):
            maxima[i] = run[i] if run[i] > maxima[i] else maxima[i]
    for candidate in maxima:
        if candidate > floor:
            above = np.int32(0)
            for i in range(groups):
                above += np.int32(maxima[i] > candidate)
            floor = candidate if above >= k else floor
    return floor
