import pytest
import torch

from sessiongraph.errors import InputError
from sessiongraph.models import Model, Schedule, Stage
from sessiongraph.training import Trainer
from sessiongraph.training.devices import find_device


class TwoStages(Model):
    """Its second stage has other parameters, examples and stopping measure than its first."""

    def __init__(self, num_items, validation_scores=()):
        super().__init__(num_items)
        self.first, self.second = (torch.nn.Parameter(torch.zeros(())) for _ in range(2))
        self.validation_scores, self.rows = iter(validation_scores), []

    def stages(self, train, validation, schedule):
        def batch(rows):
            self.rows.append(rows.tolist())
            return torch.ones(())

        def descend(parameters, schedule):
            return torch.optim.SGD(parameters, schedule.lr)

        fixed = Schedule(epochs=3, batch_size=4, lr=1, lr_decay=0.5)
        yield Stage(
            "a", [self.first], 9, batch, lambda x: x * self.first, fixed, descend, lambda: 0
        )
        self.first_when_resumed = self.first.item()
        stop_on = self.validation_scores.__next__
        yield Stage(
            "b", [self.second], 1, batch, lambda x: x * self.second, schedule, descend, stop_on
        )


def test_stages_run_in_turn_each_by_its_own_schedule(shop):
    model, trainer = TwoStages(150), Trainer()
    trainer.fit(model, shop.train, Schedule(epochs=2, lr=1, lr_decay=1))
    assert [epoch.stage for epoch in trainer.history] == ["a", "a", "a", "b", "b"]
    assert model.first_when_resumed == -3 * (1 + 0.5 + 0.25)
    assert (model.first, model.second) == (model.first_when_resumed, -2)
    assert trainer.history[0].loss == pytest.approx((4 * 0 + 4 * -1 + 1 * -2) / 9)

    epochs = [[row for rows in model.rows[start : start + 3] for row in rows] for start in (0, 3)]
    assert sorted(epochs[0]) == sorted(epochs[1]) == list(range(9))
    assert epochs[0] != epochs[1]


@pytest.mark.parametrize(
    ("scores", "epochs_run", "kept"),
    [([1, 3, 2, 2, 9], 4, 2), ([1, 0, 2, 1, 3, 3], 6, 5), ([1, 1.001, 1.002, 9], 3, 3)],
)
def test_stops_when_gains_end_and_keeps_the_best_epoch(shop, scores, epochs_run, kept):
    model, trainer = TwoStages(150, scores), Trainer()
    trainer.fit(model, shop.train, Schedule(max_epochs=6, lr=1, lr_decay=1), shop.test)
    assert (len(trainer.history) - 3, model.second) == (epochs_run, -kept)


def test_divergence_is_an_error(shop):
    model = TwoStages(150)
    model.first.data.fill_(torch.nan)
    with pytest.raises(FloatingPointError, match="lower lr"):
        Trainer().fit(model, shop.train, Schedule(epochs=1))


@pytest.mark.parametrize(("name", "message"), [("gpu", "Unknown device"), ("cuda:99", "not there")])
def test_a_missing_device_is_named(name, message):
    with pytest.raises(InputError, match=message):
        find_device(name)
