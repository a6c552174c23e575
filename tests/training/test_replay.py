"""Padded batches anywhere, and on a GPU the steps that are replayed over them."""

import pytest
import torch

from sessiongraph.models import HearInt, create_model, list_models, model_entry
from sessiongraph.nn import CataloguePropagation
from sessiongraph.training import Listener, Trainer, run_experiment
from sessiongraph.training.devices import deterministic, new_model
from sessiongraph.training.padding import PaddedBatches
from tests.helpers import examples_of, needs_cuda, same_weights

CPU = torch.device("cpu")
REPLAYED = [
    "hearint",
    "stamp",
    "sr-gnn",
    "tagnn",
    "gce-gnn",
    "dhcn",
    "cotrec",
    "hide",
    "atten-mixer",
]
NO_CHANCE = {
    "hearint": {"dropout": 0, "mask_probability": 0, "num_layers": 2, "cluster_interval": 3},
    "gce-gnn": {"hop_dropout": 0, "global_dropout": 0, "hops": 2},
    "dhcn": {"ssl_weight": 0},
    "cotrec": {"ssl_weight": 0},
    "atten-mixer": {"dropout": 0},
}


@pytest.mark.parametrize("name", REPLAYED)
def test_fillers_change_no_loss(name, shop):
    model = create_model(name, 150, channels=20, **NO_CHANCE.get(name, {}))
    model.observe(shop.train.sessions)
    single_clicks = examples_of([[n, n + 1] for n in range(20)])
    padded, made = PaddedBatches(10, CPU), []
    for examples in single_clicks, shop.train[:30], single_clicks:
        for part, (batch, is_new) in enumerate(padded.each(model.collate(examples))):
            made.append(is_new)
            losses = []
            for each in batch, model.collate(examples[10 * part : 10 * part + 10]):
                getattr(model, "shifts", torch.zeros(())).zero_()
                losses.append(model.eval().loss(each))
            torch.testing.assert_close(*losses, rtol=1e-3, atol=1e-4)
            assert model.train().loss(batch).isfinite()
    assert made == [True, False, True, False, False, False, False]


@pytest.mark.parametrize("name", REPLAYED)
def test_a_step_reads_no_value(name, shop, monkeypatch):
    """Torch's meta device has none, so it refuses read-backs and shapes that depend on one."""
    # It lacks these two, whose results' shapes are plain to see.
    monkeypatch.setattr(CataloguePropagation, "forward", lambda self, x: x)
    monkeypatch.setattr(torch, "_segment_reduce", lambda x, _, offsets, initial: x[offsets[1:]])
    model = create_model(name, 150, **NO_CHANCE.get(name, {}))
    model.observe(shop.train.sessions)
    whole = model.collate(shop.train[:20])
    batch, _ = next(PaddedBatches(10, torch.device("meta")).each(whole))
    model.to("meta").loss(batch).backward()
    assert model.table.grad.shape == model.table.shape


def test_only_classes_that_say_so_are_replayed():
    class Subclass(HearInt):
        pass

    class Readout(torch.nn.Identity):
        pass

    assert HearInt(5)._can_replay()
    assert not Subclass(5)._can_replay()
    assert not HearInt(5, readout=Readout)._can_replay()


@needs_cuda
@pytest.mark.parametrize("name", REPLAYED)
def test_replays_train_as_plain_steps_do(name, shop, monkeypatch, fast_gpu):
    monkeypatch.setattr("sessiongraph.training.replay._EXAMPLES_AT_ONCE", 64)
    replays, replay = [], torch.cuda.CUDAGraph.replay
    monkeypatch.setattr(torch.cuda.CUDAGraph, "replay", lambda g: replays.append(replay(g)))

    def losses():
        options = {"epochs": 2, "batch_size": 32, "lr": 0.005, **NO_CHANCE.get(name, {})}
        run = run_experiment(name, shop, device="cuda", **options)
        return [epoch["loss"] for epoch in run.metrics["epochs"]]

    replayed, count = losses(), len(replays)
    monkeypatch.setattr(type(create_model(name, 5)), "replayable", False)
    assert replayed == pytest.approx(losses(), rel=0.01)
    assert len(replays) == count > 50


class RefusesWaiting(Listener):
    """From the second epoch's start to its last step."""

    def epoch_started(self, stage, epoch, epochs, size):
        self.size = size
        torch.cuda.set_sync_debug_mode("error" if epoch == 2 else "default")

    def step_done(self, examples, total_loss):
        if examples == self.size:
            torch.cuda.set_sync_debug_mode("default")


@needs_cuda
@pytest.mark.parametrize("samples", [0, 20])
def test_no_step_waits_for_the_gpu(shop, samples, fast_gpu):
    entry, trainer = model_entry("hearint"), Trainer(listener=RefusesWaiting())
    recipe = entry.recipe(epochs=2, batch_size=32, num_layers=2, softmax_samples=samples)
    try:
        model = new_model(entry, recipe, 150, torch.device("cuda"), 0)
        trainer.fit(model, shop.train, recipe.schedule)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert trainer.history[1].loss < trainer.history[0].loss


@needs_cuda
@pytest.mark.parametrize("name", list_models())
def test_deterministic_mode_repeats_a_run(name, shop):
    with deterministic():
        runs = [run_experiment(name, shop, device="cuda", epochs=1, batch_size=256) for _ in "ab"]
    assert same_weights(*(run.model for run in runs))
