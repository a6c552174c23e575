"""PyG layers. Each takes plain tensors, and knows nothing of datasets or training."""

from sessiongraph.nn.additive import AdditiveAttention
from sessiongraph.nn.clustering import ItemClustering
from sessiongraph.nn.contexts import ContextClustering
from sessiongraph.nn.contrastive import CrossScaleContrastiveLoss
from sessiongraph.nn.conv import DirectionAwareConv, FrequencyAwareConv, RelationalAttentionConv
from sessiongraph.nn.decoupling import IntentDecoupling
from sessiongraph.nn.gate import Gate
from sessiongraph.nn.gated import GatedSessionConv
from sessiongraph.nn.global_context import GlobalContextConv
from sessiongraph.nn.gru import SessionGRU
from sessiongraph.nn.lazy_adam import LazyAdam
from sessiongraph.nn.propagation import CataloguePropagation, overlap_graph
from sessiongraph.nn.ranker import CandidateRanker
from sessiongraph.nn.readout import SoftAttentionReadout
from sessiongraph.nn.recurrent import PrefixBiLSTM
from sessiongraph.nn.sage import SessionItemSAGE
from sessiongraph.nn.sampling import ItemSampler
from sessiongraph.nn.short_term import ShortTermEncoder
from sessiongraph.nn.softmax_loss import CatalogueSoftmaxLoss
from sessiongraph.nn.users import UserEmbedding
from sessiongraph.nn.walks import WalkSampler

__all__ = [
    "AdditiveAttention",
    "CandidateRanker",
    "CataloguePropagation",
    "CatalogueSoftmaxLoss",
    "ContextClustering",
    "CrossScaleContrastiveLoss",
    "DirectionAwareConv",
    "FrequencyAwareConv",
    "Gate",
    "GatedSessionConv",
    "GlobalContextConv",
    "IntentDecoupling",
    "ItemClustering",
    "ItemSampler",
    "LazyAdam",
    "PrefixBiLSTM",
    "RelationalAttentionConv",
    "SessionGRU",
    "SessionItemSAGE",
    "ShortTermEncoder",
    "SoftAttentionReadout",
    "UserEmbedding",
    "WalkSampler",
    "overlap_graph",
]
