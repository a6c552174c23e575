"""A whole run: train by a recipe, and report on the held-out parts."""

from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import numpy as np
import torch

from sessiongraph.data import Split, hold_out
from sessiongraph.errors import InputError
from sessiongraph.evaluation import MISS, rank_labels, ranking_metrics
from sessiongraph.models import Model, Recipe, model_entry
from sessiongraph.training.catch_up import catch_up
from sessiongraph.training.devices import find_device, seeded
from sessiongraph.training.loop import Listener, Trainer


@dataclass(frozen=True)
class Run:
    """A trained model, its recipe, and the content of ``metrics.json``."""

    model: Model
    recipe: Recipe
    metrics: dict[str, Any]


def run_experiment(
    name: str,
    split: Split,
    *,
    seed: int = 0,
    device: str | torch.device = "cpu",
    validate_only: bool = False,
    listener: Listener | None = None,
    **settings: object,
) -> Run:
    """Trains a model of the zoo on a split, and scores it on the test part.

    With no fixed number of epochs, the latest training sessions are held out to decide when to
    stop, and are learned afterwards by a catch-up.

    Args:
        name: The model's name.
        split: The data. Its name selects the recipe.
        seed: Decides every random number.
        device: ``"cpu"``, ``"cuda"`` or ``"cuda:N"``.
        validate_only: Report on the validation part, and neither learn it nor read the test part.
        listener: Told of the progress.
        settings: Settings of the model and of its :class:`~sessiongraph.models.Schedule`.
    """
    entry, device = model_entry(name), find_device(device)
    recipe = entry.recipe(split.name, **settings)
    build, schedule = partial(entry.build, recipe=recipe), recipe.schedule
    trainer = Trainer(seed, listener or Listener())
    if len(split.train) == 0:
        raise InputError("There is nothing to learn: no training session has a next click.")

    train, validation = split.train, None
    if validate_only or schedule.epochs is None:
        train, validation = hold_out(split.train)
    with seeded(seed, "initial weights"):
        model = build(train.sessions.num_items).to(device)
    trainer.fit(model, train, schedule, validation)

    counts, reports = {"train": len(train if validate_only else split.train)}, {}
    if validation is not None:
        ranks = rank_labels(model, validation)
        counts["validation"], reports["validation"] = len(ranks), ranking_metrics(ranks)
        if validate_only:
            counts["unseen_labels"] = int(np.sum(ranks == MISS))
        else:
            is_new = split.train.session >= len(train.sessions)
            model = catch_up(trainer, model, build, split.train, is_new, schedule)
    if split.test is not None and not validate_only:
        ranks = rank_labels(model, split.test)
        counts |= {"test": len(ranks), "unseen_labels": int(np.sum(ranks == MISS))}
        reports["test"] = ranking_metrics(ranks)

    metrics = {
        "model": name,
        "data": split.name,
        "seed": seed,
        "settings": recipe.settings,
        "examples": counts,
        "epochs": [asdict(epoch) for epoch in trainer.history],
        **reports,
    }
    return Run(model, recipe, metrics)
