"""PyG transforms that give sessions their edges. Each takes one example or a whole batch."""

from sessiongraph.transforms.bipartite import SessionItemGraph, session_item_edges
from sessiongraph.transforms.cooccurrence import CooccurrenceCounts
from sessiongraph.transforms.session_graph import (
    Direction,
    DirectionGraph,
    FrequencyGraph,
    TransitionGraph,
)

__all__ = [
    "CooccurrenceCounts",
    "Direction",
    "DirectionGraph",
    "FrequencyGraph",
    "SessionItemGraph",
    "TransitionGraph",
    "session_item_edges",
]
