"""Whatever ``data`` names, as a log."""

import difflib
from pathlib import Path

import numpy as np
import pyarrow as pa

from sessiongraph.data import Examples
from sessiongraph.data.events import Events
from sessiongraph.data.keys import combined, text_keys
from sessiongraph.data.log import Log, LogOptions, Source, read_log
from sessiongraph.data.log.summary import summarise
from sessiongraph.data.sessionise import Clicks
from sessiongraph.data.vocabulary import Vocabulary
from sessiongraph.datasets import DATASETS
from sessiongraph.errors import InputError
from sessiongraph.training import Listener


def dataset_name(data: Source) -> str | None:
    """The dataset that ``data`` names, if it is not a log. ``./demo`` is a file."""
    if not isinstance(data, str):
        return None
    if data not in DATASETS and not Path(data).expanduser().exists():
        nearest = difflib.get_close_matches(data.lower(), DATASETS, n=1)
        hint = (
            f"Did you mean {nearest[0]!r}?" if nearest else f"The datasets: {', '.join(DATASETS)}."
        )
        raise InputError(f"There is no file or dataset {data!r}. {hint}")
    return data if data in DATASETS else None


def open_log(
    data: Source, part: str, given: LogOptions, remembered: LogOptions, listener: Listener
) -> Log:
    """Reads a log and says what it understood, or loads that ``part`` of a named dataset."""
    name = dataset_name(data)
    if name is None:
        log = read_log(data, given, remembered)
        listener.notice(summarise(log))
        return log
    if given.given:
        flag = "--" + min(given.given).replace("_", "-")
        raise InputError(f"{flag} is for logs, and {name} is a named dataset. Leave it out.")

    sessions = DATASETS[name](split=part).sessions
    session, ids = sessions.click_session, {}
    ids["session"] = pa.chunked_array([session])
    salt = text_keys(pa.array([f"{name} {part}"]))  # Its sessions are not those of any other log.
    user = None if sessions.user is None else text_keys(pa.array(sessions.user))[session]
    items = Vocabulary(list(range(1, DATASETS[name].num_items + 1)))  # As the files number them.
    events = Events(items, sessions.item, combined(session, salt), user, sessions.time)
    return Log(events, Clicks(sessions, np.arange(len(events))), ids, remembered, [])


def examples_in(clicks: Clicks, data: Source) -> Examples:
    """Every click after a session's first, unless a named dataset has its own rule."""
    name = dataset_name(data)
    shortest = 1 if name is None else DATASETS[name].min_length
    return Examples.from_sessions(clicks.sessions, min_length=shortest)
