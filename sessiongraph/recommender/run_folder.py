"""The folder of a run: its checkpoints while it lasts, and its model when it is finished."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import torch

from sessiongraph import team
from sessiongraph.errors import InputError
from sessiongraph.files import write_json
from sessiongraph.recommender.trained import MANIFEST, Trained, load, save
from sessiongraph.training import Checkpoints, Listener


@dataclass(frozen=True)
class RunFolder:
    """Refuses, from the start, to lose a run. With no ``path`` nothing is written."""

    path: Path | None
    resume: bool = False
    overwrite: bool = False

    def __post_init__(self) -> None:
        if self.path is None:
            if self.resume:
                raise InputError("--resume needs --out, the folder of the interrupted run.")
        elif not (self.resume or self.overwrite):
            team.by_leader(partial(_refuse_any_run, self.path))

    def carry_out(
        self,
        run: dict[str, Any],
        work: Callable[[Checkpoints | None], Trained],
        device: torch.device,
        listener: Listener,
    ) -> Trained:
        """Does the work, or what is left of it, and saves the result.

        ``run`` is all that the result depends on. A run resumes only if that has not changed.
        """
        run = json.loads(json.dumps(run))
        if self.path is None:
            return _signed(work(None), run)
        finished = team.by_leader(partial(self._begin, self.path, run))
        if finished is not None:
            listener.notice(f"The run in {self.path} is finished already.")
            return replace(finished, model=finished.model.to(device))
        trained = _signed(work(_checkpoints(self.path)), run)
        team.by_leader(partial(_finish, self.path, trained))
        listener.notice(f"Saved the model and metrics.json in {self.path}.")
        return trained

    def _begin(self, path: Path, run: dict[str, Any]) -> Trained | None:
        """Readies the folder, or returns the result if there is nothing left to resume."""
        if self.resume and _begun(path).exists():
            self._refuse_changes(json.loads(_begun(path).read_bytes()), run)
        elif self.resume and not self.overwrite and (path / MANIFEST).exists():
            finished = load(path, torch.device("cpu"))
            self._refuse_changes(finished.metrics["run"], run)
            return finished
        else:
            _checkpoints(path).clear()
            write_json(_begun(path), run)
        return None

    def _refuse_changes(self, before: dict[str, Any], now: dict[str, Any]) -> None:
        for key in now | before:
            if before.get(key) != now.get(key):
                values = f" from {before.get(key)} to {now.get(key)}" * (not key.startswith("the "))
                raise InputError(
                    f"Cannot resume the run in {self.path}: {key} has changed{values}. Repeat its "
                    "command, or pass --overwrite without --resume to start again."
                )


def refuse_finished(path: Path) -> None:
    """A finished run is replaced only on request."""
    if (path / MANIFEST).exists() or (path / "metrics.json").exists():
        raise InputError(f"{path} holds a finished run. Pass --overwrite, or another folder.")


def _refuse_any_run(path: Path) -> None:
    if _checkpoints(path).files:
        raise InputError(
            f"{path} holds an interrupted run. Pass --resume to continue it, or "
            "--overwrite to start again."
        )
    refuse_finished(path)


def _finish(path: Path, trained: Trained) -> None:
    save(trained, path)
    _checkpoints(path).clear()
    _begun(path).unlink()
    with suppress(OSError):  # It holds something that is not ours.
        _checkpoints(path).folder.rmdir()


def _begun(path: Path) -> Path:
    return _checkpoints(path).folder / "run.json"


def _checkpoints(path: Path) -> Checkpoints:
    return Checkpoints(path / "checkpoint")


def _signed(trained: Trained, run: dict[str, Any]) -> Trained:
    return replace(trained, metrics=trained.metrics | {"run": run})
