import pytest
import torch

import sessiongraph as sg
from sessiongraph.errors import InputError
from sessiongraph.models import Schedule, create_model
from sessiongraph.nn import ItemClustering, ItemSampler, LazyAdam
from sessiongraph.ops import catalogue_cross_entropy
from sessiongraph.training import run_experiment
from tests.helpers import DEVICES, SMALL, shop_frame


def test_the_corrected_sample_estimates_the_whole_softmax():
    counts = 1000 / torch.arange(1, 1001)
    query, table, label = torch.randn(8, 4) / 2, torch.randn(1000, 4), torch.arange(8)
    sampler, whole = ItemSampler(counts, 400), (query @ table.T).logsumexp(1)
    estimates = []
    for _ in range(50):
        items, place, correction = sampler(label)
        assert torch.equal(items[place], label)
        assert (correction > -1e9).sum() == len(items.unique())
        loss = catalogue_cross_entropy(query, table[items], place, correction)
        estimates.append(loss + (query * table[label]).sum(1) + correction[place])
    torch.testing.assert_close(torch.stack(estimates).mean(0), whole, rtol=0, atol=0.05)


@pytest.mark.parametrize("device", DEVICES)
def test_lazy_adam_is_adam_on_the_touched_rows_alone(device):
    start, rows = torch.randn(5, 3, device=device), torch.tensor([3, 0, 3, 3], device=device)
    tables = []
    for kind, sparse in (LazyAdam, True), (torch.optim.Adam, False):
        tables.append(table := torch.nn.Parameter(start.clone()))
        optimizer = kind([table], lr=0.1, weight_decay=0.1)
        for _ in range(3):
            torch.nn.functional.embedding(rows, table, sparse=sparse).sin().sum().backward()
            optimizer.step()
            optimizer.zero_grad()
    torch.testing.assert_close(tables[0][rows], tables[1][rows])
    assert torch.equal(tables[0][[1, 2, 4]], start[[1, 2, 4]])


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("name", ["hearint", "gru4rec", "gce-gnn", "hide", "atten-mixer"])
def test_the_sampled_loss_learns_about_as_well(name, device, shop):
    options = {"channels": 20, "epochs": 4, "batch_size": 64, "lr": 0.02, "device": device}
    whole, sampled = (run_experiment(name, shop, softmax_samples=n, **options) for n in (0, 50))
    assert sampled.metrics["test"]["recall@20"] > 0.8 * whole.metrics["test"]["recall@20"]
    assert sampled.metrics["epochs"][0]["loss"] != whole.metrics["epochs"][0]["loss"]


def test_sampling_starts_above_the_stated_size(shop):
    def sparse(name, items, **schedule):
        model = create_model(name, items, channels=1)
        return len(next(model.stages(shop.train, None, Schedule(**schedule))).sparse)

    assert [sparse("stamp", 100_000), sparse("stamp", 100_001)] == [0, 1]
    assert sparse("stamp", 100_001, softmax_samples=0) == sparse("dhcn", 100_001) == 0
    with pytest.raises(InputError, match="reads every item"):
        sparse("dhcn", 150, softmax_samples=5)


def test_sampled_k_means_reaches_every_item_in_turn():
    side = (torch.arange(120_000) >= 60_000).long()
    table, clustering = (
        side[:, None] + 0.01 * torch.randn(120_000, 2),
        ItemClustering(2, 2, interval=1),
    )
    assert torch.equal(clustering(table)[0], side)
    for step in 1, 2, 3:
        clustering.step(1 - table)
        assert (clustering.assignment != side).sum() == step * 40_000


@pytest.mark.parametrize("device", DEVICES)
def test_chunks_give_the_same_ranks_and_lists(monkeypatch, device):
    frame = shop_frame()
    recommender = sg.Recommender("gru4rec", device=device, **SMALL).fit(frame)
    recommender.save("model")
    monkeypatch.setattr("sessiongraph.evaluation.scoring.LARGE_CATALOGUE", 10)
    monkeypatch.setattr("sessiongraph.ops.catalogue._CHUNK", 7)
    options = {"k": 12, "exclude_seen": True, "block": ["003", "050"]}
    chunked = sg.Recommender.load("model", device=device)
    ours, ranks = chunked.recommend(frame, **options), chunked.ranks(frame)
    monkeypatch.undo()
    whole = recommender.recommend(frame, **options)
    assert ours.item_id.tolist() == whole.item_id.tolist()
    assert ours.score.to_numpy() == pytest.approx(whole.score.to_numpy(), abs=1e-5)
    assert ranks.equals(recommender.ranks(frame))
