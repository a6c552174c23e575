"""``auto``: the best graph model for the data, with the re-ranker."""

from dataclasses import dataclass, replace

from sessiongraph.data import Examples
from sessiongraph.errors import InputError
from sessiongraph.models.base import Model
from sessiongraph.models.hearint import HearInt
from sessiongraph.models.recipe import Recipe
from sessiongraph.models.registry import ModelEntry, model_entry, register_entry


@dataclass(frozen=True)
class _Auto(ModelEntry):
    """Its setting ``base`` names another entry, whose settings it has too. It takes no dataset's
    recipe, so the benchmarks get the same defaults as anybody's log."""

    def recipe(
        self, dataset: str | None = None, train: Examples | None = None, /, **overrides: object
    ) -> Recipe:
        base = str(
            overrides.pop("base", "iscon" if train is not None and train.by_user else "hearint")
        )
        if base == self.name:
            raise InputError(f"The base of {self.name} must be another model.")
        recipe = model_entry(base).recipe(None, train, **{"rerank": True} | overrides)
        return replace(recipe, arguments={"base": base, **recipe.arguments})

    def build(self, num_items: int, recipe: Recipe) -> Model:
        arguments = dict(recipe.arguments)
        base = model_entry(str(arguments.pop("base")))
        return base.build(num_items, replace(recipe, arguments=arguments))


register_entry(_Auto("auto", HearInt, "The default: HearInt, or ISCON for --split user, re-ranked"))
