"""What must hold for every view of every sample, whatever is selected. One server loads each sample once."""

import http.client
import json
import os
import unittest
from collections import defaultdict
from statistics import fmean
from urllib.parse import urlencode

from program import ROOT, ProgramTest, release_only
from simulator import Job, simulate
from served import Server

SHARED = ROOT.parent / "shared"
SOURCES = ["pytorch", "planted", "paddle", "ascend", "tenstorrent", "qualcomm", "serving"]
SOURCES += ["nsight", "rocprof", "xplane", "edge"]
# Folders in which each entry is a run of its own.
COLLECTIONS = {
    "pytorch": ["made-quirks", "*-pair"],
    "paddle": ["synthetic-*"],
    "ascend": ["single-files"],
    "tenstorrent": ["*"],
    "qualcomm": ["onnx", "optrace-excerpts", "pte", "resnet18", "synthetic-*", "viewer-linting"],
    "nsight": ["ncu", "*-pair"],
    "xplane": ["made-quirks"],
    "edge": ["made-quirks"],
    "interpretation": ["lost-kernels", "other-collectives"],
    "examples": ["precision", "gpu-training"],
}
# Elsewhere there are side files that are no profile, and refusing those with a message is right.
ALL_READABLE = ["pytorch", "planted", "paddle", "serving", "examples", "simulated", "nsight", "rocprof"]

SIMULATED = {
    "host-ahead": Job(),
    "queue-full": Job(queue_limit=64, earlier_kernels=False, noise=0.05),
    "slow-loader": Job(loader_us=30_000, earlier_kernels=False),
    "launch-bound": Job(kernel_us=8, operator_us=25),
    "items": Job(item_each_layer=True),
    "graph": Job(graph=True, ranks=2),
    "no-markers": Job(markers=False, training=False, loader_us=0),
    "start-up-and-stall": Job(first_step=0, recorded_steps=8, start_up_us=300_000, stall_us=500_000, stall_step=3),
    "straggler": Job(ranks=4, slow_rank=2, slow_pause_us=40_000, noise=0.05),
    "slow-network": Job(ranks=2, transfer_us=8000, earlier_kernels=False),
}

STAGES = ["dataloader_ns", "forward_ns", "backward_ns", "optimizer_ns", "other_ns"]
LEDGER_PARTS = ["compute_ns", "exposed_comm_ns", "exposed_memory_ns", "idle_ns"]
# Differences, which may be negative. A dispatch's gap is its start less the end of the one before.
SIGNED_TIMES = {
    *("delta_ns", "delta_low_ns", "delta_high_ns", "delta_cycles", "delta_low_cycles", "delta_high_cycles"),
    *("clock_offset_ns", "prediction.saving_ns", "dispatches.gap_ns"),
    *(f"lateness.{part}_ns" for part in ("late_start", "compute", "communication", "copies", "data_loading", "host")),
}
# Percentages that are no share of a whole.
NOT_SHARES = {
    *("change", "change_low", "change_high"),
    "process_cpu_utilization",  # Of one core.
    *("demand", "peak_demand", "mean_demand"),  # More than a congested link can carry.
}
HOUR_NS = 3600 * 10**9


def samples_in(folder):
    collections = {path for pattern in COLLECTIONS.get(folder.name, []) for path in folder.glob(pattern)}
    for path in sorted(folder.iterdir()):
        if path.name.endswith(".sqlite.zst") or (path.is_dir() and path.name not in ("expected", "generate")):
            yield from sorted(path.iterdir()) if path in collections else [path]


def selections(run):
    """The parameters of each kind of selection that the run allows."""
    yield "whole", {}
    rank, steps = run["profiles"][0]["rank"], run["steps"]
    one_rank = {} if rank is None else {"rank": rank}
    yield "single", {**one_rank, "step": steps[(len(steps) - 1) // 2]} if steps else one_rank
    if length := run["duration_ns"]:
        yield "partial", {"range": f"{length // 3},{2 * length // 3 + 1}"}
        beyond = f"{length + HOUR_NS},{length + 2 * HOUR_NS}"
        yield "empty", {**one_rank, "step": steps[0], "range": beyond} if steps else {"range": beyond}
        if len(steps) > 2:
            # Neither is empty alone.
            yield "empty", {**one_rank, "step": steps[-1], "range": "0,1000"}


class Answers:
    """The reports of all views under one selection. Each check yields what it finds wrong."""

    def __init__(self, reports, selection):
        self.reports = reports
        self.selection = selection

    def rows(self, view, table):
        return self.reports.get(view, {}).get("tables", {}).get(table, {}).get("rows", [])

    def paired(self, rows, others, keys=("rank", "capture", "device", "step")):
        """Each row with those of `others` that agree with it in the keys that both tables have."""
        shared = [key for key in keys if rows and others and key in rows[0] and key in others[0]]
        groups = defaultdict(list)
        for other in others:
            groups[tuple(other[key] for key in shared)].append(other)
        return [(row, groups[tuple(row[key] for key in shared)]) for row in rows]

    def longest_mean_step(self):
        """Over the ranks. A run without steps is one step."""
        means = [row["step_time_ns"] for row in self.rows("summary", "overview") if row["step_time_ns"] is not None]
        return max(means or [row["time_ns"] for row in self.rows("steps", "steps")], default=None)

    def problems(self):
        for check in (
            self.parts_add_up,
            self.ledger_covers_the_steps,
            self.step_time_is_the_mean,
            self.idle_agrees_with_the_ledger,
            self.distributed_agrees_with_the_ledger,
            self.replay_agrees_with_the_steps,
            self.a_run_equals_itself,
            self.findings_are_ordered_and_bounded,
            self.values_are_in_range,
        ):
            found = list(check())
            yield from (f"{check.__name__}: {problem}" for problem in found[:3])
            if len(found) > 3:
                yield f"{check.__name__}: and {len(found) - 3} more"

    def parts_add_up(self):
        for table, parts in ("steps", STAGES), ("host_steps", STAGES), ("ledger", LEDGER_PARTS):
            if "steps" in self.reports and table not in self.reports["steps"]["tables"]:
                yield f"there is no table {table}"
            for row in self.rows("steps", table):
                known = [row[part] for part in parts if row[part] is not None]
                # Without a device there is nothing to divide.
                if (known or row.get("device") is not None) and sum(known) != row["time_ns"]:
                    yield f"{table} {row}"

    def ledger_covers_the_steps(self):
        steps, ledger = self.rows("steps", "steps"), self.rows("steps", "ledger")
        for rows, others in (steps, ledger), (ledger, steps):
            for row, same in self.paired(rows, others):
                if {other["time_ns"] for other in same} != {row["time_ns"]}:
                    yield f"{row} against {same}"

    def step_time_is_the_mean(self):
        for row, steps in self.paired(self.rows("summary", "overview"), self.rows("steps", "steps")):
            if row["step_time_ns"] is None and all(step["step"] is None for step in steps):
                continue
            times = [step["time_ns"] for step in steps if "step" in self.selection or step.get("state") == "steady"]
            if not times and "range" in self.selection:
                continue
            if not times or row["step_time_ns"] is None or abs(row["step_time_ns"] - fmean(times)) > 1:
                yield f"rank {row['rank']} has {row['step_time_ns']}, and its steady or chosen steps {times[:20]}"

    def idle_agrees_with_the_ledger(self):
        idle = self.rows("idle", "idle_steps")
        for row in idle:
            causes = [name for name in row if name.endswith("_ns") and name not in ("idle_ns", "time_ns", "start_ns")]
            if sum(row[cause] or 0 for cause in causes) != row["idle_ns"]:
                yield f"the causes do not add up in {row}"
        if "idle" in self.reports and "range" not in self.selection:
            ledger = self.rows("steps", "ledger")
            for row, same in self.paired(idle, ledger):
                if row["idle_ns"] != sum(other["idle_ns"] or 0 for other in same):
                    yield f"{row} against {same}"
            for row, same in self.paired(ledger, idle):
                if row["device"] is not None and row["idle_ns"] and not same:
                    yield f"idle_steps lacks {row}"

    def distributed_agrees_with_the_ledger(self):
        columns = ["time_ns", "compute_ns", "exposed_comm_ns"]
        for row, same in self.paired(self.rows("distributed", "distributed_steps"), self.rows("steps", "ledger")):
            if [[other[column] for column in columns] for other in same] != [[row[column] for column in columns]]:
                yield f"{row} against {same}"

    def replay_agrees_with_the_steps(self):
        for row, same in self.paired(self.rows("whatif", "prediction"), self.rows("steps", "steps")):
            if row["measured_ns"] not in [step["time_ns"] for step in same]:
                yield f"{row} against {same}"
        path, step = self.rows("critical-path", "critical_path"), self.longest_mean_step()
        length = sum(row["time_ns"] for row in path)
        # Each row is a rounded mean.
        if step is not None and length > step + len(path):
            yield f"a critical path of {length} in a step of {step}"

    def a_run_equals_itself(self):
        report = self.reports.get("compare", {"tables": {}, "findings": []})
        for name, table in report["tables"].items():
            for row in table["rows"]:
                if row.get("delta_ns") or row.get("change") or row.get("base_ns") != row.get("new_ns"):
                    yield f"{name} {row}"
        yield from (finding["title"] for finding in report["findings"] if finding["saving_ns"] is not None)

    def findings_are_ordered_and_bounded(self):
        step = self.longest_mean_step()
        for view, report in self.reports.items():
            savings = [finding["saving_ns"] for finding in report["findings"]]
            if savings != sorted(savings, key=lambda saving: (saving is None, -(saving or 0))):
                yield f"{view} has its savings in the order {savings}"
            for finding in report["findings"]:
                saving, loss = finding["saving_ns"], finding["evidence"].get("loss_ns")
                if saving is None:
                    continue
                if saving <= 0 or (step is not None and saving >= step) or (loss is not None and saving > loss):
                    yield f"{view}: {finding['rule']} saves {saving} of a loss of {loss} in a step of {step}"

    def values_are_in_range(self):
        for view, report in self.reports.items():
            for name, table in report["tables"].items():
                # That row of `changes` is the step less all other rows, so rounding can take it below zero.
                rows = [row for row in table["rows"] if name != "changes" or row["name"] != "unexplained"]
                for column in table["columns"]:
                    key, unit = column["name"], column["unit"]
                    names = {key, f"{name}.{key}"}
                    if unit in ("ns", "cycles") and not names & SIGNED_TIMES:
                        limit = 2**63
                    elif unit == "percent" and not names & NOT_SHARES:
                        limit = 100 + 1e-6
                    else:
                        continue
                    values = (row[key] for row in rows if row[key] is not None)
                    # float() also reads "inf" and "nan", which then fail.
                    if wrong := [value for value in values if not 0 <= float(value) <= limit]:
                        yield f"{view}: {name}.{key} holds {wrong[:3]}"


class InvariantsTest(ProgramTest):
    def setUp(self):
        super().setUp()
        self.start_server()
        self.views = self.server.api("views")["views"]

    def start_server(self):
        self.server = Server(["open", "--no-browser", "--port", 0], {**os.environ, "XDG_DATA_HOME": str(self.folder)})
        self.addCleanup(self.server.stop)

    def request(self, route, method="GET", body=None):
        """The answer, and None; or None, and the message of a refusal. Anything else fails the test."""
        try:
            response = self.server.fetch(f"/api/v1/{route}", method, body)
        except (OSError, http.client.HTTPException) as error:
            self.server.process.kill()
            status = self.server.process.wait()
            self.start_server()
            raise AssertionError(f"The server gave no answer to {route}, and ended with {status}") from error
        self.assertIn(response.status, (200, 400), f"{route}: {response.body[:300]}")
        # A profile without a clock rate has its times in cycles, and the same must hold of them.
        answer = json.loads(response.body.replace(b'_cycles"', b'_ns"'))
        if response.status == 200:
            return answer, None
        self.assertTrue(answer["error"]["message"], route)
        return None, answer["error"]["message"]

    def open(self, path):
        run, message = self.request("runs", "POST", json.dumps({"path": str(path)}))
        return self.request(f"runs/{run['id']}") if run else (None, message)

    def check_selection(self, run, kind, selection):
        reports, refusals = {}, {}
        for view in self.views:
            name = view["name"]
            query = {**selection, "format": "json"}
            if view["required_inputs"] > 1:
                query["with"] = run["id"]
            report, refusals[name] = self.request(f"runs/{run['id']}/views/{name}?{urlencode(query)}")
            if report:
                reports[name] = report
        if kind == "empty":
            self.assertEqual(list(reports), [], "These views made a report of nothing")
            return
        # A range may fall between events, and one step or rank may lack what a view needs.
        needed = {"whole": list(refusals), "single": ["summary", "steps"], "partial": []}[kind]
        refused = [name for name in needed if run["views"][name]["available"] and name not in reports]
        problems = [f"{name} is refused: {refusals[name]}" for name in refused]
        problems += Answers(reports, selection).problems()
        if problems:
            self.fail("\n" + "\n".join(problems))

    def check_sample(self, path, run):
        server = self.server
        for kind, selection in selections(run):
            with self.subTest(kind, **selection):
                self.check_selection(run, kind, selection)
            if self.server is not server:
                # It crashed. The new one gives the same files the same id.
                server = self.server
                self.open(path)
        self.request(f"runs/{run['id']}", "DELETE")

    def check_folder(self, folder):
        opened = 0
        for path in samples_in(folder):
            with self.subTest(sample=str(path.relative_to(folder.parent))):
                run, message = self.open(path)
                self.assertTrue(run or folder.name not in ALL_READABLE, message)
                if run:
                    opened += 1
                    self.check_sample(path, run)
        self.assertGreater(opened, 0, folder)

    def test_examples(self):
        self.check_folder(ROOT / "examples")

    def test_simulated_jobs(self):
        for name, job in SIMULATED.items():
            simulate(job).write(self.folder / "simulated" / name)
        self.check_folder(self.folder / "simulated")

    @unittest.skipUnless((SHARED / "corpus").exists(), "no ../shared/corpus")
    @release_only
    def test_corpus(self):
        for source in SOURCES:
            self.check_folder(SHARED / "corpus" / source)

    @unittest.skipUnless((SHARED / "cases/interpretation").exists(), "no ../shared/cases/interpretation")
    def test_cases(self):
        self.check_folder(SHARED / "cases/interpretation")
