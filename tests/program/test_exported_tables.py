"""An export's views share their work, and its tables get their types last. It must still hold what a query gives."""

import sqlite3
from contextlib import closing

from program import ProgramTest
from simulator import Job, simulate

TABLES = (
    "spans tracks span_geometry steps stages ops ops_by_shape op_parts idle critical_path prediction advice distributed"
).split()


class ExportedTablesTest(ProgramTest):
    def exported(self, *options):
        job = Job(layers=2, item_each_layer=True, stall_us=90_000, stall_step=5, noise=0.05)
        self.run_folder = simulate(job).write(self.folder / "run")
        self.opscope("export", self.run_folder, "-o", self.folder / "run.sqlite", "--include-private", *options)
        return closing(sqlite3.connect(self.folder / "run.sqlite"))

    def test_each_table_is_that_of_a_query_of_its_own(self):
        for options in ((), ("--step", "4-6")):
            with self.exported(*options) as database:
                for table in TABLES:
                    query = f"SELECT * FROM {table}"
                    rows = self.report("sql", self.run_folder, query, *options)["tables"]["result"]["rows"]
                    self.assertEqual(database.execute(query).fetchall(), [tuple(row.values()) for row in rows], table)

    def test_ids_are_keys_and_cells_have_their_columns_types(self):
        with self.exported("--step", "4,6") as database:
            self.assertEqual(database.execute("PRAGMA integrity_check").fetchall(), [("ok",)])
            for _, name, declared, _, _, is_key in database.execute("PRAGMA table_info(spans)").fetchall():
                found = {row[0] for row in database.execute(f"SELECT DISTINCT typeof({name}) FROM spans")}
                self.assertLessEqual(found, {"null", declared.lower()}, name)
                self.assertEqual(is_key, name == "id")
            with self.assertRaises(sqlite3.IntegrityError):
                database.execute("INSERT INTO spans (id) SELECT max(id) FROM spans")
