"""ISCON's two predictors, which share no weight."""

import torch
import torch.nn.functional as F
from torch import Tensor
from torch_geometric.data import Data

from sessiongraph.models.iscon.sequences import START, Sequences
from sessiongraph.nn import PrefixBiLSTM, UserEmbedding
from sessiongraph.ops import catalogue_cross_entropy, catalogue_scores, take_rows, with_length


class ItemReader(torch.nn.Module):
    """Item embeddings, and a Bi-LSTM over them (equations 2 and 6)."""

    def __init__(self, num_items: int, channels: int) -> None:
        super().__init__()
        self.items = torch.nn.Embedding(num_items + 1, channels)  # The start token has row 0.
        self.lstm = PrefixBiLSTM(channels, channels)

    def forward(self, sequences: Sequences) -> Tensor:
        x = self.items(sequences["item"] - START)
        return _ends(self.lstm(x, sequences["ptr"], sequences["index"]), sequences["last"])


class ContextPredictor(torch.nn.Module):
    """Scores the contexts of a live session (equations 1 to 3)."""

    largest_facts: Tensor

    def __init__(
        self, num_items: int, channels: int, session_channels: int, num_contexts: int
    ) -> None:
        super().__init__()
        self.users = UserEmbedding(channels)
        self.short_term = ItemReader(num_items, channels)
        self.long_term = PrefixBiLSTM(session_channels + 3, channels)
        self.output = torch.nn.Linear(5 * channels, num_contexts)
        self.register_buffer("largest_facts", torch.ones(3))

    def forward(self, batch: Data, session_vectors: Tensor) -> Tensor:
        finished = batch.finished
        facts = (finished["facts"] / self.largest_facts).clamp(0, 1)
        states = self.long_term(torch.cat([session_vectors, facts], dim=1), finished["ptr"])
        parts = with_length(self.users(batch.user)), self.short_term(batch.current)
        return self.output(torch.cat([*parts, _ends(states, finished["last"])], dim=1))


class ItemPredictor(torch.nn.Module):
    """Scores the next item (equations 5 to 7)."""

    def __init__(
        self, num_items: int, channels: int, num_contexts: int, context_channels: int, top: int
    ) -> None:
        super().__init__()
        self.users = UserEmbedding(channels)
        self.reader = ItemReader(num_items, channels)
        self.contexts = torch.nn.Embedding(num_contexts, context_channels) if top else None
        self.output = torch.nn.Linear(top * context_channels + 3 * channels, num_items)

    def forward(self, batch: Data, contexts: Tensor | None) -> Tensor:
        """One vector for each example, given its likeliest contexts in the order of their ids."""
        parts = [self.reader(batch.latest), with_length(self.users(batch.user))]
        if self.contexts is not None:
            parts.insert(0, with_length(self.contexts(contexts).flatten(1)))
        return torch.cat(parts, dim=1)

    def score(self, query: Tensor) -> Tensor:
        return catalogue_scores(query, self.output.weight, self.output.bias)

    def loss(self, query: Tensor, label: Tensor) -> Tensor:
        return catalogue_cross_entropy(query, self.output.weight, label, self.output.bias).mean()


def _ends(states: Tensor, last: Tensor) -> Tensor:
    """Each example's state at unit length, or zeros where it has read nothing."""
    return take_rows(F.pad(with_length(states), (0, 0, 1, 0)), last + 1)
