"""Plots of what a saved model has learned."""

import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
import torch.nn.functional as F

from sessiongraph.data import Sessions
from sessiongraph.data.log import LogOptions, Source
from sessiongraph.data.sessionise import sessionise
from sessiongraph.errors import InputError
from sessiongraph.evaluation.scoring import Scoring
from sessiongraph.nn import ItemClustering
from sessiongraph.ops import top_items
from sessiongraph.plots.canvas import Folder, literal, panels
from sessiongraph.recommender.contexts import describe, model_with_contexts
from sessiongraph.recommender.parts import examples_to_test
from sessiongraph.recommender.sources import open_log
from sessiongraph.recommender.trained import Trained, load
from sessiongraph.training import Listener

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_CASES, _AVERAGED, _LISTS = 2, 2000, (50, 100)
_NEAREST, _OTHERS, _EMBEDDED = 100, 1000, 20_000
_COLOURS = "0.85", "C0", "C1", "C2", "C3", "C4", "C5", "C6", "black", "C8", "C9"  # C7 is grey too.
_CONTEXTS = len(_COLOURS) - 1  # Grey is for the other sessions.


@torch.no_grad()
def embeddings(*folders: Folder) -> "Figure":
    """The items on their first two singular directions, and below that the density of their angles
    there (HearInt, figure 6). The flatter it is, the more evenly the items are spread."""
    from scipy.stats import gaussian_kde

    figure, axes = panels(2, len(folders), 3.4, 2.6, sharey="row", height_ratios=[3, 2])
    for (top, bottom), folder in zip(axes.T, folders, strict=True):
        trained = _load(folder)
        vectors = F.normalize(trained.model.item_vectors()[trained.model.item_count > 0], dim=1)
        if min(vectors.shape) < 3:
            raise InputError(f"The model in {folder} has too few items or channels to plot.")
        points = (vectors @ torch.linalg.svd(vectors.T @ vectors)[0][:, :2]).numpy()
        x, y = (points * np.copysign(1, points.mean(0))).T  # A direction's sign is arbitrary.
        top.hexbin(x, y, gridsize=70, extent=(-1, 1, -1, 1), bins="log", mincnt=1, linewidths=0)
        top.set(title=literal(trained.name), xlim=(-1, 1), ylim=(-1, 1), aspect="equal")
        # Angles wrap around, so the density gathers from one turn to each side.
        angles, density = np.linspace(-np.pi, np.pi, 181), gaussian_kde(np.arctan2(y, x), 0.08)
        bottom.fill_between(angles, sum(density(angles + 2 * np.pi * turn) for turn in (-1, 0, 1)))
        bottom.axhline(1 / (2 * np.pi), color="0.2", linestyle=":")
        bottom.set_xticks([-np.pi, 0, np.pi], ["-π", "0", "π"])
        bottom.set(xlabel="angle", ylabel="density (dotted: even)")
    return figure


@torch.no_grad()
def categories(*folders: Folder, data: Source | None = None, **options: Any) -> "Figure":
    """How many of a model's best 50 and 100 items share the next item's category (HearInt, table
    4), for two examples and on average. The categories are the first model's.

    ``data`` has the examples. By default it is the test part of the first model's dataset.
    """
    first, *others = models = [_load(folder) for folder in folders]
    clusterings = [part for part in first.model.modules() if isinstance(part, ItemClustering)]
    if not clusterings or not len(category := clusterings[0].assignment):
        raise InputError(f"{first.name} has no categories. Name a trained hearint first.")
    if any(other.items.ids != first.items.ids for other in others):
        raise InputError("The models must have been trained on the same data.")
    if (data := first.metrics["data"] if data is None else data) is None:
        raise InputError("The model was trained on a log. Give sessions to study with --data.")
    log = open_log(data, "test", LogOptions.parse(options), first.options, Listener())
    examples = examples_to_test(log, first.items, None, first.by_user)
    examples = examples.restrict_to(first.model.known_items)
    examples = examples[examples.label >= 0]
    if len(examples) < _CASES:
        raise InputError("There are too few examples whose next item the model knows.")
    examples = examples[:: -(-len(examples) // _AVERAGED)]

    cases = np.linspace(0, len(examples), _CASES + 2, dtype=int)[1:-1]
    names = [f"next: {literal(item)}" for item in first.items.decode(examples.label[cases])]
    figure, axes = panels(1, len(_LISTS), 4.4, 3, sharey=True)
    for number, trained in enumerate(models):
        shares = np.empty((len(examples), min(max(_LISTS), len(category))), np.bool_)
        for rows, scores, _ in Scoring(trained.model).batches(examples):
            best = category[top_items(scores, shares.shape[1])[1]]
            shares[rows] = best == category[examples.label[rows], None]
        for panel, length in zip(axes.flat, _LISTS, strict=True):
            counts, width = shares[:, :length].sum(1), 0.8 / len(models)
            places = np.arange(_CASES + 1) + width * (number + 0.5) - 0.4
            bars = panel.bar(
                places, [*counts[cases], counts.mean()], width, label=literal(trained.name)
            )
            panel.bar_label(bars, fmt="%.3g", size=8)
            panel.set_xticks(range(_CASES + 1), [*names, f"mean of {len(examples):,}"])
            panel.set_title(f"Among the best {length}")
    axes[0, 0].set_ylabel("items of the next item's category")
    axes[0, 0].legend(frameon=False)
    return figure


@torch.no_grad()
def contexts(folder: Folder) -> "Figure":
    """A t-SNE of the distinct sessions nearest to the centres of ISCON's ten largest contexts, with
    each one's typical items, among other sessions in grey (ISCON, figure 3)."""
    from sklearn.manifold import TSNE

    trained = _load(folder)
    found, largest = model_with_contexts(trained).contexts, describe(trained, 4)[:_CONTEXTS]
    # Equal sessions would lie on one point, which t-SNE then pushes far from all others.
    vectors = found.vectors(_learned_sessions(trained)).round(decimals=4).unique(dim=0)
    context, shown = found.clustering(vectors), {}
    for line in largest.itertuples():
        members = (context == line.context).nonzero()[:, 0]
        distance = (vectors[members] - found.clustering.centres[line.context]).norm(dim=1)
        items = textwrap.shorten(", ".join(map(str, line.typical_items)), 50, placeholder=" …")
        shown[f"context {line.context}: {literal(items)}"] = members[distance.argsort()[:_NEAREST]]
    rest = (~torch.isin(context, torch.tensor(largest["context"].tolist()))).nonzero()[:, 0]
    shown = {"other contexts": rest[:: len(rest) // _OTHERS + 1]} | shown

    points = vectors[torch.cat(list(shown.values()))].numpy()
    if len(points) < 3:
        raise InputError("There are too few sessions to plot.")
    points = TSNE(perplexity=min(30, len(points) / 3), random_state=0).fit_transform(points)
    parts = np.split(points, np.cumsum([len(rows) for rows in shown.values()])[:-1])
    figure, [[panel]] = panels(1, 1, 8.5, 5)
    for label, part, colour in zip(shown, parts, _COLOURS, strict=False):
        panel.scatter(*part.T, 14, colour, label=label, linewidths=0)
    panel.set_axis_off()
    figure.legend(
        loc="outside right center",
        frameon=False,
        title="with their typical items",
        markerscale=2,
    )
    return figure


def _load(folder: Folder) -> Trained:
    return load(Path(folder).expanduser(), torch.device("cpu"))


def _learned_sessions(trained: Trained) -> Sessions:
    """An even sample of them, without the clicks that a filter kept from the model."""
    history = trained.require_history("A plot of the contexts")
    sessions = sessionise(history, trained.options.session_gap).sessions
    sessions = sessions.select_clicks(sessions.item < trained.model.num_items)
    rows = np.flatnonzero(sessions.lengths)
    return sessions.select(rows[:: len(rows) // _EMBEDDED + 1])
