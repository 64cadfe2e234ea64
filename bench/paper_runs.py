"""What the tables of papers.py share: runs of drrec that are kept, and a small search on validation data."""

import json
import signal
import statistics
import subprocess
import sys
import threading
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Report = dict[str, Any]
Settings = dict[str, object]  # By the flag's name. A switch has the value True.

# Training is interrupted after this long, which leaves time for a last validation within two minutes.
TRIAL_SECONDS = 115

# The papers' methods are run without the options by which the program saves time.
AS_PUBLISHED: dict[str, Settings] = {
    **{model: {"precision": "full", "shared-by": 1} for model in ("drgnn", "lightgcn", "mf")},
    **{model: {"item-optimizer": "adam"} for model in ("desmil", "comirec")},
    "ease": {"exact-items": 20000, "block": 2048},
}


@dataclass(frozen=True)
class Method:
    model: str
    fixed: Settings = field(default_factory=dict)
    # Each stage tries its changes on the best settings so far.
    stages: Sequence[Sequence[Settings]] = ()
    # The stages on a large set, which gets fewer trials. The default is the first stage alone.
    large_stages: Sequence[Sequence[Settings]] = ()
    seconds: float | None = TRIAL_SECONDS  # For each trial.


@dataclass(frozen=True)
class Result:
    settings: Settings
    tests: list[dict[str, float]]  # One for each seed.
    cut_short: bool = False  # Whether time ran out in the trial that chose the settings.

    def values(self, metric: str) -> list[float]:
        return [test[metric] for test in self.tests]

    def mean(self, metric: str) -> float:
        return statistics.mean(self.values(metric))

    def with_range(self, metric: str) -> str:
        least, most = min(self.values(metric)), max(self.values(metric))
        return figure(self.mean(metric)) + (f" ({figure(least)}–{figure(most)})" if least < most else "")


def figure(value: float | None) -> str:
    return "" if value is None else f"{value:.4f}".removeprefix("0")


def each(name: str, *values: object) -> list[Settings]:
    return [{name: value} for value in values]


def flags_of(settings: Settings) -> list[str]:
    return [f"--{name}" if value is True else f"--{name}={value}" for name, value in settings.items()]


def print_table(title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    print(f"\n{title}\n")
    for row in (header, ["---", *["--:"] * (len(header) - 1)], *rows):
        print("| " + " | ".join(row) + " |", flush=True)


def draw_band(axis: Any, xs: Sequence[float], seeds: Sequence[Sequence[float]], **style: object) -> None:
    """Plots the mean of the seeds at each x, and their range."""
    (line,) = axis.plot(xs, [statistics.mean(one) for one in seeds], **style)
    axis.fill_between(xs, [min(one) for one in seeds], [max(one) for one in seeds], alpha=0.2, color=line.get_color())


class Runner:
    """Runs drrec on one thread. A run whose report is in the folder `keep` is not repeated."""

    def __init__(self, drrec: Path, keep: Path, jobs: int, seeds: int) -> None:
        self.drrec, self.keep, self.seeds = drrec.absolute(), keep, seeds
        self.pool = ThreadPoolExecutor(jobs)
        self.splitting = threading.Lock()

    def call(self, arguments: Sequence[object], seconds: float | None = None) -> str:
        command = [str(part) for part in (self.drrec, *arguments)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
            expected = {0}
            try:
                output, errors = process.communicate(timeout=seconds)
            except subprocess.TimeoutExpired:
                process.send_signal(signal.SIGINT)
                expected.add(128 + signal.SIGINT)
                output, errors = process.communicate()
        if process.returncode not in expected:
            sys.exit(f"error: {' '.join(command)} ended with status {process.returncode}: {errors.strip()}")
        return output

    def train(
        self, label: str, files: Sequence[object], model: str, settings: Settings, seconds: float | None = None
    ) -> Report:
        """`label` stands for the files in the report's name. The report is empty if time ran out with no model."""
        flags = flags_of(dict(sorted((AS_PUBLISHED.get(model, {}) | settings).items())))
        kept = self.keep / (" ".join([label, model, *flags]) + ".json")
        if not kept.exists():
            print(kept.stem, file=sys.stderr, flush=True)
            output = self.call(["train", model, *files, *flags, "--threads=1", "--json", "--quiet"], seconds)
            partial = kept.with_suffix(".part")
            partial.write_text(output or "{}")
            partial.replace(kept)
        return json.loads(kept.read_text())

    def split(self, label: str, log: Path, shift: str) -> Path:
        """The folder that `drrec split` has written."""
        parts = self.keep / label
        with self.splitting:
            if not (parts / "done").exists():
                self.call(["split", log, "--shift", shift, "--out", parts])
                (parts / "done").touch()
        return parts

    def search(self, label: str, files: Sequence[object], method: Method, metric: str) -> tuple[Settings, Report]:
        """The settings of the trial that is best on the validation data, and its report."""
        trials: list[tuple[Settings, Report]] = []

        def best() -> tuple[Settings, Report]:
            finished = [trial for trial in trials if trial[1]]
            if not finished:
                sys.exit(f"error: {label}: no trial of {method.model} had a model after {method.seconds} s")
            return max(finished, key=lambda trial: trial[1]["valid"][metric])

        for stage in method.stages:
            start = best()[0] if trials else method.fixed
            for settings in (start | change for change in stage):
                trials.append((settings, self.train(label, files, method.model, settings, method.seconds)))
        return best()

    def test(
        self,
        label: str,
        files: Sequence[object],
        model: str,
        settings: Settings,
        seeds: int,
        seconds: float | None = None,
    ) -> Result:
        runs = [self.train(label, files, model, settings | {"seed": seed}, seconds) for seed in range(1, seeds + 1)]
        if not all(runs):
            sys.exit(f"error: {label}: a run of {model} had no model after {seconds} s")
        return Result(settings, [run["test"] for run in runs])


Cells = dict[str, dict[str, Future[Result]]]  # By the row's label, and then by the data set's name.
