"""The one training loop."""

import copy
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from sessiongraph.data import Examples
from sessiongraph.errors import InputError
from sessiongraph.evaluation import evaluate
from sessiongraph.models import Model, Schedule, Stage
from sessiongraph.training.checkpoints import Checkpoints, StageProgress
from sessiongraph.training.devices import seeded
from sessiongraph.training.listener import Epoch, Listener

# A falling learning rate brings ever smaller gains. One below this share counts as none.
_LEAST_GAIN = 0.003
# A step empties the processor's caches, so batches are built several times faster in a row.
_BUILT_TOGETHER = 32


@dataclass
class Trainer:
    """Drives a model's stages, on the device that the model is on.

    Attributes:
        seed: With the stage and the epoch, it decides all of an epoch's random numbers.
        listener: Told of the progress.
        checkpoints: Where each epoch is saved. Stages that are found there continue from it.
        history: Every epoch so far.
    """

    seed: int = 0
    listener: Listener = field(default_factory=Listener)
    checkpoints: Checkpoints | None = None
    history: list[Epoch] = field(default_factory=list)
    _stages: int = field(default=0, init=False)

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
                if stage.size:
                    self._train_stage(model, stage, prefix + stage.name, validation)
        model.eval()

    def _train_stage(
        self, model: Model, stage: Stage, name: str, validation: Examples | None
    ) -> None:
        schedule = stage.schedule
        if schedule.epochs is None and validation is None:
            raise InputError("Training needs either a number of epochs or validation examples.")
        self._stages += 1
        optimizer, progress = stage.optimizer(stage.parameters, schedule), StageProgress()
        if self.checkpoints is not None:
            progress = self.checkpoints.restore(self._stages, model, optimizer)
        if progress.epochs:
            self.listener.notice(f"Resuming after {name} epoch {len(progress.epochs)}.")

        while not progress.finished:
            number = len(progress.epochs) + 1
            for group in optimizer.param_groups:
                group["lr"] = schedule.lr_at(number - 1)
            self.listener.epoch_started(name, number, schedule.epochs, stage.size)
            started = time.perf_counter()
            with seeded(self.seed, name, number):
                loss = self._train_epoch(model, stage, optimizer)
            seconds = time.perf_counter() - started
            if not math.isfinite(loss):
                raise FloatingPointError(f"The loss became {loss}. Try a lower lr.")

            metrics = _validate(model, stage, validation)
            progress.epochs.append(Epoch(name, number, seconds, loss, metrics))
            _judge_epoch(model, stage, progress)
            if self.checkpoints is not None:
                self.checkpoints.save(self._stages, model, optimizer, progress)
            self.listener.epoch_done(progress.epochs[-1])

        self.history += progress.epochs
        if schedule.epochs is None:
            best = np.argmax(_scores(stage, progress)) + 1
            self.listener.notice(f"Keeping epoch {best}, the best on validation.")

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


def _judge_epoch(model: Model, stage: Stage, progress: StageProgress) -> None:
    """Decides whether the stage is finished. If so, it leaves the model at its best epoch."""
    schedule = stage.schedule
    progress.finished = len(progress.epochs) >= (schedule.epochs or schedule.max_epochs)
    if schedule.epochs is not None:
        return
    scores = _scores(stage, progress)
    earlier_best = np.maximum.accumulate([-math.inf, *scores[:-1]])
    if scores[-1] > earlier_best[-1]:
        progress.best_state = copy.deepcopy(model.state_dict())
    gained = scores - _LEAST_GAIN * np.abs(scores) > earlier_best
    progress.finished |= not gained[-schedule.patience :].any()
    if progress.finished:
        model.load_state_dict(progress.best_state)
        progress.best_state = {}


def _scores(stage: Stage, progress: StageProgress) -> NDArray[np.float64]:
    measure = stage.stop_on if isinstance(stage.stop_on, str) else "score"
    return np.array([epoch.validation[measure] for epoch in progress.epochs if epoch.validation])


def _shuffled_batches(stage: Stage, device: torch.device) -> Iterator[tuple[int, Any]]:
    """Yields each batch's size and the batch."""
    shuffled = torch.randperm(stage.size)
    if stage.together is not None:
        group = torch.from_numpy(stage.together).unique(return_inverse=True)[1]
        shuffled = shuffled[group].argsort(stable=True)
    order = shuffled.split(stage.schedule.batch_size)
    for start in range(0, len(order), _BUILT_TOGETHER):
        batches = order[start : start + _BUILT_TOGETHER]
        yield from [(len(rows), stage.batch(rows.numpy()).to(device)) for rows in batches]


def _validate(model: Model, stage: Stage, validation: Examples | None) -> dict[str, float] | None:
    if validation is None or stage.stop_on is None:
        return None
    if isinstance(stage.stop_on, str):
        return evaluate(model, validation)
    model.eval()
    with torch.no_grad():
        return {"score": stage.stop_on()}
