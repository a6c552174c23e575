"""Sessions as flat arrays, the examples in them, and batches of those."""

from sessiongraph.data.batch import SessionData, collate
from sessiongraph.data.examples import Examples
from sessiongraph.data.histories import Histories
from sessiongraph.data.sessions import UNKNOWN, Sessions
from sessiongraph.data.split import Split, hold_out

__all__ = [
    "UNKNOWN",
    "Examples",
    "Histories",
    "SessionData",
    "Sessions",
    "Split",
    "collate",
    "hold_out",
]
