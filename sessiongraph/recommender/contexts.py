"""ISCON's contexts, as DataFrames in the user's ids."""

from typing import Any

import numpy as np
import pandas as pd
import torch

from sessiongraph.data import Examples
from sessiongraph.data.log import Log
from sessiongraph.errors import InputError
from sessiongraph.evaluation.scoring import Scoring
from sessiongraph.recommender.questions import Questions
from sessiongraph.recommender.trained import Trained


def model_with_contexts(trained: Trained) -> Any:
    """The part of the model that has ``contexts`` and ``context_scores``, as ISCON does."""
    for module in trained.model.modules():
        if hasattr(module, "contexts") and hasattr(module, "context_scores"):
            return module
    raise InputError(f"{trained.name} has no contexts. Train the model iscon.")


def describe(trained: Trained, k: int) -> pd.DataFrame:
    contexts = model_with_contexts(trained).contexts
    typical = contexts.typical_items[:, :k].cpu().numpy()
    columns = {
        "context": np.arange(len(typical)),
        "sessions": contexts.sizes.cpu().numpy(),
        "typical_items": [trained.items.decode(row[row >= 0]).tolist() for row in typical],
    }
    return pd.DataFrame(columns).sort_values(
        "sessions", ascending=False, kind="stable", ignore_index=True
    )


def of_sessions(trained: Trained, log: Log) -> pd.DataFrame:
    model = model_with_contexts(trained)
    sessions = log.clicks_in(trained.items).sessions
    known = Examples.from_sessions(sessions).restrict_to(model.known_items).sessions
    role, first = log.owner_role, sessions.ptr[:-1]
    columns = {f"{role}_id": log.ids_of(role, log.clicks.row[first])}
    if sessions.time is not None:
        columns["start"] = pd.to_datetime(sessions.time[first])
    context = pd.arrays.IntegerArray(model.contexts(known).cpu().numpy(), known.lengths == 0)
    return pd.DataFrame(columns | {"clicks": sessions.lengths, "context": context})


@torch.no_grad()
def predict(trained: Trained, questions: Questions, k: int) -> pd.DataFrame:
    """A question with nothing known about it gets each context's share of the sessions."""
    model = model_with_contexts(trained)
    scoring, sizes = Scoring(model), model.contexts.sizes.cpu()
    examples = questions.examples.restrict_to(scoring.known)
    probability = (sizes / sizes.sum()).repeat(len(examples), 1)
    for rows in scoring.cut(np.flatnonzero(model.can_score(examples))):
        probability[rows] = model.context_scores(scoring.collate(examples[rows])).softmax(1).cpu()
    probability, context = (
        x[:, :k].numpy() for x in probability.sort(descending=True, stable=True)
    )
    row, place = np.indices(context.shape).reshape(2, -1)
    columns = {"rank": place + 1, "context": context.ravel(), "probability": probability.ravel()}
    return questions.table(row, columns)
