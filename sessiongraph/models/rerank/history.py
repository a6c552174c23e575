"""The source and the features that read a user's earlier sessions."""

import numpy as np

from sessiongraph.data.sessions import Integers
from sessiongraph.models.neighbours import Tally
from sessiongraph.models.rerank.evidence import Evidence
from sessiongraph.models.rerank.features import Columns
from sessiongraph.models.rerank.pieces import register_feature, register_source
from sessiongraph.ops.dispatch import Array

_HOUR = 3600e9


@register_source("history", 50, personal=True)
def favourites(evidence: Evidence, count: int) -> Integers:
    """The user's own items, by their clicks, of which later ones count more."""
    past = evidence.past
    _, item = np.unique(past.row * evidence.scores.size(1) + past.item, return_inverse=True)
    total = np.bincount(item, 0.99**past.back)[item]
    return Tally.of(past.ptr, past.item, total * past.is_latest).best(count)


@register_feature("history", 14, personal=True)
def history(evidence: Evidence, candidates: Integers) -> Columns:
    """How often and how lately the user has had it, and what they had before it."""
    past, histories = evidence.past, evidence.histories
    ptr, lengths = histories.sessions.ptr, past.lengths[:, None]
    follows_last = np.append(past.item[1:] == past.item[past.ptr[past.row[1:]]], False)
    follows_last &= past.back < past.lengths[past.row] - 1
    in_session = past.click >= histories.session_start[past.row]
    opens = ptr[np.searchsorted(ptr, past.click)] == past.click
    kinds = 1, follows_last, in_session, opens, 0.9**past.back, 0.98**past.back
    latest = past.is_latest, past.is_latest * np.log1p(past.back)
    *counts, known, since = Tally.of(past.ptr, past.item, *kinds, *latest).at(candidates)
    shares = (count / (count.sum(1, keepdims=True) + 1) for count in counts[:2])
    of_user = np.log(lengths), past.distinct.lengths[:, None] / lengths
    in_session = np.log1p(histories.stop - histories.session_start)[:, None]
    return *np.log1p(counts), *shares, known, since, *of_user, in_session, histories.begun[:, None]


@register_feature("clock", 8, personal=True)
def clock(evidence: Evidence, candidates: Integers) -> Columns:
    """How long ago the user had it, and whether at this time of the day or the week.

    Within a session the time is its last click's, so a request needs no time of its own. Minutes
    hardly count, so a list of clicks, which has no times, is described much like a log's session.
    """
    past, histories = evidence.past, evidence.histories
    hours, idle = np.zeros(len(past.item), np.float32), np.zeros(len(candidates))
    if (time := histories.sessions.time) is not None and histories.opened is not None:
        last = time[histories.stop - 1]
        now = np.where(histories.begun, last, histories.opened)
        hours[:], idle = (
            (now[past.row] - time[past.click]).clip(min=0) / _HOUR,
            (now - last) / _HOUR,
        )

    def in_phase(period: int) -> Array:
        return np.exp(4 * np.cos(np.float32(2 * np.pi / period) * hours) - 4) * (hours > period / 2)

    decayed = (1 / (1 + (hours / span) ** 2) for span in (1, 24, 168, 720))
    since = past.is_latest * np.log1p(hours)
    *counts, since = Tally.of(past.ptr, past.item, *decayed, in_phase(24), in_phase(168), since).at(
        candidates
    )
    return *np.log1p(counts), since, np.log1p(idle.clip(min=0))[:, None]
