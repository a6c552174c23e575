"""Models that follow a user across sessions."""

import gzip
import io
from pathlib import Path

import pandas as pd
import pytest

import sessiongraph as sg
from sessiongraph.data.log import LogOptions
from sessiongraph.recommender.parts import Plan, divide
from sessiongraph.training import Listener
from tests.helpers import run, same_weights, shop_frame

SMALL = {"channels": 16, "session_channels": 8, "num_contexts": 5, "verbose": False}
LOG = shop_frame(150)


@pytest.fixture(scope="module")
def iscon():
    return sg.Recommender("iscon", epochs=2, **SMALL).fit(LOG)


def same_answers(first, second):
    return first.score.tolist() == pytest.approx(second.score.tolist(), abs=1e-5)


def test_known_new_and_anonymous_users(iscon):
    asked = iscon.recommend([["001"]] * 3 + [[], []], 3, users=["u1", "new", None, "u1", "new"])
    known, new, anonymous, first_click, nothing = (part for _, part in asked.groupby("session_id"))
    assert asked.source.tolist() == ["model"] * 12 + ["popular"] * 3
    assert same_answers(new, anonymous)
    assert same_answers(new, iscon.recommend([["001"]], 3))
    assert not same_answers(new, known)
    # One user's lists do not see each other.
    assert same_answers(first_click, iscon.recommend([[]], 3, users=["u1"]))
    assert nothing.user_id.tolist() == ["new"] * 3


def test_the_time_of_the_request_decides_whether_a_session_goes_on(iscon):
    own = LOG[LOG.user_id == "u1"]
    soon, later = (own.timestamp.max() + pd.Timedelta(minutes=m) for m in (29, 31))
    going_on = iscon.recommend(users=["u1"])
    assert same_answers(going_on, iscon.recommend(users=["u1"], at=soon))
    assert same_answers(going_on, iscon.recommend(own[own.session_id == own.session_id.iloc[-1]]))
    begun = iscon.recommend(users=["u1"], at=later)
    assert same_answers(begun, iscon.recommend([[]], users=["u1"], at=later.isoformat()))
    assert same_answers(begun, iscon.recommend(own.drop(columns="session_id"), at=later))
    assert not same_answers(begun, going_on)
    first = own[:1]
    assert same_answers(
        iscon.recommend(users=["u1"], at=first.timestamp.item()),
        iscon.recommend(first, at=first.timestamp.item()),
    )
    with pytest.raises(sg.InputError, match="--at"):
        iscon.recommend(users=["u1"], at="soon")


@pytest.mark.parametrize("name", ["iscon", "recent"])
def test_recommend_on_the_prefixes_gives_evaluates_ranks(name):
    settings = SMALL | {"epochs": 1} if name == "iscon" else {"verbose": False}
    is_late = LOG.session_id.str[1:].astype(int) >= 140
    test = LOG[is_late].groupby("user_id").head(3).drop_duplicates(["user_id", "timestamp"])
    test = test[test.session_id == test.groupby("user_id").session_id.transform("first")]
    model = sg.Recommender(name, **settings).fit(LOG[~is_late], split="user", test=test)
    assert model.evaluate(test) == model.metrics_["test"]
    ranks = model.ranks(test).dropna()
    assert (ranks.position == 1).any()
    for session, position, item, rank in ranks.itertuples(index=False):
        own = test[test.session_id == session]
        who = {"users": own.user_id[:1], "at": own.timestamp.iloc[0]}
        top = model.recommend([own.item_id.tolist()[: position - 1]], k=100, **who)
        assert top.item_id[rank - 1] == item


def test_test_events_change_nothing_that_is_learned():
    held = divide(LOG, Plan(None, 0.1, "user", False), LogOptions(), Listener()).held
    other = LOG.assign(item_id=LOG.item_id.mask(held, "001"))
    other.loc[held, "timestamp"] += pd.Timedelta(days=400)
    options = {"split": "user", "test_size": 0.1, "validate_only": True}
    first, second = (
        sg.Recommender("iscon", max_epochs=2, **SMALL).fit(log, **options) for log in (LOG, other)
    )
    assert same_weights(first.model_, second.model_)


def test_an_update_takes_in_new_users_and_items_and_keeps_the_contexts(iscon):
    iscon.save("model")
    updated = sg.Recommender.load("model", verbose=False)
    new = {"session_id": "s", "user_id": "new", "item_id": ["001", "x"], "timestamp": "2027-01-01"}
    updated.update(pd.DataFrame(new))
    assert updated.session_contexts(LOG).equals(iscon.session_contexts(LOG))
    updated.save("bare", history=False)
    for model in updated, sg.Recommender.load("bare", verbose=False):
        answer = model.recommend([[]], k=100, users=["new"])
        assert set(answer.source) == {"model"}
        assert "x" in answer.item_id.tolist()


def test_contexts_can_be_read(iscon):
    contexts, each = iscon.contexts(k=2), iscon.session_contexts(LOG)
    assert contexts.sessions.is_monotonic_decreasing
    assert contexts.set_index("context").sessions.to_dict() == each.context.value_counts().to_dict()
    clicks = LOG.merge(each, on="session_id")
    for context, _, items in contexts.itertuples(index=False):
        inside = clicks[clicks.context == context].item_id.value_counts()
        typical = inside**2 / LOG.item_id.value_counts()
        assert typical[items].tolist() == pytest.approx(typical.nlargest(2).tolist())
    assert iscon.session_contexts([["unknown"]]).context.isna().all()
    live = iscon.predict_contexts([["001"], []], k=9, users=["u1", "new"])
    assert live.groupby("session_id").probability.sum().tolist() == pytest.approx([1, 1])
    assert live.context[5] == contexts.context[0]

    iscon.save("model")
    LOG.to_csv("log.csv", index=False)
    assert ", ".join(contexts.typical_items[0]) in run("contexts model -k 2").stdout
    written = pd.read_csv(io.StringIO(run("contexts model --data log.csv").stdout))
    assert written.context.tolist() == each.context.tolist()
    written = pd.read_csv(io.StringIO(run("contexts model --items 001 --user u1").stdout))
    assert written.context.tolist() == live.context[:3].tolist()


def test_other_models_say_that_they_have_no_contexts(fitted):
    with pytest.raises(sg.InputError, match="hearint has no contexts"):
        fitted.contexts()


def test_the_layouts_of_snaps_gowalla_and_jodies_lastfm():
    """User 0 has 20 events and user 1 has 9. Every second gap is above an hour."""
    events = [(n // 20, n % 7, 2000 * n + 2000 * (n // 2)) for n in range(29)]
    snap = (
        f"{u}\t{pd.Timestamp(t, unit='s'):%Y-%m-%dT%H:%M:%SZ}\t30.2\t-97.7\t{i}\n"
        for u, i, t in events[::-1]
    )
    Path("snap.txt.gz").write_bytes(gzip.compress("".join(snap).encode()))
    header = "user_id,item_id,timestamp,state_label,comma_separated_list_of_features\n"
    Path("jodie.csv").write_text(
        header + "".join(f"{u},{i},{t}.0,0,0.0,0.0\n" for u, i, t in events)
    )
    protocol = "train --model user-popular --split user --session-gap 1h --min-user-events 10"
    for data in "snap.txt.gz --user-col 0 --time-col 1 --item-col 4", "jodie.csv --time-unit s":
        result = run(f"{protocol} --data {data} --out model --overwrite")
        assert "20 events, 10 sessions, 7 items, 1 users" in result.stderr
        counts = sg.Recommender.load("model").metrics_["examples"]
        assert (counts["train"], counts["test"]) == (17, 2)
    assert len(sg.Recommender.load("model").recommend("jodie.csv", k=1)) == 2
