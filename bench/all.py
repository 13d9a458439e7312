#!/usr/bin/env python3
"""Run every benchmark, and list those that miss a target. A peer is measured where its option is given."""

import subprocess
import sys
from pathlib import Path

from harness import argument_parser


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--perfetto", help="its trace_processor_shell")
    parser.add_argument("--earlier", help="an earlier build of opscope")
    parser.add_argument("--tt-perf-report", help="that program")
    parser.add_argument("--msprof-analyze", help="that program")
    parser.add_argument("--accuracy-compare", help="Paddle's paddle/amp/accuracy_compare.py")
    parser.add_argument("--python", help="a Python with PyTorch, numpy and xlsxwriter")
    options = parser.parse_args()
    benchmarks: dict[str, dict[str, str | None]] = {
        "summary": {"--perfetto": options.perfetto, "--earlier": options.earlier},
        "advise": {},
        "serving": {},
        "questions": {"--perfetto": options.perfetto},
        "compare": {"--original": options.msprof_analyze},
        "browser": {},
        "timeline": {},
        "paddle": {},
        "ascend": {},
        "vendors": {},
        "tenstorrent": {"--original": options.tt_perf_report},
        "numerics": {"--original": options.accuracy_compare, "--python": options.python},
        "cluster": {},
        "dumps": {},
        "graph": {},
        "readers": {},
        "growth": {},
    }
    if options.python:
        benchmarks["predictions"] = {}
    failed = []
    for name, peers in benchmarks.items():
        print(f"\n== {name}", flush=True)
        python = options.python if name == "predictions" else sys.executable
        flags = {"--data": options.data, "--repeats": options.repeats, **peers}
        given = [f"{flag}={value}" for flag, value in flags.items() if value is not None]
        if subprocess.run([python, Path(__file__).with_name(f"{name}.py"), *given]).returncode != 0:
            failed.append(name)
    if failed:
        sys.exit(f"\nMissed a target or failed: {', '.join(failed)}")
    print("\nEvery target that was measured is met.")


if __name__ == "__main__":
    main()
