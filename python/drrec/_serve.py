"""The HTTP server."""

import os
from collections.abc import Sequence

from drrec import _core
from drrec._data import Names, Path, listed, names_of
from drrec._progress import Progress


def serve(
    model_file: Path,
    *,
    host: str | None = None,
    port: int | None = None,
    events_dir: Path | None = None,
    token_file: Path | None = None,
    allow_host: str | Sequence[str] | None = None,
    max_connections: int | None = None,
    idle_seconds: int | None = None,
    names: Names = None,
    threads: int = 0,
) -> None:
    """Answers queries over HTTP, at 127.0.0.1:8080 by default. It returns after Ctrl-C or SIGTERM.

    model_file: the path of a saved model. The server takes it up again whenever it changes.
    events_dir: the folder in which to keep the events that it takes, for `update`.
    token_file: it holds the bearer token that requests need. Any but a loopback address needs one.
    names: the items' names for the answers, as a dict or as the path of a table.
    """
    if not isinstance(model_file, str | os.PathLike):
        raise TypeError("the server follows a file, so save the model and pass its path")
    os.stat(model_file)  # This raises Python's own error for a missing file.
    keywords = {
        "host": host,
        "port": port,
        "events_dir": events_dir and os.fspath(events_dir),
        "token_file": token_file and os.fspath(token_file),
        "allow_host": listed(allow_host),
        "max_connections": max_connections,
        "idle_seconds": idle_seconds,
        "threads": threads,
    }
    _core.serve(model_file, names_of(names), keywords, Progress(False))
