"""A name means the same on every source: families, neutral operators, FLOPs, and rules that cannot judge it."""

import csv
import json
import subprocess
import unittest

from program import OPSCOPE, ROOT, ProgramTest
from synthetic_runs import Ascend, Trace
from test_invariants import SOURCES, samples_in
from test_tenstorrent_figures import matmul

CORPUS = ROOT.parent / "shared/corpus"
M, K, N = 64, 128, 256
# The synthetic workload, in microseconds: a product, a sum and a softmax.
TIMES = {"matmul": 100, "add": 20, "softmax": 30}
FAMILIES = {"matmul": 100_000, "elementwise": 20_000, "reduction": 30_000}


def write_pytorch(folder):
    trace = Trace()
    calls = [
        ("aten::mm", [[M, K], [K, N]], "ampere_fp16_s16816gemm_fp16_128x128_ldg8_f2f_nn"),
        ("aten::add", [[M, N], [M, N]], "vectorized_elementwise_kernel<4, CUDAFunctor_add<c10::Half>>"),
        ("aten::_softmax", [[M, N]], "softmax_warp_forward<c10::Half>"),
    ]
    for at, (name, shapes, kernel), time in zip((0, 200, 400), calls, TIMES.values()):
        trace.host(name, at, 20, **{"Input Dims": shapes, "Input type": ["c10::Half"] * len(shapes)})
        trace.kernel(kernel, at + 5, at + 10, time)
    trace.write(folder)


def write_paddle(folder):
    def span(name, category, start, length, lane, **arguments):
        times = {"start_time": f"{start}.000 us", "end_time": f"{start + length}.000 us"}
        place = {"pid": 0, "tid": 7} if lane == "device" else {"pid": 41, "tid": "41(C++)"}
        return {"name": f"{name}[{length}.000 us]", **place, "ts": start, "dur": length, "ph": "X", "cat": category,
                "args": {**times, **arguments}}

    calls = [
        ("matmul dygraph", {"x": [[M, K]], "y": [[K, N]]}, "volta_fp16_s884gemm_fp16_128x128_ldg8_f2f_nn"),
        ("add dygraph", {"x": [[M, N]], "y": [[M, N]]}, "phi::funcs::VectorizedBroadcastKernel<AddFunctor<float16>>"),
        ("softmax dygraph", {"x": [[M, N]]}, "phi::WarpSoftmaxForward<float16>"),
    ]
    events = []
    for at, (name, shapes, kernel), time in zip((100, 300, 500), calls, TIMES.values()):
        tie = {"correlation id": at}
        events += [
            span(name, "Operator", at, 20, "host", input_shapes=shapes),
            span("cudaLaunchKernel", "CudaRuntime", at + 5, 2, "host", **tie),
            span(kernel, "Kernel", at + 10, time, "device", **tie),
        ]
    trace = {"schemaVersion": "1.0.2", "span_indx": "0", "traceEvents": events}
    (folder / "worker.paddle_trace.json").write_text(json.dumps(trace))


def write_ascend(folder):
    rank, both = Ascend(), f"{M},{N}"
    rank.kernel("MatMulV2", 100, inputs=f"{M},{K};{K},{N}", outputs=both)
    rank.kernel("Add", 20, "AI_VECTOR_CORE", f"{both};{both}", both)
    rank.kernel("SoftmaxV2", 30, "AI_VECTOR_CORE", both, both)
    rank.write(folder)


def write_tenstorrent(folder):
    out = (1, 1, M, N)
    rows = [
        matmul(100_000, left=(1, 1, M, K), right=(1, 1, K, N), out=out),
        matmul(20_000, 500, "'binary_op_type': 'BinaryOpType::ADD'", "BinaryNgDeviceOperation", out),
        matmul(30_000, 500, "", "SoftmaxDeviceOperation", out),
    ]
    with (folder / "ops_perf_results.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, [*rows[0], "HOST START TS"])
        writer.writeheader()
        writer.writerows({**row, "HOST START TS": 1000 * (index + 1)} for index, row in enumerate(rows))


def write_qnn(folder):
    shapes = {"x": [M, K], "w": [N, K], "p": [M, N], "b": [M, N], "s": [M, N], "y": [M, N]}
    nodes = {"first": ("FullyConnected", "xw", "p"), "second": ("ElementWiseAdd", "pb", "s")}
    nodes["third"] = ("Softmax", "s", "y")
    graph = {
        "tensors": {name: {"type": 3, "data_type": 0x216, "dims": dims} for name, dims in shapes.items()},
        "nodes": {
            name: {"type": kind, "input_names": list(inputs), "output_names": [output]}
            for name, (kind, inputs, output) in nodes.items()
        },
    }
    (folder / "model_net.json").write_text(json.dumps({"model.cpp": "model", "graph": graph}))
    lines = ["Msg Timestamp,Message,Time,Unit of Measurement,Timing Source,Event Level,Event Identifier"]
    lines.append("0,EXECUTE,150,US,NETRUN,ROOT,null")
    for index, (name, time) in enumerate(zip(nodes, TIMES.values())):
        lines.append(f"0,EXECUTE,{time},US,BACKEND,SUB-EVENT,{name}:OpId_{index + 1}")
    (folder / "profile.csv").write_text("\n".join(lines) + "\n")


WRITERS = [write_pytorch, write_paddle, write_ascend, write_tenstorrent, write_qnn]


class FamiliesTest(ProgramTest):
    def rows(self, table, *arguments):
        return self.report(*arguments)["tables"][table]["rows"]

    def workload(self, write):
        folder = self.folder / write.__name__
        if not folder.exists():
            folder.mkdir()
            write(folder)
        return folder

    def test_one_table_lists_the_calls_of_tenstorrent_and_of_qnn(self):
        query = "SELECT c.time_ns, s.op FROM operator_calls c JOIN spans s ON s.id = c.span_id ORDER BY s.start_ns"
        for write in write_tenstorrent, write_qnn:
            with self.subTest(write.__name__):
                rows = self.rows("result", "sql", self.workload(write), query)
                self.assertEqual(rows, [{"time_ns": 1000 * time, "op": op} for op, time in TIMES.items()])

    def test_one_workload_has_the_same_families_and_flops_on_every_source(self):
        for write in WRITERS:
            with self.subTest(write.__name__):
                run = self.workload(write)
                families = self.rows("kernels", "kernels", run, "--by", "family")
                self.assertEqual({row["name"]: row["time_ns"] for row in families}, FAMILIES)
                flops = {row["kind"]: row["flops"] for row in self.rows("roofline_kinds", "roofline", run)}
                self.assertEqual((flops["matmul"], flops["elementwise"]), (2 * M * K * N, M * N))
                self.assertIn(b"matmul 66.7%, reduction 20.0%, elementwise 13.3%", self.opscope(run).stdout)

    def test_compare_pairs_the_operators_of_any_two_sources(self):
        expected = {name: (1000 * time, 1000 * time) for name, time in TIMES.items()}
        for index, base in enumerate(WRITERS):
            for new in WRITERS[index + 1:]:
                with self.subTest(base=base.__name__, new=new.__name__):
                    rows = self.rows("operator_changes", "compare", self.workload(base), self.workload(new))
                    self.assertEqual({row["name"]: (row["base_ns"], row["new_ns"]) for row in rows}, expected)

    def test_a_rule_that_cannot_fire_has_not_passed(self):
        needs_a_host = {"host.synchronization", "host.blocking-launch", "memory.allocator-calls", "copy.pageable"}
        needs_a_host |= {"host.recompilation", "host.sync-batch-norm", "kernel.off-tensor-cores"}
        for write in WRITERS:
            with self.subTest(write.__name__):
                unchecked = {row["rule"] for row in self.rows("not_checked", "advise", self.workload(write))}
                has_host = write in (write_pytorch, write_paddle)
                self.assertEqual(unchecked & needs_a_host, set() if has_host else needs_a_host)
                self.assertLessEqual({"host.garbage-collection", "input.slow-loader"}, unchecked)

    def test_communication_kernels_of_any_library_are_no_compute(self):
        names = ["deep_ep::intranode::dispatch<8>", "dpsk::ep::combine", "allreduce_fusion_kernel_oneshot_lamport"]
        names += ["quickreduce::allreduce_prototype", "oneccl_allreduce_small", "mcclKernel_AllReduce_RING"]
        trace = Trace().kernel("gemm", 0, 10, 300)
        for index, name in enumerate(names):
            trace.kernel(name, 1 + index, 400 + 200 * index, 100)
        trace.write(self.folder)
        (overview,) = self.rows("overview", "summary", self.folder)
        self.assertEqual((overview["compute_ns"], overview["comm_ns"]), (300_000, 600_000))

    def test_expandable_segments_are_not_advised_against_their_own_calls(self):
        for names, advises in (("cudaMalloc", "cudaFree"), True), (("cuMemCreate", "cuMemUnmap"), False):
            trace = Trace(40_000)
            for index, name in enumerate((*names, "cuMemcpyAsync")):
                trace.call(name, 10_000 * index, 7500)
            trace.kernel("gemm", 30_000, 30_010, 9000).write(self.folder)
            findings = {finding["rule"]: finding for finding in self.report("advise", self.folder)["findings"]}
            self.assertEqual(findings["memory.allocator-calls"]["evidence"]["time_ns"], 15_000_000)
            self.assertEqual("expandable" in findings["memory.allocator-calls"]["advice"], advises)

    @unittest.skipUnless(CORPUS.exists(), "no ../shared/corpus")
    def test_little_of_a_real_sample_is_other(self):
        # Programs whose kernels are all their own, under names that say nothing of a family.
        own_kernels = ("cloverleaf", "details-sgemm", "csv-old-columns")
        samples = [sample for source in SOURCES for sample in samples_in(CORPUS / source)]
        for sample in samples:
            name = str(sample.relative_to(CORPUS))
            is_readable = subprocess.run([OPSCOPE, "summary", sample], capture_output=True).returncode == 0
            if not is_readable or any(word in name for word in ("synthetic", "made", *own_kernels)):
                continue
            with self.subTest(sample.name):
                families = self.rows("kernels", "kernels", sample, "--by", "family")
                times = {row["name"]: row.get("time_ns", row.get("time_cycles")) for row in families}
                kernels = self.rows("kernels", "kernels", sample)
                total = sum(row.get("time_ns", row.get("time_cycles")) for row in kernels)
                self.assertEqual(sum(times.values()), total)
                self.assertLessEqual(times.get("other", 0), total / 20)
