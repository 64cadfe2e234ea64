"""Recommenders that hold up when live data differs from training data.

    model = drrec.train("drgnn", frame, dim=64)
    ids, scores = model.recommend("ann", k=10)

`drrec.auto` finds the model that suits a shift, and `drrec.torch` has the robust parts as PyTorch operators.
"""

from drrec._backtest import Backtest, backtest
from drrec._compare import compare
from drrec._core import Error, OptionError, models, simd
from drrec._core import version as __version__
from drrec._data import Split, split
from drrec._model import Model, load
from drrec._progress import DataWarning
from drrec._results import Drift, Explanation, ItemChange, Reason, Recommendations, Report, Table
from drrec._serve import serve
from drrec._training import AutoResult, auto, train

audience = Model.audience
drift = Model.drift
evaluate = Model.evaluate
explain = Model.explain
forget = Model.forget
score = Model.score
update = Model.update

__all__ = [
    "AutoResult",
    "Backtest",
    "DataWarning",
    "Drift",
    "Error",
    "Explanation",
    "ItemChange",
    "Model",
    "OptionError",
    "Reason",
    "Recommendations",
    "Report",
    "Split",
    "Table",
    "__version__",
    "audience",
    "auto",
    "backtest",
    "compare",
    "drift",
    "evaluate",
    "explain",
    "forget",
    "load",
    "models",
    "score",
    "serve",
    "simd",
    "split",
    "train",
    "update",
]
