"""An exported trace gives the tables and findings of its source, and one of an earlier release still opens."""

import json
import os
import unittest
from pathlib import Path
from urllib.parse import urlencode

from program import ROOT, ProgramTest, release_only
from served import Server
from test_invariants import SHARED, SOURCES, samples_in

# They tell where a run was read from.
ORIGINS = {"file", "format", "path", "worker", "description"}


def without_origins(report):
    tables = {
        name: [{key: cell for key, cell in row.items() if key not in ORIGINS} for row in table["rows"]]
        for name, table in report["tables"].items()
    }
    return {**tables, "findings": report["findings"]}


class RoundTripTest(ProgramTest):
    def setUp(self):
        super().setUp()
        self.server = Server(["open", "--no-browser", "--port", 0], {**os.environ, "XDG_DATA_HOME": str(self.folder)})
        self.addCleanup(self.server.stop)
        self.views = [view["name"] for view in self.server.api("views")["views"] if view["required_inputs"] == 1]

    def answers(self, path):
        """By view. Empty for a sample without a timeline."""
        opened = self.server.fetch("/api/v1/runs", "POST", json.dumps({"path": str(path)}))
        route = f"runs/{json.loads(opened.body).get('id')}"
        run = json.loads(self.server.fetch(f"/api/v1/{route}").body) if opened.status == 200 else {}
        answers = {}
        for view in self.views if run.get("duration_ns") else []:
            response = self.server.fetch(f"/api/v1/{route}/views/{view}?{urlencode({'format': 'json'})}")
            answers[view] = without_origins(json.loads(response.body)) if response.status == 200 else {}
        self.server.fetch(f"/api/v1/{route}", "DELETE")
        return answers

    def check_folder(self, folder):
        for index, sample in enumerate(samples_in(folder)):
            before = self.answers(sample)
            if not before:
                continue
            copy = self.folder / f"{folder.name}{index}.json"
            self.opscope("export", sample, "--include-private", "-o", copy)
            after = self.answers(copy)
            copy.unlink()
            for view, tables in before.items():
                # A model that lies beside a profile is no part of it.
                if view == "graph" and list(sample.glob("*_net.json")):
                    continue
                for name, rows in tables.items():
                    with self.subTest(sample.name, view=view, table=name):
                        same = after[view].get(name)
                        differing = [pair for pair in zip(rows, same or []) if pair[0] != pair[1]]
                        self.assertEqual((differing[:1], len(rows)), ([], len(same or [])))

    def test_examples(self):
        self.check_folder(ROOT / "examples")

    @release_only
    @unittest.skipUnless((SHARED / "corpus").exists(), "no ../shared/corpus")
    def test_corpus(self):
        for source in SOURCES:
            self.check_folder(SHARED / "corpus" / source)


class StoredTraceTest(ProgramTest):
    def test_a_table_whose_rows_point_outside_it_is_left_out(self):
        copy = self.folder / "copy.json"
        self.opscope("export", ROOT / "examples/tenstorrent", "-o", copy)
        trace = json.loads(copy.read_text())
        trace["traceEvents"] = [event for event in trace["traceEvents"] if event["name"] != "opscope.operator_calls.0"]
        report = self.report("perf", self.write("cut.json", json.dumps(trace)))
        self.assertIn("trace.damaged_records", [warning["code"] for warning in report["warnings"]])

    def test_a_stored_trace_that_was_given_a_clock_keeps_its_cycles(self):
        """The example's first convolution takes 30,000 cycles, and was exported with --clock-mhz 500."""
        stored = Path(__file__).parent / "stored/clocked/qualcomm.json.gz"
        query = "SELECT time_ns FROM operator_calls WHERE op = 'stage0/block0/conv1'"
        for source in [stored], [ROOT / "examples/qualcomm", "--clock-mhz", 500]:
            rows = self.report("npu", *source)["tables"]["npu_operators"]["rows"]
            first = next(row for row in rows if row["name"] == "stage0/block0/conv1")
            self.assertEqual((first["work_cycles"], first["work_us"]), (30_000, 60))
            self.assertEqual(self.report("sql", *source, query)["tables"]["result"]["rows"], [{"time_ns": 60_000}])

    def test_stored_traces_give_what_their_sources_give(self):
        """Each was exported from the example of its name, by an earlier build. Never export them again."""
        stored = sorted((Path(__file__).parent / "stored").glob("*.json.gz"))
        self.assertTrue(stored)
        for trace in stored:
            example = ROOT / "examples" / trace.name.split(".")[0]
            views = ["kernels", "ops", "memory", "distributed"]
            views += ["perf", "buffers", "npu", "noc", "topology"] if ".facets." in trace.name else []
            for view in views:
                with self.subTest(trace.name, view=view):
                    tables = [without_origins(self.report(view, path)) for path in (example, trace)]
                    self.assertEqual(*(next(iter(one.values())) for one in tables))
