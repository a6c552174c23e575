"""The one training loop."""

import copy
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from sessiongraph.data import Examples
from sessiongraph.errors import InputError
from sessiongraph.evaluation import evaluate
from sessiongraph.models import Model, Schedule, Stage
from sessiongraph.training.devices import seeded

# A falling learning rate brings ever smaller gains. One below this share counts as none.
_LEAST_GAIN = 0.003
# A step empties the processor's caches, so batches are built several times faster in a row.
_BUILT_TOGETHER = 32


@dataclass(frozen=True)
class Epoch:
    """What one epoch did. ``train_seconds`` is its whole wall time, apart from validation."""

    stage: str
    epoch: int
    train_seconds: float
    loss: float
    validation: dict[str, float] | None


class Listener:
    """Hears how training goes. This one keeps silent."""

    def notice(self, message: str) -> None:
        """Something that the user should know."""

    def epoch_started(self, stage: str, epoch: int, epochs: int | None, size: int) -> None:
        """An epoch of ``size`` examples begins. ``epochs`` is ``None`` if validation decides."""

    def step_done(self, examples: int, total_loss: Tensor) -> None:
        """Gives the epoch's examples and summed loss so far. Reading the loss makes a GPU wait."""

    def epoch_done(self, epoch: Epoch) -> None:
        """An epoch has been trained and validated."""


@dataclass
class Trainer:
    """Drives a model's stages, on the device that the model is on.

    Attributes:
        seed: With the stage and the epoch, it decides all of an epoch's random numbers.
        listener: Told of the progress.
        history: Every epoch so far.
    """

    seed: int = 0
    listener: Listener = field(default_factory=Listener)
    history: list[Epoch] = field(default_factory=list)

    def fit(
        self,
        model: Model,
        train: Examples,
        schedule: Schedule,
        validation: Examples | None = None,
        *,
        prefix: str = "",
    ) -> None:
        """Lets the model observe ``train.sessions``, and trains each of its stages.

        A stage with no fixed number of epochs stops on ``validation``, and keeps its best epoch.
        ``prefix`` goes before the stages' names in the history.
        """
        with seeded(self.seed, prefix):
            model.observe(train.sessions)
            for stage in model.stages(train, validation, schedule):
                self._train_stage(model, stage, prefix + stage.name, validation)
        model.eval()

    def _train_stage(
        self, model: Model, stage: Stage, name: str, validation: Examples | None
    ) -> None:
        schedule = stage.schedule
        if schedule.epochs is None and validation is None:
            raise InputError("Training needs either a number of epochs or validation examples.")
        optimizer = stage.optimizer(stage.parameters, schedule)
        best_score, best_epoch, best_state, stale = -math.inf, 0, None, 0

        for epoch in range(1, (schedule.epochs or schedule.max_epochs) + 1):
            for group in optimizer.param_groups:
                group["lr"] = schedule.lr_at(epoch - 1)
            self.listener.epoch_started(name, epoch, schedule.epochs, stage.size)
            started = time.perf_counter()
            with seeded(self.seed, name, epoch):
                loss = self._train_epoch(model, stage, optimizer)
            seconds = time.perf_counter() - started
            if not math.isfinite(loss):
                raise FloatingPointError(
                    f"The loss became {loss} in epoch {epoch}. Try a lower lr."
                )

            metrics = None if validation is None else _validate(model, stage, validation)
            self.history.append(Epoch(name, epoch, seconds, loss, metrics))
            self.listener.epoch_done(self.history[-1])
            if metrics is None or schedule.epochs is not None:
                continue
            score = metrics[stage.stop_on if isinstance(stage.stop_on, str) else "score"]
            stale = 0 if score - _LEAST_GAIN * abs(score) > best_score else stale + 1
            if score > best_score:
                best_score, best_epoch, best_state = score, epoch, copy.deepcopy(model.state_dict())
            if stale >= schedule.patience:
                break

        if best_state is not None:
            model.load_state_dict(best_state)
            self.listener.notice(f"Keeping epoch {best_epoch}, the best on validation.")

    def _train_epoch(self, model: Model, stage: Stage, optimizer: torch.optim.Optimizer) -> float:
        model.train()
        total_loss, done = torch.zeros((), dtype=torch.float64, device=model.device), 0
        for size, batch in _shuffled_batches(stage, model.device):
            loss = stage.loss(batch)
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()
            total_loss.add_(loss.detach(), alpha=size)
            done += size
            self.listener.step_done(done, total_loss)
        return float(total_loss) / done


def _shuffled_batches(stage: Stage, device: torch.device) -> Iterator[tuple[int, Any]]:
    """Yields each batch's size and the batch."""
    order = torch.randperm(stage.size).split(stage.schedule.batch_size)
    for start in range(0, len(order), _BUILT_TOGETHER):
        group = order[start : start + _BUILT_TOGETHER]
        yield from [(len(rows), stage.batch(rows.numpy()).to(device)) for rows in group]


def _validate(model: Model, stage: Stage, validation: Examples) -> dict[str, float]:
    if isinstance(stage.stop_on, str):
        return evaluate(model, validation)
    model.eval()
    with torch.no_grad():
        return {"score": stage.stop_on()}
