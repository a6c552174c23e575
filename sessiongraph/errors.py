"""The one kind of error that is the user's to fix, and the checks that raise it."""

import difflib
import math
from collections.abc import Iterable


class InputError(ValueError):
    """A wrong name, setting or file. The message gives the cause and the remedy."""


def unknown_name(kind: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a misspelt name, with the nearest right one."""
    known = list(known)
    nearest = difflib.get_close_matches(name.lower(), known, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return InputError(f"Unknown {kind} {name!r}.{hint} Choose from: {', '.join(known)}.")


def check_range(low: float, high: float = math.inf, /, **settings: float) -> None:
    """Refuses any of the settings that is not a finite number from ``low`` to ``high``."""
    for name, value in settings.items():
        if not (low <= value <= high and math.isfinite(value)):
            allowed = f"at least {low}" if high == math.inf else f"from {low} to {high}"
            raise InputError(f"The setting {name} must be {allowed}, but is {value}.")


def check_positive(**settings: float) -> None:
    """Refuses any of the settings that is not a finite number above zero."""
    for name, value in settings.items():
        if not 0 < value < math.inf:
            raise InputError(f"The setting {name} must be above 0, but is {value}.")
