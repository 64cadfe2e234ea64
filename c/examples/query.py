#!/usr/bin/env python3
"""Queries a model through the C interface, as any language with a foreign-function interface can.

query.py LIBRARY MODEL_FILE recommend '{"user": "ann", "k": 5}'
"""

import ctypes
import json
import os
import sys
from ctypes import c_char_p, c_void_p
from typing import Any


class Model:
    def __init__(self, library: str, path: str) -> None:
        self.c = ctypes.CDLL(library)
        # Results are taken as addresses, since they must be freed.
        self.c.drrec_load.restype = self.c.drrec_query.restype = c_void_p
        self.model = self.call(self.c.drrec_load, c_char_p(os.fsencode(path)))

    def call(self, function: Any, *arguments: object) -> c_void_p:
        error = c_void_p()
        if result := function(*arguments, ctypes.byref(error)):
            return c_void_p(result)
        raise ValueError(self.take(error) if error else "out of memory")

    def take(self, text: c_void_p) -> str:
        try:
            return ctypes.string_at(text).decode(errors="replace")
        finally:
            self.c.drrec_free(text)

    def query(self, name: str, request: object) -> Any:
        return json.loads(
            self.take(self.call(self.c.drrec_query, self.model, name.encode(), json.dumps(request).encode()))
        )

    def close(self) -> None:
        self.c.drrec_close(self.model)
        self.model = c_void_p()


if __name__ == "__main__":
    model = Model(sys.argv[1], sys.argv[2])
    print(json.dumps(model.query(sys.argv[3], json.loads(sys.argv[4]))))
    model.close()
