import numpy as np
import pytest
import torch

from sessiongraph.errors import InputError
from sessiongraph.models import Schedule, create_model
from sessiongraph.nn import overlap_graph
from sessiongraph.ops import definitions_only
from sessiongraph.training import run_experiment
from tests.helpers import DEVICES, as_pairs, examples_of
from tests.models import dense_baselines

SETTINGS = {
    "gce-gnn": {"hops": 2, "neighbours": 3},
    "csrm": {"memory_size": 20, "neighbours": 5},
} | {
    name: {}
    for name in [
        "gru4rec",
        "narm",
        "stamp",
        "sr-gnn",
        "tagnn",
        "dhcn",
        "cotrec",
        "hide",
        "atten-mixer",
    ]
}
# Item 12 has one neighbour, and item 13 has none.
SESSIONS = [*np.random.default_rng(0).integers(12, size=(8, 5)).tolist(), [12, 3], [13]]
ASKED = [[3, 3, 7, 3, 12, 1, 7, 9, 2, 2, 5], [13, 4, 13, 0]]


def fitted(name, device="cpu"):
    model, train = create_model(name, 14, channels=12, **SETTINGS[name]), examples_of(SESSIONS)
    for parameter in model.parameters():
        torch.nn.init.normal_(parameter, std=0.45 if parameter is model.table else 0.2)
    model.to(device).eval().observe(train.sessions)
    for stage in model.stages(train, None, Schedule()):
        stage.after_epoch()
    return model


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("name", SETTINGS)
def test_scores_equal_the_dense_transcription(name, device):
    model, asked = fitted(name, device), examples_of(ASKED)
    weights = {key: value.cpu().double() for key, value in model.state_dict().items()}
    dense = getattr(dense_baselines, name.replace("-", "_"))
    expected = torch.stack([dense(weights, prefix, SESSIONS) for prefix, _ in as_pairs(asked)])
    scores = model.score(model.collate(asked).to(device))
    torch.testing.assert_close(scores.cpu().double(), expected, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("name", SETTINGS)
def test_kernels_give_the_gradients_of_the_definitions(name, monkeypatch):
    monkeypatch.setattr("sessiongraph.ops.catalogue.FASTEST_DTYPE", torch.float32)

    def gradients():
        torch.manual_seed(0)
        model = fitted(name)
        model.loss(model.collate(examples_of(ASKED + SESSIONS))).backward()
        return {key: parameter.grad for key, parameter in model.named_parameters()}

    fast = gradients()
    assert all(grad is not None and not grad.is_sparse for grad in fast.values())
    with definitions_only():
        torch.testing.assert_close(fast, gradients(), rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("name", SETTINGS)
def test_each_learns_more_than_popularity(name, shop):
    popular = run_experiment("popular", shop).metrics["test"]["mrr@20"]
    lr = 0.005 if name == "csrm" else 0.02
    run = run_experiment(name, shop, channels=20, epochs=6, batch_size=64, lr=lr, lr_decay=1)
    assert run.metrics["test"]["mrr@20"] > 1.3 * popular


def test_csrm_never_reads_its_own_session_in_training():
    model = fitted("csrm")
    own, owner = torch.randn(2, 150), torch.tensor([7, 8])
    model._read_queue(torch.ones(1, 150), owner[:1])
    torch.testing.assert_close(
        model._read_queue(own, owner), torch.stack([own[0], torch.ones(150)])
    )


def test_overlaps_by_hand():
    item, batch = torch.tensor([5, 2, 2, 9, 4, 7, 5]), torch.tensor([0, 0, 1, 1, 1, 2, 3])
    expected = torch.tensor([[0.8, 0.2, 0], [0.2, 0.8, 0], [0, 0, 1]])
    torch.testing.assert_close(overlap_graph(item, batch, 3), expected)


def test_heads_must_divide_the_width():
    with pytest.raises(InputError, match="intents must divide"):
        create_model("hide", 5, intents=3)


def test_stamp_learns_under_weight_decay(shop):
    """From its authors' tiny embeddings it would stay near 0.29."""
    run = run_experiment("stamp", shop, epochs=6, weight_decay=1e-4)
    assert run.metrics["test"]["recall@20"] > 0.5
