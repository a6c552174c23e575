"""A log as flat arrays, in the order of its rows."""

import hashlib
import json
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from sessiongraph.data.keys import combined, numbered
from sessiongraph.data.sessions import ANONYMOUS, Flags, Integers
from sessiongraph.data.vocabulary import Vocabulary
from sessiongraph.errors import InputError


@dataclass(frozen=True, eq=False)
class Events:
    """One entry for each event. There are sessions, users or both.

    Attributes:
        items: The ids of the items.
        item: The item's number.
        session: The key of the session's id.
        user: The key of the user's id, or ``ANONYMOUS``.
        time: Nanoseconds since 1970.
        order: What orders the clicks of a session.
    """

    items: Vocabulary
    item: Integers
    session: Integers | None = None
    user: Integers | None = None
    time: Integers | None = None
    order: Integers | None = None

    def __len__(self) -> int:
        return len(self.item)

    def __getitem__(self, rows: Flags | Integers) -> Self:
        return type(self)(self.items, **{name: a[rows] for name, a in self.columns.items()})

    @property
    def columns(self) -> dict[str, Integers]:
        """The arrays that this log has."""
        return {name: a for name, a in vars(self).items() if isinstance(a, np.ndarray)}

    @property
    def owner(self) -> Integers:
        """The session, or the user in a log with no sessions."""
        owner = self.user if self.session is None else self.session
        assert owner is not None
        return owner

    def renumbered(self, items: Vocabulary) -> Self:
        """The same events with the numbers of ``items``, and ``UNKNOWN`` for other items."""
        return replace(self, items=items, item=items.encode(self.items.ids)[self.item])

    def followed_by(self, later: Self) -> Self:
        """These events, then the later ones. The items keep their numbers."""
        later = later.renumbered(self.items.extended(later.items))
        if missing := (self.columns.keys() ^ later.columns.keys()) - {"user"}:
            role = min(missing)
            raise InputError(
                f"Only one part of the log has a {role} column. Name it with --{role}-col "
                f"where it is missing, or leave it out with --{role}-col none."
            )
        columns = {
            name: np.concatenate(
                [part.columns.get(name, np.full(len(part), ANONYMOUS)) for part in (self, later)]
            )
            for name in self.columns | later.columns
        }
        return type(self)(later.items, **columns)

    def found_in(self, other: Self) -> Flags:
        """Which of these events ``other`` has too. Each of its events accounts for one of these.

        Events are equal if their session (or user), item, time and order are. Without times or
        orders, a session's clicks are found if one log's clicks for it begin with the other's.
        """
        own = self.renumbered(other.items)
        other = other[pd.Series(other.owner).isin(own.owner).to_numpy()]
        shared = sorted(own.columns.keys() & other.columns.keys() & {"time", "order"})
        found = pd.Series(own._identities(shared)).isin(other._identities(shared))
        if not shared:
            overlap = np.minimum(*(_count(own.owner, log.owner) for log in (own, other)))
            found &= found.groupby(own.owner).transform("sum") == overlap
        return found.to_numpy()

    def digest(self) -> str:
        """A hash of the whole content."""
        digest = hashlib.sha256(json.dumps([self.items.ids, list(self.columns)]).encode())
        for column in self.columns.values():
            digest.update(np.ascontiguousarray(column).data)
        return digest.hexdigest()

    def _identities(self, shared: list[str]) -> Integers:
        if not shared:
            return combined(numbered(self.owner), self.item)
        return numbered(combined(self.owner, self.item, *(self.columns[name] for name in shared)))


def _count(keys: Integers, among: Integers) -> Integers:
    return pd.Series(among).value_counts().reindex(keys, fill_value=0).to_numpy()
