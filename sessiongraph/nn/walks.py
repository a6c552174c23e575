"""Random walks and sampled neighbourhoods, in plain torch."""

import torch
from torch import Tensor
from torch_geometric.data import Data

_NEGATIVE_POWER = 0.75  # Random nodes are drawn by this power of their degree, as in word2vec.


class WalkSampler:
    r"""Makes the batches of :meth:`SessionItemSAGE.loss`. It needs no compiled extension.

    Each node with an edge is the start of one example: a random walk, as many random nodes as the
    walk has further nodes, and two hops of neighbours for all of them, drawn with replacement.

    Args:
        edge_index (torch.Tensor): :math:`(2, E)`, the session and the item of each click.
        walk_length (int, optional): Nodes in a walk, with its start. (default: :obj:`5`)
        num_neighbors (tuple, optional): Samples for each hop. (default: :obj:`(10, 5)`)
    """

    def __init__(
        self, edge_index: Tensor, walk_length: int = 5, num_neighbors: tuple[int, int] = (10, 5)
    ) -> None:
        self.walk_length, self.num_neighbors = walk_length, num_neighbors
        session, item = (nodes.cpu().unique(return_inverse=True)[1] for nodes in edge_index)
        item = item + int(session.max()) + 1
        node, order = torch.cat([session, item]).sort(stable=True)
        self.neighbour, self.degree = torch.cat([item, session])[order], node.bincount()
        self.first_edge = self.degree.cumsum(0) - self.degree
        self.odds = self.degree.double().pow(_NEGATIVE_POWER).cumsum(0)

    def __len__(self) -> int:
        return len(self.degree)

    def __call__(self, start: Tensor) -> Data:
        r"""The batch for the nodes with these numbers, below ``len(self)``.

        Its ``degree`` is :math:`(B, 2L - 1)`: the walk, then the random nodes. ``near_degree`` and
        ``far_degree`` each add a dimension, for one hop.
        """
        walk = [start]
        for _ in range(self.walk_length - 1):
            walk.append(self.neighbours(walk[-1], 1).squeeze(-1))
        draws = self.odds[-1] * torch.rand(len(start), self.walk_length - 1, dtype=torch.double)
        nodes = torch.column_stack([*walk, torch.searchsorted(self.odds, draws)])
        near = self.neighbours(nodes, self.num_neighbors[0])
        far = self.neighbours(near, self.num_neighbors[1])
        degree = self.degree.take
        return Data(degree=degree(nodes), near_degree=degree(near), far_degree=degree(far))

    def neighbours(self, nodes: Tensor, count: int) -> Tensor:
        """``count`` random neighbours of each node, in a new last dimension."""
        nodes = nodes.unsqueeze(-1)
        draws = torch.rand(*nodes.shape[:-1], count, dtype=torch.double)
        edge = self.first_edge.take(nodes) + (draws * self.degree.take(nodes)).long()
        return self.neighbour.take(edge)
