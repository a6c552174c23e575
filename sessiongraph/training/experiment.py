"""A whole run: train by a recipe, and report on the held-out parts."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from sessiongraph.data import Split, hold_out
from sessiongraph.errors import InputError
from sessiongraph.evaluation import count_misses, rank_labels, ranking_metrics
from sessiongraph.models import Model, Recipe, model_entry
from sessiongraph.models.sizing import can_validate
from sessiongraph.training.catch_up import catch_up
from sessiongraph.training.checkpoints import Checkpoints
from sessiongraph.training.devices import find_device, new_model
from sessiongraph.training.listener import Listener
from sessiongraph.training.loop import Trainer


@dataclass(frozen=True)
class Run:
    """A model, its recipe, the loop that trained it, and the content of ``metrics.json``.

    ``judged`` has the examples behind its final figures as the test part, and what it had learned
    by then. It is ``None`` if there were none. ``ranks`` are their labels'.
    """

    model: Model
    recipe: Recipe
    trainer: Trainer
    metrics: dict[str, Any]
    judged: Split | None
    ranks: NDArray[np.float64]


def run_experiment(
    name: str,
    split: Split,
    *,
    seed: int = 0,
    device: str | torch.device = "cpu",
    validate_only: bool = False,
    listener: Listener | None = None,
    checkpoints: Checkpoints | None = None,
    max_minutes: float | None = None,
    **settings: object,
) -> Run:
    """Trains a model of the zoo on a split, and scores it on the test part.

    With no fixed number of epochs, the latest training sessions are held out to decide when to
    stop, and are learned afterwards by a catch-up.

    Args:
        name: The model's name.
        split: The data. Its name selects the recipe. Without one, its size does.
        seed: Decides every random number.
        device: ``"cpu"``, ``"cuda"`` or ``"cuda:N"``.
        validate_only: Report on the validation part, and neither learn it nor read the test part.
        listener: Told of the progress.
        checkpoints: Where to save each epoch, and to continue from.
        max_minutes: Ends a stage before an epoch that would take it past this time.
        settings: Settings of the model and of its :class:`~sessiongraph.models.Schedule`.
    """
    entry, device = model_entry(name), find_device(device)
    if len(split.train) == 0:
        raise InputError("There is nothing to learn: no training session has a next click.")
    recipe = entry.recipe(split.name, split.train, **settings)
    schedule = recipe.schedule
    trainer = Trainer(seed, listener or Listener(), checkpoints, max_minutes)

    train, validation, judged, ranks = split.train, None, None, np.empty(0)
    if validate_only or schedule.epochs is None or (recipe.reranking and can_validate(train)):
        train, is_held = hold_out(split.train, split.validation)
        validation = split.train[is_held]
    model = new_model(entry, recipe, train.sessions.num_items, device, seed)
    trainer.fit(model, train, schedule, validation)
    for note in model.notes():
        trainer.listener.notice(note)

    counts, reports = {"train": len(train if validate_only else split.train)}, {}
    if validation is not None:
        judged = Split(split.name, train, validation := model.unlearned(validation))
        ranks = rank_labels(model, validation)
        counts["validation"], reports["validation"] = len(ranks), ranking_metrics(ranks)
        counts["unseen_labels"] = count_misses(ranks)
        if not validate_only:
            model = catch_up(trainer, entry, recipe, model, split.train, is_held)
    if split.test is not None and not validate_only:
        judged, ranks = split, rank_labels(model, split.test)
        counts |= {"test": len(ranks), "unseen_labels": count_misses(ranks)}
        reports["test"] = ranking_metrics(ranks)

    metrics = {
        "model": name,
        "data": split.name,
        "seed": seed,
        "settings": recipe.settings,
        "examples": counts,
        "epochs": [asdict(epoch) for epoch in trainer.history],
        "notes": model.notes(),
        **reports,
    }
    return Run(model, recipe, trainer, metrics, judged, ranks)
