import numpy as np
import pandas as pd
import pytest
import torch

import sessiongraph as sg
from sessiongraph.recommender import answers
from tests.helpers import SMALL, shop_frame

ASKED = [["001", "002"], ["010"]]


def test_the_table_is_the_models_ranking_in_the_users_ids(fitted):
    frame = fitted.recommend(ASKED, k=5)
    assert list(frame) == ["session_id", "rank", "item_id", "score", "source"]
    assert frame[["session_id", "rank"]].values.tolist() == [
        [s, r + 1] for s in (0, 1) for r in range(5)
    ]
    scores = (
        fitted.metrics_["settings"]["scale"]
        * fitted.session_embeddings(ASKED)
        @ fitted.item_embeddings().T
    )
    best = scores.loc[1].nlargest(5)
    assert frame.item_id[5:].tolist() == best.index.tolist()
    np.testing.assert_allclose(frame.score[5:], best, atol=1e-5)
    assert set(frame.source) == {"model"}


def test_whole_number_ids_come_back_as_numbers():
    big = 2**62 + 1
    frame = pd.DataFrame({"session": [big, big, 5, 5], "item": [big, 7, 7, 8]})
    result = sg.Recommender("recent", verbose=False).fit(frame).recommend(frame, k=2)
    assert result[["session_id", "item_id"]].values.tolist() == [
        [big, 7],
        [big, big],
        [5, 8],
        [5, 7],
    ]


def test_unknown_items_are_skipped_and_counted(fitted):
    frame = fitted.recommend([["001", "new", "002"], ["new"], []], k=3)
    assert frame.item_id[:3].tolist() == fitted.recommend(ASKED, k=3).item_id[:3].tolist()
    assert frame.source.tolist() == ["model"] * 3 + ["popular"] * 6
    assert frame.score[3:6].tolist() == shop_frame().item_id.value_counts()[:3].tolist()
    assert frame.attrs == {"unknown_clicks": 2, "fallback_sessions": 2}
    assert fitted.session_embeddings([["new"], ["001"]]).isna().all(axis=1).tolist() == [
        True,
        False,
    ]


def test_only_the_latest_clicks_count_but_all_are_seen(fitted):
    long = [f"{n:03}" for n in range(9)]
    pd.testing.assert_frame_equal(fitted.recommend([long]), fitted.recommend([long[-6:]]))
    rest = fitted.recommend([long], k=1000, exclude_seen=True).item_id
    assert set(rest) == set(fitted.items_) - set(long)


def test_allow_and_block_leave_the_order_and_add_no_filler(fitted):
    asked = [ASKED[0], ["new"]]
    everything = fitted.recommend(asked, k=1000)
    assert len(everything) == 2 * len(fitted.items_)
    frame = fitted.recommend(asked, allow=["001", "003", "004", "new"], block={"004"})
    expected = everything[everything.item_id.isin(["001", "003"])]
    assert frame.item_id.tolist() == expected.item_id.tolist()
    assert frame["rank"].tolist() == [1, 2, 1, 2]
    assert fitted.recommend(asked, allow=[]).empty
    assert list(fitted.recommend([])) == list(frame)


def test_a_log_is_answered_after_each_sessions_or_users_last_click(fitted, monkeypatch):
    log = shop_frame()
    monkeypatch.setattr(answers, "_ROWS_IN_A_FRAME", 100)
    by_session, lists = (
        fitted.recommend(log, k=3),
        log.groupby("session_id", sort=False).item_id.agg(list),
    )
    assert by_session.session_id[::3].tolist() == lists.index.tolist()
    assert by_session.item_id.tolist() == fitted.recommend(lists.tolist(), k=3).item_id.tolist()

    by_user = fitted.recommend(log.drop(columns="session_id"), k=3)
    remembered = fitted.recommend(users=[*by_user.user_id[::3], "stranger"], k=3)
    assert by_user.columns[0] == remembered.columns[0] == "user_id"
    assert remembered.item_id[:-3].tolist() == by_user.item_id.tolist()
    assert set(remembered.source[-3:]) == {"popular"}


def test_similar_items_are_the_nearest_others(fitted):
    vectors, frame = fitted.item_embeddings(), fitted.similar_items(["new", "003"], k=4)
    nearest = (vectors @ vectors.loc["003"]).drop("003").nlargest(4)
    assert (set(frame.item_id), frame.similar_item_id.tolist()) == ({"003"}, nearest.index.tolist())
    np.testing.assert_allclose(frame.score, nearest, atol=1e-5)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: model.recommend(ASKED, k=0), "k must be"),
        (lambda model: model.evaluate(ASKED, k=[5, -1]), "k must be"),
        (lambda model: model.recommend(ASKED, exclude_sen=True), "'exclude_sen'"),
        (lambda model: model.recommend(ASKED, block="001"), "block must be a list"),
        (lambda model: model.recommend(["001", "002"]), "list of lists"),
        (lambda model: model.recommend(), "sessions or users"),
        (lambda model: model.evaluate([["001"]]), "only one click"),
        (lambda _: sg.Recommender().recommend(ASKED), "not fitted"),
        (lambda _: sg.Recommender(epoch=3), "Did you mean 'epochs'"),
        (lambda _: sg.Recommender("popular").fit(ASKED).item_embeddings(), "no item embeddings"),
    ],
)
def test_mistakes_are_named(fitted, call, message):
    with pytest.raises(sg.InputError, match=message):
        call(fitted)


def test_a_nan_score_is_an_error():
    model = sg.Recommender("hearint", **SMALL).fit(ASKED)
    model.model_.position.weight.data.fill_(torch.nan)
    with pytest.raises(FloatingPointError):
        model.recommend(ASKED)
