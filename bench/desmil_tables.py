"""The tables of DESMIL's paper (Liu et al., arXiv 2304.05615)."""

from pathlib import Path

from paper_runs import Method, Runner, figure, print_table

RECALL = "recall@50"
METHODS = {
    "Popularity": Method("popularity", {"family": "sequence"}),
    "ComiRec-SA, tuned": Method("comirec"),
    "DESMIL, tuned": Method("desmil"),
    "ComiRec-SA, paper": Method("comirec", {"recipe": "paper"}),
    "DESMIL, paper": Method("desmil", {"recipe": "paper"}),
    **{f"DESMIL, paper, lambda {step}": Method("desmil", {"recipe": "paper", "lambda": step}) for step in (0.1, 10)},
}

# Recall@50, from the paper's tables I and III.
PUBLISHED = {
    "book-sequences-random": {"ComiRec-SA, paper": 0.0935, "DESMIL, paper": 0.1106},
    "book-sequences-user-group": {"ComiRec-SA, paper": 0.0796, "DESMIL, paper": 0.1089},
    "movies-sequences-random": {"ComiRec-SA, paper": 0.1887, "DESMIL, paper": 0.2090},
    "movies-sequences-user-group": {"ComiRec-SA, paper": 0.1657, "DESMIL, paper": 0.1865},
    "cds-sequences-random": {"ComiRec-SA, paper": 0.1123, "DESMIL, paper": 0.1209},
    "cds-sequences-user-group": {"ComiRec-SA, paper": 0.1026, "DESMIL, paper": 0.1141},
}


def comparison(runner: Runner, folders: list[Path]) -> None:
    for folder in folders:
        files = [part for name in ("train", "valid", "test") for part in (f"--{name}", folder / f"{name}.txt")]
        runs = {
            label: runner.pool.submit(runner.test, folder.name, files, m.model, m.fixed | {"k": 50}, runner.seeds)
            for label, m in METHODS.items()
        }
        paper = PUBLISHED.get(folder.name, {})
        rows = [[label, run.result().with_range(RECALL), figure(paper.get(label))] for label, run in runs.items()]
        print_table(f"Default settings, `{folder.name}`", ["Model", "Recall@50", "Published"], rows)
