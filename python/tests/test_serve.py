import json
import signal
import subprocess
import sys
from urllib.request import ProxyHandler, Request, build_opener

import pytest

import drrec

SERVING = """
import pathlib, signal, drrec
signal.signal(signal.SIGINT, signal.default_int_handler)
drrec.serve(pathlib.Path("model"), port=0, events_dir=pathlib.Path("events"), names={101: "Tea"}, threads=1)
try:
    signal.raise_signal(signal.SIGINT)
except KeyboardInterrupt:
    print("Python has its handler again")
"""


def test_the_server_answers_until_it_is_interrupted(model, tmp_path):
    model.save(tmp_path / "model")
    with subprocess.Popen([sys.executable, "-c", SERVING], cwd=tmp_path, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().removeprefix("listening on ").strip()

            def post(path, **body):
                request = Request(url + path, json.dumps(body).encode(), {"Content-Type": "application/json"})
                return json.load(build_opener(ProxyHandler({})).open(request, timeout=30))

            found = post("/v1/recommend", user=3, k=4)["items"]
            assert [int(one["item"]) for one in found] == model.recommend(3, 4).ids.tolist()
            assert post("/v1/score", user=3, items=[101])["items"][0]["name"] == "Tea"
            assert post("/v1/events", events=[{"user": 3, "item": 101}]) == {"accepted": 1}
            server.send_signal(signal.SIGINT)
            assert server.communicate(timeout=30)[0] == "Python has its handler again\n"
        finally:
            server.kill()
    assert model.update(tmp_path / "events").info["events"] == model.info["events"] + 1


def test_its_refusals_name_keywords(model, tmp_path):
    with pytest.raises(TypeError, match="save the model"):
        drrec.serve(model)
    model.save(path := tmp_path / "model")
    with pytest.raises(drrec.OptionError, match="host needs an address"):
        drrec.serve(path, host="the shop")
    with pytest.raises(drrec.OptionError, match="port"):
        drrec.serve(path, port=70000)
