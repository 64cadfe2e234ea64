#!/usr/bin/env python3
"""Runs the PyTorch scripts and the drrec program in turn, and prints how many times faster drrec is.

Both get the same data, settings and threads. A time is the median over the rounds, and so is a ratio, which is
taken within each round. The Python that runs this script, or --python, needs PyTorch and NumPy, and for
--kernels the packages `implicit` and `faiss-cpu`.
"""

import argparse
import json
import os
import shlex
import statistics
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent


@dataclass(frozen=True)
class Job:
    name: str
    torch: list[object]
    drrec: list[object]
    timings: dict[str, str]  # The table's label for each key of the JSON.


@dataclass(frozen=True)
class Run:
    report: dict[str, Any]
    peak_megabytes: float


def graph_jobs(folder: Path, epochs: int, widths: list[int], precision: str) -> list[Job]:
    files = ["--train", folder / "train.txt", "--test", folder / "test.txt"]
    same_work: list[object] = ["--precision", precision, "--shared-by", 1]
    others = {"edge_addition_seconds": "edge addition", "evaluation_seconds": "ranking all test users"}
    return [
        Job(
            f"DR-GNN, {loss}, width {width}",
            [HERE / "drgnn_torch.py", folder, "--loss", loss, "--epochs", epochs, "--dim", width],
            ["drgnn", *files, "--loss", loss, "--epochs", epochs, "--dim", width, *same_work],
            {"step_seconds": "step", **(others if loss == "bpr" else {})},
        )
        for width in widths
        for loss in ("bpr", "softmax")
    ]


def contrastive_jobs(folder: Path, epochs: int, widths: list[int], precision: str) -> list[Job]:
    files = ["--train", folder / "train.txt", "--test", folder / "test.txt"]
    return [
        Job(
            f"{name}, width {width}",
            [HERE / "contrastive_torch.py", folder, name.lower(), "--epochs", epochs, "--dim", width],
            [name.lower(), *files, "--epochs", epochs, "--dim", width, *own],
            {"step_seconds": "epoch"},
        )
        for width in widths
        for name, own in {"SGL": ["--precision", precision], "XSimGCL": []}.items()
    ]


def sequence_jobs(folder: Path, steps: int) -> list[Job]:
    """drrec trains in whole epochs, so it runs one. The median step times are compared."""
    return [
        Job(
            f"DESMIL, {recipe}",
            [HERE / "desmil_torch.py", folder, "--recipe", recipe, "--steps", steps],
            ["desmil", "--train", folder / "train.txt", "--recipe", recipe, "--epochs", 1, "--item-optimizer=adam"],
            {"step_seconds": "step", "hsic_seconds": "HSIC update"},
        )
        for recipe in ("tuned", "paper")
    ]


def causal_jobs(folder: Path, steps: int) -> list[Job]:
    return [
        Job(
            f"{name}, {folder.name}, {loss}",
            [HERE / "sequence_torch.py", folder, name.lower(), "--negatives", negatives, "--steps", steps],
            [name.lower(), "--train", folder / "train.txt", "--negatives", negatives, "--epochs", 1, *scoring],
            {"step_seconds": "step"},
        )
        for name in ("GRU4Rec", "SASRec")
        for loss, negatives, scoring in [("sampled softmax", 512, []), ("full softmax", 0, ["--scoring", "dot"])]
    ]


def run(parts: list[object]) -> Run:
    command = [str(part) for part in parts]
    print(shlex.join(command), file=sys.stderr, flush=True)
    try:
        process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
    except OSError as error:
        sys.exit(f"error: cannot run {command[0]}: {error.strerror}")
    assert process.stdout
    with process.stdout:
        output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)  # Unlike wait(), it tells this child's own peak memory.
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        sys.exit(f"error: the command above ended with status {process.returncode}")
    unit = 1 if sys.platform == "darwin" else 1024
    return Run(json.loads(output[output.index("{") :]), usage.ru_maxrss * unit / 1e6)


def table_row(*cells: str) -> str:
    return "| " + " | ".join(cells) + " |"


def ratio_row(label: str, slow: list[float], fast: list[float]) -> str:
    ratios = [a / b for a, b in zip(slow, fast)]
    times = (f"{1000 * statistics.median(seconds):.3f} ms" for seconds in (slow, fast))
    return table_row(label, *times, f"{statistics.median(ratios):.2f}", f"{min(ratios):.2f} to {max(ratios):.2f}")


def rows(job: Job, theirs: list[Run], ours: list[Run]) -> list[str]:
    lines = [
        ratio_row(f"{job.name}: {label}", [r.report[key] for r in theirs], [r.report[key] for r in ours])
        for key, label in job.timings.items()
    ]
    if "ndcg@20" in theirs[0].report:
        scores = theirs[0].report["ndcg@20"], ours[0].report["test"]["ndcg@20"]
        lines.append(table_row(f"{job.name}: NDCG@20 of these runs", *(f"{s:.4f}" for s in scores), "", ""))
    peaks = (f"{max(r.peak_megabytes for r in runs):.0f} MB" for runs in (theirs, ours))
    return [*lines, table_row(f"{job.name}: peak host memory", *peaks, "", "")]


def kernel_rows(args: argparse.Namespace) -> list[str]:
    """`aggregation_backward` is the layers alone, on a matrix that is already built, as the peers' are."""
    graph, threads = args.graph / "train.txt", ["--threads", args.threads]
    wanted = "--benchmark_filter=(aggregation_(backward|eigen)|top_k)/file/width:32"
    bench = [args.drrec.absolute().with_name("bench_dro"), "--graph", graph, wanted, "--benchmark_format=json"]
    train = [args.drrec.absolute(), "train", "drgnn", "--train", graph, "--epochs", 40, "--json", "--quiet"]
    os.environ["GLIBC_TUNABLES"] = "glibc.malloc.hugetlb=1"  # drrec asks for huge pages, so the peers get them too.
    rounds = []
    for _ in range(args.rounds):
        cases = run([*bench, *threads]).report["benchmarks"]
        seconds = {case["name"].split("/")[0]: case["real_time"] / 1e6 for case in cases}
        peers = run([args.python, HERE / "kernel_peers.py", args.graph, *threads]).report
        seconds |= {"mkl": peers["propagation"], "implicit": peers["top_k"], "faiss": peers["faiss"]}
        seconds["one_thread"] = run([*train, "--threads", 1]).report["step_seconds"]
        seconds["all_threads"] = run([*train, *threads]).report["step_seconds"]
        rounds.append(seconds)
    pairs = {
        "Three layers, against PyTorch's sparse product": ("mkl", "aggregation_backward"),
        "Three layers, against Eigen's": ("aggregation_eigen", "aggregation_backward"),
        "Top 20 of 4,096 users, against implicit": ("implicit", "top_k"),
        "The same, against Faiss's flat index": ("faiss", "top_k"),
        "DR-GNN step, against drrec on one thread": ("one_thread", "all_threads"),
    }
    return [ratio_row(label, [r[a] for r in rounds], [r[b] for r in rounds]) for label, (a, b) in pairs.items()]


def race(job: Job, ours: dict[str, list[object]], peer: list[object], rounds: int, at_least: float) -> list[str]:
    """Prints a job's rows, and returns its failures. A command that fails is dropped, and the rest go on."""
    commands = {**ours, "PyTorch": peer}
    runs: dict[str, list[Run]] = {name: [] for name in commands}
    failures = []
    for _ in range(rounds):
        for name in list(runs):
            try:
                runs[name].append(run(commands[name]))
                print(f"{name}: {1000 * runs[name][-1].report['step_seconds']:.3f} ms a step", file=sys.stderr)
            except SystemExit as error:
                failures.append(table_row(name, "", str(error), "", ""))
                del runs[name]
    step = {name: statistics.median(one.report["step_seconds"] for one in done) for name, done in runs.items()}
    theirs, their_step = runs.pop("PyTorch", []), step.pop("PyTorch", 0)
    for name, done in runs.items():
        alone = [table_row(f"{name}: step", "", f"{1000 * step[name]:.3f} ms", "", "")]
        print(*(rows(replace(job, name=name), theirs, done) if theirs else alone), sep="\n", flush=True)
    if theirs and step and their_step < at_least * min(step.values()):
        failures.append(f"{job.name}: no variant's step is {at_least:g} times faster than PyTorch's")
    return failures


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--drrec", type=Path, default=HERE.parent / "build/bin/drrec", help="the program")
    parser.add_argument("--python", default=sys.executable, help="the Python that runs the PyTorch scripts")
    parser.add_argument("--graph", type=Path, help="a folder with train.txt and test.txt of `user item` pairs")
    parser.add_argument("--sequences", type=Path, help="a folder with train.txt, valid.txt and test.txt of lists")
    parser.add_argument("--contrastive", type=Path, help="as --graph, for SGL and XSimGCL of the preset baselines")
    parser.add_argument("--causal", type=Path, nargs="+", default=[], help="as --sequences, for GRU4Rec and SASRec")
    parser.add_argument("--kernels", action="store_true", help="also compare kernels with those of four libraries")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--spmm", choices=["cusparse", "own"], help="drrec's sparse product on a GPU")
    parser.add_argument("--variant", action="append", help="drrec's flags for a set of rows; may be given again")
    parser.add_argument("--at-least", type=float, default=0, help="fail unless a step is this many times faster")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--epochs", type=int, default=16, help="the graph models' number of epochs")
    parser.add_argument("--widths", type=int, nargs="+", default=[32], help="the graph models' widths")
    parser.add_argument("--precision", choices=["full", "mixed"], default="full", help="drrec's; PyTorch's is full")
    parser.add_argument("--steps", type=int, default=300, help="the sequence models' number of steps in PyTorch")
    args = parser.parse_args()
    if not (args.graph or args.sequences or args.contrastive or args.causal):
        parser.error("give at least one of --graph, --sequences, --contrastive and --causal")
    if args.kernels and (not args.graph or args.device != "cpu"):
        parser.error("--kernels needs --graph and the CPU")
    if min(args.rounds, args.steps, args.threads) < 1:
        parser.error("--rounds, --steps and --threads must be at least 1")
    if args.epochs < 6:
        parser.error("--epochs must be at least 6, so that edges are added")
    return args


def main() -> None:
    args = parse_arguments()
    jobs = graph_jobs(args.graph, args.epochs, args.widths, args.precision) if args.graph else []
    jobs += contrastive_jobs(args.contrastive, args.epochs, args.widths, args.precision) if args.contrastive else []
    jobs += sequence_jobs(args.sequences, args.steps) if args.sequences else []
    jobs += [job for folder in args.causal for job in causal_jobs(folder, args.steps)]
    shared = ["--threads", args.threads, "--device", args.device]
    kernel = f", sparse product: {args.spmm}" if args.spmm else ""
    print(f"Device: {args.device}{kernel}, threads: {args.threads}, rounds: {args.rounds}\n")
    # Rows are printed as they come, so that a run that is stopped leaves some.
    print(table_row("Work", "Peer", "drrec", "Times faster", "Range"), "|---|--:|--:|--:|--:|", sep="\n", flush=True)
    failures: list[str] = []
    for job in jobs:
        spmm = ["--spmm", args.spmm] if args.spmm and job.drrec[0] == "drgnn" else []
        train = [args.drrec.absolute(), "train", *job.drrec, *shared, *spmm, "--json", "--quiet"]
        commands = {f"{job.name} {flags}".strip(): [*train, *shlex.split(flags)] for flags in args.variant or [""]}
        failures += race(job, commands, [args.python, *job.torch, *shared], args.rounds, args.at_least)
    if args.kernels:
        print(*kernel_rows(args), sep="\n")
    if failures:
        sys.exit("\n".join(failures))


if __name__ == "__main__":
    main()
