"""Each reference against a plain transcription of its steps."""

import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sessiongraph.data import Sessions
from sessiongraph.models import create_model
from sessiongraph.models.neighbours import SessionIndex, Tally
from tests.helpers import examples_of, session_lists

prefixes = st.lists(st.integers(0, 6), min_size=1, max_size=6)
EVERY_ITEM = [list(range(7))]


def votes(name, lists, prefix, time=None, **settings):
    sessions = Sessions.from_lists(lists)
    model = create_model(name, 7, **settings)
    model.observe(Sessions(sessions.item, sessions.ptr, time=time))
    return model.score(model.collate(examples_of([[*prefix, 0]])[-1:]))[0].clamp(min=0).numpy()


def newest_sharing(lists, prefix, sample):
    return [n for n, session in enumerate(lists) if set(session) & set(prefix)][-sample:]


@given(session_lists, prefixes)
def test_item_knn(lists, prefix):
    lists, i = EVERY_ITEM + lists, prefix[-1]
    clicks = Counter(item for session in lists for item in session)
    shared = [sum(s.count(i) for s in lists if j in s) * (j != i) for j in range(7)]
    expected = [shared[j] / (clicks[i] + 2) ** 0.3 / (clicks[j] + 2) ** 0.7 for j in range(7)]
    found = votes("item-knn", lists, prefix, shrinkage=2, balance=0.3)
    assert found == pytest.approx(expected, rel=1e-5)
    kept = votes("item-knn", lists, prefix, shrinkage=2, balance=0.3, neighbours=2)
    assert sorted(kept[kept > 0]) == pytest.approx(sorted(expected)[-2:], rel=1e-5)


@given(session_lists, prefixes, st.integers(1, 7))
def test_v_sknn(lists, prefix, sample):
    lists, length = EVERY_ITEM + lists, len(prefix)
    clicks = Counter(item for session in lists for item in session)
    place, expected = {item: t for t, item in enumerate(prefix, 1)}, np.zeros(7)
    for n in newest_sharing(lists, prefix, sample):
        shared = [place[item] for item in set(lists[n]) & set(prefix)]
        similarity = sum((t / length) ** 2 for t in shared) / len(place)
        for item in set(lists[n]):
            rarity = 1 + 0.1 * math.log(len(lists) / clicks[item])
            expected[item] += rarity * similarity / (length - max(shared) + 1)
    found = votes("v-sknn", lists, prefix, sample=sample, weighting="quadratic", idf_weight=0.1)
    assert found / found.max() == pytest.approx(expected / expected.max(), rel=1e-5)


@given(session_lists, prefixes, st.integers(1, 7), st.integers(1, 4))
def test_stan(lists, prefix, sample, count):
    lists = EVERY_ITEM + lists
    weight = {item: math.exp((t - len(prefix)) / 1.02) for t, item in enumerate(prefix, 1)}
    similarity = {
        n: sum(weight.get(item, 0) for item in set(lists[n]))
        / math.sqrt(len(set(lists[n])))
        * math.exp(-(len(lists) - n) / 5)
        for n in newest_sharing(lists, prefix, sample)
    }
    expected = np.zeros(7)
    for n in sorted(similarity, key=similarity.get)[-count:]:
        place = {item: t for t, item in enumerate(lists[n])}
        anchor = max(place[item] for item in place if item in weight)
        for item, t in place.items():
            expected[item] += similarity[n] * math.exp(-abs(t - anchor) / 2.05)
    days = Sessions.from_lists(lists).click_session * 86_400 * 10**9
    found = votes("stan", lists, prefix, days, sample=sample, neighbours=count)
    assert found / found.max() == pytest.approx(expected / expected.max(), rel=1e-4)


def test_a_tally_sums_and_ranks():
    tally = Tally.of(np.array([0, 3, 3, 5]), np.array([4, 2, 4, 1, 7]), [1, 5, 2, 0, 3], 1)
    sums = tally.at(np.array([[4, 9], [4, 2], [7, -1]]))
    assert sums.tolist() == [[[3, 0], [0, 0], [3, 0]], [[2, 0], [0, 0], [1, 0]]]
    assert tally.best(2).tolist() == [[2, 4], [-1, -1], [7, -1]]


def test_a_long_session_is_indexed_in_pieces():
    index = SessionIndex(2)
    index.fit(Sessions.from_lists([[0], [], [1] * 450]))
    assert index.ptr.tolist() == [0, 1, 201, 401, 451]
    assert index.postings.holders.tolist() == [1, 3]
