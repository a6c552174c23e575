"""Where a text file's table begins, and what parts its cells."""

import codecs
import csv
import io
from collections import Counter
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa

from sessiongraph.data.log.columns import names_role
from sessiongraph.data.log.options import LogOptions
from sessiongraph.data.log.table import list_columns
from sessiongraph.errors import InputError

_DELIMITERS = ",\t;|"
_HEAD_BYTES = 1 << 16
_HEAD_LINES = 100

Lines = list[list[str]]


@dataclass(frozen=True)
class Layout:
    """``skip`` lines come before the first event. Without a header, ``names`` are numbers."""

    delimiter: str
    names: list[str]
    skip: int
    has_header: bool


def find_layout(path: Path, given: LogOptions, remembered: LogOptions) -> Layout:
    """The header is the first line that names an item column, and it settles the delimiter."""
    options = given.over(remembered)
    lines = _first_lines(path, options.encoding or "utf-8")
    if not any(map(str.strip, lines)):
        raise InputError(f"{path} is empty, so there is nothing to read.")
    quoting: Any = csv.QUOTE_NONE if options.quotes is False else csv.QUOTE_MINIMAL
    readings = {
        delimiter: [
            [
                cell.strip()
                for cell in next(csv.reader([line], delimiter=delimiter, quoting=quoting))
            ]
            for line in lines
        ]
        for delimiter in given.delimiter or (remembered.delimiter or "") + _DELIMITERS
    }

    headers = [
        Layout(delimiter, _names(cells[number:]), number + 1, has_header=True)
        for number in range(len(lines))
        for delimiter, cells in readings.items()
        if sum(map(bool, cells[number])) > 1
        and names_role("item", cells[number], given, remembered)
    ]
    for header in headers:  # A title may well say "item", but hardly "session" too.
        if any(names_role(role, header.names, given, remembered) for role in ("session", "user")):
            return header
    # Further down, a cell that says "product" is more likely an event's.
    if headers and headers[0].skip <= _first_full_line(readings[headers[0].delimiter]) + 1:
        return headers[0]
    return _without_header(path, readings, options)


def _names(lines: Lines) -> list[str]:
    """In JODIE's files the header's last name stands for any number of columns."""
    if lines[0][-1] != "comma_separated_list_of_features":
        return lines[0]
    more = _usual_width(lines[1:])[0] - len(lines[0])
    return [*lines[0], *(f"feature {number + 2}" for number in range(more))]


def _first_lines(path: Path, encoding: str) -> list[str]:
    with pa.input_stream(path) as stream:
        head = stream.read(_HEAD_BYTES)
    text = codecs.getincrementaldecoder(encoding)().decode(head).removeprefix("\ufeff")
    if "\0" in text:
        raise UnicodeError("it holds zero bytes")
    return [line.rstrip("\n") for line in islice(io.StringIO(text, newline=None), _HEAD_LINES)]


def _without_header(path: Path, readings: dict[str, Lines], options: LogOptions) -> Layout:
    agreement = {delimiter: _usual_width(cells)[1] for delimiter, cells in readings.items()}
    best = [delimiter for delimiter in readings if agreement[delimiter] == max(agreement.values())]
    delimiter = options.delimiter if options.delimiter in best else best[0]
    assert delimiter is not None
    if not agreement[delimiter] or (len(best) > 1 and delimiter != options.delimiter):
        raise InputError(
            f"{path} does not show what parts its columns. A log has an item column, and a "
            "session or user column. Pass --delimiter."
        )
    lines = readings[delimiter]
    width, first = _usual_width(lines)[0], _first_full_line(lines)
    numbers = [str(number) for number in range(width)]
    if options.item_col is None or not options.item_col.isdecimal():
        sample = [cells for cells in lines[first:] if len(cells) == width][:3]
        listing = list_columns(numbers, [*zip(*sample, strict=True)])
        wanted = "an item column" if options.item_col is None else repr(options.item_col)
        raise InputError(
            f"{path} has no header that names {wanted}. Pass --item-col, --session-col or "
            "--user-col, and --time-col, each with a column's header, or its number if the file "
            f"has no header. The columns begin:{listing}"
        )
    return Layout(delimiter, numbers, 0, has_header=False)


def _usual_width(lines: Lines) -> tuple[int, int]:
    """The most common number of cells above 1, and how many lines have it."""
    widths = Counter(len(cells) for cells in lines if len(cells) > 1)
    return widths.most_common(1)[0] if widths else (1, 0)


def _first_full_line(lines: Lines) -> int:
    width = _usual_width(lines)[0]
    full = (n for n, cells in enumerate(lines) if len(cells) == width and sum(map(bool, cells)) > 1)
    return next(full, 0)
