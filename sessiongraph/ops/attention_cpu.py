"""The CPU kernel of ``relational_attention``, which makes no edges x channels temporary."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from sessiongraph.jit import kernel
from sessiongraph.ops.dispatch import Array, as_array


class FusedAttention(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        relation: Tensor,
        ptr: Tensor,
        source: Tensor,
        edge_type: Tensor,
        edge_mask: Tensor | None,
        negative_slope: float,
    ) -> Tensor:
        live = np.ones((len(source), query.size(1)), np.bool_)
        if edge_mask is not None:
            live.T[:] = as_array(edge_mask).T
        inputs = query, key, value, relation, ptr, source, edge_type
        arrays = [as_array(tensor) for tensor in inputs]
        _check(*arrays[4:], len(key), len(relation))
        out, ctx.alpha, ctx.gain = _forward(*arrays, live, np.float32(negative_slope))
        ctx.save_for_backward(*inputs)
        return torch.from_numpy(out)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        grads = _backward(*map(as_array, ctx.saved_tensors), ctx.alpha, ctx.gain, as_array(grad))
        return *map(torch.from_numpy, grads), None, None, None, None, None


@kernel
def is_sorted(values: Array) -> bool:
    return bool((values[1:] >= values[:-1]).all())


@kernel
def _check(ptr: Array, source: Array, edge_type: Array, senders: int, relations: int) -> None:
    """The kernels below check no bounds."""
    if (np.diff(ptr) < 0).any():
        raise IndexError("'ptr' must never fall.")
    if ptr[0] != 0 or ptr[-1] != len(source):
        raise IndexError("An edge leads to a node that does not exist.")
    if len(source) and (source.min() < 0 or source.max() >= senders):
        raise IndexError("An edge comes from a node that does not exist.")
    if len(source) and (edge_type.min() < 0 or edge_type.max() >= relations):
        raise IndexError("An edge type is negative, or not below the number of relations.")


@kernel
def _forward(
    query: Array,
    key: Array,
    value: Array,
    relation: Array,
    ptr: Array,
    source: Array,
    edge_type: Array,
    live: Array,
    negative_slope: np.float32,
) -> tuple[Array, Array, Array]:
    """Returns the output, each edge's weight, and the LeakyReLU's slope at its score."""
    receivers, heads, channels = query.shape
    out = np.zeros((receivers, heads, value.shape[2]), np.float32)
    alpha = np.zeros((len(source), heads), np.float32)
    gain = np.zeros((len(source), heads), np.float32)
    for i in range(receivers):
        for h in range(heads):
            highest = np.float32(-np.inf)
            for e in range(ptr[i], ptr[i + 1]):
                if live[e, h]:
                    j, r, score = source[e], edge_type[e], np.float32(0)
                    for c in range(channels):
                        score += query[i, h, c] * key[j, h, c] * relation[r, h, c]
                    gain[e, h] = np.float32(1) if score > 0 else negative_slope
                    alpha[e, h] = score * gain[e, h]
                    highest = max(highest, alpha[e, h])
            total = np.float32(0)
            for e in range(ptr[i], ptr[i + 1]):
                if live[e, h]:
                    alpha[e, h] = np.exp(alpha[e, h] - highest)
                    total += alpha[e, h]
            for e in range(ptr[i], ptr[i + 1]):
                if live[e, h]:
                    j, weight = source[e], alpha[e, h] / total
                    alpha[e, h] = weight
                    for c in range(value.shape[2]):
                        out[i, h, c] += weight * value[j, h, c]
    return out, alpha, gain


@kernel
def _backward(
    query: Array,
    key: Array,
    value: Array,
    relation: Array,
    ptr: Array,
    source: Array,
    edge_type: Array,
    alpha: Array,
    gain: Array,
    grad: Array,
) -> tuple[Array, Array, Array, Array]:
    receivers, heads, channels = query.shape
    grad_query, grad_key = np.zeros(query.shape, np.float32), np.zeros(key.shape, np.float32)
    grad_value = np.zeros(value.shape, np.float32)
    grad_relation = np.zeros(relation.shape, np.float32)
    grad_alpha = np.zeros(len(source), np.float32)
    for i in range(receivers):
        for h in range(heads):
            mean = np.float32(0)
            for e in range(ptr[i], ptr[i + 1]):
                if alpha[e, h] != 0:
                    j, weight, product = source[e], alpha[e, h], np.float32(0)
                    for c in range(value.shape[2]):
                        product += grad[i, h, c] * value[j, h, c]
                        grad_value[j, h, c] += weight * grad[i, h, c]
                    grad_alpha[e] = product
                    mean += weight * product
            for e in range(ptr[i], ptr[i + 1]):
                if alpha[e, h] != 0:
                    j, r = source[e], edge_type[e]
                    grad_score = alpha[e, h] * (grad_alpha[e] - mean) * gain[e, h]
                    for c in range(channels):
                        q, k, a = query[i, h, c], key[j, h, c], relation[r, h, c]
                        grad_query[i, h, c] += grad_score * k * a
                        grad_key[j, h, c] += grad_score * q * a
                        grad_relation[r, h, c] += grad_score * q * k
    return grad_query, grad_key, grad_value, grad_relation
