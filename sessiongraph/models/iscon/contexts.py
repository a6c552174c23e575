"""ISCON's first stage: the context of each finished session."""

import numpy as np
import torch
from torch import Tensor

from sessiongraph.data import Sessions
from sessiongraph.models.base import Stage
from sessiongraph.models.recipe import Schedule
from sessiongraph.nn import ContextClustering, SessionItemSAGE, WalkSampler
from sessiongraph.transforms import session_item_edges

_WALKS_IN_A_BATCH = 32  # With four near and four random nodes each, the paper's 256 pairs.
_SESSIONS_AT_ONCE = 1 << 13
_TYPICAL_ITEMS = 20


class SessionContexts(torch.nn.Module):
    """Embeds sessions from the training graph's item states, and clusters them.

    Attributes:
        sizes: How many training sessions each context has.
        typical_items: Each context's most typical items, best first, and then -1.
    """

    item_states: Tensor
    sizes: Tensor
    typical_items: Tensor

    def __init__(self, channels: int, num_contexts: int) -> None:
        super().__init__()
        self.sage = SessionItemSAGE(channels)
        self.clustering = ContextClustering(num_contexts)
        self.register_buffer("item_states", torch.zeros(0, 2 * channels))
        self.register_buffer("sizes", torch.zeros(0, dtype=torch.long))
        self.register_buffer("typical_items", torch.zeros(0, _TYPICAL_ITEMS, dtype=torch.long))

    @property
    def fitted(self) -> bool:
        return len(self.clustering.centres) > 0

    def stage(self, sessions: Sessions, epochs: int) -> Stage:
        """The unsupervised training of the encoder."""
        walks = WalkSampler(session_item_edges(sessions))
        return Stage(
            name="graph",
            parameters=list(self.sage.parameters()),
            size=len(walks),
            batch=lambda rows: walks(torch.from_numpy(rows)),
            loss=self.sage.loss,
            schedule=Schedule(epochs, batch_size=_WALKS_IN_A_BATCH, lr_decay=1),
            stop_on=None,
        )

    @torch.no_grad()
    def take_in(self, sessions: Sessions, num_items: int) -> Tensor:
        """Gives states to the items that have none, and returns each training session's context.

        The first call finds the clusters. Later ones keep them, and the earlier items' states: a
        changed degree is another input, and would move every session that the predictor knows.
        """
        edge_index = session_item_edges(sessions).to(self.sizes.device)
        states = self.sage.item_states(edge_index, (len(sessions), num_items))
        states *= (edge_index[1].bincount(minlength=num_items) > 0).unsqueeze(1)
        settled = self.item_states.any(1).nonzero().squeeze(1)
        states[settled] = self.item_states[settled]
        self.item_states = states

        vectors = self.vectors(sessions)
        if not self.fitted:
            self.clustering.fit(vectors)
        context = self.clustering(vectors)
        self.sizes = context.bincount(minlength=len(self.clustering.centres))
        self.typical_items = _typical(context[edge_index[0]], edge_index[1], len(self.sizes))
        return context

    @torch.no_grad()
    def embed(self, edge_index: Tensor, num_sessions: int) -> Tensor:
        """The vectors of sessions, from their own clicks alone."""
        return self.sage.embed(self.item_states, edge_index, num_sessions)

    def vectors(self, sessions: Sessions) -> Tensor:
        """The same for any number of sessions."""
        groups = np.array_split(np.arange(len(sessions)), len(sessions) // _SESSIONS_AT_ONCE + 1)
        edges = (session_item_edges(sessions.select(rows)) for rows in groups)
        device = self.sizes.device
        return torch.cat(
            [self.embed(e.to(device), len(g)) for e, g in zip(edges, groups, strict=True)]
        )

    def forward(self, sessions: Sessions) -> Tensor:
        """The context of each session, whose items must be known."""
        return self.clustering(self.vectors(sessions))


def _typical(context: Tensor, item: Tensor, num_contexts: int) -> Tensor:
    """Ranks by the clicks in the context, times the share of the item's clicks that they are."""
    overall = item.bincount()
    typical = item.new_full((num_contexts, _TYPICAL_ITEMS), -1)
    for number, row in enumerate(typical):
        present, clicks = item[context == number].unique(return_counts=True)
        order = (clicks * clicks / overall[present]).argsort(descending=True, stable=True)
        row[: len(order)] = present[order[:_TYPICAL_ITEMS]]
    return typical
