"""ETDump, ONNX Runtime's profile, and what the NPU's rules make of these and of QNN's."""

import json
import unittest

from program import ROOT, ProgramTest
from synthetic_edge import etdump, ge_dump, onnx_runtime_profile, qhas, split_inference
from synthetic_pte import context_binary, split_program, wrapped

CORPUS = ROOT.parent / "shared/corpus"
# Each is shown to fire, and to pass, below.
EDGE_RULES = (
    "npu.spills",
    "npu.conversions",
    "npu.dominant-path",
    "npu.cpu-fallback",
    "runtime.cpu-fallback",
    "graph.fusion-pass",
)


class EdgeTest(ProgramTest):
    def rows(self, table, *arguments):
        return self.report(*arguments)["tables"][table]["rows"]

    def figures(self, rows, *columns):
        return [tuple(row[name] for name in columns) for row in rows]

    def finding(self, rule, path):
        return next((one for one in self.report("advise", path)["findings"] if one["rule"] == rule), None)

    def write_program(self, **options):
        return self.write("model.pte", split_program([wrapped(context_binary())] * 2, **options))


class ExecuTorchTest(EdgeTest):
    def test_inferences_are_steps_and_an_operator_counts_once(self):
        path = self.write("run.bin", etdump([split_inference(1000), split_inference(11_000)]))
        self.assertEqual(self.figures(self.rows("steps", "steps", path), "step", "time_ns"), [(0, 10_000), (1, 10_000)])
        self.assertEqual(
            self.figures(self.rows("ops", "ops", path), "name", "calls", "self_host_time_ns"),
            [("DELEGATE_CALL", 4, 14_000), ("erf.out", 2, 6000)],
        )
        kernels = {row["name"]: (row["work_us"], row["ran_on"]) for row in self.rows("npu_kernels", "npu", path)}
        self.assertEqual(
            kernels,
            {"Conv #1": (8, "Delegate"), "(not reported by the delegate)": (6, "Delegate"), "erf.out": (6, "CPU")},
        )

    def test_a_clock_makes_ticks_cycles(self):
        path = self.write("run.etdp", etdump([split_inference()]))
        self.assertEqual(self.rows("steps", "steps", path, "--clock-mhz", 100)[0]["time_ns"], 100_000)
        self.assertEqual(self.rows("npu_units", "npu", path, "--clock-mhz", 100)[0]["work_us"], 70)

    def test_a_counter_that_wraps_between_inferences_keeps_their_order(self):
        path = self.write("run.etdp", etdump([split_inference(2**32 - 20_000), split_inference(5000, 4000)]))
        self.assertEqual(self.figures(self.rows("host_steps", "steps", path), "time_ns"), [(10_000,), (11_000,)])

    def test_the_graph_gets_each_cost_once_though_two_methods_name_their_operators_alike(self):
        self.write("run.etdp", etdump([split_inference()]))
        self.write_program(methods=("forward", "prefill"))
        nodes = [row for row in self.rows("nodes", "graph", self.folder) if row["share"]]
        self.assertEqual(
            self.figures(nodes, "name", "role", "share"),
            [("forward_0", "delegate", 50), ("erf_1", "cpu", 30), ("forward_1", "delegate", 20)],
        )

    def test_a_fallback_is_priced_and_a_cheap_one_passes(self):
        costly, cheap = (self.write(f"{time}.etdp", etdump([split_inference(on_cpu=time)])) for time in (3000, 60))
        self.assertEqual(self.finding("runtime.cpu-fallback", costly)["saving_ns"], 3000)
        self.assertIsNone(self.finding("runtime.cpu-fallback", cheap))

    def test_bad_dumps_are_explained(self):
        for content, words in ((etdump([[]]), b"EVENT_TRACER"), (etdump([split_inference()])[:99], b"cut off")):
            self.assertIn(words, self.opscope("summary", self.write("run.etdp", content), status=2).stderr)

    def test_float8_types_have_names(self):
        self.write("model.pte", split_program([wrapped(context_binary()), bytes(32)], scalar_type=24))
        self.assertIn("float8_e4m3fn", {row["dtype"] for row in self.rows("tensors", "graph", self.folder)})


class OnnxRuntimeTest(EdgeTest):
    def test_a_compiled_partition_and_what_it_left_on_the_cpu(self):
        nodes = [("QNNExecutionProvider_QNN_81_1_0", "QNN_81_1", "QNN", 70), ("nms", "NonMaxSuppression", "CPU", 30)]
        path = self.write("profile.json", onnx_runtime_profile(nodes))
        self.assertEqual(
            self.figures(self.rows("ops", "ops", path), "name", "host_time_ns"),
            [("QNN partition", 140_000), ("NonMaxSuppression", 60_000)],
        )
        self.assertEqual(self.figures(self.rows("npu_units", "npu", path), "name", "share"), [("QNN", 70), ("CPU", 30)])
        self.assertEqual(self.finding("runtime.cpu-fallback", path)["saving_ns"], 30_000)
        self.assertEqual(self.figures(self.rows("ops", "ops", path, "--by", "shape"), "calls"), [(2,), (2,)])

    def test_a_model_on_the_cpu_has_no_fallback_and_one_on_a_gpu_without_kernels_is_doubted(self):
        path = self.write("cpu.json", onnx_runtime_profile([("a", "Conv", "CPU", 9)]))
        self.assertIsNone(self.finding("runtime.cpu-fallback", path))
        path = self.write("gpu.json", onnx_runtime_profile([("a", "Conv", "CUDA", 9)]))
        self.assertIn("onnxruntime.no_kernels", [one["code"] for one in self.report("ops", path)["warnings"]])


class QnnTest(EdgeTest):
    LOG = (
        "Msg Timestamp,Message,Time,Unit of Measurement,Timing Source,Event Level,Event Identifier\n"
        "0,EXECUTE,9,US,NETRUN,ROOT,Graph 0: net\n0,BACKEND,1000,CYCLES,BACKEND,SUB-EVENT,{}:OpId_2 (cycles)\n"
    )

    def test_each_rule_of_the_npu_fires_and_has_a_near_miss(self):
        for rule, kernel, unit, fires, passes in (
            ("npu.spills", "TcmToDram", "dma", 30, 10),
            ("npu.conversions", "q::ForceFormat_Crouton", "hvx", 60, 40),
            ("npu.dominant-path", "q::TableLookup", "hvx", 310, 290),
        ):
            for cycles in (fires, passes):
                with self.subTest(rule=rule, cycles=cycles):
                    kernels = [("conv", "q::ConvLayer", "hmx", 1000 - cycles), ("other", kernel, unit, cycles)]
                    finding = self.finding(rule, self.write("qhas.json", qhas(kernels)))
                    self.assertEqual(
                        finding and round(finding["evidence"]["percent"]), cycles // 10 if cycles == fires else None
                    )

    def test_the_model_tells_of_fallbacks_that_the_npu_cannot_see(self):
        self.write("qhas.json", qhas([("conv", "q::ConvLayer", "hmx", 100)]))
        self.assertIsNone(self.finding("npu.cpu-fallback", self.folder))
        self.write_program()
        self.assertIn("aten::erf.out", self.finding("npu.cpu-fallback", self.folder)["title"])
        self.assertNotIn(b"Other models", self.opscope("graph", self.folder).stdout)

    def test_a_log_and_a_summary_are_one_profile_only_if_they_name_the_same_operators(self):
        for singly in (False, True):
            self.write("qhas.json", qhas([("stem", "q::ConvLayer", "hmx", 700)], singly))
            self.write("log.csv", self.LOG.format("stem"))
            tables = self.report("npu", self.folder)["tables"]
            self.assertEqual(self.figures(tables["npu_totals"]["rows"], "elapsed_cycles"), [(700,)])
            self.assertEqual(self.figures(tables["npu_kernels"]["rows"], "name", "share"), [("q::ConvLayer", 100)])
            self.assertEqual(self.figures(tables["npu_operators"]["rows"], "name", "share"), [("stem", 100)])
            self.assertEqual(self.figures(tables["npu_phases"]["rows"], "time_us"), [(9,)])
        self.write("qhas.json", qhas([("other", "q::ConvLayer", "hmx", 700)], singly=False))
        self.assertEqual(len(self.rows("npu_totals", "npu", self.folder)), 2)

    def test_a_raw_log_is_named_with_the_command_that_converts_it(self):
        path = self.write("qnn-profiling-data_0.log", bytes(range(256)))
        for given in (path, self.folder):
            self.assertIn(b"qnn-profile-viewer --input_log", self.opscope("summary", given, status=2).stderr)


class GeGraphTest(EdgeTest):
    NODES = [("x", "Data"), ("product", "MatMulV2", "x"), ("bias", "BiasAdd", "product")]

    def write_run(self, nodes):
        rows = ["Step Id,Name,Type,Accelerator Core,Start Time(us),Duration(us)"]
        rows += ["1,product,MatMulV2,AI_CORE,1000,70", "1,bias,BiasAdd,AI_VECTOR_CORE,1070,30"]
        self.write("kernel_details.csv", "\n".join(rows) + "\n")
        self.write("ge_proto_00000001_PreRunBegin.txt", ge_dump([("old", "Relu"), ("older", "Relu", "old")]))
        self.write("ge_proto_00000090_graph_0_Build.txt", ge_dump(nodes))
        return self.folder

    def test_a_chain_that_a_pass_takes_is_priced(self):
        report = self.report("advise", self.write_run(self.NODES))
        self.assertEqual(
            self.figures(report["tables"]["evidence_graph_fusion_pass"]["rows"], "pass", "name", "time_ns"),
            [("MatMulBiasAddFusionPass", "product", 100_000)],
        )
        (finding,) = (one for one in report["findings"] if one["rule"] == "graph.fusion-pass")
        self.assertEqual(finding["saving_ns"] or finding["at_most_ns"], 30_000)
        self.assertEqual(self.figures(self.rows("nodes", "graph", self.folder), "output"), [("float16 [8,16]",)] * 2)

    def test_patterns_that_branch_need_all_their_edges(self):
        def passes(*nodes):
            tables = self.report("advise", self.write_run([("x", "Data"), *nodes]))["tables"]
            return [row["pass"] for row in tables.get("evidence_graph_fusion_pass", {"rows": []})["rows"]]

        slices = ("a", "StridedSliceD", "x"), ("b", "StridedSliceD", "x")
        self.assertEqual(passes(*slices, ("c", "ConcatD", "a", "b")), ["StridedSliceConcatFusionPass"])
        self.assertEqual(passes(*slices, ("c", "ConcatD", "a", "a")), [])
        gate = ("a", "Conv2D", "x"), ("b", "Sigmoid", "a")
        quantise = ("d", "AscendQuant", "c")
        self.assertEqual(passes(*gate, ("c", "Mul", "a", "b"), quantise), ["TbeConvSigmoidMulQuantFusionPass"])
        self.assertEqual(passes(*gate, ("c", "Mul", "x", "b"), quantise), [])

    def test_a_product_that_others_read_too_passes(self):
        self.assertIsNone(
            self.finding("graph.fusion-pass", self.write_run([*self.NODES, ("out", "NetOutput", "product")]))
        )


@unittest.skipUnless(CORPUS.exists(), "no ../shared/corpus")
class EdgeCorpusTest(EdgeTest):
    def measured(self, path):
        steps, ops = self.rows("host_steps", "steps", path), self.rows("ops", "ops", path)
        delegates = [row for row in ops if row["name"] == "DELEGATE_CALL"]
        ops = sorted(
            (row for row in ops if row["calls"] and row not in delegates), key=lambda row: -row["self_host_time_ns"]
        )
        query = """SELECT (SELECT total(time_ns) FROM spans
            WHERE name IN ('Program::load_method', 'session_initialization')
                   OR name LIKE 'model_loading%') load, (SELECT count(*) FROM spans WHERE role NOT NULL) inside"""
        (spans,), (overview,) = self.rows("result", "sql", path, query), self.rows("overview", "summary", path)
        return {
            "runs": len(steps),
            "run_time_ns": sum(row["time_ns"] for row in steps),
            "load_time_ns": spans["load"],
            "operator_calls": sum(row["calls"] for row in ops),
            "operator_time_ns": sum(row["self_host_time_ns"] for row in ops),
            "top_operator": ops[0]["name"] if ops else None,
            "top_operator_ns": ops[0]["self_host_time_ns"] if ops else 0,
            "delegate_calls": sum(row["calls"] for row in delegates),
            "delegate_time_ns": sum(row["host_time_ns"] for row in delegates),
            "delegate_events": spans["inside"] + len(self.rows("npu_phases", "npu", path)),
            "device_events": overview["device_events"] or 0,
            "device_time_ns": overview["device_time_ns"] or 0,
        }

    def test_every_expected_figure(self):
        for name, expected in json.loads((CORPUS / "edge/expected/figures.json").read_text()).items():
            with self.subTest(name):
                measured = self.measured(CORPUS / "edge" / name)
                self.assertEqual({key: measured[key] for key in expected}, expected)

    def test_the_npu_has_advice_on_a_real_summary_and_a_real_log_joins_its_summary(self):
        rules = {one["rule"] for one in self.report("advise", CORPUS / "qualcomm/naf-block")["findings"]}
        self.assertLessEqual({"npu.spills", "npu.conversions", "npu.dominant-path"}, rules)
        self.assertEqual(len(self.rows("overview", "summary", CORPUS / "qualcomm/resnet50-ort")), 1)
