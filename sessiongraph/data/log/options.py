"""The reader's options."""

import codecs
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, replace
from datetime import timedelta
from typing import Any, Self

from sessiongraph.errors import InputError, unknown_name

NO_COLUMN = "none"
SPREADSHEET_DAYS = "excel"
NANOSECONDS = {"ns": 1, "us": 10**3, "ms": 10**6, "s": 10**9} | {
    unit: seconds * 10**9 for unit, seconds in {"m": 60, "h": 3600, "d": 86_400}.items()
}
_DURATION = re.compile(r"(\d+\.?\d*) *(s|sec|second|m|min|minute|h|hour|d|day|)(?:(?<=\w{3})s)?")


@dataclass(frozen=True)
class LogOptions:
    """How to read a log. ``None`` leaves the choice to the reader.

    A column is given by its header, by its number from 0, or as ``"none"``.

    Attributes:
        session_col: The session's id.
        item_col: The item's id.
        user_col: The user's id.
        time_col: The time. Several columns are a date and a clock, or a year, a month and so on.
        order_col: A number that orders the clicks of a session.
        event_col: The type of the event.
        events: The types that count. By default all do.
        session_gap: The idle seconds that end a session, given as seconds or as in ``"30m"``.
        time_format: A ``strptime`` format for times in text.
        time_unit: What times that are numbers count: ns, us, ms, s, m, h or d since 1970, or
            excel, for days as spreadsheets count them.
        drop_incomplete: Whether rows with an empty id or an unreadable time are dropped.
        delimiter: What parts the cells of a text file.
        encoding: That of a text file. By default it is UTF-8.
        quotes: Whether a double quote encloses a cell. By default it does.
        min_user_events: Users with fewer events are left out of the whole log.
        min_item_count: Training leaves out items with fewer events.
        min_session_length: Training then leaves out sessions with fewer events.
    """

    session_col: str | None = None
    item_col: str | None = None
    user_col: str | None = None
    time_col: tuple[str, ...] | None = None
    order_col: str | None = None
    event_col: str | None = None
    events: tuple[str, ...] | None = None
    session_gap: float | None = None
    time_format: str | None = None
    time_unit: str | None = None
    drop_incomplete: bool | None = None
    delimiter: str | None = None
    encoding: str | None = None
    quotes: bool | None = None
    min_user_events: int | None = None
    min_item_count: int | None = None
    min_session_length: int | None = None

    @classmethod
    def parse(cls, keywords: Mapping[str, Any]) -> Self:
        """Checks options as users give them, and brings them into one form."""
        names, options = [field.name for field in fields(cls)], {}
        for name, value in keywords.items():
            if name not in names:
                raise unknown_name("option", name, names)
            if value is not None and value != ():
                options[name] = _PARSERS.get(name, str)(value)
        return cls(**options)

    @property
    def given(self) -> dict[str, Any]:
        """The options that are set."""
        return {name: value for name, value in asdict(self).items() if value is not None}

    def over(self, remembered: Self) -> Self:
        """These options, and the remembered ones where these are not set."""
        return replace(remembered, **self.given)

    def columns(self, role: str) -> tuple[str, ...]:
        """The columns named for a role."""
        named = getattr(self, f"{role}_col")
        return (named,) if isinstance(named, str) else named or ()


def _several(value: Any) -> tuple[str, ...]:
    return tuple(map(str, value if isinstance(value, list | tuple | set) else [value]))


def _event_types(value: Any) -> tuple[str, ...]:
    return tuple(sorted(kind.strip() for text in _several(value) for kind in text.split(",")))


def _seconds(value: Any) -> float:
    if isinstance(value, timedelta):
        value = value.total_seconds()
    if not (match := _DURATION.fullmatch(str(value).strip().lower())):
        raise InputError(f"--session-gap must be a time such as 90s, 30m, 2h or 1d, not {value!r}.")
    return float(match[1]) * NANOSECONDS[match[2][:1] or "s"] / 1e9


def _unit(value: Any) -> str:
    if value not in (units := [*NANOSECONDS, SPREADSHEET_DAYS]):
        raise unknown_name("time unit", str(value), units)
    return value


def _delimiter(value: Any) -> str:
    delimiter = {"tab": "\t", "\\t": "\t", "space": " "}.get(value, str(value))
    if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n\0':
        raise InputError(f"--delimiter must be one ASCII character, tab or space, not {value!r}.")
    return delimiter


def _encoding(value: Any) -> str:
    try:
        "".encode(value)
    except LookupError:
        raise InputError(f"Unknown --encoding {value!r}. Try cp1252, latin-1 or utf-16.") from None
    return codecs.lookup(value).name


def _count(value: Any) -> int:
    if not str(value).isdecimal():
        raise InputError(f"A filter's least count must be a whole number, not {value!r}.")
    return int(value)


_PARSERS: dict[str, Any] = {
    "time_col": _several,
    "events": _event_types,
    "session_gap": _seconds,
    "time_unit": _unit,
    "drop_incomplete": bool,
    "delimiter": _delimiter,
    "encoding": _encoding,
    "quotes": bool,
    "min_user_events": _count,
    "min_item_count": _count,
    "min_session_length": _count,
}
