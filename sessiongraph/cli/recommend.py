"""``sessiongraph recommend``."""

import csv
import re
from pathlib import Path
from typing import Any

import click

from sessiongraph.cli.options import (
    device_option,
    model_argument,
    plugin_option,
    raw_ids_option,
    reader_options,
)
from sessiongraph.cli.questions import ItemsCommand, question, question_options
from sessiongraph.errors import InputError

_ID_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command(cls=ItemsCommand)
@model_argument
@question_options
@click.option("-k", default=20, show_default=True, help="The most items for each session.")
@click.option("--exclude-seen", is_flag=True, help="Leave out the session's own items.")
@click.option("--allow", type=_ID_FILE, help="Recommend only these items, one id a line.")
@click.option("--block", type=_ID_FILE, help="Never recommend these items, one id a line.")
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The CSV file.  [default: standard output]",
)
@raw_ids_option
@device_option
@plugin_option
@reader_options
def recommend(
    folder: Path,
    data: Any,
    items: tuple[str, ...],
    user: tuple[str, ...],
    allow: Path | None,
    block: Path | None,
    out: Path | None,
    raw_ids: bool,
    device: str,
    **options: Any,
) -> None:
    """Write the best next items for each session, by the model in DIR, as CSV."""
    asked = question(data, items, user)
    from sessiongraph.cli.csv_output import refuse_overwriting, write_csv
    from sessiongraph.recommender import Recommender

    refuse_overwriting(out, data, allow, block)
    recommender = Recommender.load(folder, device=device)
    known = set(map(str, recommender.items_))
    frames = recommender.recommend_in_parts(
        **asked,
        allow=_read_ids(allow, known) if allow else None,
        block=_read_ids(block, known) if block else None,
        **options,
    )
    write_csv(frames, out, raw_ids)


def _read_ids(path: Path, known: set[str]) -> list[str]:
    """A line is an id, bare or quoted as a spreadsheet saves a single column."""
    try:
        lines = [line.strip() for line in path.read_text("utf-8-sig").split("\n")]
    except UnicodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    ids = []
    for number, line in enumerate(lines, 1):
        cells = [line] if line in known else next(csv.reader([line.strip(",;")]))
        pieces = re.split(r'[,;\t"]', line)
        if not (len(cells) == 1 and cells[0] in known) and known.intersection(pieces):
            raise InputError(f"{path}, line {number} has several cells. Give one item id a line.")
        ids += cells[:1] if len(cells) <= 1 else [line]
    return ids
