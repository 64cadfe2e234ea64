#!/usr/bin/env python3
"""DR-GNN in vectorised PyTorch: the method as code, and the speed baseline.

    drgnn_torch.py DATA_DIR [--loss bpr|softmax] [--epochs N] [--threads N] [--device cpu|cuda]

DATA_DIR holds train.txt and test.txt, one `user item` pair of integers a line.
`--alpha inf` turns DRO off and `--gamma 0` edge addition; with both it is LightGCN.
The last line printed is JSON: median seconds per step, seconds per evaluation, metrics at 20.
"""

import argparse
import json
import statistics
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

warnings.filterwarnings("ignore", message="Sparse")


class Graph:
    """A bipartite graph as one symmetric CSR pattern over users, then items."""

    def __init__(self, user: Tensor, item: Tensor, users: int, items: int) -> None:
        self.user, self.item, self.users, self.items = user, item, users, items
        self.nodes = users + items
        row, col = torch.cat([user, item + users]), torch.cat([item + users, user])
        order = torch.argsort(row * self.nodes + col)
        count = torch.bincount(row, minlength=self.nodes)
        self.offsets = F.pad(count.cumsum(0), (1, 0)).int()
        self.columns = col[order].int()
        self.edge_of_entry = order % len(user)
        self.degree = count.clamp(min=1)
        self.keys = torch.sort(user * items + item).values

    def root_degrees(self, user: Tensor, item: Tensor, dtype: torch.dtype) -> Tensor:
        return (self.degree[user] * self.degree[item + self.users]).to(dtype).sqrt()

    def has(self, user: Tensor, item: Tensor) -> Tensor:
        key = user * self.items + item
        return self.keys[torch.searchsorted(self.keys, key).clamp(max=len(self.keys) - 1)] == key

    def matrix(self, weight: Tensor) -> Tensor:
        """D^-1/2 A D^-1/2, both directions of edge e scaled by weight[e]."""
        values = weight / self.root_degrees(self.user, self.item, weight.dtype)
        return torch.sparse_csr_tensor(
            self.offsets, self.columns, values[self.edge_of_entry], (self.nodes, self.nodes)
        )


def mean_of_layers(matrix: Tensor, x: Tensor, layers: int) -> Tensor:
    y = x
    for _ in range(layers):
        y = torch.addmm(x, matrix, y)
    return y / (layers + 1)


class Propagate(torch.autograd.Function):
    """The matrix is symmetric and constant, so backward is the same product."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, matrix: Tensor, layers: int) -> Tensor:
        ctx.matrix, ctx.layers = matrix, layers
        return mean_of_layers(matrix, x, layers)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        return mean_of_layers(ctx.matrix, grad.contiguous(), ctx.layers), None, None


def add_edges(base: Graph, table: Tensor, candidates: Tensor) -> Graph:
    """One new edge per user: the unseen candidate with the least g(u, v). New edges come last."""
    unit = F.normalize(table, dim=1)
    scaled = unit[candidates + base.users] / base.degree[candidates + base.users, None].sqrt()
    slot = torch.full((base.items,), -1, device=table.device)
    slot[candidates] = torch.arange(len(candidates), device=table.device)
    seen = slot[base.item] >= 0
    seen_user, seen_slot = base.user[seen], slot[base.item[seen]]
    new_user, new_item = [base.user], [base.item]
    for start in range(0, base.users, 512):
        score = unit[start : min(start + 512, base.users)] @ scaled.T
        here = (seen_user >= start) & (seen_user < start + 512)
        score[seen_user[here] - start, seen_slot[here]] = -torch.inf
        best, where = score.max(dim=1)
        found = torch.nonzero(best > -torch.inf).squeeze(1)
        new_user.append(found + start)
        new_item.append(candidates[where[found]])
    return Graph(torch.cat(new_user), torch.cat(new_item), base.users, base.items)


def edge_weights(base: Graph, graph: Graph, table: Tensor, alpha: float, gamma: float) -> Tensor:
    """Worst-case weight of each edge of `graph`, normalised per user; degrees are `base`'s."""
    unit = F.normalize(table, dim=1)
    user, item = graph.user, graph.item
    logit = -(unit[user] * unit[item + base.users]).sum(1)
    logit /= base.root_degrees(user, item, table.dtype) * alpha
    peak = logit.new_full((base.users,), -torch.inf).scatter_reduce(0, user, logit, "amax")
    f = torch.exp(logit - peak[user])
    share = f
    if graph is not base:
        added = torch.arange(len(user), device=table.device) >= len(base.user)
        q = torch.full_like(f, 1 - gamma).masked_fill(added, gamma)
        f = f * q
        share = f * q * torch.where(added, base.degree[user], 1)
    total = f.new_zeros(base.users).index_add(0, user, share)
    return base.degree[user] * f / total[user]


def unseen_items(graph: Graph, user: Tensor) -> Tensor:
    """A uniform unseen item for each entry of `user`; every user must have one."""
    item = torch.randint(graph.items, user.shape, device=user.device)
    redo = torch.nonzero(graph.has(user, item)).squeeze(1)
    while len(redo):
        item[redo] = torch.randint(graph.items, redo.shape, device=user.device)
        redo = redo[graph.has(user[redo], item[redo])]
    return item


def l2_term(table: Tensor, nodes: Tensor, edges: int) -> Tensor:
    return (torch.bincount(nodes, minlength=len(table)) * table.square().sum(1)).sum() / (2 * edges)


def bpr_loss(graph: Graph, out: Tensor, negative: Tensor, tau: float) -> Tensor:
    difference = out.index_select(0, negative + graph.users) - out.index_select(0, graph.item + graph.users)
    return F.softplus((out.index_select(0, graph.user) * difference).sum(1) / tau).mean()


def softmax_loss(graph: Graph, out: Tensor, negative: Tensor, tau: float) -> Tensor:
    """Cosine softmax; `negative` is users x n, shared by all of one user's edges."""
    unit = F.normalize(out, dim=1)
    positive = (unit.index_select(0, graph.user) * unit.index_select(0, graph.item + graph.users)).sum(1)
    rivals = unit.index_select(0, negative.flatten() + graph.users).view(*negative.shape, -1)
    logits = torch.bmm(rivals, unit[: graph.users, :, None]).squeeze(2) / tau
    log_mean = torch.logsumexp(logits, 1) - np.log(negative.shape[1])
    return (log_mean[graph.user] - positive / tau).mean()


def evaluate(train: Graph, test: Graph, out: Tensor, k: int = 20) -> dict[str, float]:
    users, lists = train.users, []
    for start in range(0, users, 256):
        stop = min(start + 256, users)
        score = out[start:stop] @ out[users:].T
        counts = train.offsets[start + 1 : stop + 1] - train.offsets[start:stop]
        seen = train.columns[int(train.offsets[start]) : int(train.offsets[stop])] - users
        score[torch.repeat_interleave(counts.long()), seen.long()] = -torch.inf
        lists.append(score.topk(k).indices)
    truth = torch.bincount(test.user, minlength=users)
    asked = torch.nonzero(truth).squeeze(1)
    hit = test.has(asked[:, None].expand(-1, k).contiguous(), torch.cat(lists)[asked]).double()
    gain = 1 / torch.log2(torch.arange(k, device=out.device).double() + 2)
    ideal = gain.cumsum(0)[truth[asked].clamp(max=k) - 1]
    return {
        f"ndcg@{k}": ((hit @ gain) / ideal).mean().item(),
        f"precision@{k}": hit.mean().item(),
        f"recall@{k}": (hit.sum(1) / truth[asked]).mean().item(),
    }


def load(folder: Path, device: str) -> tuple[Graph, Graph]:
    parts = [np.unique(np.loadtxt(folder / name, dtype=np.int64), axis=0) for name in ("train.txt", "test.txt")]
    users, items = (np.concatenate(parts).max(0) + 1).tolist()
    ends = [torch.tensor(p.T.copy(), device=device) for p in parts]
    train, test = (Graph(user, item, users, items) for user, item in ends)
    return train, test


def clock(device: str) -> float:
    """The time, once the device has finished its work."""
    if device != "cpu":
        torch.cuda.synchronize()
    return time.perf_counter()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--loss", choices=["bpr", "softmax"], default="bpr")
    parser.add_argument("--device", default="cpu")
    defaults = dict(epochs=15, threads=2, seed=1, dim=32, layers=3, negatives=64, lr=0.1,
                    alpha=0.04, gamma=0.1, candidates=1000)
    for name, value in defaults.items():
        parser.add_argument(f"--{name}", type=type(value), default=value)
    parser.add_argument("--tau", type=float)
    parser.add_argument("--l2", type=float)
    by_loss = {"bpr": dict(tau=1.0, l2=1e-4), "softmax": dict(tau=0.1, l2=0.0)}
    parser.set_defaults(**by_loss[parser.parse_args().loss])
    args = parser.parse_args()
    torch.set_num_threads(args.threads)
    torch.manual_seed(args.seed)

    base, test = load(args.data, args.device)
    table = (0.1 * torch.randn(base.nodes, args.dim, device=args.device)).requires_grad_()
    adam = torch.optim.Adam([table], lr=args.lr, fused=True)
    everyone = torch.arange(base.users, device=args.device).repeat_interleave(args.negatives)
    graph, steps, additions = base, [], []
    for epoch in range(args.epochs):
        if args.gamma and epoch >= 5 and epoch % 5 == 0:
            start = clock(args.device)
            candidates = torch.randperm(base.items, device=args.device)[: args.candidates]
            graph = add_edges(base, table.detach(), candidates)
            additions.append(clock(args.device) - start)
        start = clock(args.device)
        weight = edge_weights(base, graph, table.detach(), args.alpha, args.gamma)
        out = Propagate.apply(table, graph.matrix(weight), args.layers)
        touched = [base.user, base.item + base.users]
        if args.loss == "bpr":
            negative = unseen_items(base, base.user)
            loss = bpr_loss(base, out, negative, args.tau)
            touched.append(negative + base.users)
        else:
            loss = softmax_loss(base, out, unseen_items(base, everyone).view(base.users, -1), args.tau)
        adam.zero_grad()
        (loss + args.l2 * l2_term(table, torch.cat(touched), len(base.user))).backward()
        adam.step()
        steps.append(clock(args.device) - start)

    start = clock(args.device)
    plain = base.matrix(torch.ones(len(base.user), device=args.device))
    out = mean_of_layers(plain, table.detach(), args.layers)
    metrics = evaluate(base, test, F.normalize(out, dim=1) if args.loss == "softmax" else out)
    print(json.dumps({
        "step_seconds": statistics.median(steps),
        "edge_addition_seconds": statistics.median(additions) if additions else None,
        "evaluation_seconds": clock(args.device) - start,
        **metrics,
    }))


if __name__ == "__main__":
    main()
