"""CSRM."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from torch_geometric.data import Batch

from sessiongraph.data import Examples
from sessiongraph.data.batch import MAX_LENGTH, attach
from sessiongraph.errors import check_range
from sessiongraph.models.base import Stage
from sessiongraph.models.baselines.narm import NARM
from sessiongraph.models.recipe import Schedule
from sessiongraph.nn import SessionGRU
from sessiongraph.nn.common import Dense
from sessiongraph.ops import with_length

_NEVER = -1e30


class CSRM(NARM):
    r"""`"A Collaborative Session-based Recommendation Approach with Parallel Memory Modules"`
    (Wang et al., SIGIR 2019): NARM, gated with the most similar of the latest sessions.

    The authors' code goes on writing to the memory while it tests, so that an example can read a
    longer prefix of its own session. Here the memory is filled from the latest training examples
    after each epoch, and scoring only reads it. In training, examples are shuffled, and none reads
    its own session or, with ``--split user``, its own user. :class:`NARM`'s departures hold too.

    Args:
        num_items (int): The size of the catalogue.
        channels (int): Width of the embeddings.
        hidden_channels (int): Width of both GRUs.
        memory_size (int): How many sessions it remembers.
        neighbours (int): How many of them an example reads.
        item_dropout (float): Dropout on the clicks.
        session_dropout (float): Dropout before the bilinear decoder.
        max_length (int): How many of its latest clicks an example sees.
    """

    memory: Tensor

    def __init__(
        self,
        num_items: int,
        channels: int = 150,
        *,
        hidden_channels: int = 150,
        memory_size: int = 10_000,
        neighbours: int = 512,
        item_dropout: float = 0.25,
        session_dropout: float = 0.5,
        max_length: int = MAX_LENGTH,
    ) -> None:
        super().__init__(
            num_items,
            channels,
            hidden_channels=hidden_channels,
            item_dropout=item_dropout,
            session_dropout=session_dropout,
            max_length=max_length,
        )
        check_range(1, memory_size=memory_size, neighbours=neighbours)
        self.memory_size, self.neighbours = memory_size, neighbours
        self.global_gru = SessionGRU(channels, hidden_channels)
        self.gate = Dense(3 * hidden_channels, 1, "sigmoid", bias=False)
        self.register_buffer("memory", torch.zeros(0, hidden_channels))
        self._queue: tuple[Tensor, Tensor] | None = None  # This epoch's vectors and their owners.

    def collate(self, examples: Examples) -> Batch:
        batch = super().collate(examples)
        attach(batch, torch.arange(len(examples) + 1), owner=torch.from_numpy(examples.seen.start))
        return batch

    def stages(
        self, train: Examples, validation: Examples | None, schedule: Schedule
    ) -> Iterator[Stage]:
        time = train.sessions.time
        age = train.stop if time is None else time[train.stop]
        latest = train[np.argsort(age, kind="stable")[-self.memory_size :]]
        for stage in super().stages(train, validation, schedule):
            yield replace(stage, after_epoch=lambda: self._remember(latest))

    def summarise(self, clicks: Tensor, batch: Batch) -> Tensor:
        own, _ = self.attend(clicks, batch)
        _, whole = self.global_gru(clicks, batch.click_batch, batch.num_graphs)
        read = self._read_queue(own, batch.owner) if self.training else self._read(own, self.memory)
        own, whole, read = (F.layer_norm(v, v.shape[1:], eps=1e-10) for v in (own, whole, read))
        gate = self.gate(torch.cat([own, read, whole], dim=1))
        return gate * torch.cat([own, whole], dim=1) + (1 - gate) * read.repeat(1, 2)

    def _read(self, own: Tensor, memory: Tensor, hidden: Tensor | None = None) -> Tensor:
        """With nothing to read, an example gets its own vector."""
        if not len(memory):
            return own
        cosine = with_length(own) @ with_length(memory).T
        cosine = cosine if hidden is None else cosine.masked_fill(hidden, _NEVER)
        cosine, rows = cosine.topk(min(self.neighbours, len(memory)), sorted=False)
        read = F.embedding_bag(rows, memory, per_sample_weights=cosine.softmax(1), mode="sum")
        return read.where(cosine.amax(1, keepdim=True) > _NEVER, own)

    def _read_queue(self, own: Tensor, owner: Tensor) -> Tensor:
        vectors, owners = self._queue or (own.detach()[:0], owner[:0])
        kept = slice(-self.memory_size, None)
        self._queue = torch.cat([vectors, own.detach()])[kept], torch.cat([owners, owner])[kept]
        return self._read(own, vectors, owner.unsqueeze(1) == owners)

    @torch.no_grad()
    def _remember(self, examples: Examples) -> None:
        starts = range(0, len(examples), 1024)
        batches = (self.collate(examples[at : at + 1024]).to(self.device) for at in starts)
        self.memory = torch.cat(
            [self.attend(self.table[b.x[b.click_index]], b)[0] for b in batches]
        )
        self._queue = None
