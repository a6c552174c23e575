from pathlib import Path

import numpy as np
import pytest

from sessiongraph.datasets import Demo, Diginetica, RetailRocket, Tmall, load_split
from sessiongraph.datasets.pickled import load_plain_pickle
from sessiongraph.errors import InputError
from tests.helpers import as_pairs, needs_real_data


@needs_real_data
@pytest.mark.parametrize(
    ("dataset", "counts"),
    [
        (Tmall, (351_268, 25_898, 40_727)),
        (Diginetica, (719_470, 60_858, 43_097)),
        (RetailRocket, (433_648, 15_132, 36_968)),
    ],
)
def test_benchmarks_have_the_published_examples(dataset, counts):
    train, test = dataset(), dataset(split="test")
    assert (len(train), len(test), len(np.unique(train.sessions.item))) == counts
    assert dataset.num_items == train.sessions.num_items

    columns = load_plain_pickle(Path(test.raw_paths[0]).read_bytes())
    published = zip(*(columns[column] for column in dataset.test_columns), strict=True)
    from_zero = [([item - 1 for item in prefix], label - 1) for prefix, label in published]
    assert sorted(as_pairs(test.examples)) == sorted(from_zero)


def test_demo_is_seeded_and_in_time_order():
    train, test = Demo().sessions, Demo(split="test").sessions
    assert np.array_equal(train.item, Demo().sessions.item)
    assert (len(train), len(test), train.num_items) == (10_800, 1_200, Demo.num_items)
    assert len(train.user) == len(train)
    starts = np.concatenate([train.time[train.ptr[:-1]], test.time[test.ptr[:-1]]])
    assert (np.diff(starts) >= 0).all()
    assert (np.diff(train.time)[np.diff(train.click_session) == 0] > 0).all()


def test_unknown_names_get_a_suggestion():
    with pytest.raises(InputError, match="Did you mean 'tmall'"):
        load_split("Tmal")
    with pytest.raises(InputError, match="Unknown split 'val'"):
        Demo(split="val")
