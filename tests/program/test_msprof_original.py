"""Runs msprof-analyze beside `opscope msprof-analyze`, and compares their files.

MSPROF_ANALYZE names its program; 26.1.0 was tried. No sample has mstx ranges, so they are planted in a copy.
"""

import contextlib
import csv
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
    "HcclSum/group_name_map.csv": ("Ranks",),
    "SlowRankAnalysis/slow_op_stats.csv": tuple(f"{name}(Us)" for name in "Mean Std Min Q1 Median Q3 Max Sum".split()),
    "CommunicatonBottleneckAnalysis/communication_bottleneck.csv": ("Reason",),
    "FreeAnalysis/free_analysis.csv": ("Reason", "Pytorch Idle Time(us)", "Cann Idle Time(us)"),
}
MSTX_TABLE = """CREATE TABLE IF NOT EXISTS MSTX_EVENTS (startNs INTEGER, endNs INTEGER, eventType INTEGER, rangeId INTEGER,
    category INTEGER, message INTEGER, globalTid INTEGER, endGlobalTid INTEGER, domainId INTEGER, connectionId INTEGER)"""
LAUNCHING_OPERATORS = """SELECT 0 + api.startNs, 0 + api.endNs, api.globalTid, task.startNs, task.endNs FROM PYTORCH_API api
    JOIN CONNECTION_IDS ids ON ids.id = api.connectionId JOIN TASK task ON task.connectionId = ids.connectionId
    JOIN COMPUTE_TASK_INFO USING (globalTaskId) WHERE api.type = 50001 GROUP BY api.rowid ORDER BY 1 LIMIT 6"""


def plant_ranges(path):
    """Around each of the first operators that launch a kernel: a module, its FLOPs, and a range or two marks."""
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        database.execute(MSTX_TABLE)

        def text(value):
            found = database.execute("SELECT id FROM STRING_IDS WHERE value = ?", (value,)).fetchone()
            return found[0] if found else database.execute("INSERT INTO STRING_IDS (value) VALUES (?)", (value,)).lastrowid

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
                add("block", "default", start - 30, end + 30, (first, last))
            else:
                add("part_start", "default", start - 30, start - 30, (first, first))
                add("part_stop", "default", end + 30, end + 30, (last, last))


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
                    tables[table] = [[column[0] for column in cursor.description], *map(list, cursor)]
    return tables


@release_only
@unittest.skipUnless(ORIGINAL and CORPUS.exists(), "set MSPROF_ANALYZE to the original's program; it needs the corpus")
class AgainstTheOriginalTest(RecipeTest):
    def copy_of(self, run, with_ranges=False):
        copy = shutil.copytree(CORPUS / RUNS[run], self.folder / "input", copy_function=shutil.copyfile)
        for path in [copy, *copy.rglob("*")]:
            path.chmod(0o700)
        for path in copy.rglob("ascend_pytorch_profiler_*.db") if with_ranges else ():
            plant_ranges(path)
        return copy

    def run_both(self, run, mode, kind, *flags):
        flags = ["-m", mode, "--export_type", kind, *flags]
        ours, theirs = (self.folder / f"{side}-{mode}-{kind}" for side in ("ours", "theirs"))
        self.opscope("msprof-analyze", "cluster", "-d", run, "-o", ours, *flags)
        subprocess.run([ORIGINAL, "cluster", "-d", run, "-o", theirs, "--force", *flags], capture_output=True, check=True)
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
        run = self.copy_of("db-level2", with_ranges=True)
        for kind in ("db", "text"):
            self.check_modes(run, kind, "mstx_sum module_statistic")
