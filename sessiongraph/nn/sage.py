"""GraphSAGE on the graph of sessions and their items."""

import torch
import torch.nn.functional as F
from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.nn import SAGEConv
from torch_geometric.typing import Adj
from torch_geometric.utils import is_sparse

from sessiongraph.nn.common import as_edges
from sessiongraph.ops import take_rows, with_length


class SessionItemSAGE(torch.nn.Module):
    r"""Embeds sessions by two GraphSAGE layers over the session-item multigraph (ISCON, 3.1).

    .. math::
        \mathbf{h}_v = \mathrm{ReLU}(\mathrm{SAGE}_1(\mathbf{e}_{\deg})_v), \quad
        \mathbf{z}_s = \mathrm{unit}(\mathrm{SAGE}_2(\mathbf{h})_s)

    A node's input is an embedding of its degree, so no weight belongs to a node. Keep the
    :meth:`item_states` of one graph, and :meth:`embed` takes any later session from its own items.
    It learns without labels, by :meth:`loss` on the batches of a :class:`WalkSampler`.

    Args:
        channels (int, optional): Width :math:`F` of both layers. (default: :obj:`128`)
        max_degree (int, optional): Higher degrees count as this one. (default: :obj:`1000`)

    Shapes:
        - **input:** ``edge_index`` :math:`(2, E)`, the session and the item of each click, and
          ``size``, the numbers :math:`(S, N)` of sessions and items. In their place may stand a
          ``SparseTensor`` or a torch sparse matrix, transposed to :math:`(N, S)`, whose values
          count the clicks.
        - **output:** :math:`(S, F)`, each of unit length
    """

    def __init__(self, channels: int = 128, *, max_degree: int = 1000) -> None:
        super().__init__()
        self.channels, self.max_degree = channels, max_degree
        self.degree = torch.nn.Embedding(max_degree + 1, channels)
        self.first, self.second = SAGEConv(channels, channels), SAGEConv(channels, channels)

    def reset_parameters(self) -> None:
        for module in self.degree, self.first, self.second:
            module.reset_parameters()

    def forward(self, edge_index: Adj, size: tuple[int, int] | None = None) -> Tensor:
        if size is None and not is_sparse(edge_index):
            raise ValueError("An 'edge_index' needs 'size', the numbers of sessions and items.")
        size = size or (edge_index.size(1), edge_index.size(0))
        edge_index = _clicks(edge_index)
        return self.embed(self.item_states(edge_index, size), edge_index, size[0])

    def item_states(self, edge_index: Adj, size: tuple[int, int]) -> Tensor:
        r"""Each item's input and first layer, of shape :math:`(N, 2F)`."""
        session, item = _clicks(edge_index)
        degree, session_degree = item.bincount(minlength=size[1]), self._clipped(session.bincount())
        # The mean comes first, since the layer would copy a vector for every edge of the graph.
        neighbours = session_degree[session[item.argsort(stable=True)]]
        mean = F.embedding_bag(neighbours, self.degree.weight, degree.cumsum(0) - degree)
        x, itself = self.degree(self._clipped(degree)), torch.arange(size[1], device=item.device)
        return torch.cat([x, self.first((mean, x), itself.expand(2, -1)).relu()], dim=1)

    def embed(self, item_states: Tensor, edge_index: Adj, num_sessions: int) -> Tensor:
        """Embeds sessions from their own items. They need not be in the states' graph."""
        session, item = _clicks(edge_index)
        present, item = item.unique(return_inverse=True)
        inputs, hidden = item_states[present].chunk(2, dim=1)
        edges = torch.stack([item, session])
        x = self.degree(self._clipped(session.bincount(minlength=num_sessions)))
        return with_length(self.second((hidden, self.first((inputs, x), edges).relu()), edges))

    def loss(self, walks: Data) -> Tensor:
        """The logistic loss that draws a walk's nodes toward its start, and random nodes away."""
        near, far = self._clipped(walks.near_degree), self._clipped(walks.far_degree)
        own = self._clipped(walks.degree).flatten()
        # Only the degrees in this batch go through the first layer's weights, and do so before the
        # mean, which is the same function at a fraction of the work.
        present, rows = torch.cat([own, near.flatten(), far.flatten()]).unique(return_inverse=True)
        own, near_rows, far_rows = rows.split([own.numel(), near.numel(), far.numel()])
        x = self.degree(present)
        as_self, as_neighbour = self.first.lin_r(x), self.first.lin_l(x)

        def first_layer(nodes: Tensor, neighbours: Tensor) -> Tensor:
            mean = F.embedding_bag(neighbours.view(len(nodes), -1), as_neighbour, mode="mean")
            return (take_rows(as_self, nodes) + mean).relu()

        around = first_layer(near_rows, far_rows).view(len(own), -1, self.channels).mean(1)
        z = self.second.lin_r(first_layer(own, near_rows)) + self.second.lin_l(around)
        z = with_length(z).view(*walks.degree.shape, -1)
        walked, random = (z[:, :1] * z[:, 1:]).sum(-1).chunk(2, dim=1)
        return (F.softplus(-walked) + F.softplus(random)).mean() / 2

    def _clipped(self, degree: Tensor) -> Tensor:
        return degree.clamp(max=self.max_degree)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.channels}, max_degree={self.max_degree})"


def _clicks(adjacency: Adj) -> Tensor:
    edge_index, counts = as_edges(adjacency)
    return edge_index if counts is None else edge_index.repeat_interleave(counts.long(), dim=1)
