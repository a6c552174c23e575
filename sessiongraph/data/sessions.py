"""Sessions as flat arrays with offsets."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]

UNKNOWN = -1
"""Stands for an item or a label that is missing or outside the catalogue."""

ANONYMOUS = 0
"""The key of a missing user."""


def offsets(lengths: ArrayLike) -> Integers:
    """Where runs of these lengths start when laid end to end, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def ranges(start: Integers, lengths: Integers) -> Integers:
    """``range(start, start + length)`` for each pair, laid end to end."""
    ptr = offsets(lengths)
    return np.arange(ptr[-1]) + np.repeat(start - ptr[:-1], lengths)


@dataclass(frozen=True, eq=False)
class Sessions:
    """Sessions laid end to end, oldest first. Session ``s`` is ``item[ptr[s]:ptr[s + 1]]``.

    Attributes:
        item: The item of each click, numbered from 0.
        ptr: The offset of each session's first click, then the number of clicks.
        user: The key of each session's user, or ``ANONYMOUS``, where the data has users.
        time: The time of each click in nanoseconds since 1970, where the data has times.
    """

    item: Integers
    ptr: Integers
    user: Integers | None = None
    time: Integers | None = None

    @classmethod
    def from_lists(cls, sessions: Sequence[Sequence[int]]) -> Self:
        """Flattens lists of item numbers."""
        item = np.fromiter(chain.from_iterable(sessions), dtype=np.int64)
        return cls(item, offsets([len(session) for session in sessions]))

    def __len__(self) -> int:
        return len(self.ptr) - 1

    @property
    def lengths(self) -> Integers:
        """The number of clicks in each session."""
        return np.diff(self.ptr)

    @property
    def num_items(self) -> int:
        """The size of the smallest catalogue that holds every click."""
        return int(self.item.max(initial=-1)) + 1

    @property
    def click_session(self) -> Integers:
        """The session of each click."""
        return np.repeat(np.arange(len(self)), self.lengths)

    @property
    def user_keys(self) -> Integers:
        """The key of each session's user, also where the data has none."""
        return np.full(len(self), ANONYMOUS) if self.user is None else self.user

    def select(self, keep: Flags | Integers) -> Self:
        """The sessions with these flags or numbers."""
        start = self.ptr[:-1][keep]
        lengths = self.ptr[1:][keep] - start
        clicks = ranges(start, lengths)
        user = None if self.user is None else self.user[keep]
        time = None if self.time is None else self.time[clicks]
        return type(self)(self.item[clicks], offsets(lengths), user, time)

    def followed_by(self, later: Self, now: int) -> Self:
        """These sessions, then the later ones. If only these have times, those get ``now``."""
        time = self.time
        if time is not None:
            later_time = np.full_like(later.item, now) if later.time is None else later.time
            time = np.concatenate([time, later_time])
        ptr = np.concatenate([self.ptr[:-1], later.ptr + len(self.item)])
        user = np.concatenate([self.user_keys, later.user_keys])
        return type(self)(np.concatenate([self.item, later.item]), ptr, user, time)

    def select_clicks(self, keep: Flags) -> Self:
        """The same sessions with only the clicks flagged in ``keep``. Some may end up empty."""
        time = None if self.time is None else self.time[keep]
        return replace(self, item=self.item[keep], ptr=offsets(keep)[self.ptr], time=time)
