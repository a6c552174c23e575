"""Reused memory for catalogue-sized CPU tensors.

The allocator hands large blocks back to the system, so a fresh one is faulted in page by page at
every step. Here a block returns to a short list when its tensor dies, and is then lent again.
"""

import weakref
from collections import deque

import numpy as np
import torch
from torch import Tensor

from sessiongraph.ops.dispatch import Array

_ALIGNMENT = 64
_SMALLEST_KEPT = 1 << 20
_idle: deque[Array] = deque(maxlen=4)  # A bfloat16 training step uses four.


def empty(rows: int, columns: int, dtype: torch.dtype = torch.float32) -> Tensor:
    """Like ``torch.empty`` on the CPU. The tensor owns its memory for as long as it lives."""
    size = rows * columns * dtype.itemsize
    if size < _SMALLEST_KEPT:
        return torch.empty(rows, columns, dtype=dtype)
    block = _take(size + _ALIGNMENT)
    skip = -block.ctypes.data % _ALIGNMENT
    lease = block[skip : skip + size]
    weakref.finalize(lease, _idle.append, block)
    # Not a view: autograd copies a gradient whose memory another tensor shares.
    return torch.frombuffer(lease, dtype=dtype).resize_(rows, columns)


def _take(size: int) -> Array:
    # Blocks are popped before they are looked at, so two threads never get the same one.
    for _ in range(len(_idle)):
        try:
            block = _idle.popleft()
        except IndexError:
            break
        if size <= len(block) < 2 * size:
            return block
        _idle.append(block)
    return np.empty(size, np.uint8)
