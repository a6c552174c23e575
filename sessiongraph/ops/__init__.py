"""The hot operations. Each has one definition that runs on any device, and a CPU kernel."""

from sessiongraph.ops.attention import attention_weights, relational_attention, sort_edges
from sessiongraph.ops.catalogue import catalogue_cross_entropy, catalogue_scores
from sessiongraph.ops.dense import dense
from sessiongraph.ops.dispatch import definitions_only
from sessiongraph.ops.dropout import dropout
from sessiongraph.ops.matching import best_match, nearest_centre
from sessiongraph.ops.ranking import label_rank, top_items
from sessiongraph.ops.recurrent import lstm_states
from sessiongraph.ops.rows import sum_rows, take_rows
from sessiongraph.ops.unit import with_length

__all__ = [
    "attention_weights",
    "best_match",
    "catalogue_cross_entropy",
    "catalogue_scores",
    "definitions_only",
    "dense",
    "dropout",
    "label_rank",
    "lstm_states",
    "nearest_centre",
    "relational_attention",
    "sort_edges",
    "sum_rows",
    "take_rows",
    "top_items",
    "with_length",
]
