"""The one evaluator."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from sessiongraph import team
from sessiongraph.data import UNKNOWN, Examples
from sessiongraph.errors import InputError
from sessiongraph.evaluation.metrics import CUTOFFS, MISS, ranking_metrics
from sessiongraph.evaluation.scoring import Scoring
from sessiongraph.models import Model
from sessiongraph.ops import label_rank


def rank_labels(
    model: Model, examples: Examples, *, batch_size: int | None = None
) -> NDArray[np.float64]:
    """The rank from 1 of each example's label among all items.

    A label that training never saw has the rank ``MISS``, and such an item in a prefix is skipped.
    """
    scoring = Scoring(model, batch_size)
    if not scoring.known.any():
        raise InputError("The model has seen no sessions. Call its observe(sessions) first.")
    examples = examples.restrict_to(scoring.known)
    possible = np.flatnonzero(examples.label != UNKNOWN)
    own = examples[team.share(possible)]
    ranks, found = np.full(len(examples), MISS), np.empty(len(own))
    for rows, scores, _ in scoring.batches(own):
        label = torch.from_numpy(own.label[rows]).to(model.device)
        found[rows] = label_rank(scores, label).cpu().numpy()
    ranks[possible] = team.reunited(found)
    return ranks


def evaluate(
    model: Model, examples: Examples, cutoffs: Sequence[int] = CUTOFFS
) -> dict[str, float]:
    """Recall, MRR and NDCG at each cut-off, and MRR with none, as fractions."""
    return ranking_metrics(rank_labels(model, examples), cutoffs)
