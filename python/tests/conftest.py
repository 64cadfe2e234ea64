import json
import subprocess
import sysconfig
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import drrec


@pytest.fixture(scope="session")
def frame():
    """Sixty users pick items of their own parity, over twenty days."""
    rng = np.random.default_rng(1)
    user = rng.integers(0, 60, 1200)
    item = 100 + 2 * rng.integers(0, 30, 1200) + user % 2
    time = pd.Timestamp("2024-03-01") + pd.to_timedelta(np.sort(rng.integers(0, 20 * 86400_000, 1200)), "ms")
    return pd.DataFrame({"item_id": item, "user_id": user, "timestamp": time, "rating": rng.integers(1, 6, 1200)})


@pytest.fixture(scope="session")
def model(frame):
    return drrec.train("drgnn", frame, dim=8, epochs=20)


@pytest.fixture(scope="session")
def program():
    """Runs the wheel's own program, and returns its JSON."""

    def run(*words):
        path = Path(sysconfig.get_path("scripts"), "drrec")
        return json.loads(subprocess.run([path, *map(str, words), "--json"], capture_output=True, check=True).stdout)

    return run


@pytest.fixture
def tensors(tmp_path):
    """A model's file or a model, without the header."""

    def stored(model):
        if isinstance(model, drrec.Model):
            model.save(model := tmp_path / "stored")
        data = model.read_bytes()
        return data[8 + int.from_bytes(data[:8], "little") : -4]

    return stored
