"""Ranks over the whole catalogue, and the metrics that follow from them."""

from sessiongraph.evaluation.evaluator import evaluate, rank_labels
from sessiongraph.evaluation.metrics import CUTOFFS, MISS, ranking_metrics

__all__ = ["CUTOFFS", "MISS", "evaluate", "rank_labels", "ranking_metrics"]
