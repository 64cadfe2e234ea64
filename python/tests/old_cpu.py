"""Reads, trains and ranks with the compiled module alone. check.sh runs this on an emulated CPU that has no AVX.

NumPy is not imported, because a machine's OPENBLAS_CORETYPE can make it use instructions that this CPU lacks.
"""

import importlib
import importlib.util
import sys
import tempfile


def show(*_):
    pass


show.warnings = []
sys.path += importlib.util.find_spec("drrec").submodule_search_locations
core = importlib.import_module("_core")
assert core.simd == "baseline", core.simd

with tempfile.NamedTemporaryFile("w", suffix=".csv") as log, tempfile.NamedTemporaryFile("w", suffix=".csv") as test:
    print("user,item", "1,1", "1,2", "2,2", sep="\n", file=log, flush=True)
    print("user,item", "2,1", sep="\n", file=test, flush=True)
    model, _, _ = core.train("drgnn", {}, ((log.name,), None, None), {"epochs": 2}, show)
    scores = core.evaluate(model, (test.name,), {"k": 1}, show)[0]["test"]
assert scores["recall@1"] == 1, scores
