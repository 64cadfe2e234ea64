#!/usr/bin/env python3
"""Times `implicit`'s ALS and drrec to the same accuracy.

A fifth of the log is held out at random, and a tenth of the users are scored on it.
The accuracy to reach is 98% of the best NDCG@20 that ALS gets there, over a small grid.
drrec has a small grid too. Each library then runs for the fewest iterations that reach it.
drrec's times include reading the log, and
those of ALS do not. The Python that runs this script needs `implicit`.
"""

import argparse
import sys
import tempfile
import time
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from compare import HERE, ratio_row, run, table_row
from implicit.als import AlternatingLeastSquares
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

K, MOST_ITERATIONS = 20, 10
QUICK = "--loss softmax --negatives 256 --dim 128 --beta1 0.7 --beta2 0.8 --spectral-rounds 4"


def ndcg(model: Any, train: Any, held: Any) -> float:
    """As drrec computes it, over the users who have held-out items."""
    users = np.flatnonzero(np.diff(held.indptr))
    lists, _ = model.recommend(users, train[users], N=K)
    discounts = 1 / np.log2(np.arange(K) + 2)
    gains = [np.isin(row, held[u].indices) @ discounts / discounts[: held[u].nnz].sum() for u, row in zip(users, lists)]
    return float(np.mean(gains))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("log", type=Path, help="a file of `user item` pairs, numbered from 0")
    parser.add_argument("--drrec", type=Path, default=HERE.parent / "build/bin/drrec", help="the program")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    threadpool_limits(1, "blas")  # As implicit advises.
    pairs = np.loadtxt(args.log, dtype=np.int32)
    is_held = np.random.default_rng(1).random(len(pairs)) < 0.2
    parts = {"train": pairs[~is_held], "held": pairs[is_held & (pairs[:, 0] % 10 == 0)]}
    train, held = (csr_matrix((np.ones(len(p), np.float32), p.T), tuple(pairs.max(0) + 1)) for p in parts.values())

    def als(factors: int, alpha: float, iterations: int) -> Any:
        return AlternatingLeastSquares(
            factors, 10 * alpha, alpha, iterations=iterations, num_threads=args.threads, random_state=1
        )

    def curve(factors: int, alpha: float) -> list[tuple[float, float]]:
        """The seconds and the accuracy after each iteration. A fit goes on from the last."""
        model, points, seconds = als(factors, alpha, 1), [], 0.0
        for _ in range(MOST_ITERATIONS):
            start = time.perf_counter()
            model.fit(train, show_progress=False)
            seconds += time.perf_counter() - start
            points.append((seconds, ndcg(model, train, held)))
        return points

    curves = {setting: curve(*setting) for setting in product((64, 128), (5.0, 20.0, 60.0))}
    target = 0.98 * max(score for points in curves.values() for _, score in points)
    _, *quickest = min(
        (seconds, *setting, n + 1)
        for setting, points in curves.items()
        for n, (seconds, score) in enumerate(points)
        if score >= target
    )
    print(f"NDCG@20 to reach: {target:.4f}. ALS's factors, alpha and iterations: {quickest}\n")
    print(table_row("Model", "ALS", "drrec", "Times faster", "Range"), "|---|--:|--:|--:|--:|", sep="\n")
    with tempfile.TemporaryDirectory() as folder:
        for name, part in parts.items():
            np.savetxt(Path(folder) / name, part, "%d")

        def drrec(flags: str, *more: object) -> dict[str, Any]:
            shared = ["--train", Path(folder) / "train", "--threads", args.threads, "--json", "--quiet"]
            return run([args.drrec.absolute(), "train", *flags.split(), *more, *shared]).report

        valid = ["--valid", Path(folder) / "held"]
        reached = []
        for flags in (f"{name} {QUICK} --tau {tau}" for name in ("drgnn", "lightgcn") for tau in (0.07, 0.12)):
            history = drrec(flags, *valid, "--epochs", 30, "--eval-every", 1, "--patience", 30)["history"]
            reached += [(epoch["epoch"], flags) for epoch in history if epoch["valid"] >= target]
            print(f"`{flags}` reaches at most {max(epoch['valid'] for epoch in history):.4f}", file=sys.stderr)
        for flags in [*(f"{flags} --epochs {epochs}" for epochs, flags in sorted(reached)[:1]), "walk --no-tune"]:
            score = drrec(flags, "--test", valid[1])["test"]["ndcg@20"]
            theirs, ours = [], []
            for _ in range(args.rounds):
                start = time.perf_counter()
                als(int(quickest[0]), quickest[1], int(quickest[2])).fit(train, show_progress=False)
                theirs.append(time.perf_counter() - start)
                ours.append(drrec(flags)["total_seconds"])
            print(ratio_row(f"`{flags}`, which gives {score:.4f}", theirs, ours))


if __name__ == "__main__":
    main()
