"""Writing results as CSV."""

import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, BinaryIO

import click
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from sessiongraph.errors import InputError
from sessiongraph.files import open_atomically
from sessiongraph.spreadsheets import FORMULA


def refuse_overwriting(out: Path | None, *inputs: Any) -> None:
    """An output must not replace one of the command's own input files."""
    paths = [p for each in inputs if each for p in (each if isinstance(each, tuple) else [each])]
    if out is not None and out.resolve() in [Path(path).resolve() for path in paths]:
        raise InputError(f"{out} is also an input, which would be lost. Write to another file.")


def write_csv(frames: Iterable[pd.DataFrame], out: Path | None, raw_ids: bool) -> None:
    """Writes UTF-8, to a file atomically or to standard output."""
    guarded = 0
    with _opened(out) as file:
        for number, frame in enumerate(frames):
            if number == 0:
                file.write(",".join(frame.columns).encode() + b"\n")
            columns = pa.Table.from_pandas(frame, preserve_index=False).columns
            for place, column in enumerate(columns):
                if not raw_ids and column.type in (pa.string(), pa.large_string()):
                    guarded += pc.sum(
                        pc.match_substring_regex(column, FORMULA), min_count=0
                    ).as_py()
                    columns[place] = pc.replace_substring_regex(column, FORMULA, r"'\0")
            file.write(_rows(pa.table(columns, names=list(frame.columns))))
    if guarded:
        click.echo(
            f"{guarded:,} ids that a spreadsheet would run as formulas have a ' before them. "
            "--raw-ids writes them as they are.",
            err=True,
        )


def _opened(out: Path | None) -> AbstractContextManager[BinaryIO]:
    if out is None:
        return nullcontext(sys.stdout.buffer)
    if out.exists() and not out.is_file():  # A pipe or a device must not be replaced by a file.
        return out.open("wb")
    return open_atomically(out.resolve())


def _rows(table: pa.Table) -> pa.Buffer:
    def written(quoting: str) -> pa.Buffer:
        sink = pa.BufferOutputStream()
        csv.write_csv(table, sink, csv.WriteOptions(include_header=False, quoting_style=quoting))
        return sink.getvalue()

    try:
        return written("none")
    except pa.ArrowInvalid:  # An id holds a comma or a quote.
        return written("needed")
