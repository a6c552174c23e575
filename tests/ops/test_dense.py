from functools import partial

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from sessiongraph.ops import dense
from sessiongraph.ops.dense import ACTIVATIONS
from tests.helpers import with_gradients


@given(
    rows=st.sampled_from([48, 49, 300]),
    inputs=st.sampled_from([1, 7, 32, 200]),
    outputs=st.sampled_from([1, 17, 100]),
    size=st.sampled_from([1, 60]),
    with_bias=st.booleans(),
    activation=st.sampled_from(list(ACTIVATIONS)),
)
def test_kernel_equals_definition(rows, inputs, outputs, size, with_bias, activation):
    torch.manual_seed(0)
    tensors = [size * torch.randn(inputs, rows).T, torch.randn(outputs, inputs) / inputs**0.5]
    layer = partial(dense, activation=activation)
    if with_bias:
        tensors.append(torch.randn(outputs))
    else:
        layer = partial(layer, bias=None)
    fast = with_gradients(layer, *tensors)
    assert "FusedDense" in fast[0].grad_fn.name()
    for found, exact in zip(
        fast, with_gradients(layer, *(t.double() for t in tensors)), strict=True
    ):
        tolerance = 1e-5 * size * max(float(exact.detach().abs().max()), 1)
        torch.testing.assert_close(found.double(), exact, rtol=0, atol=tolerance)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_nan_stays_nan(activation):
    assert dense(torch.full((50, 3), torch.nan), torch.ones(2, 3), None, activation).isnan().all()


def test_a_wrong_width_is_an_error():
    with pytest.raises(ValueError, match="width 3"):
        dense(torch.ones(50, 3), torch.ones(2, 4), None)


def test_a_transposed_input_gives_the_same():
    x, weight = torch.randn(7, 100).T.requires_grad_(), torch.randn(5, 7, requires_grad=True)
    outputs = [dense(rows, weight, None, "tanh") for rows in (x, x.contiguous())]
    torch.testing.assert_close(*outputs)
    torch.testing.assert_close(*(torch.autograd.grad(y.sum(), (x, weight)) for y in outputs))
