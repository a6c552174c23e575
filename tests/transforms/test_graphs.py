from collections import Counter
from itertools import pairwise, product

import torch
from hypothesis import given
from hypothesis import strategies as st

from sessiongraph.data import Sessions, collate
from sessiongraph.transforms import CooccurrenceCounts, Direction, DirectionGraph, FrequencyGraph
from tests.helpers import as_pairs, examples_of, session_lists


def edges_of(data, attribute):
    """{(sender's item, receiver's item): value}"""
    pairs = map(tuple, data.x[data.edge_index].T.tolist())
    return dict(zip(pairs, data[attribute].tolist(), strict=True))


def test_direction_graph_by_hand():
    data = collate(examples_of([[5, 6, 6, 5, 7, 0]])[4:])[0]
    assert edges_of(DirectionGraph()(data), "edge_type") == {
        **{(item, item): Direction.SELF for item in (5, 6, 7)},
        (5, 6): Direction.BOTH,
        (6, 5): Direction.BOTH,
        (5, 7): Direction.IN,
        (7, 5): Direction.OUT,
    }
    assert "edge_index" not in data


def test_one_click_has_only_its_self_loop():
    assert DirectionGraph()(collate(examples_of([[4, 2]]))).edge_index.tolist() == [[0], [0]]


@given(session_lists)
def test_direction_graph_of_a_batch_has_each_prefixs_own_edges(lists):
    examples = examples_of(lists)
    batch = DirectionGraph()(collate(examples))
    assert (batch.edge_index[1].diff() >= 0).all()
    for data, (prefix, _) in zip(batch.to_data_list(), as_pairs(examples), strict=True):
        steps = set(pairwise(prefix))
        types = {
            (j, i): ((j, i) in steps) + 2 * ((i, j) in steps) for j, i in product(prefix, prefix)
        }
        expected = {pair: kind for pair, kind in types.items() if kind}
        assert edges_of(data, "edge_type") == expected | {(item, item): 0 for item in prefix}
        assert data.num_edges == len(edges_of(data, "edge_type"))


@given(session_lists, st.integers(1, 4))
def test_counts_equal_a_plain_count(lists, window):
    expected = Counter(
        frozenset((item, later))
        for session in lists
        for place, item in enumerate(session)
        for later in session[place + 1 : place + 1 + window]
    )
    pairs = list(product(range(8), repeat=2))
    counts = CooccurrenceCounts(window).fit(Sessions.from_lists(lists))
    assert counts(torch.tensor(pairs).T).tolist() == [expected[frozenset(pair)] for pair in pairs]


def test_frequency_graph_weighs_edges_by_the_training_counts():
    counts = CooccurrenceCounts().fit(Sessions.from_lists([[1, 2], [2, 9, 9, 1], [1, 9, 9, 9, 2]]))
    weights = edges_of(
        FrequencyGraph(counts)(collate(examples_of([[1, 2, 3, 0]])[2:])), "edge_weight"
    )
    assert (weights[1, 2], weights[2, 1], weights[2, 3]) == (2, 2, 0)
