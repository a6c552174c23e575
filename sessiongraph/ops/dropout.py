"""Dropout with cheaper random numbers on the CPU."""

import torch
import torch.nn.functional as F
from torch import Tensor

from sessiongraph.ops.dispatch import fits_cpu_kernel

_LEVELS = 1 << 16


def dropout(x: Tensor, p: float, training: bool) -> Tensor:
    """Like ``F.dropout``. On the CPU, ``p`` is rounded to a multiple of 1/65,536.

    Drawing is most of torch's cost there, so one 64-bit draw serves four elements.
    """
    dropped = round(p * _LEVELS)
    if not (training and 0 < dropped < _LEVELS and fits_cpu_kernel(x)):
        return F.dropout(x, p, training)
    draws = torch.empty(-(-x.numel() // 4), dtype=torch.int64).random_(-(1 << 63), None)
    level = draws.view(torch.int16)[: x.numel()].view(x.shape).float()
    return x * level.ge_(dropped - _LEVELS // 2).mul_(_LEVELS / (_LEVELS - dropped))
