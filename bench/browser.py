#!/usr/bin/env python3
"""The workbench in Chromium on a trace of 1.09 GB: how soon the overview is on screen, and the page's heap."""

import json
import subprocess

from harness import ROOT, Targets, argument_parser, grown_trace


def main() -> None:
    arguments = argument_parser(__doc__).parse_args()
    trace = grown_trace(arguments.data, 70)
    command = ["node", str(ROOT / "web/tools/bench.js"), str(trace), str(arguments.repeats)]
    measured = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    print(f"{'opscope summary':<40}{measured['summary_seconds']:8.3f} s")
    print(f"{'opscope open, to the last chart':<40}{measured['overview_seconds']:8.3f} s")
    targets = Targets()
    targets.at_most("Overview on screen, over summary", measured["overview_seconds"] / measured["summary_seconds"], 1.5)
    targets.at_most("The page's heap at its peak, in MB", measured["heap_bytes"] / 1e6, 200)
    targets.finish()


if __name__ == "__main__":
    main()
