"""The Python package's child process, its tables and its notebook; and SQL's use of the columns."""

import importlib
import os
import pickle
import signal
import sqlite3
import subprocess
import sys
import threading
import time
import unittest
import urllib.request
from pathlib import Path
from unittest import mock

import nbclient
import nbformat
from program import EXAMPLE, OPSCOPE, ROOT, ProgramTest, release_only, synthetic_trace
from simulator import Job, simulate
from synthetic_runs import write_run
from test_sources import gpu_step

sys.path.insert(0, str(ROOT / "python"))
opscope = importlib.import_module("opscope")
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n"


def setUpModule():
    unittest.enterModuleContext(mock.patch.dict(os.environ, OPSCOPE=OPSCOPE, PYTHONPATH=str(ROOT / "python")))


def child_of(run):
    return run._session._process.pid


def ends_soon(pid):
    for _ in range(200):
        state = Path(f"/proc/{pid}/stat")
        if not state.exists() or " Z " in state.read_text():
            return True
        time.sleep(0.05)
    return False


class HeldRuns(ProgramTest):
    def test_one_process_without_a_socket_answers_until_the_block_ends(self):
        with opscope.load(self.write("trace.json", synthetic_trace())) as run:
            run.kernels()
            pid = child_of(run)
            self.assertEqual(run.rows("kernels")[0]["calls"], 3)
            self.assertEqual(child_of(run), pid)
            opened = [os.readlink(one) for one in Path(f"/proc/{pid}/fd").iterdir() if int(one.name) > 2]
            self.assertEqual([name for name in opened if "socket" in name], [])
        self.assertTrue(ends_soon(pid))

    def test_the_second_question_reads_nothing_unless_the_files_changed(self):
        path = self.write("trace.json", synthetic_trace())
        run = opscope.load(path)
        run.kernels()
        stamp = path.stat().st_mtime_ns
        path.write_text(synthetic_trace(name="GEMM"))
        os.utime(path, ns=(stamp, stamp))
        self.assertEqual(run.rows("kernels")[0]["name"], "gemm")
        path.write_text(synthetic_trace(kernels=5))
        self.assertEqual(run.rows("kernels")[0]["calls"], 5)

    def test_a_busy_child_ends_when_python_is_killed(self):
        script = (f"import opscope; run = opscope.load({str(EXAMPLE)!r}); run.kernels(); "
                  f"print(run._session._process.pid, flush=True); run.sql({ENDLESS!r})")
        with subprocess.Popen([sys.executable, "-B", "-W", "ignore", "-c", script], stdout=subprocess.PIPE) as python:
            pid = int(python.stdout.readline())
            time.sleep(0.3)
            python.kill()
        self.assertTrue(ends_soon(pid))

    def test_ctrl_c_cancels_a_query_and_keeps_the_run(self):
        run = opscope.load(self.write("trace.json", synthetic_trace()))
        run.kernels()
        pid = child_of(run)
        threading.Timer(0.5, signal.pthread_kill, [threading.get_ident(), signal.SIGINT]).start()
        previous = signal.signal(signal.SIGINT, signal.default_int_handler)
        self.addCleanup(signal.signal, signal.SIGINT, previous)
        with self.assertRaises(KeyboardInterrupt):
            run.sql(ENDLESS)
        self.assertEqual((run.rows("kernels")[0]["calls"], child_of(run)), (3, pid))

    def test_columns_give_what_json_gives(self):
        path = simulate(Job(ranks=2, layers=2, recorded_steps=3)).write(self.folder / "run")
        run = opscope.load(path)
        for view in ("summary", "advise", "cluster", "steps"):
            expected, report = self.report(view, path), run.view(view)
            self.assertEqual({name: report.rows(name) for name in report.table_names},
                             {name: table["rows"] for name, table in expected["tables"].items()})
            self.assertEqual(report.findings, expected["findings"])
        rows = self.report("sql", path, "SELECT * FROM spans", "--step", 4)["tables"]["result"]["rows"]
        self.assertEqual(run.rows("spans", step=4), rows)
        frame = run.table("spans", step=4)
        self.assertEqual(list(frame["name"]), [row["name"] for row in rows])
        self.assertEqual(frame["parent_id"].isna().sum(), sum(row["parent_id"] is None for row in rows))
        self.assertEqual(pickle.loads(pickle.dumps(run.steps())).rows("steps"), run.rows("steps"))

    def test_answers_print_as_in_the_terminal(self):
        path = write_run(self.folder, gpu_step())
        report, plain = opscope.load(path).sources(), {**os.environ, "COLUMNS": "120"}
        self.assertEqual(str(report), self.opscope("sources", path, env=plain).stdout.decode())
        self.assertIn("net.py(7): forward  ", repr(report.rows("sources")))

    def test_lists_of_changes_and_output_files(self):
        run = opscope.load(simulate(Job(layers=2, recorded_steps=3)).write(self.folder / "run"))
        report = run.whatif(speed_up=["gemm=2", "flash=2"], output=self.folder / "out.csv")
        # Two layers, each with three kernels of 250 µs and their backward of 500.
        self.assertAlmostEqual(report.rows("prediction")[0]["saving_ns"], 2 * 3 * 750_000 / 2, delta=50_000)
        self.assertIn("predicted_ns", (self.folder / "out.csv").read_text())

    def test_the_workbench_lasts_until_close(self):
        with mock.patch.dict(os.environ, XDG_DATA_HOME=str(self.folder)), opscope.load(EXAMPLE) as run:
            address = run.open(browser=False)
            pid = run._workbench._process.pid
            with urllib.request.urlopen(address.replace("/?", "/api/v1/runs?")) as reply:
                self.assertIn(b"trace.json.gz", reply.read())
        self.assertTrue(ends_soon(pid))

    def test_the_methods_are_those_of_the_programs_views(self):
        written = subprocess.check_output([sys.executable, ROOT / "scripts/write_python_views.py", OPSCOPE], text=True)
        self.assertEqual(written, (ROOT / "python/opscope/_views.py").read_text())

    @release_only
    def test_the_example_notebook_runs_in_a_real_kernel(self):
        notebook = nbformat.read(ROOT / "examples/notebook.ipynb", 4)
        with mock.patch.dict(os.environ, XDG_DATA_HOME=str(self.folder), PYTHONDONTWRITEBYTECODE="1"):
            nbclient.NotebookClient(
                notebook, timeout=120, resources={"metadata": {"path": ROOT / "examples"}}
            ).execute()
        shown = notebook.cells[1].outputs[-1].data
        self.assertIn("&lt;svg", shown["text/html"])
        self.assertIn("Top operators", shown["text/plain"])
        self.assertIn("aten::", notebook.cells[2].outputs[-1].text)


class Queries(ProgramTest):
    def test_orders_and_constraints_give_what_sqlite_gives_on_a_stored_copy(self):
        run = simulate(Job(layers=24, recorded_steps=3, noise=0.1)).write(self.folder / "run")
        self.opscope("export", run, "-o", self.folder / "run.sqlite", "--include-private")
        stored, held = sqlite3.connect(self.folder / "run.sqlite"), opscope.load(run)
        self.addCleanup(stored.close)
        for query in [
            "SELECT name, count(*), sum(time_ns) FROM spans GROUP BY name",
            "SELECT family, step, max(time_ns) FROM spans WHERE kind = 'compute' GROUP BY family, step "
            "ORDER BY 1 DESC, 2",
            "SELECT time_ns FROM spans ORDER BY time_ns DESC LIMIT 10",
            "SELECT id FROM spans ORDER BY parent_id DESC, name, start_ns, id",
            "SELECT id FROM spans ORDER BY device NULLS LAST, id LIMIT 1100 OFFSET 3",
            "SELECT name FROM spans ORDER BY name COLLATE NOCASE, id",
            "SELECT start_ns FROM spans WHERE kind IN ('runtime', 'compute') ORDER BY start_ns",
            "SELECT start_ns FROM spans WHERE (kind, step) IN (VALUES ('runtime', 4), ('compute', 3)) "
            "ORDER BY start_ns",
            "SELECT id FROM spans WHERE time_ns > 5000 AND time_ns <= '250000' AND name >= 'b' ORDER BY id",
            "SELECT id FROM spans WHERE time_ns > 4999.5 AND step < NULL",
            "SELECT DISTINCT op FROM spans ORDER BY op",
            "SELECT p.name, count(*) FROM spans s JOIN spans p ON p.id = s.parent_id GROUP BY 1",
            "SELECT (SELECT max(id) FROM spans c WHERE c.parent_id = s.id) FROM spans s "
            "WHERE kind = 'step' ORDER BY id",
            "SELECT * FROM kernels_by_family",
        ]:
            with self.subTest(query), mock.patch.dict(sys.modules, pandas=None, polars=None):
                self.assertEqual([tuple(row.values()) for row in held.sql(query)], stored.execute(query).fetchall())

    def test_modules_sources_and_a_second_run(self):
        trace = gpu_step().host("nn.Module: Net_0", 101, 98, "python_function")
        first, second = write_run(self.folder / "a", trace), self.write("b.json", synthetic_trace())
        query = """SELECT module, source, (SELECT device_time_ns FROM modules WHERE name = module) AS total,
                   (SELECT count(*) FROM other_spans) AS others FROM spans WHERE kind = 'compute'"""
        rows = self.report("sql", first, query, "--other", second)["tables"]["result"]["rows"]
        self.assertEqual(rows, [{"module": "Net_0", "source": "net.py(7): forward", "total": 800_000, "others": 3}] * 2)
