"""The Triton kernels of ``relational_attention``. One program serves one head of one receiver.

The softmax is taken on the way through the edges, and the backward pass scores them again. So all
that is kept in between is one number for each program.
"""

import torch
import triton
import triton.language as tl
from torch import Tensor

_TILE = 512  # Edges x channels that a program holds at once.
_RELATION_COPIES = 256  # Every edge adds to a relation's gradient, so one copy would be a queue.
_COUNTS = ["senders", "relations", "edges", "mask_edge_stride", "mask_head_stride"]


def forward(
    query: Tensor, key: Tensor, value: Tensor | None, relation: Tensor, *edges: object
) -> tuple[Tensor, Tensor]:
    """Returns the output, and the logarithm of each softmax's denominator."""
    width = (key if value is None else value).size(2)
    out = query.new_empty(*query.shape[:2], width, dtype=torch.float32)
    log_total = out.new_empty(query.shape[:2])
    _launch(_forward, (out, log_total), query, key, value, relation, *edges)
    return out, log_total


def backward(
    grad: Tensor,
    out: Tensor,
    log_total: Tensor,
    query: Tensor,
    key: Tensor,
    value: Tensor | None,
    relation: Tensor,
    *edges: object,
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Returns the four gradients. Where the keys are the values, they get both of theirs."""
    grad_query, grad_key = out.new_empty(query.shape), out.new_zeros(key.shape)
    grad_value = out.new_zeros(0 if value is None else value.shape)
    copies = out.new_zeros(_RELATION_COPIES, *relation.shape)
    own = grad.contiguous(), out, log_total, grad_query, grad_key, grad_value, copies
    _launch(_backward, (*own, _RELATION_COPIES), query, key, value, relation, *edges)
    return grad_query, grad_key, grad_value, copies.sum(0)


def _launch(kernel, own, query, key, value, relation, ptr, source, edge_type, mask, slope):
    receivers, heads, key_width = query.shape
    value_width = key_width if value is None else value.size(2)
    key_block, value_block = map(triton.next_power_of_2, (key_width, value_width))
    block = max(key_block, value_block)
    inputs = query, key, value, relation, ptr, source, edge_type
    with torch.cuda.device_of(query):
        kernel[(receivers * heads,)](
            *own,
            *(None if tensor is None else tensor.contiguous() for tensor in inputs),
            mask,
            *((0, 0) if mask is None else mask.stride()),
            len(key),
            len(relation),
            len(source),
            slope,
            HEADS=heads,
            KEY_WIDTH=key_width,
            VALUE_WIDTH=value_width,
            KEY_BLOCK=key_block,
            VALUE_BLOCK=value_block,
            EDGE_BLOCK=min(max(_TILE // block, 1), 16),
            num_warps=min(max(block // _TILE, 1), 8),
        )


@triton.jit
def _places(row, live, WIDTH: tl.constexpr, BLOCK: tl.constexpr):
    """The offsets of these rows' channels, and which of them exist."""
    channel = tl.arange(0, BLOCK)[None, :]
    return row[:, None] * WIDTH + channel, live[:, None] & (channel < WIDTH)


@triton.jit
def _rows(x, row, live, WIDTH: tl.constexpr, BLOCK: tl.constexpr):
    place, there = _places(row, live, WIDTH, BLOCK)
    return tl.load(x + place, there, other=0).to(tl.float32)


@triton.jit
def _add_rows(x, row, live, addend, WIDTH: tl.constexpr, BLOCK: tl.constexpr):
    place, there = _places(row, live, WIDTH, BLOCK)
    tl.atomic_add(x + place, addend, there, sem="relaxed")


@triton.jit
def _own_row(x, row, WIDTH: tl.constexpr, BLOCK: tl.constexpr):
    channel = tl.arange(0, BLOCK)
    return tl.load(x + row * WIDTH + channel, channel < WIDTH, other=0).to(tl.float32)[None, :]


@triton.jit
def _read_edges(edge, stop, source, edge_type, mask, mask_place, senders, relations):
    """Senders, types, which edges to follow, and the score of each one that is not followed.

    An index out of range reads no memory. It scores NaN, since an error would need the host.
    """
    live = edge < stop
    if mask is not None:
        live &= tl.load(mask + mask_place, live, other=0) != 0
    sender = tl.load(source + edge, live, other=0).to(tl.int64)
    kind = tl.load(edge_type + edge, live, other=0).to(tl.int64)
    valid = (sender >= 0) & (sender < senders) & (kind >= 0) & (kind < relations)
    return sender, kind, live & valid, tl.where(live, float("nan"), float("-inf"))


@triton.jit(do_not_specialize=_COUNTS)
def _forward(
    out, log_total,
    query, key, value, relation, ptr, source, edge_type, mask,
    mask_edge_stride, mask_head_stride, senders, relations, edges, slope,
    HEADS: tl.constexpr, KEY_WIDTH: tl.constexpr, VALUE_WIDTH: tl.constexpr,
    KEY_BLOCK: tl.constexpr, VALUE_BLOCK: tl.constexpr, EDGE_BLOCK: tl.constexpr,
):  # fmt: skip
    row = tl.program_id(0).to(tl.int64)
    receiver, head = row // HEADS, row % HEADS
    start = tl.maximum(tl.load(ptr + receiver), 0)
    stop = tl.minimum(tl.load(ptr + receiver + 1), edges)
    q = _own_row(query, row, KEY_WIDTH, KEY_BLOCK)
    highest, total = tl.full((), -1e38, tl.float32), tl.zeros((), tl.float32)
    mixed = tl.zeros((VALUE_BLOCK,), tl.float32)
    while start < stop:
        edge = start + tl.arange(0, EDGE_BLOCK)
        mask_place = edge * mask_edge_stride + head * mask_head_stride
        sender, kind, live, filler = _read_edges(
            edge, stop, source, edge_type, mask, mask_place, senders, relations
        )
        k = _rows(key, sender * HEADS + head, live, KEY_WIDTH, KEY_BLOCK)
        a = _rows(relation, kind * HEADS + head, live, KEY_WIDTH, KEY_BLOCK)
        v = k
        if value is not None:
            v = _rows(value, sender * HEADS + head, live, VALUE_WIDTH, VALUE_BLOCK)
        score = tl.sum(q * k * a, 1)
        score = tl.where(live, score * tl.where(score > 0, 1.0, slope), filler)

        raised = tl.maximum(highest, tl.max(score, 0))
        shrink, weight = tl.exp(highest - raised), tl.exp(score - raised)
        total = total * shrink + tl.sum(weight, 0)
        mixed = mixed * shrink + tl.sum(weight[:, None] * v, 0)
        highest = raised
        start += EDGE_BLOCK

    total = tl.where(total == 0, 1.0, total)
    channel = tl.arange(0, VALUE_BLOCK)
    tl.store(out + row * VALUE_WIDTH + channel, mixed / total, channel < VALUE_WIDTH)
    tl.store(log_total + row, highest + tl.log(total))


@triton.jit(do_not_specialize=_COUNTS)
def _backward(
    grad, out, log_total, grad_query, grad_key, grad_value, grad_relation, COPIES: tl.constexpr,
    query, key, value, relation, ptr, source, edge_type, mask,
    mask_edge_stride, mask_head_stride, senders, relations, edges, slope,
    HEADS: tl.constexpr, KEY_WIDTH: tl.constexpr, VALUE_WIDTH: tl.constexpr,
    KEY_BLOCK: tl.constexpr, VALUE_BLOCK: tl.constexpr, EDGE_BLOCK: tl.constexpr,
):  # fmt: skip
    row = tl.program_id(0).to(tl.int64)
    receiver, head = row // HEADS, row % HEADS
    start = tl.maximum(tl.load(ptr + receiver), 0)
    stop = tl.minimum(tl.load(ptr + receiver + 1), edges)
    q, g = _own_row(query, row, KEY_WIDTH, KEY_BLOCK), _own_row(grad, row, VALUE_WIDTH, VALUE_BLOCK)
    mean = tl.sum(g * _own_row(out, row, VALUE_WIDTH, VALUE_BLOCK))
    shift, grad_q = tl.load(log_total + row), tl.zeros((KEY_BLOCK,), tl.float32)
    while start < stop:
        edge = start + tl.arange(0, EDGE_BLOCK)
        mask_place = edge * mask_edge_stride + head * mask_head_stride
        sender, kind, live, filler = _read_edges(
            edge, stop, source, edge_type, mask, mask_place, senders, relations
        )
        sender = sender * HEADS + head
        k = _rows(key, sender, live, KEY_WIDTH, KEY_BLOCK)
        a = _rows(relation, kind * HEADS + head, live, KEY_WIDTH, KEY_BLOCK)
        v = k
        if value is not None:
            v = _rows(value, sender, live, VALUE_WIDTH, VALUE_BLOCK)
        score = tl.sum(q * k * a, 1)
        gain = tl.where(score > 0, 1.0, slope)
        alpha = tl.exp(tl.where(live, score * gain, filler) - shift)

        grad_score = (alpha * (tl.sum(g * v, 1) - mean) * gain)[:, None]
        grad_q += tl.sum(grad_score * k * a, 0)
        grad_k, grad_v = grad_score * q * a, alpha[:, None] * g
        if value is None:
            grad_k += grad_v
        else:
            _add_rows(grad_value, sender, live, grad_v, VALUE_WIDTH, VALUE_BLOCK)
        _add_rows(grad_key, sender, live, grad_k, KEY_WIDTH, KEY_BLOCK)
        copy = (receiver % COPIES * relations + kind) * HEADS + head
        _add_rows(grad_relation, copy, live, grad_score * q * k, KEY_WIDTH, KEY_BLOCK)
        start += EDGE_BLOCK

    channel = tl.arange(0, KEY_BLOCK)
    tl.store(grad_query + row * KEY_WIDTH + channel, grad_q, channel < KEY_WIDTH)
