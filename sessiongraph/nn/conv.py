"""Graph attention with one learned vector for each type of edge."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch_geometric.nn import MessagePassing
from torch_geometric.typing import Adj

from sessiongraph.nn.common import as_edges, reset_uniform
from sessiongraph.ops import attention_weights, relational_attention, sort_edges

Nodes = Tensor | tuple[Tensor, Tensor]
Output = Tensor | tuple[Tensor, tuple[Tensor, Tensor]]


class RelationalAttentionConv(MessagePassing):
    r"""Graph attention with typed edges, from `"Spatial-Temporal Perceiving: Deciphering User
    Hierarchical Intent in Session-Based Recommendation"` (HearInt, equations 7 and 8).

    .. math::
        \mathbf{x}^{\prime}_i = \sum_{j \in \mathcal{N}(i)} \alpha_{ij} \mathbf{x}_j, \quad
        \alpha_{ij} = \mathrm{softmax}_j \, \mathrm{LeakyReLU} \left(
        \mathbf{a}_{r_{ij}}^{\top} (\mathbf{x}_i \odot \mathbf{x}_j) \right)

    Edges may come in any order, or as a transposed ``SparseTensor`` or torch sparse matrix whose
    values are their types. A GPU sorts them, unless they are an ``EdgeIndex`` that is sorted by
    receiver. No self-loop is added, so a node that receives nothing gets zeros.

    It runs as one fused op, unless attention weights, a hook, an explainer or a subclass needs
    :meth:`propagate`.

    Args:
        channels (int): Width :math:`F` of the input and the output.
        num_relations (int): Number of edge types.
        heads (int, optional): Number of equal slices of the channels that attend apart.
            (default: :obj:`1`)
        negative_slope (float, optional): Slope of the LeakyReLU. (default: :obj:`0.2`)
        **kwargs (optional): Further arguments of :class:`~torch_geometric.nn.MessagePassing`.

    Shapes:
        - **input:** ``x`` :math:`(N, F)`, or senders and receivers :math:`((M, F), (N, F))`,
          ``edge_index`` :math:`(2, E)`, ``edge_type`` :math:`(E,)`, and optionally ``edge_mask``
          :math:`(E,)`, false for edges that are switched off
        - **output:** :math:`(N, F)`, or with ``return_attention_weights``
          :math:`((N, F), ((2, E), (E, H)))`
    """

    def __init__(
        self,
        channels: int,
        num_relations: int,
        *,
        heads: int = 1,
        negative_slope: float = 0.2,
        **kwargs: Any,
    ) -> None:
        super().__init__(node_dim=0, **({"aggr": "sum"} | kwargs))
        if channels % heads:
            raise ValueError(f"'heads' ({heads}) must divide 'channels' ({channels}).")
        self.channels = channels
        self.heads = heads
        self.negative_slope = negative_slope
        self.relation = torch.nn.Parameter(torch.empty(num_relations, heads, channels // heads))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        super().reset_parameters()
        reset_uniform(self, self.channels)

    def forward(
        self,
        x: Nodes,
        edge_index: Adj,
        edge_type: Tensor | None = None,
        edge_mask: Tensor | None = None,
        return_attention_weights: bool | None = None,
    ) -> Output:
        edge_index, edge_type = _with_values(edge_index, edge_type, "edge_type")
        edge_type = edge_type.long()
        if edge_type.shape != edge_index.shape[1:]:
            raise ValueError(f"Got {edge_index.size(1)} edges, but {len(edge_type)} edge types.")
        by_head = self.relation.shape[1:]
        if isinstance(x, Tensor):
            first = second = x.reshape(len(x), *by_head)
        else:
            first, second = (part.reshape(len(part), *by_head) for part in x)
        key, query = (first, second) if self.flow == "source_to_target" else (second, first)
        sender, receiver = self._ends(edge_index)

        by_receiver = "is_sorted_by_col" if self.flow == "source_to_target" else "is_sorted_by_row"
        ptr, order = sort_edges(receiver, len(query), getattr(edge_index, by_receiver, False))
        live = None if edge_mask is None else edge_mask[order]
        edges = ptr, sender[order], edge_type[order], live, self.negative_slope
        if not (return_attention_weights or self._needs_propagate()):
            return relational_attention(query, key, key, self.relation, *edges).flatten(1)

        alpha = attention_weights(query, key, self.relation, *edges)
        alpha = alpha if isinstance(order, slice) else alpha[order.argsort()]
        # propagate_type: (x: Tuple[Tensor, Tensor], alpha: Tensor)
        out = self.propagate(edge_index, x=(first, second), alpha=alpha).flatten(1)
        return (out, (edge_index, alpha)) if return_attention_weights else out

    def message(self, x_j: Tensor, alpha: Tensor) -> Tensor:
        return alpha.unsqueeze(-1) * x_j

    def _ends(self, edge_index: Tensor) -> tuple[Tensor, Tensor]:
        """The sender and the receiver of each edge."""
        first, second = edge_index.as_tensor() if hasattr(edge_index, "as_tensor") else edge_index
        return (first, second) if self.flow == "source_to_target" else (second, first)

    def _needs_propagate(self) -> bool:
        return bool(
            self.explain
            or self.aggr not in ("sum", "add")
            or self._propagate_forward_pre_hooks
            or self._propagate_forward_hooks
            or self._message_forward_pre_hooks
            or self._message_forward_hooks
            or self._aggregate_forward_pre_hooks
            or self._aggregate_forward_hooks
            or type(self).message is not RelationalAttentionConv.message
            or type(self).aggregate is not MessagePassing.aggregate
            or type(self).update is not MessagePassing.update
        )

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.channels}, heads={self.heads})"


class DirectionAwareConv(RelationalAttentionConv):
    r"""HearInt's attention over the four directions that
    :class:`~sessiongraph.transforms.DirectionGraph` gives an edge: self, in, out and both.

    The equation and the shapes are those of :class:`RelationalAttentionConv`.

    Args:
        channels (int): Width :math:`F` of the input and the output.
        num_relations (int, optional): Number of edge types. (default: :obj:`4`)
        **kwargs (optional): Further arguments of :class:`RelationalAttentionConv`.
    """

    def __init__(self, channels: int, num_relations: int = 4, **kwargs: Any) -> None:
        super().__init__(channels, num_relations, **kwargs)


class FrequencyAwareConv(RelationalAttentionConv):
    r"""HearInt's attention over edges that are typed by their weight, such as the counts of
    :class:`~sessiongraph.transforms.FrequencyGraph`.

    An edge's share is its weight over the weights of all edges that its receiver gets from other
    nodes, switched off or not. Its type is the number of ``boundaries`` that the share reaches. So
    a weight of zero takes the lowest type. A self-loop takes the highest.

    Args:
        channels (int): Width :math:`F` of the input and the output.
        boundaries (Sequence[float], optional): The rising shares at which a new type starts.
            (default: :obj:`(0.25, 0.5, 0.75)`)
        **kwargs (optional): Further arguments of :class:`RelationalAttentionConv`.

    Shapes:
        As :class:`RelationalAttentionConv`, with raw, non-negative ``edge_weight`` :math:`(E,)`
        in place of ``edge_type``.
    """

    boundaries: Tensor

    def __init__(
        self, channels: int, boundaries: Sequence[float] = (0.25, 0.5, 0.75), **kwargs: Any
    ) -> None:
        super().__init__(channels, len(boundaries) + 1, **kwargs)
        self.register_buffer("boundaries", torch.tensor(sorted(boundaries)), persistent=False)

    def forward(
        self,
        x: Nodes,
        edge_index: Adj,
        edge_weight: Tensor | None = None,
        edge_mask: Tensor | None = None,
        return_attention_weights: bool | None = None,
    ) -> Output:
        edge_index, edge_weight = _with_values(edge_index, edge_weight, "edge_weight")
        edge_type = self.classify(x, edge_index, edge_weight)
        return super().forward(x, edge_index, edge_type, edge_mask, return_attention_weights)

    def classify(self, x: Nodes, edge_index: Tensor, edge_weight: Tensor) -> Tensor:
        """The type of each edge."""
        sender, receiver = self._ends(edge_index)
        if isinstance(x, Tensor):
            size, loop = len(x), sender == receiver
        else:  # Between two sets of nodes, equal numbers are still different nodes.
            size, loop = max(map(len, x)), torch.zeros_like(sender, dtype=torch.bool)
        weight = edge_weight.detach().float().masked_fill(loop, 0)
        total = weight.new_zeros(size).index_add_(0, receiver, weight)
        share = (weight / total[receiver]).nan_to_num(0)
        edge_type = torch.bucketize(share, self.boundaries.float(), right=True)
        return edge_type.masked_fill(loop, len(self.boundaries))


def _with_values(adjacency: Adj, values: Tensor | None, name: str) -> tuple[Tensor, Tensor]:
    edge_index, values = as_edges(adjacency, values)
    if values is None:
        raise ValueError(f"Give '{name}', or a sparse matrix that holds it as its values.")
    return edge_index, values
