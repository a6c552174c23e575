"""The data of a cell."""

import hashlib
import re
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from sessiongraph.data import Examples, Split
from sessiongraph.data.log import LogOptions
from sessiongraph.datasets import load_split
from sessiongraph.recommender.parts import Plan, divide
from sessiongraph.recommender.sources import dataset_name
from sessiongraph.training import Listener

SMALL_DEMO = "small-demo"
_SMALL_DEMO_SESSIONS = 1500


@dataclass(frozen=True)
class DataSource:
    """A dataset's name, or a log that is split and read as ``sessiongraph train`` does it."""

    data: str
    split: str = "time"
    options: dict[str, Any] = field(default_factory=dict)

    @property
    def is_log(self) -> bool:
        return self.data != SMALL_DEMO and dataset_name(self.data) is None

    @property
    def name(self) -> str:
        """What tables and files call it."""
        return file_name(Path(self.data).name) if self.is_log else self.data

    @cached_property
    def inputs(self) -> dict[str, str]:
        """A named dataset has none, since its files are fixed by their hashes."""
        if not self.is_log:
            return {}
        reading = repr((self.split, sorted(LogOptions.parse(self.options).given.items())))
        return {"data": digest(Path(self.data).expanduser()), "reading": reading}

    @cached_property
    def train(self) -> Examples:
        return self.load(test=False).train

    def load(self, *, test: bool = True) -> Split:
        if self.is_log:
            plan = Plan(None, None, self.split, validate_only=False)
            return divide(self.data, plan, LogOptions.parse(self.options), Listener()).split
        if self.data != SMALL_DEMO:
            return load_split(self.data, test=test)
        demo = load_split("demo")
        is_late = np.arange(len(demo.train.sessions))[::-1] < _SMALL_DEMO_SESSIONS
        assert demo.test is not None
        return replace(demo, train=demo.train.select_sessions(is_late), test=demo.test[:1000])

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.data, self.split, self.options)  # Without the cached examples.


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def file_name(text: str) -> str:
    """The text itself if it is safe as a file's name, and else a safe one that is as unique."""
    safe = re.sub(r"[^\w.,=+-]", "-", text)[:150]
    return text if safe == text else f"{safe}-{hashlib.sha256(text.encode()).hexdigest()[:8]}"
