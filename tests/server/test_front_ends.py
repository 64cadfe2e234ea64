"""HTTP, C, the program and, if it is installed, the Python package give the same answers."""

import importlib.util
import random
import runpy
import struct
import subprocess
import sys
import sysconfig
import unittest
from pathlib import Path

from shop import BUILD, THOROUGH, Shop, drrec

LIBRARY, EXAMPLE = BUILD / "lib/libdrrec.so", Path(__file__).parents[2] / "c/examples/query.py"
PARTS = "walk + drgnn dim=8 epochs=20"


def entries(answer):
    """With the scores as float."""
    rows = answer["users"] if "users" in answer else answer["items"]
    return [(row.get("item", row.get("user", row.get("similar"))), struct.pack("f", row["score"])) for row in rows]


def random_query(rng):
    def some_items(most):
        return [f"i{n}" for n in rng.sample(range(80), rng.randint(1, most))]

    name = rng.choice(["recommend"] * 4 + ["similar", "audience"])
    person = {"user": f"u{rng.randrange(60)}", "history": some_items(5)}
    request = (
        dict(rng.sample(list(person.items()), rng.randint(1, 2))) if name == "recommend" else {"item": some_items(1)[0]}
    )
    filters = {"allow": some_items(40), "deny": some_items(9), "only": f"price>{rng.randrange(70)}", "diversity": 0.1}
    request |= {key: value for key, value in filters.items() if name != "audience" and rng.random() < 0.3}
    return name, request | {"k": rng.randint(1, 30)}


@unittest.skipUnless(LIBRARY.exists(), "this build has no C interface")
class FrontEnds(Shop):
    def flags(self, request):
        for key, value in request.items():
            if key in ("allow", "deny"):
                (self.folder / key).write_text("\n".join(value))
                value = self.folder / key
            yield from [f"--{key}", *(value if isinstance(value, list) else [value])]

    def test_random_queries_give_the_same_lists(self):
        rng = random.Random(1)
        package = importlib.import_module("drrec") if importlib.util.find_spec("drrec") else None
        for recipe in ["walk", "--no-tune"], ["blend", "--parts", PARTS, "--no-tune"]:
            self.train(*recipe)
            server, c = self.serve(), runpy.run_path(str(EXAMPLE))["Model"](str(LIBRARY), str(self.model))
            self.addCleanup(c.close)
            model = package and package.load(self.model)
            # The package is another build, which rounds differently. Only its own program has the same bits.
            own_server = package and self.serve(program=Path(sysconfig.get_path("scripts"), "drrec"))
            for name, request in (random_query(rng) for _ in range(500 if THOROUGH else 40)):
                answer = server.get(f"/v1/{name}", request)
                self.assertEqual(c.query(name, request), answer)
                self.assertEqual(entries(drrec(name, self.model, *self.flags(request))["lists"][0]), entries(answer))
                if model:
                    ids, scores = getattr(model, name)(**request)
                    self.assertEqual(list(ids), [one for one, _ in entries(answer)])
                    own = entries(own_server.get(f"/v1/{name}", request))
                    self.assertEqual([(a, struct.pack("f", b)) for a, b in zip(ids, scores)], own)
            self.assertEqual(server.get("/v1/model"), drrec("inspect", self.model))
            pair = {"user": "u1", "history": ["i2"], "item": "i3"}
            why = drrec("explain", self.model, *self.flags(pair))
            self.assertEqual(server.get("/v1/explain", pair) | {"warnings": []}, why)
        print("with" if package else "without", "the Python package")

    def test_the_examples_run_and_failures_are_messages(self):
        best = self.serve().items(user="u1", history=["i2"], k=5)
        lines = subprocess.check_output([BUILD / "bin/c_recommend", self.model, "u1", "i2"], text=True).splitlines()
        self.assertEqual([line.split()[0] for line in lines], best)
        command = [sys.executable, EXAMPLE, LIBRARY, self.model, "recommend", '{"user": "u1", "history": ["i2"]}']
        self.assertIn(f'[{{"item": "{best[0]}"', subprocess.check_output(command, text=True))
        failed = subprocess.run([BUILD / "bin/c_recommend", self.log, "u1"], capture_output=True, text=True)
        self.assertEqual((failed.returncode, str(self.log) in failed.stderr), (1, True))
        c = runpy.run_path(str(EXAMPLE))["Model"](str(LIBRARY), str(self.model))
        self.assertRaisesRegex(ValueError, "no query", c.query, "dance", {})
        c.close()
        self.assertRaisesRegex(ValueError, "NULL", c.query, "recommend", {"user": "u1"})

    def test_the_library_exports_only_its_own_symbols(self):
        symbols = subprocess.check_output(["nm", "-D", "--defined-only", "--format=just-symbols", LIBRARY], text=True)
        self.assertEqual(symbols.split(), [f"drrec_{name}" for name in ["close", "free", "load", "query", "recommend"]])
