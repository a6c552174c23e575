"""What is trained on, and what is held back."""

from dataclasses import dataclass

import numpy as np

from sessiongraph.data.examples import Examples
from sessiongraph.errors import InputError


@dataclass(frozen=True)
class Split:
    """Training and test examples, in one numbering of the items.

    Attributes:
        name: The dataset's name, which selects a model's recipe.
        train: What a model may learn. Its sessions hold no test click.
        test: What it is judged on, or ``None``.
    """

    name: str
    train: Examples
    test: Examples | None


def hold_out(examples: Examples) -> tuple[Examples, Examples]:
    """Parts the latest whole sessions from the earlier ones, for validation.

    It takes 5% of the sessions, and on small data up to 20%, to get a thousand.

    Returns:
        The earlier examples and the held-out ones, each over its own sessions alone.
    """
    usable = np.unique(examples.session)
    if len(usable) < 2:
        raise InputError(
            "There are too few sessions to hold some out for validation. "
            "Give a fixed number of epochs, or more data."
        )
    size = max(len(usable) // 20, min(len(usable) // 5, 1000), 1)
    held_out = np.arange(len(examples.sessions)) >= usable[-size]
    return examples.select_sessions(~held_out), examples.select_sessions(held_out)
