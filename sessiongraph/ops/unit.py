"""Scaling vectors to one length."""

from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from torch.autograd.function import once_differentiable

from sessiongraph.jit import kernel
from sessiongraph.ops.dispatch import Array, as_array, fits_cpu_kernel, run_kernel

_SHORTEST = np.float32(1e-12)  # The floor that F.normalize puts under a length.


def with_length(x: Tensor, length: float = 1.0) -> Tensor:
    """``length * F.normalize(x, dim=-1)``."""
    if x.dim() == 2 and fits_cpu_kernel(x):
        return run_kernel(FusedScaling, x, np.float32(length))
    return length * F.normalize(x, dim=-1)


class FusedScaling(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, length: np.float32) -> Tensor:
        ctx.save_for_backward(x)
        ctx.length, ctx.factor = length, np.empty(len(x), np.float32)
        invert_lengths(as_array(x), ctx.factor)
        return torch.from_numpy(as_array(x) * (length * ctx.factor)[:, None])

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        grad_x = as_array(grad) * (ctx.length * ctx.factor)[:, None]
        remove_radial_part(grad_x, as_array(ctx.saved_tensors[0]), ctx.factor)
        return torch.from_numpy(grad_x), None


@kernel
def invert_lengths(x: Array, factor: Array) -> None:
    """Fills ``factor`` with one over each row's length."""
    for i in range(len(x)):
        square = np.float32(0)
        for c in range(x.shape[1]):
            square += x[i, c] * x[i, c]
        factor[i] = square
    for i in range(len(x)):
        factor[i] = np.float32(1) / max(np.sqrt(factor[i]), _SHORTEST)


@kernel
def remove_radial_part(grad: Array, x: Array, factor: Array) -> None:
    """A scaled row does not change with its own length, so no gradient points along it."""
    for i in range(len(x)):
        radial = np.float32(0)
        for c in range(x.shape[1]):
            radial += grad[i, c] * x[i, c]
        radial *= factor[i] * factor[i]
        for c in range(x.shape[1]):
            grad[i, c] -= radial * x[i, c]
