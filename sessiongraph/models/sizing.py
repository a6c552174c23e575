"""The schedule for data that has no recipe. ``benchmarks/defaults.py`` compares it with others."""

import math

import numpy as np

from sessiongraph.data import Examples
from sessiongraph.models.recipe import Recipe, Schedule

_FEWEST_SESSIONS_TO_VALIDATE = 50


def sized_schedule(train: Examples) -> Recipe:
    """Larger data gets larger batches, a lower learning rate and less patience."""
    size = max(len(train), 1)
    batch_size = int(np.clip(2 ** round(math.log2(size) / 2 - 0.5), 32, 1024))
    lr = float(f"{np.clip(0.002 * (300_000 / size) ** 0.25, 0.002, 0.008):.1g}")
    few_sessions = len(np.unique(train.start)) < _FEWEST_SESSIONS_TO_VALIDATE
    schedule = Schedule(
        epochs=8 if few_sessions else None,
        patience=3 if size < 30_000 else 2,
        batch_size=batch_size,
        lr=lr,
        lr_decay=0.8 if size < 5_000 else 0.6,
    )
    return Recipe(schedule=schedule)
