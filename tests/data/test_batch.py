import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch_geometric.data import Batch, Data
from torch_geometric.loader import DataLoader

from sessiongraph.data import collate
from sessiongraph.datasets import Demo
from sessiongraph.transforms import CooccurrenceCounts, FrequencyGraph
from tests.helpers import as_pairs, examples_of, session_lists


def assert_same(first, second):
    assert sorted(first.keys()) == sorted(second.keys())
    for key in first.keys():  # noqa: SIM118
        torch.testing.assert_close(first[key], second[key], msg=key)


def test_batch_by_hand():
    batch = collate(examples_of([[7, 3, 7, 5], [3, 9]])[2:])
    assert isinstance(batch, Batch)
    assert batch.num_graphs == 2
    assert batch.x.tolist() == [7, 3, 3]
    assert batch.batch.tolist() == [0, 0, 1]
    assert batch.click_index.tolist() == [0, 1, 0, 2]
    assert batch.click_batch.tolist() == [0, 0, 0, 1]
    assert batch.click_position.tolist() == [2, 1, 0, 0]
    assert batch.last_index.tolist() == [0, 2]
    assert batch.y.tolist() == [5, 9]


@given(session_lists, st.integers(1, 9))
def test_an_example_sees_its_latest_clicks(lists, max_length):
    examples = examples_of(lists)
    parts = collate(examples, max_length).to_data_list()
    seen = [(data.x[data.click_index].tolist(), int(data.y)) for data in parts]
    assert seen == [(prefix[-max_length:], label) for prefix, label in as_pairs(examples)]


def test_pyg_loader_gives_the_same_batch_and_takes_ours_apart():
    dataset = Demo(max_length=6)
    dataset.transform = FrequencyGraph(CooccurrenceCounts().fit(dataset.sessions))
    dataset = dataset.shuffle()[:40]
    assert isinstance(dataset[0], Data)
    assert not isinstance(dataset[0], Batch)
    ours = dataset.collate()
    assert_same(ours, next(iter(DataLoader(dataset, batch_size=40))))
    for row, data in enumerate(ours.to_data_list()):
        assert_same(data, dataset[row])


def test_an_empty_prefix_is_refused():
    with pytest.raises(ValueError, match="at least one click"):
        collate(examples_of([[1, 0]]).restrict_to(np.array([True, False])))
