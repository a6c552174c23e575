from contextlib import nullcontext

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from sessiongraph.ops import definitions_only, label_rank, top_items

PATHS = [nullcontext, definitions_only]
tied_scores = st.lists(st.sampled_from([-torch.inf, -1.0, 0.0, 2.0]), min_size=1, max_size=70)


@pytest.mark.parametrize("path", PATHS)
@given(tied_scores)
def test_ties_go_to_the_lower_item(path, values):
    order = sorted(range(len(values)), key=lambda item: (-values[item], item))
    with path():
        ranks = label_rank(torch.tensor([values] * len(values)), torch.tensor(order))
    assert ranks.tolist() == list(range(1, len(values) + 1))


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("place", [0, 20, 39])
def test_nan_anywhere_is_an_error(path, place):
    scores = torch.randn(2, 40)
    scores[1, place] = torch.nan
    with path(), pytest.raises(FloatingPointError, match="NaN"):
        label_rank(scores, torch.tensor([20, 20]))


@given(
    items=st.sampled_from([1, 5, 128, 129, 2000]),
    k=st.sampled_from([1, 20, 128, 200, 1500]),
    levels=st.sampled_from([2, 10_000]),
)
def test_top_items_agree_with_the_ranks_and_their_definition(items, k, levels):
    scores = torch.randint(levels, (3, items)).log()  # With ties, and minus infinity.
    best, top = top_items(scores, k)
    with definitions_only():
        torch.testing.assert_close((best, top), top_items(scores, k))
    assert label_rank(scores, top[:, -1]).tolist() == [min(k, items)] * 3


@pytest.mark.parametrize("place", [0, 999])
def test_nan_is_never_among_or_below_the_top(place):
    with pytest.raises(FloatingPointError):
        top_items(torch.zeros(1, 1000).index_fill(1, torch.tensor(place), torch.nan), 5)
