from functools import partial

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from sessiongraph.ops import definitions_only, relational_attention
from tests.helpers import with_gradients


def random_problem(degrees, senders=5, heads=1, channels=4):
    torch.manual_seed(0)
    ptr, edges = torch.tensor([0, *degrees]).cumsum(0), sum(degrees)
    shapes = (len(degrees), heads, channels), (senders, heads, channels), (senders, heads, 3)
    inputs = [*map(torch.randn, shapes), torch.randn(3, heads, channels)]
    source, edge_type = torch.randint(senders, (edges,)), torch.randint(3, (edges,))
    return inputs, {"ptr": ptr, "source": source, "edge_type": edge_type}


def assert_kernel_equals_definition(inputs, edges):
    attend = partial(relational_attention, **edges)
    fast = with_gradients(attend, *inputs)
    with definitions_only():
        plain = with_gradients(attend, *inputs)
    assert "FusedAttention" in fast[0].grad_fn.name()
    assert "FusedAttention" not in plain[0].grad_fn.name()
    torch.testing.assert_close(fast, plain, rtol=1e-4, atol=1e-4)


@given(
    degrees=st.lists(st.integers(0, 6), min_size=1, max_size=7),
    heads=st.integers(1, 3),
    channels=st.sampled_from([1, 7, 32, 100]),
    masked=st.booleans(),
    slope=st.sampled_from([0.0, 0.2, 1.0]),
)
def test_kernel_equals_definition(degrees, heads, channels, masked, slope):
    inputs, edges = random_problem(degrees, heads=heads, channels=channels)
    mask = torch.rand(sum(degrees)) < 0.5 if masked else None
    assert_kernel_equals_definition(inputs, edges | {"edge_mask": mask, "negative_slope": slope})


def test_kernel_equals_definition_on_a_hub_with_large_scores():
    inputs, edges = random_problem([3000, 0, 1], senders=500)
    inputs[0] *= 30
    assert_kernel_equals_definition(inputs, edges)


def test_one_constant_relation_gives_dot_product_attention():
    query, key, value = torch.randn(3, 4, 2, 16).unbind()
    source = torch.arange(4).repeat(4)
    edges = torch.arange(0, 17, 4), source, torch.zeros_like(source)
    out = relational_attention(query, key, value, torch.full((1, 2, 16), 0.25), *edges, None, 1.0)
    by_head = (tensor.transpose(0, 1) for tensor in (query, key, value))
    expected = torch.nn.functional.scaled_dot_product_attention(*by_head).transpose(0, 1)
    torch.testing.assert_close(out, expected)


@pytest.mark.parametrize(
    ("name", "values"),
    [("source", [0, 5]), ("source", [-1, 0]), ("edge_type", [0, 3]), ("ptr", [0, 3, 2])],
)
def test_an_index_out_of_range_is_an_error(name, values):
    inputs, edges = random_problem([1, 1])
    with pytest.raises(IndexError):
        relational_attention(*inputs, **edges | {name: torch.tensor(values)})
