"""Comparing models, and other libraries' lists, on the same users."""

from __future__ import annotations

import csv
import operator
import os
import tempfile
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import numpy as np

from drrec import _core
from drrec._ids import id_list, plain_id
from drrec._keywords import ReadKeywords, document
from drrec._model import Model
from drrec._progress import Progress
from drrec._results import Recommendations, Table, table_of_rows
from drrec._sources import Data, table_of

if TYPE_CHECKING:
    from typing_extensions import Unpack


def ranked(items: Any) -> list[Any]:
    """One user's items with the best first, from a list of them or from a score for each."""
    if isinstance(items, Recommendations):
        items = items.ids
    elif isinstance(items, list | tuple) and items and all(isinstance(one, tuple) and len(one) == 2 for one in items):
        items = dict(items)
    ids = sorted(items, key=items.__getitem__, reverse=True) if isinstance(items, Mapping) else id_list(items, "a list")
    return list(map(plain_id, ids))


def file_of(lists: Any, folder: str, name: str) -> str:
    """The library reads lists from a file. Unless they are one, it is written here, with a name for messages."""
    path = os.path.join(folder, quote(name, safe=" ")[:200] + " (lists)")
    is_series = hasattr(lists, "iloc") and lists.ndim == 1
    if is_series or isinstance(lists, Mapping) and not {"rank", "score"} & set(lists):
        rows = [(plain_id(user), one, n) for user, items in lists.items() for n, one in enumerate(ranked(items), 1)]
        lists = {column: [row[n] for row in rows] for n, column in enumerate(("user", "item", "rank"))}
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
    k = operator.index(k)
    metrics, key = [f"{name}@{k}" for name in ("ndcg", "recall", "precision", "hit")], f"{metric}@{k}"
    if key not in metrics:
        raise _core.OptionError(f"metric needs ndcg, recall, precision or hit, not {metric!r}")
    keywords = {"k": k, "valid_in_history": valid_in_history, "threads": threads}
    keywords["keep_seen"] = first.info["keep_seen"] if keep_seen is None else keep_seen
    tables: dict[str, Table] = {}
    with Progress(progress) as show, tempfile.TemporaryDirectory() as folder:
        for name, one in models.items():
            lists = None if isinstance(one, Model) else file_of(one, folder, name)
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
