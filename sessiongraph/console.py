"""The terminal."""

from rich.console import Console


def plain_console(*, stderr: bool = False) -> Console:
    """A console that prints names and ids as they are, and never reads them as markup."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)
