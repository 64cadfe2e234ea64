#!/usr/bin/env python3
"""Times a training step with and without item features, and the model `words` on a million generated titles."""

import argparse
import random
import statistics
import tempfile
import time
from pathlib import Path

from compare import Run, run

MODELS = {"DR-GNN": ["drgnn", "--epochs", "20"], "DESMIL": ["desmil", "--epochs", "1"]}


def train(args: argparse.Namespace, *words: object) -> Run:
    return run([args.drrec, "train", *words, "--no-tune", "--threads", args.threads, "--json", "--quiet"])


def steps(args: argparse.Namespace, folder: Path) -> None:
    for title, model in MODELS.items():
        words = [*model, "--train", folder / "train.tsv.gz"]
        ratios = [
            train(args, *words, "--items", folder / "items.tsv").report["step_seconds"]
            / train(args, *words).report["step_seconds"]
            for _ in range(args.rounds)
        ]
        print(f"{folder.name}, {title}: {statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})")


def titles(args: argparse.Namespace, folder: Path) -> None:
    """Each title has ten words, which follow Zipf's law."""
    draw = random.Random(1).random
    with open(folder / "items.tsv", "w") as table, open(folder / "log.tsv", "w") as log:
        print("item\ttitle", file=table)
        print("user\titem", file=log)
        for item in range(args.titles):
            print(item, " ".join(f"w{int(200_000 ** draw())}" for _ in range(10)), sep="\t", file=table)
            print(item // 10, int(args.titles * draw() ** 2), sep="\t", file=log)
    start = time.monotonic()
    peak = train(args, "words", "--train", folder / "log.tsv", "--items", folder / "items.tsv").peak_megabytes
    print(f"words, {args.titles:,} titles: {time.monotonic() - start:.0f} s, {peak:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="*", help="folders with train.tsv.gz and items.tsv")
    parser.add_argument("--drrec", default="build/bin/drrec")
    parser.add_argument("--threads", default="2")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--titles", type=int, default=10**6, help="0 leaves that part out")
    args = parser.parse_args()
    for folder in args.data:
        steps(args, folder)
    if args.titles > 0:
        with tempfile.TemporaryDirectory() as scratch:
            titles(args, Path(scratch))


if __name__ == "__main__":
    main()
