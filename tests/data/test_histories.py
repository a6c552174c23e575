import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from sessiongraph.data import Examples
from sessiongraph.data.log import read_log
from sessiongraph.data.split import split_users
from sessiongraph.data.windows import shared_passes, without_repeats

# A session's user is its number modulo 3, so one user's sessions overlap. User 0 is anonymous.
interleaved = st.lists(st.integers(0, 8), min_size=1, max_size=30)


def sessions_of(session):
    """Each event's item is its time."""
    user = [f"u{number % 3}" if number % 3 else None for number in session]
    moments = range(len(session))
    frame = pd.DataFrame({"session": session, "user": user, "item": moments, "time": moments})
    return read_log(frame).clicks.sessions


@given(interleaved)
def test_a_history_is_the_users_clicks_up_to_the_sessions_last(session):
    examples = Examples.from_sessions(sessions_of(session), min_length=0)
    histories = examples.histories
    for now, start, stop in zip(examples.label, histories.start, histories.stop, strict=True):
        own = [t for t in range(now) if session[t] == session[now]]
        until = own[-1] + 1 if own else now
        same_user = [t for t in range(until) if session[t] % 3 == session[now] % 3]
        assert histories.sessions.item[start:stop].tolist() == (
            same_user if session[now] % 3 else own
        )


def test_by_user_every_click_but_a_users_first_is_an_example():
    examples = Examples.from_sessions(sessions_of([1, 1, 2, 4, 3, 6, 6]), by_user=True)
    assert examples.label.tolist() == [1, 3, 6]
    assert examples.histories.begun.tolist() == [True, False, True]


def test_each_user_is_split_at_81_and_90_percent():
    sessions = sessions_of([1] * 19 + [2] * 9 + [3] * 20)
    test, validation = split_users(sessions)
    assert sessions.item[test].tolist() == [18]
    assert sessions.item[validation].tolist() == [16, 17, 19 + 8]


@given(
    st.lists(st.integers(0, 1), min_size=30, max_size=30),
    st.lists(st.tuples(st.integers(0, 5), st.integers(0, 25)), min_size=1),
    st.integers(1, 12),
)
def test_a_range_reads_its_latest_entries_whatever_shares_its_pass(values, pairs, longest):
    values, (start, length) = np.array(values), np.array(pairs).T
    passes = shared_passes(start, start + length, longest)
    keep, ptr, last = without_repeats(values[passes.source], passes.ptr, passes.last)
    for first, stop, end in zip(start, start + length, last, strict=True):
        run_start = ptr[np.searchsorted(ptr, end, "right") - 1] if end >= 0 else 0
        read = values[passes.source][keep][run_start : end + 1]
        while stop - first > longest:
            first += max(longest // 2, 1)
        assert read.tolist() == values[first:stop].tolist()
