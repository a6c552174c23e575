import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from sessiongraph.ops import best_match, definitions_only, sum_rows, take_rows, with_length
from tests.helpers import with_gradients


@given(index=st.lists(st.integers(0, 4), max_size=12), channels=st.sampled_from([1, 100]))
def test_kernels_equal_definitions(index, channels):
    index = torch.tensor(index, dtype=torch.long)
    for op, rows in (
        (lambda x: take_rows(x, index), 5),
        (lambda x: sum_rows(x, index, 5), len(index)),
    ):
        x = torch.randn(rows, channels)
        fast = with_gradients(op, x)
        with definitions_only():
            torch.testing.assert_close(fast, with_gradients(op, x))


def test_scaling_equals_its_definition():
    x = torch.randn(7, 100)
    fast = with_gradients(lambda x: with_length(x, 13), x)
    torch.testing.assert_close(fast, with_gradients(lambda x: 13 * x / x.norm(dim=1)[:, None], x))
    assert not with_length(torch.zeros(1, 3)).any()


@pytest.mark.parametrize("group", [-1, 2])
def test_a_group_out_of_range_is_an_error(group):
    with pytest.raises(IndexError):
        sum_rows(torch.ones(1, 3), torch.tensor([group]), 2)


@pytest.mark.parametrize(("rows", "candidates", "channels"), [(1, 1, 1), (1000, 37, 100)])
def test_best_match_equals_definition(rows, candidates, channels):
    inputs = torch.randn(rows, channels), torch.randn(candidates, channels), torch.randn(candidates)
    assert torch.equal(best_match(*inputs), best_match(*(tensor.double() for tensor in inputs)))
