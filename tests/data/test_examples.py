import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sessiongraph.data import UNKNOWN, hold_out
from sessiongraph.errors import InputError
from tests.helpers import as_pairs, examples_of, session_lists


@given(session_lists, st.integers(1, 3))
def test_every_long_enough_prefix_is_an_example(lists, min_length):
    expected = [(s[:n], s[n]) for s in lists for n in range(min_length, len(s))]
    assert as_pairs(examples_of(lists, min_length=min_length)) == expected


def test_examples_know_their_session_past_empty_and_single_sessions():
    assert examples_of([[1, 2], [], [3], [4, 5, 6]]).session.tolist() == [0, 3, 3]


@given(session_lists, st.lists(st.booleans(), min_size=1, max_size=7))
def test_restricting_skips_unknown_clicks_and_keeps_every_example(lists, flags):
    known = {item for item, flag in enumerate(flags) if flag}
    expected = [
        ([item for item in prefix if item in known], label if label in known else UNKNOWN)
        for prefix, label in as_pairs(examples_of(lists))
    ]
    assert as_pairs(examples_of(lists).restrict_to(np.array(flags))) == expected


def test_validation_is_the_latest_whole_sessions_and_shares_no_click(shop):
    train, is_held = hold_out(shop.train)
    validation = shop.train[is_held]
    assert as_pairs(train) + as_pairs(validation) == as_pairs(shop.train)
    assert len(set(validation.session)) == len(shop.train.sessions) // 5
    assert len(train.sessions) == validation.session.min()
    for field in ("item", "time", "user"):
        earlier, whole = (getattr(part.sessions, field) for part in (train, shop.train))
        assert np.array_equal(earlier, whole[: len(earlier)])


def test_large_data_holds_out_a_twentieth():
    assert hold_out(examples_of([[0, 1]] * 40_000))[1].sum() == 2_000


def test_one_session_cannot_be_held_out():
    with pytest.raises(InputError, match="too few sessions"):
        hold_out(examples_of([[0, 1, 2], [3]]))
