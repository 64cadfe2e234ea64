#!/usr/bin/env python3
"""Reruns the two papers on a folder of data sets, and prints their tables. docs/accuracy.md has the method.

Each subfolder with train.txt and test.txt is a data set. With valid.txt too it is for the sequence models, and
otherwise for the graph models. A cell is the mean over the seeds, with its range. The parts are:

  comparison  DR-GNN's tables 1 to 3, with the simple models
  ablation    its table 4
  study       its study of alpha and gamma, which needs matplotlib
  strong      whether DRO helps a LightGCN that has the softmax loss, a width of 128 and a popularity penalty
  standard    LightGCN and XSimGCL on gowalla-standard
  defaults    the graph models without tuning
  sequences   DESMIL's tables I to III, with the simple models
  curves      its curves of HSIC and recall, which need matplotlib
  interests   ComiRec-SA with more interests, and with REMI's options
  weights     whether any sample weights help under the user-group shift, over five seeds
  controlled  DESMIL on generated logs with a known shift, which needs matplotlib
  recipes     DESMIL and ComiRec-SA without tuning, under both recipes
  one-out     SASRec on each log NAME-events.tsv in the folder, leaving one out

The program must have the baselines: cmake --preset baselines && cmake --build --preset baselines
"""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path

import desmil_controlled
import desmil_tables
import drgnn_tables
from paper_runs import Runner

PARTS = ["comparison", "ablation", "study", "strong", "standard", "defaults"]
PARTS += ["sequences", "curves", "interests", "weights", "controlled", "recipes", "one-out"]


def print_parts(args: argparse.Namespace, runner: Runner, folders: list[Path]) -> None:
    sequences = [desmil_tables.SequenceSet(runner, folder) for folder in folders if (folder / "valid.txt").exists()]
    graphs = [drgnn_tables.GraphSet(runner, folder) for folder in folders if not (folder / "valid.txt").exists()]
    parts: dict[str, Callable[[], None]] = {
        "comparison": lambda: drgnn_tables.comparison(graphs),
        "ablation": lambda: drgnn_tables.ablation(graphs),
        "study": lambda: drgnn_tables.study(graphs, args.plots / "alpha-gamma.png"),
        "strong": lambda: drgnn_tables.strong(graphs),
        "standard": lambda: drgnn_tables.standard(graphs),
        "defaults": lambda: drgnn_tables.defaults(graphs),
        "sequences": lambda: desmil_tables.comparison(sequences),
        "curves": lambda: desmil_tables.curves(sequences, args.plots / "hsic-recall.png"),
        "interests": lambda: desmil_tables.interests(sequences),
        "weights": lambda: desmil_tables.weights(sequences),
        "controlled": lambda: desmil_controlled.experiment(runner, args.plots / "controlled.png"),
        "recipes": lambda: desmil_tables.recipes(sequences),
        "one-out": lambda: desmil_tables.leave_one_out(runner, sorted(args.data.glob("*-events.tsv"))),
    }
    try:
        for name in args.parts:
            parts[name]()
    finally:
        runner.pool.shutdown(cancel_futures=True)


def main() -> None:
    root = Path(__file__).resolve().parent.parent
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder of data sets")
    parser.add_argument("--drrec", type=Path, default=root / "build-baselines/bin/drrec", help="the program")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS, metavar="PART", help="the default is all")
    parser.add_argument("--sets", nargs="+", metavar="NAME", help="use only these subfolders")
    parser.add_argument("--seeds", type=int, default=3, help="runs the seeds from 1 to this")
    parser.add_argument("--jobs", type=int, default=2, help="runs at a time, of one thread each")
    parser.add_argument("--keep", type=Path, help="a folder for each run's JSON; a run found there is not repeated")
    parser.add_argument("--plots", type=Path, default=Path(), help="the folder for the plots")
    args = parser.parse_args()
    found = {path.parent.name: path.parent for path in sorted(args.data.glob("*/train.txt"))}
    for name in args.sets or []:
        if name not in found:
            parser.error(f"there is no {args.data / name / 'train.txt'}")
    if not found:
        parser.error(f"{args.data} has no subfolder with train.txt")
    if not args.drrec.is_file():
        parser.error(f"there is no {args.drrec}; build the preset baselines, or give --drrec")
    if min(args.seeds, args.jobs) < 1:
        parser.error("--seeds and --jobs must be at least 1")
    with tempfile.TemporaryDirectory() as scratch:
        keep = args.keep or Path(scratch)
        for folder in (keep, args.plots):
            folder.mkdir(parents=True, exist_ok=True)
        folders = [found[name] for name in dict.fromkeys(args.sets or found)]
        print_parts(args, Runner(args.drrec, keep, args.jobs, args.seeds), folders)


if __name__ == "__main__":
    main()
