"""Refusing at once what would end, much later, in the system killing the process."""

import psutil

from sessiongraph.errors import InputError


def check_memory(needed: int, what: str, remedy: str, limit: int | None = None) -> None:
    """Refuses ``what`` if it needs more bytes than ``limit``, by default this machine's memory."""
    limit = limit or psutil.virtual_memory().total
    if needed > limit:
        raise InputError(
            f"{what} needs about {needed / 2**30:,.1f} GiB of memory, "
            f"but there are {limit / 2**30:,.1f} GiB. {remedy}"
        )
