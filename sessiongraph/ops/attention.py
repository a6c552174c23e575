"""Attention over typed edges: gather, score, segment softmax and weighted sum."""

import torch
import torch.nn.functional as F
from torch import Tensor
from torch_geometric.index import ptr2index
from torch_geometric.utils import segment, softmax

from sessiongraph.ops.attention_cpu import FusedAttention, is_sorted
from sessiongraph.ops.attention_cuda import triton_attention
from sessiongraph.ops.dispatch import as_array, fits_cpu_kernel, fits_triton_kernel, run_kernel


def relational_attention(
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
    r"""Gives each receiver :math:`i` a weighted sum over its senders :math:`j`, for each head.

    .. math::
        \mathbf{o}_i = \sum_j \alpha_{ij} \mathbf{v}_j, \quad
        \alpha_{ij} = \mathrm{softmax}_j \, \mathrm{LeakyReLU} \left(
        \mathbf{a}_{r_{ij}}^{\top} (\mathbf{q}_i \odot \mathbf{k}_j) \right)

    Receivers and senders may be different sets. A receiver with no live edge gets zeros. With one
    constant relation and a slope of 1, this is scaled dot-product attention.

    Args:
        query: :math:`(N, H, F)`, for the receivers.
        key: :math:`(M, H, F)`, for the senders.
        value: :math:`(M, H, G)`, for the senders.
        relation: :math:`(R, H, F)`, the vector :math:`\mathbf{a}` of each edge type.
        ptr: :math:`(N + 1,)`. Edges ``ptr[i]`` to ``ptr[i + 1]`` lead to receiver ``i``.
        source: :math:`(E,)`, the sender of each edge.
        edge_type: :math:`(E,)`, the type of each edge.
        edge_mask: :math:`(E,)` or :math:`(E, H)`, false for edges that are switched off.
        negative_slope: The slope of the LeakyReLU below zero.

    Returns:
        :math:`(N, H, G)`
    """
    edges = ptr, source, edge_type, edge_mask
    _check_shapes(query, key, value, relation, *edges)
    if fits_cpu_kernel(query, key, value, relation):
        return run_kernel(FusedAttention, query, key, value, relation, *edges, negative_slope)
    # The kernel's backward pass adds in an order that varies.
    may_vary = not torch.are_deterministic_algorithms_enabled()
    if may_vary and fits_triton_kernel(query, key, value, relation):
        return triton_attention(query, key, value, relation, *edges, negative_slope)
    alpha = attention_weights(query, key, relation, *edges, negative_slope)
    return segment(alpha.unsqueeze(-1) * value.index_select(0, source), ptr)


def attention_weights(
    query: Tensor,
    key: Tensor,
    relation: Tensor,
    ptr: Tensor,
    source: Tensor,
    edge_type: Tensor,
    edge_mask: Tensor | None = None,
    negative_slope: float = 0.2,
) -> Tensor:
    r"""The weights :math:`\alpha` of :func:`relational_attention`, of shape :math:`(E, H)`."""
    receiver = ptr2index(ptr, output_size=len(source))
    pair = query.index_select(0, receiver) * key.index_select(0, source)
    score = F.leaky_relu((pair * relation.index_select(0, edge_type)).sum(-1), negative_slope)
    if edge_mask is None:
        return softmax(score, ptr=ptr)
    live = edge_mask if edge_mask.dim() == 2 else edge_mask.unsqueeze(1)
    # A finite filler, since a receiver may have no live edge at all.
    return softmax(score.where(live, torch.finfo(score.dtype).min), ptr=ptr) * live


def sort_edges(
    receiver: Tensor, size: int, in_order: bool = False
) -> tuple[Tensor, Tensor | slice]:
    """The ``ptr`` of edges to ``size`` receivers, and the index that sorts them by receiver.

    Say if they are ``in_order`` already, since finding that out would make a GPU wait.
    """
    order: Tensor | slice = slice(None)
    if not (in_order or (receiver.is_cpu and fits_cpu_kernel() and is_sorted(as_array(receiver)))):
        receiver, order = receiver.sort(stable=True)
    bounds = torch.arange(size + 1, device=receiver.device)
    return torch.searchsorted(receiver.contiguous(), bounds), order


def _check_shapes(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    relation: Tensor,
    ptr: Tensor,
    source: Tensor,
    edge_type: Tensor,
    edge_mask: Tensor | None,
) -> None:
    if not (query.shape[1:] == key.shape[1:] == relation.shape[1:]):
        raise ValueError("Queries, keys and relations must have the same heads and channels.")
    if key.shape[:2] != value.shape[:2]:
        raise ValueError("Keys and values must have the same rows and heads.")
    edges = source.size(0)
    if edge_type.size(0) != edges or (edge_mask is not None and edge_mask.size(0) != edges):
        raise ValueError("There must be one type, and one mask value, for each edge.")
    if edge_mask is not None and edge_mask.dim() > 1 and edge_mask.shape[1:] != query.shape[1:2]:
        raise ValueError("A mask with two dimensions must have a column for each head.")
    if ptr.size(0) != query.size(0) + 1:
        raise IndexError("'ptr' must have one entry more than there are queries.")
