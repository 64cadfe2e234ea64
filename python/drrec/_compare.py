"""Comparing models, and other libraries' lists, on the same users."""

from __future__ import annotations

import csv
import os
import tempfile
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from drrec import _core
from drrec._ids import id_list, plain_id
from drrec._keywords import ReadKeywords, document
from drrec._model import Model
from drrec._progress import Progress
from drrec._results import Table, table_of_rows
from drrec._sources import Data, table_of

if TYPE_CHECKING:
    from typing_extensions import Unpack


def file_of(lists: Any, path: str) -> str:
    """The library reads lists from a file, which is written at `path` unless they are one."""
    if isinstance(lists, Mapping) and not {"rank", "score"} & set(lists):
        rows = [
            (user, item, rank) for user, items in lists.items() for rank, item in enumerate(id_list(items, "a list"), 1)
        ]
        lists = {
            "user": [plain_id(row[0]) for row in rows],
            "item": [row[1] for row in rows],
            "rank": [row[2] for row in rows],
        }
    columns: Any = table_of(lists)
    if isinstance(columns, bytes):
        return os.fsdecode(columns)
    with open(path, "w", encoding="utf-8", errors="surrogateescape", newline="") as file:
        csv.writer(file, quoting=csv.QUOTE_NONNUMERIC).writerows(zip(*([name, *cells] for name, cells in columns)))
    return path


def compare(
    models: Mapping[str, Any],
    test: Data,
    k: int = 20,
    *,
    metric: str = "ndcg",
    keep_seen: bool | None = None,
    valid_in_history: bool = False,
    seed: int = 1,
    threads: int = 0,
    progress: bool | None = None,
    **reading: Unpack[ReadKeywords],
) -> Table:
    """A row for each model, with its metrics, and its gain over the first with a paired 95% interval from low to high.

    models: for each name, a `Model` or another library's lists. Those are a table or a file of user, item, and rank or
        score, or a dict of each user's items with the best first. They are scored as the first `Model` is, so there
        must be one, and all should have learned from the same events.
    metric: the one for the gains: "ndcg", "recall", "precision" or "hit".
    keep_seen: whether lists may hold seen items. By default as the first `Model` was trained.
    seed: of the bootstrap over the users. The interval does not include the variance between training seeds.
    """
    first = (
        next((one for one in models.values() if isinstance(one, Model)), None) if isinstance(models, Mapping) else None
    )
    if first is None or hasattr(test, "read_next_batch"):
        raise TypeError("compare needs a dict with at least one Model, and a test that can be read several times")
    metrics, key = [f"{name}@{k}" for name in ("ndcg", "recall", "precision", "hit")], f"{metric}@{k}"
    if key not in metrics:
        raise _core.OptionError(f"metric needs ndcg, recall, precision or hit, not {metric!r}")
    keywords = {"k": k, "valid_in_history": valid_in_history, "threads": threads}
    keywords["keep_seen"] = first.info["keep_seen"] if keep_seen is None else keep_seen
    tables: dict[str, Table] = {}
    with Progress(progress) as show, tempfile.TemporaryDirectory() as folder:
        for name, one in models.items():
            lists = None if isinstance(one, Model) else file_of(one, os.path.join(folder, "lists.csv"))
            _, table = (one if lists is None else first)._evaluated(test, reading, show, lists=lists, **keywords)
            order = np.argsort(table["user"].astype(str))
            tables[name] = Table({column: values[order] for column, values in table.items()})
        show.warnings[:] = dict.fromkeys(show.warnings)
    base, rows = next(iter(tables.values())), []
    for name, table in tables.items():
        if not all(np.array_equal(table[column].astype(str), base[column].astype(str)) for column in ("user", "truth")):
            raise _core.Error(
                f"{name!r} is tested on other users or items than the first; train all on the same events"
            )
        gain = zip(("gain", "low", "high"), _core.paired_gain(table[key].tolist(), base[key].tolist(), seed))
        rows.append({"model": name, **{one: float(table[one].mean()) for one in metrics}, **dict(gain)})
    return table_of_rows(rows)


document(compare)
