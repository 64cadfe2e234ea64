"""Replaying the last periods of a log."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from drrec import _core
from drrec._compare import file_of
from drrec._data import Duration, Names, in_units, kinds_of, listed, names_of, request
from drrec._keywords import READING, ReadKeywords, document
from drrec._progress import Progress
from drrec._results import Report, Table, table_of_rows
from drrec._sources import Data, source_of, table_of

if TYPE_CHECKING:
    from typing_extensions import Unpack

Config: TypeAlias = str | Mapping[str, Any]


@dataclass(frozen=True)
class Backtest:
    """How the models did. A notebook displays its report.

    models: the metrics of each model, of the best sellers and of any other lists, over all periods.
    gains: the first model's gain in `metric` over each of the others, with its 95% interval.
    periods: the same two for each period, with its start, its end and its number of users.
    """

    verdict: str
    metric: str
    models: dict[str, dict[str, Any]]
    gains: dict[str, dict[str, Any]]
    periods: list[dict[str, Any]] = field(repr=False)
    report: Report = field(repr=False)

    @property
    def table(self) -> Table:
        """A row for each period and model, with its metrics."""
        rows = [(period, name, metrics) for period in self.periods for name, metrics in period["models"].items()]
        starts = np.array([period["start"].removesuffix("Z") for period, _, _ in rows], "M8[us]")
        return Table(start=starts, **table_of_rows([{"model": name} | metrics for _, name, metrics in rows]))

    def _repr_html_(self) -> str:
        return self.report._repr_html_()


def text_of_config(config: Config, source: object) -> str:
    given = {"model": config} if isinstance(config, str) else dict(config)
    given |= request({name: value for name, value in given.items() if name in READING}, source)
    flags = {
        name.removesuffix("_"): "inf" if value == float("inf") else in_units(value) for name, value in given.items()
    }
    return json.dumps(flags, default=str)


def backtest(
    data: Data,
    models: Config | Sequence[Config],
    *,
    periods: int = 4,
    period: Duration = "7d",
    update: bool = False,
    keep_seen: bool | None = None,
    against: Mapping[str, Any] | None = None,
    items: Data = None,
    column_kinds: Mapping[str, str] | None = None,
    k: int | Sequence[int] = 20,
    names: Names = None,
    seed: int | None = None,
    threads: int = 0,
    progress: bool | None = None,
    **reading: Unpack[ReadKeywords],
) -> Backtest:
    """Replays the last periods of a log, each with models that know only what came before it.

    data: a log with times. It is read several times, so it cannot be a stream.
    models: a model's name, or the keywords of `train` such as an `AutoResult.config`, or a list of either. The first
        is compared with the others, and with the best sellers.
    periods, period: how many are replayed, and the length of each, such as "7d" or a number of days.
    update: train for the first period alone, and then update the models.
    against: for each other recommender, its name and its lists, as in `compare`.
    items, column_kinds: as in `train`.
    k: the list lengths to score. Gains are in NDCG at the first.
    names: the items' names for the report, as a dict or as the path of a table.
    keep_seen, seed: these override those of the models.
    """
    if hasattr(data, "read_next_batch"):
        raise TypeError("a backtest reads the data several times, so pass the stream's read_all()")
    source = source_of(data)
    configs = [text_of_config(one, source) for one in ([models] if isinstance(models, str | Mapping) else models)]
    if any("=" in name for name in against or {}):
        raise _core.OptionError("a name in against must have no equals sign")
    keywords = request(reading, source, periods=periods, period=in_units(period), update=update)
    keywords |= {"k": listed(k), "seed": seed}
    keywords |= {"keep_seen": keep_seen, "threads": threads, "column_kinds": kinds_of(column_kinds)}
    with Progress(progress) as show, tempfile.TemporaryDirectory() as folder:
        keywords["against"] = listed(f"{name}={file_of(one, folder, name)}" for name, one in (against or {}).items())
        summary, report = _core.backtest((source, table_of(items)), configs, names_of(names), keywords, show)
    found = summary | {"report": Report(report)}
    return Backtest(**{member.name: found[member.name] for member in fields(Backtest)})


document(backtest)
