"""Fit, recommend, evaluate, update, save and load, in the user's own ids."""

from sessiongraph.recommender.recommender import Recommender

__all__ = ["Recommender"]
