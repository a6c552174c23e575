"""The HearInt model."""

import torch
from torch import Tensor
from torch_geometric.data import Batch

from sessiongraph.data import Examples, Sessions
from sessiongraph.data.batch import MAX_LENGTH
from sessiongraph.errors import InputError, check_positive, check_range
from sessiongraph.models.embedding import EmbeddingModel
from sessiongraph.models.hearint.long_term import LayerFactory, LongTermEncoder
from sessiongraph.nn import (
    CrossScaleContrastiveLoss,
    DirectionAwareConv,
    FrequencyAwareConv,
    Gate,
    IntentDecoupling,
    ItemClustering,
    ShortTermEncoder,
    SoftAttentionReadout,
)
from sessiongraph.nn.common import reset_uniform
from sessiongraph.ops import take_rows
from sessiongraph.transforms import FrequencyGraph


class HearInt(EmbeddingModel):
    r"""The model of `"Spatial-Temporal Perceiving: Deciphering User Hierarchical Intent in
    Session-Based Recommendation"` (Wang, Dai, Liu and Liang).

    Self-attention reads a session's short-term intent, and two session graphs its long-term one.
    In training, k-means categories of the items decide which clicks each branch may lose, and give
    a contrastive loss its targets. ``docs/models.md`` lists where the paper, the authors' code and
    this class differ.

    Args:
        num_items (int): The size of the catalogue.
        channels (int): Width of item and session vectors.
        num_layers (int): Layers in the attention encoder and in each graph stack.
        scale (float): Scores are this times a cosine.
        dropout (float): Dropout inside the attention encoder.
        attention_positions (bool): Whether the attention branch sees positions.
        num_clusters (int): Number of categories.
        cluster_interval (int): Training steps between two Lloyd steps.
        decouple (bool): Whether training masks clicks by intent.
        mask_probability (float): The paper's :math:`\beta`.
        mask_threshold (float): The paper's :math:`\alpha`.
        contrastive_weight (float): The paper's :math:`\lambda`. Zero turns that loss off.
        temperature (float): The paper's :math:`\tau`.
        negatives (str): The form of :class:`~sessiongraph.nn.CrossScaleContrastiveLoss`.
        short_term (bool): Whether there is an attention branch.
        long_term (bool): Whether there is a graph branch.
        max_length (int): How many of its latest clicks an example sees.
        direction_conv (callable): Builds, from the width, a layer that is called with
            ``(x, edge_index, edge_type, edge_mask)``.
        frequency_conv (callable): The same, for ``(x, edge_index, edge_weight, edge_mask)``.
        readout (callable): The same, for ``(x, batch, pos, mask, batch_size)``. Both kinds of mask
            are ``None`` when nothing is masked.
    """

    replayable = True

    def __init__(
        self,
        num_items: int,
        channels: int = 100,
        *,
        num_layers: int = 1,
        scale: float = 13.0,
        dropout: float = 0.1,
        attention_positions: bool = True,
        num_clusters: int = 100,
        cluster_interval: int = 25,
        decouple: bool = True,
        mask_probability: float = 0.1,
        mask_threshold: float = 0.0,
        contrastive_weight: float = 0.2,
        temperature: float = 0.1,
        negatives: str = "batch",
        short_term: bool = True,
        long_term: bool = True,
        max_length: int = MAX_LENGTH,
        direction_conv: LayerFactory = DirectionAwareConv,
        frequency_conv: LayerFactory = FrequencyAwareConv,
        readout: LayerFactory = SoftAttentionReadout,
    ) -> None:
        super().__init__(num_items, channels, scale=scale, normalize=True, max_length=max_length)
        check_range(1, num_layers=num_layers, num_clusters=num_clusters)
        check_range(1, cluster_interval=cluster_interval)
        check_range(0, 1, dropout=dropout, mask_probability=mask_probability)
        check_range(-1, 1, mask_threshold=mask_threshold)
        check_range(0, contrastive_weight=contrastive_weight)
        check_positive(temperature=temperature)
        if not (short_term or long_term):
            raise InputError("HearInt needs a branch: set short_term or long_term to true.")

        self.attention_positions = attention_positions
        self.contrastive_weight = contrastive_weight
        self.position = torch.nn.Embedding(max_length, channels)
        reset_uniform(self.position, channels)
        self.clustering = ItemClustering(channels, num_clusters, interval=cluster_interval)
        self.decoupling = IntentDecoupling(mask_probability, mask_threshold) if decouple else None
        self.contrastive = CrossScaleContrastiveLoss(temperature, negatives)
        self.short_term = self.long_term = self.gate = None
        if short_term:
            self.short_term = ShortTermEncoder(
                channels, num_layers, dropout=dropout, max_length=max_length
            )
        if long_term:
            self.long_term = LongTermEncoder(
                channels, num_layers, direction_conv, frequency_conv, readout
            )
        if short_term and long_term:
            self.gate = Gate(channels)

    def observe(self, sessions: Sessions) -> None:
        super().observe(sessions)
        if self.long_term is not None:
            self.long_term.counts.fit(sessions)

    def collate(self, examples: Examples) -> Batch:
        batch = super().collate(examples)
        if self.long_term is None:
            return batch
        return FrequencyGraph(self.long_term.counts).forward(batch)

    def before_replay(self) -> None:
        if self.training and (self.decoupling is not None or self.contrastive_weight):
            self.clustering.step(self.table)

    def loss(self, batch: Batch) -> Tensor:
        self.before_replay()
        return super().loss(batch)

    def encode(self, x: Tensor, batch: Batch) -> Tensor:
        size, click_batch = batch.num_graphs, batch.click_batch
        long_mask = short_mask = None
        if self.training and self.decoupling is not None:
            category, centroids = self.clustering(self.table)
            click_category = category[batch.x[batch.click_index]]
            long_mask, short_mask = self.decoupling(click_category, centroids, click_batch, size)

        pos = take_rows(self.position.weight, batch.click_position)
        branches = []
        if self.long_term is not None:
            branches.append(self.long_term(x, batch, pos, long_mask))
        if self.short_term is not None:
            clicks = take_rows(x, batch.click_index)
            clicks = clicks + pos if self.attention_positions else clicks
            branches.append(self.short_term(clicks, click_batch, short_mask, size))
        return branches[0] if self.gate is None else self.gate(*branches)

    def session_loss(self, session: Tensor, table: Tensor, batch: Batch) -> Tensor:
        loss = super().session_loss(session, table, batch)
        if not self.contrastive_weight:
            return loss
        category, centroids = self.clustering(self.table)
        contrastive = self.contrastive(session, centroids, category[batch.y])
        return loss + self.contrastive_weight * contrastive
