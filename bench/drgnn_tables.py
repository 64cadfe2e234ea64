"""The tables and the study of DR-GNN's paper (Wang et al., arXiv 2402.12994), and two checks of our own."""

from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from pathlib import Path

from paper_runs import Cells, Method, Result, Runner, Settings, draw_band, each, figure, flags_of, print_table

NDCG = "ndcg@20"
METRICS = {"NDCG": NDCG, "Precision": "precision@20", "Recall": "recall@20"}
STANDARD = "gowalla-standard"
TABLES = {
    "Table 1: popularity shift": ["gowalla-popularity", "beauty-popularity"],
    "Table 2: temporal shift": ["food-temporal"],
    "Table 3: exposure shift": ["coat-exposure"],
}

# NDCG@20, Precision@20 and Recall@20 in ten-thousandths, from the paper's tables 1 to 4.
PUBLISHED = {
    "LightGCN": {"gowalla": (369, 170, 563), "food": (429, 168, 585), "coat": (802, 243, 1576)},
    "LightGCL": {"gowalla": (380, 177, 593), "food": (421, 165, 574), "coat": (839, 243, 1577)},
    "SGL": {"gowalla": (381, 173, 595), "food": (401, 159, 553), "coat": (839, 245, 1631)},
    "InvCF": {"gowalla": (399, 181, 636), "food": (411, 161, 557), "coat": (842, 241, 1668)},
    "BOD": {"gowalla": (361, 169, 556), "food": (436, 170, 592), "coat": (817, 219, 1542)},
    "APDA": {"gowalla": (367, 168, 579), "food": (400, 161, 554), "coat": (821, 243, 1706)},
    "GAT": {"gowalla": (227, 104, 334), "food": (316, 131, 464), "coat": (836, 243, 1633)},
    "GraphDA": {"gowalla": (341, 166, 570), "food": (411, 161, 580), "coat": (847, 245, 1641)},
    "DR-GNN": {"gowalla": (517, 238, 774), "food": (440, 172, 592), "coat": (874, 255, 1744)},
    "DR-GNN without DRO": {"gowalla": (391, 174, 583)},
    "DR-GNN without GEA": {"gowalla": (494, 231, 761)},
}

# The first three trials are for a method's own options, and the other three regularise the best of them.
# A large set needs less L2 than the default. It gets the first two trials, and then one with less.
REGULARISED: list[Settings] = [{"l2": 0.01}, {"l2": 0.003, "lr": 0.02}, {"l2": 0.03, "lr": 0.02}]


def graph_method(model: str, own: list[Settings], fixed: Settings | None = None) -> Method:
    return Method(model, {"dim": 32} | (fixed or {}), [own, REGULARISED], [own[:2], each("l2", 1e-5)])


ALPHAS = each("alpha", 0.03, 0.1, 0.5)
METHODS = {
    "LightGCN": graph_method("lightgcn", each("l2", 1e-4, 1e-3, 1e-5)),
    "LightGCL": graph_method("lightgcl", each("contrast", 0.03, 0.1, 0.01)),
    "SGL": graph_method("sgl", each("contrast", 0.01, 0.03, 0.003)),
    "XSimGCL": graph_method("xsimgcl", each("contrast", 0.1, 0.3, 0.03)),
    "InvCF": graph_method("invcf", each("augmentation", 0.01, 0.1, 1)),
    "BOD": graph_method("bod", each("uniformity", 4, 1, 0.1), {"eval-every": 2}),  # An epoch may have many steps.
    "APDA": graph_method("apda", [{}, {"weighting": "linear"}, {"sharpness": 0.03}], {"layers": 2}),
    "GAT": graph_method("gat", each("layers", 1, 3, 2)),
    "GraphDA": graph_method("graphda", [{}, {"links": 30, "peers": 0}, {"teacher-epochs": 30}]),
    "DR-GNN": graph_method("drgnn", ALPHAS),
}
SIMPLE = {
    "EASE": Method("ease", {}, [each("damping", 0, 0.4, 0.8), each("l2", 30, 1000, 5000)]),
    "Walk": Method("walk", {}, [each("damping", 0, 0.4, 0.8), each("history-damping", 0, 0.25, 1)]),
    "Popularity": Method("popularity", {}, [[{}]]),
}
ABLATIONS = {
    "LightGCN": METHODS["LightGCN"],
    "DR-GNN without DRO": graph_method("drgnn", each("gamma", 0.1, 0.3, 0.5), {"no-dro": True}),
    "DR-GNN without GEA": graph_method("drgnn", ALPHAS, {"gamma": 0}),
    "DR-GNN": METHODS["DR-GNN"],
}

STRONG: Settings = {"dim": 128, "loss": "softmax", "precision": "mixed", "eval-every": 10}
PENALTIES = each("popularity-penalty", 0.02, 0.05, 0.1)
STRONG_LIGHTGCN = Method("lightgcn", STRONG, [PENALTIES, each("tau", 0.07, 0.15, 0.2)])

# These are compared with results at convergence, so they have no time limit, and a low or falling learning rate.
FALLING: Settings = {"dim": 64, "lr": 0.15, "lr-half-life": 300, "epochs": 1500, "eval-every": 300}
XSIMGCL_TRIALS: list[Settings] = [
    {"lr": 0.03, "epochs": 800, "eval-every": 100, "patience": 2},
    {"lr": 0.03, "epochs": 1200, "eval-every": 100, "patience": 2, "l2": 2e-4},
    {"lr": 0.1, "lr-half-life": 200, "epochs": 1000, "eval-every": 200},
]
STANDARD_METHODS = {
    "LightGCN": Method("lightgcn", FALLING | {"precision": "mixed"}, [each("l2", 1e-4, 2e-4)], seconds=None),
    "XSimGCL": Method("xsimgcl", {"dim": 64, "contrast": 0.1}, [XSIMGCL_TRIALS], seconds=None),
}

DEFAULTS = {
    "LightGCN": Method("lightgcn"),
    "DR-GNN": Method("drgnn"),
    "DR-GNN, softmax": Method("drgnn", {"loss": "softmax"}),
}
STUDY = {"alpha": [0.01, 0.02, 0.04, 0.1, 0.5], "gamma": [0, 0.1, 0.3, 0.5]}


class GraphSet:
    """A folder with train.txt and test.txt. Gowalla is large, so it gets half the trials and one seed."""

    def __init__(self, runner: Runner, folder: Path) -> None:
        self.runner, self.folder, self.name = runner, folder, folder.name
        self.large = self.name.startswith("gowalla")
        self.seeds = 1 if self.large else runner.seeds
        self.shift = "popularity" if "popularity" in self.name else "random"
        self.metric = METRICS["Recall"] if self.name == STANDARD else NDCG  # As in the papers that use each.
        self.files = ["--train", folder / "train.txt", "--test", folder / "test.txt"]

    def trial_files(self) -> list[object]:
        """Every method validates on the same tenth of the training data."""
        parts = self.runner.split(self.name, self.folder / "train.txt", self.shift)
        return ["--train", parts / "train.tsv", parts / "test.tsv", "--valid", parts / "valid.tsv"]

    def tuned(self, method: Method) -> Result:
        """The best trial's settings and number of epochs are used to train on all of the training data."""
        stopping: Settings = {"eval-every": 40} if self.large else {"eval-every": 10, "patience": 6}
        if self.name.startswith("coat"):  # It is so small that a model can be at its best after a few steps.
            stopping = {"eval-every": 2, "patience": 30}
        stages = (method.large_stages or method.stages[:1]) if self.large else method.stages
        trials = replace(method, fixed=stopping | method.fixed, stages=stages)
        best, report = self.runner.search(f"{self.name} trial", self.trial_files(), trials, self.metric)
        settings = {name: value for name, value in best.items() if name not in ("eval-every", "patience")}
        if method in SIMPLE.values():
            return self.runner.test(self.name, self.files, method.model, settings, 1)
        settings["epochs"] = report["best_epoch"]
        result = self.runner.test(self.name, self.files, method.model, settings, self.seeds)
        return replace(result, cut_short=report["stopped_by"] == "callback")

    def untuned(self, method: Method) -> Result:
        stopping: Settings = {"epochs": 400} if self.large else {"shift": self.shift}
        return self.runner.test(self.name, self.files, method.model, stopping | method.fixed, self.seeds)


def start(sets: list[GraphSet], methods: dict[str, Method], how: Callable[[GraphSet, Method], Result]) -> Cells:
    by_set = {s.name: {label: s.runner.pool.submit(how, s, m) for label, m in methods.items()} for s in sets}
    return {label: {name: runs[label] for name, runs in by_set.items()} for label in methods}


def print_with_published(title: str, name: str, cells: Cells) -> None:
    def row(label: str, run: Future[Result]) -> list[str]:
        result = run.result()
        paper = PUBLISHED.get(label, {}).get(name.split("-")[0]) if name != STANDARD else None
        ours = [result.with_range(metric) for metric in METRICS.values()]
        theirs = [figure(value / 1e4) for value in paper] if paper else [""] * len(METRICS)
        return [label, *ours, *theirs, " ".join(flags_of(result.settings)) + ", cut short" * result.cut_short]

    header = ["Model", *METRICS, *(f"Published {metric}" for metric in METRICS), "Settings"]
    print_table(f"{title}, `{name}`, at 20", header, [row(label, runs[name]) for label, runs in cells.items()])


def print_ndcg(title: str, cells: Cells) -> None:
    rows = [[label, *(run.result().with_range(NDCG) for run in runs.values())] for label, runs in cells.items()]
    print_table(f"{title}, NDCG@20", ["Model", *next(iter(cells.values()))], rows)


def comparison(sets: list[GraphSet]) -> None:
    titles = {name: title for title, names in TABLES.items() for name in names}
    shifted = [s for s in sets if s.name != STANDARD]
    cells = start(shifted, METHODS | SIMPLE, GraphSet.tuned)
    for name in sorted((s.name for s in shifted), key=lambda name: titles.get(name, name)):
        print_with_published(titles.get(name, "Comparison"), name, cells)


def tuned_tables(title: str, sets: list[GraphSet], methods: dict[str, Method]) -> None:
    cells = start(sets, methods, GraphSet.tuned)
    for s in sets:
        print_with_published(title, s.name, cells)


def ablation(sets: list[GraphSet]) -> None:
    tuned_tables("Table 4: ablation", [s for s in sets if s.shift == "popularity"], ABLATIONS)


def strong(sets: list[GraphSet]) -> None:
    """DRO is added to LightGCN's best settings, and gets three more trials for alpha."""

    def with_dro(s: GraphSet, plain: Future[Result]) -> Result:
        chosen = {name: value for name, value in plain.result().settings.items() if name != "epochs"}
        return s.tuned(Method("drgnn", STRONG | chosen | {"gamma": 0}, [ALPHAS]))

    plain = {s: s.runner.pool.submit(s.tuned, STRONG_LIGHTGCN) for s in sets if s.shift == "popularity"}
    robust = {s: s.runner.pool.submit(with_dro, s, run) for s, run in plain.items()}
    for s in plain:
        cells = {"Without DRO": {s.name: plain[s]}, "With DRO": {s.name: robust[s]}}
        print_with_published("LightGCN with the softmax, width 128 and a penalty", s.name, cells)


def standard(sets: list[GraphSet]) -> None:
    tuned_tables("LightGCN's own split, width 64", [s for s in sets if s.name == STANDARD], STANDARD_METHODS)


def defaults(sets: list[GraphSet]) -> None:
    shifted = [s for s in sets if s.name != STANDARD]
    if shifted:
        print_ndcg("Default settings", start(shifted, DEFAULTS, GraphSet.untuned))


def study(sets: list[GraphSet], plot: Path) -> None:
    """DR-GNN with one option changed from its default."""
    shifted = [s for s in sets if s.name != STANDARD]
    if not shifted:
        return
    import matplotlib.pyplot as plt  # Only the parts that draw need it.

    methods = {f"{name} {value}": Method("drgnn", {name: value}) for name in STUDY for value in STUDY[name]}
    cells = start(shifted, methods, GraphSet.untuned)
    print_ndcg("The study of alpha and gamma", cells)
    picture, axes = plt.subplots(
        len(STUDY), len(shifted), figsize=(2.8 * len(shifted), 4.8), sharey="col", squeeze=False, layout="constrained"
    )
    for row, (name, values) in zip(axes, STUDY.items()):
        for axis, s in zip(row, shifted):
            seeds = [cells[f"{name} {value}"][s.name].result().values(NDCG) for value in values]
            draw_band(axis, values, seeds, marker="o")
            axis.set(xlabel=name, xscale="log" if name == "alpha" else "linear")
            axis.set_xticks(values, [str(value) for value in values])
            axis.minorticks_off()
        row[0].set_ylabel("Test NDCG@20")
    for axis, s in zip(axes[0], shifted):
        axis.set_title(s.name, parse_math=False)
    picture.savefig(plot)
    print(f"\nThe study is drawn in {plot}.")
