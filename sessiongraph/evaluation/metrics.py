"""Metrics of one right item in a ranking."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

CUTOFFS = (10, 20)
MISS = np.inf
"""The rank of a label that training never saw."""


def ranking_metrics(
    ranks: NDArray[np.float64], cutoffs: Sequence[int] = CUTOFFS
) -> dict[str, float]:
    """Recall, MRR and NDCG at each cut-off, and MRR with none, as fractions. Ranks start at 1."""
    return {name: float(values.mean()) for name, values in example_metrics(ranks, cutoffs).items()}


def example_metrics(
    ranks: NDArray[np.float64], cutoffs: Sequence[int] = CUTOFFS
) -> dict[str, NDArray[Any]]:
    """The same for each example."""
    metrics: dict[str, NDArray[Any]] = {}
    for k in cutoffs:
        hit = ranks <= k
        metrics[f"recall@{k}"] = hit
        metrics[f"mrr@{k}"] = hit / ranks
        metrics[f"ndcg@{k}"] = hit / np.log2(ranks + 1)
    return metrics | {"mrr": 1 / ranks}


def count_misses(ranks: NDArray[np.float64]) -> int:
    """How many labels training never saw."""
    return int(np.sum(ranks == MISS))
