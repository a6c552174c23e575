"""What is trained on, and what is held back."""

from dataclasses import dataclass

import numpy as np

from sessiongraph.data.examples import Examples
from sessiongraph.data.histories import Timeline
from sessiongraph.data.sessions import ANONYMOUS, Flags, Integers, Sessions, offsets
from sessiongraph.errors import InputError

SPLIT_KINDS = ("time", "user")
USUAL_TEST_SHARE = 0.1
_VALIDATED_PER_USER = 0.1
_MOST_VALIDATED = 20_000


@dataclass(frozen=True)
class Split:
    """Training and test examples, in one numbering of the items.

    Attributes:
        name: The dataset's name, which selects a model's recipe.
        train: What a model may learn. Its sessions hold no test click.
        test: What it is judged on, or ``None``.
        validation: Which training clicks are for validation, where the protocol names them.
    """

    name: str
    train: Examples
    test: Examples | None
    validation: Flags | None = None


def hold_out(examples: Examples, held: Flags | None = None) -> tuple[Examples, Flags]:
    """Parts the latest examples from the earlier ones, for validation.

    It takes the ``held`` clicks, if an example is among them. Otherwise it takes 5% of the
    sessions, but at most 20,000, and on small data up to 20%, to get a thousand.

    Returns:
        The earlier examples, over sessions with no held-out click, and which ones are held out.
    """
    if held is None or not held[examples.stop].any():
        usable = np.unique(examples.session)
        size = max(min(len(usable) // 20, _MOST_VALIDATED), min(len(usable) // 5, 1000), 1)
        held = examples.sessions.click_session >= usable[-size]
    is_held = held[examples.stop]
    if is_held.all() or not is_held.any():
        raise InputError(
            "There are too few sessions to hold some out for validation. "
            "Give a fixed number of epochs, or more data."
        )
    earlier = examples[~is_held].select_clicks(~held)
    return earlier.select_sessions(earlier.sessions.lengths > 0), is_held


def split_users(sessions: Sessions, test_share: float = USUAL_TEST_SHARE) -> tuple[Flags, Flags]:
    """Flags each user's latest clicks, and the latest tenth of their others for validation.

    Of a user's ``n`` clicks, counted from 0, the test has those from ``(1 - test_share) n`` on.
    Anonymous sessions are in neither part.
    """
    if sessions.user is None:
        raise InputError("--split user needs a user column. Name one with --user-col.")
    timeline, session = Timeline.of(sessions), sessions.click_session
    owner = timeline.owner[session]
    place, count = timeline.place - timeline.user_ptr[owner], np.diff(timeline.user_ptr)[owner]
    known, learned = sessions.user[session] != ANONYMOUS, (1 - test_share) * count
    test = known & (place >= learned - 1e-9)
    return test, known & ~test & (place >= (1 - _VALIDATED_PER_USER) * learned - 1e-9)


def after_session_start(sessions: Sessions, row: Integers, session: int) -> Flags:
    """The clicks of this session and later ones, and the clicks of earlier ones after its start.

    ``row``, each click's place in the file, orders equal times and stands for missing ones.
    """
    own = slice(*sessions.ptr[session : session + 2])
    is_late = row > row[own].min()
    if sessions.time is not None:
        cut = sessions.time[own].min()
        is_late = (sessions.time > cut) | (sessions.time == cut) & is_late
    is_late[sessions.ptr[session] :] = True
    return _to_session_end(sessions, is_late)


def _to_session_end(sessions: Sessions, flags: Flags) -> Flags:
    """Also flags whatever follows a flagged click in its session."""
    seen = offsets(flags)
    return seen[1:] > np.repeat(seen[sessions.ptr[:-1]], sessions.lengths)
