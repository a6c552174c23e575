"""Writing files so that a reader never meets half of one."""

import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

_PARTIAL = ".sessiongraph-partial"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a path to write to. Whatever interrupts that leaves the old file or the new one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}{_PARTIAL}")
    try:
        yield partial
        with partial.open("r+b") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def open_atomically(path: Path) -> Iterator[BinaryIO]:
    """See :func:`replacing`."""
    with replacing(path) as partial, partial.open("wb") as file:
        yield file


def write_atomically(path: Path, content: bytes) -> None:
    """See :func:`replacing`."""
    with open_atomically(path) as file:
        file.write(content)


def write_json(path: Path, value: Any) -> None:
    """Writes indented JSON, atomically."""
    write_atomically(path, json.dumps(value, indent=2, allow_nan=False).encode() + b"\n")


def remove_partial_files(folder: Path) -> None:
    """Removes what a killed process was writing."""
    for partial in folder.glob(f".*{_PARTIAL}"):
        partial.unlink()
