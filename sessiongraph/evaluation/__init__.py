"""Ranks over the whole catalogue, and the metrics that follow from them."""

from sessiongraph.evaluation.evaluator import evaluate, rank_labels
from sessiongraph.evaluation.metrics import CUTOFFS, MISS, count_misses, ranking_metrics

__all__ = ["CUTOFFS", "MISS", "count_misses", "evaluate", "rank_labels", "ranking_metrics"]
