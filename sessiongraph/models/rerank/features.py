"""What describes a candidate in an anonymous session. Saved models depend on every formula."""

from collections.abc import Sequence

import numpy as np
import torch

from sessiongraph.data.sessions import Integers
from sessiongraph.models.neighbours import Tally
from sessiongraph.models.rerank.evidence import Evidence
from sessiongraph.models.rerank.pieces import register_feature
from sessiongraph.ops.dispatch import Array

Columns = Sequence[Array]

_LOWEST_SCORE = -30  # Below the best. Counts, which some models give, have no natural scale.
_COMPARED_CLICKS = 10


@register_feature("seen", 7)
def seen(evidence: Evidence, candidates: Integers) -> Columns:
    """Whether, how lately and how often the session has had it."""
    own = evidence.clicks
    is_first = own.back == own.lengths[own.row] - 1
    columns = (
        own.is_latest,
        own.is_latest / (1 + own.back),
        0.7**own.back,
        own.back == 0,
        own.back == 1,
    )
    count, *others = Tally.of(own.ptr, own.item, 1, *columns, is_first).at(candidates)
    return np.log1p(count), *others


@register_feature("session", 4)
def session(evidence: Evidence, candidates: Integers) -> Columns:
    """Its length, its taste for repeats, and how common its last item is."""
    own = evidence.clicks
    last = own.item[own.ptr[:-1]]
    columns = (
        np.log(own.lengths),
        own.distinct.lengths / own.lengths,
        np.bincount(own.row, own.item == last[own.row]) > 1,
        evidence.knowledge.item_facts[0, last],
    )
    return [column[:, None] for column in columns]


@register_feature("neighbours", 13)
def neighbours(evidence: Evidence, candidates: Integers) -> Columns:
    """Each kind of vote, also as a share of the best candidate's, and how many sessions voted."""
    votes = evidence.votes.at(candidates)
    voters = np.log1p(np.diff(evidence.neighbours.ptr))[:, None]
    return *np.log(votes + 0.03), *(votes / (votes.max(2, keepdims=True) + 1e-9)), voters


@register_feature("transitions", 12)
def transitions(evidence: Evidence, candidates: Integers) -> Columns:
    """How often it came right after, soon after or before the last item, and the last ten."""
    own, clicks = evidence.clicks, evidence.knowledge.index.postings.clicks
    share = evidence.after_last.at(candidates)
    times = share * clicks[own.item[own.ptr[:-1]], None].clip(max=1000).astype(np.float32)
    cosine = evidence.after_recent.at(candidates) / np.sqrt(
        1 + clicks[candidates], dtype=np.float32
    )
    return *np.sqrt(share), *np.log1p(times), *np.sqrt(cosine)


@register_feature("item", 8)
def item(evidence: Evidence, candidates: Integers) -> Columns:
    """How popular it is overall and lately, how new it is, and how often it is repeated."""
    return list(evidence.knowledge.item_facts.take(candidates, axis=1))


@register_feature("model", 4)
def model(evidence: Evidence, candidates: Integers) -> Columns:
    """The base model's score, alone and among the candidates."""
    score = evidence.scores.gather(1, torch.from_numpy(candidates).to(evidence.scores.device)).cpu()
    below_best = (score - score.amax(1, keepdim=True)).clamp(min=_LOWEST_SCORE)
    columns = score.asinh(), below_best, below_best.softmax(1), below_best.log_softmax(1)
    return [column.numpy() for column in columns]


@register_feature("similarity", 4)
def similarity(evidence: Evidence, candidates: Integers) -> Columns:
    """The base model's cosine to the last item, to the one before, and over the last ten."""
    own, vectors = evidence.clicks, evidence.knowledge.item_vectors
    back = np.minimum(np.arange(_COMPARED_CLICKS), own.lengths[:, None] - 1)
    first, second = (
        torch.embedding(vectors, torch.from_numpy(items).to(vectors.device))
        for items in (own.item[own.ptr[:-1, None] + back], candidates)
    )
    cosine = (first @ second.mT).cpu().numpy()
    weight = (0.8**back * (back == np.arange(_COMPARED_CLICKS))).astype(np.float32)
    mean = np.einsum("ebc,eb->ec", cosine, weight / weight.sum(1, keepdims=True))
    return cosine[:, 0], cosine[:, 1], cosine.max(1), mean
