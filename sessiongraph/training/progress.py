"""Training progress on standard error."""

import time

from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
from torch import Tensor

from sessiongraph.console import plain_console
from sessiongraph.training.listener import Epoch, Listener

_SECONDS_BETWEEN_DRAWS = 0.25


class ProgressBar(Listener):
    """A bar with the loss, the speed and the time left, and one lasting line for each epoch.

    The time left is the whole stage's if its epochs are fixed, and else the epoch's.
    """

    def __init__(self) -> None:
        self._progress = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(bar_width=None),
            TaskProgressColumn(),
            TextColumn("{task.fields[status]}"),
            TimeRemainingColumn(compact=True),
            TextColumn("left"),
            console=plain_console(stderr=True),
            auto_refresh=False,  # A drawing thread would fight the training loop for the GIL.
            transient=True,
            redirect_stdout=False,
        )
        self._progress.disable = not self._progress.console.is_interactive
        self._task = self._progress.add_task("", status="")
        self._earlier_examples = 0
        self._started = self._drawn = 0.0

    def __exit__(self, *_: object) -> None:
        self._hide()

    def notice(self, message: str) -> None:
        self._progress.console.print(message, soft_wrap=True)

    def epoch_started(self, stage: str, epoch: int, epochs: int | None, size: int) -> None:
        self._earlier_examples = (epoch - 1) * size if epochs else 0
        self._started = time.perf_counter()
        self._progress.start()
        self._progress.reset(
            self._task,
            description=f"{stage} {epoch}" + (f"/{epochs}" if epochs else ""),
            total=(epochs or 1) * size,
            completed=self._earlier_examples,
            status="",
        )

    def step_done(self, examples: int, total_loss: Tensor) -> None:
        now = time.perf_counter()
        if self._progress.disable or now - self._drawn < _SECONDS_BETWEEN_DRAWS:
            return
        self._drawn = now
        speed = examples / (now - self._started)
        status = f"loss {float(total_loss) / examples:.3f}  {speed:,.0f} examples/s"
        completed = self._earlier_examples + examples
        self._progress.update(self._task, completed=completed, status=status, refresh=True)

    def epoch_done(self, epoch: Epoch) -> None:
        self._hide()
        line = (
            f"{epoch.stage} epoch {epoch.epoch}: loss {epoch.loss:.3f}, {epoch.train_seconds:.1f} s"
        )
        if epoch.validation:
            shown = [n for n in ("recall@20", "mrr@20", "score") if n in epoch.validation]
            line += "; validation " + ", ".join(f"{n} {epoch.validation[n]:.2%}" for n in shown)
        self.notice(line)

    def _hide(self) -> None:
        if self._progress.live.is_started:
            self._progress.stop()
