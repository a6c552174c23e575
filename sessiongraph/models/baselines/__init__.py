"""The models that the two papers compare with."""

from sessiongraph.models.baselines import zoo  # noqa: F401
from sessiongraph.models.baselines.atten_mixer import AttenMixer
from sessiongraph.models.baselines.cotrec import COTREC
from sessiongraph.models.baselines.csrm import CSRM
from sessiongraph.models.baselines.dhcn import DHCN
from sessiongraph.models.baselines.gce_gnn import GCEGNN
from sessiongraph.models.baselines.gru4rec import GRU4Rec
from sessiongraph.models.baselines.hide import HIDE
from sessiongraph.models.baselines.narm import NARM
from sessiongraph.models.baselines.sr_gnn import SRGNN
from sessiongraph.models.baselines.stamp import STAMP
from sessiongraph.models.baselines.tagnn import TAGNN

__all__ = [
    "COTREC",
    "CSRM",
    "DHCN",
    "GCEGNN",
    "HIDE",
    "NARM",
    "SRGNN",
    "STAMP",
    "TAGNN",
    "AttenMixer",
    "GRU4Rec",
]
