"""S²-DHCN."""

import numpy as np
import torch
import torch.nn.functional as F
from scipy import sparse
from torch import Tensor
from torch_geometric.data import Batch

from sessiongraph.data import Examples, Sessions
from sessiongraph.data.batch import MAX_LENGTH
from sessiongraph.errors import check_range
from sessiongraph.models.baselines.propagated import PropagatedModel, rows_summing_to_one
from sessiongraph.ops import take_rows


class DHCN(PropagatedModel):
    r"""`"Self-Supervised Hypergraph Convolutional Networks for Session-based Recommendation"` (Xia
    et al., AAAI 2021): item states are averaged over a hypergraph of the training prefixes.

    It follows the authors' code, where the second view is a constant target. Unlike there, a test
    example counts once, and the extra loss is scaled as if every batch had 100 examples.

    Args:
        num_items (int): The size of the catalogue.
        channels (int): Width of item and session vectors.
        num_layers (int): Steps over both graphs.
        ssl_weight (float): The paper's :math:`\beta`.
        click_input (str): See :class:`~sessiongraph.nn.SoftAttentionReadout`.
        max_length (int): How many of its latest clicks an example sees.
    """

    replayable = True

    def __init__(
        self,
        num_items: int,
        channels: int = 100,
        *,
        num_layers: int = 3,
        ssl_weight: float = 0.01,
        click_input: str = "positions",
        max_length: int = MAX_LENGTH,
    ) -> None:
        super().__init__(num_items, channels, num_layers, click_input, max_length=max_length)
        check_range(0, ssl_weight=ssl_weight)
        self.ssl_weight = ssl_weight

    def observe(self, sessions: Sessions) -> None:
        super().observe(sessions)
        prefixes = self.collate(Examples.from_sessions(sessions))
        entries = np.ones(len(prefixes.x), np.float32), prefixes.x.numpy(), prefixes.ptr.numpy()
        holds = sparse.csr_array(entries, shape=(prefixes.num_graphs, self.num_items))
        self.graph.fit(rows_summing_to_one(holds.T) @ rows_summing_to_one(holds))

    def item_states(self) -> Tensor:
        total = x = self.table[...]
        for _ in range(self.num_layers):
            total = total + (x := self.graph(x))
        return total / (self.num_layers + 1)

    def session_loss(self, session: Tensor, table: Tensor, batch: Batch) -> Tensor:
        overlap, view = self.session_graph(batch)
        views = [view] + [view := overlap @ view for _ in range(self.num_layers)]
        view = torch.stack(views).mean(0)
        rows, columns = (torch.rand(size, device=view.device).argsort() for size in view.shape)
        own, shuffled = (
            (v * view).sum(1) for v in (session, take_rows(take_rows(session, rows).T, columns).T)
        )
        agreement = self.summed(F.softplus(-own) + F.softplus(shuffled))
        return super().session_loss(session, table, batch) + self.ssl_weight * agreement
