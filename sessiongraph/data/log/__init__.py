"""Reading users' logs. ``docs/own-data.md`` gives the rules."""

from sessiongraph.data.log.options import LogOptions
from sessiongraph.data.log.reader import Log, Source, read_log

__all__ = ["Log", "LogOptions", "Source", "read_log"]
