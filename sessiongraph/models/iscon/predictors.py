"""ISCON's two predictors, which share no weight."""

import torch
import torch.nn.functional as F
from torch import Tensor
from torch_geometric.data import Data

from sessiongraph.models.iscon.sequences import START, Sequences
from sessiongraph.nn import PrefixBiLSTM, UserEmbedding
from sessiongraph.ops import take_rows, with_length


class ItemReader(torch.nn.Module):
    """Item embeddings, and a Bi-LSTM over them (equations 2 and 6)."""

    def __init__(self, num_items: int, channels: int) -> None:
        super().__init__()
        self.items = torch.nn.Embedding(num_items + 1, channels)  # The start token has row 0.
        self.lstm = PrefixBiLSTM(channels, channels)

    def forward(self, sequences: Sequences) -> Tensor:
        """A row for each distinct sequence."""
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
        short_term = take_rows(self.short_term(batch.current), batch.current["which"])
        parts = with_length(self.users(batch.user)), short_term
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
        """The items' scores, given each example's likeliest contexts in the order of their ids."""
        parts = self._parts(batch, contexts)
        weights = self.output.weight.split([part.size(1) for part, _ in parts], dim=1)
        # This product is most of the model's work, so equal rows go through it once.
        first, *others = (
            take_rows(F.linear(part, weight), which)
            for (part, which), weight in zip(parts, weights, strict=True)
        )
        return sum(others, first + self.output.bias)

    def query(self, batch: Data, contexts: Tensor | None) -> Tensor:
        """What the output layer takes."""
        return torch.cat([part[which] for part, which in self._parts(batch, contexts)], dim=1)

    def _parts(self, batch: Data, contexts: Tensor | None) -> list[tuple[Tensor, Tensor]]:
        """Each part's distinct rows, and which of them each example has."""
        user, which = batch.user.unique(return_inverse=True)
        parts = [
            (self.reader(batch.latest), batch.latest["which"]),
            (with_length(self.users(user)), which),
        ]
        if self.contexts is not None and contexts is not None:
            every = torch.arange(len(contexts), device=contexts.device)
            parts.append((with_length(self.contexts(contexts).flatten(1)), every))
        return parts


def _ends(states: Tensor, last: Tensor) -> Tensor:
    """Each example's state at unit length, or zeros where it has read nothing."""
    return take_rows(F.pad(with_length(states), (0, 0, 1, 0)), last + 1)
