"""An upload and a configuration as version 1 stored them. test_fetch and test_round_trip do so for the other files."""

import json
import os

from program import EXAMPLE, ROOT
from served import ServedTest


class VersionOneTest(ServedTest):
    def test_an_upload_opens_whole_with_its_date(self):
        folder = self.uploads / "0123456789ab"
        (folder / "files").mkdir(parents=True)
        (folder / "files/trace.json.gz").write_bytes(EXAMPLE.read_bytes())
        record = {"format": 1, "name": "job", "bytes": EXAMPLE.stat().st_size, "created_ns": 1_790_000_000 * 10**9}
        (folder / "upload.json").write_text(json.dumps(record))
        server = self.serve()
        (run,) = server.api("runs")["runs"]
        self.assertEqual((run["name"], run["uploaded_at_ms"]), ("job", 1_790_000_000_000))
        served = server.api(f"runs/{run['id']}/views/ops?format=json")
        self.assertEqual(served["tables"]["ops"], self.report("ops", EXAMPLE)["tables"]["ops"])

    def test_a_configuration_keeps_its_meaning(self):
        text = "version: 1\nthresholds:\n  input.slow-loader.share: 0.99\nsilence: [kernel.tiny]\n"
        environment = {**os.environ, "OPSCOPE_CONFIG": str(self.write("config.yaml", text.encode()))}

        def states(**options):
            rows = self.report("advise", ROOT / "examples/paddle", **options)["tables"]["rules"]["rows"]
            return {row["rule"]: row["state"] for row in rows}

        self.assertEqual(states()["input.slow-loader"], "fired")
        configured = states(env=environment)
        self.assertEqual((configured["input.slow-loader"], configured["kernel.tiny"]), ("passed", "silenced"))
