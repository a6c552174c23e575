"""The Triton kernels beside their definitions: on a GPU, or else in Triton's interpreter."""

import os
import subprocess
import sys
from functools import partial

import pytest
import torch

from sessiongraph.nn import CatalogueSoftmaxLoss, DirectionAwareConv
from sessiongraph.ops import catalogue_cross_entropy, definitions_only, relational_attention
from sessiongraph.ops.attention_cuda import triton_attention
from sessiongraph.ops.catalogue_cuda import triton_cross_entropy
from tests.helpers import REPOSITORY, needs_cuda, with_gradients

pytest.importorskip("triton")
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
TYPES = [torch.float32, pytest.param(torch.bfloat16, marks=needs_cuda)]
randn, randint = partial(torch.randn, device=DEVICE), partial(torch.randint, device=DEVICE)


def assert_close_to_float64(kernel, definition, inputs, tolerance):
    exact = with_gradients(definition, *(tensor.double() for tensor in inputs))
    for fast, slow in zip(with_gradients(kernel, *inputs), exact, strict=True):
        assert (fast - slow).norm() <= tolerance * max(slow.norm(), 1)


def attention_problem(degrees, heads, channels, value_channels, senders=9):
    shapes = (len(degrees), channels), (senders, channels), (senders, value_channels), (3, channels)
    inputs = [randn(rows, heads, width) for rows, width in shapes]
    edges = {
        "ptr": torch.tensor([0, *degrees], device=DEVICE).cumsum(0),
        "source": randint(senders, (sum(degrees),)),
        "edge_type": randint(3, (sum(degrees),)),
    }
    return inputs, edges


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize(
    ("degrees", "heads", "channels", "value_channels", "mask"),
    [
        ([2, 0, 5, 1, 0], 1, 100, 100, None),
        ([2, 0, 19, 1], 3, 7, 33, "edges"),
        ([4, 1, 1, 3], 5, 20, 20, "heads"),
        ([3, 2], 1, 1, 1, None),
        ([3, 2], 1, 1500, 700, None),
        ([3000, 0, 1], 1, 8, 8, "edges"),
        ([0, 0], 2, 4, 4, None),
    ],
)
def test_attention_equals_its_definition(degrees, heads, channels, value_channels, mask, dtype):
    inputs, edges = attention_problem(degrees, heads, channels, value_channels)
    if mask:
        edges["edge_mask"] = randn(sum(degrees), *[heads] * (mask == "heads")) > 0
    functions = (partial(f, **edges) for f in (triton_attention, relational_attention))
    tolerance = 2e-4 if dtype == torch.float32 else 2e-2
    assert_close_to_float64(*functions, [tensor.to(dtype) for tensor in inputs], tolerance)


def test_attention_where_the_keys_are_the_values():
    (query, key, _, relation), edges = attention_problem([6, 0, 30], 2, 12, 12)
    functions = (
        lambda q, k, a, attend=attend: attend(q, k, k, a, **edges, negative_slope=0.5)
        for attend in (triton_attention, relational_attention)
    )
    assert_close_to_float64(*functions, [30 * query, key, relation], 2e-4)


@pytest.mark.parametrize(("name", "index"), [("source", 9), ("source", -1), ("edge_type", 3)])
def test_an_index_out_of_range_gives_its_receiver_nan(name, index):
    inputs, edges = attention_problem([2, 2], 1, 4, 4)
    edges[name][3] = index
    assert triton_attention(*inputs, **edges).isnan().flatten(1).all(1).tolist() == [False, True]


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize(
    ("queries", "items", "channels", "normalize", "with_bias"),
    [(1, 1, 3, True, False), (70, 300, 100, True, True), (5, 129, 300, False, True)],
)
def test_cross_entropy_equals_its_definition(queries, items, channels, normalize, with_bias, dtype):
    inputs = [2 * randn(queries, channels), randn(items, channels) / channels**0.5, randn(items)]
    label = randint(items, (queries,))
    assert_close_to_float64(
        lambda q, t, b=None: triton_cross_entropy(q, t, label, b, normalize, dtype),
        lambda q, t, b=None: catalogue_cross_entropy(q, t, label, b, normalize_table=normalize),
        [tensor.to(dtype) for tensor in inputs[: 2 + with_bias]],
        1e-5 if dtype == torch.float32 else 2e-2,
    )


def test_cross_entropy_with_large_scores_and_several_tiles_in_a_part(monkeypatch):
    monkeypatch.setattr("sessiongraph.ops.catalogue_triton._PROGRAMS", 2)
    label, bias = randint(200, (3,)), torch.zeros(400, device=DEVICE)
    bias[256:] = -1e30
    assert_close_to_float64(
        lambda q, t: triton_cross_entropy(q, t, label, bias, False, torch.float32),
        lambda q, t: catalogue_cross_entropy(q, t, label, bias.double()),
        [50 * randn(3, 3), randn(400, 3)],
        1e-4,
    )


def test_a_label_out_of_range_gives_nan():
    label = torch.tensor([5, 4, -1], device=DEVICE)
    loss = triton_cross_entropy(randn(3, 3), randn(5, 3), label, None, False, torch.float32)
    assert loss.isnan().tolist() == [True, False, True]


def test_the_ops_are_registered_whole():
    inputs, edges = attention_problem([2, 3], 1, 4, 4)
    inputs = [tensor.requires_grad_() for tensor in inputs]
    ops = torch.ops.sessiongraph
    query, table = (randn(rows, 3, requires_grad=True) for rows in (2, 5))
    calls = {
        ops.relational_attention: (*inputs, *edges.values(), None, 0.2),
        ops.catalogue_cross_entropy: (query, table, randint(5, (2,)), None, False, torch.float32),
    }
    checks = "test_schema", "test_autograd_registration", "test_faketensor"
    for op, arguments in calls.items():
        assert set(torch.library.opcheck(op, arguments, test_utils=checks).values()) == {"SUCCESS"}


@needs_cuda
@pytest.mark.parametrize("mode", ["eager", "autocast", "compile"])
def test_layers_run_the_kernels(mode, fast_gpu):
    conv, softmax = DirectionAwareConv(100).cuda(), CatalogueSoftmaxLoss(13, normalize=True)
    linear, label = torch.nn.Linear(100, 100).cuda(), randint(5000, (50,))
    edge_index, edge_type = randint(50, (2, 300)), randint(4, (300,))

    def loss(x, table):
        with torch.autocast("cuda", torch.bfloat16, enabled=mode == "autocast"):
            return softmax(conv(linear(x), edge_index, edge_type), table, label)

    inputs = randn(50, 100), randn(5000, 100)
    function = torch.compile(loss, fullgraph=True) if mode == "compile" else loss
    with_gradients(function, *inputs)
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        fast = with_gradients(function, *inputs)
    assert len({e.name for e in profile.events() if e.name.startswith("sessiongraph::")}) == 4
    with definitions_only():
        for ours, plain in zip(fast, with_gradients(loss, *inputs), strict=True):
            assert (ours - plain).norm() < 0.05 * plain.norm()


@needs_cuda
def test_cross_entropy_holds_no_matrix_of_scores(fast_gpu):
    query, table, label = randn(4096, 100), randn(200_000, 100), randint(200_000, (4096,))
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    with_gradients(lambda q, t: catalogue_cross_entropy(q, t, label), query, table)
    assert torch.cuda.max_memory_allocated() - before < 4 * len(query) * len(table) / 10


@pytest.mark.skipif(DEVICE == "cuda", reason="they run here")
def test_every_kernel_compiles_for_ampere_and_hopper():
    environment = os.environ | {"TRITON_INTERPRET": "0"}
    script = [sys.executable, REPOSITORY / "tests" / "ops" / "compile_triton.py"]
    built = subprocess.run(script, env=environment, capture_output=True, text=True, check=False)
    assert built.returncode == 0, built.stderr
    assert len(set(built.stdout.splitlines())) == 5 * 2
