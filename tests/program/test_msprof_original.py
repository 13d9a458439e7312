"""Runs msprof-analyze beside `opscope msprof-analyze`, and compares their files.

MSPROF_ANALYZE names its program; 26.1.0 was tried. No sample has mstx ranges, so they are planted in a copy.
"""

import contextlib
import csv
import itertools
import json
import os
import re
import shutil
import sqlite3
import subprocess
import unittest

import openpyxl
from program import release_only
from test_original_flags import MSPROF_ADVISOR, MSPROF_CLUSTER, MSPROF_COMPARE, flags_in
from test_recipes import CORPUS, RUNS, RecipeTest, alike, normal
from vendor_files import Event, write_nsight

ORIGINAL = os.environ.get("MSPROF_ANALYZE")
# Columns that are not compared; docs/reference/cluster.md says why.
DIFFERENT = {
    "CannApiSum/all_stats.csv": ("average(Us)", "Q1(Us)", "med(Us)", "Q3(Us)", "stdev", "minRank", "maxRank"),
    "CommunicationTimeSum/cluster_communication_time.csv": ("synchronization_time_ratio", "wait_time_ratio"),
    "HcclSum/group_name_map.csv": ("Ranks",),
    "SlowRankAnalysis/slow_op_stats.csv": tuple(f"{name}(Us)" for name in "Mean Std Min Q1 Median Q3 Max Sum".split()),
    "CommunicatonBottleneckAnalysis/communication_bottleneck.csv": ("Reason",),
    "AbnormalFrequencyRanks": ("aicoreFrequency",),  # With NumPy 2 it writes "[np.int64(1500)]".
    "kernel_details.csv": ("task_wait_time",),
    "OperatorMFU": ("op_name", "mfu", "actual_tflops", "chip_peak_tflops"),
    "FreeAnalysis/free_analysis.csv": ("Reason", "Pytorch Idle Time(us)", "Cann Idle Time(us)"),
}
CHIP = {"id": 0, "ai_core_num": 20, "aiv_num": 40, "aic_frequency": "1800"}
MSTX_TABLE = """CREATE TABLE IF NOT EXISTS MSTX_EVENTS (startNs INTEGER, endNs INTEGER, eventType INTEGER,
    rangeId INTEGER, category INTEGER, message INTEGER, globalTid INTEGER, endGlobalTid INTEGER,
    domainId INTEGER, connectionId INTEGER)"""
# Outermost operators, with the kernels that they launch.
LAUNCHING_OPERATORS = """WITH ops AS (SELECT 0 + startNs start, 0 + endNs end, globalTid, connectionId, value name
        FROM PYTORCH_API JOIN STRING_IDS ON id = name WHERE type = 50001),
    launches AS (SELECT min(op.start) start, max(op.end) end, op.globalTid, task.startNs first, task.endNs last
        FROM ops api JOIN CONNECTION_IDS ids ON ids.id = api.connectionId
        JOIN TASK task ON task.connectionId = ids.connectionId JOIN COMPUTE_TASK_INFO USING (globalTaskId)
        JOIN ops op ON op.globalTid = api.globalTid AND op.start <= api.start AND op.end >= api.end
            AND op.name LIKE 'aten::%'
        GROUP BY task.rowid)
    SELECT start, end, globalTid, min(first), max(last) FROM launches GROUP BY start ORDER BY start LIMIT 6"""

# The original finds the peer of a send or a receive in its signals. The ranks from 4 up are the second stage.
PLANT_SIGNALS = """INSERT INTO STRING_IDS VALUES (100000, 'Notify_Wait');
    INSERT INTO COMMUNICATION_TASK_INFO (name, globalTaskId, taskType, planeId, groupName, srcRank, dstRank, opId)
    SELECT opName, 100000 + opId, 100000, 0, groupName, rankId / 4, 1 - rankId / 4, opId
    FROM COMMUNICATION_OP JOIN STRING_IDS ON id = opName, RANK_DEVICE_MAP
    WHERE value LIKE 'hcom_send%' OR value LIKE 'hcom_receive%'"""


def plant_ranges(path, message):
    """Around each of the first operators that launch a kernel: a module, its FLOPs, and a range or two marks."""
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        database.execute(MSTX_TABLE)
        database.execute("DELETE FROM PYTORCH_API WHERE type = 50003")  # Python frames, whose modules only we count.

        def text(value):
            found = database.execute("SELECT id FROM STRING_IDS WHERE value = ?", (value,)).fetchone()
            return (
                found[0] if found else database.execute("INSERT INTO STRING_IDS (value) VALUES (?)", (value,)).lastrowid
            )

        def add(message, domain, start, end, on_device=None):
            connection = 2**32 - 1
            if on_device:
                connection = 2**31 + database.execute("SELECT count(*) FROM TASK").fetchone()[0]
                database.execute(
                    "INSERT INTO TASK (startNs, endNs, deviceId, connectionId, globalTaskId, taskType, streamId) "
                    "SELECT ?, ?, deviceId, ?, ?, ?, streamId FROM TASK LIMIT 1",
                    (*on_device, connection, connection, text("MsTx")),
                )
            row = (start, end, 3 if start == end else 2, text(message), thread, thread, text(domain), connection)
            database.execute("INSERT INTO MSTX_EVENTS VALUES (?, ?, ?, 0, 0, ?, ?, ?, ?, ?)", row)

        for index, (start, end, thread, first, last) in enumerate(database.execute(LAUNCHING_OPERATORS).fetchall()):
            add(f"Linear{index % 2}", "Module", start - 20, end + 20)
            add("1000000-matmul", "mfu_flops", start - 10, end + 10)
            if index % 2:
                add(message, "default", start - 30, end + 30, (first, last))
            else:
                add("part_start", "default", start - 30, start - 30, (first, first))
                # The original finds no time on the device for any mark, so these have none between them.
                add("part_stop", "default", end + 30, end + 30, (first, first))


def tables_in(folder):
    """The rows of each file, or of each table of a database, with the headings first."""
    tables = {}
    for path in sorted(folder.rglob("*.*")):
        name = re.sub(r"\d{14}", "TIME", str(path.relative_to(folder)))
        if path.suffix == ".csv":
            tables[name] = list(csv.reader(path.read_text().splitlines()))
        elif path.suffix == ".xlsx":
            tables[name] = [list(row) for row in openpyxl.load_workbook(path).worksheets[0].values]
        elif name == "cluster_analysis.db":
            with contextlib.closing(sqlite3.connect(path)) as database:
                for (table,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
                    cursor = database.execute(f"SELECT * FROM {table}")
                    first = int(
                        table == "MSTXMarkStats" and cursor.description[0][0] == "index"
                    )  # pandas' row numbers.
                    tables[table] = [
                        row[first:] for row in ([one[0] for one in cursor.description], *map(list, cursor))
                    ]
    return tables


def by_module(rows):
    """The ratio and the difference of each module that a calibration found on both sides."""
    return {
        row[1]: [round(float(cell), 2) for cell in row[-2:]]
        for row in rows[1:]
        if row[1] and row[-1] not in (None, " ")
    }


@release_only
@unittest.skipUnless(ORIGINAL and CORPUS.exists(), "set MSPROF_ANALYZE to the original's program; it needs the corpus")
class AgainstTheOriginalTest(RecipeTest):
    def copy_of(self, run, message=None):
        copy = shutil.copytree(CORPUS / RUNS[run], self.folder / "input", copy_function=shutil.copyfile)
        for path in [copy, *copy.rglob("*")]:
            path.chmod(0o700)
        for path in copy.rglob("ascend_pytorch_profiler_*.db") if message else ():
            plant_ranges(path, message)
            (path.parents[1] / "PROF_1/device_0").mkdir(parents=True)
            (path.parents[1] / "PROF_1/device_0/info.json.0").write_text(json.dumps({"DeviceInfo": [CHIP]}))
        return copy

    def run_both(self, run, mode, kind, *flags):
        flags = ["-m", mode, "--export_type", kind, *flags]
        ours, theirs = (self.folder / f"{side}-{mode}-{kind}" for side in ("ours", "theirs"))
        self.opscope("msprof-analyze", "cluster", "-d", run, "-o", ours, *flags)
        subprocess.run(
            [ORIGINAL, "cluster", "-d", run, "-o", theirs, "--force", *flags], capture_output=True, check=True
        )
        return ours / "cluster_analysis_output", theirs / "cluster_analysis_output"

    def check_rows(self, name, ours, theirs):
        self.assertEqual(ours[0], theirs[0], name)
        self.assertEqual(len(ours), len(theirs), name)
        kept = [index for index, heading in enumerate(theirs[0]) if heading not in DIFFERENT.get(name, ())]
        left = [[normal(row[index]) for index in kept] for row in ours[1:]]
        for row in theirs[1:]:
            wanted = [normal(row[index]) for index in kept]
            nearest = max(left, key=lambda one: sum(map(alike, one, wanted)))
            self.assertTrue(all(map(alike, nearest, wanted)), (name, theirs[0], nearest, wanted))
            left.remove(nearest)

    def check_modes(self, run, kind, modes, *flags):
        for mode in modes.split():
            with self.subTest(mode=mode, kind=kind):
                ours, theirs = map(tables_in, self.run_both(run, mode, kind, *flags))
                self.assertTrue(theirs)
                self.assertEqual(sorted(ours), sorted(theirs))
                for name in theirs:
                    self.check_rows(name, ours[name], theirs[name])

    def test_text_exports_of_the_synthetic_cluster(self):
        modes = "slow_rank computational_op_masking communication_matrix_sum communication_time_sum"
        self.check_modes(self.copy_of("synthetic"), "text", modes)

    def test_text_exports_of_a_real_run(self):
        modes = "cluster_time_summary compute_op_sum hccl_sum cann_api_sum communication_bottleneck free_analysis"
        self.check_modes(self.copy_of("db-level2"), "text", modes)

    def test_recipes_that_the_original_writes_only_as_a_database(self):
        run = self.copy_of("synthetic")
        self.check_modes(run, "db", "slow_link freq_analysis ep_load_balance communication_group_map")
        # It compares what an earlier call left in each run's folder.
        subprocess.run([ORIGINAL, "-d", run, "-m", "cluster_time_summary", "--force"], capture_output=True, check=True)
        ours, theirs = map(tables_in, self.run_both(run, "cluster_time_compare_summary", "db", "--bp", run))
        name = "ClusterTimeCompareSummary"
        self.check_rows(name, [row[:-3] for row in ours[name]], theirs[name])  # We add the delay of launches.

    def test_export_summary(self):
        """It writes into its input."""
        run = self.copy_of("db-level2")
        ours = tables_in(self.run_both(run, "export_summary", "db")[0] / "rank_0")
        theirs = tables_in(run / "rank0_ascend_pt/ASCEND_PROFILER_OUTPUT")
        self.assertEqual(sorted(ours), sorted(theirs))
        rows = theirs["kernel_details.csv"]
        kept = [index for index, heading in enumerate(rows[0]) if heading not in ("model_id", "context_id", "task_id")]
        self.check_rows("kernel_details.csv", ours["kernel_details.csv"], [[row[at] for at in kept] for row in rows])
        # It puts every kernel down to `launch`, so only the copies can be compared.
        copies = (
            [row for row in side["api_statistic.csv"] if row[0] in ("API Name", "aclrtMemcpyAsync")]
            for side in (ours, theirs)
        )
        self.check_rows("api_statistic.csv", *copies)

    def test_our_lists_of_flags_are_whole(self):
        shared = "-h --help -d --profiling_path -o --output_path --agent "
        for command, ours in (
            ("cluster", MSPROF_CLUSTER),
            ("advisor all", MSPROF_ADVISOR),
            ("compare", MSPROF_COMPARE + " -bp --benchmark_profiling_path"),
        ):
            usage = subprocess.check_output([ORIGINAL, *command.split(), "--help"], stderr=subprocess.STDOUT, text=True)
            self.assertLessEqual(flags_in(usage), flags_in(shared + ours), command)

    def test_p2p_pairing(self):
        run = self.copy_of("synthetic")
        for path in run.rglob("ascend_pytorch_profiler_*.db"):
            with contextlib.closing(sqlite3.connect(path)) as database:
                database.executescript(PLANT_SIGNALS)
        self.check_edited(run, "p2p_pairing", "SELECT startNs, opConnectionId FROM COMMUNICATION_OP")

    def test_calibrate_npu_gpu(self):
        """It names a row after the innermost call and we after the operator, so rows are compared by module."""
        run, events = self.copy_of("db-level2", message="block"), []
        for index, module in enumerate(("Linear0", "Linear1", "Linear0", "Attention"), 1):
            at = 100_000 * index
            events += [Event("range", module, at, at + 900), Event("operator", "aten::mm", at + 10, at + 800)]
            events += [Event("call", "cudaLaunchKernel", at + 20, at + 30, 1, index)]
            events += [Event("kernel", "gemm", at + 1000, at + 1000 + 7000 * index, 7, index)]
        gpu = write_nsight(self.folder / "gpu.sqlite", [events])
        flags = "--baseline_profiling_path", gpu, "--dump_intermediate_results", "--rank_list", "0"
        for kind in ("db", "text"):
            ours, theirs = map(tables_in, self.run_both(run, "calibrate_npu_gpu", kind, *flags))
            self.assertEqual(len(theirs), 3)
            self.assertEqual(*({name: rows[0] for name, rows in side.items()} for side in (ours, theirs)))
            of_gpu, compared = (
                next(name for name in theirs if re.search(word, name, re.I)) for word in ("gpu_?[pr]", "compare")
            )
            self.check_rows(of_gpu, ours[of_gpu], theirs[of_gpu])
            self.assertEqual(len(by_module(theirs[compared])), 2)
            self.assertEqual(by_module(ours[compared]), by_module(theirs[compared]))

    def test_recipes_of_ranges(self):
        run = self.copy_of("db-level2", message="block")
        for kind in ("db", "text"):
            self.check_modes(run, kind, "mstx_sum")

    def test_recipes_of_modules(self):
        """The original lists a module's innermost calls and we its operators, so the modules' rows differ."""
        run = self.copy_of("db-level2", message="block")
        for mode, kind in itertools.product(("module_statistic", "operator_mfu"), ("db", "text")):
            ours, theirs = map(tables_in, self.run_both(run, mode, kind))
            self.assertEqual(*({name: rows[0] for name, rows in side.items()} for side in (ours, theirs)))
            if "OperatorMFU" in theirs:
                self.check_rows("OperatorMFU", ours["OperatorMFU"], theirs["OperatorMFU"])

    def check_edited(self, run, mode, query):
        """We edit a copy. The original edits a copy too, or else its input."""
        ours, theirs = self.run_both(run, mode, "db")
        edited = list(ours.glob(f"{mode}/rank_*/*.db"))
        self.assertTrue(edited)
        for path in edited:
            rows = []
            for side in (path, [*theirs.rglob(path.name), *run.rglob(path.name)][0]):
                with contextlib.closing(sqlite3.connect(side)) as database:
                    rows.append(sorted(database.execute(query), key=str))
            self.assertTrue(rows[1])
            self.assertEqual(*rows)

    def test_pp_chart(self):
        self.check_edited(self.copy_of("db-level2", "forward_step"), "pp_chart", "SELECT * FROM StepTaskInfo")

    def test_mstx2commop(self):
        described = {
            "opName": "HcclAllreduce",
            "groupName": "group_0",
            "dataType": "fp32",
            "count": "8",
            "streamId": "9999",
        }
        run = self.copy_of("db-level2", json.dumps(described))
        for path in run.rglob("ascend_pytorch_profiler_*.db"):
            with contextlib.closing(sqlite3.connect(path)) as database:
                database.executescript(
                    "DROP TABLE IF EXISTS COMMUNICATION_OP; DROP TABLE IF EXISTS COMMUNICATION_TASK_INFO"
                )
        columns = "startNs, endNs, 0 + count, dataType, (SELECT value FROM STRING_IDS WHERE id = groupName)"
        self.check_edited(run, "mstx2commop", f"SELECT {columns} FROM COMMUNICATION_OP")
