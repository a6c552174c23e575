"""The settings for data that has no recipe. ``benchmarks/defaults.py`` compares them."""

import math

import numpy as np

from sessiongraph.data import Examples
from sessiongraph.data.sessions import ANONYMOUS
from sessiongraph.models.recipe import Recipe, Reranking, Schedule

_FEWEST_SESSIONS_TO_VALIDATE = 50


def can_validate(train: Examples) -> bool:
    """Whether there are enough sessions to hold some out."""
    return int(np.count_nonzero(np.bincount(train.session))) >= _FEWEST_SESSIONS_TO_VALIDATE


def sized_reranking(train: Examples | None) -> Reranking:
    """Users' earlier sessions are read if a tenth of the sessions have one before them."""
    if train is None:
        return Reranking()
    users = train.sessions.user_keys[train.sessions.user_keys != ANONYMOUS]
    if not train.by_user and len(users) - len(np.unique(users)) < 0.1 * len(train.sessions):
        return Reranking()
    features = Reranking.rerank_features + ",history" + ",clock" * (train.sessions.time is not None)
    # ISCON's item vectors are so wide that comparing them would cost more than all the rest.
    features = features.replace(",similarity", "") if train.by_user else features
    return Reranking(rerank_sources="seen,history,neighbours", rerank_features=features)


def sized_schedule(train: Examples) -> Recipe:
    """Larger data gets larger batches, a lower learning rate and less patience."""
    size = max(len(train), 1)
    batch_size = int(np.clip(2 ** round(math.log2(size) / 2 - 0.5), 32, 1024))
    lr = float(f"{np.clip(0.002 * (300_000 / size) ** 0.25, 0.002, 0.008):.1g}")
    schedule = Schedule(
        epochs=None if can_validate(train) else 8,
        patience=3 if size < 30_000 else 2 if size < 300_000 else 1,
        batch_size=batch_size,
        lr=lr,
        lr_decay=0.8 if size < 5_000 else 0.6,
    )
    return Recipe(schedule=schedule)
