"""The ``Recommender`` class."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import pandas as pd
import torch

from sessiongraph import team
from sessiongraph.data.log import LogOptions, Source
from sessiongraph.data.log.reader import is_sessions
from sessiongraph.errors import InputError
from sessiongraph.evaluation import CUTOFFS, MISS, ranking_metrics
from sessiongraph.evaluation.scoring import Scoring
from sessiongraph.models import Model, model_entry
from sessiongraph.recommender import contexts, learning, questions, trained
from sessiongraph.recommender.answers import Answerer, check_ids, check_k
from sessiongraph.recommender.judging import label_ranks
from sessiongraph.recommender.parts import Plan
from sessiongraph.recommender.run_folder import RunFolder, refuse_finished
from sessiongraph.recommender.sources import open_log
from sessiongraph.training import Listener
from sessiongraph.training.devices import check_recipe, find_device
from sessiongraph.training.progress import ProgressBar

Folder = str | os.PathLike[str]


class Recommender:
    """A next-item recommender that speaks in your own ids.

    Wherever a method takes ``data``, that is a dataset's name, a file, a list of files, a
    DataFrame, or sessions as lists of ids. Its further keywords are the reader's
    :class:`~sessiongraph.data.log.LogOptions`. Those given to :meth:`fit` are remembered.

    Args:
        model: A name from ``sessiongraph models``.
        seed: Decides every random number.
        device: ``"cpu"``, ``"cuda"`` or ``"cuda:N"``.
        verbose: Whether progress and notices go to standard error.
        settings: Settings of the model and its training, such as ``epochs`` or ``rerank``. The
            others follow the dataset's recipe, or the size of the data.

    Raises:
        InputError: From any method, for whatever is the caller's to fix.
    """

    def __init__(
        self,
        model: str = "auto",
        *,
        seed: int = 0,
        device: str | torch.device = "cpu",
        verbose: bool = True,
        **settings: Any,
    ) -> None:
        self.name, self.settings, self.seed = model, settings, int(seed)
        self.device = find_device(device)
        self._listener = ProgressBar() if verbose and team.rank == 0 else Listener()
        self._state: tuple[trained.Trained, Answerer] | None = None
        model_entry(model).recipe(**settings)

    def fit(
        self,
        data: Source,
        *,
        test: Source | None = None,
        test_size: float | None = 0,
        split: str = "time",
        validate_only: bool = False,
        out: Folder | None = None,
        resume: bool = False,
        overwrite: bool = False,
        **options: Any,
    ) -> Self:
        """Trains a new model. Its results are then in :attr:`metrics_`.

        Args:
            data: What to learn.
            test: Other data to test on, which is never learned.
            test_size: The share of a log that is tested on, and learned afterwards. ``None`` is a
                tenth of a log, or a dataset's published test part.
            split: Whether held-out parts are the latest sessions (``"time"``), or each user's
                latest events (``"user"``).
            validate_only: Report on validation, and leave the test part unread.
            out: A folder for a checkpoint after each epoch, and then for the saved model.
            resume: Continue the run that was interrupted in ``out``.
            overwrite: Replace the run in ``out``.
            options: The reader's options.
        """
        entry, plan = model_entry(self.name), Plan(test, test_size, split, validate_only)
        check_recipe(entry, entry.recipe(**self.settings), 2, self.device)  # Before the long read.
        given, job = LogOptions.parse(options), self._job(out, resume, overwrite)
        with self._listener:
            return self._adopt(learning.fit(self.name, self.settings, data, plan, given, job))

    def update(
        self,
        data: Source,
        *,
        out: Folder | None = None,
        resume: bool = False,
        overwrite: bool = False,
        **options: Any,
    ) -> Self:
        """Continues on newer events, and takes in their new items. Old events count once.

        :attr:`metrics_` then tells how the model did on the new events before it learned them.
        The keywords are those of :meth:`fit`.
        """
        given, job = LogOptions.parse(options), self._job(out, resume, overwrite)
        with self._listener:
            return self._adopt(learning.update(self._trained, data, given, job))

    def recommend(self, data: Source | None = None, k: int = 20, **options: Any) -> pd.DataFrame:
        """The best items after the last click of each session, or of each user in a log with none.

        Its keywords are those of :meth:`recommend_in_parts`.

        Returns:
            The columns ``session_id`` (a list's position) or ``user_id``, ``rank`` from 1,
            ``item_id``, ``score``, and ``source``: ``"model"``, a re-ranker's source such as
            ``"seen"`` or ``"neighbours"``, or ``"popular"`` where nothing is known. Its ``attrs``
            count the ``unknown_clicks`` and the ``fallback_sessions``.
        """
        first, *rest = self.recommend_in_parts(data, k, **options)
        return pd.concat([first, *rest], ignore_index=True) if rest else first

    def recommend_in_parts(
        self,
        data: Source | None = None,
        k: int = 20,
        *,
        users: Iterable[object] | None = None,
        at: object = None,
        exclude_seen: bool = False,
        allow: Iterable[object] | None = None,
        block: Iterable[object] | None = None,
        **options: Any,
    ) -> Iterator[pd.DataFrame]:
        """The rows of :meth:`recommend` in several frames, so that memory stays flat.

        Args:
            data: The sessions.
            k: The most items for each. There are fewer where fewer are eligible.
            users: The user of each list in ``data``, where an empty list asks for a session's first
                click. Without ``data``, it answers after each one's latest learned session.
            at: The time of the request. A user who has been idle for longer than the session gap
                then begins a new session. By default sessions go on.
            exclude_seen: Leave out the session's own items.
            allow: Recommend only these items.
            block: Never recommend these.
            options: The reader's options.
        """
        k, eligible = check_k(k), self._answerer.eligible(allow, block)
        asked = self._questions(data, users=users, at=at, **options)
        return self._answerer.recommend(asked, k, exclude_seen, eligible)

    def evaluate(
        self, data: Source, k: int | Sequence[int] = CUTOFFS, **options: Any
    ) -> dict[str, float]:
        """Recall, MRR and NDCG at each ``k``, and MRR with no cut-off, as fractions.

        Every click after a session's first is an example. A named dataset gives its test part.
        """
        cutoffs = [check_k(cutoff) for cutoff in (k if isinstance(k, Iterable) else [k])]
        return metrics_of(self.ranks(data, **options), cutoffs)

    def ranks(self, data: Source, **options: Any) -> pd.DataFrame:
        """The examples of :meth:`evaluate`, one in each row.

        Returns:
            The columns ``session_id`` or ``user_id``, the click's ``position`` in its session from
            1, its ``item_id``, and the ``rank`` that the model gave it, missing if it is unknown.
        """
        return label_ranks(self._trained, data, LogOptions.parse(options), self._listener)

    def similar_items(self, items: Iterable[object], k: int = 20) -> pd.DataFrame:
        """The ``k`` other items whose embeddings are nearest to each of these.

        Returns:
            The columns ``item_id``, ``rank``, ``similar_item_id`` and ``score``, a cosine.
        """
        return self._answerer.similar_items(items, check_k(k))

    def item_embeddings(self) -> pd.DataFrame:
        """A row for each item, indexed by its id."""
        return self._answerer.item_embeddings()

    def session_embeddings(self, data: Source, **options: Any) -> pd.DataFrame:
        """A row for each session, NaN if it has no known item.

        Its inner products with :meth:`item_embeddings` rank the items as the model does before
        any re-ranking.
        """
        return self._answerer.session_embeddings(self._questions(data, **options))

    def contexts(self, k: int = 10) -> pd.DataFrame:
        """The contexts that ISCON found, the largest first.

        Returns:
            The columns ``context``, its number of training ``sessions``, and ``typical_items``, a
            list of up to ``k`` (at most 20).
        """
        return contexts.describe(self._trained, check_k(k))

    def session_contexts(self, data: Source, **options: Any) -> pd.DataFrame:
        """The context of each whole session in a log, from its own items.

        Returns:
            The columns ``session_id`` or ``user_id``, the session's ``start`` if there are times,
            its ``clicks``, and its ``context``, missing if it has no known item.
        """
        given, model = LogOptions.parse(options), self._trained
        contexts.model_with_contexts(model)  # Before the long read.
        return contexts.of_sessions(
            model, open_log(data, "test", given, model.options, self._listener)
        )

    def predict_contexts(
        self, data: Source | None = None, k: int = 3, **options: Any
    ) -> pd.DataFrame:
        """The likeliest contexts of live sessions, which are given as for :meth:`recommend`.

        Returns:
            The columns ``session_id`` or ``user_id``, ``rank``, ``context`` and ``probability``.
        """
        return contexts.predict(self._trained, self._questions(data, **options), check_k(k))

    def save(self, folder: Folder, *, overwrite: bool = False, history: bool = True) -> None:
        """Writes the whole model, atomically.

        Args:
            folder: Where to.
            overwrite: Replace a model that is there.
            history: Keep the learned events, which :meth:`update` and ``users`` need. They are
                your users' clicks, so leave them out of a model that you publish.
        """
        if not overwrite:
            refuse_finished(_path(folder))
        trained.save(
            self._trained if history else replace(self._trained, history=None), _path(folder)
        )

    @classmethod
    def load(
        cls, folder: Folder, *, device: str | torch.device = "cpu", verbose: bool = True
    ) -> Self:
        """Opens what :meth:`save` or ``sessiongraph train`` wrote."""
        saved = trained.load(_path(folder), find_device(device))
        settings: dict[str, Any] = saved.recipe.settings
        seed = saved.metrics["seed"]
        return cls(saved.name, seed=seed, device=device, verbose=verbose, **settings)._adopt(saved)

    @property
    def metrics_(self) -> dict[str, Any]:
        """The content of ``metrics.json``, from the latest fit or update."""
        return self._trained.metrics

    @property
    def model_(self) -> Model:
        """The torch module. It knows item ``items_[n]`` as ``n``."""
        return self._trained.model

    @property
    def items_(self) -> list[str] | list[int]:
        """The ids of the items that it can recommend."""
        return self._trained.items.ids[: self.model_.num_items]

    def __repr__(self) -> str:
        state = "not fitted" if self._state is None else f"{self.model_.num_items:,} items"
        return f"<Recommender {self.name!r}, {state}>"

    @property
    def _trained(self) -> trained.Trained:
        return self._fitted()[0]

    @property
    def _answerer(self) -> Answerer:
        return self._fitted()[1]

    def _fitted(self) -> tuple[trained.Trained, Answerer]:
        if self._state is None:
            raise InputError("This Recommender is not fitted. Call fit, or Recommender.load.")
        return self._state

    def _adopt(self, result: trained.Trained) -> Self:
        self._state = result, Answerer(Scoring(result.model), result.items, self._listener)
        return self

    def _job(self, out: Folder | None, resume: bool, overwrite: bool) -> learning.Job:
        folder = RunFolder(None if out is None else _path(out), resume, overwrite)
        return learning.Job(self.seed, self.device, self._listener, folder)

    def _questions(
        self, data: Any, *, users: Any = None, at: object = None, **options: Any
    ) -> questions.Questions:
        given, model = LogOptions.parse(options), self._trained
        time = questions.parse_time(at, model.options)
        users = None if users is None else check_ids(users, "users")
        if data is None:
            if users is None:
                raise InputError("Give sessions or users to recommend for.")
            return questions.from_users(users, time, model)
        if is_sessions(data):
            return questions.from_lists(data, users, time, model)
        if isinstance(data, list | tuple) and not any(Path(str(part)).exists() for part in data):
            raise InputError(f"Sessions are a list of lists of ids, and {data[0]!r} is no file.")
        if users is not None:
            raise InputError("A log names its own users. Give users only with lists, or alone.")
        log = open_log(data, "test", given, model.options, self._listener)
        return questions.from_log(log, time, model)


def metrics_of(ranks: pd.DataFrame, cutoffs: Sequence[int]) -> dict[str, float]:
    """The metrics of what :meth:`Recommender.ranks` returns."""
    return ranking_metrics(ranks["rank"].to_numpy(float, na_value=MISS), cutoffs)


def _path(folder: Folder) -> Path:
    return Path(folder).expanduser()
