"""HIDE."""

import torch
import torch.nn.functional as F
from torch import Tensor
from torch_geometric.data import Batch

from sessiongraph.data import Examples
from sessiongraph.data.batch import MAX_LENGTH
from sessiongraph.errors import check_range
from sessiongraph.models.baselines.hypergraph import INTENT, add_hyperedges
from sessiongraph.models.embedding import EmbeddingModel
from sessiongraph.nn.common import Dense, count_heads, reset_uniform, session_ptr
from sessiongraph.ops import mean_rows, relational_attention, sort_edges, sum_rows, take_rows


class HIDE(EmbeddingModel):
    r"""`"Enhancing Hypergraph Neural Networks with Intent Disentanglement for Session-based
    Recommendation"` (Li et al., SIGIR 2022): each slice of the embeddings attends over windows,
    transitions and the clicks nearest to its own prototype.

    It follows the authors' code, without its padding, which reaches the scores there. A hyperedge
    holds a node once and keeps its type, a slice has only its own intent hyperedge, and the
    prototypes carry no gradient.

    Args:
        num_items (int): The size of the catalogue.
        channels (int): Width of item and session vectors.
        intents (int, optional): Number of slices. By default it is the largest divisor of the
            width up to 5.
        intent_weight (float): The weight of the loss that tells the slices apart.
        max_length (int): How many of its latest clicks an example sees.
    """

    replayable = True

    def __init__(
        self,
        num_items: int,
        channels: int = 100,
        *,
        intents: int | None = None,
        intent_weight: float = 1e-4,
        max_length: int = MAX_LENGTH,
    ) -> None:
        super().__init__(num_items, channels, scale=10, max_length=max_length)
        check_range(0, intent_weight=intent_weight)
        self.intents, self.intent_weight = count_heads(channels, 5, intents=intents), intent_weight
        width = channels // self.intents
        self.to_hyperedge = torch.nn.Parameter(torch.empty(3, self.intents, width))
        self.to_node = torch.nn.Parameter(torch.empty(3, self.intents, width))
        self.position = torch.nn.Embedding(max_length, channels)
        self.lin_session = Dense(2 * channels, channels, bias=False)
        self.lin_position = Dense(2 * channels, channels, "tanh", bias=False)
        self.cues = torch.nn.ModuleList(Dense(channels, channels, "sigmoid") for _ in range(3))
        self.lin_weight = Dense(3 * channels, 1, bias=False)
        self.classifier = torch.nn.Linear(width, self.intents)
        reset_uniform(self, channels)

    def collate(self, examples: Examples) -> Batch:
        return add_hyperedges(super().collate(examples))

    def encode(self, x: Tensor, batch: Batch) -> Tensor:
        return self._read_out(self._node_states(x, batch), batch)

    def batch_loss(self, x: Tensor, table: Tensor, batch: Batch) -> Tensor:
        x, size = self._node_states(x, batch), len(batch.y)
        slices = mean_rows(x, batch.batch, batch.num_graphs)[:size].view(size, self.intents, -1)
        told_apart = self.classifier(slices).log_softmax(2).diagonal(dim1=1, dim2=2).mean()
        loss = self.session_loss(self._read_out(x, batch)[:size], table, batch)
        return loss - self.intent_weight * told_apart

    def _node_states(self, x: Tensor, batch: Batch) -> Tensor:
        by_slice, node, hyperedge = (self.intents, -1), batch.member_node, batch.member_hyperedge
        prototype, kind = self.table.detach().mean(0), batch.hyperedge_type[hyperedge]
        h, num_hyperedges = x.unflatten(1, by_slice), len(batch.hyperedge_type)
        live = (kind != INTENT).unsqueeze(1) | _nearest(h, prototype.view(by_slice), batch)[node]

        members = take_rows(x, node).unflatten(1, by_slice) * live.unsqueeze(2)
        sums = sum_rows(members.flatten(1), hyperedge, num_hyperedges).unflatten(1, by_slice)
        ptr = session_ptr(hyperedge, num_hyperedges)
        f = relational_attention(sums, h, h, self.to_hyperedge, ptr, node, kind, live)

        mean = mean_rows(take_rows(x, batch.click_index), batch.click_batch, batch.num_graphs)
        query = (x + take_rows(mean, batch.batch)).unflatten(1, by_slice)
        ptr, order = sort_edges(node, len(x))
        edges = ptr, hyperedge[order], kind[order], live[order]
        x = relational_attention(query, f, f, self.to_node, *edges).flatten(1)
        return x * (1 + (x * prototype).sigmoid())

    def _read_out(self, x: Tensor, batch: Batch) -> Tensor:
        clicks, rows, size = take_rows(x, batch.click_index), batch.click_batch, batch.num_graphs
        summary = torch.cat([mean_rows(clicks, rows, size), take_rows(x, batch.last_index)], dim=1)
        session = take_rows(self.lin_session(summary), rows)
        pos = take_rows(self.position.weight, batch.click_position)
        inputs = self.lin_position(torch.cat([pos, clicks], dim=1)), session, session * clicks
        cues = [cue(part) for cue, part in zip(self.cues, inputs, strict=True)]
        return sum_rows(self.lin_weight(torch.cat(cues, dim=1)) * clicks, rows, size)


@torch.no_grad()
def _nearest(h: Tensor, prototype: Tensor, batch: Batch) -> Tensor:
    """For each slice, flags the two fifths of a session's nodes, and one, with the best cosine."""
    session = batch.batch.unsqueeze(1)
    order = (4 * session - F.cosine_similarity(h, prototype, dim=2).double()).argsort(
        dim=0, stable=True
    )
    return order.argsort(dim=0) - batch.ptr[session] <= 2 * batch.ptr.diff()[session] // 5
