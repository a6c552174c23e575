"""What is trained on, and what is held back."""

from dataclasses import dataclass

import numpy as np

from sessiongraph.data.examples import Examples
from sessiongraph.data.sessions import UNKNOWN, Flags, Integers, Sessions, offsets, ranges
from sessiongraph.errors import InputError

SPLIT_KINDS = ("time", "user")
_VALIDATED_PER_USER = 0.1


@dataclass(frozen=True)
class Split:
    """Training and test examples, in one numbering of the items.

    Attributes:
        name: The dataset's name, which selects a model's recipe.
        train: What a model may learn. Its sessions hold no test click.
        test: What it is judged on, or ``None``.
        by_user: Whether held-out parts are each user's latest events, not the latest sessions.
    """

    name: str
    train: Examples
    test: Examples | None
    by_user: bool = False


def hold_out(examples: Examples, by_user: bool = False) -> tuple[Examples, Flags]:
    """Parts the latest examples from the earlier ones, for validation.

    It takes 5% of the sessions, and on small data up to 20%, to get a thousand. With ``by_user``
    it takes the latest tenth of each user's events, if any user has that many.

    Returns:
        The earlier examples, over sessions with no held-out click, and which ones are held out.
    """
    sessions = examples.sessions
    held = latest_of_each_user(sessions, _VALIDATED_PER_USER) if by_user else None
    if held is None or not held[examples.stop].any():
        usable = np.unique(examples.session)
        size = max(len(usable) // 20, min(len(usable) // 5, 1000), 1)
        held = sessions.click_session >= usable[-size]
    is_held = held[examples.stop]
    if is_held.all() or not is_held.any():
        raise InputError(
            "There are too few sessions to hold some out for validation. "
            "Give a fixed number of epochs, or more data."
        )
    kept, moved = examples[~is_held], offsets(~held)
    earlier = sessions.select_clicks(~held)
    earlier = earlier.select(earlier.lengths > 0)
    return Examples(earlier, moved[kept.start], moved[kept.stop], kept.label), is_held


def latest_of_each_user(sessions: Sessions, share: float) -> Flags:
    """Of a user's ``n`` clicks, counted from 0, those from ``(1 - share) n`` on.

    The rest of a session goes with such a click. Anonymous sessions have none.
    """
    if sessions.user is None:
        raise InputError("--split user needs a user column. Name one with --user-col.")
    user = np.repeat(sessions.user, sessions.lengths) - UNKNOWN
    order = np.lexsort([user] if sessions.time is None else [sessions.time, user])
    counts, place = np.bincount(user), np.empty_like(order)
    place[order] = ranges(np.zeros_like(counts), counts)
    is_late = counts[user] - place <= share * counts[user] + 1e-9
    return _to_session_end(sessions, is_late & (user > 0))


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
