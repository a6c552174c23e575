from contextlib import nullcontext

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from sessiongraph.ops import definitions_only, label_rank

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
