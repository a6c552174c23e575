from pathlib import Path

import numpy as np
import pytest

import sessiongraph as sg
from sessiongraph.data import hold_out
from sessiongraph.datasets import (
    DATASETS,
    Demo,
    Diginetica,
    Reddit,
    RetailRocket,
    Tmall,
    load_split,
)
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


@needs_real_data
@pytest.mark.parametrize(
    ("name", "users", "sessions", "counts"),
    [
        ("reddit", 4_675, 55_698, (89_388, 9_535, 9_621)),
        ("foursquare", 2_106, 42_881, (154_947, 17_209, 18_340)),
        ("lastfm-small", 268, 33_130, (104_508, 11_614, 12_796)),
        ("gowalla-small", 1_000, 95_438, (126_872, 14_112, 15_267)),
    ],
)
def test_user_logs_follow_the_iscon_papers_protocol(name, users, sessions, counts):
    split = load_split(name)
    train, is_held = hold_out(split.train, split.validation)
    assert (len(train), is_held.sum(), len(split.test)) == counts
    whole = split.test.sessions
    assert (len(np.unique(whole.user)), len(whole)) == (users, sessions)
    assert whole.num_items == DATASETS[name].num_items


@needs_real_data
def test_the_options_on_a_file_give_the_named_dataset():
    named = sg.Recommender("user-popular", verbose=False).fit("reddit", test_size=None)
    assert named.evaluate("reddit") == named.metrics_["test"]
    columns = {"user_col": 0, "item_col": 1, "time_col": 2, "time_unit": "s"}
    protocol = {"split": "user", "test_size": 0.1, "session_gap": "1h", "min_user_events": 10}
    own = sg.Recommender("user-popular", verbose=False)
    own.fit(Reddit().raw_paths[0], **columns, **protocol)
    assert own.metrics_["examples"] == named.metrics_["examples"]
    assert own.metrics_["test"] == named.metrics_["test"]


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
