"""The graph that joins sessions to their items."""

import torch
from torch_geometric.data import Data, HeteroData
from torch_geometric.transforms import BaseTransform

from sessiongraph.data import Sessions


def session_item_edges(sessions: Sessions) -> torch.Tensor:
    """The session and the item of each click, as an ``edge_index``."""
    return torch.stack([torch.from_numpy(sessions.click_session), torch.from_numpy(sessions.item)])


class SessionItemGraph(BaseTransform):
    r"""Turns a batch of sessions into one bipartite multigraph, with an edge for each click
    (ISCON, section 3.1).

    The result is a ``HeteroData`` with the nodes ``"session"`` and ``"item"``, and the edges
    ``("session", "has", "item")``. For whole sessions, :func:`session_item_edges` gives the same.

    Args:
        num_items (int): The size of the catalogue.
    """

    def __init__(self, num_items: int) -> None:
        self.num_items = num_items

    def forward(self, data: Data) -> HeteroData:
        graph = HeteroData()
        graph["session"].num_nodes, graph["item"].num_nodes = len(data.last_index), self.num_items
        edge_index = torch.stack([data.click_batch, data.x[data.click_index]])
        graph["session", "has", "item"].edge_index = edge_index
        return graph

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.num_items})"
