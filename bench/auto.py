#!/usr/bin/env python3
"""Runs `drrec auto` on the public data sets, and prints the table of docs/accuracy.md.

Each run's JSON and files are kept in --results, and a run that is already there is not repeated.
"""

import argparse
import gzip
import json
import subprocess
from pathlib import Path

SEQUENCES = ["--family", "sequence", "--k", "50"]
OWN_VALIDATION = ["--valid", "valid.txt"]
RETAIL = ["retail-timeline", "train.tsv.gz"]

# The folder, the training file, the test file, the metric, and further flags.
RUNS = {
    "gowalla": ["gowalla-popularity", "train.txt", "test.txt", "ndcg@20", "--shift", "popularity"],
    "beauty": ["beauty-popularity", "train.txt", "test.txt", "ndcg@20", "--shift", "popularity"],
    "retail-new": [*RETAIL, "test-new.tsv.gz", "ndcg@20", "--shift", "timeline"],
    "retail-all": [*RETAIL, "test.tsv.gz", "ndcg@20", "--shift", "timeline", "--keep-seen"],
    "food": ["food-temporal", "train.txt", "test.txt", "ndcg@20", "--shift", "random"],
    "gowalla-standard": ["gowalla-standard", "train.txt", "test.txt", "recall@20", "--shift", "random"],
    "sequences": ["beauty-sequences-random", "train.txt", "test.txt", "recall@50", "--shift", "random", *SEQUENCES],
    "user-group": ["beauty-sequences-user-group", "train.txt", "test.txt", "recall@50", *SEQUENCES, *OWN_VALIDATION],
}
TITLED = ["train.tsv.gz", "test.tsv.gz"]
ITEMS = ["--items", "items.tsv", "--shift"]
RUNS |= {
    "cosmetics-user-group": ["cosmetics-user-group", *TITLED, "recall@50", "--k", "20,50", *ITEMS, "user-group"],
    "cosmetics-popularity": ["cosmetics-popularity", *TITLED, "ndcg@20", *ITEMS, "popularity"],
    "books": ["books-timeline", *TITLED, "ndcg@20", *ITEMS, "timeline"],
    "steam": ["steam-timeline", *TITLED, "ndcg@20", *ITEMS, "timeline"],
    "retail-names": [*RUNS["retail-new"], "--items", "names.tsv"],
}
TARGET = ["--target", "buy", "--shift"]
RUNS |= {
    "tmall": ["tmall-events", *TITLED, "ndcg@10", "--k", "10,20", *TARGET, "random"],
    "brands": ["brands-events", *TITLED, "ndcg@20", "--keep-seen", *TARGET, "timeline"],
}
RUNS |= {f"{name}-drgnn": [*RUNS[name], "--models", "drgnn"] for name in ("gowalla", "retail-new")}


def print_by_views(drrec: Path, folder: Path, model: Path, metric: str) -> None:
    """Scores the test's purchases of items that their user had viewed, and the others, apart."""
    train, test = (gzip.decompress((folder / name).read_bytes()).decode().splitlines() for name in TITLED)
    viewed = {row.removesuffix("view") for row in train if row.endswith("\tview")}
    for title, wanted in {"Viewed": True, "Not viewed": False}.items():
        rows = [row for row in test[1:] if (row.removesuffix("buy") in viewed) == wanted]
        command = [str(drrec), "evaluate", str(model), "--test", "-", "--k", metric.split("@")[1], "--json", "--quiet"]
        done = subprocess.run(command, input="\n".join([test[0], *rows]), capture_output=True, text=True, check=True)
        print(f"| {title}, {len(rows)} users | | {json.loads(done.stdout)['test'][metric]:.4f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of the data sets")
    parser.add_argument("runs", nargs="*", help=f"any of {', '.join(RUNS)} (all)")
    parser.add_argument("--drrec", type=Path, default=Path("build/bin/drrec"))
    parser.add_argument("--results", type=Path, default=Path("build/auto-results"))
    parser.add_argument("--budget", default="10m")
    parser.add_argument("--threads", default="2")
    args = parser.parse_args()
    if unknown := set(args.runs) - set(RUNS):
        parser.error(f"there is no run named {min(unknown)}")
    args.results.mkdir(parents=True, exist_ok=True)
    print("| Run | Winner | Test | Best simple model | Its test | Baseline | Cold NDCG@20 | Trials | Seconds |")
    print("|---|---|--:|---|--:|--:|--:|--:|--:|")
    for name in args.runs or RUNS:
        folder, train, test, metric, *flags = RUNS[name]
        path = args.results / f"{name}-{args.budget}-{args.threads}.json"
        out = path.with_suffix("").resolve()
        if not path.exists():
            command = [str(args.drrec.resolve()), "auto", train, "--test", test, *flags, "--json"]
            command += ["--budget", args.budget, "--threads", args.threads, "--out", str(out)]
            path.write_bytes(subprocess.run(command, cwd=args.data / folder, stdout=subprocess.PIPE, check=True).stdout)
        result = json.loads(path.read_text())
        parts = result["config"].get("parts", result["winner"]).split(" + ")
        winner = " + ".join(part.split()[0] for part in parts if "weight=0" not in part.split())
        if stage := result.get("second_stage"):
            winner = f"{stage['function']} ranker, {stage['windows']} windows: {winner}"
        ours, simple, baseline = (
            f"{one['test'][metric]:.4f}" if "test" in one else "-"
            for one in (result, result["simple"], result["baseline"])
        )
        cold = f"{result['test']['cold_ndcg@20']:.4f}" if result["test"].get("cold_users") else "-"
        cells = [name, winner, ours, result["simple"]["model"], simple, baseline, cold, len(result["trials"])]
        print("|", " | ".join(map(str, cells)), f"| {result['total_seconds']:.0f} |", flush=True)
        if name == "tmall":
            print_by_views(args.drrec, args.data / folder, out / "model.safetensors", metric)


if __name__ == "__main__":
    main()
