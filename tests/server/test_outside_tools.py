"""The description under schemathesis, and the page in Chromium. They run only with DRREC_THOROUGH."""

import subprocess
import sys
import unittest
from pathlib import Path

from shop import THOROUGH, Shop, drrec


@unittest.skipUnless(THOROUGH, "DRREC_THOROUGH is not set")
class OutsideTools(Shop):
    def test_schemathesis_finds_no_server_error(self):
        server = self.serve("--events-dir", self.events)
        checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
        command = [
            Path(sys.executable).with_name("schemathesis"),
            "run",
            f"http://127.0.0.1:{server.port}/openapi.json",
        ]
        subprocess.run(
            [*command, "--checks", checks, "--seed", "1", "--max-examples", "100"], cwd=self.folder, check=True
        )
        # Whatever it got accepted must not break the nightly job.
        drrec("update", self.model, "--events", self.events, "--out", self.model, "--force")

    def test_the_page_shows_names_and_reasons_as_text(self):
        server = self.serve()
        flags = "--headless --no-sandbox --disable-gpu --disable-background-networking --virtual-time-budget=9000"
        for fragment, expected in ("user=u1&history=i2,<b>x", "Because of &lt;img"), ("item=i3", "Items like i3."):
            address = f"http://127.0.0.1:{server.port}/#{fragment}"
            command = ["chromium", *flags.split(), f"--user-data-dir={self.folder}/profile", "--dump-dom", address]
            page = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
            self.assertEqual((page.count("<li>"), expected in page, "<title>drrec</title>" in page), (10, True, True))
            self.assertNotRegex(page, "<img|<b>")
