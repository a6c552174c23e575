"""HearInt and the five ablations of its paper's table 3."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from sessiongraph.data import Examples
from sessiongraph.models.hearint.model import HearInt
from sessiongraph.models.recipe import Recipe, Schedule
from sessiongraph.models.registry import register_model
from sessiongraph.models.sizing import sized_schedule


def _paper(epochs: int, **arguments: Any) -> Recipe:
    return Recipe({"num_clusters": 100, **arguments}, Schedule(epochs=epochs))


HEARINT_RECIPES = {
    "tmall": _paper(4, num_layers=1, mask_probability=0.4, attention_positions=False),
    "retailrocket": _paper(5, num_layers=2, mask_probability=0.1),
    "diginetica": _paper(7, num_layers=2, mask_probability=0.1),
}
"""The paper's settings for each dataset. The epochs were chosen on validation data."""


def size_hearint(train: Examples) -> Recipe:
    """The recipe for other data. With few examples, sharp scores overfit, so the scale is lower."""
    scale = np.interp(np.log10(max(len(train), 1)), [3, 4, 5], [4, 6.5, 13])
    num_clusters = np.clip(math.isqrt(train.sessions.num_items) // 2, 2, 100)
    arguments = {"scale": round(float(scale), 1), "num_clusters": int(num_clusters)}
    return replace(sized_schedule(train), arguments=arguments)


_VARIANTS: dict[str, tuple[str, dict[str, Any]]] = {
    "hearint": ("HearInt: attention and two session graphs over decoupled intents", {}),
    "hearint-base": (
        "HearInt without intent decoupling or the contrastive loss",
        {"decouple": False, "contrastive_weight": 0.0},
    ),
    "hearint-s": ("HearInt with only the short-term (attention) branch", {"long_term": False}),
    "hearint-l": ("HearInt with only the long-term (graph) branch", {"short_term": False}),
    "hearint-nt": ("HearInt without intent decoupling", {"decouple": False}),
    "hearint-nc": ("HearInt without the contrastive loss", {"contrastive_weight": 0.0}),
}

for _name, (_description, _arguments) in _VARIANTS.items():
    register_model(
        _name,
        partial(HearInt, **_arguments),
        description=_description,
        recipes=HEARINT_RECIPES,
        sized_recipe=size_hearint,
    )
