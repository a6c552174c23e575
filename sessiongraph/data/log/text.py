"""CSV and its relatives. Every cell is read as text."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from sessiongraph.data.log.header import Layout, find_layout
from sessiongraph.data.log.options import LogOptions
from sessiongraph.data.log.table import Table, match_across_lines
from sessiongraph.data.sessions import Flags
from sessiongraph.errors import InputError

_PADDING = " \t\xa0\ufeff"
_QUOTE_REMEDY = "Close or double the quote, or pass --no-quotes if the file quotes no cells."


def read_text(path: Path, given: LogOptions, remembered: LogOptions) -> Table:
    """The cells, without the spaces around them, blank rows or repeats of the header."""
    options = given.over(remembered)
    try:
        layout = find_layout(path, given, remembered)
        table = _parse(path, layout, options)
    except UnicodeError as error:
        raise InputError(
            f"{path} is not {options.encoding or 'UTF-8'} text ({error}). "
            "Name its encoding with --encoding, such as cp1252 or utf-16."
        ) from error
    _refuse_swallowed_rows(table, layout.delimiter)
    trimmed = [pc.utf8_trim(column, _PADDING) for column in table.cells.columns]
    table.cells = pa.table(trimmed, names=layout.names)
    table.keep(~_rows_where(table, lambda column, _: pc.equal(column, "")))
    if layout.has_header:
        _drop_repeated_headers(table)
    return table


def _parse(path: Path, layout: Layout, options: LogOptions) -> Table:
    names = [f"column {number}" for number in range(len(layout.names))]
    blank: list[csv.InvalidRow] = []
    wrong: list[csv.InvalidRow] = []

    def read(**parse_options: Any) -> pa.Table:
        with pa.input_stream(path) as stream:
            return csv.read_csv(
                stream,
                csv.ReadOptions(
                    use_threads=not parse_options,
                    column_names=names,
                    skip_rows=layout.skip,
                    encoding=options.encoding or "utf8",
                ),
                csv.ParseOptions(
                    delimiter=layout.delimiter,
                    quote_char=options.quotes is not False and '"',
                    newlines_in_values=True,
                    ignore_empty_lines=False,  # So that rows keep their numbers.
                    **parse_options,
                ),
                csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
            )

    def judge(row: csv.InvalidRow) -> str:
        is_blank = not row.text.strip(_PADDING + layout.delimiter + "\x1a")
        (blank if is_blank else wrong).append(row)
        return "skip" if is_blank else "error"

    try:
        try:
            cells = read()
        except pa.ArrowInvalid:  # Only a read on one thread knows a row's number.
            cells = read(invalid_row_handler=judge)
    except pa.ArrowInvalid as error:
        raise _explain(path, error, wrong) from error
    row = np.arange(len(cells) + len(blank)) + layout.skip + 1
    row = np.delete(row, [skipped.number - layout.skip - 1 for skipped in blank])
    return Table(str(path), cells.rename_columns(layout.names), row, layout.has_header)


def _explain(path: Path, error: pa.ArrowInvalid, wrong: list[csv.InvalidRow]) -> Exception:
    if wrong:
        row = wrong[0]
        stray_quote = "\n" in row.text or row.text.count('"') % 2
        return InputError(
            f"{path}, row {row.number} has {row.actual_columns} cells, not "
            f"{row.expected_columns}: {row.text[:80]!r}. "
            + (_QUOTE_REMEDY if stray_quote else "Mend or remove that row.")
        )
    if "UTF8" in str(error):
        return UnicodeError(re.sub(r".*Row #(\d+).*", r"see row \1", str(error)))
    if "straddl" in str(error):
        return InputError(f"{path} has a quote that is never closed. {_QUOTE_REMEDY}")
    if "Empty CSV" in str(error) or "skip initial" in str(error):
        return InputError(f"{path} has a header but no events, so there is nothing to read.")
    return InputError(f"{path} cannot be read as a table: {error}")


def _refuse_swallowed_rows(table: Table, delimiter: str) -> None:
    """A cell may span lines, but not if one of them looks like a row."""
    cell, separator = f"[^\\r\\n{re.escape(delimiter)}]*", re.escape(delimiter)
    for number, column in enumerate(table.cells.columns):
        # The quote that ends the cell comes in the same column, so the two ends make up one row.
        row_start = f"[\\r\\n]({cell}{separator}){{{number}}}"
        row_end = f"^{cell}({separator}{cell}){{{len(table.names) - 1 - number}}}"
        swallowed = match_across_lines(column, row_end + row_start)
        if swallowed.any():
            place = table.place(swallowed, [number])
            raise InputError(f"{place} has a quote that swallows the next rows. {_QUOTE_REMEDY}")


def _drop_repeated_headers(table: Table) -> None:
    """Files that were joined end to end repeat their header."""
    header = pa.array([name.lower() for name in table.names])
    is_header = _rows_where(table, lambda column, _: pc.is_in(pc.utf8_lower(column), header))
    same = _rows_where(
        table, lambda column, n: pc.equal(pc.utf8_lower(column), header[n]), is_header
    )
    if (is_header != same).any():
        raise InputError(
            f"{table.source}, row {table.row[np.argmax(is_header != same)]} is a second header, "
            "with the columns in another order. Pass the parts as separate files."
        )
    if same.any():
        table.notes.append(f"Skipped {same.sum():,} repeats of the header.")
        table.keep(~same)


def _rows_where(table: Table, test: Any, among: Flags | None = None) -> Flags:
    """The rows where ``test(column, number)`` holds in every column."""
    flags = np.ones(len(table.cells), np.bool_) if among is None else among.copy()
    for number, column in enumerate(table.cells.columns):
        if flags.any():
            flags[flags] = test(column if flags.all() else column.filter(flags), number).to_numpy()
    return flags
