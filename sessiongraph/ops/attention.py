"""Attention over typed edges: gather, score, segment softmax and weighted sum."""

import torch
import torch.nn.functional as F
from torch import Tensor
from torch_geometric.index import ptr2index
from torch_geometric.utils import segment, softmax

from sessiongraph.ops.attention_cpu import FusedAttention, is_sorted
from sessiongraph.ops.dispatch import as_array, fits_cpu_kernel, run_kernel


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
        edge_mask: :math:`(E,)`, false for edges that are switched off.
        negative_slope: The slope of the LeakyReLU below zero.

    Returns:
        :math:`(N, H, G)`
    """
    edges = ptr, source, edge_type, edge_mask
    if fits_cpu_kernel(query, key, value, relation):
        return run_kernel(FusedAttention, query, key, value, relation, *edges, negative_slope)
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
    live = edge_mask.unsqueeze(-1)
    # A finite filler, since a receiver may have no live edge at all.
    return softmax(score.where(live, torch.finfo(score.dtype).min), ptr=ptr) * live


def sort_edges(receiver: Tensor, size: int) -> tuple[Tensor, Tensor | slice]:
    """The ``ptr`` of edges to ``size`` receivers, and the index that sorts them by receiver."""
    order: Tensor | slice = slice(None)
    if not (receiver.is_cpu and fits_cpu_kernel() and is_sorted(as_array(receiver))):
        receiver, order = receiver.sort(stable=True)
    bounds = torch.arange(size + 1, device=receiver.device)
    return torch.searchsorted(receiver.contiguous(), bounds), order
