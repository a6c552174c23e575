"""Whatever ``data`` names, as a log."""

import difflib
from pathlib import Path

from sessiongraph.data.log import Log, LogOptions, Source, read_log
from sessiongraph.data.log.summary import summarise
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

    return DATASETS[name](split=part).as_log
