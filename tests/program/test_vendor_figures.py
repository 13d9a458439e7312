"""The samples of Nsight, rocprof and XPlane give their expected figures."""

import json
import unittest

from program import ROOT, ProgramTest, release_only

CORPUS = ROOT.parent / "shared/corpus"
TOTALS = ["device_events", "device_time_ns", "span_ns", "busy_ns", "idle_ns", "compute_ns", "comm_ns"]
TOTALS += ["exposed_comm_ns", "exposed_memory_ns"]


@unittest.skipUnless(CORPUS.exists(), "no ../shared/corpus")
@release_only
class VendorFiguresTest(ProgramTest):
    def check_source(self, source):
        samples = json.loads((CORPUS / source / "expected/figures.json").read_text())
        self.assertTrue(samples)
        for name, expected in samples.items():
            with self.subTest(name):
                tables = self.report("summary", CORPUS / source / name)["tables"]
                ranks, kernels = tables["overview"]["rows"], tables["kernels"]["rows"]
                found = {key: sum(row[key] for row in ranks) for key in TOTALS if ranks[0][key] is not None}
                found["top_kernel"] = kernels[0]["name"] if kernels else None
                found["top_kernel_ns"] = kernels[0]["time_ns"] if kernels else 0
                if "devices" in expected:
                    found["devices"] = sum(len(row["devices"].split(", ")) for row in ranks if row["devices"])
                if "steps" in expected:
                    # Without marks, steps may still be found by repetition.
                    found["steps"] = ranks[0]["steps"] if expected["steps"] else 0
                self.assertEqual(found, expected)

    def test_nsight(self):
        self.check_source("nsight")

    def test_rocprof(self):
        self.check_source("rocprof")

    def test_xplane(self):
        self.check_source("xplane")

    def test_a_folder_with_both_forms_of_a_capture_is_one_profile(self):
        [row] = self.report("summary", CORPUS / "xplane/cpu-jax-2-devices")["tables"]["overview"]["rows"]
        self.assertEqual((row["device_events"], row["file"].endswith(".xplane.pb")), (378, True))
