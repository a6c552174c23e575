"""The Triton kernels of ``relational_attention`` as torch ops. Triton is imported on first use."""

from typing import Any

import torch
from torch import Tensor


def triton_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    relation: Tensor,
    ptr: Tensor,
    source: Tensor,
    edge_type: Tensor,
    edge_mask: Tensor | None = None,
    negative_slope: float = 0.2,
) -> Tensor:
    """``relational_attention``. It sums in float32, whatever the inputs' types."""
    if edge_mask is not None:
        edge_mask = edge_mask if edge_mask.dim() == 2 else edge_mask.unsqueeze(1)
        edge_mask = edge_mask.expand(len(source), query.size(1))
    edges = ptr, source, edge_type, edge_mask, negative_slope
    out, _ = _attend(query, key, None if value is key else value, relation, *edges)
    return out.to(value.dtype)


@torch.library.custom_op("sessiongraph::relational_attention", mutates_args=())
def _attend(
    query: Tensor,
    key: Tensor,
    value: Tensor | None,
    relation: Tensor,
    ptr: Tensor,
    source: Tensor,
    edge_type: Tensor,
    mask: Tensor | None,
    slope: float,
) -> tuple[Tensor, Tensor]:
    from sessiongraph.ops.attention_triton import forward

    return forward(query, key, value, relation, ptr, source, edge_type, mask, slope)


@torch.library.custom_op("sessiongraph::relational_attention_backward", mutates_args=())
def _differentiate(
    grad: Tensor,
    out: Tensor,
    log_total: Tensor,
    query: Tensor,
    key: Tensor,
    value: Tensor | None,
    relation: Tensor,
    ptr: Tensor,
    source: Tensor,
    edge_type: Tensor,
    mask: Tensor | None,
    slope: float,
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    from sessiongraph.ops.attention_triton import backward

    edges = ptr, source, edge_type, mask, slope
    return backward(grad, out, log_total, query, key, value, relation, *edges)


@_attend.register_fake
def _output_shapes(query: Tensor, key: Tensor, value: Tensor | None, *_: Any) -> Any:
    width = (key if value is None else value).size(2)
    out = query.new_empty(*query.shape[:2], width, dtype=torch.float32)
    return out, out.new_empty(query.shape[:2])


@_differentiate.register_fake
def _gradient_shapes(grad: Tensor, out: Tensor, log_total: Tensor, *inputs: Any) -> Any:
    return tuple(out.new_empty(0 if tensor is None else tensor.shape) for tensor in inputs[:4])


def _remember(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor]) -> None:
    *tensors, ctx.slope = inputs
    ctx.save_for_backward(*output, *tensors)
    ctx.set_materialize_grads(False)


def _backward(ctx: Any, grad: Tensor, _: None) -> tuple[Tensor | None, ...]:
    grads = _differentiate(grad, *ctx.saved_tensors, ctx.slope)
    wanted = zip(grads, ctx.needs_input_grad, strict=False)
    return *(grad if needed else None for grad, needed in wanted), None, None, None, None, None


_attend.register_autograd(_backward, setup_context=_remember)
