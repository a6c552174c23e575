"""``sessiongraph train`` and ``sessiongraph update``."""

import itertools
import re
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

import click

from sessiongraph.cli.options import (
    device_option,
    learning_options,
    model_argument,
    one_or_all,
    plugin_option,
    reader_options,
    settings_option,
)
from sessiongraph.cli.process import TorchCommand
from sessiongraph.cli.tables import print_run

_FOLDER = click.Path(file_okay=False, path_type=Path)
_INTERRUPTED = 130
_deterministic_option = click.option(
    "--deterministic", is_flag=True, help="Make one seed give one result on a GPU. It is slower."
)


@click.command(cls=TorchCommand)
@click.option("--model", default="auto", show_default=True, help="See `sessiongraph models`.")
@click.option(
    "--data",
    metavar="NAME_OR_PATH",
    multiple=True,
    default=["demo"],
    show_default=True,
    callback=one_or_all,
    help="A log, or see `sessiongraph datasets`. Repeat it for a log in several files.",
)
@click.option("--out", type=_FOLDER, help="The run's folder.  [default: a new one in runs/]")
@learning_options
@click.option("--test", metavar="PATH", help="A log to test on, which is never learned.")
@click.option("--test-size", type=float, help="The share of a log to test on.  [default: 0.1]")
@click.option("--split", metavar="time|user", default="time", help="Which events are the latest.")
@click.option("--validate-only", is_flag=True, help="Report on validation; leave the test unread.")
@click.option("--rerank", is_flag=True, default=None, help="Add the re-ranker, as auto does.")
@click.option("--epochs", type=int, help="Train for exactly this many epochs.")
@click.option("--batch-size", type=int, help="Examples in a step.")
@click.option("--seed", default=0, show_default=True, help="Decides every random number.")
@device_option
@_deterministic_option
@settings_option("Change a setting. See `sessiongraph models NAME`.")
@plugin_option
@reader_options
def train(
    model: str,
    data: Any,
    out: Path | None,
    epochs: int | None,
    batch_size: int | None,
    rerank: bool | None,
    seed: int,
    device: str,
    deterministic: bool,
    settings: dict[str, Any],
    **options: Any,
) -> None:
    """Train a model, print its metrics on held-out sessions, and save it."""
    from sessiongraph.models import model_entry
    from sessiongraph.recommender import Recommender

    shortcuts = {"epochs": epochs, "batch_size": batch_size, "rerank": rerank or None}
    settings |= {name: value for name, value in shortcuts.items() if value is not None}
    model_entry(model).recipe(**settings)  # Or --set seed=1 would pass for a keyword.
    name = f"{model}-{Path(data if isinstance(data, str) else data[0]).stem}"
    with _training_on(device, deterministic) as device:
        recommender = Recommender(model, seed=seed, device=device, **settings)
        folder = nullcontext(out) if out or options["resume"] else _new_folder(name)
        with folder as out, _explaining_interrupts(out):
            _report(recommender.fit(data, out=out, **options).metrics_)


@click.command(cls=TorchCommand)
@model_argument
@click.option("--data", metavar="PATH", multiple=True, required=True, help="The newer events.")
@click.option("--out", type=_FOLDER, required=True, help="The folder for the updated model.")
@learning_options
@device_option
@_deterministic_option
@plugin_option
@reader_options
def update(
    folder: Path, data: tuple[str, ...], out: Path, device: str, deterministic: bool, **options: Any
) -> None:
    """Continue the model in DIR on newer events, and their new items.

    It prints how the model did on those events before it learned them.
    """
    from sessiongraph.recommender import Recommender

    with _training_on(device, deterministic) as device, _explaining_interrupts(out):
        _report(Recommender.load(folder, device=device).update(data, out=out, **options).metrics_)


@contextmanager
def _training_on(device: str, deterministic: bool) -> Iterator[str]:
    from sessiongraph import team
    from sessiongraph.training import devices

    with team.joined(device) as device, devices.deterministic(deterministic):
        yield device


def _report(metrics: dict[str, Any]) -> None:
    from sessiongraph import team

    team.by_leader(lambda: print_run(metrics))


@contextmanager
def _new_folder(name: str) -> Iterator[Path]:
    from sessiongraph import team

    folder = team.by_leader(lambda: _claim_folder(name))
    try:
        yield folder
    finally:
        with suppress(OSError):  # It goes only if a mistake has left it empty.
            folder.rmdir()


def _claim_folder(name: str) -> Path:
    """Creating it claims it, also against a run that starts at the same moment."""
    Path("runs").mkdir(exist_ok=True)
    for number in itertools.count(1):
        folder = Path("runs", re.sub(r"[^\w-]+", "-", f"{name}-{number}"))
        with suppress(FileExistsError):
            folder.mkdir()
            break
    return folder


@contextmanager
def _explaining_interrupts(out: Path | None) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        click.echo(f"Interrupted. To go on, repeat it with --out {out} --resume.", err=True)
        raise click.exceptions.Exit(_INTERRUPTED) from None
