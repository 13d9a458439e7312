#!/usr/bin/env python3
"""Time a memory report of 20 million rows against the sqlite3 shell, and a 55 MB table against tt-perf-report."""

import gzip
import sqlite3
import sys
from pathlib import Path

from harness import OPSCOPE, SHARED, Command, Targets, argument_parser, cached, measure
from synthetic import ttnn_script

SAMPLE = SHARED / "corpus/tenstorrent/perf/bh20_oft.csv.gz"


def write_database(path: Path) -> None:
    database = sqlite3.connect(path)
    database.executescript(ttnn_script(operations=20_000, alive=1000))
    database.close()


def write_table(path: Path, copies: int = 20) -> None:
    if not SAMPLE.exists():
        sys.exit("this benchmark needs the shared folder beside the project")
    headings, rows = gzip.decompress(SAMPLE.read_bytes()).split(b"\n", 1)
    path.write_bytes(headings + b"\n" + rows * copies)


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--original", help="the program tt-perf-report")
    options = parser.parse_args()
    database = cached(options.data / "ttnn/db.sqlite", write_database)
    table = cached(options.data / "ops_perf_results.csv", write_table)
    flags = [table, "--ignore-signposts", "--csv", options.data / "tt-perf.csv"]
    commands: dict[str, Command] = {
        "memory": [OPSCOPE, "memory", database],
        "sqlite3": ["sqlite3", database, "SELECT sum(address + max_size_per_bank) FROM buffers"],
        "tt-perf-report, ours": [OPSCOPE, "tt-perf-report", *flags],
    }
    if options.original:
        commands["tt-perf-report"] = [options.original, *flags]
    results = measure(commands, options.repeats)

    print()
    targets = Targets()
    targets.at_most("time to open the database / to scan it", results["memory"].seconds / results["sqlite3"].seconds, 4)
    targets.at_most("MB to open the database", results["memory"].peak_bytes / 1e6, 500)
    ours = results["tt-perf-report, ours"].seconds
    if options.original:
        targets.at_least("time of tt-perf-report / ours", results["tt-perf-report"].seconds / ours, 30)
    else:
        targets.at_least("MB of table a second", table.stat().st_size / 1e6 / ours, 100)
    targets.finish()


if __name__ == "__main__":
    main()
