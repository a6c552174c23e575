"""Fitting a model to a log, and updating it with newer events."""

import hashlib
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import torch

import sessiongraph
from sessiongraph.data import Examples, Split
from sessiongraph.data.events import Events
from sessiongraph.data.log import LogOptions, Source
from sessiongraph.data.sessionise import Clicks, sessionise
from sessiongraph.data.sessions import Flags
from sessiongraph.errors import InputError
from sessiongraph.evaluation import count_misses, rank_labels, ranking_metrics
from sessiongraph.models import model_entry
from sessiongraph.recommender.parts import Plan, divide, filtered
from sessiongraph.recommender.run_folder import RunFolder
from sessiongraph.recommender.sources import dataset_name, open_log
from sessiongraph.recommender.trained import Trained
from sessiongraph.state import tensor_bytes
from sessiongraph.training import Checkpoints, Listener, Trainer, run_experiment
from sessiongraph.training.catch_up import catch_up

REFERENCES = ("popular", "recent")


@dataclass(frozen=True)
class Job:
    """How and where a model learns."""

    seed: int
    device: torch.device
    listener: Listener
    folder: RunFolder


def fit(
    name: str, settings: dict[str, Any], data: Source, plan: Plan, options: LogOptions, job: Job
) -> Trained:
    """Trains a new model, tests it, and then lets it learn what the log's split held out."""
    parts = divide(data, plan, options, job.listener)
    log, split = parts.log, parts.split
    recipe = model_entry(name).recipe(split.name, split.train, **settings)

    def work(checkpoints: Checkpoints | None) -> Trained:
        job.listener.notice(f"Training {name} on {len(split.train):,} examples.")
        run = run_experiment(
            name,
            split,
            seed=job.seed,
            device=job.device,
            validate_only=plan.validate_only,
            listener=job.listener,
            checkpoints=checkpoints,
            **settings,
        )
        references = {} if run.judged is None else _references(name, run.judged, job)
        metrics = run.metrics | {"data": split.name or None, "references": references}
        history = None if plan.validate_only else log.events
        trained = Trained(
            name,
            recipe,
            run.model,
            log.events.items,
            log.options,
            history,
            metrics,
            split.train.by_user,
        )
        if plan.validate_only or not parts.held.any():
            return trained
        job.listener.notice("The test is done. The model now learns the test part too.")
        return _learn(trained, run.trainer, log.events, log.clicks, parts.held)

    run = {
        "the data": log.events.digest(),
        "the test data": parts.test_events and parts.test_events.digest(),
        "model": name,
        **{key: value for key, value in vars(plan).items() if key != "test"},
        **recipe.settings,
    }
    return job.folder.carry_out(
        run | _shared_facts(log.options, job), work, job.device, job.listener
    )


def update(trained: Trained, data: Source, options: LogOptions, job: Job) -> Trained:
    """Tests a model on the events that are new to it, and then lets it learn them."""
    history = trained.require_history("An update")
    if dataset_name(data):
        raise InputError(f"An update takes a log, and {data} is a named dataset.")
    log = open_log(data, "train", options, trained.options, job.listener)
    fresh = log.events[~log.events.found_in(history)]
    events = history.followed_by(fresh)
    clicks, is_new = (
        sessionise(events, log.options.session_gap),
        np.arange(len(events)) >= len(history),
    )
    job.listener.notice(
        f"{len(fresh):,} events and {len(events.items) - len(history.items):,} items are new. "
        f"{len(log.events) - len(fresh):,} were learned before, and count once."
    )

    def work(checkpoints: Checkpoints | None) -> Trained:
        examples = Examples.from_sessions(clicks.sessions, by_user=trained.by_user)
        test = examples[is_new[clicks.row[examples.stop]]]
        metrics = {key: trained.metrics[key] for key in ("model", "data", "settings")}
        metrics |= {"seed": job.seed, "examples": {"train": len(test)}, "epochs": []}
        if len(test):
            job.listener.notice("The new examples are a test first, and are then learned.")
            ranks = rank_labels(trained.model, test)
            earlier = filtered(clicks.select(~is_new[clicks.row]), trained.options, Listener())
            split = Split(
                "", Examples.from_sessions(earlier.sessions, by_user=trained.by_user), test
            )
            metrics["examples"] |= {"test": len(test), "unseen_labels": count_misses(ranks)}
            metrics["test"] = ranking_metrics(ranks)
            metrics["references"] = _references(trained.name, split, job)
        before = replace(trained, options=log.options, metrics=metrics)
        if not len(fresh):
            return before
        return _learn(before, Trainer(job.seed, job.listener, checkpoints), events, clicks, is_new)

    weights = hashlib.sha256(tensor_bytes(trained.model.state_dict())).hexdigest()
    run = {"the data": events.digest(), "the model": weights}
    return job.folder.carry_out(
        run | _shared_facts(log.options, job), work, job.device, job.listener
    )


def _learn(
    trained: Trained, trainer: Trainer, events: Events, clicks: Clicks, is_new: Flags
) -> Trained:
    """One catch-up on the flagged events."""
    clicks = filtered(clicks, trained.options, trainer.listener)
    events = clicks.items_first(events, settled=trained.model.num_items)
    examples = Examples.from_sessions(clicks.numbered_as(events).sessions, by_user=trained.by_user)
    new_examples = is_new[clicks.row[examples.stop]]
    entry = model_entry(trained.name)
    model = catch_up(
        trainer, entry, trained.recipe, trained.model, examples, new_examples, "update"
    )
    metrics = trained.metrics | {"epochs": [asdict(epoch) for epoch in trainer.history]}
    return replace(trained, model=model, items=events.items, history=events, metrics=metrics)


def _references(name: str, split: Split, job: Job) -> dict[str, Any]:
    """What models that only count get on the same examples."""
    return {
        reference: run_experiment(reference, split, device=job.device, epochs=1).metrics["test"]
        for reference in [*REFERENCES, *["user-popular"] * split.train.by_user]
        if reference != name
    }


def _shared_facts(options: LogOptions, job: Job) -> dict[str, Any]:
    """The reader's other options show in the data's digest."""
    shaping = ("session_gap", "min_item_count", "min_session_length")
    facts = {name: getattr(options, name) for name in shaping}
    return facts | {"seed": job.seed, "sessiongraph": sessiongraph.__version__}
