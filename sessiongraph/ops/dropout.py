"""Dropout with cheaper random numbers on the CPU."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from sessiongraph.jit import kernel
from sessiongraph.ops.dispatch import Array, fits_cpu_kernel

_LEVELS = 1 << 16


def dropout(x: Tensor, p: float, training: bool) -> Tensor:
    """Like ``F.dropout``. On the CPU, ``p`` is rounded to a multiple of 1/65,536.

    Drawing is most of torch's cost there, so one 64-bit draw serves four elements.
    """
    dropped = round(p * _LEVELS)
    if not (training and 0 < dropped < _LEVELS and fits_cpu_kernel(x)):
        return F.dropout(x, p, training)
    draws = torch.empty(-(-x.numel() // 4), dtype=torch.int64).random_(-(1 << 63), None)
    factors = _factors(draws.numpy().view(np.uint16), dropped, x.numel())
    return x * torch.from_numpy(factors.reshape(x.shape))


@kernel
def _factors(levels: Array, dropped: int, size: int) -> Array:
    factors, kept = np.empty(size, np.float32), np.float32(_LEVELS / (_LEVELS - dropped))
    for i in range(size):
        factors[i] = kept if levels[i] >= dropped else 0
    return factors
