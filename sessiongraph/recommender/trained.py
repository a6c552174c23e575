"""A trained model with all that it needs, and the folder that holds it.

``model.json`` names the other files and their hashes. They are written first, under names that
come from their content, so replacing ``model.json`` switches from one whole model to the next.
"""

import hashlib
import json
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import safetensors.numpy
import safetensors.torch
import torch

import sessiongraph
from sessiongraph.data.events import Events
from sessiongraph.data.log import LogOptions
from sessiongraph.data.vocabulary import Vocabulary
from sessiongraph.errors import InputError
from sessiongraph.files import remove_partial_files, write_atomically, write_json
from sessiongraph.models import Model, Recipe, list_models, model_entry
from sessiongraph.recommender.pasts import Pasts
from sessiongraph.state import tensor_bytes
from sessiongraph.training.devices import seeded

FORMAT_VERSION = 1
MANIFEST = "model.json"
_OWN_FILE = re.compile(r"(weights|items|history)-[0-9a-f]{12}\.(safetensors|json)")


@dataclass(frozen=True)
class Trained:
    """All that a saved model holds.

    Attributes:
        name: The model's name in the zoo.
        recipe: Every setting.
        model: Its weights and counts.
        items: The ids of its catalogue, and after them those that a filter kept from it.
        options: The options that its log was read with.
        history: The events that it has learned, unless it was saved without them.
        metrics: The content of ``metrics.json``.
        by_user: Whether it follows the protocol of ``--split user``.
    """

    name: str
    recipe: Recipe
    model: Model
    items: Vocabulary
    options: LogOptions
    history: Events | None
    metrics: dict[str, Any]
    by_user: bool

    @property
    def reads_pasts(self) -> bool:
        """Whether a user's earlier sessions change its answers."""
        return self.by_user or self.model.personal

    @cached_property
    def pasts(self) -> Pasts:
        return Pasts(self.history, self.options.session_gap)

    def require_history(self, purpose: str) -> Events:
        if self.history is None:
            raise InputError(
                f"{purpose} needs the events that the model has learned. This one has none, since "
                "it was saved with history=False or trained with --validate-only."
            )
        return self.history


def save(trained: Trained, folder: Path) -> None:
    """Writes a model into a folder, in place of any that is there. Other files are left alone."""
    ids = trained.items.ids[: None if trained.history else trained.model.num_items]
    files = {
        "weights": _write(folder, "weights.safetensors", tensor_bytes(trained.model.state_dict())),
        "items": _write(folder, "items.json", json.dumps(ids).encode()),
    }
    if trained.history is not None:
        history = safetensors.numpy.save(trained.history.columns)
        files["history"] = _write(folder, "history.safetensors", history)
    content = {
        "model": trained.name,
        "num_items": trained.model.num_items,
        "settings": trained.recipe.settings,
        "log_options": trained.options.given,
        "by_user": trained.by_user,
        "files": files,
        "metrics": trained.metrics,
    }
    versions = {"format_version": FORMAT_VERSION, "written_by": sessiongraph.__version__}
    write_json(folder / MANIFEST, versions | content)
    write_json(folder / "metrics.json", trained.metrics)

    current = {file["name"] for file in files.values()}
    for path in folder.iterdir():
        if _OWN_FILE.fullmatch(path.name) and path.name not in current:
            path.unlink()
    remove_partial_files(folder)


def load(folder: Path, device: torch.device) -> Trained:
    """Opens a saved model. It runs no code from the folder."""
    path = folder / MANIFEST
    if not path.is_file():
        raise InputError(
            f"There is no model in {folder}: {path} is missing. Give the folder that training "
            "wrote. If training was interrupted, finish it with --resume."
        )
    try:
        return _from_manifest(json.loads(path.read_bytes()), folder, device)
    except InputError as error:
        raise InputError(f"Cannot load {path}. {error}") from error
    except (ValueError, KeyError, TypeError, AttributeError, RuntimeError) as error:
        raise InputError(
            f"{path} is damaged, or does not fit the model's code: {type(error).__name__}: {error}"
        ) from error


def _from_manifest(manifest: dict[str, Any], folder: Path, device: torch.device) -> Trained:
    if manifest["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"It has the newer format {manifest['format_version']}, and this sessiongraph reads "
            f"up to {FORMAT_VERSION}. Upgrade sessiongraph."
        )
    name, files = manifest["model"], manifest["files"]
    if name not in list_models():
        raise InputError(f"Its model {name!r} is not registered. Pass its file with --plugin.")
    recipe = model_entry(name).recipe(**manifest["settings"])
    with seeded():  # The caller's random numbers stay as they were.
        model = model_entry(name).build(manifest["num_items"], recipe)
    model.load_state_dict(safetensors.torch.load(_read(folder, files["weights"])))
    items, history = Vocabulary(json.loads(_read(folder, files["items"]))), None
    if "history" in files:
        history = Events(items, **safetensors.numpy.load(_read(folder, files["history"])))
    options = LogOptions.parse(manifest["log_options"])
    return Trained(
        name,
        recipe,
        model.to(device).eval(),
        items,
        options,
        history,
        manifest["metrics"],
        manifest["by_user"],
    )


def _write(folder: Path, name: str, content: bytes) -> dict[str, str]:
    digest = hashlib.sha256(content).hexdigest()
    name = name.replace(".", f"-{digest[:12]}.")
    write_atomically(folder / name, content)
    return {"name": name, "sha256": digest}


def _read(folder: Path, file: dict[str, str]) -> bytes:
    path = folder / Path(file["name"]).name
    if not path.is_file():
        raise InputError(f"{path} is missing. Copy the whole folder.")
    content = path.read_bytes()
    if hashlib.sha256(content).hexdigest() != file["sha256"]:
        raise InputError(f"{path} is damaged: its SHA-256 has changed. Copy it again.")
    return content
