"""A log that has been read."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa

from sessiongraph.data.events import Events
from sessiongraph.data.examples import Examples
from sessiongraph.data.log.options import LogOptions
from sessiongraph.data.sessionise import Clicks
from sessiongraph.data.sessions import Flags, Integers, offsets
from sessiongraph.data.vocabulary import Vocabulary


@dataclass(frozen=True, eq=False)
class Log:
    """The events of a log, and what the reader made of them.

    Attributes:
        events: Its events, in the order of their rows.
        clicks: The same in sessions.
        ids: Each event's ``"session"`` and ``"user"`` as the source gave them.
        options: The options that read it, for a model to remember.
        notes: What was read from where, a line each.
        labelled: Which events are labels, where a named dataset has a rule of its own.
    """

    events: Events
    clicks: Clicks
    ids: dict[str, pa.ChunkedArray]
    options: LogOptions
    notes: list[str]
    labelled: Flags | None = None

    @property
    def owner_role(self) -> str:
        """Whose ids name its results: the session's, or the user's in a log with no sessions."""
        return "session" if "session" in self.ids else "user"

    def clicks_in(self, items: Vocabulary) -> Clicks:
        """Its clicks with the numbers of ``items``, and ``UNKNOWN`` for other items."""
        return self.clicks.numbered_as(self.events.renumbered(items))

    def examples(self, clicks: Clicks, by_user: bool) -> Examples:
        """The examples in some of this log's clicks."""
        examples = Examples.from_sessions(clicks.sessions, by_user=by_user)
        if self.labelled is None:
            return examples
        return examples[self.labelled[clicks.row[examples.stop]]]

    def by_event(self, flags: Flags) -> Flags:
        """Flags of the clicks, in the order of the events."""
        result = np.empty_like(flags)
        result[self.clicks.row] = flags
        return result

    def select(self, keep: Flags) -> Self:
        """The log of the flagged clicks."""
        clicks, rows = self.clicks.select(keep), self.by_event(keep)
        clicks = replace(clicks, row=offsets(rows)[clicks.row])
        ids = {role: column.filter(rows) for role, column in self.ids.items()}
        return replace(self, events=self.events[rows], clicks=clicks, ids=ids)

    def with_items_of(self, learned: Clicks) -> Self:
        """The same log, in which the items of these clicks have the lowest numbers."""
        events = learned.items_first(self.events)
        return replace(self, events=events, clicks=self.clicks.numbered_as(events))

    def ids_of(self, role: str, rows: Integers) -> Any:
        """The session or user ids of these events, as a column for a DataFrame."""
        return self.ids[role].take(rows).to_pandas(integer_object_nulls=True).array
