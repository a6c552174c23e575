"""The CPU kernel of ``catalogue_cross_entropy``: three matrix products and three light passes.

One items x queries matrix holds the scores and then, in place, their gradient. Whatever is a
factor for each query (the softmax's denominator, the incoming gradient) is applied to the small
side of the products, and the table's unit-length copy is never made.
"""

import functools
from typing import Any

import numba
import numpy as np
import torch
from numba import prange
from numba.extending import overload
from torch import Tensor
from torch.autograd.function import once_differentiable

from sessiongraph.jit import kernel, parallel_kernel
from sessiongraph.ops import buffers
from sessiongraph.ops.dispatch import Array, as_array

_BLOCK = 256  # Items in one partial sum. It is fixed, so the number of threads changes no result.
_SHORTEST = 1e-12  # The floor that F.normalize puts under a length.
_LONGEST_BOUNDED = 20  # Scores of a longer query could fall past the floor of `_exp`.


@functools.cache
def fastest_dtype() -> torch.dtype:
    """``bfloat16`` on a processor that multiplies it natively. Elsewhere it is far slower."""
    native = torch.cpu.get_capabilities().get("avx512_bf16", False)
    return torch.bfloat16 if native and torch.backends.mkldnn.is_available() else torch.float32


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
        _check(query, table, label, bias)
        items = table if dtype == table.dtype else buffers.empty(*table.shape, dtype).copy_(table)
        matrix = torch.mm(
            items, query.to(dtype).T, out=buffers.empty(len(table), len(query), dtype)
        )

        factor = torch.ones(len(table))
        if normalize:
            factor /= torch.linalg.vector_norm(table, dim=1).clamp_(min=_SHORTEST)
        offset = torch.zeros(len(table)) if bias is None else bias
        scores = as_array(matrix), as_array(factor), as_array(offset)

        # A cosine is at most 1, which spares a pass to find each query's highest score.
        ceiling = as_array(torch.linalg.vector_norm(query, dim=1))
        if not normalize or bias is not None or ceiling.max(initial=0) > _LONGEST_BOUNDED:
            ceiling = _highest(*scores).max(axis=0)
        loss, total = map(torch.from_numpy, _softmax_in_place(*scores, ceiling, as_array(label)))
        ctx.save_for_backward(query, table, items, matrix, total, factor)
        ctx.normalize = normalize
        return loss

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        query, table, items, matrix, total, factor = ctx.saved_tensors
        wants_query, wants_table, _, wants_bias, *_ = ctx.needs_input_grad
        share = (grad / total).unsqueeze(1)
        grad_query = grad_table = grad_bias = None
        if wants_query:
            grad_query = torch.mm(matrix.T, items) * share
        if wants_bias:
            grad_bias = torch.mm(matrix, share.to(matrix.dtype)).squeeze(1) / factor
        if wants_table:
            product = buffers.empty(*table.shape, matrix.dtype)
            torch.mm(matrix, (query * share).to(matrix.dtype), out=product)
            grad_table = product
            if product.dtype != table.dtype:
                grad_table = buffers.empty(*table.shape).copy_(product)
            if ctx.normalize:
                _remove_radial_part(as_array(grad_table), as_array(table), as_array(factor))
        return grad_query, grad_table, None, grad_bias, None, None


def _check(query: Tensor, table: Tensor, label: Tensor, bias: Tensor | None) -> None:
    """The kernels below check no bounds."""
    if label.shape != query.shape[:1] or (bias is not None and bias.shape != table.shape[:1]):
        raise ValueError("There must be one label for each query, and one bias for each item.")
    labels = as_array(label)
    if labels.min(initial=0) < 0 or labels.max(initial=0) >= len(table):
        raise IndexError(f"A label lies outside the catalogue of {len(table)} items.")


def _softmax_in_place(
    matrix: Array, factor: Array, bias: Array, ceiling: Array, label: Array
) -> tuple[Array, Array]:
    """Turns inner products into ``(softmax - one_hot) * total * factor``.

    A score is ``matrix * factor + bias``, and at most its query's ``ceiling``.

    Returns:
        Each query's loss, and its ``total``.
    """
    label_score = _label_scores(matrix, factor, bias, label)
    total = _exponentiate(matrix, factor, bias, ceiling).sum(axis=0)
    _subtract_labels(matrix, factor, total, label)
    return np.log(total) + (ceiling - label_score), total


@parallel_kernel
def _highest(matrix: Array, factor: Array, bias: Array) -> Array:
    """Returns each query's highest score in each block of items."""
    items, queries = matrix.shape
    blocks = -(-items // _BLOCK)
    highest = np.empty((blocks, queries), np.float32)
    for block in prange(blocks):
        best = np.full(queries, -np.inf, np.float32)
        for i in range(block * _BLOCK, min((block + 1) * _BLOCK, items)):
            scale, offset, row = factor[i], bias[i], matrix[i]
            for q in range(queries):
                best[q] = np.fmax(best[q], _load(row[q]) * scale + offset)
        highest[block] = best
    return highest


@parallel_kernel
def _exponentiate(matrix: Array, factor: Array, bias: Array, ceiling: Array) -> Array:
    """Returns each query's sum of exponentials in each block of items."""
    items, queries = matrix.shape
    blocks = -(-items // _BLOCK)
    totals = np.empty((blocks, queries), np.float32)
    for block in prange(blocks):
        total = np.zeros(queries, np.float32)
        for i in range(block * _BLOCK, min((block + 1) * _BLOCK, items)):
            scale, offset, row = factor[i], bias[i], matrix[i]
            for q in range(queries):
                weight = _exp(_load(row[q]) * scale + offset - ceiling[q])
                total[q] += weight
                row[q] = _rounded_like(row[q], weight * scale)
        totals[block] = total
    return totals


@kernel
def _label_scores(matrix: Array, factor: Array, bias: Array, label: Array) -> Array:
    scores = np.empty(len(label), np.float32)
    for q, i in enumerate(label):
        scores[q] = _load(matrix[i, q]) * factor[i] + bias[i]
    return scores


@kernel
def _subtract_labels(matrix: Array, factor: Array, total: Array, label: Array) -> None:
    for q, i in enumerate(label):
        matrix[i, q] = _rounded_like(matrix[i, q], _load(matrix[i, q]) - total[q] * factor[i])


@parallel_kernel
def _remove_radial_part(grad: Array, table: Array, factor: Array) -> None:
    """A score does not change with an item's length, so no gradient points along the item."""
    for i in prange(len(table)):
        row, item = grad[i], table[i]
        radial = np.float32(0)
        for c in range(len(row)):
            radial += row[c] * item[c]
        radial *= factor[i] * factor[i]
        for c in range(len(row)):
            row[c] -= radial * item[c]


@kernel
def _exp(x: np.float32) -> np.float32:
    """``exp`` for ``x <= 0`` in arithmetic that vectorises, which a call to libm does not.

    It stops falling at 2^-60: that is nothing beside the top score's weight, and it keeps denormal
    numbers, which are slow, out of the products.
    """
    exponent = x * np.float32(1.4426950408889634)
    exponent = np.float32(-60) if exponent < -60 else exponent
    whole = np.rint(exponent)
    rest = exponent - whole
    # The Taylor series of 2^rest, good to 2e-7 for |rest| <= 1/2.
    power = np.float32(1.5403530393381606e-4)
    power = power * rest + np.float32(1.3333558146428441e-3)
    power = power * rest + np.float32(9.618129107628477e-3)
    power = power * rest + np.float32(5.5504108664821576e-2)
    power = power * rest + np.float32(2.402265069591007e-1)
    power = power * rest + np.float32(6.931471805599453e-1)
    power = power * rest + np.float32(1)
    return power * np.int32((np.int32(whole) + 127) << 23).view(np.float32)


def _load(stored: Any) -> np.float32:
    """A float32, or the bits of a bfloat16, as a float32."""
    raise NotImplementedError("Only kernels can call this.")


def _rounded_like(stored: Any, value: np.float32) -> Any:
    """A float32 in the form that ``stored`` has."""
    raise NotImplementedError("Only kernels can call this.")


@overload(_load)
def _typed_load(stored):  # type: ignore[no-untyped-def]  # numba compares the signatures.
    if stored == numba.float32:
        return lambda stored: stored
    return lambda stored: np.uint32(np.uint32(stored) << 16).view(np.float32)


@overload(_rounded_like)
def _typed_rounded_like(stored, value):  # type: ignore[no-untyped-def]
    if stored == numba.float32:
        return lambda stored, value: value
    return lambda stored, value: np.uint16(
        np.uint32(np.float32(value).view(np.uint32) + 0x8000) >> 16
    )
