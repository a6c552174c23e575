"""A model of your own from sessiongraph's layers, with PyG's loader and a plain torch loop."""

import torch
from torch_geometric.loader import DataLoader

from sessiongraph.datasets import Demo
from sessiongraph.nn import CatalogueSoftmaxLoss, DirectionAwareConv, SoftAttentionReadout
from sessiongraph.transforms import DirectionGraph


class SessionNet(torch.nn.Module):
    def __init__(self, num_items, channels=32):
        super().__init__()
        self.items = torch.nn.Embedding(num_items, channels)
        self.conv = DirectionAwareConv(channels)
        self.readout = SoftAttentionReadout(channels)

    def forward(self, batch):
        x = self.conv(self.items(batch.x), batch.edge_index, batch.edge_type)
        return x[batch.last_index] + self.readout(x[batch.click_index], batch.click_batch)


torch.manual_seed(0)
train = Demo(transform=DirectionGraph())[:5_000]
test = Demo(split="test", transform=DirectionGraph()).collate()  # All examples in one batch.

model = SessionNet(Demo.num_items)
criterion = CatalogueSoftmaxLoss(scale=10, normalize=True)
optimizer = torch.optim.AdamW(model.parameters(), lr=0.05)
for batch in DataLoader(train, batch_size=100, shuffle=True):
    optimizer.zero_grad()
    criterion(model(batch), model.items.weight, batch.y).backward()
    optimizer.step()

with torch.no_grad():
    top = criterion.scorer(model.items.weight)(model(test)).topk(20).indices
print(f"recall@20: {(top == test.y[:, None]).any(1).float().mean():.1%}")
