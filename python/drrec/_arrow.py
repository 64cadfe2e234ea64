"""The columns of Arrow tables and of Parquet files. Only a caller who has PyArrow imports this."""

import json
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from drrec import _core


def column_of(table: Any, key: int | str) -> Any:
    """Until pandas has registered its types, PyArrow shows a column of periods as their numbers."""
    values, metadata = table.column(key), table.field(key).metadata or {}
    if metadata.get(b"ARROW:extension:name") != b"pandas.period" or not pa.types.is_integer(values.type):
        return values
    import pandas

    numbers, unit = (
        values.fill_null(np.iinfo(np.int64).min).to_numpy(),
        json.loads(metadata[b"ARROW:extension:metadata"]),
    )
    return pa.chunked_array([pandas.PeriodIndex.from_ordinals(numbers, freq=unit["freq"]).to_timestamp()])


def partition_of(file: Path, paths: list[Path]) -> dict[str, object]:
    """Below a folder that was given, one that is named day=3 gives its files that column."""
    below = next((file.parent.relative_to(path).parts for path in paths if path in file.parents), ())
    pairs = ((name, unquote(value)) for name, _, value in (part.partition("=") for part in below) if value)
    missing = "__HIVE_DEFAULT_PARTITION__"
    return {
        name: int(one) if one.isdecimal() and str(int(one)) == one else None if one == missing else one
        for name, one in pairs
    }


class ParquetFiles:
    """Several files as one table, with the columns that any of them has. Their types may differ."""

    def __init__(self, files: list[Path], paths: Iterable[Path]) -> None:
        folders = list(paths)
        self.partitions = {file: partition_of(file, folders) for file in files}
        self.footers = {file: self.footer_of(file) for file in files}
        names = [
            *(name for names, _ in self.footers.values() for name in names),
            *(name for one in self.partitions.values() for name in one),
        ]
        self.names = [name for name in dict.fromkeys(names) if not name.startswith("__index_level_")]
        self.first_rows = cache(lambda file, rows: pa.table(next(pq.ParquetFile(file).iter_batches(rows))))

    @staticmethod
    def footer_of(file: Path) -> tuple[list[str], int]:
        try:
            with pq.ParquetFile(file) as opened:
                return opened.schema_arrow.names, opened.metadata.num_rows
        except (pa.ArrowException, OSError) as error:
            raise _core.Error(f"{file}: it cannot be read as Parquet: {error}") from error

    def column(self, number: int, rows: int | None) -> Any:
        name = self.names[number]
        parts: list[Any] = []
        for file, (names, length) in self.footers.items():
            if (count := length if rows is None else min(length, rows - sum(map(len, parts)))) == 0:
                continue
            if name in names:
                parts.append(
                    column_of(pq.ParquetFile(file).read([name]) if rows is None else self.first_rows(file, rows), name)[
                        :count
                    ]
                )
            else:
                parts.append(pa.chunked_array([pa.repeat(self.partitions[file].get(name), count)]))
        kinds = {part.type for part in parts} - {pa.null()}
        if len(kinds) > 1:
            return [value for part in parts for value in part.to_pylist()]
        kind = next(iter(kinds), pa.null())
        chunks = (part.chunks if part.type == kind else [pa.nulls(len(part), kind)] for part in parts)
        return pa.chunked_array([chunk for some in chunks for chunk in some], kind)
