"""Writes the Tenstorrent example as a report of two ranks. Rank 1 has larger buffers, and its operation 4 fails."""

import contextlib
import shutil
import sqlite3
import sys

from program import ROOT


def write_two_ranks(path):
    shutil.copyfile(ROOT / "examples/tenstorrent/db.sqlite", path)
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        for (table,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
            columns = ", ".join(row[1] for row in database.execute(f"PRAGMA table_info({table})"))
            database.execute(f"ALTER TABLE {table} ADD COLUMN rank DEFAULT 0")
            if table != "captured_graph":
                database.execute(f"INSERT INTO {table} SELECT {columns}, 1 FROM {table}")
        database.executescript("""DELETE FROM captured_graph;
            UPDATE buffers SET max_size_per_bank = max_size_per_bank / 2 WHERE rank = 0;
            CREATE TABLE errors (operation_id, operation_name, error_type, error_message, stack_trace, timestamp, rank);
            INSERT INTO errors VALUES (4, 'ttnn.matmul', 'RuntimeError', 'Out of Memory', '', '', 1)""")
    return path


if __name__ == "__main__":
    write_two_ranks(sys.argv[1])
