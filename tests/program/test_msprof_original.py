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
from test_recipes import CORPUS, RUNS, RecipeTest, alike, normal

ORIGINAL = os.environ.get("MSPROF_ANALYZE")
# Columns that are not compared; docs/reference/cluster.md says why.
DIFFERENT = {
    "CannApiSum/all_stats.csv": ("average(Us)", "Q1(Us)", "med(Us)", "Q3(Us)", "stdev", "minRank", "maxRank"),
    "CommunicationTimeSum/cluster_communication_time.csv": ("synchronization_time_ratio", "wait_time_ratio"),
    "HcclSum/group_name_map.csv": ("Ranks",),
    "SlowRankAnalysis/slow_op_stats.csv": tuple(f"{name}(Us)" for name in "Mean Std Min Q1 Median Q3 Max Sum".split()),
    "CommunicatonBottleneckAnalysis/communication_bottleneck.csv": ("Reason",),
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
            add(f"layer{index % 2}", "Module", start - 20, end + 20)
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
