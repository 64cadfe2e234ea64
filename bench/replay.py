#!/usr/bin/env python3
"""Replays a shop's month day by day, and prints the table of docs/production.md.

`drrec backtest --update` scores a model that is updated each day. It compares that with the lists of two more copies:
one that is trained from scratch from time to time, and one that never changes. This script makes those lists, and
measures what a backtest does not: the time of an update, how much it changes the lists, and what new products get.
"""

import argparse
import csv
import gzip
import json
import shutil
import subprocess
import tempfile
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta, timezone
from pathlib import Path
from statistics import fmean, median
from typing import Any

Event = tuple[str, str, str]  # User, item, and seconds since 1970.


@dataclass
class Program:
    path: Path
    threads: int

    def json(self, *words: object) -> Any:
        command = [str(self.path), *map(str, words), "--threads", str(self.threads), "--quiet", "--json"]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode != 0:
            raise SystemExit(done.stderr)
        return json.loads(done.stdout)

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
    """What each day gave, for each copy."""

    seconds: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    replaced: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    lists: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # Rows for `--against`.
    new_item_ranks: list[int] = field(default_factory=list)  # For a history of what its first buyer last bought.
    with_similar: int = 0


class Replay:
    def __init__(self, drrec: Program, folder: Path, past: list[Event], model: str, budget: str) -> None:
        """Chooses the settings and the number of epochs on the past alone. Retraining then repeats them."""
        self.drrec, self.folder, self.past, self.tally = drrec, folder, list(past), Tally()
        self.files = {copy: folder / copy for copy in ("never", "updated", "retrained")}
        self.config, log = folder / "config.json", write_events(folder / "past.tsv", past)
        if model == "auto":
            drrec.json("auto", log, "--budget", budget, "--out", folder)
            shutil.copy(folder / "model.safetensors", self.files["never"])
        else:
            first = drrec.json("train", model, "--train", log, "--out", self.files["never"])
            self.config.write_text(json.dumps({"model": model, "train": str(log), **first["chosen"]}))
        for copy in ("updated", "retrained"):
            shutil.copy(self.files["never"], self.files[copy])

    def recommend(self, day: date, users: set[str]) -> None:
        """The lists are long, since the backtest takes out what was bought after a copy was trained."""
        for copy in ("retrained", "never"):
            command = ["recommend", self.files[copy], "--k", 300, "--popular-for-unknown", "--user", *sorted(users)]
            for one in self.drrec.json(*command)["lists"]:
                ranked = enumerate(one["items"], 1)
                self.tally.lists[copy] += [f"{one['user']}\t{rank}\t{entry['item']}\t{day}" for rank, entry in ranked]

    def change(self, copy: str, command: list[object], active: set[str]) -> None:
        before = self.drrec.top_ten(self.files[copy])
        self.tally.seconds[copy].append(self.drrec.json(*command, "--out", self.files[copy])["total_seconds"])
        self.tally.replaced[copy].append(replaced(before, self.drrec.top_ten(self.files[copy]), active))

    def update(self, events: list[Event]) -> None:
        file, day = self.files["updated"], write_events(self.folder / "day.tsv", events)
        self.change("updated", ["update", file, "--events", day], {event[0] for event in events})
        for item in sorted({event[1] for event in events} - {event[1] for event in self.past}):
            buyer = next(event[0] for event in events if event[1] == item)
            others = [event[1] for event in self.past + events if event[0] == buyer and event[1] != item][-20:]
            listed = self.drrec.json("recommend", file, "--k", 10**6, "--history", *others or "?")["lists"][0]["items"]
            self.tally.new_item_ranks.append(1 + [entry["item"] for entry in listed].index(item))
            self.tally.with_similar += bool(self.drrec.json("similar", file, "--item", item)["lists"][0]["items"])
        self.past += events

    def retrain(self, active: set[str]) -> None:
        write_events(self.folder / "past.tsv", self.past)
        self.change("retrained", ["train", "--config", self.config], active)

    def backtest(self, since: date, until: date) -> list[Any]:
        """Returns the days that had customers."""
        command: list[object] = ["backtest", write_events(self.folder / "all.tsv", self.past), "--update"]
        command += ["--model-config", self.config, "--period", "1d", "--periods", (until - since).days]
        command += ["--until", until]
        for copy, rows in self.tally.lists.items():
            (self.folder / f"{copy}.tsv").write_text("\n".join(["user\trank\titem\ttime", *rows]))
            command += ["--against", f"{copy}={self.folder / copy}.tsv"]
        return [day for day in self.drrec.json(*command)["periods"] if day["users"] > 0]


def ndcg(days: list[Any], place: int) -> float:
    """Over the known customers of these days, for one of the backtest's contenders."""
    scores = [list(day["models"].values())[place] for day in days]
    customers = [one["users"] - one["new_users"] for one in scores]
    sums = (count * one.get("known_ndcg@20", one["ndcg@20"]) for count, one in zip(customers, scores, strict=True))
    return float(sum(sums) / sum(customers))


def table_row(model: str, every: int, tally: Tally, days: list[Any]) -> str:
    updated, best_sellers, retrained, never = range(4)
    cells = [f"`{model}`", str(every), *(f"{ndcg(days, one):.4f}" for one in (updated, retrained, never, best_sellers))]
    fresh = days[every::every]  # On these days, the retrained copy is as fresh as the updated one.
    cells += [f"{ndcg(fresh, updated) / ndcg(fresh, retrained):.0%}" if fresh else "-"]
    cells += [f"{median(tally.seconds[copy]):.2f}" if tally.seconds[copy] else "-" for copy in ("updated", "retrained")]
    cells += [f"{fmean(tally.replaced['updated']):.1%} ({max(tally.replaced['updated']):.1%})"]
    cells += [f"{fmean(tally.replaced['retrained']):.0%}" if tally.replaced["retrained"] else "-"]
    cells += [f"{median(tally.new_item_ranks):.0f}", f"{tally.with_similar} of {len(tally.new_item_ranks)}"]
    weeks: dict[int, list[Any]] = defaultdict(list)
    dates = [date.fromisoformat(day["start"][:10]) for day in days]
    for day, own in zip(days, dates, strict=True):  # The last week takes any days that are left over.
        weeks[max(min(own, dates[-1] - timedelta(6)) - dates[0], timedelta()).days // 7].append(day)
    cells += [", ".join(f"{ndcg(week, updated):.4f}" for week in weeks.values())]
    return "| " + " | ".join(cells) + " |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="a folder with train.tsv.gz and test.tsv.gz")
    parser.add_argument("models", nargs="+", help="auto, or the name of a model")
    parser.add_argument("--since", type=date.fromisoformat, default=date(2011, 11, 1), help="the first day to replay")
    parser.add_argument("--until", type=date.fromisoformat, default=date(2011, 12, 1), help="the day after the last")
    parser.add_argument("--retrain-every", type=int, default=1, help="in days with sales")
    parser.add_argument("--budget", default="2m", help="for auto")
    parser.add_argument("--drrec", type=Path, default=Path("build/bin/drrec"))
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()
    days = read_days([args.data / "train.tsv.gz", args.data / "test.tsv.gz"])
    past = [event for day, events in days.items() if day < args.since for event in events]
    month = {day: events for day, events in days.items() if args.since <= day < args.until}
    print(
        "| Model | Days between retrainings | Updated | Retrained | Never updated | Best sellers "
        "| Updated / just retrained | Update, s | Retraining, s | Replaced by an update (most) "
        "| By retraining | A new product's rank | Those with similar items | Updated, by week |"
    )
    print("|---" + "|--:" * 13 + "|")
    for model in args.models:
        with tempfile.TemporaryDirectory() as folder:
            replay = Replay(Program(args.drrec, args.threads), Path(folder), past, model, args.budget)
            active: set[str] = set()
            for done, (day, events) in enumerate(month.items(), 1):
                users = {event[0] for event in events}
                replay.recommend(day, users)
                replay.update(events)
                active |= users
                if done % args.retrain_every == 0 and done < len(month):
                    replay.retrain(active)
                    active = set()
            scored = replay.backtest(args.since, args.until)
            print(table_row(model, args.retrain_every, replay.tally, scored), flush=True)


if __name__ == "__main__":
    main()
