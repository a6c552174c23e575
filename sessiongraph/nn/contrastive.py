"""The loss that draws a session toward its next item's category."""

import torch
import torch.nn.functional as F
from torch import Tensor

from sessiongraph.errors import unknown_name
from sessiongraph.ops import dense, with_length

NEGATIVES = ("centroids", "batch")


class CrossScaleContrastiveLoss(torch.nn.Module):
    r"""HearInt's cross-scale contrastive loss: InfoNCE on cosines over a temperature :math:`\tau`,
    between a session :math:`\mathbf{r}` and the centroid :math:`\mathbf{c}_y` of its next item.

    With ``negatives="centroids"`` it is the paper's equation 17:

    .. math::
        -\log \frac{\exp(\cos(\mathbf{r}, \mathbf{c}_y) / \tau)}
        {\sum_k \exp(\cos(\mathbf{r}, \mathbf{c}_k) / \tau)}

    With ``negatives="batch"`` it is the form in the authors' code. Each of the batch's sessions,
    and each one's centroid, picks its partner from among all the sessions and centroids in the
    batch that belong to another category. That costs the square of the batch, so a large one is
    taken in groups.

    Args:
        temperature (float, optional): :math:`\tau`. (default: :obj:`0.1`)
        negatives (str, optional): ``"centroids"`` or ``"batch"``. (default: :obj:`"batch"`)
        group_size (int, optional): The most sessions that are compared with each other.
            (default: :obj:`128`)

    Shapes:
        - **input:** sessions ``x`` :math:`(B, F)`, unit-length ``centroids`` :math:`(K, F)`,
          ``category`` of each next item :math:`(B,)`
        - **output:** the mean loss, a scalar
    """

    def __init__(
        self, temperature: float = 0.1, negatives: str = "batch", *, group_size: int = 128
    ) -> None:
        super().__init__()
        if negatives not in NEGATIVES:
            raise unknown_name("kind of negatives", negatives, NEGATIVES)
        self.temperature = temperature
        self.negatives = negatives
        self.group_size = group_size

    def forward(self, x: Tensor, centroids: Tensor, category: Tensor) -> Tensor:
        x = with_length(x)
        if self.negatives == "centroids":
            return F.cross_entropy(dense(x, centroids / self.temperature, None), category)
        if len(x) <= self.group_size:
            return self._in_batch(x, centroids, category)
        groups = -(-len(x) // self.group_size)
        pairs = zip(x.tensor_split(groups), category.tensor_split(groups), strict=True)
        return torch.stack([self._in_batch(part, centroids, own) for part, own in pairs]).mean()

    def _in_batch(self, x: Tensor, centroids: Tensor, category: Tensor) -> Tensor:
        views, categories = torch.cat([x, centroids[category]]), torch.cat([category, category])
        partner = torch.arange(len(views), device=x.device).roll(len(x))
        left_out = (categories.unsqueeze(1) == categories).scatter_(1, partner.unsqueeze(1), False)
        logits = dense(views / self.temperature, views, None)
        return F.cross_entropy(logits.masked_fill(left_out, -torch.inf), partner)

    def extra_repr(self) -> str:
        return f"temperature={self.temperature}, negatives={self.negatives!r}"
