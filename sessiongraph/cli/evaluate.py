"""``sessiongraph evaluate``."""

import json
from pathlib import Path
from typing import Any

import click
from rich.table import Column

from sessiongraph.cli.options import (
    device_option,
    model_argument,
    one_or_all,
    plugin_option,
    raw_ids_option,
    reader_options,
)
from sessiongraph.cli.process import TorchCommand
from sessiongraph.cli.tables import print_table


@click.command(cls=TorchCommand)
@model_argument
@click.option(
    "--data",
    metavar="NAME_OR_PATH",
    multiple=True,
    required=True,
    callback=one_or_all,
    help="A log, or a dataset for its test part.",
)
@click.option("-k", type=click.IntRange(1), multiple=True, help="A cut-off.  [default: 10, 20]")
@click.option("--json", "as_json", is_flag=True, help="Print fractions, as JSON.")
@click.option(
    "--predictions",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write the rank of each click to this CSV file.",
)
@raw_ids_option
@device_option
@plugin_option
@reader_options
def evaluate(
    folder: Path,
    data: Any,
    k: tuple[int, ...],
    as_json: bool,
    predictions: Path | None,
    raw_ids: bool,
    device: str,
    **options: Any,
) -> None:
    """Score the model in DIR on every click after a session's first."""
    from sessiongraph.cli.csv_output import refuse_overwriting, write_csv
    from sessiongraph.evaluation import CUTOFFS
    from sessiongraph.recommender.recommender import Recommender, metrics_of

    refuse_overwriting(predictions, data)
    recommender = Recommender.load(folder, device=device)
    ranks = recommender.ranks(data, **options)
    if predictions is not None:
        write_csv([ranks], predictions, raw_ids)
    metrics = metrics_of(ranks, k or CUTOFFS)
    if as_json:
        click.echo(json.dumps(metrics, indent=2))
    else:
        rows = ([name, f"{100 * value:.2f}"] for name, value in metrics.items())
        print_table(["metric", Column(f"{recommender.name}, %", justify="right")], rows)
