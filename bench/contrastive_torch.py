#!/usr/bin/env python3
"""SGL and XSimGCL in vectorised PyTorch: the speed baseline of the two in include/drrec/models/baselines.

    contrastive_torch.py DATA_DIR sgl|xsimgcl [--epochs N] [--threads N] [--device cpu|cuda]

As there, an epoch is one step: BPR on all edges, and InfoNCE among the distinct nodes of a mini-batch of them.
DATA_DIR and the JSON that is printed are those of drgnn_torch.py.
"""

import argparse
import json
import statistics
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from drgnn_torch import Graph, Propagate, bpr_loss, clock, evaluate, l2_term, load, unseen_items
from torch import Tensor


class Layer(torch.autograd.Function):
    """One product with a symmetric, constant matrix."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, matrix: Tensor) -> Tensor:
        ctx.matrix = matrix
        return matrix @ x

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        return ctx.matrix @ grad.contiguous(), None


def subgraph(graph: Graph, dropout: float) -> Tensor:
    """The normalised matrix of the edges that are left, by their own degrees."""
    kept = (torch.rand(len(graph.user), device=graph.user.device) >= dropout).float()
    item = graph.item + graph.users
    degree = kept.new_zeros(graph.nodes).index_add_(0, graph.user, kept).index_add_(0, item, kept)
    scale = degree.clamp(min=1).rsqrt()
    values = (kept * scale[graph.user] * scale[item])[graph.edge_of_entry]
    return torch.sparse_csr_tensor(graph.offsets, graph.columns, values, (graph.nodes, graph.nodes))


def noisy_layers(table: Tensor, matrix: Tensor, layers: int, noise: float) -> tuple[Tensor, Tensor]:
    """XSimGCL's output, and its first layer."""
    xs = [table]
    for _ in range(layers):
        x = Layer.apply(xs[-1], matrix)
        xs.append(x.addcmul(x.detach().sign(), F.normalize(torch.rand_like(x), dim=1), value=noise) if noise else x)
    return sum(xs[2:], xs[1]) / layers, xs[1]


def info_nce(graph: Graph, edges: Tensor, first: Tensor, second: Tensor, tau: float) -> Tensor:
    sides = [graph.user[edges].unique(), graph.item[edges].unique() + graph.users]
    nodes, sizes = torch.cat(sides), [len(side) for side in sides]
    queries, rivals = (F.normalize(view.index_select(0, nodes), dim=1).split(sizes) for view in (first, second))
    losses = [F.cross_entropy(q / tau @ r.T, torch.arange(len(q), device=q.device)) for q, r in zip(queries, rivals)]
    return losses[0] + losses[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("model", choices=["sgl", "xsimgcl"])
    parser.add_argument("--device", default="cpu")
    defaults = dict(epochs=15, threads=2, seed=1, dim=32, layers=3, lr=0.1, l2=1e-4,
                    contrast=0.03, tau=0.2, batch=2048, dropout=0.1, noise=0.2)
    for name, value in defaults.items():
        parser.add_argument(f"--{name}", type=type(value), default=value)
    args = parser.parse_args()
    torch.set_num_threads(args.threads)
    torch.manual_seed(args.seed)

    graph, test = load(args.data, args.device)
    count = len(graph.user)
    matrix = graph.matrix(torch.ones(count, device=args.device))
    batches = torch.randperm(count, device=args.device).split(args.batch)
    table = (0.1 * torch.randn(graph.nodes, args.dim, device=args.device)).requires_grad_()
    adam = torch.optim.Adam([table], lr=args.lr, fused=True)

    def output(noise: float) -> tuple[Tensor, Tensor]:
        if args.model == "xsimgcl":
            return noisy_layers(table, matrix, args.layers, noise)
        return Propagate.apply(table, matrix, args.layers), table

    steps = []
    for epoch in range(args.epochs):
        start = clock(args.device)
        out, other = output(args.noise)
        views = [out, other]
        if args.model == "sgl":
            views = [Propagate.apply(table, subgraph(graph, args.dropout), args.layers) for _ in range(2)]
        negative = unseen_items(graph, graph.user)
        touched = torch.cat([graph.user, graph.item + graph.users, negative + graph.users])
        loss = bpr_loss(graph, out, negative, 1) + args.l2 * l2_term(table, touched, count)
        loss += args.contrast * info_nce(graph, batches[epoch % len(batches)], views[0], views[1], args.tau)
        adam.zero_grad()
        loss.backward()
        adam.step()
        steps.append(clock(args.device) - start)

    with torch.no_grad():
        print(json.dumps({"step_seconds": statistics.median(steps), **evaluate(graph, test, output(0)[0])}))


if __name__ == "__main__":
    main()
