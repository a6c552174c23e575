"""A measurement, with all that is needed to judge it and to repeat it."""

import json
import platform
import subprocess
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

import psutil
import torch

import sessiongraph
from sessiongraph.files import write_json
from sessiongraph.ops.catalogue_cpu import FASTEST_DTYPE


def _versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("torch", "torch-geometric", "numba", "numpy")}
    return {
        "sessiongraph": sessiongraph.__version__,
        "python": platform.python_version(),
    } | libraries


def current_commit() -> str | None:
    """The package's commit, with ``-dirty`` if its source has changed, if it is in a checkout."""

    def git(*arguments: str) -> str:
        package = Path(sessiongraph.__file__).parent
        command = ["git", "-C", str(package), *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()

    try:
        git("ls-files", "--error-unmatch", "__init__.py")  # Not just a venv in someone's checkout.
        return git("rev-parse", "HEAD") + ("-dirty" if git("status", "--porcelain", ".") else "")
    except (OSError, subprocess.CalledProcessError):
        return None


def _hardware() -> dict[str, Any]:
    return {
        "cpu": torch.cpu.get_capabilities().get("cpu_name"),
        "instructions": torch.backends.cpu.get_cpu_capability(),
        "native_bfloat16": torch.bfloat16 == FASTEST_DTYPE,
        "cores": psutil.cpu_count(),
        "threads": torch.get_num_threads(),
        "memory_gib": round(psutil.virtual_memory().total / 2**30, 1),
        "gpu": torch.cuda.get_device_name() if torch.cuda.is_initialized() else None,
        "system": f"{platform.system()} {platform.machine()}",
    }


@dataclass(frozen=True)
class Record:
    """The result of one benchmark cell. The last three fields describe the current process."""

    name: str
    settings: dict[str, Any]
    seed: int
    results: dict[str, Any]
    peak_memory_gib: float
    commit: str | None
    inputs: dict[str, str] = field(default_factory=dict)
    jobs: int = 1  # How many cells could run at once, or 0 if it had no process of its own.
    versions: dict[str, str] = field(default_factory=_versions)
    hardware: dict[str, Any] = field(default_factory=_hardware)
    date: str = field(default_factory=lambda: datetime.now(UTC).date().isoformat())

    @property
    def machine(self) -> str:
        """Its hardware in a few words. Times compare only where these are equal."""
        parts = self.hardware
        cpu = f"{parts['cpu']} ({parts['instructions']}), threads: {parts['threads']}"
        return (parts["gpu"] or cpu) + f", {self.jobs} runs at once" * (self.jobs > 1)

    def save(self, path: Path) -> None:
        write_json(path, asdict(self))

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(**json.loads(path.read_bytes()))
