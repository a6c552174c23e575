"""What training reports, and to whom."""

from dataclasses import dataclass
from typing import Self

from torch import Tensor


@dataclass(frozen=True)
class Epoch:
    """What one epoch did. ``train_seconds`` is its whole wall time, apart from validation."""

    stage: str
    epoch: int
    train_seconds: float
    loss: float
    validation: dict[str, float] | None


class Listener:
    """Hears how training goes. This one keeps silent. Leaving it as a context tidies up."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def notice(self, message: str) -> None:
        """Something that the user should know."""

    def epoch_started(self, stage: str, epoch: int, epochs: int | None, size: int) -> None:
        """An epoch of ``size`` examples begins. ``epochs`` is ``None`` if validation decides."""

    def step_done(self, examples: int, total_loss: Tensor) -> None:
        """Gives the epoch's examples and summed loss so far. Reading the loss makes a GPU wait."""

    def epoch_done(self, epoch: Epoch) -> None:
        """An epoch has been trained and validated."""
