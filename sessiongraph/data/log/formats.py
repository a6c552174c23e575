"""Files and Python objects as tables."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import json, parquet

from sessiongraph.data.log.columns import names_role
from sessiongraph.data.log.options import LogOptions
from sessiongraph.data.log.table import Table
from sessiongraph.data.log.text import read_text
from sessiongraph.data.vocabulary import id_text
from sessiongraph.errors import InputError
from sessiongraph.memory import check_memory

_COMPRESSED = {".gz", ".bz2", ".zst", ".lz4"}
_UNREAD = dict.fromkeys([".zip", ".xz", ".7z", ".tar", ".tgz"], "Unpack it first.") | dict.fromkeys(
    [".xlsx", ".xls", ".ods"], "Save it as CSV first."
)
_LONGEST_RECORD = 1 << 24
_MEMORY_PER_BYTE = 3


def read_file(path: Path, given: LogOptions, remembered: LogOptions) -> Table:
    """The file's name says its format. An unknown ending is delimited text."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give each file of the log.")
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    kind = (path.with_suffix("") if path.suffix in _COMPRESSED else path).suffix.lower()
    if kind in _UNREAD:
        raise InputError(f"{path} is not CSV, TSV, Parquet or JSON Lines. {_UNREAD[kind]}")
    check_memory(_MEMORY_PER_BYTE * path.stat().st_size, f"Reading {path}", "Read a part of it.")
    try:
        if kind in (".parquet", ".pq"):
            with parquet.ParquetFile(path) as file:
                cells = file.read()
        elif kind in (".jsonl", ".ndjson", ".json"):
            cells = _read_json_lines(path)
        else:
            return read_text(path, given, remembered)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path} cannot be read: {error}") from error
    return _unnested(Table(str(path), cells, np.arange(len(cells)) + 1), given, remembered)


def _read_json_lines(path: Path, schema: pa.Schema | None = None) -> pa.Table:
    with pa.input_stream(path) as stream:
        try:
            cells = json.read_json(
                stream, json.ReadOptions(block_size=_LONGEST_RECORD), json.ParseOptions(schema)
            )
            cells.validate(full=True)
        except pa.ArrowInvalid as error:
            raise InputError(
                f"{path} is not JSON Lines in UTF-8, with one object a line and one type for each "
                f"field: {error}"
            ) from error
    # Arrow takes text that looks like a date for a time, even if it is an id.
    dates = [
        (field.name, pa.string()) for field in cells.schema if pa.types.is_timestamp(field.type)
    ]
    return _read_json_lines(path, pa.schema(dates)) if dates else cells


def read_frame(frame: pd.DataFrame, given: LogOptions, remembered: LogOptions) -> Table:
    """Its rows are numbered from 0, as by ``iloc``. A named index counts as columns."""
    if levels := [name for name in frame.index.names if name is not None and name not in frame]:
        frame = frame.reset_index(levels)
    columns = [_from_python(column) for _, column in frame.items()]
    cells = pa.table(columns, names=[str(name) for name in frame.columns])
    return _unnested(Table("The DataFrame", cells, np.arange(len(frame))), given, remembered)


def read_lists(sessions: Sequence[Sequence[Any]]) -> Table:
    """A session's id, and its row in messages, is its position."""
    row = np.repeat(np.arange(len(sessions)), [len(session) for session in sessions])
    items = _from_python(pd.Series(chain.from_iterable(sessions), dtype=object))
    return Table("The lists", pa.table({"session_id": row, "item_id": items}), row)


def _from_python(column: pd.Series) -> pa.Array:
    if pd.api.types.infer_dtype(column, skipna=False) == "integer":
        column = column.infer_objects()  # Arrow alone would not try numbers without a sign.
    try:
        array = pa.array(column, from_pandas=True)
        if not isinstance(array.type, pa.BaseExtensionType):
            return array
    except (pa.ArrowException, OverflowError):  # Mixed types, or numbers of over 64 bits.
        pass
    return pa.array(column.astype(object).map(id_text, na_action="ignore"), from_pandas=True)


def _unnested(table: Table, *options: LogOptions) -> Table:
    """A row for each event, where a row was a session with its events in lists."""
    lists = [
        name
        for name, kind in zip(table.names, table.cells.schema.types, strict=True)
        if pa.types.is_list(kind) or pa.types.is_large_list(kind)
    ]
    plain_names = [name for name in table.names if name not in lists]
    if not lists or names_role("item", plain_names, *options):
        return table

    def fields(name: str) -> dict[str, pa.ChunkedArray]:
        values = pc.list_flatten(table.cells[name])
        if not pa.types.is_struct(values.type):
            return {name: values}
        return dict(zip(values.type.names, values.flatten(), strict=True))

    holder = next((n for n in lists if names_role("item", [*fields(n)], *options)), lists[0])
    lengths = pc.list_value_length(table.cells[holder]).fill_null(0)
    parent = np.repeat(np.arange(len(table.cells)), lengths.to_numpy())
    columns = {name: table.cells[name].take(parent) for name in plain_names}
    for name in lists:
        if pc.list_value_length(table.cells[name]).fill_null(0).equals(lengths):
            columns |= fields(name)
    return Table(table.source, pa.table(columns), table.row[parent])
