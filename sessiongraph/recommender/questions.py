"""The sessions that a user wants answers for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from sessiongraph.data import UNKNOWN, Examples, Sessions
from sessiongraph.data.keys import id_keys
from sessiongraph.data.log import Log, LogOptions
from sessiongraph.data.log.times import UNREADABLE, read_times
from sessiongraph.data.sessionise import gap_seconds, group_events
from sessiongraph.data.sessions import ANONYMOUS, Integers, offsets
from sessiongraph.errors import InputError
from sessiongraph.recommender.trained import Trained


@dataclass(frozen=True)
class Questions:
    """An example after the last click of each session, and the id columns that tell them apart."""

    examples: Examples
    ids: dict[str, Any]

    def table(self, rows: Integers, columns: dict[str, Any]) -> pd.DataFrame:
        """Answers to these questions, between their first id column and any other."""
        lead, *others = ((name, ids.take(rows)) for name, ids in self.ids.items())
        names, arrays = zip(lead, *columns.items(), *others, strict=True)
        frame = pd.DataFrame(dict(enumerate(arrays)), pd.RangeIndex(len(rows)), copy=False)
        frame.columns = _header(names).view()
        return frame


@cache
def _header(names: tuple[str, ...]) -> pd.Index:
    """An index of text takes as long to make as the rest of a small frame."""
    return pd.Index(names)


def from_lists(
    lists: Sequence[Sequence[object]], users: list[object] | None, at: int | None, trained: Trained
) -> Questions:
    """A session's id is its position. Each list is a session that begins ``at``."""
    ptr, position = offsets([len(clicks) for clicks in lists]), np.arange(len(lists))
    sessions = Sessions(trained.items.encode(chain.from_iterable(lists)), ptr)
    examples, ids = _after(sessions, position, at), {"session_id": position}
    if users is None:
        return Questions(examples, ids)
    if len(users) != len(lists):
        raise InputError(f"Give one user for each session, not {len(users)} for {len(lists)}.")
    if trained.reads_pasts:
        # Each list has its own copy of the past, so that one user's lists do not see each other.
        keys, copy = id_keys(users), position + 1
        examples = replace(
            examples, sessions=replace(sessions, user=copy), user=keys, by_user=trained.by_user
        )
        examples = trained.pasts.before(examples, trained.pasts.of(keys, at, names=copy))
    return Questions(examples, ids | {"user_id": pd.Index(users).array})


def from_log(log: Log, at: int | None, trained: Trained) -> Questions:
    """Each session id, or each user of a log with no sessions, in the order of their first rows."""
    clicks = log.clicks_in(trained.items)
    first_rows = clicks.row[clicks.sessions.ptr[:-1]]
    group = group_events(log.events)[0]
    latest = pd.Series(np.arange(len(first_rows))).groupby(group[first_rows]).max().to_numpy()
    rows = first_rows[latest]
    roles = [log.owner_role]
    if len(pd.unique(log.events.owner[rows])) < len(rows):  # One session id under several users.
        roles.append("user")
    examples = replace(_after(clicks.sessions, latest, at), by_user=trained.by_user)
    if trained.reads_pasts:
        examples = trained.pasts.around(examples, log.events)
    return Questions(
        _renewed(examples, at, trained), {f"{r}_id": log.ids_of(r, rows) for r in roles}
    )


def from_users(users: list[object], at: int | None, trained: Trained) -> Questions:
    """Each user's latest learned session. An unknown user gets an empty one."""
    trained.require_history("Recommending by user")
    keys = id_keys(users)
    past = trained.pasts.of(np.unique(keys), at)
    sessions = _empty(keys).followed_by(past, 0)
    sessions = replace(sessions, time=None) if past.time is None else sessions
    latest = dict(zip(sessions.user_keys.tolist(), range(len(sessions)), strict=True))
    chosen = np.array([latest[key] for key in keys.tolist()], np.int64)
    examples = replace(_after(sessions, chosen, at), by_user=trained.by_user)
    return Questions(_renewed(examples, at, trained), {"user_id": pd.Index(users).array})


def parse_time(at: object, options: LogOptions) -> int | None:
    """The time of a request, read as the model's log would be."""
    if at is None:
        return None
    column = pa.chunked_array([[str(at)]])
    time = int(read_times([column], "--at", LogOptions(), options).nanoseconds[0])
    if time == UNREADABLE:
        raise InputError(f"--at must be a time such as 2027-01-04T10:00, but is {at!r}.")
    return time


def _renewed(examples: Examples, at: int | None, trained: Trained) -> Examples:
    """Begins a new session for each user who has been idle for longer than the gap."""
    sessions = examples.sessions
    if at is None or sessions.time is None or sessions.user is None or not trained.reads_pasts:
        return examples
    gap = gap_seconds(trained.options.session_gap)
    user = sessions.user[examples.session]
    idle = np.flatnonzero((examples.stop > examples.start) & (user != ANONYMOUS))
    idle = idle[at - sessions.time[examples.stop[idle] - 1] > gap * 1e9]
    session = examples.session.copy()
    session[idle] = len(sessions) + np.arange(len(idle))
    renewed = _after(sessions.followed_by(_empty(user[idle]), at), session, at)
    return replace(renewed, by_user=examples.by_user)


def _empty(users: Integers) -> Sessions:
    nothing = np.zeros(0, np.int64)
    return Sessions(nothing, np.zeros(len(users) + 1, np.int64), users, nothing)


def _after(sessions: Sessions, chosen: Integers, at: int | None) -> Examples:
    return Examples(
        sessions, chosen, sessions.ptr[chosen + 1], np.full(len(chosen), UNKNOWN), now=at
    )
