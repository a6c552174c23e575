"""From rows to sessions."""

import uuid

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sessiongraph.data.keys import id_keys
from sessiongraph.errors import InputError
from tests.data.log.reading import read, sessions_in, summary_of, written

rows = st.lists(st.tuples(st.integers(0, 3), st.integers(0, 5)), min_size=1, max_size=25)


@given(rows, st.sampled_from(["session", "user"]))
def test_sessions_equal_plain_python(rows, owner):
    """The items are the row numbers. Equal times keep their order, and a gap of 2 is no cut."""
    sessions = []
    for name in {name for name, _ in rows}:
        clicks = sorted((time, row) for row, (own, time) in enumerate(rows) if own == name)
        for place, click in enumerate(clicks):
            if place == 0 or (owner == "user" and click[0] - clicks[place - 1][0] > 2):
                sessions.append([])
            sessions[-1].append(click)
    sessions.sort(key=lambda clicks: (clicks[0][0], min(row for _, row in clicks)))
    frame = pd.DataFrame(rows, columns=[owner, "time"]).assign(item=range(len(rows)))
    found = sessions_in(frame, session_gap=2 if owner == "user" else None)
    assert found == [[row for _, row in clicks] for clicks in sessions]


def test_without_times_the_rows_give_the_order():
    path = written("session,item\nb,1\na,2\nb,3\n")
    assert sessions_in(path) == [["1", "3"], ["2"]]
    assert "order of the rows" in summary_of(path)


def test_users_are_cut_after_half_an_hour_unless_told_otherwise():
    path = written("user,item,ts\nu,a,0\nu,b,1800\nu,c,3601\n")
    assert sessions_in(path) == [["a", "b"], ["c"]]
    for gap in "1h", "45 minutes", 2000, pd.Timedelta(days=1):
        assert sessions_in(path, session_gap=gap) == [["a", "b", "c"]]


def test_missing_users_are_anonymous_and_never_one_user():
    path = written("session,user,item\na,NA,1\nb,,2\nc,,3\nc,u,4\nd,u,5\n")
    assert read(path).clicks.sessions.user.tolist() == id_keys([None, None, "u", "u"]).tolist()
    assert "2 sessions (50%) are anonymous" in summary_of(path)
    assert read(path, user_col="none").clicks.sessions.user is None
    with pytest.raises(InputError, match="row 2, column 'user' has no user"):
        read(path, session_col="none")


def test_session_ids_that_each_user_counts_from_one():
    path = written("user,session,item\nu,1,a\nv,1,b\nu,1,c\nv,1,d\n")
    assert sessions_in(path) == [["a", "c"], ["b", "d"]]
    assert "a user and an id" in summary_of(path)
    one_stray = written("user,session,item\n" + "u,1,a\n" * 20 + "v,1,b\n")
    assert len(sessions_in(one_stray)) == 1


def test_event_types_all_count_until_some_are_picked():
    path = written("session,item,event\na,1,view\na,2,Cart\na,3,view\na,4,order\n")
    assert sessions_in(path) == [["1", "2", "3", "4"]]
    assert "'view' 2, 'Cart' 1, 'order' 1" in summary_of(path)
    assert sessions_in(path, events="cart,order") == [["2", "4"]]
    assert "--events removed 2 rows" in summary_of(path, events=["view"])
    with pytest.raises(InputError, match=r"'veiw'.*nearest are 'view'"):
        read(path, events="veiw")


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        ([7, 2**62 + 1], [7, 2**62 + 1]),
        (np.array([7, 2**64 - 1], np.uint64), [7, 2**64 - 1]),
        ([7.0, 8.0], [7, 8]),
        (pd.Categorical(["b", "a"]), ["b", "a"]),
        ([7, "007"], ["7", "007"]),
        ([uuid.UUID(int=1)] * 2, [str(uuid.UUID(int=1))] * 2),
    ],
)
def test_python_ids_keep_their_type(column, expected):
    frame = pd.DataFrame({"item": column, "other": [object(), 1]}, pd.Index([1, 1], name="session"))
    for source in frame, [pd.Series(column).tolist()]:
        found = sessions_in(source)[0]
        assert (found, type(found[0])) == (expected, type(expected[0]))


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ([["a"], ["b", None]], {}, "The lists, row 1, column 'item_id' has no item"),
        ([], {}, "no event"),
        ([1, 2], {}, "list of lists"),
        ({"a": [1]}, {}, "holds a dict"),
        ([["a"]], {"itemcol": 1}, "Did you mean 'item_col'"),
        ([["a"]], {"encoding": "utf-9"}, "Unknown --encoding"),
        (pd.DataFrame({"session": [1], "item": [2.0**60]}), {}, "lost digits"),
        (pd.DataFrame({"session": [1], "item": [2]}), {"time_col": "tim"}, "no column 'tim'"),
        (pd.DataFrame({"session": [1], "item": [2]}), {"session_gap": 5}, "needs times"),
    ],
)
def test_mistakes_are_named(source, options, message):
    with pytest.raises(InputError, match=message):
        read(source, **options)


@pytest.mark.parametrize(
    ("old", "new", "found"),
    [
        ("a,x,1\na,y,2\na,y,2", "a,y,2\na,y,2\na,y,2\na,x,3\nb,x,1\na,q,1", [1, 1, 0, 0, 0, 0]),
        ("a,x\na,y", "a,x\na,y\na,x", [1, 1, 0]),
        ("a,x\na,y", "a,x\nb,x", [1, 0]),
        ("a,x\na,y", "a,x\na,z", [0, 0]),
    ],
)
def test_which_events_were_seen_before(old, new, found):
    header = "session,item" + ",time" * (old.count(",") > old.count("\n") + 1)
    old, new = (read(written(f"{header}\n{text}")).events for text in (old, new))
    assert new.found_in(old).tolist() == found


def test_lists_are_known_by_their_content():
    old, new = read([["a", "b"], ["c", "d"]]).events, read([["c", "d"], ["c", "d"], ["a"]]).events
    assert new.found_in(old).tolist() == [1, 1, 0, 0, 0]
