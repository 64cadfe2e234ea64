"""The tables and curves of DESMIL's paper (Liu et al., arXiv 2304.05615), and the checks of our own."""

import math
import statistics
from concurrent.futures import Future
from dataclasses import replace
from pathlib import Path

from paper_runs import TRIAL_SECONDS, Method, Report, Result, Runner, Settings, each, figure, flags_of, print_table

RECALL = "recall@50"
METRICS = [f"{name}@{k}" for name in ("recall", "ndcg", "hit") for k in (20, 50)]
LENGTHS = "--k=20,50"
STOPPING: Settings = {"patience": 3}

# Recall@50 in ten-thousandths, from the paper's tables I to III: split by user group, and at random.
PUBLISHED_SETS = ["Book", "Movies", "CDs"]
PUBLISHED: dict[str, list[tuple[int, ...]]] = {
    "GRU4Rec": [(584, 1408, 588), (650, 1766, 607)],
    "SASRec": [(678, 1501, 880), (778, 1827, 852)],
    "MIND": [(710, 1618, 992), (764, 1955, 1032)],
    "ComiRec-SA": [(796, 1657, 1026), (935, 1887, 1123)],
    "SINE": [(756, 1668, 1018), (872, 1930, 1093)],
    "MGNM": [(735, 1717, 1020), (964, 1914, 1132)],
    "CauseRec": [(771, 1733, 1050), (936, 1924, 1112)],
    "DESMIL": [(1089, 1865, 1141), (1106, 2090, 1209)],
    "ComiRec-SA + PW": [(863, 1716, 1025), ()],
    "MGNM + PW": [(814, 1754, 1033), ()],
}


def sequence_method(model: str, own: list[Settings], fixed: Settings | None = None) -> Method:
    """Two trials are for a method's own options, and two change the dropout of the better one."""
    return Method(model, STOPPING | (fixed or {}), [own, each("dropout", 0.1, 0.5)])


INTERESTS = each("interests", 2, 4)
METHODS = {
    "GRU4Rec": sequence_method("gru4rec", each("lr", 5e-3, 1e-2)),
    "SASRec": sequence_method("sasrec", each("blocks", 1, 2)),
    "MIND": sequence_method("mind", INTERESTS),
    "ComiRec-SA": sequence_method("comirec", INTERESTS),
    "SINE": sequence_method("sine", INTERESTS),
    "MGNM": sequence_method("mgnm", each("levels", 1, 2)),
    "GRU with IPS": sequence_method("gru-ips", each("clip", 0.8, 0.95)),
    "CauseRec": sequence_method("causerec", each("contrast", 0.1, 1)),
    "DESMIL": sequence_method("desmil", each("lambda", 1, 10), {"interests": 2}),
    "ComiRec-SA, one interest": sequence_method("comirec", each("tau", 0.1, 0.14), {"interests": 1}),
}
PERMUTATION_WEIGHTED = {
    "ComiRec-SA + PW": sequence_method("comirec-pw", each("odds-power", 0.1, 1)),
    "MGNM + PW": sequence_method("mgnm-pw", each("odds-power", 0.1, 1), {"levels": 1}),
    "DESMIL": METHODS["DESMIL"],
}
FAMILY: Settings = {"family": "sequence"}
SIMPLE = {
    "Walk": Method("walk", FAMILY, [each("damping", 0.3, 0.6), each("recency", 1, 2)]),
    "Popularity": Method("popularity", FAMILY, [[{}]]),
}

MAX: Settings = {"max-over-interests": True}
INTEREST_STUDY: dict[str, Settings] = {
    "One interest": {"interests": 1, "tau": 0.1},
    "Two": {"interests": 2},
    "Four": {"interests": 4},
    "Four, variance penalty": {"interests": 4, "variance-penalty": 10},
    "Four, variance penalty and hard negatives": {"interests": 4, "variance-penalty": 10, "hard-negatives": 0.1},
    "Four, max over interests": {"interests": 4} | MAX,
    "Four, max over interests and variance penalty": {"interests": 4, "variance-penalty": 3} | MAX,
}

BASES = [INTEREST_STUDY["Two"], INTEREST_STUDY["Four, max over interests and variance penalty"]]
WEIGHTINGS: list[Settings] = [
    {"lambda": 1},
    {"lambda": 10},
    {"lambda": 10, "mean-one": True},
    {"lambda": 0, "group-dro": 0.5},
    {"lambda": 0, "group-dro": 2},
]
PAIRED_SEEDS, T_QUANTILE = 5, 2.776  # Student's t, for a 95% interval from that many pairs.

RECIPES = {
    "ComiRec-SA, tuned": Method("comirec"),
    "DESMIL, tuned": Method("desmil"),
    "ComiRec-SA, paper": Method("comirec", {"recipe": "paper"}),
    "DESMIL, paper": Method("desmil", {"recipe": "paper"}),
    **{f"DESMIL, paper, lambda {step}": Method("desmil", {"recipe": "paper", "lambda": step}) for step in (0.1, 10)},
}
# A step this small moves no weight, but the HSIC is computed.
CURVES = {"ComiRec-SA": 1e-30, "DESMIL": 1}

FULL_SOFTMAX: Settings = {"negatives": 0, "scoring": "dot", "history-length": 50, "batch": 128} | STOPPING


def files_in(folder: Path, suffix: str) -> list[object]:
    return [part for name in ("train", "valid", "test") for part in (f"--{name}", folder / f"{name}.{suffix}")]


class SequenceSet:
    """A folder with train.txt, valid.txt and test.txt."""

    def __init__(self, runner: Runner, folder: Path) -> None:
        self.runner, self.folder, self.name = runner, folder, folder.name
        self.shifted = "user-group" in self.name
        self.files = [*files_in(folder, "txt"), LENGTHS]

    def tuned(self, method: Method) -> Result:
        """The search reads the validation results alone. Its best trial is also the run of seed 1."""
        trials = replace(method, fixed=method.fixed | {"seed": 1})
        best, report = self.runner.search(self.name, self.files, trials, RECALL)
        del best["seed"]
        seeds = 1 if method in SIMPLE.values() else self.runner.seeds
        result = self.runner.test(self.name, self.files, method.model, best, seeds, method.seconds)
        return replace(result, cut_short=report["stopped_by"] == "callback")

    def start(self, model: str, settings: Settings, seeds: int | None = None) -> Future[Result]:
        runner = self.runner
        return runner.pool.submit(runner.test, self.name, self.files, model, settings, seeds or runner.seeds)


def print_with_published(title: str, s: SequenceSet, runs: dict[str, Future[Result]]) -> None:
    def row(label: str, result: Result) -> list[str]:
        ours = [result.with_range(metric) if metric == RECALL else figure(result.mean(metric)) for metric in METRICS]
        paper = PUBLISHED.get(label, [(), ()])[not s.shifted]
        theirs = [figure(value / 1e4) for value in paper] or [""] * len(PUBLISHED_SETS)
        return [label, *ours, *theirs, " ".join(flags_of(result.settings)) + ", cut short" * result.cut_short]

    header = ["Model", *METRICS, *(f"Published {RECALL}, {name}" for name in PUBLISHED_SETS), "Settings"]
    print_table(f"{title}, `{s.name}`", header, [row(label, run.result()) for label, run in runs.items()])


def print_recall(title: str, sets: list[SequenceSet], cells: dict[str, list[Future[Result]]]) -> None:
    rows = [[label, *(run.result().with_range(RECALL) for run in runs)] for label, runs in cells.items()]
    if sets:
        print_table(f"{title}, Recall@50", ["Model", *(s.name for s in sets)], rows)


def comparison(sets: list[SequenceSet]) -> None:
    def start(s: SequenceSet) -> dict[str, Future[Result]]:
        methods = METHODS | (PERMUTATION_WEIGHTED if s.shifted else {}) | SIMPLE
        return {label: s.runner.pool.submit(s.tuned, method) for label, method in methods.items()}

    for s, runs in [(s, start(s)) for s in sorted(sets, key=lambda s: not s.shifted)]:
        title = "Table I: split by user group" if s.shifted else "Table III: split at random"
        print_with_published(title, s, {label: runs[label] for label in METHODS | SIMPLE})
        if s.shifted:
            weighted = {label: runs[label] for label in PERMUTATION_WEIGHTED}
            print_with_published("Table II: permutation weighting", s, weighted)


def interests(sets: list[SequenceSet]) -> None:
    sets = [s for s in sets if s.shifted]
    cells = {label: [s.start("comirec", STOPPING | own) for s in sets] for label, own in INTEREST_STUDY.items()}
    print_recall("ComiRec-SA by its interests", sets, cells)


def recipes(sets: list[SequenceSet]) -> None:
    cells = {label: [s.start(m.model, m.fixed) for s in sets] for label, m in RECIPES.items()}
    print_recall("Default settings", sets, cells)


def paired_gain(plain: Result, weighted: Result) -> str:
    gains = [(b - a) / plain.mean(RECALL) for a, b in zip(plain.values(RECALL), weighted.values(RECALL))]
    mean, margin = statistics.mean(gains), T_QUANTILE * statistics.stdev(gains) / math.sqrt(len(gains))
    return f"{mean:+.1%} ({mean - margin:+.1%} to {mean + margin:+.1%})"


def weights(sets: list[SequenceSet]) -> None:
    """The validation users are of the training group. So the weights are chosen on a shift within the training data."""
    rows = []
    for s in (s for s in sets if s.shifted):
        runner = s.runner
        parts = runner.split(s.name, s.folder / "train.txt", "user-group")
        inner = ["--train", parts / "train.tsv", "--valid", parts / "test.tsv", LENGTHS]
        methods = [Method("desmil", STOPPING | base, [WEIGHTINGS]) for base in BASES]
        searches = [runner.pool.submit(runner.search, f"{s.name} inner", inner, method, RECALL) for method in methods]
        pairs = [(BASES[0], STOPPING | BASES[0] | WEIGHTINGS[0])]  # The paper's rule, with no search.
        pairs += [(base, search.result()[0]) for base, search in zip(BASES, searches)]
        for base, chosen in pairs:
            runs = s.start("comirec", STOPPING | base, PAIRED_SEEDS), s.start("desmil", chosen, PAIRED_SEEDS)
            plain, weighted = (run.result() for run in runs)
            results = [plain.with_range(RECALL), weighted.with_range(RECALL), paired_gain(plain, weighted)]
            rows.append([s.name, " ".join(flags_of(chosen)), *results])
    if rows:
        header = ["Data", "Settings", "No weights", "With them", "Gain (95% interval)"]
        print_table(f"Sample weights, Recall@50 over {PAIRED_SEEDS} seeds", header, rows)


def curves(sets: list[SequenceSet], plot: Path) -> None:
    """The paper's figure 7, under each recipe."""

    def start(s: SequenceSet, recipe: str, step: float) -> Future[Report]:
        settings: Settings = {"recipe": recipe, "lambda": step, "epochs": 20, "patience": 20}
        return s.runner.pool.submit(s.runner.train, s.name, s.files, "desmil", settings, TRIAL_SECONDS)

    columns = {
        f"{s.name}\n{recipe} recipe": {label: start(s, recipe, step) for label, step in CURVES.items()}
        for s in sets
        for recipe in ("paper", "tuned")
        if s.shifted
    }
    if not columns:
        return
    import matplotlib.pyplot as plt  # Only the parts that draw need it.

    size = (2.9 * len(columns), 4.8)
    picture, axes = plt.subplots(2, len(columns), figsize=size, sharex="col", squeeze=False, layout="constrained")
    for (title, runs), (top, bottom) in zip(columns.items(), axes.T):
        for (label, run), style in zip(runs.items(), ("-", "--")):
            history = run.result()["history"]
            epochs = [epoch["epoch"] for epoch in history]
            top.plot(epochs, [epoch["hsic"] for epoch in history], style, label=label)
            bottom.plot(epochs, [epoch["valid"] for epoch in history], style)
        top.set_title(title, parse_math=False, fontsize="medium")
        bottom.set_xlabel("Epoch")
    axes[0, 0].set_ylabel("Training HSIC")
    axes[1, 0].set_ylabel("Validation Recall@50")
    axes[0, 0].legend()
    picture.savefig(plot)
    print(f"\nThe curves are drawn in {plot}.")


def leave_one_out(runner: Runner, logs: list[Path]) -> None:
    """SASRec with the softmax over all items, measured as in most papers on sequence models."""
    runs = {}
    for log in logs:
        parts = runner.split(log.stem, log, "leave-one-out")
        files = [*files_in(parts, "tsv"), "--valid-in-history", "--k=10"]
        runs[log.name] = runner.pool.submit(runner.test, log.stem, files, "sasrec", FULL_SOFTMAX, runner.seeds)
    rows = [[name, *map(run.result().with_range, ("ndcg@10", "hit@10"))] for name, run in runs.items()]
    if rows:
        print_table("SASRec, leaving one out", ["Data", "NDCG@10", "Hit rate@10"], rows)
