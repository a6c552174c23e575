"""The CPU kernel of ``target_attention``, which takes a few sessions and items at a time.

Row ``2t`` of ``clicks`` is click ``t``'s key and the next its value, so one product serves both.
"""

from typing import Any

import numpy as np
import torch
from numba import prange
from torch import Tensor
from torch.autograd.function import once_differentiable

from sessiongraph.jit import kernel, parallel_kernel
from sessiongraph.ops.dispatch import Array, as_array
from sessiongraph.ops.exponential import exp_below_zero
from sessiongraph.ops.tiles import NOTHING, multiply

_ITEMS, _CLICKS = 128, 48
_PARTS = 8  # Partial sums over the items. It is fixed, so the thread count changes no result.


class FusedTargetAttention(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, table: Tensor, clicks: Tensor, ptr: Array) -> Tensor:
        groups = np.searchsorted(ptr, np.arange(0, ptr[-1], _CLICKS))
        ctx.bounds = ptr, np.unique([0, *groups, len(ptr) - 1])
        ctx.save_for_backward(table, clicks)
        return torch.from_numpy(_forward(as_array(table), as_array(clicks), *ctx.bounds))

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        grad_table, parts = _backward(
            *map(as_array, ctx.saved_tensors), *ctx.bounds, as_array(grad)
        )
        return torch.from_numpy(grad_table), torch.from_numpy(parts.sum(0)), None


@parallel_kernel
def _forward(table: Array, clicks: Array, ptr: Array, groups: Array) -> Array:
    out = np.empty((len(ptr) - 1, len(table)), np.float32)
    for block in prange(-(-len(table) // _ITEMS)):
        items = slice(block * _ITEMS, (block + 1) * _ITEMS)
        columns = table[items].T.copy()
        for group in range(len(groups) - 1):
            own = ptr[groups[group] : groups[group + 1] + 1]
            scores = _attend(clicks[2 * own[0] : 2 * own[-1]], columns, own - own[0])[1]
            for row in range(len(scores)):
                line = out[groups[group] + row, items]
                for i in range(len(line)):
                    line[i] = scores[row, i]
    return out


@kernel
def _attend(clicks: Array, columns: Array, ptr: Array) -> tuple[Array, Array]:
    """The products, with the softmax in place of the keys' rows, and each session's scores."""
    width = columns.shape[1]
    products = np.empty((len(clicks), width), np.float32)
    multiply(clicks, columns, products, False, NOTHING)
    scores, highest, total = (
        np.zeros((len(ptr) - 1, width), np.float32),
        np.empty(width, np.float32),
        np.empty(width, np.float32),
    )
    for row in range(len(scores)):
        for i in range(width):
            highest[i], total[i] = -np.inf, 0
        for t in range(ptr[row], ptr[row + 1]):
            for i in range(width):
                highest[i] = max(highest[i], products[2 * t, i])
        for t in range(ptr[row], ptr[row + 1]):
            for i in range(width):
                products[2 * t, i] = exp_below_zero(products[2 * t, i] - highest[i])
                total[i] += products[2 * t, i]
        for t in range(ptr[row], ptr[row + 1]):
            weight, value = products[2 * t], products[2 * t + 1]
            for i in range(width):
                weight[i] /= total[i]
                scores[row, i] += weight[i] * value[i]
    return products, scores


@parallel_kernel
def _backward(
    table: Array, clicks: Array, ptr: Array, groups: Array, grad: Array
) -> tuple[Array, Array]:
    blocks = -(-len(table) // _ITEMS)
    grad_table = np.zeros(table.shape, np.float32)
    grad_clicks = np.zeros((_PARTS, len(clicks), clicks.shape[1]), np.float32)
    for part in prange(_PARTS):
        for block in range(part * blocks // _PARTS, (part + 1) * blocks // _PARTS):
            items = slice(np.int64(block) * _ITEMS, (np.int64(block) + 1) * _ITEMS)
            columns = table[items].T.copy()
            for group in range(len(groups) - 1):
                own = ptr[groups[group] : groups[group + 1] + 1]
                rows, given = (
                    slice(2 * own[0], 2 * own[-1]),
                    grad[groups[group] : groups[group + 1], items],
                )
                slopes = _slopes(clicks[rows], columns, own - own[0], given.copy())
                multiply(slopes, table[items], grad_clicks[part, rows], True, NOTHING)
                multiply(slopes.T, clicks[rows], grad_table[items], True, NOTHING)
    return grad_table, grad_clicks


@kernel
def _slopes(clicks: Array, columns: Array, ptr: Array, grad: Array) -> Array:
    """The gradient of the products."""
    slopes, scores = _attend(clicks, columns, ptr)
    for row in range(len(scores)):
        for t in range(ptr[row], ptr[row + 1]):
            of_key, of_value = slopes[2 * t], slopes[2 * t + 1]
            for i in range(len(of_key)):
                share = grad[row, i] * of_key[i]
                of_key[i], of_value[i] = share * (of_value[i] - scores[row, i]), share
    return slopes
