"""IDs and other values, as Python has them and as a file would."""

from collections.abc import Iterable, Mapping
from datetime import date
from decimal import Decimal
from typing import Any
from uuid import UUID

import numpy as np
from numpy.typing import NDArray

from drrec import _core

ONE_ID = (str, bytes, int, float, np.number, Decimal, UUID)
LISTS = (list, tuple, np.ndarray)


def text_of_time(time: Any) -> Any:
    time = time.to_timestamp() if type(time).__name__ == "Period" else time
    return time.isoformat() if isinstance(time, date) else str(time) if isinstance(time, np.datetime64) else time


def is_rounded(value: object) -> bool:
    """Whether it is a float so large that it may stand for several integers."""
    return isinstance(value, float | np.floating) and abs(value) >= 2 ** (np.finfo(type(value)).nmant + 1)


def field_of(value: Any) -> Any:
    """An object of a column as an integer, or as the text that a file would hold. A missing value is empty."""
    if isinstance(value, LISTS):
        return "[" + "".join(f'"{field_of(one)}",' for one in value) + "]"
    if value is None or type(value).__name__ in ("NAType", "NaTType") or (value != value) is True:
        return ""
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if isinstance(value, np.floating | np.datetime64) and np.isnan(value):
        return ""
    if isinstance(value, float | np.floating):
        return int(value) if float(value).is_integer() and abs(float(value)) < 2**53 else str(value)
    if isinstance(value, Decimal):
        return int(value) if value.is_finite() and value == int(value) else f"{value:f}"
    return value if isinstance(value, int | bytes) else int(value) if is_integer(value) else str(text_of_time(value))


def is_integer(value: object) -> bool:
    return isinstance(value, int | np.integer) and not isinstance(value, np.timedelta64)


def plain_id(value: Any) -> Any:
    """For the module, which itself takes text and integers."""
    if not isinstance(value, ONE_ID) or isinstance(value, bool) or field_of(value) == "":
        raise TypeError(f"an ID must be text or a number, not {value!r}")
    if is_rounded(value):
        raise _core.Error(f"the ID {value!s} is a float so large that it was rounded; pass an integer or text")
    return field_of(value)


def id_list(ids: Any, keyword: str) -> list[Any]:
    """From any collection of IDs, such as a series, or a table with one column."""
    if isinstance(ids, ONE_ID) or not isinstance(ids, Iterable) and not hasattr(ids, "columns"):
        raise TypeError(f"{keyword} needs a list of IDs, not {ids!r}")
    is_table = isinstance(ids, Mapping) and all(np.ndim(column) == 1 for column in ids.values()) and len(ids) > 0
    if is_table or len(getattr(ids, "shape", ())) == 2:
        names = getattr(ids, "column_names", getattr(ids, "columns", None))
        columns = list(ids.values() if is_table else ids.T if names is None else (ids[name] for name in names))
        if len(columns) != 1:
            raise _core.Error(f"{keyword} is a table of {len(columns)} columns; pass its column of IDs")
        ids = columns[0]
    return ids.to_pylist() if hasattr(ids, "to_pylist") else list(ids)


def id_array(ids: NDArray[Any] | list[str]) -> NDArray[Any]:
    array = np.array(ids, dtype=object) if isinstance(ids, list) else ids
    array.flags.writeable = False
    return array


def id_column(ids: Any, keyword: str) -> NDArray[Any]:
    """Integers if all are such, and otherwise text, as a model gives its own."""
    fields = [one if type(one) in (int, str) else plain_id(one) for one in id_list(ids, keyword)]
    if all(type(one) is int for one in fields):
        for dtype in (np.int64, np.uint64):
            if np.iinfo(dtype).min <= min(fields, default=0) and max(fields, default=0) <= np.iinfo(dtype).max:
                return np.array(fields, dtype)
    return np.array(
        [one.decode(errors="surrogateescape") if type(one) is bytes else str(one) for one in fields], object
    )
