"""The CPU kernel of ``catalogue_cross_entropy``, which works on one block of items at a time.

A block stays in the cache from its product to its exponentials, and from its gradient's products to
their last correction. So each direction reads the table once, and no unit-length copy is made. All
that is kept in between is each score's exponential, relative to the highest score in its block.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from numba import prange
from torch import Tensor
from torch.autograd.function import once_differentiable

from sessiongraph.jit import kernel, parallel_kernel
from sessiongraph.ops import buffers
from sessiongraph.ops.dispatch import Array, as_array
from sessiongraph.ops.exponential import exp_below_zero
from sessiongraph.ops.rounding import paired_columns, paired_rows, rounded, widened
from sessiongraph.ops.tiles import NATIVE_BFLOAT16, multiply, span
from sessiongraph.ops.unit import invert_lengths, remove_radial_part

FASTEST_DTYPE = torch.bfloat16 if NATIVE_BFLOAT16 else torch.float32

_BLOCK = 96  # Items.
_PARTS = 16  # Partial sums over the blocks. It is fixed, so the thread count changes no result.
_SPARE = 16  # Columns, which are one cache line.
_LOWEST = np.finfo(np.float32).min


class _Problem(NamedTuple):
    """What both directions work on."""

    table: Array
    label: Array
    normalize: bool
    factor: Array  # On each item's products: 1, or one over its length.
    weights: Array  # Items x queries, in the precision of the products.


class FusedCrossEntropy(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        query: Tensor,
        table: Tensor,
        label: Tensor,
        bias: Tensor | None,
        normalize: bool,
        dtype: torch.dtype,
    ) -> Tensor:
        _check(table, label)
        weights = buffers.empty(len(table), len(query), dtype)
        ctx.save_for_backward(query, table, label, weights)
        ctx.normalize, ctx.factor = normalize, np.ones(len(table), np.float32)
        problem = _problem(ctx, table, label, weights)
        offset = np.zeros_like(ctx.factor) if bias is None else as_array(bias)
        highest, totals = np.empty((2, -(-len(table) // _BLOCK), len(query)), np.float32)
        label_score = np.empty(len(query), np.float32)
        columns = paired_rows(_staggered(as_array(query).T), problem.weights.dtype.type(0))
        _score_blocks(*problem, columns, offset, highest, totals, label_score)
        loss, ctx.share = _join_blocks(highest, totals, label_score)
        return torch.from_numpy(loss)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        query, table, label, weights = ctx.saved_tensors
        problem = _problem(ctx, table, label, weights)
        grad_query = np.zeros((min(_PARTS, len(ctx.share)), *query.shape), np.float32)
        grad_table, grad_bias = buffers.empty(*table.shape), torch.empty(len(table))
        rows = paired_rows(as_array(query), problem.weights.dtype.type(0))
        grads = as_array(grad), grad_query, as_array(grad_table), as_array(grad_bias)
        _differentiate_blocks(*problem, rows, ctx.share, *grads)
        wanted_bias = grad_bias if ctx.needs_input_grad[3] else None
        return torch.from_numpy(grad_query.sum(0)), grad_table, None, wanted_bias, None, None


def _problem(ctx: Any, table: Tensor, label: Tensor, weights: Tensor) -> _Problem:
    return _Problem(as_array(table), as_array(label), ctx.normalize, ctx.factor, as_array(weights))


def _staggered(x: Array) -> Array:
    """A copy with spare columns. Rows a power of two apart would compete for the cache."""
    copy = np.zeros((len(x), x.shape[1] + _SPARE), x.dtype)
    copy[:, :-_SPARE] = x
    return copy


def _check(table: Tensor, label: Tensor) -> None:
    """The kernels below check no bounds."""
    labels = as_array(label)
    if labels.min(initial=0) < 0 or labels.max(initial=0) >= len(table):
        raise IndexError(f"A label lies outside the catalogue of {len(table)} items.")


@parallel_kernel
def _score_blocks(
    table: Array,
    label: Array,
    normalize: bool,
    factor: Array,
    weights: Array,
    query_columns: Array,
    bias: Array,
    highest: Array,
    totals: Array,
    label_score: Array,
) -> None:
    """Fills the factors, the weights, and the last three arguments."""
    for block in prange(len(totals)):
        start = np.int64(block) * _BLOCK
        rows, next_rows = slice(start, start + _BLOCK), slice(start + _BLOCK, start + 2 * _BLOCK)
        items, like = table[rows], weights.dtype.type(0)
        if normalize:
            invert_lengths(items, factor[rows])
        scores = np.empty((len(items), len(label)), np.float32)
        soon = span(weights[rows]), span(table[next_rows])
        multiply(paired_columns(items, like), query_columns, scores, False, soon)
        _scale_and_shift(scores, factor[rows], bias[rows], highest[block])
        for q in range(len(label)):
            if 0 <= label[q] - start < _BLOCK:
                label_score[q] = scores[label[q] - start, q]
        _exponentiate(scores, highest[block], weights[rows], totals[block])


@kernel
def _scale_and_shift(scores: Array, factor: Array, bias: Array, highest: Array) -> None:
    for q in range(len(highest)):
        highest[q] = _LOWEST
    for i in range(len(scores)):
        scale, offset = factor[i], bias[i]
        for q in range(len(highest)):
            score = scores[i, q] * scale + offset
            scores[i, q], highest[q] = score, score if score > highest[q] else highest[q]


@kernel
def _exponentiate(scores: Array, highest: Array, weights: Array, total: Array) -> None:
    for q in range(len(total)):
        total[q] = 0
    for i in range(len(scores)):
        for q in range(len(total)):
            weight = exp_below_zero(scores[i, q] - highest[q])
            total[q] += weight
            weights[i, q] = rounded(weight, weights[i, q])


@kernel
def _join_blocks(highest: Array, totals: Array, label_score: Array) -> tuple[Array, Array]:
    """Returns each query's loss, and the factors from each block's weights to the softmax."""
    top, total, share = highest[0].copy(), np.zeros_like(label_score), np.empty_like(totals)
    for block in range(len(totals)):
        for q in range(len(top)):
            top[q] = max(top[q], highest[block, q])
    for block in range(len(totals)):
        for q in range(len(top)):
            share[block, q] = exp_below_zero(highest[block, q] - top[q])
            total[q] += share[block, q] * totals[block, q]
    return np.log(total) + (top - label_score), share / total


@parallel_kernel
def _differentiate_blocks(
    table: Array,
    label: Array,
    normalize: bool,
    factor: Array,
    weights: Array,
    query_rows: Array,
    share: Array,
    grad: Array,
    grad_query: Array,
    grad_table: Array,
    grad_bias: Array,
) -> None:
    """Adds to each part of ``grad_query``, and fills the other two gradients."""
    blocks, parts = len(share), len(grad_query)
    for part in prange(parts):
        for block in range(part * blocks // parts, (part + 1) * blocks // parts):
            start = np.int64(block) * _BLOCK
            rows = slice(start, start + _BLOCK)
            next_rows = slice(start + _BLOCK, start + 2 * _BLOCK)
            items, grad_items, like = table[rows], grad_table[rows], weights.dtype.type(0)
            softmax = weights[rows], share[block]
            slopes = _slopes(*softmax, label, start, factor[rows], grad, grad_bias[rows])

            by_query, soon = paired_rows(slopes, like).T, (span(grad_items), span(items[:0]))
            multiply(by_query, paired_rows(items, like), grad_query[part], True, soon)
            soon = span(weights[next_rows]), span(table[next_rows])
            by_item = paired_columns(slopes, like)[:, : len(query_rows)]
            multiply(by_item, query_rows, grad_items, False, soon)
            if normalize:
                remove_radial_part(grad_items, items, factor[rows])


@kernel
def _slopes(
    weights: Array,
    share: Array,
    label: Array,
    start: int,
    factor: Array,
    grad: Array,
    grad_bias: Array,
) -> Array:
    """The gradient of one block's products, with spare columns. It also fills ``grad_bias``."""
    slopes, share = np.empty((len(weights), len(label) + _SPARE), np.float32), share * grad
    slopes[:, len(label) :] = 0
    for i in range(len(weights)):
        total, scale = np.float32(0), factor[i]
        for q in range(len(share)):
            grad_score = widened(weights[i, q]) * share[q]
            total += grad_score
            slopes[i, q] = grad_score * scale
        grad_bias[i] = total
    for q in range(len(label)):
        i = label[q] - start
        if 0 <= i < _BLOCK:
            slopes[i, q] -= grad[q] * factor[i]
            grad_bias[i] -= grad[q]
    return slopes
