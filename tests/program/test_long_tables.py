"""Tables of several batches reach an exported database whole."""

import json
import sqlite3
from contextlib import closing

from program import ProgramTest

CALLS = 20_000


def trace(rank):
    """Synthetic: two steps, each of CALLS operators of 1 to 3 us. Only late ones have shapes."""
    events = [{"name": f"ProfilerStep#{step}", "ts": 10 * CALLS * step, "dur": 10 * CALLS} for step in (0, 1)]
    for call in range(2 * CALLS):
        arguments = {"Input Dims": [[call]]} if call >= 2 * CALLS - 5 else {}
        events.append({"name": f"aten::op{call % 3}", "ts": 10 * call + 1, "dur": 1 + call % 3, "args": arguments})
    events = [{"ph": "X", "cat": "cpu_op", "pid": 1, "tid": 1, **event} for event in events]
    return json.dumps({"distributedInfo": {"rank": rank}, "traceEvents": events})


class LongTablesTest(ProgramTest):
    def exported(self, query, *options):
        (self.folder / "run").mkdir()
        for rank in 0, 1:
            self.write(f"run/{rank}.json", trace(rank))
        self.opscope("export", self.folder / "run", "-o", self.folder / "run.sqlite", *options)
        with closing(sqlite3.connect(self.folder / "run.sqlite")) as database:
            return database.execute(query).fetchall()

    def test_a_database_holds_every_span_under_its_own_id(self):
        rows = self.exported(
            "SELECT s.rank, count(*), sum(s.time_ns), count(s.input_shapes), max(s.id) FROM spans s "
            "JOIN spans p ON p.id = s.parent_id AND p.step = s.step GROUP BY s.rank"
        )
        time = 1000 * sum(1 + call % 3 for call in range(2 * CALLS))
        self.assertEqual(rows, [(rank, 2 * CALLS, time, 5, (rank << 32) + 2 * CALLS + 1) for rank in (0, 1)])

    def test_a_chosen_step_keeps_the_ids_of_the_whole_run(self):
        rows = self.exported("SELECT min(id), max(id), count(*) FROM spans WHERE rank = 0", "--step", 1)
        self.assertEqual(rows, [(CALLS + 1, 2 * CALLS + 1, CALLS + 1)])
