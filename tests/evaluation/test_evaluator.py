import math

import numpy as np
import pytest

from sessiongraph.errors import InputError
from sessiongraph.evaluation import MISS, evaluate, rank_labels, ranking_metrics
from sessiongraph.models import create_model
from tests.helpers import examples_of


def test_metrics_by_hand():
    assert ranking_metrics(np.array([1, 3, 4, MISS]), cutoffs=[3]) == pytest.approx(
        {
            "recall@3": 2 / 4,
            "mrr@3": (1 + 1 / 3) / 4,
            "ndcg@3": (1 + 1 / math.log2(4)) / 4,
            "mrr": (1 + 1 / 3 + 1 / 4) / 4,
        }
    )


@pytest.mark.parametrize("batch_size", [None, 1, 2])
def test_unseen_labels_miss_and_unseen_clicks_are_skipped(batch_size):
    model = create_model("recent", 5)
    model.observe(examples_of([[4, 4, 4, 1, 1, 0, 3]]).sessions)  # Item 2 is never clicked.
    # After 9 nothing is known, so popularity ranks 1. After 9, 1, 2 the last known click is 1.
    ranks = rank_labels(model, examples_of([[9, 1, 2, 1, 3]]), batch_size=batch_size)
    assert ranks.tolist() == [2, MISS, 1, 4]


def test_a_model_that_has_seen_nothing_is_refused():
    with pytest.raises(InputError, match="observe"):
        evaluate(create_model("popular", 3), examples_of([[0, 1]]))
