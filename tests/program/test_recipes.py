"""`opscope msprof-analyze cluster` and its recipes against the original's own output."""

import contextlib
import csv
import gzip
import json
import os
import shutil
import sqlite3
import unittest

from program import ROOT, ProgramTest
from vendor_files import Event, write_nsight

CORPUS = ROOT.parent / "shared/corpus/ascend"
RUNS = {
    "db-level2": "db-level2-2-ranks",
    "synthetic": "synthetic-8-ranks-db",
    "synthetic-db": "synthetic-8-ranks-db",
    "synthetic-text": "synthetic-8-ranks-text",
    "text-level1": "text-level1-2-ranks",
    "qwen3-db": "qwen3-pp2-dp2-4-ranks",
    "qwen3-text": "qwen3-pp2-dp2-4-ranks",
}
# Columns that are not compared, and why.
DIFFERENT = {
    "ClusterCommunicationTime": (
        "synchronization_time_ratio",
        "wait_time_ratio",
    ),  # 0 for a call that came from SQLite.
    "ClusterBaseInfo": ("value",),  # The same JSON, with spaces.
    "CannApiSum": (
        "averageNs",
        "Q1Ns",
        "medNs",
        "Q3Ns",
        "stdev",
    ),  # Made from the ranks' own figures, not from all calls.
    "CommunicationBottleneck": ("reason",),  # Only the verdict that it starts with is compared.
    "FreeAnalysis": ("reason", "pytorchIdleTime(us)", "cannIdleTime(us)"),  # In steps of 0.256; see check_table.
    "HcclGroupNameMap": ("Ranks",),  # The same ranks, unsorted.
}


def normal(cell):
    try:
        return float(cell)
    except (TypeError, ValueError):
        return cell or ""


def alike(ours, theirs):
    if isinstance(ours, float) and isinstance(theirs, float):
        return abs(ours - theirs) <= min(
            1e-3 + abs(theirs) * 1e-6, 1000 if theirs > 1e17 else 1 if theirs > 1e14 else 1e9
        )
    return ours == theirs


class RecipeTest(ProgramTest):
    def cluster(self, path, *flags):
        self.opscope("msprof-analyze", "cluster", "-d", path, "-o", self.folder, *flags)
        return self.folder / "cluster_analysis_output"

    def rows(self, database, table):
        with contextlib.closing(sqlite3.connect(database)) as connection:
            connection.row_factory = sqlite3.Row
            return [dict(row) for row in connection.execute(f"SELECT * FROM {table}")]


class OwnRunTest(RecipeTest):
    """On two synthetic ranks of PyTorch, whose times are in microseconds."""

    def write_run(self, name, slowdown=1, module="Linear_0"):
        (self.folder / name).mkdir()
        for rank in (0, 1):

            def event(category, title, start, duration, thread=1, **arguments):
                return {
                    "ph": "X",
                    "cat": category,
                    "name": title,
                    "pid": 0 if thread == 7 else 9,
                    "tid": thread,
                    "ts": start,
                    "dur": duration,
                    "args": arguments,
                }

            events = [
                event("user_annotation", "ProfilerStep#1", 0, 1000),
                event("user_annotation", "forward", 5, 50),
                event("python_function", f"nn.Module: {module}", 8, 40),
                event("cpu_op", "aten::mm", 10, 20),
                event("cuda_runtime", "cudaLaunchKernel", 12, 4, correlation=1),
                event("kernel", "gemm", 20, (100 + 200 * rank) * slowdown, 7, correlation=1, device=0, stream=7),
                event("cuda_runtime", "cudaLaunchKernel", 70, 6, correlation=2),
                event(
                    "kernel",
                    "ncclKernel_AllReduce_RING_LL_Sum_float",
                    650 + 200 * rank,
                    250 - 200 * rank,
                    7,
                    correlation=2,
                    device=0,
                    stream=7,
                ),
            ]
            (self.folder / name / f"rank{rank}.json").write_text(
                json.dumps({"distributedInfo": {"rank": rank, "world_size": 2}, "traceEvents": events})
            )
        return self.folder / name

    def table(self, path, recipe, *flags):
        result = self.opscope("cluster", path, "--recipe", recipe, "--format", "csv", *flags)
        return list(csv.DictReader(result.stdout.decode().splitlines()))

    def figures(self, rows, *columns):
        return [tuple(normal(row[name]) for name in columns) for row in rows]

    def test_recipes_serve_pytorch(self):
        run = self.write_run("run")
        for recipe, columns, expected in [
            ("compute_op_sum", ("OpType", "MeanNs", "Q1Ns"), [("gemm", 200e3, 150e3)]),
            ("hccl_sum", ("OpType", "MinNs", "MaxNs"), [("allreduce", 50e3, 250e3)]),
            ("cann_api_sum", ("totalCount", "stdev"), [(4, 1000)]),
            ("cluster_time_summary", ("communicationWaitStageTime", "free"), [(200, 530), (0, 530)]),
            ("communication_bottleneck", ("slowRankId", "fastRankId"), [(1, 0)]),
            ("free_analysis", ("duration(us)",), [(530,), (530,)]),
            (
                "module_statistic",
                ("module", "op_name", "total_kernel_duration(ns)"),
                [("Linear_0", "aten::mm", 100e3), ("Linear_0", "aten::mm", 300e3)],
            ),
            ("mstx_sum", ("Name", "MeanNs"), [("forward", 50e3)]),
            ("pp_chart", ("name", "startNs", "endNs"), [("FP", 20e3, 120e3), ("FP", 20e3, 320e3)]),
            ("all", ("index", "computing"), [(0, 100), (1, 300)]),
        ]:
            with self.subTest(recipe):
                self.assertEqual(self.figures(self.table(run, recipe), *columns), expected)

    def test_two_runs_are_compared_by_step_and_by_module(self):
        base, run = self.write_run("base"), self.write_run("run", 2, "Linear_1")
        rows = self.table(run, "cluster_time_compare_summary", "--baseline", base)
        self.assertEqual(self.figures(rows, "computationDiff"), [(100,), (300,)])
        rows = self.table(run, "calibrate_npu_gpu", "--baseline", base)
        self.assertEqual(self.figures(rows, "Match Type", "(NPU/GPU) Module Time Ratio"), [("fuzzy", 2)] * 2)
        flags = ["-m", "calibrate_npu_gpu", "--baseline_profiling_path", base]
        (row,) = self.rows(self.cluster(run, *flags) / "cluster_analysis.db", "CompareProfileReportRank1")
        self.assertEqual(row["(NPU-GPU,us) Module Time Diff"], 300)
        output = self.cluster(run, *flags, "--export_type", "text", "--dump_intermediate_results") / "CalibrateNpuGpu"
        self.assertEqual(
            sorted(path.name for path in output.iterdir()),
            [f"{name}_report_{rank}.xlsx" for name in ("compare_profile", "gpu", "npu") for rank in (0, 1)],
        )

    def test_ranges_named_after_classes_are_the_modules_of_an_nsight_export(self):
        events = [Event("range", name, at, 900 - at) for at, name in enumerate(("forward", "Block", "Linear"))]
        events += [Event("call", "cudaLaunchKernel", 10, 20, correlation=1), Event("kernel", "gemm", 30, 530, 7, 1)]
        rows = self.table(write_nsight(self.folder / "gpu.sqlite", [events]), "module_statistic")
        self.assertEqual(
            self.figures(rows, "parent_module", "module", "total_kernel_duration(ns)"), [("Block", "Linear", 500)]
        )

    def test_the_layers_of_a_pipeline_stage_are_not_taken_for_steps(self):
        # A stage receives, runs four layers and sends. The table has no step ids.
        def steps(count, cut=0):
            layer = ["mm,MatMul,AI_CORE", "add,Add,AI_VECTOR_CORE"]
            ends = [f"hcom_{kind}__503_0_1,hcom_{kind}_,COMMUNICATION" for kind in ("receive", "send")]
            tasks = ([ends[0], *layer * 4, ends[1]] * count)[cut:]
            rows = "".join(f"{task},{1000 + 10 * index},10\n" for index, task in enumerate(tasks))
            table = self.write("kernel_details.csv", "Name,Type,Accelerator Core,Start Time(us),Duration(us)\n" + rows)
            return [(row["step"], row["time_ns"]) for row in self.report("steps", table)["tables"]["steps"]["rows"]]

        self.assertEqual(steps(3), [(0, 100_000), (1, 100_000), (2, 100_000)])
        self.assertEqual(steps(1), [(None, 100_000)])
        self.assertEqual(steps(3, cut=5), [(None, 250_000)])

    def test_text_exports_have_the_originals_names_and_units(self):
        output = self.cluster(self.write_run("run"), "-m", "hccl_sum", "--export_type", "text") / "HcclSum"
        names = ["all_stats.csv", "group_name_map.csv", "rank_stats.csv", "top_op_stats.csv"]
        self.assertEqual(sorted(path.name for path in output.iterdir()), names)
        rows = list(csv.DictReader((output / "all_stats.csv").read_text().splitlines()))
        self.assertEqual(self.figures(rows, "Min(Us)", "Max(Us)"), [(50, 250)])

    def test_a_step_table_cuts_a_kernel_table_without_step_ids(self):
        kernels = "".join(f"k,MatMul,AI_CORE,{start},10\n" for start in (1000, 1020, 1100, 1120, 1140))
        self.write("kernel_details.csv", "Name,Type,Accelerator Core,Start Time(us),Duration(us)\n" + kernels)
        heading = "Step,Computing,Communication(Not Overlapped),Overlapped,Communication,Free,Stage,Bubble\n"
        for free, expected in ((20, [7, 8]), (99, [None])):
            self.write("step_trace_time.csv", f"{heading}7,20,0,0,0,10,30,0\n8,30,0,0,0,{free},50,0\n")
            rows = self.report("steps", self.folder)["tables"]["steps"]["rows"]
            self.assertEqual([row["step"] for row in rows], expected)

    def test_cluster_is_the_default_and_writes_inside_its_input(self):
        run = self.write_run("run")
        self.opscope("msprof-analyze", "-d", run, "-m", "hccl_sum", "--export_type", "notebook")
        notebook = json.loads((run / "cluster_analysis_output/HcclSum/stats.ipynb").read_text())
        self.assertIn("all_stats.csv", notebook["cells"][0]["source"])
        self.assertEqual(len(self.table(run, "cluster_time_summary")), 2)


@unittest.skipUnless(CORPUS.exists(), "no ../shared/corpus")
class CorpusTest(RecipeTest):
    def check_table(self, ours, expected):
        with expected.open(newline="") as file:
            theirs = list(csv.DictReader(file))
        if expected.stem == "SlowOpStats":  # The original has microseconds under these headings.
            theirs = [
                {name: float(cell) * 1000 if name.endswith("Ns") else cell for name, cell in row.items()}
                for row in theirs
            ]
        if expected.stem == "FreeAnalysis":
            for mine, row in zip(ours, theirs):
                self.assertAlmostEqual(mine["cannIdleTime(us)"] or 0, float(row["cannIdleTime(us)"] or 0), delta=0.3)
        if expected.stem in ("CommunicationBottleneck", "FreeAnalysis"):
            self.assertEqual(*([row["reason"].split()[0] for row in rows] for rows in (ours, theirs)))
        columns = [name for name in theirs[0] if name not in DIFFERENT.get(expected.stem, ())]
        left = [[normal(row[name]) for name in columns] for row in ours]
        for row in theirs:
            wanted = [normal(row[name]) for name in columns]
            nearest = max(left, key=lambda one: sum(map(alike, one, wanted)))
            # From SQLite the original leaves out the names of groups that the metadata gives.
            self.assertFalse(
                {
                    name: (a, b)
                    for name, a, b in zip(columns, nearest, wanted)
                    if not alike(a, b) and (b or name not in ("group_id", "pg_name"))
                },
                wanted,
            )
            left.remove(nearest)
        self.assertEqual([row for row in left if "stage" not in row], [])

    def check_json(self, ours, theirs, path=()):
        if isinstance(theirs, dict):
            # The original lists kinds of link that carried nothing.
            keys = [
                key
                for key, value in theirs.items()
                if key in ours or not isinstance(value, dict) or value.get("Transit Size(MB)") != 0
            ]
            for key in keys:
                self.assertIn(key, ours, path)
                self.check_json(ours[key], theirs[key], (*path, key))
        elif isinstance(theirs, list):
            self.assertEqual(len(ours), len(theirs), path)
            for pair in zip(
                *(
                    sorted(side, key=str) if not isinstance(side[0], (int, float)) else side
                    for side in (ours, theirs)
                    if side
                )
            ):
                self.check_json(*pair, path)
        else:
            self.assertTrue(alike(normal(ours), normal(theirs)), (path, ours, theirs))

    def test_tables(self):
        for folder in sorted((CORPUS / "expected").glob("*")):
            kind, _, rest = folder.name.partition("-")
            if kind != "recipe" and not (kind == "cluster" and "db" in rest):
                continue
            run, mode = rest.rsplit("-", 1) if kind == "recipe" else (rest, "all")
            output = self.cluster(CORPUS / RUNS[run], "-m", mode)
            for expected in sorted(folder.iterdir()):
                with self.subTest(f"{folder.name}/{expected.name}"):
                    self.check_table(self.rows(output / "cluster_analysis.db", expected.stem), expected)

    def test_a_kernel_table_has_the_same_steps_without_their_ids(self):
        for path in sorted((CORPUS / RUNS["synthetic-text"]).rglob("kernel_details.csv"))[::7]:
            rows = list(csv.DictReader(path.read_text().splitlines()))
            with (self.folder / "bare.csv").open("w", newline="") as file:
                writer = csv.DictWriter(file, [name for name in rows[0] if name != "Step Id"], extrasaction="ignore")
                writer.writeheader()
                writer.writerows(rows)
            ledgers = (
                self.report("steps", one)["tables"]["ledger"]["rows"] for one in (path, self.folder / "bare.csv")
            )
            self.assertEqual(*([(row["compute_ns"], row["exposed_comm_ns"]) for row in ledger] for ledger in ledgers))

    def test_recipes_that_edit_write_a_copy(self):
        output = self.cluster(CORPUS / RUNS["synthetic"], "-m", "p2p_pairing")
        tags = [
            {
                row["opConnectionId"]
                for row in self.rows(next(output.glob(f"p2p_pairing/rank_{rank}/*.db")), "COMMUNICATION_OP")
            }
            for rank in (0, 4)
        ]
        self.assertEqual(tags[0], tags[1])
        self.assertEqual(tags[0], {None} | {f"503_{ends}_{n}" for ends in ("0_1", "1_0") for n in range(3)})
        for mode, table, result in (
            ("pp_chart", "StepTaskInfo", "StepTaskInfo"),
            ("mstx2commop", "COMMUNICATION_OP", "CommunicationOp"),
        ):
            output = self.cluster(CORPUS / RUNS["synthetic"], "-m", mode)
            copied = self.rows(next(output.glob(f"{mode}/rank_0/*.db")), table)
            listed = self.rows(output / "cluster_analysis.db", result + " WHERE rank = 0")
            self.assertEqual(*(sorted(row["startNs"] for row in rows) for rows in (copied, listed)))

    def test_text_files(self):
        for run in ("synthetic-text", "text-level1", "qwen3-text"):
            without_database = shutil.copytree(
                CORPUS / RUNS[run],
                self.folder / run,
                copy_function=os.symlink,
                ignore=shutil.ignore_patterns("analysis.db"),
            )
            output = self.cluster(without_database)
            for expected in sorted((CORPUS / "expected" / f"cluster-{run}").iterdir()):
                with (
                    self.subTest(f"{run}/{expected.name}"),
                    (output / expected.name.removesuffix(".gz")).open() as file,
                ):
                    if expected.suffix == ".csv":
                        self.check_table(list(csv.DictReader(file)), expected)
                    else:
                        text = expected.read_bytes()
                        self.check_json(json.load(file), json.loads(gzip.decompress(text) if text[0] == 31 else text))
