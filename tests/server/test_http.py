"""Limits, safe defaults, swaps and shutdown."""

import os
import re
import shutil
import socket
import subprocess
import threading

from shop import BUILD, JSON, Shop, soon

POST = b"POST /v1/recommend HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"


class Http(Shop):
    def raw(self, server, text):
        connection = socket.create_connection(("127.0.0.1", server.port), 30)
        self.addCleanup(connection.close)
        connection.sendall(text)
        return connection

    def test_each_limit_and_fault_gets_its_status(self):
        server = self.serve("--events-dir", self.events)
        event = {"user": "u1", "item": "i1"}
        for status, *request in [
            (413, "/v1/recommend", b" " * (2**20 + 1)),
            (413, "/v1/recommend", iter([b" " * 2**19] * 3)),
            (431, "/healthz", None, {"X-Long": "x" * 40_000}),
            (400, "/v1/recommend", b"[" * 2**20),
            (400, "/v1/recommend", b'{"user": "\xff"}'),
            (400, "/v1/recommend", {"user": "u1", "k": 1001}),
            (400, "/v1/recommend", {"history": ["i1"] * 1001}),
            (400, "/v1/score", {"user": "u1", "items": ["i1"] * 10_001}),
            (400, "/v1/events", {"events": [event] * 1001}),
            (400, "/v1/events", {"events": [event, event | {"user": "x" * 257}]}),
            (400, "/v1/events", {"events": [event, event | {"user": "undefined"}]}),
            (400, "/v1/events", {"events": [event, event | {"time": "01/02/2024"}]}),
            (404, "/v1/similar", {"item": "none such"}),
            (404, "/v2"),
            (405, "/v1/recommend"),
            (405, "/v1/events", None, {"Origin": "http://other.example"}, "OPTIONS"),
            (415, "/v1/events", {"events": [event]}, {"Content-Type": "text/plain"}),
            (403, "/v1/model", None, {"Host": "other.example"}),
            (403, "/", None, {"Host": "127.0.0.1.other.example:80"}),
        ]:
            with self.subTest(str(request)[:80]):
                found, answer = server.ask(*request)
                self.assertEqual((found, list(answer)), (status, ["error"]))
        self.assertIn(b" 400 ", self.raw(server, b"\x16\x03\x01 hello\r\n\r\n").recv(99))
        self.assertEqual(server.metric("drrec_events_total"), 0)
        self.assertEqual(server.metric('drrec_requests_total{path="/v1/events",status="400"}'), 4)
        self.assertEqual(server.ask("/v1/recommend", iter([b'{"user"', b':"u1"}']))[0], 200)
        self.assertEqual(server.ask("/healthz", None, {"Host": "[::1]:80"}, "HEAD"), (200, ""))
        self.assertEqual(self.serve().ask("/v1/events", {"events": [event]})[0], 404)
        for path, methods in server.get("/openapi.json")["paths"].items():
            self.assertEqual(server.ask(path, {} if "post" in methods else None)[0], 400 if "post" in methods else 200)

    def test_slow_and_surplus_clients_are_sent_away(self):
        server = self.serve("--max-connections", 2, "--idle-seconds", 2)
        idle, slow, surplus = (self.raw(server, text) for text in (b"", POST, b""))
        self.assertIn(b" 429 ", surplus.recv(99))
        self.assertIn(b" 408 ", slow.recv(99))
        self.assertEqual(idle.recv(99), b"")

    def test_another_address_needs_a_token(self):
        command = [BUILD / "bin/drrec", "serve", self.model, "--port", "0", "--host", "0.0.0.0"]
        (empty := self.folder / "empty").write_text("\n")
        for more, cause in ([], "needs a token"), (["--token-file", empty], "one word"):
            done = subprocess.run(command + more, capture_output=True, text=True, timeout=30)
            self.assertEqual((done.returncode, done.stdout, cause in done.stderr), (2, "", True))
        (file := self.folder / "token").write_text("\ufeffsesame\r\n", encoding="utf-8")
        by_variable = self.serve("--allow-host", "Shop.example", environment={"DRREC_TOKEN": "sesame"})
        for server in self.serve("--token-file", file), by_variable:
            for given, status in ("", 401), ("Bearer ", 401), ("Bearer sesamesesame", 401), ("bearer sesame", 200):
                self.assertEqual(server.ask("/metrics", None, {"Authorization": given})[0], status)
        self.assertEqual(by_variable.ask("/healthz", None, {"Host": "shop.example:80"})[0], 200)

    def test_swaps_drop_no_request_and_a_damaged_file_changes_nothing(self):
        self.train("popularity", out=(other := self.folder / "other"))
        shutil.copy(self.model, first := self.folder / "first")
        server, statuses, done = self.serve("--events-dir", self.events), [], threading.Event()

        def ask(path, request):
            while not done.is_set():
                try:
                    statuses.append(server.ask(path, request)[0])
                except OSError as error:
                    statuses.append(error)

        pair = {"user": "u1", "item": "i1"}
        requests = {
            "/v1/recommend": {"user": "u1", "only": "price>3"},
            "/v1/explain": pair,
            "/v1/audience": {"item": "i1"},
        }
        threads = [
            threading.Thread(target=ask, args=one) for one in (requests | {"/v1/events": {"events": [pair]}}).items()
        ]
        self.addCleanup(done.set)
        for thread in threads:
            thread.start()
        for file, name in [(other, "popularity"), (first, "walk")] * 3:
            os.replace(shutil.copy(file, self.folder / "next"), self.model)
            soon(lambda: server.get("/v1/model")["model"] == name)
        self.model.write_bytes(other.read_bytes()[:-9])
        soon(lambda: "the old model stays" in server.said())
        self.assertEqual(server.get("/v1/model")["model"], "walk")
        shutil.copy(other, self.model)
        soon(lambda: server.get("/v1/model")["model"] == "popularity")
        done.set()
        for thread in threads:
            thread.join()
        self.assertEqual(set(statuses), {200})

    def test_sigterm_finishes_the_request_in_hand(self):
        server = self.serve()
        idle = server.connect()
        self.addCleanup(idle.close)
        idle.request("POST", "/v1/recommend", '{"user": "u1"}', JSON)
        expected = idle.getresponse().read()
        busy = self.raw(server, POST + b"Expect: 100-continue\r\nContent-Length: 14\r\n\r\n")
        self.assertIn(b" 100 ", busy.recv(99))
        server.process.terminate()
        self.assertEqual(idle.sock.recv(99), b"")
        busy.sendall(b'{"user": "u1"}')
        with busy, busy.makefile("rb") as answer:
            self.assertRegex(answer.read(), b"(?s) 200 .*Connection: close.*" + re.escape(expected))
        self.assertEqual(server.process.wait(30), 0)
