"""Next-item examples, as offsets into sessions."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sessiongraph.data.histories import Histories, Timeline
from sessiongraph.data.sessions import (
    ANONYMOUS,
    UNKNOWN,
    Flags,
    Integers,
    Sessions,
    offsets,
    ranges,
)


@dataclass(frozen=True, eq=False)
class Examples:
    """Example ``e`` is the prefix ``sessions.item[start[e]:stop[e]]`` and the item that followed.

    Indexing with a slice, row numbers or flags gives those examples, over the same sessions.

    Attributes:
        sessions: The clicks that the offsets point into.
        session: The session of each example.
        stop: The offset just past each prefix's last click. A prefix may be empty.
        label: The next item, or ``UNKNOWN``.
        by_user: Whether every model sees the user's latest clicks, and not just the session's.
        now: When the sessions begin that have no click yet.
        user: Who each example's user is, where the sessions' keys only tell histories apart.
    """

    sessions: Sessions
    session: Integers
    stop: Integers
    label: Integers
    by_user: bool = False
    now: int | None = None
    user: Integers | None = None

    @classmethod
    def from_sessions(
        cls, sessions: Sessions, *, min_length: int = 1, by_user: bool = False
    ) -> Self:
        """One example for every click that has at least ``min_length`` clicks before it.

        Those are its session's clicks, or with ``by_user`` its user's.
        """
        stop = np.arange(len(sessions.item))
        every = cls(sessions, sessions.click_session, stop, sessions.item, by_user)
        return every.with_clicks_seen(min_length)

    def __len__(self) -> int:
        return len(self.stop)

    def __getitem__(self, rows: slice | Integers | Flags) -> Self:
        parts = self.session[rows], self.stop[rows], self.label[rows]
        user = None if self.user is None else self.user[rows]
        return type(self)(self.sessions, *parts, self.by_user, self.now, user)

    @property
    def start(self) -> Integers:
        """The offset of each prefix's first click."""
        return self.sessions.ptr[self.session]

    @property
    def histories(self) -> Histories:
        """All that each example's user has clicked before it."""
        histories = Histories.before(self.sessions, self.session, self.stop, self.now)
        return histories if self.user is None else replace(histories, user=self.user)

    @property
    def seen(self) -> Self | Histories:
        """The clicks that a model sees which knows nothing of users."""
        return self.histories if self.by_user else self

    def with_clicks_seen(self, least: int) -> Self:
        """The examples that see at least so many clicks."""
        seen = self.seen
        return self[seen.stop - seen.start >= least]

    def after(self, past: Sessions) -> Self:
        """The same examples, with earlier sessions that may be their users'."""
        if self.sessions.user is None or past.user is None or not len(past):
            return self
        now = self.now or (0 if past.time is None else int(past.time.max()))
        session, stop = self.session + len(past), self.stop + len(past.item)
        return replace(
            self, sessions=past.followed_by(self.sessions, now), session=session, stop=stop
        )

    def continued(self) -> Self:
        """The same examples, but one with an empty prefix goes on from its user's latest click."""
        if self.by_user or (self.stop > self.start).all():
            return self
        histories, session, stop = self.histories, self.session.copy(), self.stop.copy()
        moved = (self.stop == self.start) & (histories.stop > histories.start)
        click = Timeline.of(self.sessions).origin[histories.stop[moved] - 1]
        session[moved], stop[moved] = (
            np.searchsorted(self.sessions.ptr, click, "right") - 1,
            click + 1,
        )
        return replace(self, session=session, stop=stop)

    def with_first_clicks(self) -> Self:
        """These examples, and one for the first click of each user's session that begins here."""
        if self.by_user:
            return self
        sessions = self.sessions
        opened = self.session[self.stop == self.start + 1]
        opened = opened[sessions.user_keys[opened] != ANONYMOUS]
        stop = np.concatenate([self.stop, sessions.ptr[opened]])
        session = np.concatenate([self.session, opened])
        return replace(self, session=session, stop=stop, label=sessions.item[stop])

    def select_sessions(self, keep: Flags) -> Self:
        """The examples of the flagged sessions, over those sessions alone."""
        kept = self[keep[self.session]]
        stop = offsets(np.repeat(keep, self.sessions.lengths))[kept.stop]
        sessions = self.sessions.select(keep)
        return replace(kept, sessions=sessions, session=offsets(keep)[kept.session], stop=stop)

    def select_clicks(self, keep: Flags) -> Self:
        """The same examples without the other clicks, which can leave a prefix empty."""
        sessions = self.sessions.select_clicks(keep)
        return replace(self, sessions=sessions, stop=offsets(keep)[self.stop])

    def restrict_to(self, known: Flags) -> Self:
        """The same examples as a model sees them that knows only the flagged items.

        Other clicks are skipped, and other labels become ``UNKNOWN``.
        """
        keep = _is_known(self.sessions.item, known)
        label = np.where(_is_known(self.label, known), self.label, UNKNOWN)
        return replace(self if keep.all() else self.select_clicks(keep), label=label)


def clicks_of(prefixes: Examples | Histories) -> tuple[Integers, Integers]:
    """The row and the item of each click in these prefixes."""
    lengths = prefixes.stop - prefixes.start
    item = prefixes.sessions.item[ranges(prefixes.start, lengths)]
    return np.arange(len(lengths)).repeat(lengths), item


def _is_known(item: Integers, known: Flags) -> Flags:
    return (item >= 0) & (item < len(known)) & known.take(item, mode="clip")
