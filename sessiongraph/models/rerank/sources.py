"""Where candidates come from. The base model's best fill the places that are left."""

from collections.abc import Sequence

import numpy as np

from sessiongraph.data.sessions import UNKNOWN, Integers
from sessiongraph.jit import kernel
from sessiongraph.models.neighbours import Tally
from sessiongraph.models.neighbours.tally import new_table, number_of
from sessiongraph.models.rerank.evidence import Evidence
from sessiongraph.models.rerank.pieces import Piece, register_source
from sessiongraph.ops import top_items
from sessiongraph.ops.dispatch import Array


@register_source("seen", 30)
def seen(evidence: Evidence, count: int) -> Integers:
    """The session's own items, newest first."""
    own = evidence.clicks.distinct
    return Tally.of(own.ptr, own.item, 1 / (1 + own.back)).best(count)


@register_source("neighbours", 40)
def neighbours(evidence: Evidence, count: int) -> Integers:
    """What similar sessions hold."""
    return evidence.votes.best(count)


def gather_candidates(
    evidence: Evidence, sources: Sequence[Piece], count: int
) -> tuple[Integers, Array]:
    """Each example's distinct candidates, and the first source that named each, counted from 1.

    The base model is source 0. It has at least the last fifth of the places.
    """
    best = top_items(evidence.scores, count)[1].cpu().numpy()
    offers = [piece.function(evidence, piece.width) for piece in sources]
    numbers = np.repeat(np.arange(1, len(offers) + 1), [offer.shape[1] for offer in offers])
    offered = np.hstack([*offers, np.full((len(best), 1), UNKNOWN)])
    places = _first_distinct(offered, best.shape[1] * 4 // 5)
    items = np.hstack([np.take_along_axis(offered, places, 1), best])
    source = np.hstack([np.append(numbers, 0)[places], np.zeros_like(best)]).astype(np.uint8)
    places = _first_distinct(items, best.shape[1])
    return np.take_along_axis(items, places, 1), np.take_along_axis(source, places, 1)


@kernel
def _first_distinct(offered: Integers, count: int) -> Integers:
    """The places of each row's first ``count`` distinct items, and then -1."""
    places = np.full((len(offered), count), UNKNOWN)
    for row in range(len(offered)):
        table, found = new_table(count), 0
        for place in range(offered.shape[1]):
            item = offered[row, place]
            if found < count and item != UNKNOWN and number_of(table, item, found) == found:
                places[row, found] = place
                found += 1
    return places
