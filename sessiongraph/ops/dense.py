"""A linear layer and its activation."""

from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from numba import prange
from torch import Tensor
from torch.autograd.function import once_differentiable

from sessiongraph.jit import kernel, parallel_kernel
from sessiongraph.ops.dispatch import Array, as_array, fits_cpu_kernel
from sessiongraph.ops.exponential import exp_below_zero, sigmoid, tanh
from sessiongraph.ops.tiles import NOTHING, multiply

ACTIVATIONS = {None: lambda x: x, "sigmoid": torch.sigmoid, "tanh": torch.tanh, "selu": F.selu}
_NONE, _SIGMOID, _TANH, _SELU = range(4)
_CODES = dict(zip(ACTIVATIONS, (_NONE, _SIGMOID, _TANH, _SELU), strict=True))

_ROWS = 48  # In a block of the input.
_FEATURES = 24  # In a block of the weight's gradient.
_SUMMED = 256  # Rows that one product adds to that block.
_LARGEST_WEIGHT = 1 << 17  # Every block reads all of it, so it must stay in the cache.
_ONE = np.float32(1)
_SELU_SLOPE, _SELU_DEPTH = np.float32(1.0507009873554805), np.float32(1.7580993408473766)


def dense(x: Tensor, weight: Tensor, bias: Tensor | None, activation: str | None = None) -> Tensor:
    """``F.linear``, then one of the :data:`ACTIVATIONS`."""
    worthwhile = x.dim() == 2 and len(x) >= _ROWS and weight.numel() <= _LARGEST_WEIGHT
    if worthwhile and fits_cpu_kernel(x, weight, bias):
        return FusedDense.apply(x, weight, bias, _CODES[activation])
    return ACTIVATIONS[activation](F.linear(x, weight, bias))


class FusedDense(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None, code: int) -> Tensor:
        offset = np.zeros(len(weight), np.float32) if bias is None else as_array(bias)
        if weight.shape != (*offset.shape, x.size(1)):
            raise ValueError(f"An input of width {x.size(1)} does not fit the weight and the bias.")
        rows = as_array(x.T).T if x.stride(0) == 1 else as_array(x)  # No copy if it is transposed.
        out = torch.from_numpy(_forward(rows, as_array(weight), offset, code))
        ctx.save_for_backward(x, weight, out)
        ctx.code = code
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        grads = _backward(*map(as_array, ctx.saved_tensors), as_array(grad), ctx.code)
        grad_x, grad_weight, grad_bias = map(torch.from_numpy, grads)
        return grad_x, grad_weight, grad_bias if ctx.needs_input_grad[2] else None, None


@parallel_kernel
def _forward(x: Array, weight: Array, bias: Array, code: int) -> Array:
    out, columns = np.empty((len(x), len(weight)), np.float32), _transposed(weight)
    for block in prange(-(-len(x) // _ROWS)):
        rows = slice(block * _ROWS, (block + 1) * _ROWS)
        multiply(x[rows], columns, out[rows], False, NOTHING)
        _activate(out[rows], bias, code)
    return out


@kernel
def _transposed(x: Array) -> Array:
    out = np.empty(x.shape[::-1], np.float32)
    for i in range(len(out)):
        for j in range(len(x)):
            out[i, j] = x[j, i]
    return out


@kernel
def _activate(block: Array, bias: Array, code: int) -> None:
    for i in range(len(block)):
        for c in range(len(bias)):
            block[i, c] += bias[c]
    z = block.reshape(-1)
    if code == _SIGMOID:
        for i in range(len(z)):
            z[i] = sigmoid(z[i])
    elif code == _TANH:
        for i in range(len(z)):
            z[i] = tanh(z[i])
    elif code == _SELU:
        for i in range(len(z)):
            below = _SELU_DEPTH * (exp_below_zero(-abs(z[i])) - _ONE)
            z[i] = _SELU_SLOPE * z[i] if z[i] > 0 else below


@parallel_kernel
def _backward(x: Array, weight: Array, out: Array, grad: Array, code: int) -> tuple[Array, ...]:
    slopes, grad_x = np.empty(out.shape, np.float32), np.empty(x.shape, np.float32)
    for block in prange(-(-len(x) // _ROWS)):
        rows = slice(block * _ROWS, (block + 1) * _ROWS)
        _slopes(out[rows].reshape(-1), grad[rows].reshape(-1), code, slopes[rows].reshape(-1))
        multiply(slopes[rows], weight, grad_x[rows], False, NOTHING)
    grad_weight = np.empty(weight.shape, np.float32)
    for block in prange(-(-len(weight) // _FEATURES)):
        features = slice(block * _FEATURES, (block + 1) * _FEATURES)
        for start in range(0, len(x), _SUMMED):
            rows = slice(start, start + _SUMMED)
            multiply(slopes[rows, features].T, x[rows], grad_weight[features], start > 0, NOTHING)
    return grad_x, grad_weight, _column_sums(slopes)


@kernel
def _slopes(y: Array, grad: Array, code: int, slopes: Array) -> None:
    """The gradient before the activation, from its output ``y``."""
    for i in range(len(y)):
        derivative = _ONE
        if code == _SIGMOID:
            derivative = y[i] * (_ONE - y[i])
        elif code == _TANH:
            derivative = _ONE - y[i] * y[i]
        elif code == _SELU:
            derivative = _SELU_SLOPE if y[i] > 0 else y[i] + _SELU_DEPTH
        slopes[i] = derivative * grad[i]


@kernel
def _column_sums(x: Array) -> Array:
    sums = np.zeros(x.shape[1], np.float32)
    for i in range(len(x)):
        for c in range(len(sums)):
            sums[c] += x[i, c]
    return sums
