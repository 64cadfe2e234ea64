#!/usr/bin/env python3
"""Checks `drrec drift` and `drrec explain` on a shop's log, for docs/production.md."""

import argparse
import random
import tempfile
from collections import defaultdict
from datetime import date
from pathlib import Path
from statistics import fmean

from replay import Event, Program, read_days, write_events


def drift(drrec: Program, folder: Path, old: list[Event], new: list[Event]) -> dict[str, float]:
    """The verdict depends on a model's events and not on what it learned, so the quickest model will do."""
    drrec.json("train", "popularity", "--train", write_events(folder / "old.tsv", old), "--out", folder / "model")
    return dict(drrec.json("drift", folder / "model", "--events", write_events(folder / "new.tsv", new)))


def false_alarms(drrec: Program, folder: Path, events: list[Event], splits: int) -> None:
    for unit, key in (("event", lambda e: e), ("basket", lambda e: (e[0], e[2])), ("customer", lambda e: e[0])):
        alarms = 0
        for seed in range(splits):
            rng = random.Random(seed)
            share = rng.choice([0.01, 0.05, 0.2])
            is_new = {one: rng.random() < share for one in dict.fromkeys(map(key, events))}
            old, new = ([event for event in events if is_new[key(event)] == side] for side in (False, True))
            alarms += bool(drift(drrec, folder, old, new)["drifted"])
        print(f"random splits by {unit}: {alarms} alarms in {splits}", flush=True)


def faithfulness(drrec: Program, model: Path, histories: list[list[str]]) -> str:
    """What the best item's score loses without its top contributor, and without a random other item."""
    rng = random.Random(1)
    losses = []
    for history in histories:
        item = drrec.json("recommend", model, "--k", 1, "--history", *history)["lists"][0]["items"][0]["item"]
        whole = drrec.json("explain", model, "--item", item, "--history", *history)
        top = whole["because"][0]["item"]
        rests = ([one for one in history if one != out] for out in (top, rng.choice(sorted(set(history) - {top}))))
        scores = (drrec.json("explain", model, "--item", item, "--history", *rest)["score"] for rest in rests)
        losses.append([whole["score"] - score for score in scores])
    return "{:.4g} without the top one, {:.4g} without another".format(*map(fmean, zip(*losses)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with train.tsv.gz and test.tsv.gz")
    parser.add_argument("--splits", type=int, default=100)
    parser.add_argument("--customers", type=int, default=100, help="for the explanations")
    parser.add_argument("--drrec", type=Path, default=Path("build/bin/drrec"))
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()
    drrec = Program(args.drrec, args.threads)
    days = read_days([args.data / "train.tsv.gz", args.data / "test.tsv.gz"])
    to_june = [event for day, events in days.items() if day < date(2011, 7, 1) for event in events]
    november = [event for day, events in days.items() if (day.year, day.month) == (2011, 11) for event in events]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        found = drift(drrec, folder, to_june, november)
        print("November against June:", {key: found[key] for key in ("drifted", "total_variation", "by_chance")})
        false_alarms(drrec, folder, to_june, args.splits)
        items = defaultdict(list)
        for user, item, _ in to_june:
            items[user].append(item)
        histories = [history[-20:] for history in items.values() if len(set(history[-20:])) >= 5]
        histories = random.Random(1).sample(histories, args.customers)
        log = write_events(folder / "old.tsv", to_june)
        blend = ["blend", "--parts", "walk weight=1 + drgnn epochs=100 weight=0.3"]
        for model in (["drgnn", "--epochs", "100"], ["desmil", "--epochs", "4"], ["walk"], ["ease"], blend):
            drrec.json("train", *model, "--no-tune", "--train", log, "--out", folder / "model")
            print(f"{model[0]}: the score falls by", faithfulness(drrec, folder / "model", histories), flush=True)


if __name__ == "__main__":
    main()
