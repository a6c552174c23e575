"""Which column plays which role."""

import difflib
import re
from collections.abc import Sequence

import pyarrow as pa

from sessiongraph.data.log.options import NO_COLUMN, LogOptions
from sessiongraph.data.log.table import Table
from sessiongraph.errors import InputError

Roles = dict[str, tuple[int, ...]]
"""The numbers of each role's columns. Only the time can have several."""

# Patterns for headers, as `plain` leaves them.
_USUAL = {
    "session": r"(user)?session(id|key)?|visitid",
    "user": r"(user|visitor|customer)(id)?|clientid|uid",
    "item": r"(item|product|article|sku)(id)?|(movie|track|song|video|content|venue|poi)id|aid",
    "time": r"(event|click)?(timestamp(s|ms|us|ns|utc)?|datetime|time|date)|ts|createdat|unixtime",
    "order": r"(?!)",
    "event": r"(event|action|behaviou?r|interaction)(type)?|eventname|type",
}


def plain(name: str) -> str:
    """A header without its case, its punctuation and a RecBole type."""
    return re.sub(r":(token|float)(_seq)?$|[\W_]", "", name.strip().casefold())


def names_role(role: str, names: Sequence[str], *options: LogOptions) -> bool:
    """Whether a row with these cells would be a header that has a column for the role."""
    named = {plain(name) for each in options for name in each.columns(role) if not name.isdecimal()}
    return bool(_usual(role, names) or named.intersection(map(plain, names)) - {""})


def find_roles(table: Table, given: LogOptions, remembered: LogOptions) -> Roles:
    """A role gets the columns given, else those remembered if they are there, else the usual."""
    roles = {role: _given(table, role, given.columns(role)) for role in _USUAL}
    for role in _USUAL:
        names = remembered.columns(role)
        if not given.columns(role) and names and names != (NO_COLUMN,):
            found = [_find(table, name, by_number=not table.has_header) for name in names]
            roles[role] = tuple(matches[0] for matches in found) if all(found) else ()
    options = given.over(remembered)
    for role in _USUAL:
        if not roles[role] and options.columns(role) != (NO_COLUMN,):
            taken = {column for columns in roles.values() for column in columns}
            roles[role] = _recognised(table, role, taken, needed=bool(options.events))

    if not roles["item"]:
        raise _ask(table, "has no column that is clearly the item", "--item-col")
    if not (roles["session"] or roles["user"]):
        raise _ask(table, "has no session or user column", "--session-col or --user-col")
    if given.events and not roles["event"]:
        raise _ask(table, "has no column of event types for --events", "--event-col")
    if roles["item"] in (roles["session"], roles["user"]):
        raise _ask(table, "cannot have one column for both who clicks and what", "--item-col")
    return {role: columns for role, columns in roles.items() if columns}


def _given(table: Table, role: str, names: Sequence[str]) -> tuple[int, ...]:
    if names == (NO_COLUMN,):
        return ()
    columns = []
    for name in names:
        matches = _find(table, name, by_number=True)
        if len(matches) > 1:
            raise _ask(table, f"has several columns {name!r}", f"--{role}-col and its number")
        if not matches:
            nearest = difflib.get_close_matches(name, table.names, n=1)
            hint = f" (did you mean {nearest[0]!r}?)" if nearest else ""
            raise _ask(table, f"has no column {name!r}{hint}", f"--{role}-col")
        columns += matches
    return tuple(columns)


def _find(table: Table, name: str, by_number: bool) -> list[int]:
    for form in str, plain:
        if matches := [n for n, header in enumerate(table.names) if form(header) == form(name)]:
            return matches
    return [int(name)] if by_number and name.isdecimal() and int(name) < len(table.names) else []


def _recognised(table: Table, role: str, taken: set[int], needed: bool) -> tuple[int, ...]:
    found = _usual(role, table.names)
    if role == "time" and not found:
        found = [
            n for n, kind in enumerate(table.cells.schema.types) if pa.types.is_timestamp(kind)
        ]
    found = [column for column in found if column not in taken]
    if len(found) <= 1:
        return tuple(found)
    if role == "event" and not needed:
        return ()
    names = " or ".join(repr(table.names[column]) for column in found)
    twice = " (twice for a date and a clock)" if role == "time" else ""
    raise _ask(table, f"could have its {role} in {names}", f"--{role}-col{twice}")


def _usual(role: str, names: Sequence[str]) -> list[int]:
    return [n for n, name in enumerate(names) if re.fullmatch(_USUAL[role], plain(name))]


def _ask(table: Table, problem: str, flag: str) -> InputError:
    return InputError(f"{table.source} {problem}. Name one with {flag}. It has:{table.listing()}")
