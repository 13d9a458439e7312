#!/usr/bin/env python3
"""Time questions about a loaded gigabyte trace, and its export. Needs pandas; DuckDB is used if there."""

import importlib
import importlib.util
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Callable

from harness import OPSCOPE, ROOT, Targets, argument_parser, grown_trace, measure, run_once

QUERIES = {
    "group by name": "SELECT name, count(*), sum(time_ns) FROM spans GROUP BY name",
    "join to parents": "SELECT count(*), sum(p.time_ns) FROM spans s JOIN spans p ON p.id = s.parent_id",
    "longest ten": "SELECT name, time_ns FROM spans ORDER BY time_ns DESC LIMIT 10",
}
IN_PERFETTO = {
    "group by name": "SELECT name, count(*), sum(dur) FROM slice GROUP BY name",
    "join to parents": "SELECT count(*), sum(p.dur) FROM slice s JOIN slice p ON p.id = s.parent_id",
    "longest ten": "SELECT name, dur FROM slice ORDER BY dur DESC LIMIT 10",
}


def seconds_in_perfetto(shell: str, trace: Path, name: str) -> float:
    """As it times the query itself, after loading: the median of three runs."""
    runs = []
    for _ in range(3):
        with tempfile.NamedTemporaryFile("r") as times:
            run_once([shell, trace, "-Q", IN_PERFETTO[name], "--perf-file", times.name])
            runs.append(int(times.read().split(",")[1]) / 1e9)
    seconds = statistics.median(runs)
    print(f"{'Perfetto: ' + name:<40}{seconds:8.3f} s")
    return seconds


def timed(label: str, work: Callable[[], object], repeats: int) -> float:
    """After a run that warms its memory, as the commands that it is set against are; see `measure`."""
    work()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    print(f"{label:<40}{statistics.median(times):8.3f} s")
    return statistics.median(times)


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--perfetto", help="its trace_processor_shell")
    options = parser.parse_args()
    trace, database = grown_trace(options.data, 70), options.data / "run.sqlite"
    commands = measure({"summary": [OPSCOPE, "summary", trace], "advise": [OPSCOPE, "advise", trace],
                        "load": [OPSCOPE, "sql", trace, "SELECT count(*) FROM tracks"]}, options.repeats)
    exports = []
    for _ in range(1 + options.repeats):
        exports.append(run_once([OPSCOPE, "export", trace, "-o", database]).seconds)
        database.unlink()
    export = statistics.median(exports[1:])
    print(f"{'export':<40}{export:8.3f} s")

    os.environ["OPSCOPE"] = str(OPSCOPE)
    sys.path.insert(0, str(ROOT / "python"))
    with importlib.import_module("opscope").load(trace) as run:
        run.sql("SELECT count(*) FROM tracks")
        times = {name: timed(name, lambda: run.sql(query), options.repeats) for name, query in QUERIES.items()}
        second = timed("kernels, as a second question", run.kernels, options.repeats)
        frame = timed("all spans as a DataFrame", lambda: run.table("spans"), options.repeats)
        if importlib.util.find_spec("duckdb"):
            duckdb = importlib.import_module("duckdb").connect()
            duckdb.from_df(run.sql("SELECT id, name, time_ns, parent_id FROM spans")).create("spans")
            for name, query in QUERIES.items():
                timed(f"DuckDB: {name}", lambda: duckdb.sql(query).fetchall(), options.repeats)

    targets, load, summary = Targets(), commands["load"].seconds, commands["summary"]
    for name in QUERIES if options.perfetto else ():
        targets.at_most(f"{name} / in Perfetto", times[name] / seconds_in_perfetto(options.perfetto, trace, name), 1)
    targets.at_most("grouping by name / loading", times["group by name"] / load, 0.5)
    targets.at_most("Python's second question / loading", second / load, 0.15)
    targets.at_most("all spans as a DataFrame / loading", frame / load, 2)
    targets.at_most("time of export / time of summary", export / summary.seconds, 5)
    targets.at_most("memory of advise / memory of summary", commands["advise"].peak_bytes / summary.peak_bytes, 1.75)
    targets.finish()


if __name__ == "__main__":
    main()
