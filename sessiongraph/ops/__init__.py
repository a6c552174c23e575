"""The hot operations. Each has one definition that runs on any device, and its kernels."""

from sessiongraph.ops.attention import attention_weights, relational_attention, sort_edges
from sessiongraph.ops.catalogue import (
    LARGE_CATALOGUE,
    Products,
    catalogue_cross_entropy,
    catalogue_scores,
)
from sessiongraph.ops.dense import dense
from sessiongraph.ops.dispatch import definitions_only
from sessiongraph.ops.dropout import dropout
from sessiongraph.ops.matching import best_match, nearest_centre
from sessiongraph.ops.ranking import label_rank, top_items
from sessiongraph.ops.recurrent import gru_states, lstm_states
from sessiongraph.ops.rows import mean_rows, sum_rows, take_rows
from sessiongraph.ops.targets import target_attention
from sessiongraph.ops.unit import with_length

__all__ = [
    "LARGE_CATALOGUE",
    "Products",
    "attention_weights",
    "best_match",
    "catalogue_cross_entropy",
    "catalogue_scores",
    "definitions_only",
    "dense",
    "dropout",
    "gru_states",
    "label_rank",
    "lstm_states",
    "mean_rows",
    "nearest_centre",
    "relational_attention",
    "sort_edges",
    "sum_rows",
    "take_rows",
    "target_attention",
    "top_items",
    "with_length",
]
