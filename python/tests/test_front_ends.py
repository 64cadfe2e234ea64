"""C++, the program and Python share one workflow."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

IN_PYTHON = """
import json, sys, warnings, drrec
with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    model = drrec.train("drgnn", sys.argv[1], valid=sys.argv[2], dim=8)
model.save(sys.argv[3])
print(*(one.message for one in caught), sep="\\n", file=sys.stderr)
print(json.dumps(model.summary))
"""


def plain(value):
    """Without the times, the output's path, and each front end's way to spell an option."""
    if isinstance(value, dict):
        return {key: plain(one) for key, one in value.items() if not key.endswith("seconds") and key != "out"}
    if isinstance(value, list):
        return [plain(one) for one in value]
    return re.sub(r"[-`_= '\"]", "", value) if isinstance(value, str) else value


@pytest.mark.skipif("DRREC_CPP_CALLER" not in os.environ, reason="DRREC_CPP_CALLER does not name the built example")
def test_one_request_gives_the_same_model_warnings_and_summary(frame, tensors, tmp_path):
    train, valid = tmp_path / "train.csv", tmp_path / "valid.csv"
    frame[:900].assign(quantity=[-1, *[1] * 899]).to_csv(train, index=False)  # A return gets a warning.
    frame[900:].to_csv(valid, index=False)  # So do the many repeats.
    program = Path(sys.executable).with_name("drrec")
    commands = {
        "cpp": [os.environ["DRREC_CPP_CALLER"], train, valid],
        "program": [program, "train", "drgnn", "--dim=8", "--train", train, "--valid", valid, "--json", "--out"],
        "python": [sys.executable, "-c", IN_PYTHON, train, valid],
    }
    found = {}
    for name, words in commands.items():
        environment = os.environ | {"DRREC_SIMD": "sse2"}  # As the C++ caller is compiled.
        done = subprocess.run([*words, tmp_path / name], capture_output=True, text=True, check=True, env=environment)
        summary = json.loads(done.stdout)
        assert len(summary["warnings"]) >= 2 and summary["valid"]["ndcg@20"] > 0
        assert all(warning in done.stderr for warning in summary["warnings"])
        found[name] = plain(summary), tensors(tmp_path / name)
    assert found["program"] == found["cpp"]
    assert found["python"] == found["cpp"]
