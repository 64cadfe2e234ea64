#!/usr/bin/env python3
"""Runs two builds of drrec in turn, and prints how many times faster the second is.

Use it to compare a change with an earlier commit, or the portable build with the native one. The graph's rows are
shuffled first, as a log in time order would be. The Python that runs this script needs NumPy.
"""

import argparse
import bisect
import shlex
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from operator import methodcaller
from pathlib import Path
from typing import Any

import numpy as np
from compare import HERE, ratio_row, run, table_row
from growth import MILLION, power_law, write_log, write_pairs

WIDTHS = (32, 128)


@dataclass(frozen=True)
class Build:
    folder: Path
    flags: list[str]
    reach_flags: list[str]
    threads: int

    def call(self, *words: object) -> dict[str, Any]:
        return run([self.folder / "drrec", *words, "--threads", self.threads, "--json", "--quiet"]).report

    def train(self, *flags: object) -> dict[str, Any]:
        return self.call("train", "drgnn", *flags, *self.flags)

    def query_seconds(self, model: str) -> dict[str, float]:
        flags = [f"--benchmark_filter={model}/user", "--benchmark_format=json"]
        return {"query": run([self.folder / "bench_serve", *flags]).report["benchmarks"][0]["real_time"] / 1e6}


def community_pairs(events: int) -> np.ndarray:
    """Gowalla's proportions. Nine events in ten stay within a community of about 2,000 items."""
    rng = np.random.default_rng(1)
    users, items = events // 28, events // 21
    communities = max(items // 2000, 1)
    user = power_law(rng, users, events)
    community = np.where(rng.random(events) < 0.9, user % communities, rng.integers(communities, size=events))
    item = power_law(rng, items // communities, events) * communities + community
    return np.stack([rng.permutation(users)[user], rng.permutation(items)[item]], 1)


class Comparison:
    def __init__(self, builds: list[Build], rounds: int, train: Path, test: Path, ndcg: float) -> None:
        self.builds, self.rounds, self.train, self.test, self.ndcg = builds, rounds, train, test, ndcg
        self.sequences: Path | None = None
        self.lines = [table_row("Work", "Baseline", "drrec", "Times faster", "Range"), "|---|--:|--:|--:|--:|"]

    def in_turn(self, job: Callable[[Build], dict[str, Any]], labels: dict[str, str]) -> list[dict[str, Any]]:
        """Adds a row for each labelled key of the job's report, and returns each build's last report."""
        reports = [[job(build) for build in self.builds] for _ in range(self.rounds)]
        for key, label in labels.items():
            slow, fast = ([both[which][key] for both in reports] for which in (0, 1))
            self.lines.append(ratio_row(label, slow, fast))
        return reports[-1]

    def step(self, width: int, loss: str) -> None:
        flags = ["--train", self.train, "--test", self.test, "--epochs", 40, "--dim", width, "--loss", loss]
        name = f"{loss}, width {width}"
        labels = {"step_seconds": f"Step, {name}", "evaluation_seconds": f"Ranking all test users, {name}"}
        scores = (f"{r['test']['ndcg@20']:.4f}" for r in self.in_turn(lambda build: build.train(*flags), labels))
        self.lines.append(table_row(f"NDCG@20 of these runs, {name}", *scores, "", ""))

    def steps(self) -> None:
        for width in WIDTHS:
            for loss in ("bpr", "softmax"):
                self.step(width, loss)

    def short_steps(self) -> None:
        """The first build is timed in both precisions, since its default may be either."""
        for flags in ("--dim 32", "--dim 128", "--dim 128 --loss softmax --negatives 256"):
            words = ["train", "drgnn", "--train", self.train, "--epochs", 13, *flags.split()]
            first, second = self.builds
            calls = [(first, []), (first, ["--precision", "mixed"]), (second, second.flags)]
            rounds = [[one.call(*words, *own)["step_seconds"] for one, own in calls] for _ in range(self.rounds)]
            usual, mixed, ours = (list(times) for times in zip(*rounds))
            self.lines += [ratio_row(f"Step, `{flags}`", usual, ours), ratio_row("Both in mixed", mixed, ours)]

    def desmil(self) -> None:
        large = self.train.with_name("large.txt")
        write_log(large, 500_000, 50_000, 368_000, hubs=False)
        for name, log in {"the sequences": self.sequences, "368,000 items": large}.items():
            words = ["train", "desmil", "--train", log, "--epochs", 1]
            if log:
                self.in_turn(methodcaller("call", *words), {"step_seconds": f"DESMIL step, {name}"})

    def communities(self) -> None:
        log = self.train.with_name("communities.txt")
        write_pairs(log, community_pairs(10 * MILLION))
        label = "Step, 10 million events with communities"
        self.in_turn(lambda build: build.train("--train", log, "--epochs", 13), {"step_seconds": label})

    def reach(self, most_epochs: int = 64) -> None:
        """Finds each build's fewest epochs by bisection, and then times whole runs of that length."""

        def train(build: Build, epochs: int, *more: object) -> dict[str, Any]:
            flags = ["--train", self.train, "--dim", WIDTHS[-1], "--epochs", epochs]
            return build.train(*flags, *build.reach_flags, *more)

        def fewest_epochs(build: Build) -> int:
            def reaches(epochs: int) -> bool:
                return bool(train(build, epochs, "--test", self.test)["test"]["ndcg@20"] >= self.ndcg)

            epochs = bisect.bisect_left(range(most_epochs + 1), True, lo=1, key=reaches)
            if epochs > most_epochs:
                raise SystemExit(f"error: {build.folder} does not reach {self.ndcg} in {most_epochs} epochs")
            return epochs

        epochs = [fewest_epochs(build) for build in self.builds]
        label = f"A run to NDCG@20 {self.ndcg}, of {epochs[0]} and of {epochs[1]} epochs"
        self.in_turn(lambda build: train(build, epochs[build is self.builds[1]]), {"total_seconds": label})

    def queries(self) -> None:
        self.in_turn(lambda build: build.query_seconds("drgnn"), {"query": "One DR-GNN query"})
        self.in_turn(lambda build: build.query_seconds("desmil"), {"query": "One DESMIL query"})


def main() -> None:
    works = ["steps", "short_steps", "desmil", "communities", "reach", "queries"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("graph", type=Path, help="a folder with train.txt and test.txt of `user item` pairs")
    parser.add_argument("baseline", type=Path, help="the folder of the first build's programs")
    parser.add_argument("--sequences", type=Path, help="a log for DESMIL's steps, beside a generated one")
    parser.add_argument("--bin", type=Path, default=HERE.parent / "build/bin", help="that of the second")
    parser.add_argument("--works", nargs="+", choices=works, default=works)
    parser.add_argument("--flags", default="", help="training flags for the second build alone")
    parser.add_argument("--ndcg", type=float, default=0.085, help="the NDCG@20 to reach")
    parser.add_argument("--recipe", default="--loss softmax --negatives 256 --tau 0.07", help="flags to reach it with")
    parser.add_argument("--reach-flags", default="", help="more flags for it, for the second build alone")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    recipe = shlex.split(args.recipe)
    builds = [
        Build(args.baseline.absolute(), [], recipe, args.threads),
        Build(args.bin.absolute(), shlex.split(args.flags), recipe + shlex.split(args.reach_flags), args.threads),
    ]
    with tempfile.TemporaryDirectory() as folder:
        train = Path(folder) / "train.txt"
        rows = np.array((args.graph / "train.txt").read_text().splitlines())
        train.write_text("\n".join(np.random.default_rng(1).permutation(rows)) + "\n")
        comparison = Comparison(builds, args.rounds, train, args.graph / "test.txt", args.ndcg)
        comparison.sequences = args.sequences
        for work in args.works:
            getattr(comparison, work)()
    print(*comparison.lines, sep="\n")


if __name__ == "__main__":
    main()
