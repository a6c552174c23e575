"""The ISCON model."""

import math
from collections.abc import Iterator

import torch
import torch.nn.functional as F
from torch import Tensor
from torch_geometric.data import Data

from sessiongraph.data import Examples, Sessions
from sessiongraph.data.batch import MAX_LENGTH
from sessiongraph.data.sessions import ANONYMOUS, Flags, Integers
from sessiongraph.errors import check_range
from sessiongraph.memory import check_memory
from sessiongraph.models.base import COPIES_IN_TRAINING, Model, Stage
from sessiongraph.models.iscon import sequences
from sessiongraph.models.iscon.contexts import SessionContexts
from sessiongraph.models.iscon.predictors import ContextPredictor, ItemPredictor
from sessiongraph.models.recipe import Schedule
from sessiongraph.nn import UserEmbedding

_EXAMPLES_AT_ONCE = 1024
_SCORE_COPIES = 6  # The output layer's parts, their sum, the softmax and its gradient.


class ISCON(Model):
    r"""The model of `"Implicit Session Contexts for Next-Item Recommendations"` (Oh et al., 2022).

    GraphSAGE and k-means give each training session a context. One predictor learns to tell a live
    session's contexts from the user's past, and another ranks the items with their help.
    ``docs/models.md`` lists where the paper, the authors' code and this class differ.

    Args:
        num_items (int): The size of the catalogue.
        channels (int): Width of user and item embeddings, and of each direction of the Bi-LSTMs.
        num_contexts (int): Number of contexts.
        top_contexts (int): How many predicted contexts the item predictor gets. With none, there
            is only that predictor.
        context_channels (int): Width of a context's embedding.
        session_channels (int): Width of GraphSAGE.
        max_length (int): The most clicks, and the most finished sessions, that an example sees.
    """

    personal = True

    def __init__(
        self,
        num_items: int,
        channels: int = 256,
        *,
        num_contexts: int = 40,
        top_contexts: int = 3,
        context_channels: int = 32,
        session_channels: int = 128,
        max_length: int = MAX_LENGTH,
    ) -> None:
        super().__init__(num_items, max_length=max_length)
        check_range(1, channels=channels, num_contexts=num_contexts)
        check_range(1, context_channels=context_channels, session_channels=session_channels)
        check_range(0, num_contexts, top_contexts=top_contexts)
        self.top_contexts = top_contexts
        self.item_predictor = ItemPredictor(
            num_items, channels, num_contexts, context_channels, top_contexts
        )
        if top_contexts:
            self.contexts = SessionContexts(session_channels, num_contexts)
            self.context_predictor = ContextPredictor(
                num_items, channels, session_channels, num_contexts
            )

    def observe(self, sessions: Sessions) -> None:
        super().observe(sessions)
        users = torch.from_numpy(sessions.user_keys[sessions.user_keys != ANONYMOUS]).unique()
        tables = [module for module in self.modules() if isinstance(module, UserEmbedding)]
        needed = COPIES_IN_TRAINING * 4 * len(users) * sum(table.weight.size(1) for table in tables)
        remedy = "Lower the setting channels, or pass --min-user-events."
        check_memory(needed, f"Training ISCON on {len(users):,} users", remedy)
        for table in tables:
            table.add(users)

    def stages(
        self, train: Examples, validation: Examples | None, schedule: Schedule
    ) -> Iterator[Stage]:
        train, predicted = train.with_first_clicks(), None
        if self.top_contexts:
            if not self.contexts.fitted:
                yield self.contexts.stage(train.sessions, schedule.epochs or 1)
                self._measure_facts(train)
            yield self._context_stage(train, validation, schedule)
            predicted = self._likeliest(self._all_context_scores(train))

        def batch(rows: Integers) -> Data:
            examples = train[rows]
            contexts = None if predicted is None else predicted[rows]
            label = torch.from_numpy(examples.label)
            return self._batch(examples, "latest", contexts=contexts, y=label)

        def loss(batch: Data) -> Tensor:
            return F.cross_entropy(self.item_predictor(batch, batch.get("contexts")), batch.y)

        parameters = list(self.item_predictor.parameters())
        together = train.session
        yield Stage(
            "items",
            parameters,
            len(train),
            batch,
            loss,
            schedule,
            together=together,
            stop_on="recall@10",
        )

    def collate(self, examples: Examples) -> Data:
        return self._batch(examples, "latest", *(["current", "finished"] * bool(self.top_contexts)))

    def can_score(self, examples: Examples) -> Flags:
        user = torch.from_numpy(examples.histories.user).to(self.device)
        return super().can_score(examples) | self.item_predictor.users.knows(user).cpu().numpy()

    def score(self, batch: Data) -> Tensor:
        return self.item_predictor(batch, self._given_contexts(batch))

    def item_vectors(self) -> Tensor:
        output = self.item_predictor.output
        return torch.column_stack([output.weight, output.bias])

    def session_vectors(self, batch: Data) -> Tensor:
        return F.pad(self.item_predictor.query(batch, self._given_contexts(batch)), (0, 1), value=1)

    def training_bytes(self, batch_size: int) -> int:
        return super().training_bytes(batch_size) + 4 * _SCORE_COPIES * batch_size * self.num_items

    def context_scores(self, batch: Data) -> Tensor:
        """The logit of each context that was found, for each example."""
        finished = batch.finished
        vectors = self.contexts.embed(finished["edge_index"], len(finished["facts"]))
        return self.context_predictor(batch, vectors)[:, : len(self.contexts.sizes)]

    def _given_contexts(self, batch: Data) -> Tensor | None:
        return self._likeliest(self.context_scores(batch)) if self.top_contexts else None

    def _likeliest(self, scores: Tensor) -> Tensor:
        order = scores.argsort(dim=1, descending=True, stable=True)
        places = torch.arange(self.top_contexts, device=order.device) % order.size(1)
        return order[:, places].sort(dim=1).values

    def _batch(self, examples: Examples, *parts: str, **extras: Tensor | None) -> Data:
        histories = examples.histories
        built = {part: sequences.BUILDERS[part](histories, self.max_length) for part in parts}
        return Data(user=torch.from_numpy(histories.user), **built, **extras)

    def _context_stage(
        self, train: Examples, validation: Examples | None, schedule: Schedule
    ) -> Stage:
        label = self.contexts.take_in(train.sessions, self.num_items).cpu()[train.session]
        if validation is not None:
            validation = validation.restrict_to(self.known_items)
            right = self.contexts(validation.sessions.select(validation.session)).cpu()

        def likelihood() -> float:
            """Accuracy goes on rising after the predictor has begun to learn its labels by heart.
            The item predictor would then trust contexts that are too good, so this decides."""
            assert validation is not None
            return math.exp(-F.cross_entropy(self._all_context_scores(validation), right))

        return Stage(
            name="contexts",
            parameters=list(self.context_predictor.parameters()),
            size=len(train),
            batch=lambda rows: self._batch(train[rows], "current", "finished", y=label[rows]),
            loss=lambda batch: F.cross_entropy(self.context_scores(batch), batch.y),
            schedule=schedule,
            together=train.histories.start,
            stop_on=likelihood,
        )

    @torch.no_grad()
    def _all_context_scores(self, examples: Examples) -> Tensor:
        scores = torch.empty(len(examples), len(self.contexts.sizes))
        for rows in torch.from_numpy(examples.histories.stop).argsort().split(_EXAMPLES_AT_ONCE):
            batch = self._batch(examples[rows.numpy()], "current", "finished")
            scores[rows] = self.context_scores(batch.to(self.device)).cpu()
        return scores

    def _measure_facts(self, train: Examples) -> None:
        facts = sequences.finished_sessions(train.histories, len(train.sessions))["facts"]
        self.context_predictor.largest_facts.copy_(F.pad(facts, (0, 0, 0, 1), value=1).amax(0))
