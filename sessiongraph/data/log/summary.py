"""What the reader understood, in words."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from sessiongraph.data.log.log import Log
from sessiongraph.data.sessionise import gap_seconds, group_events
from sessiongraph.data.sessions import ANONYMOUS


def summarise(log: Log) -> str:
    """The counts, then the columns, the time span and whatever deserves a second look."""
    events, sessions = log.events, log.clicks.sessions
    counts = {"events": len(events), "sessions": len(sessions), "items": len(events.items)}
    if sessions.user is not None:
        counts["users"] = len(pd.unique(sessions.user[sessions.user != ANONYMOUS]))
    title = "Read " + ", ".join(f"{count:,} {name}" for name, count in counts.items()) + "."
    return "\n  ".join([title, *dict.fromkeys(log.notes), *_on_time(log), *_on_sessions(log)])


def format_time(nanoseconds: int | np.integer) -> str:
    """To the second."""
    return f"{pd.Timestamp(nanoseconds):%Y-%m-%d %H:%M:%S}"


def _on_time(log: Log) -> Iterator[str]:
    sessions = log.clicks.sessions
    if sessions.time is None:
        yield "No time column, so the order of the rows stands for time; --time-col names one."
        return
    yield f"From {format_time(sessions.time.min())} to {format_time(sessions.time.max())} UTC."
    ties = np.diff(sessions.time) == 0
    ties[sessions.ptr[1:-1] - 1] = False
    share = ties.sum() / max(len(sessions.time) - len(sessions), 1)
    if share > 0.5 and log.events.order is None:
        yield (
            f"{share:.0%} of a session's clicks tie on time with the one before, and keep the "
            "order of their rows. If a column orders them, pass --order-col."
        )


def _on_sessions(log: Log) -> Iterator[str]:
    events, sessions, gap = log.events, log.clicks.sessions, log.options.session_gap
    if events.session is None and events.time is None:
        yield "No sessions and no times, so each user's events are one session."
    elif events.time is not None and (events.session is None or gap is not None):
        seconds = gap_seconds(gap)
        idle = f"{seconds / 60:g} minutes" if seconds > 60 else f"{seconds:g} seconds"
        yield f"A session ends after {idle} with no event; --session-gap changes that."
    if sessions.user is not None and (anonymous := (sessions.user == ANONYMOUS).sum()):
        yield f"{anonymous:,} sessions ({anonymous / len(sessions):.0%}) are anonymous."
    if events.session is None or events.user is None:
        return
    group, user = group_events(events)
    if group.max() >= len(pd.unique(events.session)):
        yield "Session ids recur under several users, so a session is a user and an id."
    elif strays := ((events.user != user) & (events.user != ANONYMOUS)).sum():
        yield f"{strays:,} events name another user than their session's first, and stay in it."
