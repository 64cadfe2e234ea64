"""An ordinary PyTorch LightGCN, and the same model made robust. It prints both models' recall under a popularity shift.

python robust_lightgcn.py LOG
"""

import sys

import numpy as np
import torch
from torch import Tensor

import drrec
import drrec.torch


class LightGcn(torch.nn.Module):
    def __init__(self, user: Tensor, item: Tensor, users: int, items: int) -> None:
        super().__init__()
        self.table = torch.nn.Parameter(0.1 * torch.randn(users + items, 32))
        ends = torch.stack([torch.cat([user, item + users]), torch.cat([item + users, user])])
        degrees = torch.bincount(ends[0])
        values = (degrees[ends[0]] * degrees[ends[1]]) ** -0.5
        self.matrix = torch.sparse_coo_tensor(ends, values, (users + items,) * 2, check_invariants=True).coalesce()

    def forward(self) -> Tensor:
        out = self.table
        for _ in range(3):
            out = self.table + self.matrix @ out
        return out / 4


class RobustLightGcn(LightGcn):
    """It trains under the worst-case weights, and is served on the plain graph."""

    def __init__(self, user: Tensor, item: Tensor, users: int, items: int) -> None:
        super().__init__(user, item, users, items)
        self.graph = drrec.torch.Graph(user, item, users, items)

    def forward(self) -> Tensor:
        weights = drrec.torch.dro_weights(self.graph, self.table.detach(), alpha=0.04) if self.training else None
        return drrec.torch.propagate(self.graph, self.table, weights, layers=3)


def recall_after_training(kind: type[LightGcn], train: Tensor, test: Tensor, users: int, items: int) -> float:
    torch.manual_seed(1)
    user, item = train
    model = kind(user, item, users, items)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.1)
    for _ in range(100):
        out = model()
        margin = (out[user] * (out[users + item] - out[users + torch.randint_like(item, items)])).sum(1)
        optimizer.zero_grad()
        torch.nn.functional.softplus(-margin).mean().backward()
        optimizer.step()
    out = model.eval()().detach()
    hits = 0
    for first in range(0, users, 1024):
        scores = out[first : min(first + 1024, users)] @ out[users:].T
        seen, wanted = (pairs[:, (pairs[0] >= first) & (pairs[0] < first + 1024)] for pairs in (train, test))
        scores[seen[0] - first, seen[1]] = -torch.inf
        hits += int((scores.topk(20).indices[wanted[0] - first] == wanted[1, :, None]).sum())
    return hits / test.shape[1]


def main() -> None:
    parts = drrec.split(sys.argv[1], "popularity")
    ids = {name: np.unique(parts.train[name]) for name in ("user", "item")}
    train, test = (
        torch.tensor(np.stack([np.searchsorted(known, part[name]) for name, known in ids.items()])).unique(dim=1)
        for part in (parts.train, parts.test)
    )
    for kind in (LightGcn, RobustLightGcn):
        print(f"{kind.__name__}: {recall_after_training(kind, train, test, *map(len, ids.values())):.4f}")


if __name__ == "__main__":
    main()
