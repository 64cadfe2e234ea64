"""What the calls of a model return."""

import html
import os
import pathlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Id: TypeAlias = int | str


class Report(str):
    """One HTML page, as text. A notebook displays it."""

    def save(self, path: str | os.PathLike[str]) -> None:
        pathlib.Path(path).write_text(self, encoding="utf-8")

    def _repr_html_(self) -> str:
        # The frame keeps the page's style apart from the notebook's.
        return f'<iframe sandbox srcdoc="{html.escape(self)}" style="width: 100%; height: 44rem; border: 0"></iframe>'

    def __repr__(self) -> str:
        return f"<drrec.Report of {len(self)} characters; save() writes it to a file>"


class Table(dict[str, NDArray[Any]]):
    """Equally long NumPy columns, by name. `pandas.DataFrame` and `polars.DataFrame` take one, and so does drrec."""

    def _repr_html_(self) -> str:
        def row(cells: Iterable[object], tag: str) -> str:
            texts = (f"{cell:.4g}" if isinstance(cell, float | np.floating) else str(cell) for cell in cells)
            return "<tr>" + "".join(f"<{tag}>{html.escape(text)}</{tag}>" for text in texts) + "</tr>"

        first = "".join(row(cells, "td") for cells in zip(*(column[:10] for column in self.values())))
        return f"<table>{row(self, 'th')}{first}</table><p>{max(map(len, self.values()), default=0):,} rows</p>"


def table_of_rows(rows: Sequence[Mapping[str, Any]]) -> Table:
    """A value that a row lacks is NaN in a column of numbers, and otherwise empty text."""

    def column(values: list[Any]) -> NDArray[Any]:
        if all(one is None or type(one) in (int, float) for one in values):
            return np.array([np.nan if one is None else one for one in values])
        return np.array(["" if one is None else str(one) for one in values], object)

    return Table({name: column([row.get(name) for row in rows]) for name in {key: 0 for row in rows for key in row}})


class Recommendations(tuple[Any, Any]):
    """The pair (ids, scores), as NumPy arrays, best first. For a batch, each is a list with an array for each user.

    `popular` is true where nothing was known of the user, so that the list has the popular items.
    """

    popular: Any = False

    @property
    def ids(self) -> Any:
        return self[0]

    @property
    def scores(self) -> Any:
        return self[1]


class Reason(NamedTuple):
    item: Id
    contribution: float
    attention: float | None


@dataclass(frozen=True)
class Explanation:
    """The contributions of the history's items and the remainder add up to the score.

    shared: for each item of the history, the words and categories that it has in common with the scored one.
    """

    score: float
    because: list[Reason]
    remainder: float
    interest: int | None
    left_out: bool
    popular: bool
    shared: dict[Id, list[str]]


class ItemChange(NamedTuple):
    """An item's share of the model's events, and of the new ones."""

    item: Id
    before: float
    after: float


@dataclass(frozen=True)
class Drift:
    """How far new events are from those that a model was trained on. A notebook displays its report."""

    drifted: bool
    verdict: str
    advice: str
    total_variation: float
    by_chance: float
    new_user_share: float
    new_item_share: float
    events: int
    duplicates: int
    users: int
    items: int
    metric: str
    accuracy: float
    validation: float | None
    risen: list[ItemChange] = field(repr=False)
    fallen: list[ItemChange] = field(repr=False)
    report: Report = field(repr=False)

    def _repr_html_(self) -> str:
        return self.report._repr_html_()
