"""A generated shop, and a server for it on the loopback interface.

DRREC_BUILD names the build folder. DRREC_SERVER may name another program for `serve` alone. With DRREC_THOROUGH, the
random tests run for longer.
"""

import http.client
import json
import os
import random
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

BUILD = Path(os.environ.get("DRREC_BUILD", Path(__file__).parents[2] / "build"))
THOROUGH = "DRREC_THOROUGH" in os.environ
START = 1_709_251_200
JSON = {"Content-Type": "application/json"}


def drrec(*words):
    done = subprocess.run([BUILD / "bin/drrec", *map(str, words), "--json", "--quiet"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def soon(condition):
    for _ in range(1500):
        if condition():
            return
        time.sleep(0.02)
    raise AssertionError("it did not happen within half a minute")


class Server:
    def __init__(self, *words, environment=None, program=None):
        program = program or os.environ.get("DRREC_SERVER", str(BUILD / "bin/drrec"))
        self.log = tempfile.TemporaryFile("w+")
        command = [program, "serve", *map(str, words), "--port", "0", "--threads", "2"]
        environment = os.environ | (environment or {})
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=self.log, text=True, env=environment)
        with self.process.stdout as out:
            line = out.readline()
        assert line.startswith("listening on http://"), self.said()
        self.port = int(line.rsplit(":", 1)[1])

    def said(self):
        return os.pread(self.log.fileno(), 1 << 20, 0).decode()

    def connect(self):
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=30)

    def ask(self, path, body=None, headers=None, method=None):
        """The status, and the answer as JSON if it is that."""
        connection = self.connect()
        text = json.dumps(body) if isinstance(body, dict) else body
        try:
            connection.request(method or ("GET" if body is None else "POST"), path, text, JSON | (headers or {}))
            response = connection.getresponse()
            data = response.read()
        finally:
            connection.close()
        return response.status, json.loads(data) if response.headers["Content-Type"].endswith("json") else data.decode()

    def get(self, path, body=None):
        status, answer = self.ask(path, body)
        assert status == 200, answer
        return answer

    def items(self, **request):
        return [entry["item"] for entry in self.get("/v1/recommend", request)["items"]]

    def metric(self, name):
        return next(float(line.split()[1]) for line in self.get("/metrics").splitlines() if line.startswith(name))

    def stop(self):
        """A sanitizer's finding gives another status than 0."""
        if self.process.returncode is None:
            self.process.terminate()
            assert self.process.wait(30) == 0, self.said()
        self.log.close()


class Shop(unittest.TestCase):
    """Sixty users view and buy items of their own parity."""

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder, rng = Path(folder.name), random.Random(1)
        self.log, self.items, self.model, self.events = (self.folder / n for n in ("log", "items", "model", "events"))
        users, kinds = [rng.randrange(60) for _ in range(900)], ["view", "buy"]
        rows = [
            f"u{u},i{2 * rng.randrange(40) + u % 2},{START + 900 * n},{rng.choice(kinds)}" for n, u in enumerate(users)
        ]
        self.log.write_text("\n".join(["user,item,time,event", *rows]))
        rows = [f"i{n},<img src=x onerror=document.title='ran'> mug {n},shelf {n % 3},{n}" for n in range(80)]
        self.items.write_text("\n".join(["item,title,category,price", *rows]))
        self.train("walk", "--no-tune")

    def train(self, *words, out=None):
        drrec("train", *words, "--train", self.log, "--items", self.items, "--out", out or self.model)

    def serve(self, *words, **more):
        server = Server(self.model, *words, **more)
        self.addCleanup(server.stop)
        return server
