"""ISCON, and its entries in the zoo."""

from sessiongraph.models.iscon.contexts import SessionContexts
from sessiongraph.models.iscon.model import ISCON
from sessiongraph.models.iscon.zoo import ISCON_RECIPES

__all__ = ["ISCON", "ISCON_RECIPES", "SessionContexts"]
