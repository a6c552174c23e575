"""Choosing a device, seeding it, and putting a new model on it."""

import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from sessiongraph.errors import InputError
from sessiongraph.memory import check_memory
from sessiongraph.models import Model, Recipe
from sessiongraph.models.registry import ModelEntry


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


@contextmanager
def deterministic(wanted: bool = True) -> Iterator[None]:
    """Makes one seed give one result on a GPU too, by torch's deterministic algorithms."""
    switches = wanted and not torch.are_deterministic_algorithms_enabled()
    if switches:
        torch.use_deterministic_algorithms(True)
    try:
        yield
    finally:
        if switches:
            torch.use_deterministic_algorithms(False)


def check_recipe(entry: ModelEntry, recipe: Recipe, num_items: int, device: torch.device) -> None:
    """Refuses wrong settings, and ones that need too much memory, without allocating any."""
    with torch.device("meta"), seeded():
        needed = entry.build(num_items, recipe).training_bytes(recipe.schedule.batch_size)
    limit = torch.cuda.get_device_properties(device).total_memory if device.type == "cuda" else None
    remedy = "Lower --batch-size or the model's width, or pass --min-item-count."
    check_memory(needed, f"Training {entry.name} with these settings", remedy, limit)


def new_model(
    entry: ModelEntry, recipe: Recipe, num_items: int, device: torch.device, seed: int
) -> Model:
    """An untrained model, whose weights depend on the seed alone."""
    check_recipe(entry, recipe, num_items, device)
    with seeded(seed, "initial weights"):
        return entry.build(num_items, recipe).to(device)
