"""Reads, trains and ranks with the compiled module alone. check.sh runs this on an emulated CPU that has no AVX.

NumPy is not imported, because a machine's OPENBLAS_CORETYPE can make it use instructions that this CPU lacks.
"""

import importlib
import importlib.util
import sys
import tempfile


def show(*_):
    pass


sys.path += importlib.util.find_spec("drrec").submodule_search_locations
core = importlib.import_module("_core")
assert core.simd == "baseline", core.simd


def read(rows, known=None):
    with tempfile.NamedTemporaryFile("w", suffix=".csv") as log:
        print("user,item", *rows, sep="\n", file=log, flush=True)
        return core.read((log.name,), "log", known, {}, [], show)


model, _, _ = core.train("drgnn", read(["1,1", "1,2", "2,2"]), None, {}, {"epochs": 2}, show)
scores, _ = model.evaluate(read(["2,1"], model.ids), [1], {}, show)
assert scores["recall@1"] == 1, scores
