"""Gathering rows and summing them into groups. Each is the other's gradient."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from sessiongraph.jit import kernel
from sessiongraph.ops.dispatch import Array, as_array, fits_cpu_kernel, run_kernel


def take_rows(x: Tensor, index: Tensor) -> Tensor:
    """``x[index]`` for a matrix."""
    if x.requires_grad and fits_cpu_kernel(x):  # Only the gradient has a kernel.
        return _Take.apply(x, index)
    return x.index_select(0, index)


def sum_rows(x: Tensor, index: Tensor, size: int) -> Tensor:
    """Row ``g`` of the result is the sum of the rows of ``x`` whose ``index`` is ``g``."""
    if fits_cpu_kernel(x):  # Torch's CPU kernel sorts the index first, which costs more.
        return run_kernel(_Sum, x, index, size)
    return x.new_zeros(size, x.size(1)).index_add_(0, index, x)


def mean_rows(x: Tensor, index: Tensor, size: int) -> Tensor:
    """The same with means. An empty group gets zeros."""
    return sum_rows(x, index, size) / sum_rows(x.new_ones(len(x), 1), index, size).clamp(min=1)


class _Take(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, index: Tensor) -> Tensor:
        ctx.save_for_backward(index)
        ctx.size = len(x)
        return x.index_select(0, index)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        return sum_rows(grad, ctx.saved_tensors[0], ctx.size), None


class _Sum(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, index: Tensor, size: int) -> Tensor:
        ctx.save_for_backward(index)
        return torch.from_numpy(_sum(as_array(x), as_array(index), size))

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        return grad.index_select(0, ctx.saved_tensors[0]), None, None


@kernel
def _sum(x: Array, index: Array, size: int) -> Array:
    if len(index) != len(x):
        raise ValueError("There must be one index for each row.")
    out = np.zeros((size, x.shape[1]), np.float32)
    for row in range(len(x)):
        group = index[row]
        if not 0 <= group < size:
            raise IndexError("An index is negative, or not below the number of groups.")
        for c in range(x.shape[1]):
            out[group, c] += x[row, c]
    return out
