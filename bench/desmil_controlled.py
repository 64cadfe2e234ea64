"""A controlled experiment on the causal picture of DESMIL's paper, section 3.1.

Each user has a stable interest, which alone decides their next item, and a noisy one. In training the noisy
interest follows from the stable one with a probability that can be set, the degree. In the test it never does.
"""

import random
from pathlib import Path

from paper_runs import Runner, Settings, draw_band, print_table

RECALL = "recall@20"
DEGREES = [0, 0.5, 0.75, 0.9, 0.97]
TOPICS, TOPIC_SIZE, HISTORY = 10, 25, 8
USERS = {"train": 60_000, "valid": 1000, "test": 4000}
FIXED: Settings = {"min-history": HISTORY, "dim": 32, "hidden": 32, "negatives": 128, "batch": 1024, "patience": 3}
METHODS: dict[str, Settings] = {
    "ComiRec-SA": {"lambda": 0},
    "DESMIL": {"lambda": 1},
    "DESMIL, lambda 100": {"lambda": 100},
    "The true weights": {"lambda": 0, "weight-column": "weight"},
}


def user_items(draw: random.Random, degree: float, targets: int) -> tuple[list[str], float]:
    """A user's items, and the weight that would make the two interests independent."""

    def item(kind: str, topic: int) -> str:
        return f"{kind}{topic}-{draw.randrange(TOPIC_SIZE)}"

    stable = draw.randrange(TOPICS)
    noisy = stable if draw.random() < degree else draw.randrange(TOPICS)
    # Half of the stable items are of any topic. If they told all, a model would have no use for the noisy ones.
    history = [item("s", stable if draw.random() < 0.5 else draw.randrange(TOPICS)) for _ in range(HISTORY // 2)]
    history += [item("n", noisy) for _ in range(HISTORY // 2)]
    draw.shuffle(history)
    weight = 1 / (1 - degree + TOPICS * degree * (noisy == stable))
    return history + [item("s", stable) for _ in range(targets)], weight


def write_logs(folder: Path, degree: float) -> list[object]:
    """A held-out user has two targets, which are the last fifth of their items."""
    folder.mkdir(exist_ok=True)
    files: list[object] = []
    for part, users in USERS.items():
        draw = random.Random(part)
        rows = ["user\titem\tweight"]
        for user in range(users):
            items, weight = user_items(draw, 0 if part == "test" else degree, 1 if part == "train" else 2)
            rows += [f"{part}{user}\t{item}\t{weight:.6f}" for item in items]
        (folder / f"{part}.tsv").write_text("\n".join(rows) + "\n")
        files += [f"--{part}", folder / f"{part}.tsv"]
    return files


def experiment(runner: Runner, plot: Path) -> None:
    import matplotlib.pyplot as plt  # Only the parts that draw need it.

    logs = {f"degree-{degree}": write_logs(runner.keep / f"degree-{degree}", degree) for degree in DEGREES}
    runs = {
        label: [runner.pool.submit(runner.test, *log, "desmil", FIXED | own, runner.seeds) for log in logs.items()]
        for label, own in METHODS.items()
    }
    rows = [[label, *(run.result().with_range(RECALL) for run in row)] for label, row in runs.items()]
    print_table("The controlled experiment: test Recall@20 at each degree", ["Model", *map(str, DEGREES)], rows)
    picture, axis = plt.subplots(figsize=(6.4, 3.6), layout="constrained")
    for (label, row), marker in zip(runs.items(), "ox+s"):
        draw_band(axis, DEGREES, [run.result().values(RECALL) for run in row], label=label, marker=marker)
    axis.set(xlabel="How often the noisy interest follows the stable one in training", ylabel="Test Recall@20")
    axis.legend()
    picture.savefig(plot)
    print(f"\nThe experiment is drawn in {plot}.")
