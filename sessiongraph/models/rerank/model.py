"""A model with a re-ranker over it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from torch_geometric.data import Data

from sessiongraph.data import UNKNOWN, Examples, Sessions
from sessiongraph.data.keys import combined
from sessiongraph.data.sessions import Flags
from sessiongraph.errors import InputError
from sessiongraph.models.base import Model, Scorer, Stage
from sessiongraph.models.neighbours import SessionIndex
from sessiongraph.models.recipe import Reranking, Schedule
from sessiongraph.models.rerank.evidence import Evidence, Knowledge
from sessiongraph.models.rerank.pieces import FEATURES, SOURCES, chosen
from sessiongraph.models.rerank.sources import gather_candidates
from sessiongraph.nn import CandidateRanker
from sessiongraph.ops import label_rank

_JUDGED_ONE_IN = 5
_FEWEST_EXAMPLES = 200
_MOST_EXAMPLES = 50_000  # Their features are kept in memory.
_EPOCHS = 8
_CUTOFF = 20


@dataclass
class Rerankable:
    """The base model's batch, and its examples. Scoring notes each candidate's source in it."""

    base: Any
    examples: Examples
    candidates: Tensor | None = None
    source: Tensor | None = None

    def to(self, device: torch.device) -> Self:
        return type(self)(self.base.to(device), self.examples)


class Reranked(Model):
    """Lets a small network reorder a hundred candidates, by what a softmax over embeddings misses:
    what was seen before, what followed it elsewhere, and what is popular just now.

    The network learns on validation sessions, which neither the base model nor the counts have
    seen. It is used only if it beats the base model on a fifth of them that it did not learn.
    Candidates get their probability as a score. Other items follow, in the base model's order.

    Args:
        base (Model): Any other model.
        settings (Reranking): The numbers of candidates, their sources and their features.
    """

    judgement: Tensor

    def __init__(self, base: Model, settings: Reranking) -> None:
        super().__init__(base.num_items, max_length=base.max_length)
        self.base, self.index = base, SessionIndex(base.num_items)
        self.candidates = settings.rerank_candidates
        self.sources = chosen(SOURCES, "source", settings.rerank_sources)
        self.features = chosen(FEATURES, "feature", settings.rerank_features)
        if not self.features:
            raise InputError(
                f"The setting rerank_features must name some of {', '.join(FEATURES)}."
            )
        pieces = *self.sources.values(), *self.features.values()
        self.personal = base.personal or any(piece.personal for piece in pieces)
        self.source_names = "model", *self.sources
        self.ranker = CandidateRanker(sum(piece.width for piece in self.features.values()))
        # The number of examples that judged the ranker, and their NDCG without it and with it.
        self.register_buffer("judgement", torch.zeros(3))

    @property
    def active(self) -> bool:
        """Whether the ranker is used."""
        return bool(self.judgement[2] > self.judgement[1])

    def observe(self, sessions: Sessions) -> None:
        super().observe(sessions)
        self.base.observe(sessions)
        self.index.fit(sessions)

    def stages(
        self, train: Examples, validation: Examples | None, schedule: Schedule
    ) -> Iterator[Stage]:
        yield from self.base.stages(train, validation, schedule)
        if validation is None:  # A catch-up keeps the ranker.
            return
        validation = validation.with_first_clicks() if self.personal else validation
        validation = validation.restrict_to(self.known_items)
        validation = validation[(validation.label != UNKNOWN) & self.can_score(validation)]
        is_judge = _is_judge(validation)
        learned, judges = validation[~is_judge][-_MOST_EXAMPLES:], validation[is_judge]
        if len(learned) >= _FEWEST_EXAMPLES and len(judges):
            yield self._ranker_stage(learned, schedule.epochs or _EPOCHS)
            self._judge(judges[-_MOST_EXAMPLES // _JUDGED_ONE_IN :])

    def unlearned(self, validation: Examples) -> Examples:
        judges = validation[_is_judge(validation)]
        return judges if self.active and len(judges) else validation

    def notes(self) -> list[str]:
        examples, before, after = self.judgement.tolist()
        if not examples:
            return [
                "There is too little data to train the re-ranker, so the base model is used alone."
            ]
        verdict = "It is used." if self.active else "So the base model is used alone."
        return [
            f"On {examples:,.0f} held-out examples with known items, the re-ranker takes "
            f"ndcg@{_CUTOFF} from {before:.2%} to {after:.2%}. {verdict}"
        ]

    def can_score(self, examples: Examples) -> Flags:
        seen = examples.continued().seen if self.personal else examples.seen
        return (seen.stop > seen.start) & self.base.can_score(self._for_base(examples))

    def collate(self, examples: Examples) -> Rerankable:
        return Rerankable(self.base.collate(self._for_base(examples)), examples)

    def score(self, batch: Rerankable) -> Tensor:
        return self.scorer()(batch)

    def scorer(self) -> Scorer:
        return self._reranker() if self.active else self._base_scorer()

    def sources_of(self, batch: Rerankable, items: Tensor) -> Tensor:
        if batch.candidates is None or batch.source is None:
            return super().sources_of(batch, items)
        source = torch.zeros(len(items), self.num_items, dtype=torch.uint8, device=items.device)
        return source.scatter_(1, batch.candidates, batch.source).gather(1, items)

    def item_vectors(self) -> Tensor:
        return self.base.item_vectors()

    def session_vectors(self, batch: Rerankable) -> Tensor:
        return self.base.session_vectors(batch.base)

    def training_bytes(self, batch_size: int) -> int:
        features = 2 * _MOST_EXAMPLES * self.candidates * len(self.ranker.mean)
        return self.base.training_bytes(batch_size) + features

    def _for_base(self, examples: Examples) -> Examples:
        return examples.continued() if self.personal and not self.base.personal else examples

    def _reranker(self) -> Scorer:
        describe = self._describer()
        return lambda batch: self._reorder(batch, *describe(batch))

    @torch.no_grad()
    def _reorder(self, batch: Rerankable, scores: Tensor, features: Tensor) -> Tensor:
        """Turns the base model's scores into the final ones, in place."""
        assert batch.candidates is not None
        scores.sub_(scores.gather(1, batch.candidates).amax(1, keepdim=True) + 1)
        return scores.scatter_(1, batch.candidates, self.ranker(features).softmax(1))

    def _describer(self) -> Callable[[Rerankable], tuple[Tensor, Tensor]]:
        """A function that gives a batch its candidates, and returns the base model's scores and
        the candidates' features."""
        base_scorer, knowledge = self.base.scorer(), Knowledge(self.base, self.index)

        @torch.no_grad()
        def describe(batch: Rerankable) -> tuple[Tensor, Tensor]:
            evidence = Evidence(batch.examples, base_scorer(batch.base), knowledge)
            items, source = gather_candidates(evidence, [*self.sources.values()], self.candidates)
            batch.candidates, batch.source = (
                torch.from_numpy(a).to(self.device) for a in (items, source)
            )
            x = np.empty((len(self.ranker.mean), *items.shape), np.float32)
            columns = (
                c for piece in self.features.values() for c in piece.function(evidence, items)
            )
            for place, column in zip(x, columns, strict=True):
                place[...] = column
            return evidence.scores, torch.from_numpy(x).to(self.device).permute(1, 2, 0)

        return describe

    def _batches(self, examples: Examples) -> Iterator[tuple[Rerankable, Tensor]]:
        for start in range(0, len(examples), self.scoring_batch_size):
            part = examples[start : start + self.scoring_batch_size]
            yield self.collate(part).to(self.device), torch.from_numpy(part.label).to(self.device)

    @torch.no_grad()
    def _ranker_stage(self, examples: Examples, epochs: int) -> Stage:
        """It learns from the examples whose label is among their candidates."""
        describe, size = self.eval()._describer(), 0
        shape = len(examples), min(self.candidates, self.num_items), len(self.ranker.mean)
        x, y = torch.empty(shape, dtype=torch.half), torch.empty(len(examples), dtype=torch.long)
        for batch, label in self._batches(examples):
            features = describe(batch)[1].cpu()
            assert batch.candidates is not None
            row, place = (label.unsqueeze(1) == batch.candidates).nonzero().T.cpu()
            x[size : size + len(row)], y[size : size + len(row)] = features[row], place
            size += len(row)
        if size:
            self.ranker.standardise_like(x[: size : size // 2000 + 1])
        return Stage(
            name="re-ranker",
            parameters=list(self.ranker.parameters()),
            size=size,
            batch=lambda rows: Data(x=x[rows].float(), y=y[rows]),
            loss=lambda batch: F.cross_entropy(self.ranker(batch.x), batch.y),
            schedule=_schedule(size, epochs),
            stop_on=None,
        )

    @torch.no_grad()
    def _judge(self, examples: Examples) -> None:
        describe, gains = self.eval()._describer(), []
        for batch, label in self._batches(examples):
            scores, features = describe(batch)
            before = label_rank(scores, label)
            ranks = torch.stack([before, label_rank(self._reorder(batch, scores, features), label)])
            gains.append((ranks <= _CUTOFF) / torch.log2(ranks + 1))
        self.judgement[0], self.judgement[1:] = len(examples), torch.cat(gains, dim=1).mean(1)

    def _base_scorer(self) -> Scorer:
        score = self.base.scorer()
        return lambda batch: score(batch.base)


def _schedule(size: int, epochs: int) -> Schedule:
    """Few examples still get enough steps. The learning rate ends near a tenth of its start."""
    batch_size = int(np.clip(size // 32, 32, 128))
    return Schedule(epochs, batch_size=batch_size, lr=0.005, lr_decay=0.1 ** (1 / epochs))


def _is_judge(examples: Examples) -> Flags:
    return combined(examples.session) % _JUDGED_ONE_IN == 0
