"""A trained model."""

from __future__ import annotations

import dataclasses
import html
import os
import pathlib
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import NDArray

from drrec import _core
from drrec._data import Duration, Names, Path, in_units, kinds_of, listed, names_of, request, require_whole
from drrec._ids import ONE_ID, field_of, id_array, id_column, id_list, text_of_time
from drrec._keywords import ReadKeywords, document
from drrec._progress import Progress, warn
from drrec._results import Drift, Explanation, Id, ItemChange, Reason, Recommendations, Report, Table
from drrec._sources import Data, Source, source_of, table_of

if TYPE_CHECKING:
    from typing_extensions import Unpack

LISTS_AT_ONCE = 2048  # Ctrl-C is heeded between these.


def warn_of_unknown(unknown: list[str], depth: int) -> None:
    if unknown:
        warn([f"left out items that the model does not know, such as {unknown[0]!r}"], depth + 1)


def some(ids: Any, keyword: str) -> list[Any] | None:
    return None if ids is None else id_list(ids, keyword)


def filters_of(allow: Any, deny: Any, only: Any, categories: Mapping[Any, Id] | None) -> tuple[Any, ...]:
    names = None if categories is None else _core.Categories(dict(categories))
    return some(allow, "allow"), some(deny, "deny"), [only] if isinstance(only, str) else list(only or ()), names


class Model:
    """A trained model, from `train`, `auto` or `load`. It never changes, so any number of threads may use it.

    history: the loss and any validation metric of each epoch, if this process trained it.
    changes: the counts of what was added or removed, if `update` or `forget` made it.
    summary: what the program would have printed with --json for the call that made it. Pickling leaves it out.
    """

    summary: Mapping[str, Any] = {}

    def __init__(self, core: _core.Model, summary: Mapping[str, Any] | None = None) -> None:
        if not isinstance(core, _core.Model):
            raise TypeError("make a model with drrec.train, drrec.auto or drrec.load")
        self._core = core
        self.summary = summary or {}
        self.history: list[dict[str, Any]] = self.summary.get("validated_history") or self.summary.get("history", [])
        self.changes: dict[str, int] = {}

    @cached_property
    def info(self) -> dict[str, Any]:
        """Its name, options and validation metrics, and the size and time span of its data."""
        return self._core.describe()

    @cached_property
    def user_ids(self) -> NDArray[Any]:
        """The ID of each row of `user_vectors`."""
        return id_array(self._core.user_ids())

    @cached_property
    def item_ids(self) -> NDArray[Any]:
        """The ID of each row of `item_vectors`."""
        return id_array(self._core.item_ids())

    @property
    def item_names(self) -> dict[Id, str]:
        """The names that the model's table of items gives."""
        return {item: name for item, name in zip(self.item_ids.tolist(), self._core.item_names(), strict=True) if name}

    @property
    def user_vectors(self) -> NDArray[np.float32] | None:
        """A read-only view that keeps the model alive. None for a sequence model. Otherwise as `item_vectors`."""
        return self._core.tensor("user_vectors")

    @property
    def item_vectors(self) -> NDArray[np.float32] | None:
        """A read-only view that keeps the model alive. Raises `Error` unless vectors give the model's scores."""
        return self._core.tensor("item_vectors")

    def recommend(
        self,
        user: Id | Iterable[Id] | None = None,
        k: int = 20,
        *,
        history: Iterable[Id] | None = None,
        histories: Iterable[Iterable[Id]] | None = None,
        allow: Iterable[Id] | None = None,
        deny: Iterable[Id] | None = None,
        only: str | Iterable[str] = (),
        keep_seen: bool | None = None,
        popular_for_unknown: bool = False,
        diversity: float = 0,
        categories: Mapping[Any, Id] | None = None,
        threads: int = 0,
    ) -> Recommendations:
        """The best k items, as (ids, scores). A list is shorter if fewer items are left.

        user: a user of the training data, or several of them.
        history, histories: anyone's items, oldest first, or several such lists. With a user, or one user for each list,
            they are what that user has picked since training.
        allow, deny: list only these items, and never those.
        only: list only the items that pass these tests on the model's table, such as "category=Horror" or "price<20".
        keep_seen: whether lists may hold what the user has picked. By default as the model was trained.
        popular_for_unknown: give an unknown user the popular items, in place of raising.
        diversity: give up some score for lists that are less alike; try 0.02 to 0.3.
        categories: each item's category, for diversity to go by in place of the items' vectors.
        threads: for a batch; 0 uses all. One query runs on the calling thread.
        """
        if (user is None and history is None and histories is None) or (history is not None and histories is not None):
            raise TypeError("recommend needs a user, a history or both, or several of each")
        is_one = isinstance(user, ONE_ID) if user is not None else history is not None
        items = history if is_one else histories
        user = user if is_one else some(user, "user")
        if user is not None and (histories if is_one else history) is not None:
            raise TypeError("give one user with a history, or several users with histories")
        kind, owners = ("users", user) if items is None else ("histories", items)
        if user is not None and items is not None:
            kind, owners = "people", cast(Any, (user, items) if is_one else zip(cast(Any, user), items, strict=True))
        keywords = {"k": k, "keep_seen": keep_seen, "popular_for_unknown": popular_for_unknown, "diversity": diversity}
        if user is not None and self._are_rows([user] if is_one else user):
            keywords["popular_for_unknown"] = True
        return self._rank(kind, owners, is_one, keywords, threads, filters_of(allow, deny, only, categories))

    def recommend_all(
        self,
        k: int = 20,
        *,
        users: Iterable[Id] | None = None,
        allow: Iterable[Id] | None = None,
        deny: Iterable[Id] | None = None,
        only: str | Iterable[str] = (),
        keep_seen: bool | None = None,
        popular_for_unknown: bool = False,
        diversity: float = 0,
        threads: int = 0,
    ) -> Table:
        """The lists of all the model's users, or of `users`, as a table of user, item, rank and score.

        Ranks count from 1. The other keywords are those of `recommend`.
        """
        owners = self.user_ids if users is None else id_column(users, "users")
        keywords = {"k": k, "keep_seen": keep_seen, "diversity": diversity, "threads": threads}
        keywords["popular_for_unknown"] = popular_for_unknown or (users is not None and self._are_rows(owners))
        filters, starts = filters_of(allow, deny, only, None), range(0, max(len(owners), 1), 4 * LISTS_AT_ONCE)
        parts = [self._core.rank_users(owners[at : at + starts.step].tolist(), keywords, filters) for at in starts]
        items, scores, lengths = map(np.concatenate, zip(*((a, b, np.diff(offsets)) for a, b, offsets in parts)))
        ranks = np.arange(1, len(items) + 1) - np.repeat(np.cumsum(lengths) - lengths, lengths)
        return Table(user=np.repeat(owners, lengths), item=self.item_ids[items], rank=ranks, score=scores)

    @cached_property
    def _notes(self) -> dict[str, Any]:
        return self._core.notes()

    def _are_rows(self, users: Any) -> bool:
        """Whether all are rows of the matrix that it was trained on. An empty row is a user with no events."""
        rows = self._notes.get("matrix_users", 0)
        return rows > 0 and all(text.isdecimal() and int(text) < rows for text in map(str, map(field_of, users)))

    def _source(self, events: Data) -> object:
        if isinstance(source := source_of(events), Source):
            columns = {key.replace("-", "_"): name for key, name in self.info["schema"].items() if name in source.names}
            source.remembered = {key: name for key, name in columns.items() if key.endswith("_column")}
        if getattr(source, "notes", None):
            for key, ids in (("matrix_users", self.user_ids), ("matrix_items", self.item_ids)):
                require_whole(
                    source, {key: max(self._notes.get(key, 0), 0 if ids.dtype == object else int(ids.max()) + 1)}
                )
        return source

    def similar(
        self,
        item: Id | Iterable[Id],
        k: int = 20,
        *,
        allow: Iterable[Id] | None = None,
        deny: Iterable[Id] | None = None,
        only: str | Iterable[str] = (),
        diversity: float = 0,
        categories: Mapping[Any, Id] | None = None,
    ) -> Recommendations:
        """The k items most like an item, or like each of several, as (ids, scores). It is not among them itself."""
        keywords = {"k": k, "diversity": diversity}
        return self._rank(
            "items", item, isinstance(item, ONE_ID), keywords, 1, filters_of(allow, deny, only, categories)
        )

    def audience(self, item: Id, k: int = 20, *, keep_seen: bool | None = None, threads: int = 0) -> Recommendations:
        """The k users with the highest scores for an item, as (ids, scores), among those whose lists could hold it."""
        keywords = {"k": k, "keep_seen": keep_seen, "threads": threads}
        numbers, scores, *_ = self._core.rank("audience", (item,), keywords, ())
        return Recommendations((self.user_ids[numbers], scores))

    def score(
        self,
        users: Id | Iterable[Id] | None = None,
        items: Iterable[Id] = (),
        *,
        history: Iterable[Id] | None = None,
        keep_seen: bool | None = None,
        popular_for_unknown: bool = False,
        threads: int = 0,
    ) -> Table:
        """A table of user, item and score, with a row for each of `items` in their order.

        The score is that of a list, also for an item that lists leave out. An unknown user or item has NaN.

        users: one user, or one for each item.
        history: anyone's items, oldest first, or what the one user has picked since training.
        popular_for_unknown: give an unknown user the item's popularity.
        """
        if users is None and history is None:
            raise TypeError("score needs users, a history or both")
        columns = {"item": id_column(items, "items")}
        if users is not None:
            owners = [users] * len(columns["item"]) if isinstance(users, ONE_ID) else users
            columns = {"user": id_column(owners, "users"), **columns}
        keywords = {"keep_seen": keep_seen, "popular_for_unknown": popular_for_unknown, "threads": threads}
        if users is not None and self._are_rows(columns["user"]):
            keywords["popular_for_unknown"] = True
        asked = columns["user"].tolist() if history is None else users
        scores, unknown = self._core.score(asked, history, columns["item"].tolist(), keywords)
        warn_of_unknown(unknown, 1)
        return Table(columns, score=scores)

    def _rank(
        self, kind: str, owners: Any, is_one: bool, keywords: dict[str, Any], threads: int, filters: tuple[Any, ...]
    ) -> Recommendations:
        keywords["threads"] = 1 if is_one else threads
        if is_one:
            numbers, scores, _, popular, unknown = self._core.rank(kind, (owners,), keywords, filters)
            warn_of_unknown(unknown, 2)
            result = Recommendations((self.item_ids[numbers], scores))
            result.popular = popular[0]
            return result
        owners, result = id_list(owners, kind) if kind == "items" else list(owners), Recommendations(([], []))
        result.popular = []
        for first in range(0, len(owners), LISTS_AT_ONCE):
            some = owners[first : first + LISTS_AT_ONCE]
            numbers, scores, ends, popular, unknown = self._core.rank(kind, some, keywords, filters)
            warn_of_unknown(unknown, 2)
            for lists, values in zip(result, (self.item_ids[numbers], scores)):
                lists += [values[start:end] for start, end in zip([0, *ends], ends)]
            result.popular += popular
        return result

    def explain(
        self, user: Id | None = None, item: Id | None = None, *, history: Iterable[Id] | None = None
    ) -> Explanation:
        """The items of a user's history, or of any `history`, that gave `item` its score."""
        if item is None or (user is None and history is None):
            raise TypeError("explain needs an item, and a user, a history or both")
        score, because, *rest, unknown = self._core.explain(user, history, item)
        warn_of_unknown(unknown, 1)
        reasons = [Reason(self.item_ids.item(number), amount, attention) for number, amount, attention, _ in because]
        shared = {self.item_ids.item(number): words for number, *_, words in because if words}
        return Explanation(score, reasons, rest[0], rest[1], rest[2], rest[3], shared)

    def evaluate(
        self,
        test: Data,
        k: int | Sequence[int] = 20,
        *,
        keep_seen: bool | None = None,
        valid_in_history: bool = False,
        eval_users: int | None = None,
        seed: int = 1,
        threads: int = 0,
        progress: bool | None = None,
        **reading: Unpack[ReadKeywords],
    ) -> dict[str, Any]:
        """The metrics on held-out events, such as "ndcg@20" and "recall@20", at each list length in k.

        valid_in_history: whether a user's history ends with their validation events, as leave-one-out needs.
        eval_users: rank a seeded sample of at most this many users.
        """
        keywords = {"keep_seen": keep_seen, "valid_in_history": valid_in_history, "eval_users": eval_users}
        with Progress(progress) as show:
            return self._evaluated(test, reading, show, k=k, seed=seed, threads=threads, **keywords)[0]

    def evaluate_users(
        self,
        test: Data,
        k: int | Sequence[int] = 20,
        *,
        keep_seen: bool | None = None,
        valid_in_history: bool = False,
        threads: int = 0,
        progress: bool | None = None,
        **reading: Unpack[ReadKeywords],
    ) -> Table:
        """As `evaluate`, but a table with a row for each user. Its column truth counts the items that they picked."""
        keywords = {"keep_seen": keep_seen, "valid_in_history": valid_in_history}
        with Progress(progress) as show:
            return self._evaluated(test, reading, show, k=k, threads=threads, **keywords)[1]

    def _evaluated(self, test: Data, reading: Any, show: Progress, **keywords: Any) -> tuple[dict[str, Any], Table]:
        source, keywords["k"] = self._source(test), listed(keywords["k"])
        summary, columns = _core.evaluate(self._core, source, request(reading, source, **keywords), show)
        return summary["test"], Table(columns, user=id_array(columns["user"]))

    def update(
        self,
        events: Data = None,
        *,
        items: Data = None,
        column_kinds: Mapping[str, str] | None = None,
        epochs: int | None = None,
        lr: float | None = None,
        force: bool = False,
        max_age: Duration | None = None,
        threads: int = 0,
        progress: bool | None = None,
        **reading: Unpack[ReadKeywords],
    ) -> Model:
        """Returns a new model that has also learned from these events, or these items. This one stays as it is.

        Events that the model already has are left out. epochs and lr override those of the warm training.
        It refuses events that do not seem to be from the same log, and a result that ranks clearly worse, unless force.
        max_age, such as "2y", then forgets the events that are so much older than the latest.
        """
        logs = (None if events is None else self._source(events), table_of(items))
        keywords = request(
            reading, logs[0], epochs=epochs, lr=lr, force=force, max_age=in_units(max_age), threads=threads
        )
        keywords |= {"column_kinds": kinds_of(column_kinds)}
        with Progress(progress) as show:
            return changed(*_core.update(self._core, logs, keywords, show)[:2])

    def forget(
        self,
        users: Iterable[Id] | None = None,
        items: Iterable[Id] | None = None,
        *,
        since: str | date | None = None,
        until: str | date | None = None,
        events_dir: Path | None = None,
        threads: int = 0,
        progress: bool | None = None,
    ) -> Model:
        """Returns a new model without the events that match all that is given. This one stays as it is.

        since, until: select the events from this time on, and those before that one.
        events_dir: a server's folder, whose files lose those events too.
        """
        keywords = {"from": text_of_time(since), "before": text_of_time(until), "threads": threads}
        keywords["events_dir"] = events_dir and os.fspath(events_dir)
        with Progress(progress) as show:
            return changed(*_core.forget(self._core, some(users, "users"), some(items, "items"), keywords, show)[:2])

    def drift(
        self,
        events: Data,
        *,
        names: Names = None,
        least_shift: float | None = None,
        eval_users: int | None = None,
        seed: int = 1,
        threads: int = 0,
        progress: bool | None = None,
        **reading: Unpack[ReadKeywords],
    ) -> Drift:
        """How far new events are from those that the model was trained on.

        names: the items' names for the report, as a dict or as the path of a table.
        least_shift: the least total variation above chance that counts as drift; 0.05 by default.
        """
        source = self._source(events)
        keywords = request(reading, source, least_shift=least_shift, eval_users=eval_users, seed=seed, threads=threads)
        with Progress(progress) as show:
            found, report, is_text = _core.drift(self._core, source, names_of(names), keywords, show)
        as_id = str if is_text else int
        for key in ("risen", "fallen"):
            found[key] = [ItemChange(as_id(one["item"]), one["before"], one["after"]) for one in found[key]]
        found["report"] = Report(report)
        return Drift(**{field.name: found[field.name] for field in dataclasses.fields(Drift)})

    def save(self, path: Path) -> None:
        """Writes one file, which the program and C++ open too. A file that was there stays whole if this fails."""
        self._core.save(path)

    def __getstate__(self) -> tuple[bytes, list[dict[str, Any]], dict[str, int]]:
        with tempfile.TemporaryDirectory() as folder:
            self.save(file := pathlib.Path(folder, "model"))
            return file.read_bytes(), self.history, self.changes

    def __setstate__(self, state: tuple[bytes, list[dict[str, Any]], dict[str, int]]) -> None:
        stored, self.history, self.changes = state
        with tempfile.TemporaryDirectory() as folder:
            (file := pathlib.Path(folder, "model")).write_bytes(stored)
            self._core = _core.load(file)

    def _repr_html_(self) -> str:
        info = self.info
        facts = {key: f"{info[key]:,}" for key in ("users", "items", "events")}
        facts |= {"from": info["first_time"], "to": info["last_time"], "settings": info["settings"]}
        facts |= {
            f"validation {key}": f"{one:.4f}" for key, one in info["valid"].items() if key.startswith("ndcg") and one
        }
        rows = (
            f"<tr><th>{html.escape(key)}</th><td>{html.escape(text[:300])}</td></tr>"
            for key, text in facts.items()
            if text
        )
        return f"<table><caption>drrec: {html.escape(info['title'])}</caption>{''.join(rows)}</table>"

    def __repr__(self) -> str:
        return "<drrec.Model {model}: {users} users, {items} items, {events} events>".format(**self.info)


def changed(core: _core.Model, summary: dict[str, Any]) -> Model:
    model = Model(core, summary)
    model.changes = {key: count for key, count in summary.items() if isinstance(count, int)}
    return model


def load(path: Path) -> Model:
    """Opens a model file that Python, the program or C++ has written."""
    os.stat(path)  # This raises Python's own error for a missing file.
    return Model(_core.load(path))


for method in (Model.evaluate, Model.evaluate_users, Model.update, Model.drift):
    document(method)
