"""Users' learned sessions, which go before those that a model is asked about."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sessiongraph.data import Examples, Sessions
from sessiongraph.data.events import Events
from sessiongraph.data.sessionise import Clicks, sessionise
from sessiongraph.data.sessions import ANONYMOUS, Integers, ranges


@dataclass(frozen=True)
class Pasts:
    """The learned events, sorted by user when that is first needed."""

    events: Events | None
    session_gap: float | None

    def of(
        self,
        users: Integers,
        until: int | None = None,
        *,
        apart_from: Events | None = None,
        names: Integers | None = None,
    ) -> Sessions:
        """Each of these users' sessions, oldest first.

        Args:
            users: Their keys.
            until: Leave out later events.
            apart_from: Leave out the events that this log has too.
            names: The keys that the sessions get, in place of their users'.
        """
        if self.events is None or self.events.user is None:
            return Sessions.from_lists([])
        clicks, keys, order = self._index
        first = np.searchsorted(keys, users)
        counts = (np.searchsorted(keys, users, "right") - first) * (users != ANONYMOUS)
        chosen = order[ranges(first, counts)]
        sessions = clicks.sessions.select(chosen)
        sessions = sessions if names is None else replace(sessions, user=names.repeat(counts))
        row = clicks.row[ranges(clicks.sessions.ptr[chosen], sessions.lengths)]

        keep = np.ones(len(row), np.bool_)
        if until is not None and sessions.time is not None:
            keep &= sessions.time <= until
        if apart_from is not None and len(row):
            row_order, logs = np.argsort(row), [self.events[np.sort(row)], apart_from]
            if any(log.session is None for log in logs):  # Then events are matched by their user.
                logs = [replace(log, session=None) for log in logs]
            keep[row_order] &= ~logs[0].found_in(logs[1])
        return Clicks(sessions, row).select(keep).sessions

    def around(self, examples: Examples, given: Events) -> Examples:
        """The examples of a log, with what was learned of their users and the log lacks."""
        if examples.sessions.user is None:
            return examples
        users = np.unique(examples.sessions.user)
        return self.before(examples, self.of(users, examples.now, apart_from=given))

    def before(self, examples: Examples, past: Sessions) -> Examples:
        """The examples after that past. Clicks with no time come right after the learned events."""
        return replace(examples, now=examples.now or self.end).after(past)

    @cached_property
    def end(self) -> int | None:
        """The time of the latest learned event."""
        return (
            None if self.events is None or self.events.time is None else int(self.events.time.max())
        )

    @cached_property
    def _index(self) -> tuple[Clicks, Integers, Integers]:
        assert self.events is not None
        clicks = sessionise(self.events, self.session_gap)
        order = np.argsort(clicks.sessions.user_keys, kind="stable")
        return clicks, clicks.sessions.user_keys[order], order
