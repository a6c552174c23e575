"""HearInt, its ablations and its recipes."""

from sessiongraph.models.hearint.model import HearInt
from sessiongraph.models.hearint.zoo import HEARINT_RECIPES, size_hearint

__all__ = ["HEARINT_RECIPES", "HearInt", "size_hearint"]
