"""The next-item loss over the whole catalogue."""

from collections.abc import Callable

import torch
from torch import Tensor

from sessiongraph.ops import catalogue_cross_entropy, catalogue_scores, dropout, with_length


class CatalogueSoftmaxLoss(torch.nn.Module):
    r"""Softmax cross-entropy over every item (HearInt, equations 15 and 16).

    .. math::
        s_i = \mathrm{scale} \cdot \mathbf{q}^{\top} \mathbf{e}_i + b_i, \quad
        \mathcal{L} = -\log \mathrm{softmax}(\mathbf{s})_y

    It is ordinary autograd with dense gradients, so it works with any optimiser, with clipping
    and under ``DistributedDataParallel``.

    Args:
        scale (float, optional): The factor on the inner products. (default: :obj:`1.0`)
        normalize (bool, optional): Whether queries and items are scaled to unit length, which
            makes the inner products cosines. (default: :obj:`False`)
        dropout (float, optional): Dropout on the items in training. (default: :obj:`0.0`)
        product_dtype (torch.dtype, optional): What the loss multiplies in. By default it is
            ``bfloat16`` where the hardware has instructions for it, else ``float32``.

    Shapes:
        - **input:** ``query`` :math:`(B, F)`, ``table`` :math:`(N, F)`, ``label`` :math:`(B,)`,
          and optionally ``bias`` :math:`(N,)`
        - **output:** the mean loss, a scalar
    """

    def __init__(
        self,
        scale: float = 1.0,
        *,
        normalize: bool = False,
        dropout: float = 0.0,
        product_dtype: torch.dtype | None = None,
    ) -> None:
        super().__init__()
        self.scale = scale
        self.normalize = normalize
        self.dropout = dropout
        self.product_dtype = product_dtype

    def forward(
        self, query: Tensor, table: Tensor, label: Tensor, bias: Tensor | None = None
    ) -> Tensor:
        drops = self.training and self.dropout > 0
        return catalogue_cross_entropy(
            self.as_compared(query, self.scale),
            dropout(self.as_compared(table), self.dropout, True) if drops else table,
            label,
            bias,
            normalize_table=self.normalize and not drops,
            product_dtype=self.product_dtype,
        ).mean()

    def scorer(self, table: Tensor, bias: Tensor | None = None) -> Callable[[Tensor], Tensor]:
        r"""A function from queries to the scores :math:`\mathbf{s}`, of shape :math:`(B, N)`.

        It scales the table once, and so serves any number of batches until the table changes.
        """
        items = self.as_compared(table)
        return lambda query: catalogue_scores(self.as_compared(query, self.scale), items, bias)

    def as_compared(self, x: Tensor, scale: float = 1.0) -> Tensor:
        """Queries or items as the inner product takes them."""
        return with_length(x, scale) if self.normalize else (x if scale == 1 else scale * x)

    def extra_repr(self) -> str:
        return f"scale={self.scale}, normalize={self.normalize}"
