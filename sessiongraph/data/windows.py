"""Prefixes of one sequence, laid out so that a recurrent layer reads them in one pass."""

from typing import NamedTuple

import numpy as np

from sessiongraph.data.keys import combined
from sessiongraph.data.sessions import Flags, Integers, offsets, ranges


class Passes(NamedTuple):
    """Runs of offsets, laid end to end.

    Attributes:
        source: The offsets.
        ptr: Where each run starts, then their total length.
        last: Where each range ends in ``source``, or -1 for an empty range.
        reader: For each entry of ``source``, one of the ranges that its run serves.
    """

    source: Integers
    ptr: Integers
    last: Integers
    reader: Integers


def shared_passes(start: Integers, stop: Integers, longest: int) -> Passes:
    """Covers the ranges ``start:stop`` with one run for each distinct start.

    A range above ``longest`` loses its oldest entries, half of ``longest`` at a time. A window that
    slid by one would need a pass for every range. This way an entry is read at most twice.
    """
    stride = max(longest // 2, 1)
    start = start - np.minimum(start + longest - stop, 0) // stride * stride
    starts, reader, run = np.unique(start, return_index=True, return_inverse=True)
    lengths = np.zeros_like(starts)
    np.maximum.at(lengths, run, stop - start)
    ptr = offsets(lengths)
    last = np.where(stop > start, ptr[run] + stop - start - 1, -1)
    return Passes(ranges(starts, lengths), ptr, last, reader.repeat(lengths))


def without_repeats(
    value: Integers, ptr: Integers, last: Integers
) -> tuple[Flags, Integers, Integers]:
    """Moves each range to the longest run that begins with its values, and cuts what is unread.

    Returns:
        Which entries are left, and ``ptr`` and ``last`` among those.
    """
    lengths = np.diff(ptr)
    run = np.arange(len(lengths)).repeat(lengths)
    place = np.arange(len(value)) - ptr[run]
    totals = offsets(combined(place, value))  # Sums of hashes, which may wrap around.
    longest_first = np.argsort(-lengths[run], kind="stable")
    prefix = (totals[1:] - totals[ptr[run]])[longest_first]
    _, first, same = np.unique(prefix, return_index=True, return_inverse=True)
    moved = np.full(len(value) + 1, -1)  # The last entry serves the empty ranges.
    moved[longest_first] = longest_first[first[same]]
    last, needed = moved[last], np.zeros_like(lengths)
    read = last[last >= 0]
    np.maximum.at(needed, run[read], place[read] + 1)
    keep = place < needed[run]
    return keep, offsets(needed), np.append(offsets(keep)[:-1], -1)[last]
