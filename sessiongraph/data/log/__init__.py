"""Reading users' logs. ``docs/own-data.md`` gives the rules."""

from sessiongraph.data.log.log import Log
from sessiongraph.data.log.options import LogOptions
from sessiongraph.data.log.reader import Source, read_log

__all__ = ["Log", "LogOptions", "Source", "read_log"]
