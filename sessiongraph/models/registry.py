"""Models by name."""

import fnmatch
import functools
import inspect
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Any, TypedDict, TypeVar, Unpack, overload

from sessiongraph.data import Examples
from sessiongraph.errors import InputError, unknown_name
from sessiongraph.models.base import Model
from sessiongraph.models.recipe import Recipe, Reranking, Schedule
from sessiongraph.models.rerank import Reranked
from sessiongraph.models.settings import SettingSpec, settings_of
from sessiongraph.models.sizing import sized_reranking, sized_schedule

Builder = TypeVar("Builder", bound=Callable[..., Model])


@dataclass(frozen=True)
class ModelEntry:
    """A name in the zoo: how to build the model, and its recipe for each dataset that has one."""

    name: str
    builder: Callable[..., Model]
    description: str
    recipes: Mapping[str, Recipe] = field(default_factory=dict)
    sized_recipe: Callable[[Examples], Recipe] = sized_schedule
    origin: Path | None = Path(__file__)  # The file that registered it.

    @property
    def is_built_in(self) -> bool:
        return self.origin is not None and self.origin.is_relative_to(Path(__file__).parent)

    def recipe(
        self, dataset: str | None = None, train: Examples | None = None, /, **overrides: object
    ) -> Recipe:
        """Every setting, from the builder's defaults, then the dataset's recipe, then overrides.

        Where the dataset has no recipe, it follows the size of ``train``.
        """
        base = self.recipes.get(dataset or "")
        base = base or (Recipe() if train is None else self.sized_recipe(train))
        groups = [settings_of(owner) for owner in (self.builder, Schedule, Reranking)]
        values: list[dict[str, Any]] = [{n: spec.default for n, spec in groups[0].items()}, {}, {}]
        rerank = _RERANK.convert(overrides.pop("rerank", False))
        for name, value in {**base.arguments, **overrides}.items():
            owners = [number for number, group in enumerate(groups) if name in group]
            if not owners:
                raise unknown_name(f"{self.name} setting", name, chain(*groups, ["rerank"]))
            values[owners[0]][name] = groups[owners[0]][name].convert(value)
        arguments, schedule, reranking = values
        if reranking and not rerank:
            raise InputError(f"The setting {min(reranking)} needs --rerank.")
        reranker = replace(sized_reranking(train), **reranking) if rerank else None
        return Recipe(arguments, replace(base.schedule, **schedule), reranker)

    def build(self, num_items: int, recipe: Recipe) -> Model:
        """A new, untrained model."""
        model = self.builder(num_items, **recipe.arguments)
        return model if recipe.reranking is None else Reranked(model, recipe.reranking)


_RERANK = SettingSpec("rerank", False, (bool,))
_entries: dict[str, ModelEntry] = {}


class _Details(TypedDict, total=False):
    description: str
    recipes: Mapping[str, Recipe]
    sized_recipe: Callable[[Examples], Recipe]


@overload
def register_model(name: str, **details: Unpack[_Details]) -> Callable[[Builder], Builder]: ...


@overload
def register_model[Builder: Callable[..., Model]](
    name: str, builder: Builder, **details: Unpack[_Details]
) -> Builder: ...


def register_model(
    name: str, builder: Callable[..., Model] | None = None, **details: Unpack[_Details]
) -> Any:
    """Adds a model to the zoo. Without ``builder``, it is a decorator.

    Args:
        name: The name for ``--model`` and :func:`create_model`.
        builder: A class, function or ``functools.partial`` that takes the number of items and
            returns a :class:`Model`. Its parameters whose defaults are numbers, flags or text
            become the model's settings.
        description: One line for ``sessiongraph models``. By default it is the docstring's first.
        recipes: Settings for particular datasets, by the dataset's name.
        sized_recipe: Gives the settings for any other data, from its training examples. By default
            only the schedule follows their size.
    """
    if not isinstance(name, str):
        raise InputError('register_model needs a name first, as in @register_model("my-model").')
    if builder is None:
        return functools.partial(register_model, name, **details)
    if taken := settings_of(builder).keys() & settings_of(Schedule).keys():
        raise InputError(f"{name} has a parameter named like a training setting: {min(taken)}.")
    docstring = inspect.getdoc(getattr(builder, "func", builder)) or ""
    details.setdefault("description", docstring.partition("\n")[0])
    caller = sys._getframe(1).f_globals.get("__file__")
    register_entry(ModelEntry(name, builder, origin=caller and Path(caller).absolute(), **details))
    return builder


def register_entry(entry: ModelEntry) -> None:
    """Adds an entry to the zoo."""
    if entry.name in _entries:
        raise InputError(
            f"A model named {entry.name!r} is already registered. Choose another name."
        )
    _entries[entry.name] = entry


def model_entry(name: str) -> ModelEntry:
    """The zoo's entry under a name."""
    if name not in _entries:
        raise unknown_name("model", name, _entries)
    return _entries[name]


def list_models(pattern: str = "*") -> list[str]:
    """The registered names that match a wildcard pattern."""
    return fnmatch.filter(_entries, pattern)


def create_model(
    name: str, num_items: int, dataset: str | None = None, **arguments: object
) -> Model:
    """A new, untrained model. Arguments override the dataset's recipe and the defaults."""
    entry = model_entry(name)
    if misplaced := arguments.keys() & settings_of(Schedule).keys():
        raise InputError(f"{min(misplaced)} is a setting of the training, not of the model.")
    return entry.build(num_items, entry.recipe(dataset, **arguments))
