"""What a long call tells its caller: a progress bar for a terminal or a notebook, and then any warnings."""

import html
import sys
import time
import warnings
from collections.abc import Iterable
from typing import Any

WIDTH = 24


class DataWarning(UserWarning):
    """Something in the data or in the keywords looks wrong, and the call went on."""


def warn(messages: Iterable[str], depth: int = 1) -> None:
    """`depth` is the number of this package's functions that are running."""
    for message in messages:
        warnings.warn(message, DataWarning, stacklevel=depth + 2)


def notebook_display() -> Any:
    """IPython's module of that name if this is a notebook, and else None."""
    ipython = sys.modules.get("IPython")
    return sys.modules["IPython.display"] if ipython and hasattr(ipython.get_ipython(), "kernel") else None


class Progress:
    """It appears once a call has taken a second, and is gone when the call ends.

    By default it is shown only to a person: in a notebook, or if standard error is a terminal.
    """

    def __init__(self, wanted: bool | None) -> None:
        self.display = notebook_display()
        self.wanted = bool(self.display or (sys.stderr and sys.stderr.isatty())) if wanted is None else wanted
        self.started = time.monotonic()
        self.handle: Any = None
        self.written = 0
        self.warnings: list[str] = []

    def __enter__(self) -> "Progress":
        return self

    def __call__(self, phase: str, done: float) -> None:
        """`done` is 0 if the end is not known."""
        seconds = time.monotonic() - self.started
        if not self.wanted or seconds < 1:
            return
        text = f"{seconds:.0f} s, {phase}"
        if self.display:
            value = f' value="{done:.3f}"' if done > 0 else ""
            self.show(f"<progress{value}></progress> {html.escape(text)}")
        else:
            self.write((f"[{'#' * round(WIDTH * done):<{WIDTH}}] " if done > 0 else "") + text)

    def __exit__(self, exception: type[BaseException] | None, *rest: object) -> None:
        if self.handle is not None:
            self.show("")
        if self.written:
            self.write("")
        if exception is not KeyboardInterrupt:
            warn(self.warnings, 2)

    def show(self, markup: str) -> None:
        if self.handle is None:
            self.handle = self.display.display(self.display.HTML(markup), display_id=True)
        else:
            self.handle.update(self.display.HTML(markup))

    def write(self, line: str) -> None:
        print(line.ljust(self.written), end="\r", file=sys.stderr, flush=True)
        self.written = len(line)
