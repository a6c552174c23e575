"""Which of a log's clicks are learned, and which are tested on."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from sessiongraph.data import Examples, Split
from sessiongraph.data.events import Events
from sessiongraph.data.log import Log, LogOptions, Source
from sessiongraph.data.log.summary import format_time
from sessiongraph.data.sessionise import Clicks
from sessiongraph.data.sessions import Flags
from sessiongraph.data.split import SPLIT_KINDS, after_session_start, latest_of_each_user
from sessiongraph.data.vocabulary import Vocabulary
from sessiongraph.errors import InputError, unknown_name
from sessiongraph.recommender.sources import dataset_name, examples_in, open_log
from sessiongraph.training import Listener

_USUAL_TEST_SIZE = 0.1


@dataclass(frozen=True)
class Plan:
    """What a run is tested on. See :meth:`Recommender.fit` for the fields."""

    test: Source | None
    test_size: float | None
    split: str
    validate_only: bool

    def __post_init__(self) -> None:
        if self.split not in SPLIT_KINDS:
            raise unknown_name("split", self.split, SPLIT_KINDS)
        if self.test_size is not None and not 0 <= self.test_size < 1:
            raise InputError(f"--test-size must be from 0 to below 1, but is {self.test_size}.")
        if self.test is not None and self.test_size:
            raise InputError("Pass --test or --test-size, not both.")


@dataclass(frozen=True)
class Parts:
    """A log, ready for training.

    Attributes:
        log: All of it. The items of the training part have the lowest numbers.
        split: The training and test examples.
        held: Which of the events were held out, to be learned after the test.
        test_events: Those of a separate test part, which is never learned.
    """

    log: Log
    split: Split
    held: Flags
    test_events: Events | None


def divide(data: Source, plan: Plan, options: LogOptions, listener: Listener) -> Parts:
    """Reads the data, and parts it by the plan."""
    name, test = dataset_name(data), plan.test
    if name and (plan.test_size or plan.split != "time"):
        raise InputError(f"{name} has its published split. Leave out --test-size and --split.")
    if name and test is None and plan.test_size is None:
        test = name
    if test is not None:
        dataset_name(test)  # A misspelt file stops the run before the log is read.
    log = open_log(data, "train", options, LogOptions(), listener)

    held = tested = np.zeros(len(log.events), np.bool_)
    if name is None and test is None and plan.test_size != 0:
        held, tested = _test_clicks(log.clicks, plan, listener)
    train = filtered(log.clicks.select(~held), log.options, listener)
    _refuse_unlearnable(train, log.clicks)
    if name is None:
        events = learned_items_first(log.events, train, settled=0)
        log, train = (
            replace(log, events=events, clicks=log.clicks.numbered_as(events)),
            train.numbered_as(events),
        )

    test_examples = test_events = None
    if tested.any():
        examples = examples_in(log.clicks, data)
        test_examples = examples[tested[examples.stop]]
    elif test is not None and not plan.validate_only:
        test_log = open_log(test, "test", LogOptions(), log.options, listener)
        test_examples, test_events = (
            examples_to_test(test_log, test, log.events.items),
            test_log.events,
        )
        report_overlap(test_events, log.events, listener)
    held_events = np.empty_like(held)
    held_events[log.clicks.row] = held
    split = Split(name or "", examples_in(train, data), test_examples, plan.split == "user")
    return Parts(log, split, held_events, test_events)


def examples_to_test(log: Log, data: Source, items: Vocabulary) -> Examples:
    """All of a log's examples, with the numbers of ``items``."""
    examples = examples_in(log.clicks.numbered_as(log.events.renumbered(items)), data)
    if not len(examples):
        raise InputError("There is nothing to test on: every session has only one click.")
    return examples


def report_overlap(test: Events, learned: Events, listener: Listener) -> None:
    """Says whether a test is on events that were trained on."""
    if seen := test.found_in(learned).sum():
        listener.notice(
            f"Training saw {seen:,} of these {len(test):,} events, so the figures overstate how "
            "well the model does on new sessions."
        )


def filtered(clicks: Clicks, options: LogOptions, listener: Listener) -> Clicks:
    """What the filters leave. They count within these clicks alone, so a test part has no say."""
    filters = {
        "--min-item-count": (options.min_item_count, lambda sessions: sessions.item),
        "--min-session-length": (options.min_session_length, lambda s: s.click_session),
    }
    for flag, (least, group_of) in filters.items():
        if least is not None:
            group = group_of(clicks.sessions)
            keep = np.bincount(group)[group] >= least
            listener.notice(f"{flag} removed {(~keep).sum():,} of {len(keep):,} training rows.")
            clicks = clicks.select(keep)
    return clicks


def learned_items_first(events: Events, learned: Clicks, settled: int) -> Events:
    """Renumbers the items, so that a model's catalogue is the start of the vocabulary.

    The first ``settled`` keep their numbers. The learned ones follow in the order of their first
    click, which no held-out event can change.
    """
    everything = np.arange(len(events.items))
    order = pd.unique(np.concatenate([everything[:settled], learned.sessions.item, everything]))
    return replace(events, items=events.items.select(order), item=np.argsort(order)[events.item])


def _test_clicks(clicks: Clicks, plan: Plan, listener: Listener) -> tuple[Flags, Flags]:
    """Returns the clicks that training must not see, and those that are test labels."""
    sessions, share = clicks.sessions, plan.test_size or _USUAL_TEST_SIZE
    if plan.split == "user":
        held = tested = latest_of_each_user(sessions, share)
        split = f"the latest {100 * share:g}% of each user's events, {held.sum():,} in all"
    else:
        first = len(sessions) - max(round(share * len(sessions)), 1)
        held, tested = (
            after_session_start(sessions, clicks.row, first),
            sessions.click_session >= first,
        )
        split = f"the latest {len(sessions) - first:,} of {len(sessions):,} sessions"
        if sessions.time is not None:
            split += f", from {format_time(sessions.time[tested].min())}"
        if late := (held & ~tested).sum():
            split += f". {late:,} events of earlier sessions come after that cut, and are held back"

    has_prefix = np.diff(sessions.click_session, prepend=-1) == 0
    if (tested & has_prefix).any() and (~held & has_prefix).any():
        listener.notice(f"Test part: {split}.")
        return held, tested
    listener.notice("No test part: it or the rest would have no session of two clicks.")
    return np.zeros_like(held), np.zeros_like(held)


def _refuse_unlearnable(train: Clicks, whole: Clicks) -> None:
    for clicks, where in (whole, "the log"), (train, "what the split and the filters leave"):
        item = clicks.sessions.item
        if len(item) == len(clicks.sessions):
            raise InputError(
                f"Nothing can be learned: no session in {where} has more than one click. "
                "Check the session column, --session-gap and the filters."
            )
        if (item == item[0]).all():
            raise InputError(
                f"Nothing can be learned: there is only one distinct item in {where}. "
                "Check --item-col."
            )
