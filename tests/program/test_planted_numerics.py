"""`opscope numerics` on faults that are planted in a PyTorch model, and on logs with projections made by hand."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

from program import ROOT, ProgramTest, release_only

TORCH_PYTHON = os.environ.get("TORCH_PYTHON")


def line(op, scale=1, sketch=""):
    figures = f"numel=4, num_zero=0, max={2 * scale:e}, min={-scale:e}, mean={scale / 2:e}"
    return f"[PRECISION] in [device=cpu, op={op}, tensor=, dtype=fp32], {figures}{sketch}\n"


class HandMadeLogTest(ProgramTest):
    def numerics(self, reference, test, **options):
        return self.report(
            "numerics", self.write("a", reference), self.write("b", test), "--fail-if", "diverged", **options
        )

    def test_statistics_alone_show_five_percent_between_fp32_runs(self):
        (finding,) = self.numerics(line("a") + line("b"), line("a", 1.001) + line("b", 1.05), status=1)["findings"]
        self.assertEqual(finding["evidence"]["op"], "b")
        self.assertIn("1.05 times the reference", finding["advice"])
        self.assertNotIn("in fp32", finding["advice"])

    def test_projections_give_the_error_of_a_reordered_tensor(self):
        reference, test = (line("a", 1, f", norm=2, projections=[{figures}]") for figures in ("2;2", "2;0"))
        report = self.numerics(reference, test, status=1)
        (row,) = report["tables"]["verdicts"]["rows"]
        self.assertAlmostEqual(row["relative_error"], (4 / 2) ** 0.5 / 2)
        self.assertAlmostEqual(row["cosine"], 0.75)
        self.assertIn("another order", report["findings"][0]["advice"])

    def test_a_log_without_projections_or_with_cut_ones_is_judged_by_its_statistics(self):
        for sketch in ("", ", norm=2, projections=[2;", ", norm=2, projections=[nan;1]"):
            report = self.numerics(line("a", 1, ", norm=2, projections=[2;2]"), line("a", 1, sketch))
            self.assertIsNone(report["tables"]["verdicts"]["rows"][0]["relative_error"])


@release_only
@unittest.skipUnless(TORCH_PYTHON, "no PyTorch: set TORCH_PYTHON to a Python that has it")
class PlantedFaultTest(ProgramTest):
    @classmethod
    def setUpClass(cls):
        cls.runs = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        environment = {**os.environ, "PYTHONPATH": str(ROOT / "python")}
        script = Path(__file__).with_name("torch_planted.py")
        subprocess.run([TORCH_PYTHON, "-B", script, cls.runs], check=True, env=environment, timeout=600)

    def numerics(self, run, status):
        return self.report("numerics", self.runs / "fp32", self.runs / run, "--fail-if", "diverged", status=status)

    def test_each_fault_is_found_at_its_first_operator_with_its_cause(self):
        for run, op, tensor, words in (
            ("scale", "addmm", "blocks.1.up", "1.03 times the reference"),
            ("transposed", "addmm", "blocks.1.out", "this is no rounding"),
            ("mask", "_softmax", "blocks.1", "only the reference runs masked_fill"),
            ("halved", "mul", "blocks.1", "0.5 times the reference"),
            ("halved-bf16", "mul", "blocks.1", "times the reference"),
            ("permuted", "clone", "blocks.1", "another order"),
        ):
            with self.subTest(run):
                (finding,) = self.numerics(run, 1)["findings"]
                self.assertEqual([finding["evidence"][key] for key in ("op", "tensor", "step")], [op, tensor, 0])
                self.assertIn(words, finding["advice"])
                self.assertNotIn("keep this operator", finding["advice"].lower())

    def test_a_wrong_learning_rate_is_put_down_to_the_optimizer(self):
        (finding,) = self.numerics("rate", 1)["findings"]
        self.assertEqual(finding["evidence"]["step"], 1)
        self.assertIn("compare the optimizers", finding["advice"])

    def test_healthy_runs_raise_nothing_and_show_their_drift(self):
        drifts = []
        for run in ("fp64", "fp16", "bf16"):
            report = self.numerics(run, 0)
            self.assertEqual([row["step"] for row in report["tables"]["step_drift"]["rows"]], [0, 1, 2])
            layers = {(row["step"], row["layer"]): row for row in report["tables"]["layer_drift"]["rows"]}
            drifts.append(layers[0, "head"]["forward"])
        self.assertEqual(drifts, sorted(drifts))

    def test_the_estimated_error_is_within_a_factor_of_two(self):
        true_errors = json.loads((self.runs / "true_errors.json").read_text())
        ratios = []
        for run, status in {"bf16": 0, "fp16": 0, "scale": 1, "transposed": 1, "mask": 1, "halved": 1}.items():
            for row in self.numerics(run, status)["tables"]["verdicts"]["rows"]:
                if (row["op"], row["step"]) == ("addmm", 0) and true_errors[run][row["tensor"]] > 0:
                    ratios.append(row["relative_error"] / true_errors[run][row["tensor"]])
        self.assertGreater(len(ratios), 60)
        self.assertTrue(0.5 < min(ratios) and max(ratios) < 2, (min(ratios), max(ratios)))
