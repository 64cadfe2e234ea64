#!/usr/bin/env python3
"""Prints the two papers' tables for a folder of data sets: the comparison, the ablation and the sweeps.

Each subfolder with train.txt and test.txt is a data set. With valid.txt too it is for the sequence models, and
otherwise for the graph models. Those stop early on data that drrec holds out, by the popularity shift if the
folder's name has that word and else at random. Gowalla gets 400 epochs. A cell is the mean over the seeds, then the
least and the greatest.
"""

import argparse
import json
import statistics
import subprocess
import sys
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

GRAPH_MODELS = {
    "Popularity": "popularity",
    "LightGCN": "lightgcn",
    "GEA alone": "drgnn --no-dro",
    "DRO alone": "drgnn --gamma 0",
    "DR-GNN": "drgnn",
    "DR-GNN, softmax": "drgnn --loss softmax",
    **{f"DR-GNN, alpha {alpha}": f"drgnn --alpha {alpha}" for alpha in (0.01, 0.02, 0.1, 0.5)},
}
SEQUENCE_MODELS = {
    "Popularity": "popularity --family sequence",
    "ComiRec-SA, tuned": "comirec",
    "DESMIL, tuned": "desmil",
    "ComiRec-SA, paper": "comirec --recipe paper",
    "DESMIL, paper": "desmil --recipe paper",
    **{f"DESMIL, paper, lambda {step}": f"desmil --recipe paper --lambda {step}" for step in (0.1, 10)},
}

# By a folder's name, or its first word. NDCG@20 is from tables 1 to 4 of Wang et al., arXiv
# 2402.12994, and Recall@50 from tables I and III of Liu et al., arXiv 2304.05615.
PUBLISHED = {
    "gowalla": {"LightGCN": 0.0369, "GEA alone": 0.0391, "DRO alone": 0.0494, "DR-GNN": 0.0517},
    "yelp2018": {"LightGCN": 0.0136, "GEA alone": 0.0161, "DRO alone": 0.0182, "DR-GNN": 0.0193},
    "douban": {"LightGCN": 0.0792, "DR-GNN": 0.1044},
    "food": {"LightGCN": 0.0429, "DR-GNN": 0.0440},
    "coat": {"LightGCN": 0.0802, "DR-GNN": 0.0874},
    "yahoo": {"LightGCN": 0.0736, "DR-GNN": 0.0774},
    "book-sequences-random": {"ComiRec-SA, paper": 0.0935, "DESMIL, paper": 0.1106},
    "book-sequences-user-group": {"ComiRec-SA, paper": 0.0796, "DESMIL, paper": 0.1089},
    "movies-sequences-random": {"ComiRec-SA, paper": 0.1887, "DESMIL, paper": 0.2090},
    "movies-sequences-user-group": {"ComiRec-SA, paper": 0.1657, "DESMIL, paper": 0.1865},
    "cds-sequences-random": {"ComiRec-SA, paper": 0.1123, "DESMIL, paper": 0.1209},
    "cds-sequences-user-group": {"ComiRec-SA, paper": 0.1026, "DESMIL, paper": 0.1141},
}


@dataclass(frozen=True)
class DataSet:
    folder: Path
    models: dict[str, str]
    flags: list[str]
    metric: str


def data_set(folder: Path) -> DataSet:
    files = ["--train", str(folder / "train.txt"), "--test", str(folder / "test.txt")]
    if (folder / "valid.txt").exists():
        flags = [*files, "--valid", str(folder / "valid.txt"), "--k", "50"]
        return DataSet(folder, SEQUENCE_MODELS, flags, "recall@50")
    shift = "popularity" if "popularity" in folder.name else "random"
    stopping = ["--epochs", "400"] if folder.name.startswith("gowalla") else ["--shift", shift]
    return DataSet(folder, GRAPH_MODELS, [*files, *stopping], "ndcg@20")


def test_figure(args: argparse.Namespace, data: DataSet, model: str, seed: int) -> float:
    kept = args.keep / f"{data.folder.name} {model} {seed}.json" if args.keep else None
    if kept and kept.exists():
        return json.loads(kept.read_text())["test"][data.metric]
    command = [str(args.drrec), "train", *model.split(), *data.flags, "--seed", str(seed)]
    done = subprocess.run([*command, "--threads", "1", "--json", "--quiet"], capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(f"error: {data.folder.name}, {model}: {done.stderr.strip()}")
    print(f"{data.folder.name}, {model}, seed {seed}", file=sys.stderr)
    if kept:
        kept.write_text(done.stdout)
    return json.loads(done.stdout)["test"][data.metric]


def print_table(data: DataSet, runs: dict[str, list[Future[float]]]) -> None:
    name = data.folder.name
    published = PUBLISHED.get(name, PUBLISHED.get(name.split("-")[0], {}))
    print(f"\n| `{name}` | Test {data.metric} | Range | Published |\n|---|--:|--:|--:|")
    for label, futures in runs.items():
        metrics = [future.result() for future in futures]
        paper = f"{published[label]:.4f}" if label in published else ""
        print(f"| {label} | {statistics.mean(metrics):.4f} | {min(metrics):.4f} to {max(metrics):.4f} | {paper} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder of data sets")
    parser.add_argument("--drrec", type=Path, default=Path(__file__).resolve().parent.parent / "build/bin/drrec")
    parser.add_argument("--seeds", type=int, default=3, help="runs the seeds from 1 to this")
    parser.add_argument("--jobs", type=int, default=2, help="runs at a time, of one thread each")
    parser.add_argument("--keep", type=Path, help="a folder for each run's JSON; a run found there is not repeated")
    args = parser.parse_args()
    sets = [data_set(path.parent) for path in sorted(args.data.glob("*/train.txt"))]
    if not sets or not args.drrec.is_file() or min(args.seeds, args.jobs) < 1:
        parser.error("this needs a subfolder with train.txt, the built drrec, and at least one seed and one job")
    if args.keep:
        args.keep.mkdir(parents=True, exist_ok=True)
    pool = ThreadPoolExecutor(args.jobs)
    seeds = range(1, args.seeds + 1)

    def start(data: DataSet, model: str) -> list[Future[float]]:
        return [pool.submit(test_figure, args, data, model, seed) for seed in seeds]

    try:
        tables = [{label: start(data, model) for label, model in data.models.items()} for data in sets]
        for data, runs in zip(sets, tables):
            print_table(data, runs)
    finally:
        pool.shutdown(cancel_futures=True)


if __name__ == "__main__":
    main()
