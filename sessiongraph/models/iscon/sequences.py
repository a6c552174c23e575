"""The three sequences that ISCON's Bi-LSTMs read, for a batch of histories.

Examples of one session or one user share a pass. Each function returns ``ptr``, the offsets of the
passes, ``last``, where each example ends in them, and what their elements are made of.
Examples with equal items share their end too, and ``which`` picks each one's from ``last``.
"""

import numpy as np
import torch
from torch import Tensor

from sessiongraph.data import Histories
from sessiongraph.data.sessions import UNKNOWN, Integers
from sessiongraph.data.windows import shared_passes, without_repeats
from sessiongraph.transforms import session_item_edges

Sequences = dict[str, Tensor]

START = UNKNOWN
"""The token before a session's first item."""


def latest_items(histories: Histories, longest: int) -> Sequences:
    """The previous session's last item, then the current session's."""
    start = np.maximum(histories.session_start - 1, histories.start)
    passes = shared_passes(start, histories.stop, longest)
    return _of_items(histories.sessions.item[passes.source], passes.ptr, passes.last)


def current_items(histories: Histories, longest: int) -> Sequences:
    """The start token, then the current session's items."""
    shift = histories.session + 1  # Leaves room for a token before each session.
    start = histories.session_start
    passes = shared_passes(start - 1 + shift, histories.stop + shift, longest)
    click = passes.source - shift[passes.reader]
    is_item, item = click >= start[passes.reader], np.full_like(click, START)
    item[is_item] = histories.sessions.item[click[is_item]]
    return _of_items(item, passes.ptr, passes.last)


def finished_sessions(histories: Histories, longest: int) -> Sequences:
    """The user's earlier sessions: their clicks, and their duration, length and following gap."""
    sessions, session = histories.sessions, histories.session
    passes = shared_passes(histories.first_session, session, longest)
    finished = sessions.select(passes.source)
    facts = np.zeros((len(finished), 3), np.float32)
    facts[:, 1] = finished.lengths
    if sessions.time is not None and histories.opened is not None:
        # A pass ends at an example's current session, which may have no click to take a time from.
        next_start = sessions.time.take(sessions.ptr[passes.source + 1], mode="clip")
        has_past = passes.last >= 0
        next_start[passes.last[has_past]] = histories.opened[has_past]
        start, end = (sessions.time[sessions.ptr[passes.source + n] - n] for n in (0, 1))
        facts[:, 0], facts[:, 2] = (end - start) / 1e9, (next_start - end) / 1e9
    sequences = _tensors(facts=facts, ptr=passes.ptr, last=passes.last)
    return sequences | {"edge_index": session_item_edges(finished)}


BUILDERS = {"latest": latest_items, "current": current_items, "finished": finished_sessions}


def _of_items(item: Integers, ptr: Integers, last: Integers) -> Sequences:
    keep, ptr, last = without_repeats(item, ptr, last)
    (distinct, index), (last, which) = (
        np.unique(a, return_inverse=True) for a in (item[keep], last)
    )
    return _tensors(item=distinct, index=index, ptr=ptr, last=last, which=which)


def _tensors(**arrays: np.ndarray) -> Sequences:
    return {name: torch.from_numpy(array) for name, array in arrays.items()}
