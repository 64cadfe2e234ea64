"""Training one model, and searching for the best."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from drrec import _core
from drrec._data import Duration, Names, Path, in_units, kinds_of, listed, names_of, request, require_whole
from drrec._keywords import OPTIONS, READING, ReadKeywords, TrainKeywords, document, keyword_of, require_known
from drrec._model import Model
from drrec._progress import Progress
from drrec._results import Report, Table, table_of_rows
from drrec._sources import Data, source_of, table_of

if TYPE_CHECKING:
    from typing_extensions import Unpack


LOGS = ("train", "valid", "items", "column-kinds")


def sources(*logs: Data) -> tuple[object, ...]:
    first, *others = (None if log is None and place > 0 else source_of(log) for place, log in enumerate(logs))
    for other in others:
        require_whole(other, getattr(first, "notes", {}))
    return first, *others


def as_keywords(flags: Mapping[str, Any]) -> dict[str, Any]:
    return {flag.replace("-", "_"): value for flag, value in flags.items()}


def train(
    model: str,
    data: Data,
    *,
    valid: Data = None,
    items: Data = None,
    column_kinds: Mapping[str, str] | None = None,
    shift: str | None = None,
    epochs: int | None = None,
    no_tune: bool = False,
    family: str | None = None,
    keep_seen: bool | None = None,
    eval_every: int | None = None,
    patience: int | None = None,
    eval_users: int | None = None,
    checkpoint: Path | None = None,
    resume: bool = False,
    seed: int = 1,
    threads: int = 0,
    progress: bool | None = None,
    **options: Unpack[TrainKeywords],
) -> Model:
    """Trains a model by name.

    With `valid`, it stops early and keeps the best model. With `epochs` alone, it trains for exactly that many. With
    neither, it holds out events by `shift`, chooses the epochs and the most decisive options that are not given, and
    trains on everything. `Model.summary["chosen"]` has the choices.

    data, valid: a data frame or an Arrow table, a dict of columns, pairs, a SciPy matrix of users x items, or a path.
    items: a table with a row for each item. The model learns from its words and categories, and lists its items too.
    column_kinds: what its columns are, where that should not be found from them, such as {"year": "category"}.
    shift: "random", "popularity", "temporal", "timeline", "user-group" or "leave-one-out". By default it is
        "timeline" if the log's times allow that, and otherwise "random".
    no_tune: leave the options that are not given at their defaults.
    family: for a model of either family, "graph" or "sequence".
    keep_seen: whether lists may hold what the user has picked.
    eval_every, patience, eval_users: validate after this many epochs, stop after this many validations with no gain,
        and rank at most this many users.
    checkpoint, resume: a file for the state of training, and whether to go on from it.
    threads: 0 uses all that are available. The result is the same with any number.
    progress: whether to show a bar. By default it is shown in a terminal and in a notebook.
    """
    if not isinstance(model, str):
        raise TypeError(f"the model's name comes first, such as 'drgnn', not a {type(model).__name__}")
    if resume and not checkpoint:
        raise TypeError("resume needs a checkpoint")
    if checkpoint and not resume and os.path.exists(checkpoint):
        raise FileExistsError(f"checkpoint {os.fspath(checkpoint)!r} exists; remove it, or pass resume=True to go on")
    given = {keyword_of(name): value for name, value in options.items()}
    require_known(given, [*OPTIONS, *READING])
    reading = {name: value for name, value in given.items() if name in READING}
    settings = {name.removesuffix("_"): in_units(value) for name, value in given.items() if name in OPTIONS}
    logs = (*sources(data, valid), table_of(items))
    keywords = request(reading, logs[0], shift=shift, epochs=epochs, family=family, keep_seen=keep_seen)
    keywords |= {"eval_every": eval_every, "patience": patience, "eval_users": eval_users, "seed": seed}
    keywords |= {"checkpoint": checkpoint and os.fspath(checkpoint), "resume": resume, "threads": threads}
    keywords |= {"column_kinds": kinds_of(column_kinds), "no_tune": no_tune}
    with Progress(progress) as show:
        core, summary, _ = _core.train(model, settings, logs, keywords, show)
    return Model(core, summary)


@dataclass(frozen=True)
class AutoResult:
    """What a search has found. A notebook displays its report.

    model: the winner, trained on the whole log.
    config: the keywords with which `train` makes it again, from the same data and any `valid` and `items`.
    valid, test: its metrics.
    baseline, simple, popularity: the name and the metrics of the plain model, the best simple one, and popularity.
    gain, gain_over_simple: the mean gain over the first two of those, and its 95% interval.
    """

    verdict: str
    robustness: str
    features: str
    model: Model
    config: dict[str, Any]
    report: Report = field(repr=False)
    valid: dict[str, Any] = field(repr=False)
    test: dict[str, Any] | None = field(repr=False)
    baseline: dict[str, Any] = field(repr=False)
    simple: dict[str, Any] = field(repr=False)
    popularity: dict[str, Any] = field(repr=False)
    gain: dict[str, Any] = field(repr=False)
    gain_over_simple: dict[str, Any] = field(repr=False)
    trials: list[dict[str, Any]] = field(repr=False)

    @property
    def table(self) -> Table:
        """A row for each trial, and a column for each option that any of them has."""
        return table_of_rows(self.trials)

    def _repr_html_(self) -> str:
        return self.report._repr_html_()


def auto(
    data: Data,
    *,
    shift: str | None = None,
    budget: Duration = "10m",
    valid: Data = None,
    test: Data = None,
    items: Data = None,
    column_kinds: Mapping[str, str] | None = None,
    trials: int | None = None,
    family: str | None = None,
    models: Sequence[str] = (),
    dim: int | None = None,
    max_dim: int | None = None,
    keep_seen: bool = False,
    eval_users: int | None = None,
    names: Names = None,
    seed: int = 1,
    threads: int = 0,
    progress: bool | None = None,
    **reading: Unpack[ReadKeywords],
) -> AutoResult:
    """Finds the model that does best under a shift, and reports why.

    shift: the rule that holds out validation data, unless there is `valid`. It is as in `train`.
    budget: the time for the search, such as "90s" or "5m", or a number of seconds.
    test: events that are only scored at the end.
    items, column_kinds: as in `train`.
    trials: the most trials. With time to spare, this and the seed fix the result.
    models: search among these only, such as ["walk", "drgnn", "blend"].
    dim, max_dim: a fixed width for the vectors, or the largest that is searched (256).
    names: the items' names for the report, as a dict or as the path of a table.
    """
    logs = (*sources(data, valid, test), table_of(items))
    keywords = request(reading, logs[0], shift=shift, trials=trials, family=family, models=listed(models))
    keywords["budget"] = in_units(budget, timedelta(seconds=1))
    keywords |= {"dim": dim, "max_dim": max_dim, "keep_seen": keep_seen, "eval_users": eval_users}
    keywords |= {"seed": seed, "threads": threads, "column_kinds": kinds_of(column_kinds)}
    with Progress(progress) as show:
        core, summary, report = _core.search(logs, names_of(names), keywords, show)
    found = {"test": None, **summary, "model": Model(core, summary), "report": Report(report)}
    found["popularity"] = {"model": "popularity", **summary["popularity"]}
    found["config"] = as_keywords({key: one for key, one in summary["config"].items() if key not in LOGS})
    found["trials"] = [as_keywords(trial) for trial in summary["trials"]]
    return AutoResult(**{member.name: found[member.name] for member in fields(AutoResult)})


document(train, with_options=True)
document(auto)
