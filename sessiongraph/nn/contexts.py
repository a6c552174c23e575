"""Contexts: clusters of session embeddings."""

import torch
from torch import Tensor

from sessiongraph.ops import nearest_centre
from sessiongraph.state import resize_buffers_on_load

_LARGEST_SAMPLE = 200_000


class ContextClustering(torch.nn.Module):
    r"""Gives each session the nearest centre that scikit-learn's k-means found (ISCON, 3.1).

    Args:
        num_contexts (int, optional): The number of clusters. There are fewer if fewer sessions
            differ. (default: :obj:`40`)

    Shapes:
        - **input:** ``x`` :math:`(S, F)`
        - **output:** :math:`(S,)`
    """

    centres: Tensor

    def __init__(self, num_contexts: int = 40) -> None:
        super().__init__()
        self.num_contexts = num_contexts
        self.register_buffer("centres", torch.zeros(0, 0))
        resize_buffers_on_load(self)

    def reset_parameters(self) -> None:
        """Forgets the clusters."""
        self.centres = self.centres.new_zeros(0, 0)

    def fit(self, x: Tensor) -> None:
        """Finds the clusters of up to 200,000 of the rows, with a seed from torch's generator."""
        from sklearn.cluster import KMeans  # It takes a second, which other models need not pay.
        from threadpoolctl import threadpool_limits

        sample = x.detach()[torch.randperm(len(x))[:_LARGEST_SAMPLE]].cpu()
        clusters = min(self.num_contexts, len(sample.round(decimals=4).unique(dim=0)))
        with threadpool_limits(1):  # Several threads add up in an order that varies.
            found = KMeans(clusters, random_state=int(torch.randint(2**31, ()))).fit(sample.numpy())
        self.centres = torch.from_numpy(found.cluster_centers_).to(x)

    def forward(self, x: Tensor) -> Tensor:
        return nearest_centre(x, self.centres)

    def extra_repr(self) -> str:
        return str(self.num_contexts)
