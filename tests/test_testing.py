"""check_model must catch the faults that it is there for."""

import itertools

import pytest
import torch

from sessiongraph.models import Recent, register_model
from sessiongraph.testing import check_model

counter = itertools.count()


class SeesItsBatch(Recent):
    def score(self, batch):
        return super().score(batch) + super().score(batch).mean(0)


class SeesItsLabel(Recent):
    def score(self, batch):
        return super().score(batch).scatter(1, batch.y.clamp(min=0)[:, None], 9)


class Random(Recent):
    def score(self, batch):
        return torch.rand(batch.num_graphs, self.num_items)


class Infinite(Recent):
    def score(self, batch):
        return super().score(batch) - torch.inf


class Double(Recent):
    def score(self, batch):
        return super().score(batch).double()


class Forgetful(Recent):
    shift = 0

    def observe(self, sessions):
        super().observe(sessions)
        self.shift = len(sessions)

    def score(self, batch):
        return super().score(batch) + self.shift


class Unseeded(Recent):
    def observe(self, sessions):
        super().observe(sessions)
        self.item_count += next(counter)


@pytest.mark.parametrize(
    ("model", "problem"),
    [
        (SeesItsBatch, "depend on its batch"),
        (SeesItsLabel, "depend on its label"),
        (Random, "again gives other scores"),
        (Infinite, "not finite"),
        (Double, "shape and type"),
        (Forgetful, "not in its state_dict"),
        (Unseeded, "one seed gives two results"),
    ],
)
def test_a_broken_model_is_caught(model, problem):
    register_model("broken", model)
    with pytest.raises(AssertionError, match=problem):
        check_model("broken")
