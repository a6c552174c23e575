"""The CPU kernel of ``lstm_states``.

A step is one product and one pass over the gates. The weight's gradient is a single product at the
end, where autograd would make and add up one for every step.
"""

from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import torch
from numba import prange
from torch import Tensor
from torch.autograd.function import once_differentiable

from sessiongraph.jit import kernel, parallel_kernel
from sessiongraph.ops.dispatch import Array, as_array
from sessiongraph.ops.exponential import sigmoid, tanh
from sessiongraph.ops.rows import sum_rows

_ONE = np.float32(1)


class FusedLSTM(torch.autograd.Function):
    """Positions come step by step, and ``sizes`` has the number of sequences in each step."""

    @staticmethod
    def forward(
        ctx: Any, inputs: Tensor, index: Tensor, weight: Tensor, sizes: list[int]
    ) -> Tensor:
        width, rows = weight.size(1), as_array(index)
        if (inputs.size(1), len(weight)) != (4 * width, 4 * width):
            raise ValueError("The inputs and the weight must have four gates for each channel.")
        if rows.min(initial=0) < 0 or rows.max(initial=-1) >= len(inputs):
            raise IndexError("An index is negative, or not below the number of inputs.")
        gates, hidden = torch.empty(len(index), 4 * width), torch.empty(len(index), width)
        # The row past the end stays zero, and is the cell before every first step.
        cell, previous = np.zeros((len(index) + 1, width), np.float32), _previous(sizes)
        arrays = as_array(inputs), rows, previous, as_array(gates), cell, as_array(hidden)
        for start, stop in pairwise(accumulate(sizes, initial=0)):
            if start == 0:
                gates[:stop] = 0
            else:
                torch.mm(
                    hidden.narrow(0, previous[start], stop - start), weight.T, out=gates[start:stop]
                )
            _advance(start, stop, *arrays)
        ctx.save_for_backward(index, weight, hidden)
        ctx.kept = sizes, len(inputs), previous, as_array(gates), cell
        return hidden

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        (index, weight, hidden), (sizes, distinct, previous, gates, cell) = (
            ctx.saved_tensors,
            ctx.kept,
        )
        grad_hidden = grad.clone(memory_format=torch.contiguous_format)
        grad_gates, grad_cell = torch.empty(gates.shape), np.zeros_like(cell)
        arrays = previous, gates, cell, as_array(grad_hidden), grad_cell, as_array(grad_gates)
        for start, stop in reversed([*pairwise(accumulate(sizes, initial=0))]):
            _retreat(start, stop, *arrays)
            if start:
                earlier = grad_hidden.narrow(0, previous[start], stop - start)
                earlier.addmm_(grad_gates[start:stop], weight)
        later = slice(sum(sizes[:1]), None)
        grad_weight = grad_gates[later].T @ hidden[previous[later]]
        return sum_rows(grad_gates, index, distinct), None, grad_weight, None


def _previous(sizes: list[int]) -> Array:
    """The position before each one in its sequence, or -1."""
    step_before = np.repeat([0, *sizes][:-1], sizes).astype(np.int64)
    return np.where(step_before > 0, np.arange(len(step_before)) - step_before, -1)


@parallel_kernel
def _advance(
    start: int,
    stop: int,
    inputs: Array,
    index: Array,
    previous: Array,
    gates: Array,
    cell: Array,
    hidden: Array,
) -> None:
    for p in prange(start, stop):
        _cell(
            inputs[index[p]].reshape(4, -1),
            gates[p].reshape(4, -1),
            cell[previous[p]],
            cell[p],
            hidden[p],
        )


@kernel
def _cell(added: Array, gates: Array, before: Array, cell: Array, hidden: Array) -> None:
    """Leaves the gates activated."""
    for gate in 0, 1, 3:
        for c in range(len(cell)):
            gates[gate, c] = sigmoid(gates[gate, c] + added[gate, c])
    for c in range(len(cell)):
        gates[2, c] = tanh(gates[2, c] + added[2, c])
    for c in range(len(cell)):
        cell[c] = gates[1, c] * before[c] + gates[0, c] * gates[2, c]
    for c in range(len(cell)):
        hidden[c] = gates[3, c] * tanh(cell[c])


@parallel_kernel
def _retreat(
    start: int,
    stop: int,
    previous: Array,
    gates: Array,
    cell: Array,
    grad_hidden: Array,
    grad_cell: Array,
    grad_gates: Array,
) -> None:
    for p in prange(start, stop):
        opened, grads = gates[p].reshape(4, -1), grad_gates[p].reshape(4, -1)
        _cell_gradient(opened, cell[previous[p]], cell[p], grad_hidden[p], grad_cell[p], grads)
        if start:
            for c in range(cell.shape[1]):
                grad_cell[previous[p], c] = grad_cell[p, c] * opened[1, c]


@kernel
def _cell_gradient(
    gates: Array, before: Array, cell: Array, grad_hidden: Array, grad_cell: Array, grads: Array
) -> None:
    for c in range(len(cell)):
        leave, squashed = gates[3, c], tanh(cell[c])
        grad_cell[c] += grad_hidden[c] * leave * (_ONE - squashed * squashed)
        grads[3, c] = grad_hidden[c] * squashed * leave * (_ONE - leave)
    for c in range(len(cell)):
        grads[0, c] = grad_cell[c] * gates[2, c] * gates[0, c] * (_ONE - gates[0, c])
    for c in range(len(cell)):
        grads[1, c] = grad_cell[c] * before[c] * gates[1, c] * (_ONE - gates[1, c])
    for c in range(len(cell)):
        grads[2, c] = grad_cell[c] * gates[0, c] * (_ONE - gates[2, c] * gates[2, c])
