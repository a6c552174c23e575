"""Choosing a device, and seeding it."""

import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from sessiongraph.errors import InputError


def find_device(name: str | torch.device) -> torch.device:
    """The device with this name, if this machine has it."""
    if not re.fullmatch(r"cpu|cuda(:(0|[1-9]\d?))?", str(name)):
        raise InputError(f"Unknown device {str(name)!r}. Choose cpu, cuda or cuda:N.")
    device, gpus = torch.device(name), torch.cuda.device_count()
    if device.type == "cuda" and (device.index or 0) >= gpus:
        cause = f"torch finds {gpus} CUDA devices here"
        if not torch.backends.cuda.is_built():
            cause = f"torch {torch.__version__} was built without CUDA"
        raise InputError(f"The device {name} is not there: {cause}. Use the device cpu.")
    return device


@contextmanager
def seeded(*key: int | str) -> Iterator[None]:
    """Makes torch's random numbers depend on the key alone, and then restores the caller's."""
    gpus = range(torch.cuda.device_count() if torch.cuda.is_initialized() else 0)
    with torch.random.fork_rng(gpus, device_type="cuda"):
        torch.manual_seed(zlib.crc32(repr(key).encode()))
        yield
