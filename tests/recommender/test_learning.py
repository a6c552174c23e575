import numpy as np
import pandas as pd
import pytest

import sessiongraph as sg
from sessiongraph.data.log import LogOptions
from sessiongraph.recommender.parts import Plan, divide
from sessiongraph.training import Listener
from tests.helpers import SMALL, as_pairs, same_weights, shop_frame


def fit(data, model="hearint", **options):
    return sg.Recommender(model, **SMALL if model == "hearint" else {}).fit(data, **options)


def counts_of(recommender):
    return dict(zip(recommender.items_, recommender.model_.item_count.tolist(), strict=True))


def parts_of(frame, size, split="time", **options):
    """The training and the test examples, in the frame's ids."""
    parts = divide(frame, Plan(None, size, split, False), LogOptions.parse(options), Listener())
    ids = parts.log.events.items.ids
    return [
        ["".join(ids[item] for item in [*prefix, label]) for prefix, label in as_pairs(examples)]
        for examples in (parts.split.train, parts.split.test)
    ]


@pytest.mark.parametrize("time_col", ["time", "none"])
def test_earlier_sessions_lose_their_events_after_the_cut(time_col):
    frame = pd.DataFrame({"session": [1, 1, 2, 1, 2], "item": [*"abcde"], "time": range(5)})
    assert parts_of(frame, 0.5, time_col=time_col) == [["ab"], ["ce"]]


def test_a_split_by_user_tests_each_ones_latest_events():
    frame = pd.DataFrame({"user": [1] * 4 + [2] * 4, "item": [*"abcdefgh"], "time": range(8)})
    assert parts_of(frame, 0.25, "user") == [["ab", "abc", "ef", "efg"], ["abcd", "efgh"]]
    with pytest.raises(sg.InputError, match="needs a user column"):
        parts_of(frame.rename(columns={"user": "session"}), 0.25, "user")


def test_filters_count_in_the_training_part_alone_and_report(capsys):
    lists = [[*"abz"], [*"ab"], [*"ay"], [*"zzz"]]
    assert parts_of(lists, 0.25, min_item_count=2, min_session_length=2) == [
        ["ab"] * 2,
        ["zz", "zzz"],
    ]
    model = fit(lists, "popular", min_item_count=3)
    assert counts_of(model) == {"a": 3, "z": 4}
    assert "--min-item-count removed 3 of 10" in capsys.readouterr().err


@pytest.mark.parametrize("split", ["time", "user"])
def test_held_out_events_change_nothing_that_is_tested_on_them(split):
    frame = shop_frame()
    held = divide(frame, Plan(None, 0.1, split, False), LogOptions(), Listener()).held
    other = frame.assign(item_id=frame.item_id.mask(held, "new"))[::-1]
    first, second = (
        fit(log, test_size=0.1, split=split, validate_only=True) for log in (frame, other)
    )
    assert first.items_ == second.items_
    assert same_weights(first.model_, second.model_)
    metrics = fit(other, test_size=0.1, split=split).metrics_
    assert metrics["examples"]["unseen_labels"] == metrics["examples"]["test"] > 0


def test_the_test_part_is_learned_afterwards_but_a_test_file_never():
    frame = shop_frame()
    everything = frame.item_id.value_counts().to_dict()
    model = fit(frame, test_size=0.2)
    assert counts_of(model) == everything
    assert model.metrics_["epochs"][-1]["stage"] == "update main"
    assert model.metrics_["references"].keys() == {"popular", "recent"}

    test = [["001", "002", "new"]]
    tested = fit(frame, test=test)
    assert same_weights(tested.model_, fit(frame).model_)
    assert tested.metrics_["test"] == tested.evaluate(test)
    assert tested.metrics_["examples"]["unseen_labels"] == 1


@pytest.mark.parametrize(
    ("lists", "message"),
    [([["a"], ["b"]], "more than one click"), ([["a", "a"], ["a"]], "only one distinct item")],
)
def test_a_log_with_nothing_to_learn_says_why(lists, message):
    with pytest.raises(sg.InputError, match=message):
        fit(lists)


@pytest.mark.parametrize("test_size", [0, None])
@pytest.mark.parametrize("lists", [[["a", "b"]], [["a", "b"], ["b", "c"], ["c"]], [[1, 2, 3]] * 60])
def test_the_defaults_train_on_the_smallest_logs(lists, test_size):
    model = sg.Recommender(verbose=False).fit(lists, test_size=test_size)
    assert model.recommend([lists[0][:1]], k=1, exclude_seen=True).item_id[0] == lists[0][1]


def test_an_update_learns_new_items_and_counts_old_events_once():
    frame = shop_frame()
    old, model = frame[:1000], fit(frame[:1000])
    model.update(old)
    assert same_weights(model.model_, fit(old).model_)

    moments = frame.timestamp.max() + pd.to_timedelta(np.arange(200), "s")
    novel = {
        "session_id": np.arange(200) // 2,
        "item_id": ["001", "new"] * 100,
        "timestamp": moments,
    }
    novel = pd.DataFrame(novel).astype({"session_id": str})
    before = model.recommend([["001"]], k=1000)
    model.update(pd.concat([frame[800:], novel]))
    assert counts_of(model) == pd.concat([frame, novel]).item_id.value_counts().to_dict()
    assert model.items_[: len(before)] == fit(old).items_
    assert model.metrics_["examples"]["unseen_labels"] >= 100
    for _ in range(3):
        model.update(novel.assign(session_id=novel.session_id + f"-{_}"))
    assert "new" in model.recommend([["001"]], k=5).item_id.tolist()
    assert same_weights(fit(old).update(frame).model_, fit(old).update(frame[1000:]).model_)


def test_an_update_continues_a_session_that_the_last_file_cut():
    frame = pd.DataFrame({"user": 1, "item": [*"abc"], "time": [0, 1, 2]})
    model = fit(frame[:2], "recent").update(frame[2:])
    assert model.metrics_["examples"] == {"train": 1, "test": 1, "unseen_labels": 1}
    assert model.recommend(users=[1], k=3).item_id.tolist() == [*"cba"]


def test_evaluate_says_if_training_saw_the_events(capsys):
    frame = shop_frame()
    model = fit(frame[:500], "recent")
    model.evaluate(frame[500:])
    assert "Training saw" not in capsys.readouterr().err
    model.evaluate(frame[400:])
    assert "Training saw 100 of" in capsys.readouterr().err
