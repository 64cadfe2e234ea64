#!/usr/bin/env python3
"""Times the Python package beside plain PyTorch, a CSV file and C++, and prints the table of docs/python.md.

The Python that runs this needs drrec, PyTorch and pandas with PyArrow.
"""

import argparse
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import drgnn_torch
import numpy as np
import pandas as pd
import torch
from desmil_torch import hsic_gradient
from growth import power_law
from torch import Tensor

import drrec
import drrec.torch


def race(name: str, theirs: Callable[[], object], ours: Callable[[], object], rounds: int, calls: int = 1) -> None:
    """The two take turns, and each has a call to warm up before it is timed."""

    def seconds(work: Callable[[], object]) -> float:
        time.sleep(0.25)  # The other's idle threads spin for a while.
        work()
        start = time.perf_counter()
        for _ in range(calls):
            work()
        return (time.perf_counter() - start) / calls

    pairs = [(seconds(theirs), seconds(ours)) for _ in range(rounds)]
    ratios = [first / second for first, second in pairs]
    times = " | ".join(f"{1e3 * statistics.median(side):.3g}" for side in zip(*pairs))
    print(
        f"| {name} | {times} | {statistics.median(ratios):.3g} | {min(ratios):.3g} to {max(ratios):.3g} |", flush=True
    )


def plain_hsic(x: Tensor, y: Tensor) -> Tensor:
    def kernel(v: Tensor) -> Tensor:
        lengths = v.square().sum(1)
        return torch.addmm(-lengths[:, None] - lengths, v, v.T, alpha=2).exp()

    k = kernel(x)
    mean = k.mean(0)
    return ((k - mean - (mean - mean.mean())[:, None]) * kernel(y)).sum() / (len(x) - 1) ** 2


def operators(edges: Tensor, rounds: int) -> None:
    graph = drrec.torch.Graph(*edges.unique(dim=1))
    plain = drgnn_torch.Graph(graph.user, graph.item, graph.users, graph.items)
    for width in (32, 64, 128):
        table, d_out = torch.randn(plain.nodes, width, requires_grad=True), torch.randn(plain.nodes, width)
        weights = drrec.torch.dro_weights(graph, table.detach())
        for mixed in (False, True):
            race(
                f"Weighted propagation and its backward pass, width {width}{', mixed' if mixed else ''}",
                lambda: torch.autograd.grad(drgnn_torch.Propagate.apply(table, plain.matrix(weights), 3), table, d_out),
                lambda: torch.autograd.grad(drrec.torch.propagate(graph, table, weights, mixed=mixed), table, d_out),
                rounds,
                3,
            )
        race(
            f"DRO weights, width {width}",
            lambda: drgnn_torch.edge_weights(plain, plain, table.detach(), 0.04, 0),
            lambda: drrec.torch.dro_weights(graph, table.detach()),
            rounds,
        )
    interests = torch.nn.functional.normalize(torch.randn(256, 2, 64), dim=2)
    scales = torch.ones(256, requires_grad=True)
    race(
        "HSIC between interests and its backward pass, 256 x 2 x 64",
        lambda: hsic_gradient(interests, scales.detach()),
        lambda: torch.autograd.grad(drrec.torch.interest_hsic(interests, scales).sum(), scales),
        rounds,
        50,
    )
    for rows, width in ((1024, 8), (4096, 8), (4096, 64)):
        pair = [(torch.randn(rows, width) / width**0.5).requires_grad_() for _ in range(2)]
        race(
            f"HSIC of paired rows and its backward pass, {rows} x {width}",
            lambda: torch.autograd.grad(plain_hsic(*pair), pair),
            lambda: torch.autograd.grad(drrec.torch.hsic(*pair), pair),
            rounds,
        )


def reading(folder: Path, rounds: int) -> None:
    rng, events = np.random.default_rng(1), 10**7
    frame = pd.DataFrame({"user": power_law(rng, events // 28, events), "item": power_law(rng, events // 21, events)})
    frame["timestamp"] = 1_700_000_000 + np.arange(events)
    frame.to_csv(folder / "log.csv", index=False)

    def read(data: object) -> object:
        return drrec.train("popularity", data, progress=False)

    for kind, data in (("integer", frame), ("text", frame.astype({"user": str, "item": str}))):
        race(
            f"Reading and counting 10 million rows with {kind} IDs, beside CSV",
            lambda: read(folder / "log.csv"),
            lambda: read(data),
            rounds,
        )


def tables(rounds: int) -> None:
    """The ranking itself is the module's one call, which ends with the items' numbers."""
    rng, users = np.random.default_rng(1), 100_000
    events = {"user": power_law(rng, users, 20 * users), "item": power_law(rng, 30_000, 20 * users)}
    for kind in (int, str):
        for name, options in (("walk", {"no_tune": True}), ("drgnn", {"epochs": 3})):
            data = {key: column.astype(kind) for key, column in events.items()}
            model = drrec.train(name, data, progress=False, **options)  # type: ignore[arg-type]
            ids = model.user_ids.tolist()
            race(
                f"A table of the top 10 for 100,000 users, beside the ranking: {name}, {kind.__name__} IDs",
                lambda: model._core.rank_users(ids, {"k": 10}, ()),
                lambda: model.recommend_all(10),
                rounds,
            )


def serving(edges: Tensor, folder: Path, in_cpp: Path, rounds: int) -> None:
    model = drrec.train("drgnn", {"user": edges[0].numpy(), "item": edges[1].numpy()}, dim=64, epochs=40)
    model.save(folder / "model")
    users = model.user_ids[:10000].tolist()

    def serve(some: list[int]) -> None:
        for user in some:
            model.recommend(user)

    with ThreadPoolExecutor(2) as pool:
        halves = users[::2], users[1::2]
        race(
            "10,000 queries on two threads, beside one",
            lambda: serve(users),
            lambda: list(pool.map(serve, halves)),
            rounds,
        )
    pairs = []
    for _ in range(rounds):
        theirs, start = float(subprocess.check_output([in_cpp, folder / "model"])), time.perf_counter()
        serve(users)
        pairs.append((theirs, 1e6 * (time.perf_counter() - start) / len(users)))
    print("\nOne query: {:.1f} µs in C++, {:.1f} µs in Python".format(*map(statistics.median, zip(*pairs))))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graph", type=Path, help="a folder whose train.txt has a user and an item on each line")
    parser.add_argument("parts", nargs="*", default=["operators", "reading", "tables", "serving"])
    parser.add_argument("--in-cpp", type=Path, default=Path("build/bin/bench_one_query"))
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    torch.set_num_threads(args.threads)
    edges = torch.tensor(np.loadtxt(args.graph / "train.txt", dtype=np.int64).T)
    print("| Work | The other, ms | drrec, ms | Times faster | Range |\n|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        if "operators" in args.parts:
            operators(edges, args.rounds)
        if "reading" in args.parts:
            reading(Path(folder), args.rounds)
        if "tables" in args.parts:
            tables(args.rounds)
        if "serving" in args.parts:
            serving(edges, Path(folder), args.in_cpp, args.rounds)


if __name__ == "__main__":
    main()
