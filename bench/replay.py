#!/usr/bin/env python3
"""Replays a shop's log day by day: recommend, score that day, then update. Prints the table of docs/production.md.

Three copies of each model run side by side: one is updated each day, one is trained from scratch, and one never
changes. A day's truth is what its customers bought for the first time, if they had bought anything before. A copy that
does not know a customer gives them the popular items.
"""

import argparse
import csv
import gzip
import json
import shlex
import shutil
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, timezone
from pathlib import Path
from statistics import fmean, median
from typing import Any

Event = tuple[str, str, str]  # User, item, and seconds since 1970.


@dataclass
class Program:
    path: Path
    threads: int

    def text(self, *words: object, given: str | None = None) -> str:
        command = [str(self.path), *map(str, words), "--threads", str(self.threads), "--quiet"]
        done = subprocess.run(command, input=given, capture_output=True, text=True)
        if done.returncode != 0:
            raise SystemExit(done.stderr)
        return done.stdout

    def json(self, *words: object, given: str | None = None) -> Any:
        return json.loads(self.text(*words, "--json", given=given))

    def top_ten(self, model: Path) -> dict[str, set[str]]:
        lists = self.json("recommend", model, "--all", "--k", 10)["lists"]
        return {one["user"]: {entry["item"] for entry in one["items"]} for one in lists}


def read_days(paths: list[Path]) -> dict[date, list[Event]]:
    days: dict[date, list[Event]] = defaultdict(list)
    for path in paths:
        with gzip.open(path, "rt") as rows:
            for row in csv.DictReader(rows, delimiter="\t"):
                day = datetime.fromtimestamp(int(row["timestamp"]), timezone.utc).date()
                days[day].append((row["user"], row["item"], row["timestamp"]))
    return dict(sorted(days.items()))


def write_events(path: Path, events: list[Event]) -> Path:
    path.write_text("user\titem\ttimestamp\n" + "".join("\t".join(event) + "\n" for event in events))
    return path


def replaced(before: dict[str, set[str]], after: dict[str, set[str]], active: set[str]) -> float:
    return fmean(len(old - after[user]) / len(old) for user, old in before.items() if user not in active)


@dataclass
class Tally:
    """What each day gave. `ndcg` has each copy's sum over the day's customers."""

    customers: list[int] = field(default_factory=list)
    ndcg: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    seconds: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    replaced: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    new_item_ranks: list[int] = field(default_factory=list)  # For a history of what its first buyer last bought.
    with_similar: int = 0


class Replay:
    def __init__(self, drrec: Program, folder: Path, past: list[Event], model: str, budget: str) -> None:
        """Chooses the settings and the number of epochs on the past alone. Retraining then repeats them."""
        self.drrec, self.folder, self.past, self.tally = drrec, folder, list(past), Tally()
        self.files = {copy: folder / copy for copy in ("never", "updated", "retrained")}
        log = write_events(folder / "past.tsv", past)
        if model == "auto":
            drrec.json("auto", log, "--shift", "timeline", "--budget", budget, "--out", folder / "auto")
            self.recipe: list[object] = ["--config", folder / "auto/config.json"]
            shutil.copy(folder / "auto/model.safetensors", self.files["never"])
        else:
            self.recipe = [*shlex.split(model), "--train", log]
            first = drrec.json("train", *self.recipe, "--shift", "timeline", "--out", self.files["never"])
            self.recipe += ["--epochs", first["best_epoch"]] if first["best_epoch"] > 0 else []
        for copy in ("updated", "retrained"):
            shutil.copy(self.files["never"], self.files[copy])

    def score(self, events: list[Event]) -> None:
        known, bought = {event[0] for event in self.past}, {event[:2] for event in self.past}
        truth = [event for event in events if event[0] in known and event[:2] not in bought]
        users = sorted({event[0] for event in truth})
        test = write_events(self.folder / "truth.tsv", truth)
        self.tally.customers.append(len(users))
        for copy, file in self.files.items():
            lists = self.drrec.text("recommend", file, "--popular-for-unknown", "--user", *users)
            metrics = self.drrec.json("evaluate", "--lists", "-", "--test", test, given=lists)["test"]
            self.tally.ndcg[copy].append(metrics["ndcg@20"] * len(users))

    def change(self, copy: str, command: list[object], active: set[str]) -> None:
        before = self.drrec.top_ten(self.files[copy])
        self.tally.seconds[copy].append(self.drrec.json(*command, "--out", self.files[copy])["total_seconds"])
        self.tally.replaced[copy].append(replaced(before, self.drrec.top_ten(self.files[copy]), active))

    def update(self, events: list[Event], flags: list[str]) -> None:
        file, day = self.files["updated"], write_events(self.folder / "day.tsv", events)
        self.change("updated", ["update", file, "--events", day, *flags], {event[0] for event in events})
        for item in sorted({event[1] for event in events} - {event[1] for event in self.past}):
            buyer = next(event[0] for event in events if event[1] == item)
            others = [event[1] for event in self.past + events if event[0] == buyer and event[1] != item][-20:]
            listed = self.drrec.json("recommend", file, "--k", 10**6, "--history", *others or "?")["lists"][0]["items"]
            self.tally.new_item_ranks.append(1 + [entry["item"] for entry in listed].index(item))
            self.tally.with_similar += bool(self.drrec.json("similar", file, "--item", item)["lists"][0]["items"])
        self.past += events

    def retrain(self, active: set[str]) -> None:
        write_events(self.folder / "past.tsv", self.past)
        self.change("retrained", ["train", *self.recipe], active)


def table_row(model: str, every: int, tally: Tally) -> str:
    ndcg = {copy: sum(sums) / sum(tally.customers) for copy, sums in tally.ndcg.items()}
    # On these days, the retrained copy is as fresh as the updated one.
    updated, retrained = (sum(tally.ndcg[copy][every::every]) for copy in ("updated", "retrained"))
    cells = [f"`{model}`", str(every), *(f"{ndcg[copy]:.4f}" for copy in ("updated", "retrained", "never"))]
    cells += [f"{updated / retrained:.0%}" if retrained else "-"]
    cells += [f"{median(tally.seconds[copy]):.2f}" if tally.seconds[copy] else "-" for copy in ("updated", "retrained")]
    cells += [f"{fmean(tally.replaced['updated']):.1%} ({max(tally.replaced['updated']):.1%})"]
    cells += [f"{fmean(tally.replaced['retrained']):.0%}" if tally.replaced["retrained"] else "-"]
    cells += [f"{median(tally.new_item_ranks):.0f}", f"{tally.with_similar} of {len(tally.new_item_ranks)}"]
    return "| " + " | ".join(cells) + " |"


def by_week(tally: Tally, weeks: list[int]) -> str:
    """The updated copy's NDCG in each week. `weeks` has each day's."""

    def total(values: Sequence[float], week: int) -> float:
        return sum(value for value, own in zip(values, weeks, strict=True) if own == week)

    means = (total(tally.ndcg["updated"], week) / total(tally.customers, week) for week in sorted(set(weeks)))
    return ", ".join(f"{mean:.4f}" for mean in means)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="a folder with train.tsv.gz and test.tsv.gz")
    parser.add_argument("models", nargs="+", help="auto, or a model and its flags, such as 'drgnn --dim 64'")
    parser.add_argument("--since", type=date.fromisoformat, default=date(2011, 11, 1), help="the first day to replay")
    parser.add_argument("--until", type=date.fromisoformat, default=date(2011, 12, 1), help="the day after the last")
    parser.add_argument("--retrain-every", type=int, default=1, help="in days with sales")
    parser.add_argument("--update-flags", type=shlex.split, default=[])
    parser.add_argument("--budget", default="2m", help="for auto")
    parser.add_argument("--drrec", type=Path, default=Path("build/bin/drrec"))
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()
    days = read_days([args.data / "train.tsv.gz", args.data / "test.tsv.gz"])
    past = [event for day, events in days.items() if day < args.since for event in events]
    month = [events for day, events in days.items() if args.since <= day < args.until]
    length = (args.until - args.since).days  # The last week takes any days that are left over.
    weeks = [min((day - args.since).days, max(length - 7, 0)) // 7 for day in days if args.since <= day < args.until]
    print(
        "| Model | Days between retrainings | Updated | Retrained | Never updated | Updated / just retrained "
        "| Update, s | Retraining, s | Replaced by an update (most) | By retraining "
        "| A new product's rank | Those with similar items | Updated, by week |"
    )
    print("|---" + "|--:" * 12 + "|")
    for model in args.models:
        with tempfile.TemporaryDirectory() as folder:
            replay = Replay(Program(args.drrec, args.threads), Path(folder), past, model, args.budget)
            for done, events in enumerate(month, 1):
                replay.score(events)
                replay.update(events, args.update_flags)
                if done % args.retrain_every == 0 and done < len(month):
                    replay.retrain({event[0] for day in month[done - args.retrain_every : done] for event in day})
            print(table_row(model, args.retrain_every, replay.tally), by_week(replay.tally, weeks), "|", flush=True)


if __name__ == "__main__":
    main()
