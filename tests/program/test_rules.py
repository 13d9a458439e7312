"""Each rule of `opscope advise` on a run where it fires, and on one just short of that."""

import csv
import shutil
import sqlite3
import subprocess
import sys
import unittest

from code_rule_cases import CODE_CASES
from program import EXAMPLE, OPSCOPE, ROOT, ProgramTest
from synthetic_runs import Ascend, Trace, ascend_view, data_parallel, write_run
from test_edge import EDGE_RULES

LOADER = "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__"
MIB = 1 << 20
CORPUS = ROOT.parent / "shared/corpus"


def matmul(kernel, time, size=4096, kind="c10::Half"):
    shapes = {"Input Dims": [[4096, size], [size, 4096]], "Input type": [kind, kind]}
    return Trace(time + 20).host("aten::mm", 2, 6, **shapes).kernel(kernel, 4, 10, time)


def last_memory_event(name):
    trace = Trace(100).memory(50, MIB, MIB, MIB).memory(60, MIB, MIB, MIB)
    trace.events[-1]["name"] = name
    return trace


def around_gap(gap):
    """A step with two kernels of 500; the second is launched late."""
    return Trace(1010 + gap).host("aten::add", 1, 3).kernel("a", 2, 4, 500).kernel("b", 502 + gap, 504 + gap, 500)


def paused(time):
    """Two kernels of 25 ms, and between them a time in which the device has nothing to run."""
    return Trace(50_002 + time).host("aten::add", 0, 1).kernel("a", 0, 2, 25_000).kernel(
        "b", 25_000 + time, 25_002 + time, 25_000
    )


def stuck(call, time):
    """Two kernels of 25 ms; the second is launched by a call that takes that long."""
    trace = Trace(50_002 + time).kernel("a", 0, 2, 25_000)
    return trace.kernel("b", 25_002, 25_002 + time, 25_000, call=(call, time))


def copies(name, count, time, step):
    return Trace(step).each(
        range(count),
        lambda t, n: t.kernel(
            name,
            1 + n * (time + 3),
            3 + n * (time + 3),
            time,
            category="gpu_memcpy",
            call=("cudaMemcpyAsync", 1),
            bytes=4,
        ),
    )


def groups(slower):
    run = [
        trace
        for members, time in (((0, 1), 1000), ((2, 3), 1000), ((4, 5), 1000 * slower))
        for trace in data_parallel(lambda *_: 1000, lambda _, time=time: time, members=members)
    ]
    for trace in run:
        trace.header["distributedInfo"]["world_size"] = 6
    return run


def experts(tokens):
    roles = {"parallel_group_info": {"g": {"group_name": "exp", "group_rank": 0, "global_ranks": [0, 1]}}}
    return [
        Ascend(rank, profiler_metadata=roles)
        .kernel("GroupedMatmul", 50, inputs=f"{rows},8;4;4")
        .all_reduce(50, "HCCS", 20, 1)
        for rank, rows in enumerate((1000, tokens))
    ]


def unaligned(size):
    return Ascend(
        trace_view=ascend_view(
            ("Communication", "Group g Communication", "hcom_allReduce__909_0_1", 1000, 100, {}),
            (
                "Communication",
                "Plane 0",
                "Memcpy",
                1010,
                50,
                {"transport type": "SDMA", "link type": "HCCS", "size(Byte)": size},
            ),
        )
    ).all_reduce(100, "HCCS", 20, 1)


# For each rule, the run as a function of one figure; a value at which it fires; and one at which it does not.
CASES = {
    **CODE_CASES,
    "input.slow-loader": (lambda x: Trace(1000).host(LOADER, 0, x, "user_annotation"), 101, 99),
    "host.garbage-collection": (lambda x: Trace(5000).host("Python GC", 10, x), 1001, 999),
    # 5% of the step is 2,632 µs.
    "host.unexplained-pause": (paused, 2700, 2600),
    "host.slow-code": (lambda x: paused(x).host("tokenise", 25_000, x, "user_annotation"), 2700, 2600),
    "host.blocking-call": (lambda x: stuck("cudaLaunchKernel", x), 2700, 2600),
    "host.start-up": (lambda x: paused(x).call("cuModuleLoadData", 25_000, x), 2700, 2600),
    "profiler.lost-records": (lambda x: paused(x).call("cudaLaunchKernel", 10, 1), 2700, 2600),
    "step.stall": (lambda x: Trace(100, 100, x, 100, 100), 141, 139),
    "host.recompilation": (lambda x: Trace(1000, 1000).host("compile_inner (dynamo_timed)", x, 100), 1010, 890),
    "host.sync-batch-norm": (
        lambda x: Trace(1000).each(range(x), lambda t, n: t.host("SyncBatchNorm", n * 9, 5)),
        20,
        19,
    ),
    "memory.allocator-calls": (lambda x: Trace(50_000).call("cudaMalloc", 10, x), 10_001, 9999),
    "profiler.overhead": (lambda x: Trace(1000).each(range(x), lambda t, n: t.host("aten::t", n * 9, 5)), 105, 95),
    # The device also waits for 4 µs before the first kernel, and for 6 after the second.
    "device.idle": (around_gap, 103, 99),
    "host.launch-bound": (around_gap, 103, 99),
    "kernel.tiny": (lambda x: Trace(999).each(range(100), lambda t, n: t.kernel("k", n * 9, n * 9 + 2, x)), 4.9, 5.1),
    "host.blocking-launch": (
        lambda x: Trace(2000).each(
            range(10),
            lambda t, n: t.kernel("k", n * 100, n * 100 + 5, 60, call=("cudaLaunchKernel", 70 if n < x else 2)),
        ),
        6,
        5,
    ),
    "host.synchronization": (lambda x: around_gap(x).call("cudaStreamSynchronize", 5, 500), 50, 3),
    "copy.pageable": (lambda x: copies("Memcpy HtoD (Pageable -> Device)", 1, x, 1000), 11, 9),
    "copy.repeated": (lambda x: copies("Memcpy HtoD (Pinned -> Device)", x, 2, 1000), 20, 19),
    "kernel.fusible-sequence": (
        lambda x: Trace(2000).each(range(3 * x), lambda t, n: t.kernel("abc"[n % 3], n * 50, n * 50 + 2, 6)),
        6,
        5,
    ),
    "host.fused-api": (
        lambda x: Ascend(
            trace_view=ascend_view(("Python", "1", "aten::add", 10, 5, {}), ("Python", "1", x, 20, 5, {}))
        ).kernel("Add", 5),
        "aten::layer_norm",
        "aten::batch_norm",
    ),
    "kernel.off-tensor-cores": (lambda x: matmul(x, 900), "ampere_sgemm_128x64_nn", "ampere_fp16_s16816gemm_fp16"),
    "kernel.misaligned-matmul": (lambda x: matmul("s16816gemm", 900, x), 4097, 4104),
    # 2 × 4096³ FLOPs take 440.5 µs at 312 TFLOP/s, which is 15% of 2937 µs.
    "kernel.below-roofline": (lambda x: matmul("s16816gemm", x), 3000, 2900),
    "device.low-frequency": (
        lambda x: Ascend(
            trace_view=ascend_view(("Python", "1", "aten::add", 10, 5, {}), clock=[(0, 1800), (900, x), (5000, x)])
        ).kernel("Add", 50),
        1700,
        1720,
    ),
    "kernel.dynamic-shape": (lambda x: Ascend().kernel("Add", 5).kernel("Mul", 5, state=x), "dynamic", "static"),
    "kernel.ai-cpu": (lambda x: Ascend().kernel("Index", x, "AI_CPU"), 21, 19),
    "kernel.no-bound": (lambda x: Ascend().kernel("Add", 30, aic_mac_ratio=x), 0.79, 0.81),
    "kernel.block-count": (
        lambda x: Ascend(**{"info": {"DeviceInfo": [{"id": 0, "ai_core_num": 24}]}}).kernel("Conv2D", 30, blocks=x),
        47,
        48,
    ),
    # Three matrices of 16 bits move 100 MiB at 4181 × 4181.
    "kernel.cube": (
        lambda x: Ascend().kernel("MatMulV2", 900, inputs=f"{x},{x};{x},{x}", outputs=f"{x},{x}", aic_mac_ratio=0.5),
        4352,
        4096,
    ),
    "kernel.attention": (lambda x: Ascend().kernel(x, 900, aic_mte2_ratio=0.5), "FlashAttentionScore", "Softmax"),
    "kernel.vector": (
        lambda x: Ascend().kernel("Conv2D", 1000).kernel("Add", x, "AI_VECTOR_CORE", aiv_vec_ratio=0.3),
        11,
        9,
    ),
    "comm.exposed": (lambda x: Trace(1000).all_reduce(1, 5, x), 51, 49),
    "comm.small-collectives": (
        lambda x: Trace(1000).each(range(10), lambda t, n: t.all_reduce(n * 20, n * 20 + 2, 9, x)),
        65_535,
        65_536,
    ),
    "comm.small-packets": (lambda x: Ascend().all_reduce(2000, "HCCS", x, 1), 15.9, 16.1),
    "comm.contention": (lambda x: Ascend().kernel("MatMulV2", 900).all_reduce(2000, "HCCS", x, 1, 500), 14.3, 14.5),
    "comm.unaligned-copies": (unaligned, 1025, 1024),
    "comm.retransmission": (lambda x: [Ascend(rank).all_reduce(5e6, "RDMA", 20, x) for rank in (0, 1)], 4001, 3999),
    "cluster.straggler": (lambda x: data_parallel(lambda rank, step: 1200 if rank == step * x % 4 else 1000), 0, 1),
    "cluster.imbalance": (lambda x: data_parallel(lambda rank, step: 1000 + x * ((rank, step) == (1, 2))), 70, 50),
    "cluster.slow-link": (groups, 2.2, 1.8),
    "cluster.stalled-collective": (
        lambda x: data_parallel(lambda *_: 1000, lambda step: x if step == 3 else 1000),
        3200,
        2800,
    ),
    "cluster.expert-imbalance": (experts, 1110, 1090),
    "memory.growth": (
        lambda x: Trace(*[100] * 4).each(range(4), lambda t, n: t.memory(n * 100 + 50, x, x * (n + 1), 8 * x)),
        MIB,
        MIB - 1,
    ),
    "memory.out-of-memory": (last_memory_event, "[OutOfMemory]", "[memory]"),
    "memory.unused_reserve": (lambda x: Trace(100).memory(50, 4096 * MIB, 4096 * MIB, x * MIB), 8192, 4200),
    "config.environment": (
        lambda x: Ascend(profiler_metadata={"ENV_VARIABLES": {"ASCEND_LAUNCH_BLOCKING": x}}).kernel("Add", 5),
        "1",
        "0",
    ),
}


def set_in_table(column, value):
    def change(folder):
        (path,) = folder.glob("*.csv")
        rows = list(csv.DictReader(path.read_text().splitlines()))
        with path.open("w", newline="") as file:
            table = csv.DictWriter(file, rows[0])
            table.writeheader()
            table.writerows({**row, column: value} for row in rows)

    return change


def run_sql(script):
    def change(folder):
        database = sqlite3.connect(folder / "db.sqlite")
        database.executescript(script)
        database.close()

    return change


ERRORS = "CREATE TABLE errors (operation_id, operation_name, error_type, error_message, stack_trace, timestamp);"
# Changes to the Tenstorrent example.
EXAMPLE_CASES = {
    "dispatch.gaps": (set_in_table("OP TO OP LATENCY [ns]", 6600), set_in_table("OP TO OP LATENCY [ns]", 6400)),
    "dispatch.host-fallback": (set_in_table("OP TYPE", "python_fallback"), set_in_table("OP TYPE", "tt_dnn_device")),
    "matmul": (run_sql(""), set_in_table("OP CODE", "Unary")),
    "memory.late-deallocation": (run_sql(""), run_sql("INSERT INTO input_tensors VALUES (4, 1, 2)")),
    "memory.operation-failed": (
        run_sql(ERRORS + "INSERT INTO errors VALUES (4, 'ttnn.matmul', 'E', 'Out of Memory', '', '')"),
        run_sql(ERRORS),
    ),
}


class RuleTest(ProgramTest):
    def fires(self, rule, path, *flags):
        names = [finding["rule"] for finding in self.report("advise", path, *flags)["findings"]]
        return any(
            name == rule or name.startswith(rule + ".") or (rule, name) == ("cluster.slow-link", "cluster.slow-group")
            for name in names
        )

    def rules(self):
        return list(
            csv.DictReader(
                self.opscope("advise", EXAMPLE, "--table", "rules", "--format", "csv").stdout.decode().splitlines()
            )
        )

    def test_each_rule_fires_and_has_a_near_miss(self):
        for rule, (make, *figures) in CASES.items():
            with self.subTest(rule):
                self.assertEqual(
                    [
                        self.fires(rule, write_run(self.folder / f"{rule}-{index}", make(figure)))
                        for index, figure in enumerate(figures)
                    ],
                    [True, False],
                )

    def test_each_rule_for_tenstorrent_fires_and_has_a_near_miss(self):
        for rule, changes in EXAMPLE_CASES.items():
            for fires, change in zip((True, False), changes):
                with self.subTest(rule=rule, fires=fires):
                    folder = shutil.copytree(ROOT / "examples/tenstorrent", self.folder / f"{rule}-{fires}")
                    change(folder)
                    self.assertEqual(self.fires(rule, folder), fires)

    def test_no_rule_is_left_untested(self):
        rules = {row["rule"] for row in self.rules()} - {"kernel.profiler-advice"}  # See test_vendor_formats.py.
        self.assertEqual(rules, {*CASES, *EXAMPLE_CASES, *EDGE_RULES})

    def test_a_threshold_can_be_set_and_a_rule_silenced(self):
        make, fires, misses = CASES["input.slow-loader"]
        self.assertTrue(
            self.fires(
                "input.slow-loader", write_run(self.folder / "a", make(misses)), "--set", "input.slow-loader.share=0.05"
            )
        )
        self.assertFalse(
            self.fires("input.slow-loader", write_run(self.folder / "b", make(fires)), "--silence", "input.slow-loader")
        )

    def test_a_saving_is_for_a_step_only_where_there_are_steps(self):
        for has_steps, phrase in ((True, "saves at most 500 µs a step"), (False, "saves at most 3.00 ms in all")):
            ranks = data_parallel(lambda rank, _: 1500 if rank == 2 else 1000)
            for rank in [] if has_steps else ranks:
                rank.events = [event for event in rank.events if "ProfilerStep" not in event["name"]]
                # Other work at either end makes the repeats the layers of one pass.
                rank.kernel("embed", -3, -2, 1).kernel("head", 9700, 9701, 1)
            run = write_run(self.folder / str(has_steps), ranks)
            for view in ("cluster", "advise"):
                text = " ".join(self.opscope(view, run).stdout.decode().split())
                self.assertIn(phrase, text)
                self.assertNotIn(" in all)" if has_steps else " a step)", text)

    def test_a_pause_of_two_devices_counts_once(self):
        run = around_gap(300_000)
        kernels = [event for event in run.events if event["cat"] == "kernel"]
        run.events += [{**event, "pid": 1, "args": {**event["args"], "device": 1}} for event in kernels]
        findings = {one["rule"]: one for one in self.report("advise", write_run(self.folder, run))["findings"]}
        # The last 2 µs of the gap are the launch's.
        self.assertEqual(findings["host.unexplained-pause"]["saving_ns"], 299_998_000)
        self.assertNotIn("host.launch-bound", findings)

    def test_a_guess_never_outranks_a_measured_cause(self):
        shapes = {"Input Dims": [[4096, 4096]] * 2, "Input type": ["float"] * 2}
        run = Trace(10_000).host(LOADER, 0, 2000, "user_annotation").host("aten::mm", 2000, 5, **shapes)
        run.kernel("ampere_sgemm_128x64_nn", 2001, 2005, 7995).call("cudaDeviceSynchronize", 2005, 7995)
        first, second = self.report("advise", write_run(self.folder, run))["findings"][:2]
        self.assertEqual((first["rule"], first["saving_ns"]), ("input.slow-loader", 2_000_000))
        # Eight times as fast would save seven eighths.
        self.assertEqual((second["rule"], second["saving_ns"]), ("kernel.off-tensor-cores", None))
        self.assertEqual(second["at_most_ns"], 7_995_000 * 7 // 8)

    def test_a_run_without_times_gets_no_all_clear(self):
        self.assertIn(b"speed was not judged", self.opscope("advise", ROOT / "examples/precision/fp16").stdout)

    def test_the_manual_lists_the_rules_as_the_program_does(self):
        listed = subprocess.check_output([sys.executable, ROOT / "scripts/list_rules.py", OPSCOPE], text=True)
        self.assertEqual(listed, (ROOT / "docs/reference/rules.md").read_text())

    @unittest.skipUnless(CORPUS.exists(), "no ../shared/corpus")
    def test_a_graph_that_was_compiled_whole_has_no_sequence_to_fuse(self):
        traces = sorted((CORPUS / "qualcomm/synthetic-optrace").glob("naf_*.json.gz"))
        self.assertEqual({self.fires("kernel.fusible-sequence", trace) for trace in traces}, {False})

    @unittest.skipUnless(CORPUS.exists(), "no ../shared/corpus")
    def test_the_planted_loader_comes_first_at_its_price(self):
        first = self.report("advise", CORPUS / "planted/slow-loader")["findings"][0]
        self.assertEqual(first["rule"], "input.slow-loader")
        self.assertAlmostEqual(first["saving_ns"], 40e6, delta=6e6)
        self.assertFalse(self.fires("input.slow-loader", CORPUS / "planted/healthy"))
