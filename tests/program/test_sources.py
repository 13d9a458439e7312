"""`opscope sources`, and the other views' naming of the user's functions."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

from code_rule_cases import chain, late_start, side_work
from program import ROOT, ProgramTest, release_only
from synthetic_code import MATMUL, Server, backward, decode, forward, frame
from synthetic_runs import Trace, write_run

CORPUS = ROOT.parent / "shared/corpus"
TORCH_PYTHON = os.environ.get("TORCH_PYTHON")


def gpu_step(forward_file="net.py"):
    """`main` runs 1 ms. Its model's forward takes 100 µs, in a package; the backward takes 200 on another thread."""
    trace = frame(Trace(1000), "train.py(50): main", 0, 1000)
    frame(frame(trace, "torch/nn/modules/module.py(1): _call_impl", 99, 102), f"{forward_file}(7): forward", 100, 100)
    frame(frame(trace, f"{forward_file}(8): <listcomp>", 105, 90), "timm/layers/mlp.py(40): forward", 110, 80)
    forward(trace, "aten::mm", 120, 50, 1).kernel(MATMUL, 130, 140, 300).memory(125, 4096, 4096, 8192)
    backward(trace, 300, 200, 1, thread=2).kernel(MATMUL, 310, 440, 500)
    trace.events[-2]["tid"] = 2
    return trace


class Sources(ProgramTest):
    def rows(self, trace, *options):
        table = self.report("sources", write_run(self.folder / "run", trace), *options)["tables"]["sources"]
        return {(row["file"], row["line"], row["function"]): row for row in table["rows"]}

    def test_work_goes_to_the_innermost_own_function_and_backward_to_its_forward(self):
        rows = self.rows(gpu_step())
        figures = {key: (row["host_time_ns"], row["device_time_ns"], row["launches"], row["allocated_bytes"])
                   for key, row in rows.items()}
        self.assertEqual(figures, {("net.py", 7, "forward"): (300_000, 800_000, 2, 4096),
                                   ("train.py", 50, "main"): (700_000, 0, 0, 0)})

    def test_packages_are_listed_on_request(self):
        self.assertEqual(
            self.rows(gpu_step(), "--packages")["timm/layers/mlp.py", 40, "forward"]["host_time_ns"], 280_000
        )

    def test_installed_and_generated_code_is_not_the_users(self):
        for file in ("/env/lib/python3.12/site-packages/x/y.py", "/usr/lib/python3.12/json/a.py", "<string>",
                     "C:\\env\\Lib\\site-packages\\x.py", "/tmp/torchinductor_me/ab/c.py", "contextlib.py"):
            with self.subTest(file):
                self.assertEqual(list(self.rows(gpu_step(file))), [("train.py", 50, "main")])
        self.assertIn(("datasets/text.py", 7, "forward"), self.rows(gpu_step("./datasets/text.py")))

    def test_a_stack_on_the_operator_serves_too(self):
        stack = {"Call stack": "torch/nn/functional.py(1): linear;net.py(3): forward;train.py(9): main"}
        rows = self.rows(Trace(100).host("aten::mm", 1, 20, **stack).kernel(MATMUL, 2, 5, 40))
        self.assertEqual(rows["net.py", 3, "forward"]["device_time_ns"], 40_000)

    def test_memory_names_the_function(self):
        (owner,) = self.report("memory", write_run(self.folder, gpu_step()))["tables"]["highest_peak"]["rows"]
        self.assertEqual(owner["source"], "timm/layers/mlp.py(40): forward, called from net.py(7): forward")

    def test_compare_pairs_a_function_that_has_moved(self):
        slower = side_work(3000)
        for event in slower.events:
            event["name"] = event["name"].replace("(9): log", "(19): log")
        runs = write_run(self.folder / "a", side_work(1000)), write_run(self.folder / "b", slower)
        rows = self.report("compare", *runs)["tables"]["source_changes"]["rows"]
        self.assertEqual({row["name"]: row["delta_ns"] for row in rows},
                         {"train.py(19): log": 2_000_000, "train.py(50): main": -2_000_000})

    def test_without_stacks_each_view_says_how_to_record_them(self):
        run = write_run(self.folder, Trace(100).host("aten::mm", 1, 20).kernel(MATMUL, 2, 5, 40).memory(3, 8, 8, 8))
        for view in (["sources"], ["advise"], ["memory"], ["compare", run]):
            self.assertIn(b"with_stack=True", self.opscope(*view, run).stdout, view)


class Advice(ProgramTest):
    def text(self, run, view="advise"):
        path = write_run(Path(tempfile.mkdtemp(dir=self.folder)), run)
        return " ".join(self.opscope(view, path).stdout.decode().split())

    def test_a_chain_saves_the_bytes_that_it_need_not_move(self):
        finding = self.report("advise", write_run(self.folder, chain(4)))["findings"][0]
        self.assertEqual((finding["rule"], finding["saving_ns"]), ("kernel.unfused-chain", 1_500_000))

    def test_kernels_whose_results_go_to_the_host_are_no_chain(self):
        trace = chain(4)
        for index in range(4):
            trace.kernel("Memcpy DtoH (Device -> Pinned)", 2 * index + 1, 11 + 500 * index, 1, category="gpu_memcpy")
        rules = [finding["rule"] for finding in self.report("advise", write_run(self.folder, trace))["findings"]]
        self.assertNotIn("kernel.unfused-chain", rules)

    def test_compiled_code_is_not_told_to_compile(self):
        self.assertIn("torch.compile", self.text(chain(4)))
        self.assertNotIn("torch.compile", self.text(chain(4).host("Torch-Compiled Region: 0/0", 0, 9)))

    def test_a_run_that_replays_graphs_is_not_told_to(self):
        run = Server().step("mine", [(MATMUL, 100)]).step("mine", [("a", 10)] * 9, graph=False, pause=20)
        self.assertIn("replays graphs already", self.text(run))
        self.assertIn("Capture the step", self.text(Server().step("mine", [("a", 10)] * 9, graph=False, pause=20)))

    def test_no_sync_is_only_for_accumulation(self):
        def run(passes):
            trace = Trace(2000, world_size=2).kernel(MATMUL, 1, 5, 1000).all_reduce(900, 1005, 995)
            for index in range(passes):
                backward(forward(trace, "aten::mm", 100 * index + 10, 10, index), 100 * index + 30, 10, index)
            return trace.call("cudaDeviceSynchronize", 905, 1095)

        self.assertEqual(["no_sync" in self.text(run(passes)) for passes in (1, 2)], [False, True])

    def test_without_a_finding_it_says_what_bounds_the_step(self):
        text = self.text(Server().step(decode(8), [(MATMUL, 700), ("flash_fwd_kernel", 200), ("layer_norm", 95)]))
        self.assertIn("Bound by the device's kernels, for 99.5%", text)
        self.assertIn("matmul 700 µs (70.0%), attention 200 µs (20.0%), norm 95.0 µs (9.5%)", text)
        self.assertNotIn("nothing is worth", text)

    def test_only_a_run_near_its_roofline_has_nothing_to_gain(self):
        # 2 × 4096³ FLOPs take 440 µs at the A100's 312 TFLOP/s.
        inputs = {"Input Dims": [[4096, 4096]] * 2, "Input type": ["c10::BFloat16"] * 2}
        runs = [Trace(time + 5).host("aten::mm", 1, 3, **inputs).kernel(MATMUL, 2, 5, time) for time in (500, 1000)]
        self.assertEqual(["nothing is worth 1%" in self.text(run) for run in runs], [True, False])

    def test_a_late_rank_is_explained_by_parts_that_add_up(self):
        (row,) = self.report("cluster", write_run(self.folder, late_start(300)))["tables"]["lateness"]["rows"]
        self.assertEqual([row[key] for key in ("rank", "late_ns", "late_start_ns", "compute_ns", "host_ns")],
                         [2, 300_000, 300_000, 0, 0])

    def test_an_empty_last_step_does_not_hide_a_leak(self):
        trace = Trace(100, 100, 100, 100, 5)
        for step in range(4):
            frame(trace, "train.py(4): keep", 100 * step + 5, 30).host("aten::clone", 100 * step + 10, 20)
            trace.memory(100 * step + 15, 4 << 20, (step + 1) << 22, 1 << 30)
        (finding,) = self.report("memory", write_run(self.folder, trace))["findings"]
        self.assertEqual(
            (finding["evidence"]["growth_bytes"], finding["evidence"]["source"]), (4 << 20, "train.py(4): keep")
        )

    @unittest.skipUnless(CORPUS.exists(), "no ../shared/corpus")
    def test_the_samples(self):
        def titles(path):
            return {one["rule"]: one["title"] for one in self.report("advise", CORPUS / path)["findings"]}

        self.assertRegex(
            titles("pytorch/v100-dlrm-8-ranks")["cluster.late-rank"], r"Rank 7 .* 7\.5\d ms after rank 1's"
        )
        self.assertRegex(titles("ascend/qwen3-pp2-dp2-4-ranks")["cluster.stage-imbalance"], "40[01] ms.*231 ms")
        self.assertIn("modeling_qwen2.py", titles("pytorch/h100-qwen-inference")["kernel.unfused-chain"])
        ranks = [CORPUS / f"ascend/qwen3-pp2-dp2-4-ranks/rank_{rank}_ascend_pt" for rank in (0, 2)]
        self.assertRegex(self.opscope("compare", *ranks).stdout.decode(), r"Causes +\(unlinked\) \+169 ms")


# The rule, and the function at fault.
MISTAKES = {
    "data_set": ("input.slow-loader", "__getitem__"),
    "head_loop": ("host.small-operators", "attend_head_by_head"),
    "hand_attention": ("kernel.unfused-attention", "attend_by_hand"),
    "gradient_log": ("step.side-work", "log_gradients"),
    "metric_loop": ("step.side-work host.small-operators", "accuracy_sample_by_sample"),
    "checkpoint": ("step.side-work", "save_checkpoint"),
    "elementwise_chain": ("kernel.unfused-chain", "gelu_by_hand"),
    "unfused_optimizer": ("optimizer.not-fused", "update_weights"),
    "python_in_forward": ("host.python-code", "position_table"),
    "leak": ("memory.growth", "keep_weights"),
}


@release_only
@unittest.skipUnless(TORCH_PYTHON, "no PyTorch: set TORCH_PYTHON to a Python that has it")
class RealPrograms(ProgramTest):
    @classmethod
    def setUpClass(cls):
        cls.runs = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        subprocess.run([TORCH_PYTHON, "-B", Path(__file__).with_name("torch_mistakes.py"), cls.runs], check=True,
                       env={**os.environ, "PYTHONPATH": str(ROOT / "python")}, timeout=900, capture_output=True)

    def findings(self, name, state):
        # Whatever else the machine is doing may stall a step.
        return self.report("advise", self.runs / name / state, "--silence", "step.stall")["findings"]

    def test_the_first_finding_names_the_function_at_fault(self):
        for name, (rules, function) in MISTAKES.items():
            with self.subTest(name):
                first = self.findings(name, "faulty")[0]
                self.assertIn(first["rule"], rules.split())
                self.assertRegex(first["title"], rf"torch_mistakes\.py\(\d+\): {function}\b")
                mended = [one["title"] for one in self.findings(name, "mended") if one["rule"] in rules.split()]
                self.assertEqual([title for title in mended if function in title], [])

    def test_the_recorder_leaves_out_warm_up_and_stops(self):
        rows = self.report("steps", self.runs / "leak/faulty")["tables"]["steps"]["rows"]
        self.assertEqual([row["step"] for row in rows], [1, 2, 3, 4, 5, 6])

    def test_modules_have_their_own_paths(self):
        rows = self.report("ops", self.runs / "head_loop/mended", "--by", "module")["tables"]["modules"]["rows"]
        times = {row["name"]: row["host_time_ns"] for row in rows}
        self.assertGreater(times["blocks.1.attn"], times["blocks.1.attn.qkv"])
        self.assertGreater(times["Transformer"], sum(times[f"blocks.{index}"] for index in range(4)))
        layers = self.report("layers", self.runs / "head_loop/mended")["tables"]["layers"]["rows"]
        self.assertEqual([row["module"] for row in layers], ["blocks.0", "blocks.1", "blocks.2", "blocks.3", None])
