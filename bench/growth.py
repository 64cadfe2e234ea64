#!/usr/bin/env python3
"""Trains on generated power-law logs of growing size, and prints each one's median step and peak memory.

A log has Gowalla's proportions: a user for each 28 events and an item for each 21. It has no communities and its rows
are in random order, which is the worst case for the caches. The Python that runs this script needs NumPy.
"""

import argparse
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from pathlib import Path

import numpy as np
from compare import HERE, ratio_row, run, table_row

MILLION = 10**6
ROW_BYTES = 18  # As `write_pairs` writes them.


def power_law(rng: np.random.Generator, nodes: int, events: int) -> np.ndarray:
    """Each node once, and then the node of rank r in proportion to r^-0.6."""
    ranks = np.concatenate([np.arange(nodes), (nodes * rng.random(events - nodes) ** 2.5).astype(np.int64)])
    return rng.permutation(rng.permutation(nodes)[ranks])


def write_log(path: Path, events: int, users: int, items: int, hubs: bool) -> None:
    """With `hubs`, user 0 has every item and item 0 every user besides."""
    rng = np.random.default_rng(1)
    pairs = np.stack([power_law(rng, users, events), power_law(rng, items, events)], 1)
    if hubs:
        added = [np.outer(np.arange(items), [0, 1]), np.outer(np.arange(users), [1, 0])]
        pairs = rng.permutation(np.concatenate([pairs, *added]))
    write_pairs(path, pairs)


def write_pairs(path: Path, pairs: np.ndarray) -> None:
    text = np.empty((len(pairs), 2, 9), np.uint8)
    text[:, :, 8] = [ord(" "), ord("\n")]
    for place in reversed(range(8)):
        pairs, digits = np.divmod(pairs, 10)
        text[:, :, place] = digits + ord("0")
    text.tofile(path)


def tenfold(drrec: list[object], shared: list[object], rounds: int) -> None:
    """Times each command on 1 and on 10 million events, in turn. The new events are 1% more, of the same law."""
    times: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    with tempfile.TemporaryDirectory() as name:
        for millions in (1, 10):
            events, log = millions * MILLION, Path(name) / "all.txt"
            write_log(log, events + events // 100, events // 28, events // 21, hubs=False)
            text, cut = log.read_bytes(), events * ROW_BYTES
            (Path(name) / f"{millions}.txt").write_bytes(text[:cut])
            (Path(name) / f"{millions}.new").write_bytes(text[cut:])
        for _, millions in product(range(rounds), (1, 10)):
            old, new, walk, out = (Path(name) / f"{millions}.{end}" for end in ("txt", "new", "walk", "out"))
            jobs: dict[str, list[object]] = {
                "`train walk`": ["train", "walk", "--train", old, "--no-tune", "--out", walk],
                "`update` of it": ["update", walk, "--events", new, "--out", out],
                "`drift` of it": ["drift", walk, "--events", new],
                "A DR-GNN step": ["train", "drgnn", "--train", old, "--epochs", 9],
            }
            for label, words in jobs.items():
                start = time.perf_counter()
                report = run([*drrec, *words, *shared]).report
                times[label][millions].append(report.get("step_seconds") or time.perf_counter() - start)
    print(table_row("Work", "10 million events", "1 million", "Ratio", "Range"), "|---|--:|--:|--:|--:|", sep="\n")
    print(*(ratio_row(label, both[10], both[1]) for label, both in times.items()), sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--drrec", type=Path, default=HERE.parent / "build/bin/drrec", help="the program")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--millions", type=int, nargs="*", default=[1, 10, 30], help="log sizes, in millions of events")
    parser.add_argument("--tenfold", type=int, metavar="ROUNDS", help="only compare commands on 1 and 10 million")
    args = parser.parse_args()
    if args.tenfold:
        return tenfold([args.drrec.absolute()], ["--threads", args.threads, "--json", "--quiet"], args.tenfold)
    lines = [table_row("Training", "Events", "Users", "Items", "Step", "Peak memory"), "|---|--:|--:|--:|--:|--:|"]

    def measure(jobs: list[str], events: int, users: int, items: int, hubs: bool = False) -> None:
        with tempfile.TemporaryDirectory() as folder:
            log = Path(folder) / "log.txt"
            with ProcessPoolExecutor(1) as other:  # A child's peak memory starts from this process's.
                other.submit(write_log, log, events, users, items, hubs).result()
            for job in jobs:
                flags = ["--train", log, "--threads", args.threads, "--json", "--quiet"]
                done = run([args.drrec.absolute(), "train", *job.split(), *flags])
                counts = (f"{n:,}" for n in (events + (users + items if hubs else 0), users, items))
                measured = f"{1000 * done.report['step_seconds']:.2f} ms", f"{done.peak_megabytes:.0f} MB"
                lines.append(table_row(f"`{job}`" + (", with hubs" if hubs else ""), *counts, *measured))

    graph = ["drgnn --epochs 13"]  # Most of these steps have added edges. Adding them is not in the time.
    for events in (millions * MILLION for millions in args.millions):
        measure(graph, events, events // 28, events // 21)
    measure(graph, 10 * MILLION, MILLION, MILLION)
    measure(graph, 8 * MILLION, MILLION, MILLION, hubs=True)
    for items in (12_000, 368_000):
        measure(["desmil --epochs 1", "desmil --epochs 1 --item-optimizer adam"], 500_000, 50_000, items)
    print(*lines, sep="\n")


if __name__ == "__main__":
    main()
