"""Events, from the request to the updated model, and back out of it."""

import http.client
import itertools
import json
import random
import threading
import time

from shop import START, THOROUGH, Shop, drrec, soon

NOW = START + 900 * 900


def send(server, *events):
    return server.get("/v1/events", {"events": [{"time": NOW} | event for event in events]})["accepted"]


class Events(Shop):
    def update(self):
        return drrec("update", self.model, "--events", self.events, "--out", self.model)

    def test_an_event_counts_at_once_after_a_restart_and_once_after_an_update(self):
        self.train("walk", "--no-tune", "--target", "buy", "--event-weights", "buy=4")
        server = self.serve("--events-dir", self.events)
        before = server.items(user="u1")
        bought, viewed, refunded = ({"user": "u1", "item": item} for item in before[:3])
        self.assertEqual(send(server, bought, bought, viewed | {"event": "View"}, refunded | {"event": "refund"}), 4)
        send(server, {"user": "guest", "item": "i2"}, {"user": "guest", "item": "novelty"})
        after = server.items(user="u1", k=80)
        self.assertEqual([item in after for item in before[:3]], [False, True, True])
        self.assertEqual(server.items(user="guest"), server.items(history=["i2"]))
        server.stop()

        server = self.serve("--events-dir", self.events)
        self.assertEqual((server.items(user="u1", k=80), server.metric("drrec_recent_events")), (after, 4))
        self.assertEqual(self.update()["events"], 5)
        soon(lambda: server.metric("drrec_model_swaps_total") == 1)
        self.assertEqual(server.metric("drrec_recent_events"), 0)
        send(server, bought)  # It equals two that the model has.
        self.assertEqual([self.update()["events"], self.update()["events"]], [1, 0])
        self.assertEqual(drrec("inspect", self.model)["events"], 906)

        drrec("train", "walk", "--no-tune", "--train", self.log, self.events, "--out", self.model)
        self.assertEqual([drrec("inspect", self.model)["events"], self.update()["events"]], [906, 0])

    def test_the_models_filters_apply_and_a_file_adds_no_second_copy(self):
        self.train("walk", "--no-tune", "--where", "user!=u9")
        pair = {"item": "i1", "event": "buy"}
        send(self.serve("--events-dir", self.events), *({"user": user} | pair for user in ("u9", "u1", "U1")))
        (day := self.folder / "day").write_text(f"user,item,time,event\nu1,i1,{NOW},buy")
        (users := self.folder / "users").write_text("U1")
        gone = drrec("forget", self.model, "--users", users, "--events-dir", self.events, "--out", self.model)
        self.assertEqual([gone["removed_events"], gone["purged_events"]], [0, 1])
        self.assertEqual(drrec("update", self.model, "--events", day, self.events, "--out", self.model)["events"], 1)

    def test_a_model_with_no_times_counts_equal_events_too(self):
        self.train("walk", "--no-tune", "--time-column", "none", "--event-column", "none")
        server = self.serve("--events-dir", self.events)
        for _ in range(2):
            send(server, *[{"user": "u1", "item": "i1"}] * 2)
            self.assertEqual(self.update()["events"], 2)

    def test_every_acknowledged_event_survives_kills(self):
        rng, numbers, acknowledged = random.Random(1), itertools.count(), []

        def keep_sending(server):
            try:
                while True:
                    user = f"new{next(numbers)}"
                    send(server, *[{"user": user, "item": "i1"}] * 2)
                    acknowledged.append(user)
            except (OSError, http.client.HTTPException):
                pass

        for round in range(50 if THOROUGH else 4):
            server = self.serve("--events-dir", self.events)
            threads = [threading.Thread(target=keep_sending, args=[server]) for _ in range(2)]
            for thread in threads:
                thread.start()
            if round % 3 == 1:
                self.update()
            time.sleep(rng.uniform(0.02, 0.2))
            server.process.kill()
            server.process.wait()
            for thread in threads:
                thread.join()
        self.update()
        counts = events_of_users(self.model.read_bytes())
        print(f"{len(acknowledged)} acknowledged requests")
        self.assertEqual({counts[user] for user in acknowledged}, {2})

    def test_a_forgotten_user_is_in_no_file_and_no_list(self):
        user = "a-long-and-unique-customer-4f1c9b7e"
        server = self.serve("--events-dir", self.events)
        send(server, {"user": user, "item": "i1"}, {"user": "u1", "item": "i1"})
        self.update()
        send(server, {"user": user, "item": "i3"})
        self.assertIn(user.encode(), self.model.read_bytes())
        (users := self.folder / "users").write_text(user)
        gone = drrec("forget", self.model, "--users", users, "--events-dir", self.events, "--out", self.model)
        self.assertEqual([gone["removed_events"], gone["purged_events"]], [1, 2])
        soon(lambda: server.get("/v1/recommend", {"user": user})["popular"])
        server.stop()
        send(self.serve("--events-dir", self.events), {"user": "u2", "item": "i2"})
        self.assertEqual(self.update()["events"], 1)
        for file in [self.model, *self.events.iterdir()]:
            self.assertNotIn(b"4f1c9b7e", file.read_bytes())


def events_of_users(data):
    """The number of events of each user of a model file."""
    start = 8 + int.from_bytes(data[:8], "little")
    header = json.loads(data[8:start])

    def tensor(name, kind):
        return memoryview(data)[start:][slice(*header[name]["data_offsets"])].cast(kind)

    spans = zip(*(itertools.pairwise(tensor(*one)) for one in [("user_ids.offsets", "q"), ("events.offsets", "i")]))
    return {bytes(tensor("user_ids.bytes", "B")[a:b]).decode(): last - first for (a, b), (first, last) in spans}
