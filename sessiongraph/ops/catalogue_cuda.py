"""The Triton kernels of ``catalogue_cross_entropy`` as torch ops."""

from typing import Any

import torch
from torch import Tensor


def triton_cross_entropy(
    query: Tensor,
    table: Tensor,
    label: Tensor,
    bias: Tensor | None,
    normalize: bool,
    dtype: torch.dtype,
) -> Tensor:
    """``catalogue_cross_entropy``. The loss is float32, whatever the inputs' types."""
    return _cross_entropy(query, table, label, bias, normalize, dtype)[0]


@torch.library.custom_op("sessiongraph::catalogue_cross_entropy", mutates_args=())
def _cross_entropy(
    query: Tensor,
    table: Tensor,
    label: Tensor,
    bias: Tensor | None,
    normalize: bool,
    dtype: torch.dtype,
) -> tuple[Tensor, Tensor]:
    from sessiongraph.ops.catalogue_triton import forward

    return forward(query, table, label, bias, normalize, dtype)


@torch.library.custom_op("sessiongraph::catalogue_cross_entropy_backward", mutates_args=())
def _differentiate(
    grad: Tensor,
    log_total: Tensor,
    query: Tensor,
    table: Tensor,
    label: Tensor,
    bias: Tensor | None,
    normalize: bool,
    dtype: torch.dtype,
) -> tuple[Tensor, Tensor, Tensor]:
    from sessiongraph.ops.catalogue_triton import backward

    return backward(grad, log_total, query, table, label, bias, normalize, dtype)


@_cross_entropy.register_fake
def _output_shapes(query: Tensor, *_: Any) -> Any:
    return tuple(query.new_empty(query.size(0), dtype=torch.float32) for _ in range(2))


@_differentiate.register_fake
def _gradient_shapes(grad: Tensor, log_total: Tensor, query: Tensor, table: Tensor, *_: Any) -> Any:
    return tuple(map(log_total.new_empty, (query.shape, table.shape, table.shape[:1])))


def _remember(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor]) -> None:
    ctx.save_for_backward(output[1], *inputs[:4])
    ctx.options = inputs[4:]
    ctx.set_materialize_grads(False)


def _backward(ctx: Any, grad: Tensor, _: None) -> tuple[Tensor | None, ...]:
    grad_query, grad_table, grad_bias = _differentiate(grad, *ctx.saved_tensors, *ctx.options)
    has_bias = ctx.saved_tensors[-1] is not None
    return grad_query, grad_table, None, grad_bias if has_bias else None, None, None


_cross_entropy.register_autograd(_backward, setup_context=_remember)
