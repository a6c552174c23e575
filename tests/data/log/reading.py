from itertools import pairwise
from pathlib import Path

from sessiongraph.data.log import LogOptions, read_log
from sessiongraph.data.log.summary import summarise


def written(text, name="log.csv"):
    Path(name).write_bytes(text.encode())
    return name


def read(source, remembered=None, **options):
    return read_log(source, LogOptions.parse(options), remembered)


def sessions_in(source, remembered=None, **options):
    """Each session's item ids."""
    log = read(source, remembered, **options)
    ids = log.events.items.decode(log.clicks.sessions.item).tolist()
    return [ids[start:stop] for start, stop in pairwise(log.clicks.sessions.ptr)]


def summary_of(source, **options):
    return summarise(read(source, **options))
