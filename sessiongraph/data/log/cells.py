"""From a table's cells to events."""

import difflib
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sessiongraph.data.events import Events
from sessiongraph.data.keys import text_keys
from sessiongraph.data.log.columns import Roles
from sessiongraph.data.log.options import LogOptions
from sessiongraph.data.log.table import Table, match_across_lines
from sessiongraph.data.log.times import UNREADABLE, read_numbers, read_times
from sessiongraph.data.sessions import ANONYMOUS, Flags, Integers
from sessiongraph.data.vocabulary import Vocabulary
from sessiongraph.errors import InputError

_ID_ROLES = ("item", "session", "user")
_NO_USER = pa.array(["", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "None", "\\N"])
_EXACT_FLOATS = {pa.float64(): 2**53, pa.float32(): 2**24}
_ROUNDED = r"^\d[.,]\d+[eE]\+\d\d$"
_ORDER_STEPS = 1000  # An order may have three decimals.


@dataclass(frozen=True)
class Part:
    """A table's events, the ``ids`` of their session and user, and the format of their dates."""

    events: Events
    ids: dict[str, pa.ChunkedArray]
    date_format: str | None


def choose_events(table: Table, column: int, wanted: tuple[str, ...] | None) -> set[str]:
    """Keeps the rows of the wanted types, in any letter case. Returns the types that it has."""
    kinds = table.cells.column(column).cast(pa.string()).fill_null("")
    counts = sorted(pc.value_counts(kinds).to_pylist(), key=lambda kind: -kind["counts"])
    listed = ", ".join(f"{kind['values']!r} {kind['counts']:,}" for kind in counts[:8])
    listed += f" and {len(counts) - 8:,} more" * (len(counts) > 8)
    if wanted:
        keep = pc.is_in(
            pc.utf8_lower(kinds), pa.array([kind.lower() for kind in wanted])
        ).to_numpy()
        table.notes.append(f"Event types: {listed}. --events removed {(~keep).sum():,} rows.")
        table.keep(keep)
    elif len(counts) > 1:
        table.notes.append(f"Event types: {listed}. All count; --events picks some.")
    return {kind["values"] for kind in counts}


def refuse_missing_types(wanted: tuple[str, ...], found: set[str]) -> None:
    """A type that no row has is most likely misspelt."""
    for kind in wanted:
        if kind.lower() not in map(str.lower, found):
            nearest = difflib.get_close_matches(kind, found, n=8, cutoff=0)
            raise InputError(
                f"--events names {kind!r}, but no event has that type. "
                f"The nearest are {', '.join(map(repr, nearest))}."
            )


def read_part(table: Table, roles: Roles, given: LogOptions, remembered: LogOptions) -> Part:
    """Reads the ids, times and orders, and refuses or drops the rows that lack one."""
    ids = {role: _ids(table, roles[role][0]) for role in roles if role in _ID_ROLES}
    numbers: dict[str, Integers] = {}
    missing = {role: _is_empty(column) for role, column in ids.items() if role != "user"}
    if "user" in ids:
        anonymous = pc.is_in(ids["user"].cast(pa.string()).fill_null(""), _NO_USER).to_numpy()
        numbers["user"] = np.where(anonymous, ANONYMOUS, text_keys(ids["user"]))
        if "session" not in ids:
            missing["user"] = anonymous
    if "session" in ids:
        numbers["session"] = text_keys(ids["session"])

    date_format = None
    if "time" in roles:
        columns = [_decoded(table, column) for column in roles["time"]]
        where = f"{table.source}, column {table.names[roles['time'][0]]!r}"
        times = read_times(columns, where, given, remembered)
        numbers["time"], date_format = times.nanoseconds, times.date
        missing["time"] = times.nanoseconds == UNREADABLE
        if times.unit:
            table.notes.append(f"Times count {times.unit} since 1970; --time-unit changes that.")
    if "order" in roles:
        whole, fraction = read_numbers(_decoded(table, roles["order"][0]))
        missing["order"] = (whole == UNREADABLE) | (np.abs(whole) >= 2**63 // _ORDER_STEPS)
        numbers["order"] = whole * _ORDER_STEPS + np.rint(fraction * _ORDER_STEPS).astype(np.int64)

    keep = _complete_rows(table, roles, missing, bool(given.over(remembered).drop_incomplete))
    if not keep.all():
        ids = {role: column.filter(keep) for role, column in ids.items()}
        numbers = {role: column[keep] for role, column in numbers.items()}
    encoded = ids.pop("item").dictionary_encode().combine_chunks()
    items, item = Vocabulary(encoded.dictionary.to_pylist()), encoded.indices.to_numpy()
    return Part(Events(items, item.astype(np.int64), **numbers), ids, date_format)


def _decoded(table: Table, number: int) -> pa.ChunkedArray:
    column = table.cells.column(number)
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if pa.types.is_nested(column.type):
        raise InputError(
            f"{table.source}, column {table.names[number]!r} holds {column.type}, "
            "where one value is needed. Name another column."
        )
    return column


def _ids(table: Table, number: int) -> pa.ChunkedArray:
    """A column as text or as whole numbers."""
    column = _decoded(table, number)
    if pa.types.is_integer(column.type):
        return column
    if column.type in _EXACT_FLOATS:  # What pandas makes of whole numbers with a gap among them.
        values = column.to_numpy()
        inexact = (np.abs(values) >= _EXACT_FLOATS[column.type]) | (
            np.abs(values - np.rint(values)) > 0
        )
        if inexact.any():
            raise InputError(
                f"{table.place(inexact, [number])} holds {values[inexact][0]}, a floating-point "
                "number, which may have lost digits. Store the ids as text."
            )
        return pa.chunked_array([pa.array(values, from_pandas=True).cast(pa.int64())])
    column = column.cast(pa.string())
    rounded = pc.match_substring_regex(column[:1000], _ROUNDED).fill_null(False).to_numpy()
    if rounded.any():
        raise InputError(
            f"{table.place(rounded, [number])} holds {column[int(rounded.argmax())]}, an id that "
            "a spreadsheet has rounded. Export the log again, with the ids as text."
        )
    if (broken := match_across_lines(column, r"[\r\n]")).any():
        raise InputError(
            f"{table.place(broken, [number])} has a line break inside an id. "
            "Look for a stray quote."
        )
    return column


def _is_empty(ids: pa.ChunkedArray) -> Flags:
    if pa.types.is_integer(ids.type):
        return ids.is_null().to_numpy()
    return pc.equal(ids, "").fill_null(True).to_numpy()


def _complete_rows(table: Table, roles: Roles, missing: dict[str, Flags], drop: bool) -> Flags:
    keep = np.ones(len(table.cells), np.bool_)
    for role, flags in missing.items():
        if not (count := int((flags & keep).sum())):
            continue
        problem = f"no readable {role}" if role in ("time", "order") else f"no {role}"
        if not drop:
            cells = [table.cells.column(n)[int(flags.argmax())].as_py() for n in roles[role]]
            formats = " --time-format or --time-unit says how times are written." * (role == "time")
            raise InputError(
                f"{table.place(flags, roles[role])} has {problem}: "
                f"{', '.join(map(repr, cells))}. Rows like it: {count:,} of {len(flags):,}. "
                f"--drop-incomplete drops and counts them.{formats}"
            )
        table.notes.append(f"--drop-incomplete removed {count:,} rows with {problem}.")
        keep &= ~flags
    return keep
