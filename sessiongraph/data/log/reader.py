"""``read_log``, the one way in for users' events."""

import functools
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from sessiongraph.data.events import Events
from sessiongraph.data.keys import combined, id_keys, numbered
from sessiongraph.data.log.cells import Part, choose_events, read_part, refuse_missing_types
from sessiongraph.data.log.columns import Roles, find_roles
from sessiongraph.data.log.formats import read_file, read_frame, read_lists
from sessiongraph.data.log.log import Log
from sessiongraph.data.log.options import LogOptions
from sessiongraph.data.log.table import Table
from sessiongraph.data.sessionise import sessionise
from sessiongraph.data.sessions import ANONYMOUS, Integers, ranges
from sessiongraph.errors import InputError

type Source = str | os.PathLike[str] | pd.DataFrame | Sequence[Any]
"""A file, a list of files, a DataFrame, or a list of sessions that are lists of item ids."""


def read_log(
    source: Source, given: LogOptions | None = None, remembered: LogOptions | None = None
) -> Log:
    """Reads a log and cuts it into sessions.

    Args:
        source: What to read. Several files make one log.
        given: Options that must fit the source.
        remembered: A model's options. Its columns and formats count where the source has them.

    Raises:
        InputError: Names the row and column of whatever is wrong, and the remedy.
    """
    given, remembered = given or LogOptions(), remembered or LogOptions()
    options = given.over(remembered)
    if is_sessions(source):  # They have no layout to describe.
        given, remembered = LogOptions(drop_incomplete=options.drop_incomplete), LogOptions()
    parts, notes, types = [], [], set()
    for table in _tables(source, given, remembered):
        if not len(table.cells):
            notes.append(f"{table.source} has no events.")
            continue
        roles = find_roles(table, given, remembered)
        notes.append(_describe(table, roles))
        if "event" in roles:
            types |= choose_events(table, roles["event"][0], options.events)
        parts.append(read_part(table, roles, given, remembered))
        notes += table.notes
    refuse_missing_types(given.events or (), types)
    parts = [part for part in parts if len(part.events)]
    if not parts:
        raise InputError(" ".join(["There is no event to read.", *notes]))

    events = functools.reduce(Events.followed_by, (part.events for part in parts))
    if is_sessions(source):
        events = replace(events, session=_content_keys(events, parts[0].ids["session"].to_numpy()))
    if given.session_gap is not None and events.time is None:
        raise InputError("--session-gap needs times. Name their column with --time-col.")
    ids = {role: _joined(parts, role) for role in events.columns if role in ("session", "user")}
    options = replace(options, time_format=parts[0].date_format or options.time_format)
    options = replace(options, min_user_events=None)  # A later file holds only part of a history.
    log = Log(events, sessionise(events, options.session_gap), ids, options, notes)
    return log if given.min_user_events is None else _active_users(log, given.min_user_events)


def is_sessions(source: object) -> bool:
    """Whether it is a list of sessions, not a file, a list of files or a DataFrame."""
    if isinstance(source, str | bytes) or not isinstance(source, Sequence | np.ndarray | pd.Series):
        return False
    return all(isinstance(session, list | tuple | np.ndarray | pd.Series) for session in source)


def _tables(source: Any, given: LogOptions, remembered: LogOptions) -> Iterator[Table]:
    if isinstance(source, pd.DataFrame):
        yield read_frame(source, given, remembered)
    elif is_sessions(source):
        yield read_lists(source)
    else:
        for path in source if isinstance(source, list | tuple) else [source]:
            if not isinstance(path, str | os.PathLike):
                raise InputError(
                    "A log is a path, a list of paths, a pandas DataFrame, or sessions as a list "
                    f"of lists of ids, but this is or holds a {type(path).__name__}."
                )
            yield read_file(Path(path).expanduser(), given, remembered)


def _active_users(log: Log, least: int) -> Log:
    sessions = log.clicks.sessions
    if sessions.user is None:
        raise InputError("--min-user-events needs a user column. Name one with --user-col.")
    user = sessions.user[sessions.click_session]
    number = pd.factorize(user)[0]
    keep = (np.bincount(number)[number] >= least) | (user == ANONYMOUS)
    if not keep.any():
        raise InputError(f"No user has {least:,} events. Lower --min-user-events.")
    log = log.select(keep)
    log = log.with_items_of(log.clicks)
    items = log.events.items.select(np.arange(log.clicks.sessions.num_items))
    note = f"--min-user-events removed {(~keep).sum():,} of {len(keep):,} rows."
    return replace(log, events=replace(log.events, items=items), notes=[*log.notes, note])


def _describe(table: Table, roles: Roles) -> str:
    def names(columns: Sequence[int]) -> str:
        return " + ".join(repr(table.names[column]) for column in columns)

    used = ", ".join(f"{role} {names(columns)}" for role, columns in roles.items())
    unused = sorted(set(range(len(table.names))).difference(*roles.values()))
    rest = f" Not used: {', '.join(names([n]) for n in unused)}." if unused else ""
    return f"{table.source}: {used}.{rest}"


def _content_keys(events: Events, position: Integers) -> Integers:
    """A list has no id but its clicks, so those are what tells a later update that it is old."""
    starts = np.flatnonzero(np.diff(position, prepend=-1))
    lengths = np.diff(starts, append=len(position))
    place = ranges(np.zeros_like(starts), lengths)
    clicks = combined(id_keys(events.items.ids)[events.item], place)
    return np.repeat(numbered(np.add.reduceat(clicks, starts)), lengths)


def _joined(parts: list[Part], role: str) -> pa.ChunkedArray:
    columns = [p.ids.get(role, pa.chunked_array([pa.nulls(len(p.events))])) for p in parts]
    if len({column.type for column in columns}) > 1:
        columns = [column.cast(pa.string()) for column in columns]
    return pa.chunked_array([chunk for column in columns for chunk in column.chunks])
