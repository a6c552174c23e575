"""The Triton kernels of ``catalogue_cross_entropy``, which keep scores in registers alone.

The backward pass computes each tile of scores again, once for each gradient. No kernel adds
atomically, so the results are the same in every run.
"""

import torch
import triton
import triton.language as tl
from torch import Tensor

_QUERIES, _ITEMS, _WIDEST = 64, 64, 128  # The sides of a tile.
_PROGRAMS = 264  # The items are split until there are about so many, two for each core of an H100.
_COUNTS = ["queries", "items", "span"]


def forward(query: Tensor, table: Tensor, *rest: object) -> tuple[Tensor, Tensor]:
    """Returns each query's loss, and the logarithm of its softmax's denominator."""
    tiles, splits, span = _split(query, table)
    parts = query.new_empty(splits, len(query), dtype=torch.float32)
    label_score = parts.new_full((len(query),), torch.nan)  # It stays so for a label out of range.
    _launch(_forward, (splits, tiles), (parts, label_score, span), query, table, *rest)
    log_total = parts.logsumexp(0)
    return log_total - label_score, log_total


def backward(
    grad: Tensor, log_total: Tensor, query: Tensor, table: Tensor, *rest: object
) -> tuple[Tensor, Tensor, Tensor]:
    """Returns the gradients of the queries, the table and the bias."""
    tiles, splits, span = _split(query, table)
    parts = log_total.new_empty(splits, *query.shape)
    grad_table, grad_bias = log_total.new_empty(table.shape), log_total.new_empty(len(table))
    given, slices = (grad.contiguous(), log_total), triton.cdiv(table.size(1), _WIDEST)
    _launch(_query_gradient, (splits, tiles, slices), (parts, span, *given), query, table, *rest)
    grid = triton.cdiv(len(table), _ITEMS), slices
    _launch(_table_gradient, grid, (grad_table, grad_bias, *given), query, table, *rest)
    return parts.sum(0), grad_table, grad_bias


def _split(query: Tensor, table: Tensor) -> tuple[int, int, int]:
    """The number of tiles of queries, the number of parts of the items, and each part's size."""
    tiles = triton.cdiv(len(query), _QUERIES)
    span = _ITEMS * triton.cdiv(len(table), _ITEMS * triton.cdiv(_PROGRAMS, max(tiles, 1)))
    return tiles, triton.cdiv(len(table), span), span


def _launch(kernel, grid, own, query, table, label, bias, normalize, dtype):
    in_bfloat16 = dtype == torch.bfloat16
    with torch.cuda.device_of(query):
        kernel[grid](
            *own,
            *(None if x is None else x.contiguous() for x in (query, table, label, bias)),
            len(query),
            len(table),
            WIDTH=table.size(1),
            NORMALIZE=normalize,
            PRODUCT=tl.bfloat16 if in_bfloat16 else tl.float32,
            QUERIES=_QUERIES,
            ITEMS=_ITEMS,
            CHANNELS=min(max(triton.next_power_of_2(table.size(1)), 16), _WIDEST),
            num_warps=4 if in_bfloat16 else 8,
            num_stages=1,
        )


@triton.jit
def _tile(x, row, rows, channel, WIDTH: tl.constexpr):
    there = (row < rows)[:, None] & (channel < WIDTH)[None, :]
    place = row.to(tl.int64)[:, None] * WIDTH + channel[None, :]
    return tl.load(x + place, there, other=0).to(tl.float32)


@triton.jit
def _store_tile(x, row, rows, channel, tile, WIDTH: tl.constexpr):
    there = (row < rows)[:, None] & (channel < WIDTH)[None, :]
    tl.store(x + row.to(tl.int64)[:, None] * WIDTH + channel[None, :], tile, there)


@triton.jit
def _add_product(total, left, right, PRODUCT: tl.constexpr):
    return tl.dot(left.to(PRODUCT), right.to(PRODUCT), total, input_precision="ieee")


@triton.jit
def _score(
    query, table, bias, row, item, queries, items,
    WIDTH: tl.constexpr, NORMALIZE: tl.constexpr, PRODUCT: tl.constexpr, CHANNELS: tl.constexpr,
):  # fmt: skip
    """A tile of scores, the same without the bias, and the factor on each item's products."""
    products = tl.zeros((row.shape[0], item.shape[0]), tl.float32)
    squares = tl.zeros(item.shape, tl.float32)
    for first in range(0, WIDTH, CHANNELS):
        channel = first + tl.arange(0, CHANNELS)
        vectors = _tile(table, item, items, channel, WIDTH)
        squares += tl.sum(vectors * vectors, 1)
        asking = _tile(query, row, queries, channel, WIDTH)
        products = _add_product(products, asking, tl.trans(vectors), PRODUCT)
    factor = tl.full(item.shape, 1, tl.float32)
    if NORMALIZE:
        factor /= tl.maximum(tl.sqrt(squares), 1e-12)
    offset = tl.where(item < items, 0.0, float("-inf"))
    if bias is not None:
        offset += tl.load(bias + item, item < items, other=0).to(tl.float32)
    products *= factor[None, :]
    return products + offset[None, :], products, factor


@triton.jit
def _slopes(scores, grad, log_total, label, row, item, queries):
    """The gradient of a tile of scores."""
    there = row < queries
    shift = tl.load(log_total + row, there, other=float("inf"))
    is_label = tl.load(label + row, there, other=-1)[:, None] == item[None, :]
    error = tl.exp(scores - shift[:, None]) - tl.where(is_label, 1.0, 0.0)
    return error * tl.load(grad + row, there, other=0)[:, None]


@triton.jit(do_not_specialize=_COUNTS)
def _forward(
    parts, label_score, span,
    query, table, label, bias, queries, items,
    WIDTH: tl.constexpr, NORMALIZE: tl.constexpr, PRODUCT: tl.constexpr,
    QUERIES: tl.constexpr, ITEMS: tl.constexpr, CHANNELS: tl.constexpr,
):  # fmt: skip
    split, row = tl.program_id(0), tl.program_id(1) * QUERIES + tl.arange(0, QUERIES)
    start, stop = split * span, tl.minimum(split * span + span, items)
    own = tl.load(label + row, row < queries, other=-1)
    highest, total = tl.full((QUERIES,), -1e38, tl.float32), tl.zeros((QUERIES,), tl.float32)
    own_score = tl.zeros((QUERIES,), tl.float32)
    while start < stop:
        item = start + tl.arange(0, ITEMS)
        scores, _, _ = _score(
            query, table, bias, row, item, queries, items, WIDTH, NORMALIZE, PRODUCT, CHANNELS
        )
        own_score += tl.sum(tl.where(own[:, None] == item[None, :], scores, 0.0), 1)
        raised = tl.maximum(highest, tl.max(scores, 1))
        total = total * tl.exp(highest - raised) + tl.sum(tl.exp(scores - raised[:, None]), 1)
        highest = raised
        start += ITEMS
    tl.store(parts + split * queries + row, highest + tl.log(total), row < queries)
    tl.store(label_score + row, own_score, (own >= split * span) & (own < stop))


@triton.jit(do_not_specialize=_COUNTS)
def _query_gradient(
    parts, span, grad, log_total,
    query, table, label, bias, queries, items,
    WIDTH: tl.constexpr, NORMALIZE: tl.constexpr, PRODUCT: tl.constexpr,
    QUERIES: tl.constexpr, ITEMS: tl.constexpr, CHANNELS: tl.constexpr,
):  # fmt: skip
    split, row = tl.program_id(0), tl.program_id(1) * QUERIES + tl.arange(0, QUERIES)
    channel = tl.program_id(2) * CHANNELS + tl.arange(0, CHANNELS)
    start, stop = split * span, tl.minimum(split * span + span, items)
    total = tl.zeros((QUERIES, CHANNELS), tl.float32)
    while start < stop:
        item = start + tl.arange(0, ITEMS)
        scores, _, factor = _score(
            query, table, bias, row, item, queries, items, WIDTH, NORMALIZE, PRODUCT, CHANNELS
        )
        slopes = _slopes(scores, grad, log_total, label, row, item, queries) * factor[None, :]
        total = _add_product(total, slopes, _tile(table, item, items, channel, WIDTH), PRODUCT)
        start += ITEMS
    _store_tile(parts + split.to(tl.int64) * queries * WIDTH, row, queries, channel, total, WIDTH)


@triton.jit(do_not_specialize=_COUNTS[:2])
def _table_gradient(
    grad_table, grad_bias, grad, log_total,
    query, table, label, bias, queries, items,
    WIDTH: tl.constexpr, NORMALIZE: tl.constexpr, PRODUCT: tl.constexpr,
    QUERIES: tl.constexpr, ITEMS: tl.constexpr, CHANNELS: tl.constexpr,
):  # fmt: skip
    item = tl.program_id(0) * ITEMS + tl.arange(0, ITEMS)
    channel = tl.program_id(1) * CHANNELS + tl.arange(0, CHANNELS)
    total = tl.zeros((ITEMS, CHANNELS), tl.float32)
    summed, radial = tl.zeros((ITEMS,), tl.float32), tl.zeros((ITEMS,), tl.float32)
    factor, start = tl.zeros((ITEMS,), tl.float32), tl.zeros((), tl.int32)
    while start < queries:
        row = start + tl.arange(0, QUERIES)
        scores, products, factor = _score(
            query, table, bias, row, item, queries, items, WIDTH, NORMALIZE, PRODUCT, CHANNELS
        )
        slopes = _slopes(scores, grad, log_total, label, row, item, queries)
        summed += tl.sum(slopes, 0)
        radial += tl.sum(slopes * products, 0)
        asking = _tile(query, row, queries, channel, WIDTH)
        total = _add_product(total, tl.trans(slopes), asking, PRODUCT)
        start += QUERIES
    if NORMALIZE:  # A scaled row does not change with its own length.
        total -= (radial * factor)[:, None] * _tile(table, item, items, channel, WIDTH)
    _store_tile(grad_table, item, items, channel, total * factor[:, None], WIDTH)
    if tl.program_id(1) == 0:
        tl.store(grad_bias + item, summed, item < items)
