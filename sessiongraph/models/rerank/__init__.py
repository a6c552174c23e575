"""The re-ranker, a second stage for any model."""

from sessiongraph.models.rerank import features, history, sources  # noqa: F401
from sessiongraph.models.rerank.evidence import Evidence
from sessiongraph.models.rerank.model import Reranked
from sessiongraph.models.rerank.pieces import register_feature, register_source

__all__ = ["Evidence", "Reranked", "register_feature", "register_source"]
