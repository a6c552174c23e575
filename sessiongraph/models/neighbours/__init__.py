"""An index of the training sessions, and the references that vote with it."""

from sessiongraph.models.neighbours.index import Neighbours, SessionIndex
from sessiongraph.models.neighbours.prefixes import Prefixes
from sessiongraph.models.neighbours.tally import Tally

__all__ = ["Neighbours", "Prefixes", "SessionIndex", "Tally"]
