import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from sessiongraph.ops import buffers, catalogue_cross_entropy, definitions_only
from tests.helpers import with_gradients


def both_paths(queries, items, channels, length, normalize, with_bias, dtype):
    torch.manual_seed(0)
    query = length * torch.nn.functional.normalize(torch.randn(queries, channels))
    inputs = [query, torch.randn(items, channels) / channels**0.5, torch.randn(items)]
    label = torch.randint(items, (queries,))

    def loss(query, table, bias=None):
        options = {"normalize_table": normalize, "product_dtype": dtype}
        return catalogue_cross_entropy(query, table, label, bias, **options)

    inputs = inputs if with_bias else inputs[:2]
    fast = with_gradients(loss, *inputs)
    assert "FusedCrossEntropy" in fast[0].grad_fn.name()
    return fast, with_gradients(loss, *(tensor.double() for tensor in inputs))


@given(
    queries=st.sampled_from([1, 3, 64, 100]),
    items=st.sampled_from([1, 2, 256, 257, 3001]),
    channels=st.sampled_from([3, 32, 100]),
    length=st.sampled_from([0.1, 13, 20, 200]),
    normalize=st.booleans(),
    with_bias=st.booleans(),
)
def test_float32_kernel_equals_definition(queries, items, channels, length, normalize, with_bias):
    paths = both_paths(queries, items, channels, length, normalize, with_bias, torch.float32)
    for fast, exact in zip(*paths, strict=True):
        tolerance = 1e-6 * max(length, 10) * max(float(exact.detach().abs().max()), 1)
        torch.testing.assert_close(fast.double(), exact, rtol=0, atol=tolerance)


@pytest.mark.parametrize("normalize", [True, False])
@pytest.mark.parametrize(("with_bias", "queries"), [(True, 100), (False, 99)])
def test_bfloat16_kernel_equals_definition_to_its_rounding(normalize, with_bias, queries):
    paths = both_paths(queries, 6001, 100, 13, normalize, with_bias, torch.bfloat16)
    for fast, exact in zip(*paths, strict=True):
        assert fast.dtype == torch.float32
        assert 0 < (fast - exact).norm() < 0.01 * exact.norm()


def test_the_number_of_threads_changes_no_loss_and_is_left_alone():
    inputs = torch.randn(50, 16), torch.randn(2000, 16), torch.arange(50)
    alone = catalogue_cross_entropy(*inputs)
    assert torch.get_num_threads() == 1
    torch.set_num_threads(2)
    try:
        torch.testing.assert_close(catalogue_cross_entropy(*inputs), alone)
    finally:
        torch.set_num_threads(1)


def test_gradients_accumulate_over_losses_whose_buffers_overlap_in_time():
    table = torch.randn(4000, 100, requires_grad=True)
    queries, label = torch.randn(2, 100, 100), torch.arange(100)

    def gradient():
        table.grad = None
        options = {"normalize_table": True, "product_dtype": torch.float32}
        first, second = (catalogue_cross_entropy(q, table, label, **options).sum() for q in queries)
        first.backward(retain_graph=True)
        second.backward()
        first.backward()
        return table.grad

    fast = gradient()
    with definitions_only():
        torch.testing.assert_close(fast, gradient(), rtol=1e-4, atol=1e-4)


def test_nan_reaches_the_loss():
    table = torch.randn(300, 8)
    table[7, 0] = torch.nan
    assert catalogue_cross_entropy(torch.randn(2, 8), table, torch.tensor([0, 1])).isnan().all()


@pytest.mark.parametrize("label", [-1, 5])
def test_a_label_outside_the_catalogue_is_an_error(label):
    with pytest.raises(IndexError, match="catalogue of 5 items"):
        catalogue_cross_entropy(torch.randn(1, 4), torch.randn(5, 4), torch.tensor([label]))


def test_a_buffer_is_lent_again_only_after_its_last_view_has_died():
    first = buffers.empty(1234, 1234)
    address, view = first.data_ptr(), first[3:]
    del first
    second = buffers.empty(1234, 1234)
    assert second.data_ptr() != address
    del view
    assert buffers.empty(1234, 1234).data_ptr() == address
