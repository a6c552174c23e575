"""Next-item examples, as offsets into sessions."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sessiongraph.data.sessions import UNKNOWN, Flags, Integers, Sessions, offsets


@dataclass(frozen=True, eq=False)
class Examples:
    """Example ``e`` is the prefix ``sessions.item[start[e]:stop[e]]`` and the item that followed.

    Indexing with a slice, row numbers or flags gives those examples, over the same sessions.

    Attributes:
        sessions: The clicks that the offsets point into.
        start: The offset of each prefix's first click.
        stop: The offset just past each prefix's last click.
        label: The next item, or ``UNKNOWN``.
    """

    sessions: Sessions
    start: Integers
    stop: Integers
    label: Integers

    @classmethod
    def from_sessions(cls, sessions: Sessions, *, min_length: int = 1) -> Self:
        """One example for every click that has at least ``min_length`` clicks before it."""
        start = np.repeat(sessions.ptr[:-1], sessions.lengths)
        stop = np.flatnonzero(np.arange(len(start)) - start >= min_length)
        return cls(sessions, start[stop], stop, sessions.item[stop])

    def __len__(self) -> int:
        return len(self.start)

    def __getitem__(self, rows: slice | Integers | Flags) -> Self:
        return type(self)(self.sessions, self.start[rows], self.stop[rows], self.label[rows])

    @property
    def session(self) -> Integers:
        """The session of each prefix's last click."""
        return np.searchsorted(self.sessions.ptr, self.stop - 1, side="right") - 1

    def select_sessions(self, keep: Flags) -> Self:
        """The examples of the flagged sessions, over those sessions alone."""
        kept = self[keep[self.session]]
        moved = offsets(np.repeat(keep, self.sessions.lengths))
        sessions = self.sessions.select(keep)
        return replace(kept, sessions=sessions, start=moved[kept.start], stop=moved[kept.stop])

    def restrict_to(self, known: Flags) -> Self:
        """The same examples as a model sees them that knows only the flagged items.

        Other clicks are skipped, which can leave a prefix empty. Other labels become ``UNKNOWN``.
        """
        keep = _is_known(self.sessions.item, known)
        moved = offsets(keep)
        label = np.where(_is_known(self.label, known), self.label, UNKNOWN)
        sessions = self.sessions.select_clicks(keep)
        return type(self)(sessions, moved[self.start], moved[self.stop], label)


def _is_known(item: Integers, known: Flags) -> Flags:
    return (item >= 0) & (item < len(known)) & known.take(item, mode="clip")
