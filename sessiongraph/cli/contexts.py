"""``sessiongraph contexts``."""

from pathlib import Path
from typing import Any

import click
from rich.table import Column

from sessiongraph.cli.options import (
    device_option,
    model_argument,
    plugin_option,
    raw_ids_option,
    reader_options,
)
from sessiongraph.cli.questions import ItemsCommand, question, question_options
from sessiongraph.cli.tables import print_table


@click.command(cls=ItemsCommand)
@model_argument
@question_options
@click.option(
    "--live", is_flag=True, help="Predict the contexts of --data's sessions, which go on."
)
@click.option("-k", type=int, help="How many typical items (10) or predicted contexts (3).")
@raw_ids_option
@device_option
@plugin_option
@reader_options
def contexts(
    folder: Path,
    data: Any,
    items: tuple[str, ...],
    user: tuple[str, ...],
    at: str | None,
    live: bool,
    k: int | None,
    raw_ids: bool,
    device: str,
    **options: Any,
) -> None:
    """List the contexts of the ISCON model in DIR, with their sizes and typical items.

    With --data it writes each session's context as CSV. With --items or --user it writes the
    likeliest contexts of that live session.
    """
    from sessiongraph.cli.csv_output import write_csv
    from sessiongraph.recommender import Recommender

    recommender = Recommender.load(folder, device=device)
    length: dict[str, Any] = {} if k is None else {"k": k}
    if items or user or live or at:
        asked = question(data, items, user)
        write_csv(
            [recommender.predict_contexts(**asked, at=at, **length, **options)], None, raw_ids
        )
    elif data:
        write_csv([recommender.session_contexts(data, **options)], None, raw_ids)
    else:
        found = recommender.contexts(**length).itertuples(index=False)
        print_table(
            [*(Column(name, justify="right") for name in ("context", "sessions")), "typical items"],
            ([str(context), f"{size:,}", ", ".join(map(str, ids))] for context, size, ids in found),
        )
