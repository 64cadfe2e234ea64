"""The `drrec` program, which is the library's own, with a reader for Parquet."""

import signal
import sys

from drrec import _core
from drrec._sources import cells_of, of_parquet


def parquet_items(path: str) -> object:
    source = of_parquet([path])
    return source and cells_of(source)


def main() -> int:
    # Python would hold back Ctrl-C until the program ends, and ignores a closed pipe.
    if signal.getsignal(signal.SIGINT) is not signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    return _core.run_program(sys.argv, of_parquet, parquet_items)
