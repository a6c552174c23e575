"""``sessiongraph train``."""

import itertools
from pathlib import Path

import click

from sessiongraph.cli.plugins import plugin_option
from sessiongraph.cli.tables import print_metrics
from sessiongraph.errors import InputError
from sessiongraph.files import write_json


def _parse_settings(
    _: click.Context, __: click.Parameter, pairs: tuple[str, ...]
) -> dict[str, str]:
    for pair in pairs:
        if "=" not in pair:
            raise click.BadParameter(f"{pair!r} is not KEY=VALUE, as in --set lr=0.002.")
    return dict(pair.split("=", 1) for pair in pairs)


@click.command()
@click.option("--model", default="hearint", show_default=True, help="See `sessiongraph models`.")
@click.option("--data", default="demo", show_default=True, help="See `sessiongraph datasets`.")
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="The run's folder.  [default: a new one in runs/]",
)
@click.option("--overwrite", is_flag=True, help="Replace a finished run in that folder.")
@click.option("--validate-only", is_flag=True, help="Report on validation; leave the test unread.")
@click.option("--epochs", type=int, help="Train for exactly this many epochs.")
@click.option("--batch-size", type=int, help="Examples in a step.")
@click.option("--seed", default=0, show_default=True, help="Decides every random number.")
@click.option("--device", default="cpu", show_default=True, help="cpu, cuda or cuda:N.")
@click.option(
    "--set",
    "settings",
    metavar="KEY=VALUE",
    multiple=True,
    callback=_parse_settings,
    help="Change a setting. See `sessiongraph models NAME`.",
)
@plugin_option
def train(
    model: str,
    data: str,
    out: Path | None,
    overwrite: bool,
    validate_only: bool,
    epochs: int | None,
    batch_size: int | None,
    seed: int,
    device: str,
    settings: dict[str, object],
) -> None:
    """Train a model, and print its metrics on held-out sessions."""
    from sessiongraph.cli.progress import ProgressBar
    from sessiongraph.datasets import load_split
    from sessiongraph.models import model_entry
    from sessiongraph.training import run_experiment
    from sessiongraph.training.devices import find_device

    shortcuts = {"epochs": epochs, "batch_size": batch_size}
    settings |= {name: value for name, value in shortcuts.items() if value is not None}
    model_entry(model).recipe(data, **settings)
    find_device(device)
    if out is None:
        folders = (Path(f"runs/{model}-{data}-{number}") for number in itertools.count(1))
        out = next(folder for folder in folders if not folder.exists())
    if (out / "metrics.json").exists() and not overwrite:
        raise InputError(f"{out} holds a finished run. Pass --overwrite, or another --out.")

    split = load_split(data, test=not validate_only)
    out.mkdir(parents=True, exist_ok=True)
    with ProgressBar() as progress:
        progress.notice(f"Training {model} on {data}: {len(split.train):,} examples.")
        run = run_experiment(
            model,
            split,
            seed=seed,
            device=device,
            validate_only=validate_only,
            listener=progress,
            **settings,
        )
    write_json(out / "metrics.json", run.metrics)
    part, counts = "validation" if validate_only else "test", run.metrics["examples"]
    title = f"{data}: {counts[part]:,} {part} examples ({counts['unseen_labels']:,} with a label that training never saw)"
    print_metrics(title, {model: run.metrics[part]})
    progress.notice(f"Wrote {out / 'metrics.json'}")
