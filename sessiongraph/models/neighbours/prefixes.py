"""The latest clicks of some examples, as flat arrays."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from sessiongraph.data import Examples, Histories
from sessiongraph.data.sessions import Flags, Integers, offsets, ranges
from sessiongraph.jit import kernel
from sessiongraph.models.neighbours.tally import new_table, number_of


@dataclass(frozen=True)
class Prefixes:
    """Clicks, newest first. Example ``e`` has those from ``ptr[e]`` to ``ptr[e + 1]``.

    Attributes:
        ptr: The offsets.
        item: Each click's item.
        back: How many clicks came after it.
        click: Its offset in the sessions that it came from.
    """

    ptr: Integers
    item: Integers
    back: Integers
    click: Integers

    @classmethod
    def of(cls, seen: Examples | Histories, longest: int) -> Self:
        """Up to ``longest`` clicks of each."""
        lengths = np.minimum(seen.stop - seen.start, longest)
        back = ranges(np.zeros_like(lengths), lengths)
        click = seen.stop.repeat(lengths) - 1 - back
        return cls(offsets(lengths), seen.sessions.item[click], back, click)

    @property
    def lengths(self) -> Integers:
        return np.diff(self.ptr)

    @cached_property
    def row(self) -> Integers:
        """Each click's example."""
        return np.arange(len(self.ptr) - 1).repeat(self.lengths)

    @cached_property
    def is_latest(self) -> Flags:
        """Which clicks are their item's latest."""
        return first_of_each_item(self.ptr, self.item)

    @cached_property
    def distinct(self) -> Self:
        """Only the latest click on each item."""
        return self.select(self.is_latest)

    def select(self, keep: Flags) -> Self:
        """The flagged clicks."""
        return type(self)(
            offsets(keep)[self.ptr], self.item[keep], self.back[keep], self.click[keep]
        )


@kernel
def first_of_each_item(ptr: Integers, item: Integers) -> Flags:
    """Which entries are the first with their item, between each two offsets."""
    is_first = np.empty(len(item), np.bool_)
    for row in range(len(ptr) - 1):
        table = new_table(ptr[row + 1] - ptr[row])
        for entry in range(ptr[row], ptr[row + 1]):
            is_first[entry] = number_of(table, item[entry], entry) == entry
    return is_first
