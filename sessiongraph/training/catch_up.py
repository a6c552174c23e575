"""Teaching a trained model newer sessions, and their new items, without starting again."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch

from sessiongraph.data import Examples
from sessiongraph.data.sessions import Flags
from sessiongraph.models import Model, Schedule
from sessiongraph.training.devices import seeded
from sessiongraph.training.loop import Trainer

_EPOCHS = 2
_EARLIER_PER_NEW = 2  # Earlier examples are mixed in, so that the model does not forget them.
_LR_FACTOR = 0.4


def catch_up(
    trainer: Trainer,
    model: Model,
    build: Callable[[int], Model],
    examples: Examples,
    is_new: Flags,
    schedule: Schedule,
) -> Model:
    """Retakes the counts, and trains briefly on the new examples mixed with earlier ones.

    Args:
        trainer: The loop, whose history grows.
        model: What has learned the earlier examples.
        build: Makes an untrained model of the same recipe for a number of items.
        examples: The earlier examples and the new ones, over all their sessions.
        is_new: Which of them are new.
        schedule: The schedule that the model was trained with.

    Returns:
        A new model, whose catalogue holds the new items too.
    """
    new, earlier = np.flatnonzero(is_new), np.flatnonzero(~is_new)
    with seeded(trainer.seed, "catch-up", len(examples)):
        grown = build(max(model.num_items, examples.sessions.num_items)).to(model.device)
        replayed = earlier[torch.randperm(len(earlier))[: _EARLIER_PER_NEW * len(new)].numpy()]
    _carry_over(model, grown)
    brief = replace(schedule, epochs=_EPOCHS, lr=_LR_FACTOR * schedule.lr)
    trainer.fit(grown, examples[np.concatenate([new, replayed])], brief, prefix="catch-up ")
    return grown


def _carry_over(model: Model, grown: Model) -> None:
    """A parameter that has grown with the catalogue keeps its fresh values for the new items."""
    state, fresh = model.state_dict(), grown.state_dict()
    for name in ["item_count", *dict(grown.named_parameters(remove_duplicate=False))]:
        fresh[name][tuple(map(slice, state[name].shape))] = state[name]
        state[name] = fresh[name]
    grown.load_state_dict(state)
