"""A trained model's ranks on a log or a dataset."""

import numpy as np
import pandas as pd

from sessiongraph.data.log import LogOptions, Source
from sessiongraph.evaluation import MISS, count_misses, rank_labels
from sessiongraph.recommender.parts import examples_to_test, report_overlap
from sessiongraph.recommender.sources import dataset_name, open_log
from sessiongraph.recommender.trained import Trained
from sessiongraph.training import Listener


def label_ranks(
    trained: Trained, data: Source, options: LogOptions, listener: Listener
) -> pd.DataFrame:
    """See :meth:`Recommender.ranks`."""
    log = open_log(data, "test", options, trained.options, listener)
    if dataset_name(data) not in (None, trained.metrics["data"]):
        listener.notice(f"The model was not trained on {data}, so its ids may mean other items.")
    if trained.history is None:
        listener.notice("The model has no history, so it cannot tell if training saw these events.")
    else:
        report_overlap(log, trained.history, listener)

    pasts = trained.pasts if trained.reads_pasts else None
    examples = examples_to_test(log, trained.items, pasts, trained.by_user)
    ranks = rank_labels(trained.model, examples)
    # The log's clicks come last, after the users' pasts.
    rows = log.clicks.row[examples.stop - len(examples.sessions.item)]
    listener.notice(
        f"{len(ranks):,} examples. {count_misses(ranks):,} have a label that training never saw, "
        "and count as misses."
    )
    role = log.owner_role
    return pd.DataFrame(
        {
            f"{role}_id": log.ids_of(role, rows),
            "position": examples.stop - examples.start + 1,
            "item_id": log.events.items.decode(log.events.item[rows]),
            "rank": pd.array(np.where(ranks == MISS, np.nan, ranks), "Int64"),
        }
    )
