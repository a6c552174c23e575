"""From events in any order to sessions, oldest first."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from sessiongraph.data.events import Events
from sessiongraph.data.keys import combined
from sessiongraph.data.sessions import ANONYMOUS, Flags, Integers, Sessions, offsets, ranges
from sessiongraph.jit import kernel

DEFAULT_GAP = 30 * 60
"""The idle seconds after which a user's next event begins a session."""

_MOST_STRAYS = 0.1  # The share of users' events that may lie in another user's session.


@dataclass(frozen=True, eq=False)
class Clicks:
    """Sessions, and the ``row`` of the events that each of their clicks came from."""

    sessions: Sessions
    row: Integers

    def select(self, keep: Flags) -> Self:
        """The flagged clicks, in the sessions that still have one."""
        sessions = self.sessions.select_clicks(keep)
        return replace(self, sessions=sessions.select(sessions.lengths > 0), row=self.row[keep])

    def items_first(self, events: Events, settled: int = 0) -> Events:
        """Renumbers the events' items, so that those clicked here start the vocabulary.

        The first ``settled`` keep their numbers. The others follow in the order of their first
        click, which no held-out event can change.
        """
        everything = np.arange(len(events.items))
        order = pd.unique(np.concatenate([everything[:settled], self.sessions.item, everything]))
        return replace(
            events, items=events.items.select(order), item=np.argsort(order)[events.item]
        )

    def numbered_as(self, events: Events) -> Self:
        """The same clicks, after the events' items were renumbered."""
        return replace(self, sessions=replace(self.sessions, item=events.item[self.row]))


def gap_seconds(gap: float | None) -> float:
    """The gap that was asked for, or else :data:`DEFAULT_GAP`."""
    return DEFAULT_GAP if gap is None else gap


def sessionise(events: Events, gap: float | None = None) -> Clicks:
    """Sorts each session's clicks, and the sessions by their start. Ties keep the rows' order.

    Args:
        events: At least one event.
        gap: A session ends after this many idle seconds. By default only a log with no sessions is
            cut, at :data:`DEFAULT_GAP`.
    """
    group, user = group_events(events)
    keys = (events.time, events.order) if events.session is None else (events.order, events.time)
    ptr = offsets(np.bincount(group))
    row = sort_by_group(group, ptr)
    for key in reversed(keys):
        if key is not None:
            _sort_within_groups(row, ptr, key)

    if events.time is not None and (gap is not None or events.session is None):
        pauses = np.diff(events.time[row]) > gap_seconds(gap) * 1e9
        begins = np.concatenate([[True], pauses, [True]])
        begins[ptr] = True
        ptr = np.flatnonzero(begins)

    moments = [row] if events.time is None else [row, events.time[row]]
    by_start = np.lexsort([np.minimum.reduceat(moment, ptr[:-1]) for moment in moments])
    lengths = np.diff(ptr)[by_start]
    row, ptr = row[ranges(ptr[by_start], lengths)], offsets(lengths)

    time = None if events.time is None else events.time[row]
    users = None if user is None else user[row[ptr[:-1]]]
    return Clicks(Sessions(events.item[row], ptr, users, time), row)


def group_events(events: Events) -> tuple[Integers, Integers | None]:
    """Numbers each event's session id, or its user in a log with no sessions.

    An anonymous event goes to its session's first known user. So does the odd event of another
    user. Where those are many, each user has their own session ids, and a session is the pair.

    Returns:
        Each event's group, and its user's key.
    """
    group, user = pd.factorize(events.owner)[0], events.user
    if events.session is None or user is None:
        return group, user
    first_user, known = _first_users(group, user)[group], user != ANONYMOUS
    if (known & (user != first_user)).sum() <= _MOST_STRAYS * known.sum():
        return group, first_user
    user = np.where(known, user, first_user)
    return pd.factorize(combined(events.session, user))[0], user


@kernel
def _first_users(group: Integers, user: Integers) -> Integers:
    first = np.full(group.max() + 1, ANONYMOUS)
    for row in range(len(group)):
        if first[group[row]] == ANONYMOUS:
            first[group[row]] = user[row]
    return first


@kernel
def sort_by_group(group: Integers, ptr: Integers) -> Integers:
    row, free = np.empty(len(group), np.int64), ptr.copy()
    for event in range(len(group)):
        row[free[group[event]]] = event
        free[group[event]] += 1
    return row


@kernel
def _sort_within_groups(row: Integers, ptr: Integers, key: Integers) -> None:
    for group in range(len(ptr) - 1):
        start, stop = ptr[group], ptr[group + 1]
        for click in range(start + 1, stop):
            if key[row[click]] < key[row[click - 1]]:  # Most sessions are in order already.
                rows = row[start:stop].copy()
                for place, old in enumerate(np.argsort(key[rows], kind="mergesort")):
                    row[start + place] = rows[old]
                break
