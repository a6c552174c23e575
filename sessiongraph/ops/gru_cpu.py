"""The CPU kernel of ``gru_states``. It takes a few sequences at a time through all their steps."""

from typing import Any

import numpy as np
import torch
from numba import prange
from torch import Tensor
from torch.autograd.function import once_differentiable

from sessiongraph.jit import kernel, parallel_kernel
from sessiongraph.ops.dispatch import Array, as_array
from sessiongraph.ops.exponential import sigmoid, tanh
from sessiongraph.ops.tiles import NOTHING, multiply

_LANES = 24
_ONE = np.float32(1)


class FusedGRU(torch.autograd.Function):
    """Positions come step by step, and ``sizes`` has the number of sequences in each step."""

    @staticmethod
    def forward(ctx: Any, added: Tensor, weight: Tensor, bias: Tensor, sizes: list[int]) -> Tensor:
        ctx.steps = np.cumsum([0, *sizes, 0])
        hidden, before = np.zeros((2, len(added), weight.size(1)), np.float32)
        gates, recurrent = np.zeros((2, *added.shape), np.float32)
        inputs = map(as_array, (added, weight.T, bias))
        _forward(ctx.steps, *inputs, gates, recurrent, before, hidden)
        ctx.save_for_backward(weight)
        ctx.kept = gates, recurrent, before
        return torch.from_numpy(hidden)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        grad_added, grad_recurrent = (torch.empty(ctx.kept[0].shape) for _ in range(2))
        grads = as_array(grad).copy(), as_array(grad_added), as_array(grad_recurrent)
        _backward(ctx.steps, as_array(ctx.saved_tensors[0]), *ctx.kept, *grads)
        grad_weight = grad_recurrent.T @ torch.from_numpy(ctx.kept[2])
        return grad_added, grad_weight, grad_recurrent.sum(0), None


@kernel
def _rows(steps: Array, step: int, group: int) -> tuple[int, int]:
    """The positions of a group of sequences in a step."""
    start = steps[step] + group * _LANES
    return start, max(min(start + _LANES, steps[step + 1]), start)


@parallel_kernel
def _forward(
    steps: Array,
    added: Array,
    columns: Array,
    bias: Array,
    gates: Array,
    recurrent: Array,
    before: Array,
    hidden: Array,
) -> None:
    for number in prange(-(-steps[1] // _LANES)):
        group, earlier = np.int64(number), 0
        for step in range(len(steps) - 2):
            start, stop = _rows(steps, step, group)
            if step and stop > start:
                before[start:stop] = hidden[earlier : earlier + stop - start]
                multiply(before[start:stop], columns, recurrent[start:stop], False, NOTHING)
            for p in range(start, stop):
                _cell(added[p], bias, gates[p], recurrent[p], before[p], hidden[p])
            earlier = start


@kernel
def _cell(
    added: Array, bias: Array, gates: Array, recurrent: Array, before: Array, hidden: Array
) -> None:
    for c in range(len(bias)):
        recurrent[c] += bias[c]
    for c in range(2 * len(hidden)):
        gates[c] = sigmoid(added[c] + recurrent[c])
    reset, keep, new = gates.reshape(3, -1)[0], gates.reshape(3, -1)[1], gates.reshape(3, -1)[2]
    from_input, from_state = added[2 * len(hidden) :], recurrent[2 * len(hidden) :]
    for c in range(len(hidden)):
        new[c] = tanh(from_input[c] + reset[c] * from_state[c])
    for c in range(len(hidden)):
        hidden[c] = new[c] + keep[c] * (before[c] - new[c])


@parallel_kernel
def _backward(
    steps: Array,
    weight: Array,
    gates: Array,
    recurrent: Array,
    before: Array,
    grad: Array,
    grad_added: Array,
    grad_recurrent: Array,
) -> None:
    for number in prange(-(-steps[1] // _LANES)):
        group, width = np.int64(number), grad.shape[1]
        for step in range(len(steps) - 3, -1, -1):
            start, stop = _rows(steps, step, group)
            for p in range(start, stop):
                _cell_gradient(
                    gates[p].reshape(3, -1),
                    recurrent[p, 2 * width :],
                    before[p],
                    grad[p],
                    grad_added[p].reshape(3, -1),
                    grad_recurrent[p].reshape(3, -1),
                )
            if step and stop > start:
                earlier = grad[_rows(steps, step - 1, group)[0] :][: stop - start]
                multiply(grad_recurrent[start:stop], weight, earlier, True, NOTHING)
                for row in range(stop - start):
                    for c in range(width):
                        earlier[row, c] += grad[start + row, c] * gates[start + row, width + c]


@kernel
def _cell_gradient(
    gates: Array, from_state: Array, before: Array, grad: Array, added: Array, recurrent: Array
) -> None:
    reset, keep, new = gates[0], gates[1], gates[2]
    for c in range(len(grad)):
        added[2, c] = grad[c] * (_ONE - keep[c]) * (_ONE - new[c] * new[c])
    for c in range(len(grad)):
        recurrent[2, c] = added[2, c] * reset[c]
    for c in range(len(grad)):
        added[0, c] = recurrent[0, c] = recurrent[2, c] * from_state[c] * (_ONE - reset[c])
    for c in range(len(grad)):
        added[1, c] = recurrent[1, c] = grad[c] * (before[c] - new[c]) * keep[c] * (_ONE - keep[c])
