"""The keywords that calls pass on: those for reading a log, and the models' options.

The stub of this file lists them for type checkers. `stub` gives its text, and a test compares the two.
"""

import inspect
import keyword
import textwrap
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from drrec import _core

COLUMN = "str | int | None"
TIME = "str | date | None"

READING = {
    "user_column": COLUMN,
    "item_column": COLUMN,
    "time_column": COLUMN,
    "rating_column": COLUMN,
    "weight_column": COLUMN,
    "time_of_day_column": COLUMN,
    "history_column": COLUMN,
    "event_column": COLUMN,
    "target": "str | None",
    "event_weights": "str | Mapping[str, float] | None",
    "list_separator": "str | None",
    "format": "str | None",
    "header": "bool | None",
    "delimiter": "str | None",
    "skip_lines": "int | None",
    "time_format": "str | None",
    "date_order": "str | None",
    "where": "str | Sequence[str] | None",
    "min_rating": "float | None",
    "since": TIME,
    "until": TIME,
    "min_count": "int | None",
    "keep_all_rows": "bool | None",
    "ignore_schema": "bool | None",
}


def keyword_of(option: str) -> str:
    """Python keeps the word lambda for itself, so that option is lambda_."""
    return option + "_" if keyword.iskeyword(option) else option


# Training sets the seed and the family from its own keywords.
OPTIONS = {
    keyword_of(option["name"]): "float | str | timedelta" if option["is_duration"] else type(option["default"]).__name__
    for model in _core.models()
    for option in model["options"]
    if option["name"] not in ("seed", "family")
}

ReadKeywords = TrainKeywords = dict


def require_known(keywords: Mapping[str, object], known: Iterable[str]) -> None:
    for name in keywords.keys() - known:
        raise TypeError(f"there is no keyword {name!r}; help() of this function lists them")


def options_help() -> str:
    lines = []
    for model in _core.models():
        lines.append(f'\n"{model["name"]}": {model["title"]}. {model["help"]}.')
        lines += [f'  "{preset["name"]}" is {preset["title"]}. {preset["help"]}.' for preset in model["presets"]]
        for option in model["options"]:
            if (name := keyword_of(option["name"])) in OPTIONS:
                text = f"{name}={option['default']!r}: {option['help']}. It takes {option['accepts']}."
                lines.append(textwrap.fill(text, 110, initial_indent="    ", subsequent_indent="        "))
    return "\n".join(lines)


def document(function: Callable[..., Any], with_options: bool = False) -> None:
    """Spells the keywords out in a function's signature and docstring, for help() and for completion."""
    signature = inspect.signature(function)
    own = [one for one in signature.parameters.values() if one.kind != one.VAR_KEYWORD]
    types = (OPTIONS if with_options else {}) | READING
    more = [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None) for name in types]
    vars(function)["__signature__"] = signature.replace(parameters=own + more)
    text = inspect.cleandoc(function.__doc__ or "")
    text += "\n\nThe keywords from user_column on say how to read and filter the data, as the program's flags do."
    function.__doc__ = text + ("\n\nThe models and their options:\n" + options_help() if with_options else "")


def stub() -> str:
    def members(types: Mapping[str, str]) -> str:
        return "".join(f"    {name}: {kind}\n" for name, kind in types.items())

    return f"""\
# Written by: python -c "from drrec._keywords import stub; print(stub(), end='')"

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date, timedelta
from typing import Any, TypedDict

READING: dict[str, str]
OPTIONS: dict[str, str]

class ReadKeywords(TypedDict, total=False):
{members(READING)}
class TrainKeywords(ReadKeywords, total=False):
{members(OPTIONS)}
def keyword_of(option: str) -> str: ...
def require_known(keywords: Mapping[str, object], known: Iterable[str]) -> None: ...
def document(function: Callable[..., Any], with_options: bool = False) -> None: ...
def stub() -> str: ...
"""
