"""`opscope serving`, `opscope layers` and graph captures, on planted figures and on the samples."""

import gzip
import json
import random
import unittest
from collections import Counter
from statistics import median

from program import ROOT, ProgramTest, release_only
from simulator import Job, simulate
from synthetic_code import ATTENTION, LAYER, MATMUL, NORM, Server, capture, decode, model_kernels
from synthetic_runs import Trace, write_run
from vendor_files import Plane, write_planes

CORPUS = ROOT.parent / "shared/corpus"
KERNELS = model_kernels()


class ServerTest(ProgramTest):
    def run_of(self, trace):
        return write_run(self.folder / str(len(list(self.folder.iterdir()))), trace)

    def rows(self, view, table, run, *options):
        return self.report(view, self.run_of(run) if isinstance(run, Trace) else run, *options)["tables"][table]["rows"]


class Phases(ServerTest):
    def test_each_engines_names(self):
        for name, expected in {
            "execute_context_2(6144)_generation_3(3)": ("mixed", 5, 6147, None, None),
            "execute_context_1(888_788544)_generation_0(0)": ("prefill", 1, 888, None, None),
            "execute_32_context_0(sq0sk0sqsq0sqsk0)_generation_32(sq32sk550sqsq32sqsk550)": (
                "decode",
                32,
                32,
                550,
                None,
            ),
            "step[EXTEND bs=15 toks=15360]": ("prefill", 15, 15360, None, None),
            "step[DECODE bs=2 g_sqsq=2 g_sqsk=30 g_sk=30]": ("decode", 2, 2, 30, None),
            "step[MIXED bs=2]": ("mixed", 2, None, None, None),
            "step[MIXED bs=2 c=1 g=1 c_sq=5 c_sk=8 c_sqsq=25 c_sqsk=40 g_sq=1 g_sk=12 g_sqsq=1 g_sqsk=12]": (
                "mixed",
                2,
                6,
                20,
                None,
            ),
            "prefill[bs=2 tok=14721 ctx=[7000, 7721]]": ("prefill", 2, 14721, None, None),
            "decode[bs=117/128 tok=117 d=117]": ("decode", 117, 117, None, 128),
        }.items():
            (row,) = self.rows("serving", "engine_steps", Server().step(name, KERNELS))
            columns = "phase", "requests", "tokens", "context_tokens", "padded_tokens"
            self.assertEqual(tuple(row[column] for column in columns), expected, name)

    @release_only
    def test_five_thousand_steps_give_their_planted_figures(self):
        choice, server, times, tokens = random.Random(1), Server(), {}, Counter()
        for _ in range(5000):
            prompt, decoding = choice.choice([(0, 1)] * 6 + [(1, 0), (1, 1)])
            prompt, decoding = prompt * choice.randint(100, 900), decoding * choice.randint(1, 64)
            kernels = [*KERNELS, ("sampling", 1 + prompt + decoding)] if decoding else [(MATMUL, prompt)]
            server.step(
                f"execute_context_{min(prompt, 1)}({prompt})_generation_{decoding}({decoding})", kernels, gap=40
            )
            phase = "mixed" if prompt and decoding else "prefill" if prompt else "decode"
            times.setdefault(phase, []).append(1000 * (5 + sum(time for _, time in kernels)))
            tokens[phase] += prompt + decoding
        run = self.run_of(server)
        rows = self.rows("serving", "phases", run)
        self.assertEqual(
            {
                row["phase"]: (row["steps"], row["tokens"], row["time_ns"], row["median_ns"], row["idle_ns"])
                for row in rows
            },
            {phase: (len(own), tokens[phase], sum(own), median(own), 5000 * len(own)) for phase, own in times.items()},
        )
        self.assertEqual([row["time_ns"] for row in self.rows("layers", "layers", run)][:-1], [60_000] * 4)

    def test_stalls_gaps_and_idle_steps(self):
        server = (
            Server().step(decode(4), [(MATMUL, 95)]).step("execute_context_1(9)_generation_0(0)", [(MATMUL, 995)], 20)
        )
        server.step(decode(5), [(MATMUL, 95)], 20).step("execute_context_1(9)_generation_5(5)", [(MATMUL, 395)], 20)
        run = self.run_of(server.step(decode(0), [], 20))
        for view in ("serving", "summary"):
            text = " ".join(self.opscope(view, run).stdout.decode().split())
            self.assertIn("Decode 2 engine steps of a median 100 µs", text)
            self.assertIn("2 behind prefill: 1.30 ms in all, the longest 1.00 ms", text)
            self.assertIn("a median of 20.0 µs on scheduling", text)

    def test_ranks_do_not_multiply_the_tokens(self):
        ranks = [Server(rank=rank, world_size=2).step(decode(8), KERNELS) for rank in range(2)]
        self.assertEqual(self.rows("serving", "phases", self.run_of(ranks))[0]["tokens"], 8)

    def test_compare_goes_by_like_batches_not_by_their_mix(self):
        def run(sizes, attention):
            server = Server()
            for size in sizes:
                layer = [(name, attention if name == ATTENTION else time) for name, time in LAYER]
                server.step(decode(size), [*model_kernels(4, lambda _: layer), ("sampling", 100 * size)])
            return self.run_of(server)

        tables = self.report("compare", run([1, 8, 8, 8], 8), run([1, 1, 1, 8, 4], 18))["tables"]
        self.assertEqual(
            [(row["batch"], row["delta_ns"]) for row in tables["phase_changes"]["rows"]], [(1, 40_000), (8, 40_000)]
        )
        first = tables["phase_family_changes"]["rows"][0]
        self.assertEqual((first["name"], first["delta_ns"]), ("attention", 40_000))
        self.assertEqual([row["delta_ns"] for row in tables["layer_changes"]["rows"]], [10_000] * 4)


class Layers(ServerTest):
    def times(self, kernels):
        return [row["time_ns"] // 1000 for row in self.rows("layers", "layers", Server().step(decode(8), kernels))]

    def test_layers_and_what_lies_outside(self):
        for count in (2, 3, 12):
            self.assertEqual(self.times(model_kernels(count)), [60] * count + [35])

    def test_layers_of_alternating_kinds(self):
        sliding = [("paged_attention_window", 3) if name == ATTENTION else (name, time) for name, time in LAYER]
        self.assertEqual(
            self.times(model_kernels(6, lambda index: sliding if index % 2 else LAYER)), [60, 55] * 3 + [35]
        )

    def test_dense_layers_before_a_mixture_of_experts(self):
        experts = [
            *LAYER[:5],
            ("topk_softmax", 1),
            ("moe_align", 1),
            ("fused_moe_kernel", 30),
            ("fused_moe_kernel", 20),
        ]
        self.assertEqual(
            self.times(model_kernels(9, lambda index: experts if index > 1 else LAYER)), [60] * 2 + [80] * 7 + [35]
        )

    def test_a_hybrid_model_whose_layers_seldom_attend(self):
        scanning = [("selective_scan", 4) if name == ATTENTION else (name, time) for name, time in LAYER]
        kernels = model_kernels(8, lambda index: LAYER if index % 4 == 3 else scanning)
        self.assertEqual(self.times(kernels), [56, 56, 56, 60] * 2 + [35])

    def test_two_passes_in_a_step_have_the_same_layers(self):
        self.assertEqual(self.times(model_kernels(5) * 2), [120] * 5 + [70])

    def test_nothing_repeats(self):
        self.assertEqual(self.times([(f"kernel_{index}", 5) for index in range(40)]), [])
        self.assertEqual(self.times([(NORM, 5)] * 40), [])
        choice = random.Random(3)
        self.assertEqual(self.times([(f"kernel_{choice.randrange(60)}", 5) for _ in range(200)]), [])

    def test_layers_without_attention(self):
        block = [(NORM, 2), ("up_gemm", 10), ("gelu_kernel", 1), ("down_gemm", 10)]
        self.assertEqual(self.times(model_kernels(5, lambda index: block)), [23] * 5 + [35])

    def test_two_runs_of_a_whole_network_are_no_layers(self):
        network = [kernel for index in range(5) for kernel in [(f"conv2d_{index}", 9), (f"relu_{index}", 1)]]
        self.assertEqual(self.times([("fill", 1), *(network + [("head_gemm", 3)]) * 2]), [])

    def test_two_stacks_with_other_work_between_are_no_layers(self):
        stack = [("gemm", 5), ("relu", 1)] * 3
        between = [(f"kernel_{index}", 5) for index in range(30)]
        self.assertEqual(self.times([*stack, *between, *stack, ("loss", 1)]), [])

    def test_a_layer_has_one_scope_for_both_passes_and_all_replicas(self):
        for forward, backward in (
            ("jit(f)/jvp(Net)/layers_{0}/mlp", "jit(f)/transpose(jvp(Net))/checkpoint/layers_{0}/mlp"),
            ("replica_{1}/net/layer_{0}/mlp", "gradient_tape/replica_{1}/net/layer_{0}/mlp"),
        ):
            gpu, now = Plane("/device:GPU:0"), 0
            for scope, time in ((forward, 1000), (backward, 2000)):
                for layer in range(3):
                    for replica in (1, 2):
                        gpu.add("Stream #1", "gemm", now, now + time, tf_op=f"{scope.format(layer, replica)}/dot")
                        now += time
            rows = self.rows("layers", "layers", write_planes(self.folder / "run.xplane.pb", [gpu]))
            self.assertEqual([(row["time_ns"], row["backward_ns"]) for row in rows[:3]], [(6000, 4000)] * 3)
            self.assertEqual(sum(row["time_ns"] for row in rows[3:]), 0)

    def test_a_slow_layer_is_named_with_its_kernel(self):
        slow = [(name, 40 if name == ATTENTION else time) for name, time in LAYER]
        run = self.run_of(Server().step(decode(8), model_kernels(6, lambda index: slow if index == 4 else LAYER)))
        (finding,) = self.report("layers", run)["findings"]
        self.assertEqual(finding["evidence"], {"layer": 4, "name": ATTENTION, "excess_ns": 32_000})

    @release_only
    def test_a_training_layer_holds_its_backward_pass(self):
        rows = self.rows("layers", "layers", simulate(Job(layers=6)).write(self.folder))
        self.assertEqual([(row["time_ns"], row["backward_ns"]) for row in rows[:-1]], [(3_000_000, 2_000_000)] * 6)


class Captures(ServerTest):
    def replay(self, annotation=decode(30)):
        return self.run_of(Server().step(annotation, KERNELS).step(annotation, KERNELS))

    def products(self, run, *options):
        rows = self.rows("ops", "ops", run, "--by", "shape", *options)
        return [(row["input_shapes"], row["calls"], row["device_time_ns"]) for row in rows if row["name"] == "aten::mm"]

    def test_named_and_nameless_captures_and_an_eager_run(self):
        for options in ({}, {"names": False}, {"eager": True}):
            with self.subTest(options):
                flags = "--capture-trace", self.run_of(capture(KERNELS, (16, 32, 64), **options))
                self.assertEqual(self.products(self.replay(), *flags), [("[[32,1024],[1024,4096]]", 34, 428_000)])
                sources = {
                    row["function"]: row["device_time_ns"]
                    for row in self.rows("sources", "sources", self.replay(), *flags)
                }
                self.assertEqual(sources["product"], 428_000)
                self.assertEqual(self.rows("serving", "phases", self.replay(), *flags)[0]["padding_tokens"], 4)
                self.assertEqual(self.rows("layers", "layers", self.replay(), *flags)[3]["module"], "Block_3")

    def test_a_capture_beside_the_run_is_no_recording_and_survives_export(self):
        run = self.replay()
        capture(KERNELS).write(run / "captures")
        report = self.report("summary", run)
        self.assertEqual([row["steps"] for row in report["tables"]["overview"]["rows"]], [2])
        self.assertEqual([one["code"] for one in report["warnings"]], ["trace.graph_capture"])
        self.opscope("export", run, "-o", self.folder / "out.json")
        self.assertEqual(self.products(self.folder / "out.json"), [("[[32,1024],[1024,4096]]", 34, 428_000)])

    def test_what_does_not_match_gets_nothing(self):
        other_size = "--capture-trace", self.run_of(capture(KERNELS, (256,)))
        self.assertEqual(self.products(self.replay(), *other_size), [(None, 34, 428_000)])
        other_model = "--capture-trace", self.run_of(capture(model_kernels(5), names=False))
        self.assertEqual(self.products(self.replay(), *other_model), [])

    def test_the_floor_of_a_decode_step(self):
        run = self.replay("execute_32_context_0(sq0sk0sqsq0sqsk0)_generation_32(sq32sk9000sqsq32sqsk9000)")
        (row,) = self.rows(
            "serving", "decode_floor", run, "--capture-trace", self.run_of(capture(KERNELS)), "--peak-gbps", 1000
        )
        weights = 17 * 2 * (32 * 1024 + 1024 * 4096 + 32 * 4096)
        cache = 4 * 2 * (2 * 9000 * 2 * 64 + 2 * 32 * 16 * 64)
        self.assertEqual(
            (row["weight_bytes"], row["cache_bytes"], row["floor_ns"]),
            (weights, cache, round((weights + cache) / 1000)),
        )
        self.assertIsNone(self.rows("serving", "decode_floor", run)[0]["floor_ns"])

    def test_experts_and_custom_all_reduces_go_by_their_shapes(self):
        inputs = {"Input Dims": [[4, 512], [8, 2048, 512], [8, 512, 1024], [4, 2], [4, 2]],
                  "Input type": ["c10::BFloat16"] * 3 + ["float", "int"]}
        trace = Trace(1000).host("vllm::inplace_fused_experts", 1, 5, **inputs).kernel("fused_moe_kernel", 2, 9, 500)
        trace.host(
            "_C_custom_ar::all_reduce",
            10,
            5,
            **{"Input Dims": [[], [4, 512]], "Input type": ["Scalar", "c10::BFloat16"]},
        )
        run = self.run_of(trace.kernel("vllm::cross_device_reduce_1stage", 11, 509, 10))
        (row,) = self.report("roofline", run)["tables"]["roofline"]["rows"]
        self.assertEqual(row["flops"], 2 * 4 * 2 * (2048 * 512 + 512 * 1024))
        self.assertEqual(
            self.report("sql", run, "SELECT bytes FROM collective_calls")["tables"]["result"]["rows"], [{"bytes": 4096}]
        )


@unittest.skipUnless(CORPUS.exists(), "no ../shared/corpus")
class Samples(ServerTest):
    def test_the_figures_of_the_notes(self):
        for path, (phase, tokens, layers, matmuls, attention) in {
            "serving/sglang-decode-graph": ("decode", 32, 36, 5_782_257, 2_127_869),
            "pytorch/amd-vllm-graph-decode": ("decode", 32, 24, 1_230_560, 655_692 + 68_668),
            "pytorch/b200-vllm-eager": ("prefill", 888, 36, 784_762, 485_821),
        }.items():
            with self.subTest(path):
                tables = self.report("serving", CORPUS / path)["tables"]
                self.assertEqual([(row["phase"], row["tokens"]) for row in tables["phases"]["rows"]], [(phase, tokens)])
                families = {row["family"]: row["time_ns"] for row in tables["phase_families"]["rows"]}
                self.assertEqual(families["matmul"], matmuls)
                self.assertAlmostEqual(families["attention"], attention, delta=0.01 * attention)
                self.assertEqual(len(self.rows("layers", "layers", CORPUS / path)), layers + 1)

    def test_networks_without_a_stack_of_like_layers(self):
        for name in ("a100-alexnet-sync", "v100-dlrm-8-ranks", "v100-2021-dataloader-pair", "mi210-device-only"):
            self.assertEqual(self.rows("layers", "layers", CORPUS / "pytorch" / name), [], name)

    def test_the_capture_explains_the_replay(self):
        query = "SELECT family, time_ns, operator_type, input_shapes FROM spans WHERE kind = 'compute'"
        rows = self.report("sql", CORPUS / "serving/sglang-decode-graph", query)["tables"]["result"]["rows"]
        self.assertGreater(
            sum(row["time_ns"] for row in rows if row["operator_type"]), 0.95 * sum(row["time_ns"] for row in rows)
        )
        self.assertEqual(sum(row["family"] == "matmul" and bool(row["input_shapes"]) for row in rows), 145)

    @release_only
    def test_layers_with_and_without_frames(self):
        for pattern, count in {
            "h100-mi300-bert-pair/*.gz": 4,
            "h100-qwen-inference/*.gz": 24,
            "b200-vllm-eager/*.gz": 36,
        }.items():
            for path in (CORPUS / "pytorch").glob(pattern):
                trace = json.loads(gzip.decompress(path.read_bytes()))
                trace["traceEvents"] = [
                    event for event in trace["traceEvents"] if event.get("cat") != "python_function"
                ]
                bare = self.write("bare.json", json.dumps(trace))
                self.assertEqual(
                    [len(self.rows("layers", "layers", run)) - 1 for run in (path, bare)], [count] * 2, path
                )
