"""Sparse adjacency, and the compiled extensions. The tests run with and without those."""

import os

import pytest
import torch
import torch_geometric.typing as found
from torch_geometric import EdgeIndex

from sessiongraph.nn import (
    DirectionAwareConv,
    FrequencyAwareConv,
    GatedSessionConv,
    SessionItemSAGE,
)
from sessiongraph.ops import definitions_only
from tests.helpers import with_gradients

EDGES, VALUES = torch.tensor([[2, 0, 1, 3, 1], [1, 1, 0, 1, 2]]), torch.tensor([1, 3, 2, 1, 2])
needs_extensions = pytest.mark.skipif(not found.WITH_TORCH_SPARSE, reason="needs the scatter extra")
LAYOUTS = ["coo", "csr", pytest.param("SparseTensor", marks=needs_extensions)]
pytestmark = pytest.mark.filterwarnings("ignore:Sparse")


def transposed(layout, values, size=(4, 4)):
    if layout == "SparseTensor":
        return found.SparseTensor.from_edge_index(EDGES.flip(0), values, size)
    matrix = torch.sparse_coo_tensor(EDGES.flip(0), values, size)
    return matrix if layout == "coo" else matrix.to_sparse_csr()


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("kind", [DirectionAwareConv, FrequencyAwareConv, GatedSessionConv])
def test_convs_take_a_sparse_matrix(kind, layout):
    conv, x, values = kind(8), torch.randn(4, 8), [VALUES] * (kind is not GatedSessionConv)
    torch.testing.assert_close(
        with_gradients(lambda x: conv(x, transposed(layout, VALUES)), x),
        with_gradients(lambda x: conv(x, EDGES, *values), x),
    )


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_bipartite_encoder_takes_one_that_counts_clicks(layout):
    sage, clicks = SessionItemSAGE(8), EDGES.repeat_interleave(VALUES, dim=1)
    torch.testing.assert_close(sage(transposed(layout, VALUES, (3, 4))), sage(clicks, (4, 3)))


def test_an_edge_index_that_is_marked_as_sorted_is_not_sorted_again():
    conv, x = DirectionAwareConv(8), torch.randn(4, 8)
    marked, order = EdgeIndex(EDGES).sort_by("col")
    with definitions_only(), torch.profiler.profile() as profile:
        out = conv(x, marked, VALUES[order])
    assert "aten::sort" not in {event.name for event in profile.events()}
    torch.testing.assert_close(out, conv(x, EDGES, VALUES))


def test_edges_without_types_are_refused():
    with pytest.raises(ValueError, match="edge_type"):
        DirectionAwareConv(8)(torch.randn(4, 8), EDGES)


def test_torch_scatter_runs_exactly_where_it_is_installed():
    expected = os.environ.get("EXPECT_EXTENSIONS")
    if expected is not None:
        assert found.WITH_TORCH_SCATTER == found.WITH_TORCH_SPARSE == (expected == "1")
    with definitions_only(), torch.profiler.profile() as profile:
        DirectionAwareConv(8)(torch.randn(4, 8), EDGES, VALUES)
    ran = {event.name for event in profile.events() if event.name.startswith("torch_scatter::")}
    kernels = {f"torch_scatter::segment_{name}_csr" for name in ("sum", "max")}
    assert ran == (kernels if found.WITH_TORCH_SCATTER else set())
