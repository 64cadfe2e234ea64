"""Hands the caller's data to the library's reader.

The reader finds the columns from a table's first rows, and then asks for those that it needs. Only those are converted.
"""

from __future__ import annotations

import importlib.util
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from drrec import _core
from drrec._ids import LISTS, field_of, is_rounded

Data: TypeAlias = Any
"""A data frame, an Arrow table, a dict of columns, pairs, a SciPy sparse matrix, a path, or a list of paths."""

FIRST_ROWS = 1000


def pyarrow() -> Any:
    return importlib.import_module("pyarrow") if importlib.util.find_spec("pyarrow") else None


class Source:
    """A table. `column(number, rows)` gives that many values of a column, or with None all of them."""

    is_stream = False

    def __init__(self, names: Iterable[object], column: Callable[[int, int | None], Any], arrow: Any = None) -> None:
        self.names, self.column, self.arrow = list(map(str, names)), column, arrow
        self.notes: dict[str, int] = {}
        self.numeric: set[int] = set()  # The columns that are passed as text, and held none.
        self.lists: set[int] = set()
        self.remembered: dict[str, Any] = {}  # The columns that a model reads.

    def head(self) -> Any:
        return self.packed(range(len(self.names)), FIRST_ROWS)

    def chosen(self, numbers: list[int]) -> Any:
        return self.packed(numbers, None)

    def holds_text(self, number: int) -> bool:
        return number not in self.numeric

    def check_users(self, number: int) -> None:
        if number in self.lists:
            raise _core.Error(f"column {self.names[number]!r} holds lists, and a row needs one user")

    def zones(self, reading: Mapping[str, Any]) -> dict[str, Any]:
        """The time zone, or None, of each column of times that the reader would use."""
        numbers = (
            _core.columns_read(self, self.remembered | {k: v for k, v in reading.items() if v is not None})
            if self.names
            else []
        )
        times = {
            self.names[n]: next((t for t in self.objects(n, FIRST_ROWS) if isinstance(t, datetime) and t == t), None)
            for n in numbers
        }
        return {name: time.tzinfo for name, time in times.items() if time is not None}

    def packed(self, numbers: Sequence[int], rows: int | None) -> Any:
        columns, names = [self.converted(number, rows) for number in numbers], [self.names[n] for n in numbers]
        lengths = [len(column) if self.arrow else column[1] for column in columns]
        for name, length in zip(names, lengths):
            if length != lengths[0]:
                raise _core.Error(f"the columns must be equally long, and {name!r} and {names[0]!r} are not")
        if self.arrow:
            return self.arrow.Table.from_arrays(columns, names).__arrow_c_stream__()
        return [(name, *column) for name, column in zip(names, columns)]

    @contextmanager
    def named(self, number: int) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # Each library has its own kinds.
            raise _core.Error(f"column {self.names[number]!r} cannot be read: {error}") from error

    def objects(self, number: int, rows: int | None) -> list[Any]:
        with self.named(number):
            values = self.column(number, rows)
            return values.to_pylist() if hasattr(values, "to_pylist") else list(values)

    def converted(self, number: int, rows: int | None) -> Any:
        def fields(objects: list[Any]) -> list[Any]:
            return self.fields(number, objects, is_read=rows is None)

        with self.named(number):
            values = self.column(number, rows)
            if str(getattr(values, "dtype", getattr(values, "type", ""))).lower() in ("float16", "halffloat"):
                values = np.asarray(values, np.float32)
                if rows is None and (abs(values) >= 2048).any():
                    raise ValueError("float16 has rounded its values; load it as integers")
            return arrow_column(self.arrow, values, fields) if self.arrow else numpy_column(values, fields)

    def fields(self, number: int, objects: list[Any], is_read: bool) -> list[Any]:
        """The objects as integers and text."""
        kinds = set(map(type, objects))
        leaves = objects
        if is_read and tuple in kinds:
            raise ValueError("it holds tuples; join each into one ID, or make them lists of items")
        if any(issubclass(kind, LISTS) for kind in kinds):
            self.lists.add(number)
            leaves = [leaf for one in objects for leaf in (one if isinstance(one, LISTS) else [one])]
            if is_read and any(set(str(leaf)) & set('"[{') for leaf in leaves):
                raise ValueError("its lists hold quotes or brackets; explode them into rows")
        if is_read and not kinds <= {str, int} and any(map(is_rounded, leaves)):
            raise ValueError("it holds floats so large that they were rounded; load it as integers or as text")
        holds_text = any(isinstance(leaf, str | bytes) and leaf for leaf in leaves)
        (self.numeric.discard if holds_text else self.numeric.add)(number)
        return objects if kinds <= {str, int} else list(map(field_of, objects))


class Stream(Source):
    """Arrow's C stream, which is read once, as it is."""

    is_stream = True

    def __init__(self, data: Any) -> None:
        super().__init__((), lambda number, rows: None)
        self.data = data

    def head(self) -> Any:
        return self.data.__arrow_c_stream__()


def numpy_column(values: Any, fields: Callable[[list[Any]], list[Any]]) -> tuple[str, int, Any]:
    """Its Arrow format, its length, and its values as the module takes them."""
    # NumPy would round large integers in a list that also has a gap, and would drop a mask.
    objects = values.tolist() if np.ma.isMaskedArray(values) else values
    if not isinstance(objects, list | tuple):
        array = np.asarray(values)
        if array.dtype.kind == "b" and array.ndim == 1:
            return "b", len(array), np.packbits(array, bitorder="little")
        real = ("f", "f4") if array.itemsize <= 4 else ("g", "f8")
        layout = {"i": ("l", "i8"), "u": ("L", "u8"), "f": real, "M": ("tsu:", "M8[us]")}.get(array.dtype.kind)
        if layout and array.ndim == 1:
            return layout[0], len(array), np.ascontiguousarray(array, layout[1]).view(np.uint8)
        objects = array.tolist()
    if all(one is None or isinstance(one, float | np.floating) for one in objects):
        return numpy_column(np.array([np.float32("nan") if one is None else one for one in objects]), fields)
    return "U", len(objects), fields(list(objects))


def is_usual(pa: Any, kind: Any) -> bool:
    """Whether the library reads this type."""
    if pa.types.is_dictionary(kind):
        return is_usual(pa, kind.value_type)
    starts = ("null", "bool", "int", "uint", "float", "double", "string", "large_string", "binary", "large_binary")
    return str(kind).startswith((*starts, "date", "time")) and not pa.types.is_interval(kind)


def arrow_column(pa: Any, values: Any, fields: Callable[[list[Any]], list[Any]]) -> Any:
    """As an array of a usual type."""
    array = values
    if not isinstance(values, pa.Array | pa.ChunkedArray):
        try:
            array = values.to_arrow() if hasattr(values, "to_arrow") else pa.array(values, from_pandas=True)
        except (pa.ArrowException, OverflowError, TypeError, ValueError):  # The objects are of several types.
            array = None
        # PyArrow would cut times to their days among dates, and take tuples for lists.
        lost = datetime if array is not None and pa.types.is_date(array.type) else tuple
        if (
            array is not None
            and (lost is datetime or pa.types.is_list(array.type))
            and any(isinstance(one, lost) for one in values)
        ):
            array = None
    if array is not None:
        if pa.types.is_dictionary(array.type) and not is_usual(pa, array.type):
            array = array.cast(array.type.value_type)
        if getattr(array.type, "extension_name", "") == "pandas.period":
            array = pa.array(array.type.to_pandas_dtype().__from_arrow__(array).to_timestamp())
        if is_usual(pa, array.type) or pa.types.is_struct(array.type) or pa.types.is_duration(array.type):
            return array  # The library names the last two if it needs them.
    texts = fields(list(values) if array is None else array.to_pylist())
    as_bytes = [one if isinstance(one, bytes) else str(one).encode(errors="surrogateescape") for one in texts]
    return pa.array(as_bytes, pa.large_binary())


def of_columns(names: Iterable[object], columns: Sequence[Any], needs_arrow: bool) -> Source:
    def column(number: int, rows: int | None) -> Any:
        values = columns[number]
        if isinstance(values, str | bytes | Mapping) or not hasattr(values, "__len__"):
            raise TypeError("it must be a list or an array, with a value for each event")
        values = getattr(values, "iloc", values)[:rows]
        return values.to_list() if str(getattr(values, "dtype", "")) == "Object" else values  # As Polars has them.

    return Source(names, column, pyarrow() if needs_arrow else None)


def of_pandas(frame: Any) -> Source:
    """A named index counts as columns, after the others."""
    levels = [number for number, name in enumerate(frame.index.names) if name is not None and name not in frame.columns]
    columns = [frame.iloc[:, number] for number in range(frame.shape[1])]
    columns += [frame.index.get_level_values(number) for number in levels]
    return of_columns([*frame.columns, *(frame.index.names[number] for number in levels)], columns, True)


def of_matrix(matrix: Any) -> Source:
    """Its entries that are not 0, by rows and then by columns, however it stores them."""
    if matrix.ndim != 2:
        raise _core.Error("a sparse matrix must be users x items")
    rows = matrix.tocsr(copy=True)
    rows.check_format()
    rows.sum_duplicates()
    rows.eliminate_zeros()
    entries = rows.tocoo()
    if np.isnan(entries.data).any():
        raise _core.Error("the matrix has entries that are NaN; set them to 0 or to a number")
    source = of_columns(("user", "item", "value"), (entries.row, entries.col, entries.data * 1), False)
    source.notes = {"matrix_users": matrix.shape[0], "matrix_items": matrix.shape[1]}
    return source


def of_arrow(pa: Any, table: Any) -> Source:
    from drrec._arrow import column_of

    return Source(table.column_names, lambda number, rows: column_of(table[:rows], number), pa)


def of_parquet(paths: Sequence[Any]) -> Source | None:
    """None unless the paths are Parquet files, or folders of them."""

    def is_parquet(file: os.PathLike[str]) -> bool:
        if not os.path.isfile(file) or not os.access(file, os.R_OK):
            return False
        with open(file, "rb") as bytes_of:
            return bytes_of.read(5) == b"PAR1\x15"

    files = _core.log_files(tuple(map(os.fsencode, paths)))
    if not any(kinds := list(map(is_parquet, files))):
        return None
    if not all(kinds):
        raise _core.Error(f"{files[kinds.index(False)]}: this is not Parquet, as the log's other files are")
    if not (pa := pyarrow()):
        raise _core.Error(f"{files[0]}: this is Parquet, which needs PyArrow; pip install pyarrow")
    from drrec._arrow import ParquetFiles

    table = ParquetFiles(files, map(Path, paths))
    return Source(table.names, table.column, pa)


def source_of(data: Data) -> Any:
    """A `Source`, or a tuple of the paths of text files."""
    if isinstance(data, str | os.PathLike):
        data = [data]
    if isinstance(data, list | tuple) and data and all(isinstance(path, str | os.PathLike) for path in data):
        for path in data:
            os.stat(path)  # This raises Python's own error for a missing file.
        return of_parquet(data) or tuple(map(os.fsencode, data))
    if hasattr(data, "collect") and hasattr(data, "collect_schema"):
        data = data.collect()
    if hasattr(data, "tocsr"):
        return of_matrix(data)
    if hasattr(data, "iloc") and data.ndim == 2:
        return of_pandas(data)
    if hasattr(data, "get_columns"):
        # For NumPy, Polars would turn integers with gaps into floats, and drop a zone.
        columns = (
            one if pyarrow() or one.dtype.is_numeric() and not one.null_count() else one.to_list() for one in data
        )
        return of_columns(data.columns, list(columns), True)
    if hasattr(data, "__arrow_c_stream__"):
        if not (pa := pyarrow()) or not hasattr(data, "schema"):
            return Stream(data)
        if isinstance(data, pa.RecordBatchReader) and all(
            is_usual(pa, one.type) and not (one.metadata or getattr(one.type, "tz", None)) for one in data.schema
        ):
            return Stream(data)
        try:
            return of_arrow(pa, pa.table(data))
        except (pa.ArrowException, OSError, TypeError) as error:
            raise _core.Error(f"the data could not be read: {error}") from error
    if isinstance(data, np.ndarray) and data.dtype.names:
        data = {name: data[name] for name in data.dtype.names}
    elif isinstance(data, np.ndarray) and data.shape[1:] == (2,):
        data = dict(zip(("user", "item"), np.asarray(data).T))
    elif isinstance(data, list | tuple) and all(isinstance(row, LISTS) and len(row) == 2 for row in data):
        data = {"user": [row[0] for row in data], "item": [row[1] for row in data]}
    if isinstance(data, Mapping):
        is_plain = all(isinstance(values, list | tuple | range | np.ndarray) for values in data.values())
        return of_columns(data.keys(), list(data.values()), not is_plain)
    raise TypeError(
        "the data must be a data frame, an Arrow table, a dict of columns, pairs of a user and an item, a SciPy sparse "
        f"matrix or a path, not {type(data).__name__}"
    )


def cell_of(value: Any) -> object:
    is_list = isinstance(value, Iterable) and not isinstance(value, str | bytes)
    return "\x1f".join(str(field_of(one)) for one in value) + "\x1f" if is_list else field_of(value)


def cells_of(source: Source) -> list[tuple[str, list[object]]]:
    """Each column's name and cells. Of columns with one name, the last counts."""
    numbers = {name: number for number, name in enumerate(source.names)}
    return [(name, list(map(cell_of, source.objects(number, None)))) for name, number in numbers.items()]


def table_of(items: Data) -> object:
    """A table of items as the module takes it: None, a path, or each column's name and cells."""
    if items is None:
        return None
    if hasattr(items, "iloc") and items.index.name not in (None, *items.columns):  # pandas may hold the IDs there.
        items = items.reset_index()
    source = source_of(items)
    if isinstance(source, tuple) and len(source) == 1:
        return source[0]
    if isinstance(source, Stream) and pyarrow():
        source = source_of(pyarrow().table(items))
    if isinstance(source, tuple | Stream) or source.notes:
        raise TypeError(f"items must be a data frame, a dict of columns or a path, not {type(items).__name__}")
    return cells_of(source)
