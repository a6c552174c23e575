"""The one training loop."""

import copy
import math
import time
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field, replace

import numpy as np
import torch
from numpy.typing import NDArray

from sessiongraph import team
from sessiongraph.data import Examples
from sessiongraph.data.sessions import Integers
from sessiongraph.errors import InputError
from sessiongraph.evaluation import evaluate
from sessiongraph.models import Model, Schedule, Stage
from sessiongraph.training.checkpoints import Checkpoints, StageProgress
from sessiongraph.training.devices import deterministic, seeded
from sessiongraph.training.listener import Epoch, Listener
from sessiongraph.training.steps import Steps

# A falling learning rate brings ever smaller gains. One below this share counts as none.
_LEAST_GAIN = 0.003


@dataclass
class Trainer:
    """Drives a model's stages, on the device that the model is on.

    Attributes:
        seed: With the stage and the epoch, it decides all of an epoch's random numbers.
        listener: Told of the progress.
        checkpoints: Where each epoch is saved. Stages that are found there continue from it.
        max_minutes: A stage ends before an epoch that would take its training past this time.
        history: Every epoch so far.
        cut_short: The number of epochs of the first stage that ``max_minutes`` ended, if any.
    """

    seed: int = 0
    listener: Listener = field(default_factory=Listener)
    checkpoints: Checkpoints | None = None
    max_minutes: float | None = None
    history: list[Epoch] = field(default_factory=list)
    cut_short: int | None = field(default=None, init=False)
    _stages: int = field(default=0, init=False)

    def fit(
        self,
        model: Model,
        train: Examples,
        schedule: Schedule,
        validation: Examples | None = None,
        *,
        prefix: str = "",
        adjust: Callable[[Stage], Stage] = lambda stage: stage,
    ) -> None:
        """Lets the model observe ``train.sessions``, and trains each of its stages.

        A stage with no fixed number of epochs stops on ``validation``, and keeps its best epoch.
        ``prefix`` goes before the stages' names in the history, and ``adjust`` can change each.
        """
        with seeded(self.seed, prefix):
            model.observe(train.sessions)
            for stage in _alike_everywhere(model, model.stages(train, validation, schedule)):
                if stage.size:
                    self._train_stage(model, adjust(stage), prefix + stage.name, validation)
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

        steps = Steps(stage, optimizer, model.device)
        while not progress.finished:
            number = len(progress.epochs) + 1
            for group in optimizer.param_groups:
                group["lr"] = schedule.lr_at(number - 1)
            self.listener.epoch_started(name, number, schedule.epochs, stage.size)
            started = time.perf_counter()
            with seeded(self.seed, name, number):
                loss = self._train_epoch(model, steps, name, number)
            seconds = time.perf_counter() - started
            if not math.isfinite(loss):
                raise FloatingPointError(f"The loss became {loss}. Try a lower lr.")

            model.eval()
            stage.after_epoch()
            team.agree_on(model)
            metrics = _validate(model, stage, validation)
            progress.epochs.append(Epoch(name, number, seconds, loss, metrics))
            progress.finished = _is_complete(stage, progress)
            if not progress.finished and self._lacks_time(progress):
                progress.finished, self.cut_short = True, self.cut_short or number
            if schedule.epochs is None:
                _keep_best(model, stage, progress)
            if self.checkpoints is not None:
                self.checkpoints.save(self._stages, model, optimizer, progress)
            self.listener.epoch_done(progress.epochs[-1])

        self.history += progress.epochs
        if schedule.epochs is None:
            best = np.argmax(_scores(stage, progress)) + 1
            self.listener.notice(f"Keeping epoch {best}, the best on validation.")

    def _lacks_time(self, progress: StageProgress) -> bool:
        if self.max_minutes is None:
            return False
        seconds = [epoch.train_seconds for epoch in progress.epochs]
        return team.gathered(sum(seconds) + seconds[-1])[0] > 60 * self.max_minutes

    def _train_epoch(self, model: Model, steps: Steps, name: str, number: int) -> float:
        model.train()
        batches, done = _shuffled_batches(steps.stage), 0
        # Processes shuffle alike, but must not share their dropout.
        with seeded(self.seed, name, number, team.rank) if team.rank else nullcontext():
            for size in steps.epoch(batches):
                done += size
                self.listener.step_done(done, steps.total_loss)
        return float(np.mean(team.gathered(float(steps.total_loss)))) / done


def _alike_everywhere(model: Model, stages: Iterator[Stage]) -> Iterator[Stage]:
    """Every process runs the code between the stages, so it must give each the same result."""
    stages = iter(stages)
    while True:
        with deterministic(team.size > 1):
            stage = next(stages, None)
        team.agree_on(model)
        if stage is None:
            return
        # Unlike processors can still round differently, and so keep other examples.
        yield replace(stage, size=min(team.gathered(stage.size)))


def _is_complete(stage: Stage, progress: StageProgress) -> bool:
    """Whether it has had all its epochs, or the latest ones brought no gain on validation."""
    schedule = stage.schedule
    if len(progress.epochs) >= (schedule.epochs or schedule.max_epochs):
        return True
    if schedule.epochs is not None:
        return False
    scores = _scores(stage, progress)
    earlier_best = np.maximum.accumulate([-math.inf, *scores[:-1]])
    gained = scores - _LEAST_GAIN * np.abs(scores) > earlier_best
    return not gained[-schedule.patience :].any()


def _keep_best(model: Model, stage: Stage, progress: StageProgress) -> None:
    """Remembers the best epoch's weights, and returns to them once the stage is finished."""
    if _scores(stage, progress).argmax() == len(progress.epochs) - 1:
        progress.best_state = copy.deepcopy(model.state_dict())
    if progress.finished:
        model.load_state_dict(progress.best_state)
        progress.best_state = {}


def _scores(stage: Stage, progress: StageProgress) -> NDArray[np.float64]:
    measure = stage.stop_on if isinstance(stage.stop_on, str) else "score"
    return np.array([epoch.validation[measure] for epoch in progress.epochs if epoch.validation])


def _shuffled_batches(stage: Stage) -> list[Integers]:
    """The numbers of each batch's examples."""
    shuffled = torch.randperm(stage.size)
    if stage.together is not None:
        group = torch.from_numpy(stage.together).unique(return_inverse=True)[1]
        shuffled = shuffled[group].argsort(stable=True)
    return [rows.numpy() for rows in shuffled.split(stage.schedule.batch_size)]


def _validate(model: Model, stage: Stage, validation: Examples | None) -> dict[str, float] | None:
    if validation is None or stage.stop_on is None:
        return None
    if isinstance(stage.stop_on, str):
        return evaluate(model, validation)
    with torch.no_grad():
        return {"score": team.gathered(stage.stop_on())[0]}
