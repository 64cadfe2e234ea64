#!/usr/bin/env python3
"""Times a DESMIL epoch on one thread and on two, while two busy loops use the same two cores.

A ratio near 1 means that a second thread does no harm on a machine that has no core to spare. It needs Linux.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
from pathlib import Path


def epoch_seconds(program: Path, log: Path, threads: int) -> float:
    command = [program, "train", "desmil", "--train", log, "--epochs", 3, "--threads", threads, "--json", "--quiet"]
    output = subprocess.run([str(part) for part in command], check=True, stdout=subprocess.PIPE).stdout
    return float(json.loads(output)["total_seconds"]) / 3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log", type=Path, help="the events to train on")
    parser.add_argument("--drrec", type=Path, default=Path("build/bin/drrec"), help="the program to time")
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    loops = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(2)]
    try:
        times = [[epoch_seconds(args.drrec, args.log, threads) for threads in (1, 2)] for _ in range(args.rounds)]
    finally:
        for loop in loops:
            loop.kill()
            loop.wait()
    one, two = (statistics.median(column) for column in zip(*times, strict=True))
    ratios = [second / first for first, second in times]
    print(f"One thread {one:.2f} s, two threads {two:.2f} s.")
    print(f"The median ratio is {statistics.median(ratios):.2f}, from {min(ratios):.2f} to {max(ratios):.2f}.")


if __name__ == "__main__":
    main()
