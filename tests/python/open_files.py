"""Opens drrec's files with safetensors and NumPy alone, and scores from them what drrec serves.

usage: open_files.py PATH_OF_DRREC
"""

import json
import subprocess
import sys
import tempfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open
from safetensors.numpy import load_file

STORED = Path(__file__).parent.parent / "stored" / "format1"


def drrec(*words: object) -> Any:
    command = [sys.argv[1], *map(str, words), "--json", "--quiet"]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def require_scores(lists: Any, users: list[str], items: list[str], scores: Any) -> None:
    assert len(lists) == len(users)
    for one in lists:
        for entry in one["items"]:
            ours = scores[users.index(one["user"]), items.index(entry["item"])]
            assert abs(ours - entry["score"]) < 1e-4, (one["user"], entry, ours)


def check_model_file(path: Path) -> None:
    tensors = load_file(path)
    options = json.loads(safe_open(path, "numpy").metadata()["options"])

    def ids(name: str) -> list[str]:
        ends, text = tensors[f"{name}.offsets"], tensors[f"{name}.bytes"].tobytes()
        return [text[a:b].decode() for a, b in zip(ends, ends[1:])]

    scores = tensors["user_vectors"] @ tensors["item_vectors"].T  # For the bpr loss.

    assert options["model"] == "drgnn" and options["dim"] == 5
    assert tensors["checksum"].view("<u4")[0] == zlib.crc32(path.read_bytes()[:-4])
    require_scores(drrec("recommend", path, "--all")["lists"], ids("user_ids"), ids("item_ids"), scores)


def check_export(model: Path, folder: Path) -> None:
    drrec("export", model, "--out", folder)
    users, items = ((folder / f"{name}_ids.txt").read_text("utf-8").splitlines() for name in ("user", "item"))
    scores = np.load(folder / "user_vectors.npy") @ np.load(folder / "item_vectors.npy").T
    best = scores.max(axis=1) if scores.ndim == 3 else scores
    require_scores(drrec("recommend", model, "--all")["lists"], users, items, best)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        model, state = Path(name) / "model", Path(name) / "state"
        for flags in (
            ["desmil", "--interests", 3],
            ["comirec", "--interests", 1],
            ["drgnn", "--loss", "softmax", "--popularity-penalty", 0.1],
            ["drgnn", "--storage", "half"],
            ["drgnn"],
        ):
            drrec("train", *flags, "--train", STORED / "train.txt", "--dim", 5, "--epochs", 6, "--out", model,
                  "--checkpoint", state)  # fmt: skip
            assert load_file(model)["item_vectors"].shape[1] == 5
            assert load_file(model)["item_vectors"].dtype == (np.float16 if "half" in flags else np.float32)
            assert load_file(state)["steps"][0] >= 6
            check_export(model, Path(name) / "export")
            state.unlink()
        check_model_file(model)
    print("safetensors and NumPy read what drrec serves")


if __name__ == "__main__":
    main()
