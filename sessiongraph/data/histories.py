"""What each example's user has done so far, across sessions."""

from dataclasses import dataclass
from typing import Self
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from sessiongraph.data.sessions import ANONYMOUS, Flags, Integers, Sessions, offsets


@dataclass(frozen=True, eq=False)
class Timeline:
    """Clicks user by user, and each user's in the order of time.

    An anonymous session is a user of its own. Where a user's sessions overlap, each switch between
    them ends one, so that no earlier session holds a later click.

    Attributes:
        sessions: The clicks in that order.
        origin: Where each of them came from.
        place: Where each of the original clicks went.
        owner: The number of each original session's user.
        user_ptr: The offset of each user's first click, then the number of clicks.
    """

    sessions: Sessions
    origin: Integers
    place: Integers
    owner: Integers
    user_ptr: Integers

    @classmethod
    def of(cls, sessions: Sessions) -> "Timeline":
        """It is built once, and kept for as long as the sessions are."""
        if sessions not in _timelines:
            _timelines[sessions] = cls._build(sessions)
        return _timelines[sessions]

    @classmethod
    def _build(cls, sessions: Sessions) -> Self:
        user, session = sessions.user_keys, sessions.click_session
        owner = pd.factorize(user)[0]
        owner = np.where(user == ANONYMOUS, len(user) + np.arange(len(user)), owner)
        time = sessions.time
        if time is not None and (np.diff(time) < 0)[np.diff(session) == 0].any():
            time = pd.Series(time).groupby(session).cummax().to_numpy()  # An order column wins.
        order = np.lexsort([owner[session]] if time is None else [time, owner[session]])
        place = np.empty_like(order)
        place[order] = np.arange(len(order))
        ptr = np.flatnonzero(np.diff(session[order], prepend=-1, append=-2))
        users, times = user[session[order[ptr[:-1]]]], None if time is None else time[order]
        user_ptr = offsets(np.bincount(owner[session], minlength=2 * len(user)))
        return cls(Sessions(sessions.item[order], ptr, users, times), order, place, owner, user_ptr)


_timelines: WeakKeyDictionary[Sessions, Timeline] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Histories:
    """History ``e`` is ``sessions.item[start[e]:stop[e]]``: all that its user has clicked so far.

    Attributes:
        sessions: Those of the :class:`Timeline`.
        start: The offset of the user's first click.
        stop: The offset just past their latest one.
        session: The current session. The user's earlier ones lie right before it.
        user: The user's key.
        opened: When the current session began, where the data has times.
    """

    sessions: Sessions
    start: Integers
    stop: Integers
    session: Integers
    user: Integers
    opened: Integers | None

    @classmethod
    def before(cls, sessions: Sessions, session: Integers, stop: Integers, now: int | None) -> Self:
        """The histories up to these offsets of these sessions. An empty session begins ``now``."""
        timeline = Timeline.of(sessions)
        ordered, owner = timeline.sessions, timeline.owner[session]
        begun, filled = (
            stop > sessions.ptr[session],
            sessions.ptr[session + 1] > sessions.ptr[session],
        )
        end = timeline.user_ptr[owner + 1]
        end[filled] = timeline.place[(stop - begun)[filled]] + begun[filled]
        current, opened = np.searchsorted(ordered.ptr, end) - begun, None
        if ordered.time is not None:
            opened = np.full(len(session), now or 0)
            opened[filled] = ordered.time[ordered.ptr[current[filled]]]
        user = sessions.user[session] if sessions.user is not None else np.full_like(end, ANONYMOUS)
        return cls(ordered, timeline.user_ptr[owner], end, current, user, opened)

    @property
    def session_start(self) -> Integers:
        """The offset of the current session's first click."""
        return self.sessions.ptr[self.session]

    @property
    def first_session(self) -> Integers:
        """The user's first session."""
        return np.searchsorted(self.sessions.ptr, self.start)

    @property
    def begun(self) -> Flags:
        """Whether the current session has a click yet."""
        return self.stop > self.session_start
