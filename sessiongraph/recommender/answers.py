"""Ranked items and vectors, as DataFrames in the user's ids."""

import numbers
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from torch import Tensor

from sessiongraph.data import Examples
from sessiongraph.data.examples import clicks_of
from sessiongraph.data.sessions import Flags, Integers
from sessiongraph.data.vocabulary import Vocabulary
from sessiongraph.errors import InputError
from sessiongraph.evaluation.scoring import Scoring
from sessiongraph.ops import catalogue_scores, top_items
from sessiongraph.recommender.questions import Questions
from sessiongraph.training import Listener

_ROWS_IN_A_FRAME = 1 << 18


@dataclass(frozen=True)
class Answerer:
    """Answers with one model, for as long as that does not change."""

    scoring: Scoring
    items: Vocabulary
    listener: Listener

    def recommend(
        self, questions: Questions, k: int, exclude_seen: bool, eligible: Flags | None
    ) -> Iterator[pd.DataFrame]:
        """Yields frames of a bounded size, and always at least one."""
        k = min(k, self.scoring.model.num_items)
        examples, counts = self._known_part(questions.examples)
        size = max(_ROWS_IN_A_FRAME // k, 1)
        for first in range(0, max(len(examples), 1), size):
            part = examples[first : first + size]
            score, item = np.empty((len(part), k), np.float32), np.empty((len(part), k), np.int64)
            source = np.full(item.shape, -1)
            for rows, scores, batch in self.scoring.batches(part):
                seen = part[rows] if exclude_seen else None
                best, items = top_items(scores, k, partial(_without, eligible, seen))
                score[rows], item[rows] = best.cpu().numpy(), items.cpu().numpy()
                if batch is not None:
                    source[rows] = self.scoring.model.sources_of(batch, items).cpu().numpy()

            row, place = np.nonzero(score > -np.inf)
            columns = {
                "rank": place + 1,
                "item_id": self.items.decode(item[row, place]),
                "score": score[row, place],
                "source": self._source_names.take(source[row, place]),
            }
            frame = questions.table(first + row, columns)
            frame.attrs = counts
            yield frame

    def eligible(
        self, allow: Iterable[object] | None, block: Iterable[object] | None
    ) -> Flags | None:
        """Which items may be recommended, or ``None`` if all may."""
        if allow is None and block is None:
            return None
        flags = np.full(self.scoring.model.num_items, allow is None)
        for name, ids in ("allow", allow), ("block", block):
            if ids is not None:
                flags[self._known_items(ids, name)] = name == "allow"
        return flags

    @torch.no_grad()
    def similar_items(self, ids: Iterable[object], k: int) -> pd.DataFrame:
        vectors = F.normalize(self.scoring.model.item_vectors(), dim=1)
        asked, k = self._known_items(ids, "items"), min(k, len(vectors) - 1)
        score, item = np.empty((len(asked), k), np.float32), np.empty((len(asked), k), np.int64)
        for rows in self.scoring.cut(np.arange(len(asked)), self.scoring.model.scoring_batch_size):
            cosines = catalogue_scores(vectors[asked[rows]], vectors)
            cosines[np.arange(len(rows)), asked[rows]] = -torch.inf
            score[rows], item[rows] = (top.cpu().numpy() for top in top_items(cosines, k))
        return pd.DataFrame(
            {
                "item_id": self.items.decode(asked.repeat(k)),
                "rank": np.tile(np.arange(1, k + 1), len(asked)),
                "similar_item_id": self.items.decode(item.ravel()),
                "score": score.ravel(),
            }
        )

    @torch.no_grad()
    def item_embeddings(self) -> pd.DataFrame:
        vectors = self.scoring.model.item_vectors().detach().cpu().numpy()
        ids = pd.Index(self.items.decode(np.arange(len(vectors))), name="item_id")
        return pd.DataFrame(vectors, ids, copy=True)

    @torch.no_grad()
    def session_embeddings(self, questions: Questions) -> pd.DataFrame:
        model, (examples, _) = self.scoring.model, self._known_part(questions.examples, "NaN")
        vectors = np.full((len(examples), model.item_vectors().size(1)), np.nan, np.float32)
        for rows in self.scoring.cut(np.flatnonzero(model.can_score(examples))):
            vectors[rows] = (
                model.session_vectors(self.scoring.collate(examples[rows])).cpu().numpy()
            )
        return pd.DataFrame(vectors, pd.DataFrame(questions.ids).set_index([*questions.ids]).index)

    @cached_property
    def _source_names(self) -> Any:
        return pd.Index([*self.scoring.model.source_names, "popular"]).array

    def _known_part(
        self, asked: Examples, fallback: str = "popular items"
    ) -> tuple[Examples, dict[str, Any]]:
        """The examples without their unknown items, and how much that has cost."""
        examples = asked.restrict_to(self.scoring.known)
        skipped = int((asked.stop - asked.start - examples.stop + examples.start).sum())
        blank = int((~self.scoring.model.can_score(examples)).sum())
        if skipped or blank:
            self.listener.notice(
                f"Clicks on unknown items, skipped: {skipped:,}. Sessions or users with nothing "
                f"known, which get {fallback}: {blank:,} of {len(examples):,}."
            )
        return examples, {"unknown_clicks": skipped, "fallback_sessions": blank}

    def _known_items(self, ids: Iterable[object], name: str) -> Integers:
        item = self.items.encode(check_ids(ids, name))
        known = item[(item >= 0) & (item < self.scoring.model.num_items)]
        if len(known) < len(item):
            self.listener.notice(
                f"Skipped {len(item) - len(known):,} of the {len(item):,} ids in {name}: "
                "the model does not know them."
            )
        return known


def check_k(k: Any) -> int:
    """The length of a ranking."""
    if not isinstance(k, numbers.Integral) or isinstance(k, bool) or k < 1:
        raise InputError(f"k must be a whole number of at least 1, but is {k!r}.")
    return int(k)


def check_ids(ids: Any, name: str) -> list[object]:
    """A list of ids. One text would be taken apart into its letters."""
    if isinstance(ids, str | bytes | pd.DataFrame) or not isinstance(ids, Iterable):
        raise InputError(f"{name} must be a list of ids, but is a {type(ids).__name__}.")
    return list(ids)


def _without(eligible: Flags | None, seen: Examples | None, scores: Tensor, first: int) -> Tensor:
    """The scores of the items from ``first`` on, with minus infinity for what is ruled out."""
    if eligible is None and seen is None:
        return scores
    stop = first + scores.size(1)
    penalty = 0.0 if eligible is None else torch.from_numpy(eligible[first:stop]).to(scores).log()
    scores = scores + penalty
    if seen is not None:
        row, item = clicks_of(seen)
        here = (first <= item) & (item < stop)
        scores[row[here], item[here] - first] = -torch.inf
    return scores
