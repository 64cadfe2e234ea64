"""Hands the caller's data to the library's reader, and splits it."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from datetime import date
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from drrec import _core
from drrec._keywords import READING, ReadKeywords, document, require_known
from drrec._progress import Progress

if TYPE_CHECKING:
    from typing_extensions import Unpack

Data: TypeAlias = Any
"""A table with Arrow's C stream interface, a dict of columns, a SciPy sparse matrix, a path, or a list of paths."""

Path: TypeAlias = str | os.PathLike[str]
Names: TypeAlias = Path | Mapping[Any, str] | None


def id_array(ids: NDArray[Any] | list[str]) -> NDArray[Any]:
    array = np.array(ids, dtype=object) if isinstance(ids, list) else ids
    array.flags.writeable = False
    return array


def text_of_time(time: object) -> object:
    return time.isoformat() if isinstance(time, date) else str(time) if isinstance(time, np.datetime64) else time


def field_of(value: Any) -> object:
    """An object of a column as an integer, or as the text that a file would hold. A missing value is empty."""
    if value is None or type(value).__name__ in ("NAType", "NaTType") or value != value:
        return ""
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if isinstance(value, float | np.floating):
        return int(value) if float(value).is_integer() and abs(value) < 2**53 else str(value)
    return value if isinstance(value, int | np.integer | bytes) else str(text_of_time(value))


def column_of(name: object, values: Any) -> tuple[str, str, int, Any]:
    """Its name, its Arrow format, its length, and its values as the module takes them."""
    # NumPy would round large integers in a list that also has a gap, and would drop a mask.
    listed = values.tolist() if np.ma.isMaskedArray(values) else values
    array = np.array(listed, dtype=object) if isinstance(listed, list | tuple) else np.asarray(values)
    if array.ndim != 1:
        raise TypeError(f"column {name!r} must have one value for each event")
    if array.dtype.kind == "b":
        return str(name), "b", len(array), np.packbits(array, bitorder="little")
    real = ("f", "f4") if array.itemsize <= 4 else ("g", "f8")
    if layout := {"i": ("l", "i8"), "u": ("L", "u8"), "f": real, "M": ("tsu:", "M8[us]")}.get(array.dtype.kind):
        return str(name), layout[0], len(array), np.ascontiguousarray(array, layout[1]).view(np.uint8)
    objects = array.tolist()
    plain = set(map(type, objects)) <= {str, int}
    return str(name), "U", len(array), objects if plain else list(map(field_of, objects))


def columns_of_matrix(matrix: Any) -> dict[str, NDArray[Any]]:
    """Its entries that are not 0, by rows and then by columns, however it stores them."""
    if matrix.ndim != 2:
        raise TypeError("a sparse matrix must be users x items")
    rows = matrix.tocsr(copy=True)
    rows.check_format()
    rows.sum_duplicates()
    rows.eliminate_zeros()
    entries = rows.tocoo()
    if np.isnan(entries.data).any():
        raise _core.Error("the matrix has entries that are NaN; set them to 0 or to a number")
    return {"user": entries.row, "item": entries.col, "value": entries.data * 1}


def source_of(data: Data) -> object:
    if isinstance(data, str | os.PathLike):
        if not os.fspath(data).endswith(".parquet"):
            return source_of([data])
        import pyarrow.parquet

        data = pyarrow.parquet.read_table(data)
    if hasattr(data, "__arrow_c_stream__"):
        return data.__arrow_c_stream__()
    if hasattr(data, "tocsr"):
        data = columns_of_matrix(data)
    if isinstance(data, Mapping):
        return [column_of(name, values) for name, values in data.items()]
    if isinstance(data, list | tuple) and data and all(isinstance(path, str | os.PathLike) for path in data):
        for path in data:
            os.stat(path)  # This raises Python's own error for a missing file.
        return tuple(os.fsencode(path) for path in data)
    raise TypeError(
        "the data must be a data frame, an Arrow table, a dict of columns, a SciPy sparse matrix or a path, "
        f"not {type(data).__name__}"
    )


def listed(values: object) -> object:
    """An option's values as the module takes a list: as text, with ASCII's unit separator between them."""
    return "\x1f".join(map(str, values)) if isinstance(values, Iterable) and not isinstance(values, str) else values


def request(reading: Mapping[str, Any], **keywords: object) -> dict[str, Any]:
    """The keywords of a call, with those for reading, as the module takes them."""
    require_known(reading, READING)
    keywords |= {key: text_of_time(value) for key, value in reading.items()}
    if isinstance(weights := reading.get("event_weights"), Mapping):
        keywords["event_weights"] = ",".join(f"{name}={weight}" for name, weight in weights.items())
    return keywords | {"where": listed(reading.get("where"))}


def cell_of(value: Any) -> object:
    is_list = isinstance(value, Iterable) and not isinstance(value, str | bytes)
    return "\x1f".join(str(field_of(one)) for one in value) + "\x1f" if is_list else field_of(value)


def table_of(items: Data) -> object:
    """A table of items as the module takes it: a path, or each column's name and cells."""
    if items is None or (isinstance(items, str | os.PathLike) and not os.fspath(items).endswith(".parquet")):
        return items and os.fsencode(items)
    if isinstance(items, str | os.PathLike):
        import pyarrow.parquet

        items = pyarrow.parquet.read_table(items)
    if getattr(getattr(items, "index", None), "name", None) is not None:  # pandas may hold the IDs there.
        items = items.reset_index(allow_duplicates=True)
    if hasattr(items, "to_pydict"):
        items = items.to_pydict()
    if not hasattr(items, "keys") and not hasattr(items, "columns"):
        raise TypeError(f"items must be a data frame, a dict of columns or a path, not {type(items).__name__}")
    names = list(items.keys() if hasattr(items, "keys") else items.columns)
    return [(str(name), [cell_of(value) for value in items[name]]) for name in dict.fromkeys(names)]


def kinds_of(column_kinds: Mapping[str, str] | None) -> object:
    return column_kinds and listed(f"{column}={kind}" for column, kind in column_kinds.items()) or None


def names_of(names: Names) -> object:
    return None if names is None else dict(names) if isinstance(names, Mapping) else os.fsencode(names)


class Split(NamedTuple):
    """Each part is a dict of NumPy columns, which every call takes as data, and so does `pandas.DataFrame`."""

    train: dict[str, NDArray[Any]]
    valid: dict[str, NDArray[Any]]
    test: dict[str, NDArray[Any]]


def split(
    data: Data,
    shift: str | None = None,
    *,
    at: str | date | None = None,
    family: str | None = None,
    seed: int = 1,
    progress: bool | None = None,
    **reading: Unpack[ReadKeywords],
) -> Split:
    """Splits a log into training, validation and test events.

    shift: "random" (the default), "popularity", "temporal", "timeline", "user-group" or "leave-one-out".
    at: for "timeline", the time at which the test begins.
    family: "sequence" makes the random shift draw whole users.
    """
    keywords = request(reading, shift=shift, at=text_of_time(at), family=family, seed=seed)
    with Progress(progress) as show:
        found = _core.split(source_of(data), keywords, show)
    columns = {"user": id_array(found["user_ids"])[found["users"]], "item": id_array(found["item_ids"])[found["items"]]}
    columns |= {"timestamp": found["times"].view("M8[us]"), "weight": found["weights"]}
    columns["event"] = id_array(found["type_names"])[found["types"]]
    parts = (found["parts"] == part for part in range(3))
    return Split(*({name: values[rows] for name, values in columns.items() if len(values)} for rows in parts))


document(split)
