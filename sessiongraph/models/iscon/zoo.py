"""ISCON, and the ablation of its paper's table 3."""

from functools import partial

from sessiongraph.data import Examples
from sessiongraph.models.iscon.model import ISCON
from sessiongraph.models.recipe import Recipe, Schedule
from sessiongraph.models.registry import register_model
from sessiongraph.models.sizing import sized_schedule

_PAPER = Schedule(
    max_epochs=200, patience=5, batch_size=1024, lr=0.001, lr_decay=1, weight_decay=1e-5
)

ISCON_RECIPES = {"reddit": Recipe(schedule=_PAPER), "foursquare": Recipe(schedule=_PAPER)}


def size_iscon(train: Examples) -> Recipe:
    """The recipe for other data."""
    return sized_schedule(train)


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
