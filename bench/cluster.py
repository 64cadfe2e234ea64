#!/usr/bin/env python3
"""Measures training on several ranks of this machine, with one thread each. docs/cluster.md has the results.

  accuracy  the test metrics of both models on 1, 2 and 4 ranks
  speed     a step on 1 and on 2 ranks, on the data sets and on a generated log
  memory    the peak of the largest rank on that log, from reading it to saving the model
  bytes     what a step sends over TCP, by the count of the loopback interface
  kills     a rank killed at random moments, and the run resumed
  overlap   a step over TCP with and without the second thread; slow the interface down first

It needs Linux, Open MPI and NumPy, and a program from: cmake --preset mpi && cmake --build --preset mpi
"""

import argparse
import os
import random
import signal
import statistics
import subprocess
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import cached_property
from pathlib import Path

from compare import HERE, Run, run
from desmil_tables import files_in
from growth import write_log
from paper_runs import figure, print_table

PARTS = ["accuracy", "speed", "memory", "bytes", "kills", "overlap"]
TCP = ["--mca", "btl", "self,tcp", "--mca", "btl_tcp_if_include", "lo"]
EVENTS, USERS, ITEMS = 20_000_000, 2_000_000, 100_000
DIM, LAYERS = 32, 3  # DR-GNN's defaults.
Words = list[object]


def sent_bytes() -> int:
    line = next(line for line in Path("/proc/net/dev").read_text().splitlines() if line.split(":")[0].strip() == "lo")
    return int(line.split(":")[1].split()[8])


def with_range(values: list[float]) -> str:
    return f"{statistics.median(values):.2f} ({min(values):.2f} to {max(values):.2f})"


class Bench:
    def __init__(self, args: argparse.Namespace, scratch: Path) -> None:
        self.args, self.scratch = args, scratch
        self.graph: Words = ["drgnn", "--train", args.graph / "train.txt"]
        self.sequences: Words = ["desmil", "--train", args.sequences / "train.txt"]
        self.scored: dict[str, Words] = {
            "ndcg@20": [*self.graph, "--test", args.graph / "test.txt", "--epochs", args.epochs],
            "recall@50": ["desmil", *files_in(args.sequences, "txt"), "--k", 50],
        }

    @cached_property
    def generated(self) -> Words:
        log = self.scratch / "log.txt"
        with ProcessPoolExecutor(1) as other:  # A child's peak memory starts from this process's.
            other.submit(write_log, log, EVENTS, USERS, ITEMS, False).result()
        return ["drgnn", "--train", log]

    def command(self, ranks: int, flags: Words, launch: list[str] | None = None) -> Words:
        """One rank is the program without mpirun."""
        launcher = ["mpirun", "--oversubscribe", "-n", ranks, *(launch or [])] if ranks > 1 else []
        return [*launcher, self.args.drrec.absolute(), "train", *flags, "--threads=1", "--json", "--quiet"]

    def train(self, ranks: int, flags: Words, launch: list[str] | None = None) -> Run:
        return run(self.command(ranks, flags, launch))

    def compare_steps(self, title: str, names: list[str], jobs: dict[str, tuple[Words, Words]]) -> None:
        rows = []
        for label, commands in jobs.items():
            rounds = [[run(one).report["step_seconds"] for one in commands] for _ in range(self.args.rounds)]
            medians = [f"{1000 * statistics.median(times):.1f} ms" for times in zip(*rounds)]
            rows.append([label, *medians, with_range([first / second for first, second in rounds])])
        print_table(title, ["Step", *names, "Times faster"], rows)

    def accuracy(self) -> None:
        """DESMIL stops early, at an epoch that rounding can change, so it gets three seeds."""
        rows = []
        for (metric, flags), seeds in zip(self.scored.items(), (1, 3)):
            for seed in range(1, seeds + 1):
                reports = [self.train(ranks, [*flags, "--seed", seed]).report for ranks in (1, 2, 4)]
                cells = [f"{figure(report['test'][metric])}, epoch {report['best_epoch']}" for report in reports]
                rows.append([f"{flags[0]}, {metric}, seed {seed}", *cells])
        print_table("Test metrics", ["Model", "1 rank", "2 ranks", "4 ranks"], rows)

    def speed(self) -> None:
        jobs: dict[str, Words] = {
            "DR-GNN, generated": [*self.generated, "--epochs", 9],
            f"DR-GNN, {self.args.graph.name}": [*self.graph, "--epochs", 40],
            f"DESMIL, {self.args.sequences.name}": [*self.sequences, "--epochs", 1],
            "The same, batch 4096": [*self.sequences, "--epochs", 3, "--batch", 4096],
        }
        pairs = {label: (self.command(1, flags), self.command(2, flags)) for label, flags in jobs.items()}
        self.compare_steps("Speed", ["1 rank", "2 ranks"], pairs)

    def overlap(self) -> None:
        flags = [*self.generated, "--epochs", 3]
        launch = [*TCP, "--bind-to", "none", "--mca", "mpi_yield_when_idle", "1", "-x"]
        off, on = (self.command(2, flags, [*launch, f"DRREC_OVERLAP={value}"]) for value in (0, 1))
        self.compare_steps("Overlap", ["Without", "With"], {"DR-GNN, generated": (off, on)})

    def memory(self) -> None:
        flags = [*self.generated, "--epochs", 7, "--out", self.scratch / "model.safetensors"]
        rows = []
        for label, more in (("Read, train, save", []), ("With a checkpoint", ["--checkpoint", self.scratch / "state"])):
            one, four = (self.train(ranks, [*flags, *more]).peak_megabytes for ranks in (1, 4))
            rows.append([label, f"{one:.0f} MB", f"{four:.0f} MB", f"{four / one:.0%}"])
        print_table("Peak memory", ["Run", "1 process", "Largest of 4 ranks", "Share"], rows)

    def bytes(self) -> None:
        def counted(ranks: int, epochs: int) -> tuple[int, int]:
            before = sent_bytes()
            items = self.train(ranks, [*self.graph, "--epochs", epochs], TCP).report["items"]
            return sent_bytes() - before, items

        rows = []
        for ranks in (2, 3, 4, 8):
            (short, items), (long, _) = counted(ranks, 10), counted(ranks, 30)
            each = (long - short) / 20 / ranks
            expected = 2 * (ranks - 1) / ranks * 4 * items * ((2 * LAYERS + 1) * DIM + 1)
            rows.append([str(ranks), f"{expected / 1e6:.2f} MB", f"{each / 1e6:.2f} MB", f"{each / expected - 1:+.1%}"])
        print_table("Bytes that a rank sends in a DR-GNN step", ["Ranks", "Cost model", "Counted", "Difference"], rows)

    def killed(self, flags: Words, seconds: float, rank: int) -> bool:
        """False if the job ended first."""
        quiet = subprocess.DEVNULL
        with subprocess.Popen([str(word) for word in self.command(2, flags)], stdout=quiet, stderr=quiet) as job:
            time.sleep(seconds)
            children = Path(f"/proc/{job.pid}/task/{job.pid}/children").read_text().split()
            if len(children) == 2:
                os.kill(int(children[rank]), signal.SIGKILL)
            return job.wait(60) != 0

    def kills(self) -> None:
        draw, state, rows = random.Random(1), self.scratch / "killed", []
        jobs: list[Words] = [
            [*self.graph, "--test", self.args.graph / "test.txt", "--patience", 1, "--eval-every", 10],
            [*self.scored["recall@50"], "--epochs", 4],
        ]
        for job in jobs:
            flags = [*job, "--checkpoint", state, "--resume"]
            state.unlink(missing_ok=True)
            unbroken = self.train(2, flags).report
            outcomes: list[tuple[int, bool]] = []
            while len(outcomes) < 10:
                state.unlink(missing_ok=True)
                if self.killed(flags, draw.uniform(0.3, unbroken["total_seconds"]), draw.randrange(2)):
                    report = self.train(2, flags).report
                    same = all(report[part] == unbroken[part] for part in ("valid", "test", "best_epoch"))
                    outcomes.append((report.get("resumed_at", 0), same))
            epochs = ", ".join(str(epoch) for epoch, _ in outcomes)
            rows.append([str(job[0]), epochs, f"{sum(same for _, same in outcomes)} of {len(outcomes)}"])
        print_table("Killed and resumed, on 2 ranks", ["Model", "Resumed at the epochs", "Same metrics"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--graph", type=Path, required=True, help="a folder with train.txt and test.txt")
    parser.add_argument("--sequences", type=Path, required=True, help="a folder with those and valid.txt")
    parser.add_argument("--drrec", type=Path, default=HERE.parent / "build-mpi/bin/drrec", help="the program")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS[:-1], metavar="PART")
    parser.add_argument("--rounds", type=int, default=3, help="for each ratio of times")
    parser.add_argument("--epochs", type=int, default=400, help="for DR-GNN's accuracy")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(args, Path(scratch))
        for part in args.parts:
            getattr(bench, part)()


if __name__ == "__main__":
    main()
