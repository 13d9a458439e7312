"""Memory snapshots, the verdict on running out, and what would make it fit."""

import collections
import gzip
import json
import os
import pickle
import shutil
import sqlite3
import subprocess
import sys
import types
import unittest
import warnings
from pathlib import Path
from unittest import mock

from program import ROOT, ProgramTest, release_only
from served import ServedTest
from synthetic_dumps import MIB, Allocator, at, training
from synthetic_runs import Trace, write_run

sys.path.insert(0, str(ROOT / "python"))
import opscope  # noqa: E402

CORPUS = ROOT.parent / "shared/corpus/snapshot"
TORCH_PYTHON = os.environ.get("TORCH_PYTHON")
GIB = 1 << 30


def rows(report, table):
    return report["tables"][table]["rows"]


def parts_of(report):
    return {row["part"]: row["bytes"] for row in rows(report, "peak_parts")}


def remedy(report, name, mention=""):
    return next(row for row in rows(report, "remedies") if row["remedy"] == name and mention in row["action"])


def fragmented(device_free):
    """Four segments of 100 MiB, each pinned by 10 MiB; 150 MiB are refused."""
    memory = Allocator()
    for _ in range(4):
        memory.alloc(10 * MIB, at(7, "keep"), memory.reserve(100 * MIB))
    memory.refuse(150 * MIB, device_free, at(9, "attend"))
    return memory


class MemoryTest(ProgramTest):
    def memory(self, allocator, *flags, **options):
        return self.report("memory", self.write("snapshot.pickle", allocator.pickled(**options)), *flags)

    def peak(self, allocator):
        return rows(self.memory(allocator), "peaks")[0]["peak_bytes"]


class PickleTest(MemoryTest):
    def refusal(self, content):
        return self.opscope("memory", self.write("snapshot.pickle", content), status=2).stderr.decode()

    def test_every_protocol_gives_the_same(self):
        reports = [self.memory(training(), protocol=protocol) for protocol in (2, 3, 4, 5)]
        self.assertEqual(reports[1:], reports[:1] * 3)

    def test_a_class_is_refused_by_name(self):
        snapshot = training(1).snapshot()
        for protocol in (2, 4):
            for content in ({**snapshot, "more": collections.OrderedDict()}, collections.OrderedDict()):
                self.assertIn("names collections.OrderedDict", self.refusal(pickle.dumps(content, protocol)))

    def test_limits_refuse_depth_and_expansion(self):
        head = b"\x80\x04}\x8c\x0ddevice_traces"
        self.assertIn("nested over", self.refusal(head + b"]" * 5000 + b"a" * 4999 + b"s."))
        self.assertIn("nested over", self.refusal(head + b"](" * 5000))
        trace = [{"action": "snapshot", **dict.fromkeys(range(500))}] * 2000
        self.assertIn("expand", self.refusal(pickle.dumps({"segments": [], "device_traces": [trace] * 2000})))

    def test_a_list_that_holds_itself_is_only_a_bad_record(self):
        snapshot = training(1).snapshot()
        snapshot["segments"].append(snapshot["segments"])
        report = self.report("memory", self.write("snapshot.pickle", pickle.dumps(snapshot)))
        self.assertEqual([warning["code"] for warning in report["warnings"]], ["trace.bad_record"])

    def test_a_cut_file_gives_what_it_holds(self):
        allocator = training()
        whole, peak = allocator.pickled(), self.peak(allocator)
        history = whole.index(b"device_traces"), whole.index(b"external_annotations")
        # The second step has reached the peak, and the third is lost.
        for cut in (history[0] + (history[1] - history[0]) * 4 // 5, history[1] + 99):
            report = self.report("memory", self.write("cut.pickle", whole[:cut]))
            self.assertEqual(rows(report, "peaks")[0]["peak_bytes"], peak)
            self.assertEqual([warning["code"] for warning in report["warnings"]], ["trace.truncated"])
        self.assertIn("stops early", self.refusal(whole[:30]))


class SnapshotTest(MemoryTest):
    def test_the_peak_holds_what_came_before_the_history(self):
        allocator = training()
        # Parameters 40, state 80, activations 4 × 4 × 8 less the last output, and the first gradient.
        peak = (40 + 80 + 120 + 10) * MIB
        for first_entry in (0, len(allocator.entries) // 2):
            report = self.memory(allocator, first_entry=first_entry)
            self.assertEqual(rows(report, "peaks")[0]["peak_bytes"], peak)
            self.assertEqual(sum(row["bytes"] for row in rows(report, "highest_peak")), peak)
            sizes = {"parameters": 40, "optimizer state": 80, "activations": 120, "gradients": 10}
            self.assertEqual(parts_of(report), {part: size * MIB for part, size in sizes.items()})
            self.assertEqual(report["warnings"], [])

    def test_parameters_without_a_stack_are_as_large_as_the_gradients(self):
        allocator = training()
        allocator.live = {address: (size, []) for address, (size, _) in allocator.live.items()}
        report = self.memory(allocator, first_entry=len(allocator.entries) // 2)
        self.assertEqual([parts_of(report)[part] for part in ("parameters", "unknown")], [40 * MIB, 80 * MIB])

    def test_a_leak_is_named_by_its_line_and_optimizer_state_is_none(self):
        (finding,) = self.memory(training(5, leak=3 * MIB))["findings"]
        self.assertEqual((finding["rule"], finding["evidence"]["growth_bytes"]), ("memory.growth", 3 * MIB))
        self.assertTrue(finding["evidence"]["source"].endswith("model.py(45): log_loss"))
        self.assertEqual(self.memory(training(5))["findings"], [])

    def test_a_folder_is_ranks_and_names_the_fullest(self):
        for rank, batch in enumerate((4, 4, 16, 8)):
            self.write(f"rank{rank}_memory.pickle", training(batch=batch).pickled())
        # Parameters 40, state 80, activations 4 × 4 × 16, and the 1 with which the backward pass starts.
        for view in ("summary", "memory"):
            self.assertIn("377 MiB on rank 2", self.opscope(view, self.folder).stdout.decode())

    def test_compare_names_the_function_that_grew(self):
        base, new = (self.write(f"{batch}.pickle", training(batch=batch).pickled()) for batch in (8, 12))
        first = rows(self.report("compare", base, new), "peak_changes")[0]
        # With the larger batch the peak comes before the last output is freed.
        self.assertEqual((first["name"], first["delta_bytes"]), ("model.py: forward", (16 * 12 - 15 * 8) * MIB))
        self.opscope("compare", base, new, "--fail-if", "peak_memory>10%", status=1)
        self.opscope("compare", new, base, "--fail-if", "peak_memory>10%")

    def test_each_remedy_predicts_the_job_that_takes_it(self):
        for name, mention, before, after in (
            ("recompute", "model.py(30)", {"batch": 32}, {"batch": 32, "checkpoint": True}),
            ("halve-batch", "", {"batch": 32}, {"batch": 16}),
            ("free-early", "zero_grad", {"zeroes_late": True}, {}),
        ):
            with self.subTest(name):
                predicted = remedy(self.memory(training(**before)), name, mention)["peak_after_bytes"]
                self.assertAlmostEqual(predicted, self.peak(training(**after)), delta=2 * MIB)
        report = self.memory(training(holds_output=True))
        self.assertEqual(remedy(report, "shard-optimizer")["saves_bytes"], 70 * MIB)
        # The old output goes only once the new one is there. Without it, the peak moves to the backward pass.
        self.assertEqual(remedy(report, "free-early", "model.py(31)")["saves_bytes"], 48 * MIB)

    def test_a_graph_that_no_backward_pass_uses_is_pointed_out_and_a_cache_is_not(self):
        for keeps_every, expected in ((1, True), (10, False)):
            memory = Allocator()
            for index in range(200):
                block = memory.alloc(MIB, at(11, "forward"))
                memory.free(*[block] if index % keeps_every else [], stack=at(11, "forward"))
            self.assertEqual("no-grad" in [row["remedy"] for row in rows(self.memory(memory), "remedies")], expected)

    def test_reports_hold_no_home_folder(self):
        allocator = training()
        allocator.refuse(GIB, 0, at(9, "attend"))
        path = self.write("snapshot.pickle", allocator.pickled())
        for command, name in (("report", "all.html"), ("export", "all.sqlite")):
            self.opscope(command, path, "-o", self.folder / name)
            content = (self.folder / name).read_bytes()
            self.assertIn(b"model.py(9)", content)
            self.assertNotIn(b"alice", content)

    @unittest.skipUnless(CORPUS.exists(), "no ../shared/corpus")
    @release_only
    def test_the_figures_of_the_samples(self):
        for name, figures in json.loads((CORPUS / "expected/figures.json").read_text()).items():
            report = self.report("memory", CORPUS / name)
            self.assertEqual([str(row["device"]) for row in rows(report, "peaks")], list(figures["devices"]))
            for peak in rows(report, "peaks"):
                levels, blocks, refused = (
                    [row for row in rows(report, table) if row["device"] == peak["device"]]
                    for table in ("memory_levels", "memory_blocks", "out_of_memory")
                )
                allocated = [level["allocated_bytes"] for level in levels]
                alive = sorted((-row["bytes"], row["address"]) for row in blocks if row["alive_at_peak"])
                sizes = ("requested_bytes", "device_free_bytes", "allocated_bytes", "reserved_bytes")
                found = {
                    "peak_bytes": peak["peak_bytes"],
                    "peak_reserved_bytes": peak["peak_reserved_bytes"],
                    "entries": len(levels) - 1,
                    "entries_before_peak": allocated.index(max(allocated)),
                    "start_bytes": allocated[0],
                    "end_bytes": allocated[-1],
                    "end_reserved_bytes": levels[-1]["reserved_bytes"],
                    "blocks_at_peak": len(alive),
                    "largest_at_peak": [{"address": address, "bytes": -size} for size, address in alive[:5]],
                    "ooms": [{key: row[key] for key in sizes} for row in refused],
                }
                self.assertEqual(found, figures["devices"][str(peak["device"])], name)


class OutOfMemoryTest(MemoryTest):
    def verdict(self, path):
        """The evidence, which all three views must put first."""
        first = [self.report(view, path)["findings"][0] for view in ("summary", "memory", "advise")]
        self.assertEqual([finding["rule"] for finding in first], ["memory.out-of-memory"] * 3)
        self.assertEqual([finding["evidence"] for finding in first[1:]], [first[0]["evidence"]] * 2)
        return first[0]["evidence"]

    def test_a_snapshot_tells_fragmentation_from_capacity(self):
        evidence = self.verdict(self.write("a.pickle.gz", gzip.compress(fragmented(0).pickled())))
        self.assertEqual(
            [evidence[key] for key in ("cause", "requested_bytes", "allocated_bytes", "largest_free_bytes")],
            ["fragmentation", 150 * MIB, 40 * MIB, 90 * MIB],
        )
        self.assertTrue(evidence["source"].endswith("model.py(9): attend"))
        self.assertTrue(remedy(self.memory(fragmented(0)), "expandable-segments")["fits"])
        for device_free, cause in ((20 * MIB, "fragmentation"), (20 * MIB - 1, "capacity")):
            memory = fragmented(0)
            memory.refuse(380 * MIB, device_free)
            self.assertEqual(self.memory(memory)["findings"][0]["evidence"]["cause"], cause)

    def test_a_refusal_with_room_on_the_device_has_no_cause(self):
        memory = Allocator()
        memory.alloc(100 * MIB)
        memory.refuse(100 * MIB, 10 * GIB)
        self.assertIsNone(self.memory(memory)["findings"][0]["evidence"]["cause"])

    def test_the_rank_that_failed_is_named_though_another_is_fuller(self):
        self.write("rank0.pickle", training().pickled())
        self.write("rank1.pickle", fragmented(0).pickled())
        for view in ("summary", "memory", "advise"):
            self.assertEqual(self.report(view, self.folder)["findings"][0]["rank"], 1)

    def test_a_trace_puts_it_before_a_saving_and_keeps_it_through_an_export(self):
        for reserved, asked, cause in ((30, 60, "capacity"), (79, 40, "fragmentation"), (50, 40, None)):
            loader = "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__"
            trace = Trace(10_000).host(loader, 0, 8000, "user_annotation").kernel("gemm", 8001, 8005, 1000)
            trace.header["deviceProperties"][0]["totalGlobalMem"] = 80 * GIB
            trace.memory(8100, 30 * GIB, 30 * GIB, reserved * GIB).host("aten::cat", 9000, 50)
            trace.memory(9010, asked * GIB, 30 * GIB, reserved * GIB).events[-1]["name"] = "[OutOfMemory]"
            run = write_run(self.folder / str(cause), trace)
            evidence = self.verdict(run)
            self.assertEqual((evidence["cause"], evidence["operator"]), (cause, "aten::cat"))
            self.assertEqual(rows(self.report("memory", run), "peaks")[0]["peak_bytes"], 30 * GIB)
        self.opscope("export", run, "-o", self.folder / "exported.json")
        self.assertEqual(self.verdict(self.folder / "exported.json"), evidence)

    def test_a_failed_allocation_of_ttnn(self):
        asks = "Out of Memory: Not enough space to allocate 64000 B L1 buffer across 64 banks, where each bank needs "
        state = "to store 1000 B, but bank size is 9000 B (allocated: {} B, free: {} B, largest free block: 300 B)"
        for index, (message, cause) in enumerate(
            (
                (asks + state.format(8500, 500), "capacity"),
                (asks + state.format(7000, 2000), "fragmentation"),
                (asks + "to store 99000000 B", "capacity"),
                (asks + "to store 32 B", None),
                ("circular buffers on core range [] grow to 9000000 B which is beyond max L1 size of 1 B", "capacity"),
            )
        ):
            folder = shutil.copytree(ROOT / "examples/tenstorrent", self.folder / str(index))
            database = sqlite3.connect(folder / "db.sqlite")
            database.execute("CREATE TABLE errors (operation_id, error_type, error_message, stack_trace, timestamp)")
            database.execute("INSERT INTO errors VALUES (4, 'RuntimeError', ?, '', '')", [message])
            database.commit()
            database.close()
            evidence = self.verdict(folder)
            self.assertEqual((evidence["cause"], evidence["space"]), (cause, "L1"), message)


class PicturesTest(ServedTest):
    def test_blocks_are_stacked_and_mapped_by_the_cell(self):
        server = self.serve(self.write("snapshot.pickle", fragmented(0).pickled()))
        memory = f"{server.first_run()}/memory"
        (column,) = server.api(f"{memory}/stacked?columns=1&rows=40")["columns"]
        # A row is 10 MiB. A run is its block, its part and its end.
        self.assertEqual((column["runs"][::3], column["runs"][2::3]), ([0, 1, 2, 3], [1, 2, 3, 4]))
        segments = server.api(f"{memory}/segments?level=4&cells=20")
        self.assertEqual((segments["runs"][2::3], segments["starts"]), ([1, 10, 11, 20], [0, 10]))
        self.assertTrue(server.api(f"{memory}/blocks/2")["stack"][0].endswith("model.py(7): keep"))
        for route, status in (("blocks/4", 404), ("stacked?first=99", 400), ("segments?rank=7", 404)):
            self.assertEqual(server.fetch(f"/api/v1/{memory}/{route}").status, status)


class RecorderTest(ProgramTest):
    """Against a stand-in for PyTorch, since only an accelerator has a history."""

    def setUp(self):
        super().setUp()
        self.allocator, self.observers = Allocator(), []
        self.torch = torch = mock.Mock(spec=["cuda", "distributed", "_C"])
        torch.cuda.memory._snapshot = lambda: self.allocator.snapshot()
        torch.distributed.get_rank.return_value = 3
        torch._C = types.SimpleNamespace(_cuda_attach_out_of_memory_observer=self.observers.append)
        self.enterContext(mock.patch.dict(sys.modules, {"torch": torch, "torch.distributed": torch.distributed}))

    def test_writes_on_running_out_and_again_on_exit(self):
        with self.assertRaises(MemoryError), opscope.record_memory(self.folder):
            self.allocator.refuse(GIB, 0)
            self.observers[0](0, GIB, 0, 0)
            finding = self.report(self.folder)["findings"][0]
            self.assertEqual((finding["rule"], finding["rank"]), ("memory.out-of-memory", 3))
            self.allocator.alloc(MIB)
            raise MemoryError
        self.assertEqual(rows(self.report("memory", self.folder), "peaks")[0]["peak_bytes"], MIB)
        self.torch.cuda.memory._record_memory_history.assert_called_with(enabled=None)

    def test_keeps_an_earlier_snapshot(self):
        self.write("rank3.pickle", "earlier")
        with warnings.catch_warnings(record=True), opscope.record_memory(self.folder):
            pass
        self.assertEqual((self.folder / ".earlier/1/rank3.pickle").read_text(), "earlier")

    def test_says_what_to_use_without_an_accelerator(self):
        self.torch.cuda.is_available.return_value = False
        with self.assertRaisesRegex(opscope.OpscopeError, "opscope.profile"), opscope.record_memory(self.folder):
            pass


@unittest.skipUnless(TORCH_PYTHON, "no PyTorch: set TORCH_PYTHON to a Python that has it")
@release_only
class WithPyTorch(MemoryTest):
    def test_parts_match_arithmetic_and_remedies_match_recordings(self):
        script = Path(__file__).with_name("torch_memory.py")
        written = subprocess.run([TORCH_PYTHON, "-B", script, self.folder], check=True, stdout=subprocess.PIPE)
        for model, arithmetic in json.loads(written.stdout).items():
            plain, *changed = (
                self.report("memory", self.folder / f"{model}-{name}.json") for name in ("plain", "recompute", "half")
            )
            for part, size in arithmetic.items():
                with self.subTest(model=model, part=part):
                    self.assertAlmostEqual(parts_of(plain)[part], size, delta=0.05 * size)
            for asked, report in zip((("recompute", "each Block"), ("halve-batch",)), changed):
                with self.subTest(model=model, remedy=asked):
                    real = rows(report, "peaks")[0]["peak_bytes"]
                    self.assertLess(real, 0.8 * rows(plain, "peaks")[0]["peak_bytes"])
                    self.assertAlmostEqual(remedy(plain, *asked)["peak_after_bytes"], real, delta=0.1 * real)
