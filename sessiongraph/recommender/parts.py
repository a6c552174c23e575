"""Which of a log's clicks are learned, and which are tested on."""

from dataclasses import dataclass

import numpy as np

from sessiongraph.data import Examples, Split
from sessiongraph.data.events import Events
from sessiongraph.data.log import Log, LogOptions, Source
from sessiongraph.data.log.summary import format_time
from sessiongraph.data.sessionise import Clicks
from sessiongraph.data.sessions import Flags
from sessiongraph.data.split import SPLIT_KINDS, USUAL_TEST_SHARE, after_session_start, split_users
from sessiongraph.data.vocabulary import Vocabulary
from sessiongraph.datasets import DATASETS
from sessiongraph.errors import InputError, unknown_name
from sessiongraph.recommender.pasts import Pasts
from sessiongraph.recommender.sources import dataset_name, open_log
from sessiongraph.training import Listener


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
    by_user = DATASETS[name].by_user if name else plan.split == "user"
    if name and (plan.test_size or (plan.split == "user" and not by_user)):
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
    _refuse_unlearnable(train, log.clicks, by_user)
    validation = DATASETS[name]().validation if name and by_user else None
    if name is None:
        log = log.with_items_of(train)
        train = train.numbered_as(log.events)
        if by_user:
            share = (plan.test_size or USUAL_TEST_SHARE) * held.any()
            validation = log.by_event(split_users(log.clicks.sessions, share)[1])[train.row]

    test_examples = test_events = None
    if tested.any():
        examples = log.examples(log.clicks, by_user)
        test_examples = examples[tested[examples.stop]]
    elif test is not None and not plan.validate_only:
        test_log = open_log(test, "test", LogOptions(), log.options, listener)
        report_overlap(test_log, log.events, listener)
        pasts, test_events = Pasts(log.events, log.options.session_gap), test_log.events
        test_examples = examples_to_test(test_log, log.events.items, pasts, by_user)
    split = Split(name or "", log.examples(train, by_user), test_examples, validation)
    return Parts(log, split, log.by_event(held), test_events)


def examples_to_test(log: Log, items: Vocabulary, pasts: Pasts | None, by_user: bool) -> Examples:
    """All of a log's examples, with the numbers of ``items``, after their users' ``pasts``."""
    clicks = log.clicks_in(items)
    examples = Examples.from_sessions(clicks.sessions, min_length=0, by_user=by_user)
    if log.labelled is not None:
        examples = examples[log.labelled[clicks.row]]
    examples = examples if pasts is None else pasts.around(examples, log.events)
    examples = examples.with_clicks_seen(1)
    if not len(examples):
        raise InputError("There is nothing to test on: every session has only one click.")
    return examples


def report_overlap(test: Log, learned: Events, listener: Listener) -> None:
    """Says whether a test is on events that were trained on."""
    found = test.events.found_in(learned)
    found = found if test.labelled is None else found[test.labelled]
    if found.any():
        listener.notice(
            f"Training saw {found.sum():,} of these {len(found):,} events, so the figures "
            "overstate how well the model does on new sessions."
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


def _test_clicks(clicks: Clicks, plan: Plan, listener: Listener) -> tuple[Flags, Flags]:
    """Returns the clicks that training must not see, and those that are test labels."""
    sessions, share = clicks.sessions, plan.test_size or USUAL_TEST_SHARE
    if plan.split == "user":
        held = tested = split_users(sessions, share)[0]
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

    labels = Examples.from_sessions(sessions, by_user=plan.split == "user").stop
    if tested[labels].any() and not held[labels].all():
        listener.notice(f"Test part: {split}.")
        return held, tested
    listener.notice("No test part: it or the rest would have no session of two clicks.")
    return np.zeros_like(held), np.zeros_like(held)


def _refuse_unlearnable(train: Clicks, whole: Clicks, by_user: bool) -> None:
    for clicks, where in (whole, "the log"), (train, "what the split and the filters leave"):
        item = clicks.sessions.item
        if len(item) == len(clicks.sessions) and not (by_user and len(item)):
            raise InputError(
                f"Nothing can be learned: no session in {where} has more than one click. "
                "Check the session column, --session-gap and the filters."
            )
        if (item == item[0]).all():
            raise InputError(
                f"Nothing can be learned: there is only one distinct item in {where}. "
                "Check --item-col."
            )
