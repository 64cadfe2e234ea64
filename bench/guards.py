#!/usr/bin/env python3
"""Checks on a shop's log that `drrec update` takes real days, and that a bad row or batch ruins no model."""

import argparse
import tempfile
from datetime import date
from pathlib import Path

from replay import Program, read_days, write_events

MODELS = (
    ["walk", "--half-life", "14d"],
    ["walk", "--half-life", "3d"],
    ["drgnn", "--epochs", "100"],
    ["drgnn", "--epochs", "100", "--loss", "softmax", "--half-life", "14d"],
    ["desmil", "--epochs", "3"],
)


def refusal(drrec: Program, *words: object) -> str:
    try:
        drrec.json(*words)
    except SystemExit as error:
        return str(error).strip()
    return ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with train.tsv.gz and test.tsv.gz")
    parser.add_argument("--drrec", type=Path, default=Path("build/bin/drrec"))
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()
    drrec = Program(args.drrec, args.threads)
    days = read_days([args.data / "train.tsv.gz", args.data / "test.tsv.gz"])
    earlier, later = list(days)[:-30], list(days)[-30:]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        first, model, batch = folder / "first", folder / "model", folder / "batch.tsv"
        history = write_events(folder / "history.tsv", [event for day in earlier for event in days[day]])
        test = write_events(folder / "test.tsv", [event for day in later[1:] for event in days[day]])

        def refused_days(run: list[date]) -> int:
            model.write_bytes(first.read_bytes())
            return sum(
                refusal(drrec, "update", model, "--events", write_events(batch, days[day]), "--out", model) != ""
                for day in run
            )

        def outcome(rows: str, *flags: object) -> str:
            batch.write_text(rows)
            cause = refusal(drrec, "update", first, "--events", batch, "--out", model, *flags)
            return cause or f"NDCG@20 {drrec.json('evaluate', model, '--test', test)['test']['ndcg@20']:.4f}"

        day = days[later[0]]
        clean = "".join("\t".join(event) + "\n" for event in day)
        after_closure = [one for one in later if (one - earlier[-1]).days > 14]
        for flags in MODELS:
            drrec.json("train", *flags, "--no-tune", "--train", history, "--out", first)
            print(" ".join(flags))
            print(f"  refused {refused_days(later)} of {len(later)} days in a row")
            print(f"  refused {refused_days(after_closure)} of {len(after_closure)} days after two weeks with none")
            print("  a day:", outcome(clean))
            stray = f"{day[0][0]}\t{day[0][1]}\t{int(day[0][2]) + 300 * 86400}\n"
            print("  with a row ten months later:", outcome(clean + stray))
            print("  with its columns swapped:", outcome("".join(f"{i}\t{u}\t{t}\n" for u, i, t in day)))
            print("  with --lr 10:", outcome(clean, "--lr", 10), flush=True)

        for typo in ("1", "1e9"):
            events = enumerate(event for day in earlier for event in days[day])
            rows = (f"{u},{i},{1 + n % 3 if n else typo}\n" for n, (u, i, _) in events)
            batch.write_text("user,item,q\n" + "".join(rows))
            found = drrec.json("train", *MODELS[2], "--train", batch, "--weight-column", "q", "--test", test)
            print(f"a first weight of {typo}: NDCG@20 {found['test']['ndcg@20']:.4f}")


if __name__ == "__main__":
    main()
