"""What an interrupted run continues from.

There is one file for each stage. A resumed run goes through the same steps as an unbroken one, and
takes each stage's epochs from its file. So it needs no record of anything between the stages.
"""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import safetensors
import torch
from torch import Tensor

from sessiongraph import team
from sessiongraph.errors import InputError
from sessiongraph.files import remove_partial_files
from sessiongraph.state import write_tensors
from sessiongraph.training.listener import Epoch


@dataclass
class StageProgress:
    """A stage's epochs so far, and the model's state after the best of them."""

    epochs: list[Epoch] = field(default_factory=list)
    best_state: dict[str, Tensor] = field(default_factory=dict)
    finished: bool = False


@dataclass(frozen=True)
class Checkpoints:
    """The checkpoints in a folder. Each replaces its stage's last one atomically."""

    folder: Path

    @property
    def files(self) -> list[Path]:
        return sorted(self.folder.glob("stage-*.safetensors"))

    def save(
        self,
        stage: int,
        model: torch.nn.Module,
        optimizer: torch.optim.Optimizer,
        progress: StageProgress,
    ) -> None:
        moments = {} if progress.finished else optimizer.state_dict()["state"]
        groups: dict[Any, Any] = {
            "model": model.state_dict(),
            "best": progress.best_state,
        } | moments
        values = {f"{g}/{name}": value for g in groups for name, value in groups[g].items()}
        tensors = {key: value for key, value in values.items() if isinstance(value, Tensor)}
        facts = {
            "epochs": [asdict(epoch) for epoch in progress.epochs],
            "finished": progress.finished,
            "values": {key: value for key, value in values.items() if key not in tensors},
        }
        team.by_leader(
            lambda: write_tensors(self._path(stage), tensors, {"facts": json.dumps(facts)})
        )

    def restore(
        self, stage: int, model: torch.nn.Module, optimizer: torch.optim.Optimizer
    ) -> StageProgress:
        """Puts the model and the optimiser where the stage's checkpoint, if any, left them."""
        saved = team.by_leader(lambda: self._read(stage))
        if saved is None:
            return StageProgress()
        facts, values = saved
        groups: dict[str, dict[str, Any]] = {"best": {}}
        for key, value in (values | facts["values"]).items():
            group, _, name = key.partition("/")
            groups.setdefault(group, {})[name] = value
        model.load_state_dict(groups["model"])
        moments = {int(group): state for group, state in groups.items() if group.isdecimal()}
        optimizer.load_state_dict(optimizer.state_dict() | {"state": moments})
        return StageProgress(
            [Epoch(**e) for e in facts["epochs"]], groups["best"], facts["finished"]
        )

    def clear(self) -> None:
        for path in reversed(self.files):  # The latest first, so that what is left stays valid.
            path.unlink()
        remove_partial_files(self.folder)

    def _read(self, stage: int) -> tuple[dict[str, Any], dict[str, Tensor]] | None:
        if not self._path(stage).exists():
            return None
        try:
            with safetensors.safe_open(self._path(stage), "pt") as file:
                values = {key: file.get_tensor(key).clone() for key in file.keys()}  # noqa: SIM118
                return json.loads(file.metadata()["facts"]), values
        except safetensors.SafetensorError as error:
            raise InputError(
                f"{self._path(stage)} is damaged ({error}). Pass --overwrite to start again."
            ) from error

    def _path(self, stage: int) -> Path:
        return self.folder / f"stage-{stage:02}.safetensors"
