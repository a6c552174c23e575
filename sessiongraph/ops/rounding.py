"""Float32 values in the precision of a product's operands, inside kernels.

``like`` is a number in that precision: a float32, or a ``uint16`` for the bits of a bfloat16.
Numba settles the tests of its type when it compiles.
"""

from typing import Any

import numpy as np

from sessiongraph.jit import kernel
from sessiongraph.ops.dispatch import Array


@kernel
def widened(stored: Any) -> np.float32:
    """A number in either precision as a float32."""
    if isinstance(stored, np.float32):
        return stored
    return np.uint32(np.uint32(stored) << 16).view(np.float32)


@kernel
def rounded(value: np.float32, like: Any) -> Any:
    """A float32 in the precision of ``like``."""
    if isinstance(like, np.float32):
        return value
    return np.uint16(np.uint32(np.float32(value).view(np.uint32) + 0x8000) >> 16)


@kernel
def paired_columns(x: Array, like: Any) -> Array:
    """The words of a left operand of ``multiply``."""
    if isinstance(like, np.float32):
        return x
    rows, columns = x.shape
    if columns % 2:
        x = np.hstack((x, np.zeros((rows, 1), np.float32)))
    values, halves = x.reshape(-1), np.empty(x.size, np.uint16)
    for i in range(len(values)):
        halves[i] = rounded(values[i], like)
    return halves.view(np.uint32).reshape(rows, x.shape[1] // 2)


@kernel
def paired_rows(x: Array, like: Any) -> Array:
    """The words of a right operand of ``multiply``, or of a left one that is then transposed."""
    if isinstance(like, np.float32):
        return x
    rows, columns = x.shape
    words = np.empty((-(-rows // 2), columns), np.uint32)
    for r in range(rows // 2):
        for c in range(columns):
            low, high = rounded(x[2 * r, c], like), rounded(x[2 * r + 1, c], like)
            words[r, c] = np.uint32(high) << 16 | low
    if rows % 2:
        for c in range(columns):
            words[-1, c] = rounded(x[-1, c], like)
    return words
