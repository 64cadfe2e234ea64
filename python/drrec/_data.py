"""The keywords that say how data is read, and splitting it."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from datetime import date, datetime, timedelta
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from drrec import _core
from drrec._ids import id_array, text_of_time
from drrec._keywords import READING, ReadKeywords, document, require_known
from drrec._progress import Progress
from drrec._results import Table
from drrec._sources import Data, Source, source_of

if TYPE_CHECKING:
    from typing_extensions import Unpack

Path: TypeAlias = str | os.PathLike[str]
Names: TypeAlias = Path | Mapping[Any, str] | None
Duration: TypeAlias = str | float | timedelta

# It ends in a zone, or is a count since 1970.
IS_ABSOLUTE = re.compile(r"(Z|UTC|GMT|:[\d.]+\s*[+-][\d:]+)$|^-?(\d{9,}|\d{,7})(\.\d*)?$", re.IGNORECASE)


def in_units(value: Any, unit: timedelta = timedelta(days=1)) -> Any:
    """A length of time as a number of days, or of another unit. Anything else stays as it is."""
    value = value.astype("m8[us]").item() if isinstance(value, np.timedelta64) else value
    return value / unit if isinstance(value, timedelta) else value


def in_zone_of(source: object, key: str, keywords: Mapping[str, Any]) -> Any:
    """A time with no zone is taken to be in that of the column of times, as pandas takes it."""
    text = keywords.get(key)
    if not isinstance(source, Source) or not isinstance(text, str) or IS_ABSOLUTE.search(text):
        return text
    zones = source.zones({name: value for name, value in keywords.items() if name in READING})
    if len(set(map(str, zones.values()))) > 1:
        raise _core.Error(f"columns {', '.join(map(repr, zones))} differ in their zones; give {key} its own")
    if (zone := next(iter(zones.values()), None)) is None:
        return text
    count = _core.time_of({"since": text, "date_order": keywords.get("date_order")})
    clock = datetime(1970, 1, 1) + timedelta(microseconds=count)
    return (zone.localize(clock) if hasattr(zone, "localize") else clock.replace(tzinfo=zone)).isoformat()


def require_whole(source: object, shape: Mapping[str, int]) -> None:
    """The rows of a slice of a matrix count from 0 again, so they would be taken for other users."""
    for key, count in source.notes.items() if isinstance(source, Source) else ():
        if count < shape.get(key, 0):
            side, noun = ("rows", "users") if key == "matrix_users" else ("columns", "items")
            raise _core.Error(
                f"this matrix has {count} {side}, where the {noun} are numbered up to {shape[key] - 1}, so it seems to "
                "be a slice; pass one of the full shape, or a table of users and items"
            )


def listed(values: object) -> object:
    """An option's values as the module takes a list: as text, with ASCII's unit separator between them."""
    return "\x1f".join(map(str, values)) if isinstance(values, Iterable) and not isinstance(values, str) else values


def request(reading: Mapping[str, Any], source: object, **keywords: object) -> dict[str, Any]:
    """The keywords of a call, with those for reading `source`, as the module takes them."""
    require_known(reading, READING)
    keywords |= {key: text_of_time(value) for key, value in reading.items()}
    if isinstance(weights := reading.get("event_weights"), Mapping):
        keywords["event_weights"] = ",".join(f"{name}={weight}" for name, weight in weights.items())
    keywords["where"] = listed(reading.get("where"))
    return keywords | {key: in_zone_of(source, key, keywords) for key in ("since", "until", "at") if key in keywords}


def kinds_of(column_kinds: Mapping[str, str] | None) -> object:
    return column_kinds and listed(f"{column}={kind}" for column, kind in column_kinds.items()) or None


def names_of(names: Names) -> object:
    return None if names is None else dict(names) if isinstance(names, Mapping) else os.fsencode(names)


class Split(NamedTuple):
    """The three parts of a log."""

    train: Table
    valid: Table
    test: Table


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
    source = source_of(data)
    keywords = request(reading, source, shift=shift, at=text_of_time(at), family=family, seed=seed)
    with Progress(progress) as show:
        found = _core.split(source, keywords, show)
    columns = {"user": id_array(found["user_ids"])[found["users"]], "item": id_array(found["item_ids"])[found["items"]]}
    columns |= {"timestamp": found["times"].view("M8[us]"), "weight": found["weights"]}
    columns["event"] = id_array(found["type_names"])[found["types"]]
    parts = (found["parts"] == part for part in range(3))
    return Split(*(Table({name: one[rows] for name, one in columns.items() if len(one)}) for rows in parts))


document(split)
