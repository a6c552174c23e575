"""The sessions that a user wants answers for."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from sessiongraph.data import UNKNOWN, Examples, Sessions
from sessiongraph.data.keys import text_keys
from sessiongraph.data.log import Log
from sessiongraph.data.sessionise import group_events, sessionise
from sessiongraph.data.sessions import Integers, offsets
from sessiongraph.data.vocabulary import Vocabulary, id_text
from sessiongraph.recommender.trained import Trained


@dataclass(frozen=True)
class Questions:
    """An example after the last click of each session, and the id columns that tell them apart."""

    examples: Examples
    ids: dict[str, Any]


def from_lists(lists: Sequence[Sequence[object]], items: Vocabulary) -> Questions:
    """A session's id is its position."""
    ptr = offsets([len(clicks) for clicks in lists])
    sessions, position = (
        Sessions(items.encode(chain.from_iterable(lists)), ptr),
        np.arange(len(lists)),
    )
    return Questions(_after(sessions, position), {"session_id": position})


def from_log(log: Log, items: Vocabulary) -> Questions:
    """Each session id, or each user of a log with no sessions, in the order of their first rows."""
    clicks = log.clicks.numbered_as(log.events.renumbered(items))
    first_rows = clicks.row[clicks.sessions.ptr[:-1]]
    group = group_events(log.events)[0]
    latest = pd.Series(np.arange(len(first_rows))).groupby(group[first_rows]).max().to_numpy()
    rows = first_rows[latest]
    roles = ["session"] if "session" in log.ids else ["user"]
    if len(pd.unique(log.events.owner[rows])) < len(rows):  # One session id under several users.
        roles.append("user")
    return Questions(
        _after(clicks.sessions, latest), {f"{r}_id": log.ids_of(r, rows) for r in roles}
    )


def from_users(users: Sequence[object], trained: Trained) -> Questions:
    """Each user's latest learned session. An unknown user gets an empty one."""
    history = trained.require_history("Recommending by user")
    keys = text_keys(pa.array([id_text(user) for user in users], pa.string()))
    item, start, stop = history.item[:0], np.zeros_like(keys), np.zeros_like(keys)
    if history.user is not None and (theirs := np.isin(history.user, keys)).any():
        theirs = np.isin(history.owner, history.owner[theirs])  # With clicks before a log-in.
        events = history[theirs]
        clicks = sessionise(events, trained.options.session_gap)
        item, ptr, user = clicks.sessions.item, clicks.sessions.ptr, group_events(events)[1]
        assert user is not None
        latest = dict(zip(user[clicks.row[ptr[:-1]]], pairwise(ptr), strict=True))
        start, stop = np.array([latest.get(key, (0, 0)) for key in keys]).T
    examples = Examples(
        Sessions(item, offsets([len(item)])), start, stop, np.full_like(keys, UNKNOWN)
    )
    return Questions(examples, {"user_id": pd.Index(users).array})


def _after(sessions: Sessions, chosen: Integers) -> Examples:
    start, stop = sessions.ptr[chosen], sessions.ptr[chosen + 1]
    return Examples(sessions, start, stop, np.full(len(chosen), UNKNOWN))
