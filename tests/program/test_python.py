"""The Python package; with PyTorch if TORCH_PYTHON names a Python that has it."""

import contextlib
import importlib
import io
import math
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from unittest import mock

import openpyxl
from program import OPSCOPE, ROOT, ProgramTest, synthetic_trace

sys.path.insert(0, str(ROOT / "python"))
opscope = importlib.import_module("opscope")
TORCH_PYTHON = os.environ.get("TORCH_PYTHON")

SUBJECT = "in [device=cpu, op=exp, tensor=y, dtype="
FP32_LOG = f"[PRECISION] {SUBJECT}fp32], numel=2, num_zero=0, max=90000, min=1, mean=45000\n"
FP16_LOG = f"[PRECISION] [ERROR] {SUBJECT}fp16], numel=2, num_nan=0, num_inf=1, num_zero=0, max=inf, min=1, mean=inf\n"


def setUpModule():
    unittest.enterModuleContext(mock.patch.dict(os.environ, OPSCOPE=OPSCOPE))


class Package(ProgramTest):
    def test_loads_tables_as_rows_without_pandas(self):
        run = opscope.load(self.write("trace.json", synthetic_trace()))
        with mock.patch.dict(sys.modules, pandas=None):
            self.assertEqual([(row["name"], row["time_ns"]) for row in run.table("kernels")], [("gemm", 6000)])
            self.assertEqual(run.sql("-- a comment\nSELECT sum(calls) AS n FROM kernels"), [{"n": 3}])
        self.assertEqual(run.view("kernels", rank=[0]).rows("kernels")[0]["calls"], 3)

    def test_gives_a_data_frame_with_pandas(self):
        try:
            import pandas
        except ImportError:
            self.skipTest("no pandas")
        frame = opscope.load(self.write("trace.json", synthetic_trace())).table("kernels")
        self.assertIsInstance(frame, pandas.DataFrame)
        self.assertEqual(frame["time_ns"].sum(), 6000)

    def test_passes_on_errors_and_warnings(self):
        with self.assertRaisesRegex(opscope.OpscopeError, "notes.txt.*not a profile"):
            opscope.load(self.write("notes.txt", "hello")).table("kernels")
        with self.assertRaisesRegex(opscope.OpscopeError, "no such file"):
            opscope.load(self.folder / "absent")
        with self.assertWarnsRegex(opscope.OpscopeWarning, "truncated"):
            opscope.load(self.write("cut.json", synthetic_trace()[:-30])).view("kernels")

    def test_a_new_recording_keeps_the_earlier_ones_out_of_the_way(self):
        start_log = importlib.import_module("opscope._recording")._start_log
        with start_log(self.folder / "run/worker_0") as log:
            log.write(FP16_LOG)
        for text in FP16_LOG * 2, FP32_LOG:
            with self.assertWarnsRegex(opscope.OpscopeWarning, "moved"), start_log(self.folder / "run/worker_0") as log:
                log.write(text)
        kept = [(self.folder / f"run/.earlier/{number}/worker_0").read_text() for number in (1, 2)]
        self.assertEqual(kept, [FP16_LOG, FP16_LOG * 2])
        self.assertEqual(len(opscope.load(self.folder / "run").rows("tensor_stats")), 1)

    def test_compares_accuracy_with_paddles_signature(self):
        for name, log in (("fp32", FP32_LOG), ("fp16", FP16_LOG)):
            (self.folder / name).mkdir()
            self.write(f"{name}/worker_cpu", log)
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            opscope.compare_accuracy(
                dump_path=self.folder / "fp32",
                another_dump_path=self.folder / "fp16",
                output_filename=self.folder / "out.csv",
                loss_scale=1,
                dump_all_tensors=False,
            )
        self.assertIn("exp (y) overflows fp16", printed.getvalue())
        book = openpyxl.load_workbook(io.BytesIO((self.folder / "out.csv").read_bytes()))
        self.assertEqual(book["worker_cpu"]["F3"].value, "90000.000000")
        report = opscope.load(self.folder / "fp32").view("numerics", self.folder / "fp16", fail_if="diverged")
        self.assertTrue(report.gate_tripped)
        self.assertEqual(report.rows("verdicts")[0]["max"], math.inf)


@unittest.skipUnless(TORCH_PYTHON, "no PyTorch: set TORCH_PYTHON to a Python that has it")
class WithPyTorch(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        script = Path(__file__).with_name("torch_models.py")
        environment = {**os.environ, "PYTHONPATH": str(ROOT / "python")}
        subprocess.run([TORCH_PYTHON, "-B", script, cls.folder], check=True, env=environment, timeout=600)

    def numerics(self, reference, *test):
        return opscope.load(self.folder / reference).view("numerics", *(self.folder / name for name in test))

    def test_names_the_module_with_the_planted_overflow(self):
        for runs in (("planted-fp32", "planted-half"), ("planted-fp32", "planted-amp"), ("planted-half",)):
            (finding,) = self.numerics(*runs).findings
            self.assertEqual(finding["rule"], "numerics.first-divergence")
            self.assertEqual(finding["evidence"]["tensor"], "blocks.1.narrow")
            self.assertEqual(finding["evidence"]["verdict"], "overflow")
        risks = self.numerics("planted-fp32").rows("fp16_risks")
        self.assertEqual((risks[0]["tensor"], risks[0]["risk"]), ("blocks.1.narrow", "overflow"))

    def test_healthy_runs_have_no_finding(self):
        for test, scale in (("amp", 1024), ("bf16", 1)):
            report = self.numerics("fp32", test)
            self.assertEqual(report.findings, [])
            self.assertEqual(report.rows("tensor_logs")[0]["loss_scale"], scale)
            names = {row["tensor"] for row in report.rows("verdicts")}
            self.assertLessEqual({"blocks.0.widen", "blocks.0.widen@GRAD", "head@GRAD", "SGD@UPDATE"}, names)

    def test_blames_a_high_loss_scale(self):
        (finding,) = self.numerics("fp32", "high-scale").findings
        self.assertEqual(finding["evidence"]["loss_scale"], 2**19)
        self.assertLess(finding["evidence"]["suggested_loss_scale"], 2**19)

    def test_records_fp8(self):
        evidence = self.numerics("fp8").findings[0]["evidence"]
        self.assertEqual((evidence["dtype"], evidence["verdict"]), ("fp8_e4m3", "overflow"))

    def test_a_short_loop_still_gives_one_trace_with_its_work(self):
        for folder in sorted(self.folder.glob("short-*")):
            with self.subTest(folder.name):
                self.assertEqual(len(list(folder.iterdir())), 1)
                self.assertIn("aten::linear", [row["name"] for row in opscope.load(folder).rows("ops")])

    def test_profile_records_steps_shapes_modules_and_memory(self):
        run = opscope.load(self.folder / "trace")
        self.assertEqual([row["step"] for row in run.rows("steps")], [1, 2])
        self.assertTrue(run.rows("allocations"))
        for grouping in ("shape", "module"):
            self.assertEqual(run.view("ops", by=grouping).warnings, [])
