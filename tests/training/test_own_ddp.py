"""Two processes under DistributedDataParallel share the loss and the table's optimiser."""

import os
from datetime import timedelta

import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel

from sessiongraph.data import Examples
from sessiongraph.datasets.demo import generate_shop
from sessiongraph.models import HearInt, Schedule
from sessiongraph.models.base import adam


class LossOf(torch.nn.Module):
    """DistributedDataParallel watches ``forward``."""

    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, batch):
        return self.model.loss(batch)


def train(rank, processes):
    """Takes this process's share of each batch. The table is large enough for reused buffers."""
    torch.manual_seed(0)
    sessions = generate_shop(num_sessions=100, num_items=3000, num_users=10)
    examples = Examples.from_sessions(sessions)
    # Without what is random or spans a batch, shares must add up to the whole.
    options = {"dropout": 0.0, "decouple": False, "negatives": "centroids"}
    model = HearInt(3000, num_clusters=3, cluster_interval=2, **options)
    model.softmax.product_dtype = torch.float32
    model.observe(sessions)
    loss = LossOf(model) if processes == 1 else DistributedDataParallel(LossOf(model))
    optimizer = adam(list(model.parameters()), Schedule())
    for start in range(0, 160, 40):
        loss(model.collate(examples[start + rank : start + 40 : processes])).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
    return model.state_dict()


def worker(rank, folder):
    torch.set_num_threads(1)
    os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo0" if os.uname().sysname == "Darwin" else "lo")
    store = (folder / "store").as_uri()
    dist.init_process_group("gloo", store, timedelta(seconds=120), world_size=2, rank=rank)
    torch.save(train(rank, 2), folder / f"{rank}.pt")
    dist.destroy_process_group()


def test_two_processes_agree_and_equal_one(tmp_path):
    alone = train(0, 1)
    torch.multiprocessing.spawn(worker, (tmp_path,), nprocs=2)
    first, second = (torch.load(tmp_path / f"{rank}.pt") for rank in range(2))
    torch.testing.assert_close(first, second, rtol=0, atol=0)
    # A step moves a weight by about 1e-3, and Adam magnifies the rounding of tiny gradients.
    assert (first["table"] - alone["table"]).abs().mean() < 1e-6
