"""ISCON, and the ablation of its paper's table 3."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from sessiongraph.data import Examples
from sessiongraph.models.iscon.model import ISCON
from sessiongraph.models.recipe import Recipe, Schedule
from sessiongraph.models.registry import register_model
from sessiongraph.models.sizing import sized_schedule

# The paper trains at 0.001 for up to 200 epochs. This passes its figures in under ten.
_RATES: dict[str, Any] = {"lr": 0.01, "lr_decay": 0.8, "weight_decay": 1e-5}

ISCON_RECIPES = {
    dataset: Recipe(schedule=Schedule(batch_size=1024, **_RATES))
    for dataset in ("reddit", "foursquare", "lastfm-small", "gowalla-small")
}


def size_iscon(train: Examples) -> Recipe:
    """The recipe for other data, whose epochs have about as many steps as Reddit's."""
    batch_size = int(np.clip(2 ** round(np.log2(max(len(train), 1) / 100)), 32, 1024))
    return Recipe(schedule=replace(sized_schedule(train).schedule, batch_size=batch_size, **_RATES))


_VARIANTS = {
    "iscon": ("ISCON: a user's past predicts the session's context, and that the item", {}),
    "iscon-nocontext": ("ISCON's item predictor without contexts", {"top_contexts": 0}),
}

for _name, (_description, _arguments) in _VARIANTS.items():
    register_model(
        _name,
        partial(ISCON, **_arguments),
        description=_description,
        recipes=ISCON_RECIPES,
        sized_recipe=size_iscon,
    )
