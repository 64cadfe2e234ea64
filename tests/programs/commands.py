#!/usr/bin/env python3
"""Runs each command with many flags, and checks the flags, JSON keys and files that scripts rely on.

    commands.py DRREC             check the program DRREC against commands.json
    commands.py DRREC --record    print what commands.json would hold for it
"""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

READING = (
    "--user-column user --item-column item --time-column time --rating-column stars --format table --header "
    "--date-order dmy --where kind=buy,view --min-rating 1 --since 2020-01-01 --min-count 2"
)
MACHINE = "--threads 1 --device cpu --spmm own"
DATA = "--train parts/train.tsv --test parts/test.tsv --threads 1"
COMMANDS = [
    f"inspect log.csv {READING} --threads 1",
    "inspect pairs.txt --no-header",
    *(f"split log.csv --shift {shift} --out parts" for shift in ["popularity", "temporal", "timeline", "user-group"]),
    "split log.csv --family sequence --out parts",
    f"split log.csv --shift random --family graph --seed 2 --threads 1 --out parts {READING}",
    f"train drgnn {DATA} --epochs 7 --dim 4 --lr 0.05 --tau 0.5 --layers 2 --loss softmax --negatives 3 --l2 0.01 "
    "--alpha 0.1 --gamma 0.2 --candidates 5 --popularity-penalty -0.1 --k 5,20 --out graph --checkpoint state",
    f"train drgnn {DATA} --epochs 9 --dim 4 --lr 0.05 --tau 0.5 --layers 2 --loss softmax --negatives 3 --l2 0.01 "
    "--alpha 0.1 --gamma 0.2 --candidates 5 --popularity-penalty -0.1 --checkpoint state --resume",
    f"train drgnn {DATA} --valid parts/valid.tsv --epochs 4 --eval-every 2 --patience 1 --eval-users 30 --no-dro "
    "--keep-seen --report report.html",
    f"train drgnn {DATA} --epochs 2 --gamma 0 --normalization every-row --alpha inf --loss bpr",
    f"train lightgcn {DATA} --shift popularity --dim 4 --patience 1 --normalization per-user --family graph",
    f"train mf --train log.csv --epochs 2 --seed 3 {MACHINE} {READING}",
    f"train desmil {DATA} --epochs 2 --dim 4 --interests 3 --history-length 5 --lambda 2 --batch 32 --dropout 0.1 "
    "--lazy-adam --negatives 8 --tau 0.2 --lr 0.01 --recipe tuned --out sequence",
    f"train comirec {DATA} --epochs 1 --dim 4 --recipe paper --no-keep-seen",
    f"train popularity {DATA} --family sequence --valid parts/valid.tsv --out counts",
    f"auto log.csv --shift popularity --trials 4 --dim 4 --budget 10m --eval-users 50 --out found {MACHINE} {READING}",
    "train --config found/config.json --threads 1",
    "auto parts/train.tsv --valid parts/valid.tsv --test parts/test.tsv --family sequence --trials 3 --dim 4 --k 50 "
    "--keep-seen --seed 2 --threads 1",
    f"evaluate graph --test parts/test.tsv --k 5 --per-user each.tsv --eval-users 20 --seed 2 {MACHINE} "
    "--popularity-penalty 0.1 --keep-seen",
    "evaluate counts --test parts/test.tsv --family sequence",
    "evaluate --lists lists.csv --test parts/test.tsv",
    "evaluate --lists lists.csv --test parts/test.tsv --train parts/train.tsv --valid parts/valid.tsv",
    f"recommend graph --user u1 u2 --k 3 --allow items.txt --deny item.txt --popularity-penalty 0 {MACHINE}",
    "recommend sequence --history i1 i2 --no-keep-seen",
    "recommend sequence --histories pairs.txt",
    "recommend counts --test parts/test.tsv",
    "recommend graph --all",
    f"similar graph --item i1 --k 2 --allow items.txt --deny item.txt {MACHINE}",
    "similar sequence --all",
    "export graph --out vectors --popularity-penalty 0.2 --threads 1",
]
FILES = [
    *(f"parts/{name}.tsv" for name in ["train", "valid", "test"]),
    *(f"found/{name}" for name in ["model.safetensors", "config.json", "trials.tsv", "report.html"]),
    *(f"vectors/{side}_{name}" for side in ["user", "item"] for name in ["vectors.npy", "ids.txt"]),
    "report.html",
    "each.tsv",
]
# Which model wins a search may change, and with it the keys that are its options.
OPTION_KEYS = re.compile(r"\.(config|trials\[\])\.(?!(model|seed|train|trial|valid|ended|best_epoch|seconds)$)")


def write_inputs(folder: Path) -> None:
    pairs = [(user, (user % 4 * 15 + step * step % 17) % 60) for user in range(80) for step in range(12)]
    rows = [f"u{user},i{item},4,buy,{1600000000 + 977 * n % 9973}" for n, (user, item) in enumerate(pairs)]
    (folder / "log.csv").write_text("\n".join(["user,item,stars,kind,time", *rows, "u0,i1,4,view,1600000000"]))
    (folder / "pairs.txt").write_text("".join(f"u{user} i{item}\n" for user, item in pairs))
    (folder / "lists.csv").write_text("user,rank,item\n" + "".join(f"u{user},1,i1\n" for user in range(80)))
    (folder / "items.txt").write_text("i0\ni1\ni2\ni4\ni15\ni16\n")
    (folder / "item.txt").write_text("i4\n")


def keys_of(value: object, path: str = "") -> set[str]:
    """The path and the type of each value, such as '.test.ndcg@20: number'. A null has no type."""
    if isinstance(value, dict):
        return {key for name, inner in value.items() for key in keys_of(inner, f"{path}.{name}")}
    if isinstance(value, list):
        return {path} | {key for inner in value for key in keys_of(inner, path + "[]")}
    if OPTION_KEYS.match(path):
        return set()
    kind = {bool: "boolean", int: "number", float: "number", str: "text"}.get(type(value))
    return {path} | ({f"{path}: {kind}"} if kind else set())


def observe(program: str) -> dict[str, list[str]]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_inputs(folder)

        def output(command: str) -> str:
            done = subprocess.run([program, *command.split()], cwd=folder, capture_output=True, text=True)
            if done.returncode != 0:
                sys.exit(f"drrec {command}\nexited with {done.returncode}: {done.stderr}")
            return done.stdout

        seen = {command: sorted(keys_of(json.loads(output(command + " --json --quiet")))) for command in COMMANDS}
        for verb in ["inspect", "split", "train", "auto", "evaluate", "recommend", "similar", "export", "demo"]:
            flags = re.findall(r"^  (--[\w,{}-]+)", output(verb + " --help"), re.MULTILINE)
            seen[verb + " --help"] = sorted({flag for line in flags for flag in re.findall(r"--[\w-]+", line)})
        seen["files"] = [name for name in FILES if (folder / name).exists()]
        seen["headers"] = [output(f"{verb} graph --all").split("\n")[0] for verb in ["recommend", "similar"]]
        return seen


def main() -> None:
    seen = observe(str(Path(sys.argv[1]).resolve()))
    if sys.argv[2:] == ["--record"]:
        print("{\n" + ",\n".join(f"{json.dumps(name)}:\n  {json.dumps(keys)}" for name, keys in seen.items()) + "\n}")
        return
    expected = json.loads(Path(__file__).with_suffix(".json").read_text())
    lost = [f"{name}\n  lacks {key}" for name, keys in expected.items() for key in keys if key not in seen[name]]
    print(f"{len(expected)} checks, {len(lost)} things lost")
    sys.exit("\n".join(lost) or None)


if __name__ == "__main__":
    main()
