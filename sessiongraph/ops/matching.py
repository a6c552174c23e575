"""Each of many rows' best match among a few."""

import numpy as np
import torch
import torch.nn.functional as F
from numba import prange
from torch import Tensor

from sessiongraph.jit import parallel_kernel
from sessiongraph.ops.dispatch import Array, as_array, fits_cpu_kernel
from sessiongraph.ops.tiles import multiply, span

_CHUNK = 1 << 16  # Rows whose scores the definition holds at once.
_BLOCK = 48  # The same for the kernel.


def best_match(x: Tensor, candidates: Tensor, bias: Tensor) -> Tensor:
    """For each row of ``x``, the candidate with the largest inner product plus bias."""
    if x.shape[1:] != candidates.shape[1:] or bias.shape != candidates.shape[:1]:
        raise ValueError("Rows and candidates must have one width, and each candidate one bias.")
    if fits_cpu_kernel(x, candidates, bias):
        return torch.from_numpy(_match(as_array(x), as_array(candidates.T), as_array(bias)))
    return torch.cat([F.linear(rows, candidates, bias).argmax(1) for rows in x.split(_CHUNK)])


def nearest_centre(x: Tensor, centres: Tensor) -> Tensor:
    """For each row of ``x``, the nearest centre, which has the largest ``x.c - |c|^2 / 2``."""
    return best_match(x, centres, -0.5 * centres.square().sum(1))


@parallel_kernel
def _match(x: Array, columns: Array, bias: Array) -> Array:
    match = np.empty(len(x), np.int64)
    for block in prange(-(-len(x) // _BLOCK)):
        start = np.int64(block) * _BLOCK
        stop = start + _BLOCK
        rows = x[start:stop]
        scores = np.empty((len(rows), len(bias)), np.float32)
        multiply(rows, columns, scores, False, (span(x[stop : stop + _BLOCK]),))
        for row in range(len(rows)):
            best, highest = 0, np.float32(-np.inf)
            for candidate in range(len(bias)):
                score = scores[row, candidate] + bias[candidate]
                if score > highest:
                    best, highest = candidate, score
            match[start + row] = best
    return match
