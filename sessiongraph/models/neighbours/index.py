"""The training sessions, searchable by item."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from numba import prange
from torch import Tensor

from sessiongraph.data import Sessions
from sessiongraph.data.sessionise import sort_by_group
from sessiongraph.data.sessions import Flags, Integers, offsets, ranges
from sessiongraph.jit import kernel, parallel_kernel
from sessiongraph.models.neighbours.prefixes import Prefixes, first_of_each_item
from sessiongraph.models.neighbours.tally import Tally, highest, new_table, number_of
from sessiongraph.ops.dispatch import Array
from sessiongraph.state import resize_buffers_on_load

LONGEST = 200
"""A longer session is indexed in pieces, so that no one neighbour costs much."""


class Neighbours(NamedTuple):
    """Example ``e`` has the neighbours from ``ptr[e]`` to ``ptr[e + 1]``, the most similar first.

    Attributes:
        ptr: The offsets.
        similarity: Each one's overlap with the example, times its factor.
        match: The first of the example's clicks that it shares, as an offset into them.
        anchor: Its own last click on that item.
        last_shared: Its last click on any shared item.
    """

    ptr: Integers
    similarity: Array
    match: Integers
    anchor: Integers
    last_shared: Integers


class Postings:
    """The arrays that searches work on. They follow from the sessions, and are not saved.

    Attributes:
        session: Each click's session.
        is_last: Whether a click is its session's last on its item.
        clicks: How many clicks each item has.
        holders: How many sessions hold each item.
        sizes: How many distinct items each session has.
        by_item: The clicks item by item, newest first, from the offsets ``item_ptr``.
    """

    def __init__(self, item: Integers, ptr: Integers, num_items: int) -> None:
        self.item, self.ptr = item, ptr
        self.session = np.arange(len(ptr) - 1).repeat(np.diff(ptr))
        backwards = item[::-1].copy()
        self.is_last = first_of_each_item(len(item) - ptr[::-1], backwards)[::-1].copy()
        self.clicks = np.bincount(item, minlength=num_items)
        self.holders = np.bincount(item[self.is_last], minlength=num_items)
        self.sizes = np.diff(offsets(self.is_last)[ptr])
        self.item_ptr = offsets(self.clicks)
        self.by_item = len(item) - 1 - sort_by_group(backwards, self.item_ptr)


class SessionIndex(torch.nn.Module):
    """Finds the sessions that share items with an example, and what else was clicked in them.

    It keeps the sessions' items in its state, with no users or times. Searches run on the CPU.

    Args:
        num_items (int): The size of the catalogue.
    """

    item: Tensor
    ptr: Tensor

    def __init__(self, num_items: int) -> None:
        super().__init__()
        self.num_items = num_items
        self.register_buffer("item", torch.zeros(0, dtype=torch.int32))
        self.register_buffer("ptr", torch.zeros(1, dtype=torch.long))
        resize_buffers_on_load(self)
        self.register_load_state_dict_post_hook(_forget_postings)

    def fit(self, sessions: Sessions) -> None:
        """Replaces the sessions. They must come oldest first."""
        place = ranges(np.zeros_like(sessions.lengths), sessions.lengths)
        ptr = np.append(np.flatnonzero(place % LONGEST == 0), len(place))
        self.item = torch.from_numpy(sessions.item).to(self.item)
        self.ptr = torch.from_numpy(ptr).to(self.ptr)
        _forget_postings(self)

    @cached_property
    def postings(self) -> Postings:
        return Postings(self.item.cpu().long().numpy(), self.ptr.cpu().numpy(), self.num_items)

    def occurrences(self, item: Integers, most: int) -> tuple[Integers, Integers]:
        """The newest clicks on each of these items, end to end, and how many each has."""
        postings = self.postings
        counts = np.minimum(postings.clicks[item], most)
        return postings.by_item[ranges(postings.item_ptr[item], counts)], counts

    def neighbours(
        self,
        asked: Prefixes,
        weight: Array,
        factor: Array,
        *,
        count: int,
        sample: int,
        sample_overall: bool = False,
    ) -> Neighbours:
        """The ``count`` most similar sessions of each example.

        Args:
            asked: The examples' distinct items.
            weight: What each of them adds to the overlap of a session that holds it.
            factor: On each session's overlap, as float64.
            count: The most neighbours.
            sample: Only this many of an item's sessions, the newest, are looked at.
            sample_overall: Whether that limit also holds for all the items' sessions together.
        """
        own = self.postings
        lists = own.item_ptr, own.by_item, own.is_last, own.session, own.holders
        query = asked.ptr, asked.item, weight.astype(np.float32)
        similarity, places = _search(*query, *lists, factor, count, sample, sample_overall)
        found = similarity > 0
        return Neighbours(offsets(found.sum(1)), similarity[found], *places[:, found])

    def spread(
        self, ptr: Integers, anchor: Integers, weight: Array, profile: Array, *, distinct: bool
    ) -> Tally:
        """Gives each anchor's weights to the items around it in its session.

        Args:
            ptr: Each example's offset among the anchors.
            anchor: Clicks of the indexed sessions.
            weight: Anchors x columns.
            profile: Distances x columns: the factor from ``r`` clicks before to ``r`` after.
            distinct: Whether only a session's last click on an item counts.
        """
        own, reach = self.postings, len(profile) // 2
        session = own.session[anchor]
        first = np.maximum(own.ptr[session], anchor - reach)
        last = np.minimum(own.ptr[session + 1], anchor + reach + 1)
        room = offsets(np.minimum(np.diff(offsets(last - first)[ptr]), self.num_items))
        spans = ptr, first, last, anchor - reach
        tally = _spread(*spans, weight, profile, own.item, own.is_last, distinct, room)
        return Tally(room[:-1], *tally)


def _forget_postings(index: torch.nn.Module, *_: object) -> None:
    vars(index).pop("postings", None)


@parallel_kernel
def _search(
    ptr: Integers,
    item: Integers,
    weight: Array,
    item_ptr: Integers,
    by_item: Integers,
    is_last: Flags,
    session: Integers,
    holders: Integers,
    factor: Array,
    count: int,
    sample: int,
    sample_overall: bool,
) -> tuple[Array, Integers]:
    rows = len(ptr) - 1
    similarity, places = np.zeros((rows, count), np.float32), np.empty((3, rows, count), np.int64)
    for row in prange(rows):
        lists = item_ptr, by_item, is_last, session, holders
        overlap, met = _overlaps(ptr[row], ptr[row + 1], item, weight, *lists, sample)
        scaled = _scaled(overlap, met[:, 3].copy(), factor, sample if sample_overall else len(met))
        for place, chosen in enumerate(highest(scaled, count)):
            similarity[row, place] = scaled[chosen]
            for fact in range(3):
                places[fact, row, place] = met[chosen, fact]
    return similarity, places


@kernel
def _overlaps(
    start: int,
    stop: int,
    item: Integers,
    weight: Array,
    item_ptr: Integers,
    by_item: Integers,
    is_last: Flags,
    session: Integers,
    holders: Integers,
    sample: int,
) -> tuple[Array, Integers]:
    """For each session that it meets: the overlap, and the match, anchor, last share and number."""
    most = 0
    for asked in range(start, stop):
        most += min(holders[item[asked]], sample)
    table, overlap, met = new_table(most), np.zeros(most), np.empty((most, 4), np.int64)
    size = 0
    for asked in range(start, stop):
        left, entry = min(holders[item[asked]], sample), item_ptr[item[asked]]
        while left:
            click = by_item[entry]
            entry += 1
            if is_last[click]:
                left -= 1
                n = number_of(table, session[click], size)
                if n == size:
                    met[n, 0], met[n, 1], met[n, 2], met[n, 3] = asked, click, click, session[click]
                    size += 1
                overlap[n] += weight[asked]
                met[n, 2] = max(met[n, 2], click)
    return overlap[:size], met[:size]


@kernel
def _scaled(overlap: Array, session: Integers, factor: Array, newest: int) -> Array:
    """Similarities as shares of the highest, and zero outside the ``newest`` sessions."""
    low, high = 0, len(factor) if len(session) > newest else 1
    while high - low > 1:  # Bisects for the oldest session that stays.
        middle, later = (low + high) // 2, 0
        for number in session:
            later += number >= middle
        low, high = (middle, high) if later >= newest else (low, middle)
    top, scaled = 1e-300, np.empty(len(session), np.float32)
    for n in range(len(session)):
        overlap[n] *= factor[session[n]] * (session[n] >= low)
        top = max(top, overlap[n])
    for n in range(len(session)):
        scaled[n] = overlap[n] / top
    return scaled


@parallel_kernel
def _spread(
    ptr: Integers,
    first: Integers,
    last: Integers,
    origin: Integers,
    weight: Array,
    profile: Array,
    clicked: Integers,
    is_last: Flags,
    distinct: bool,
    room: Integers,
) -> tuple[Integers, Integers, Array]:
    stop, item = np.empty(len(ptr) - 1, np.int64), np.empty(room[-1], np.int64)
    value = np.empty((room[-1], weight.shape[1]), np.float32)
    for row in prange(len(stop)):
        table, end = new_table(room[row + 1] - room[row]), room[row]
        for anchor in range(ptr[row], ptr[row + 1]):
            for click in range(first[anchor], last[anchor]):
                if is_last[click] or not distinct:
                    n = room[row] + number_of(table, clicked[click], end - room[row])
                    for column in range(weight.shape[1]):
                        added = weight[anchor, column] * profile[click - origin[anchor], column]
                        value[n, column] = added if n == end else value[n, column] + added
                    item[n], end = clicked[click], max(end, n + 1)
        stop[row] = end
    return stop, item, value
