"""ISCON's epochs beside the plain way, and their growth. Run it on a quiet machine."""

from dataclasses import replace
from functools import partial

import numpy as np
import torch
import torch.nn.functional as F
from common import command, figures, seconds
from torch.nn.utils.rnn import pack_padded_sequence

from sessiongraph.benchmark import Cell
from sessiongraph.data import Examples, Split, hold_out
from sessiongraph.datasets import load_split
from sessiongraph.datasets.demo import generate_shop
from sessiongraph.training import run_experiment

WIDTH, SESSION_WIDTH, CONTEXTS, CONTEXT_WIDTH, BATCH, LONGEST = 256, 131, 40, 96, 1024, 50


class PlainPredictor(torch.nn.Module):
    """Torch's Bi-LSTM over every example's own sequences, packed. The values do not matter."""

    def __init__(self, users, tables, other_inputs, outputs):
        super().__init__()
        self.users, self.other_inputs = torch.nn.Embedding(users, WIDTH), other_inputs
        self.tables = torch.nn.ModuleList(tables)
        self.lstms = torch.nn.ModuleList(
            torch.nn.LSTM(table.embedding_dim, WIDTH, batch_first=True, bidirectional=True)
            for table in tables
        )
        self.output = torch.nn.Linear((1 + 2 * len(tables)) * WIDTH + other_inputs, outputs)
        trained = [parameter for parameter in self.parameters() if parameter.requires_grad]
        self.optimizer = torch.optim.Adam(trained, weight_decay=1e-5, fused=True)

    def step(self, user, *lengths):
        parts = [self.users(user), torch.ones(len(user), self.other_inputs)]
        for table, lstm, length in zip(self.tables, self.lstms, lengths, strict=True):
            elements = torch.randint(table.num_embeddings, (len(user), int(length.max())))
            packed = pack_padded_sequence(elements, length, True, enforce_sorted=False)
            parts.append(
                lstm(packed._replace(data=table(packed.data)))[1][0].transpose(0, 1).flatten(1)
            )
        scores = self.output(torch.cat([F.normalize(part) for part in parts], dim=1))
        F.cross_entropy(scores, torch.zeros_like(user)).backward()
        self.optimizer.step()
        self.optimizer.zero_grad()


def plain_epoch(train, every):
    """The seconds of an epoch of both predictors, from every so-manyth batch in user order."""
    histories = train[np.argsort(train.histories.stop)].histories
    in_session = histories.stop - histories.session_start
    current, finished, latest = (
        torch.from_numpy(lengths).clamp(1, LONGEST)
        for lengths in (
            in_session + 1,
            histories.session - histories.first_session,
            np.minimum(in_session + 1, histories.stop - histories.start),
        )
    )
    user = torch.from_numpy(histories.user).unique(return_inverse=True)[1]
    users, items = int(user.max()) + 1, train.sessions.num_items
    sessions = torch.nn.Embedding(len(train.sessions), SESSION_WIDTH).requires_grad_(False)
    contexts = PlainPredictor(users, [torch.nn.Embedding(items, WIDTH), sessions], 0, CONTEXTS)
    next_item = PlainPredictor(users, [torch.nn.Embedding(items, WIDTH)], CONTEXT_WIDTH, items)

    def step(rows):
        contexts.step(user[rows], current[rows], finished[rows])
        next_item.step(user[rows], latest[rows])

    batches = torch.arange(len(train)).split(BATCH)
    step(batches[0])
    return len(batches) * float(
        np.mean([seconds(partial(step, rows)) for rows in batches[::every]])
    )


def stage_seconds(split, seed, epochs):
    """Each stage's last epoch."""
    run = run_experiment(
        "iscon", replace(split, test=None), seed=seed, epochs=epochs, batch_size=BATCH
    )
    return {f"{epoch['stage']}_s": epoch["train_seconds"] for epoch in run.metrics["epochs"]}


def generated(sessions):
    """Users grow with the events. The catalogue does not."""
    shop = generate_shop(sessions, num_items=1000, num_users=sessions // 10)
    return Split("", Examples.from_sessions(shop, by_user=True), None)


def beside_plain(seed, data, every):
    split = load_split(data, test=False)
    train = hold_out(split.train, split.validation)[0]
    stage_seconds(generated(100), seed, 1)  # Compiles the kernels.
    times = stage_seconds(Split(data, train, None), seed, 2) | {
        "plain_s": plain_epoch(train, every)
    }
    return times | {"speed_up": times["plain_s"] / (times["contexts_s"] + times["items_s"])}


def growth(seed, sessions):
    stage_seconds(generated(100), seed, 1)
    splits = {"small": generated(sessions), "large": generated(10 * sessions)}
    times = {
        f"{name}_s": seconds(partial(stage_seconds, split, seed, 1))
        for name, split in splits.items()
    }
    events = {
        f"{name}_events": float(len(split.train.sessions.item)) for name, split in splits.items()
    }
    return events | times | {"large_over_small": times["large_s"] / times["small_s"]}


def cells():
    yield Cell("iscon_reddit", beside_plain, {"data": "reddit", "every": 3})
    yield Cell("iscon_growth", growth, {"sessions": 5_000})


if __name__ == "__main__":
    command({"speed": cells}, figures, __doc__)()
