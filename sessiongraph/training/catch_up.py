"""Teaching a trained model newer sessions, and their new items, without starting again."""

from dataclasses import replace
from functools import partial
from statistics import fmean

import numpy as np
import torch

from sessiongraph.data import Examples
from sessiongraph.data.sessions import Flags
from sessiongraph.models import EmbeddingModel, Model, Recipe, Reranked, Stage
from sessiongraph.models.base import adam
from sessiongraph.models.registry import ModelEntry
from sessiongraph.training.devices import new_model, seeded
from sessiongraph.training.loop import Trainer

_PASSES = 2  # Over the new examples.
_EARLIER_PER_NEW = 2  # Earlier examples are mixed in, so that the model does not forget them.
_EPSILON = 1e-4  # Adam takes smaller steps for gradients below this.
_LEAST_STEPS = 100  # In fewer, Adam moves a new item too little from its random start.
_LR_FACTORS = 0.15, 0.4  # Far above the rate that training ended at, it undoes the last epochs.


def catch_up(
    trainer: Trainer,
    entry: ModelEntry,
    recipe: Recipe,
    model: Model,
    examples: Examples,
    is_new: Flags,
    name: str = "catch-up",
) -> Model:
    """Retakes the counts, and trains briefly on the new examples mixed with earlier ones.

    Args:
        trainer: The loop, whose history grows.
        entry: The model's entry in the zoo.
        recipe: What it was built and trained by.
        model: What has learned the earlier examples. It is left as it is.
        examples: The earlier examples and the new ones, over all their sessions.
        is_new: Which of them are new.
        name: What goes before the stages' names in the history.

    Returns:
        A new model, whose catalogue holds the new items too.
    """
    num_items, schedule = max(model.num_items, examples.sessions.num_items), recipe.schedule
    grown = new_model(entry, recipe, num_items, model.device, trainer.seed)
    _carry_over(model, grown)

    new, earlier = np.flatnonzero(is_new), np.flatnonzero(~is_new)
    wanted = max(_EARLIER_PER_NEW * len(new), _LEAST_STEPS * schedule.batch_size) if len(new) else 0
    replays = min(wanted, len(earlier))
    with seeded(trainer.seed, name, len(examples)):
        earlier = earlier[torch.randperm(len(earlier)).numpy()]
    factor = float(np.clip(schedule.lr_decay**4, *_LR_FACTORS))
    brief = replace(schedule, epochs=_PASSES, lr=factor * schedule.lr)

    if isinstance(model.base if isinstance(model, Reranked) else model, EmbeddingModel):
        # The passes make one epoch, so that each can have other earlier examples.
        rows = np.concatenate([np.tile(new, _PASSES), np.resize(earlier, _PASSES * replays)])
        brief = replace(brief, epochs=1, lr=fmean(map(brief.lr_at, range(_PASSES))))
        trainer.fit(grown, examples[rows], brief, prefix=f"{name} ", adjust=_spare_absent_items)
    else:
        rows = np.concatenate([new, earlier[:replays]])
        trainer.fit(grown, examples[rows], brief, prefix=f"{name} ")
    return grown


def _spare_absent_items(stage: Stage) -> Stage:
    """Many items are in no example of a catch-up, so the softmax and weight decay only wear their
    embeddings down. Those gradients are tiny, but plain Adam would scale them up to full steps."""
    if stage.optimizer is not adam:
        return stage
    schedule = replace(stage.schedule, weight_decay=0)
    return replace(stage, schedule=schedule, optimizer=partial(adam, eps=_EPSILON))


def _carry_over(model: Model, grown: Model) -> None:
    """A parameter that has grown with the catalogue keeps its fresh values for the new items."""
    state, fresh = model.state_dict(), grown.state_dict()
    for name, _ in grown.named_parameters(remove_duplicate=False):
        if fresh[name].numel() > state[name].numel():
            fresh[name][tuple(map(slice, state[name].shape))] = state[name]
            state[name] = fresh[name]
    grown.load_state_dict(state)
