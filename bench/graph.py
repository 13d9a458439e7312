#!/usr/bin/env python3
"""Time the workbench's page of a synthetic graph of 10,000 nodes against Graphviz on 1,000 of them."""

import statistics
import subprocess
import sys
from pathlib import Path

from harness import OPSCOPE, ROOT, Targets, argument_parser, cached, measure


def synthetic_model(data: Path, nodes: int) -> Path:
    generator = ROOT / "examples/generate/qualcomm.py"
    return cached(
        data / f"graph-{nodes}",
        lambda out: subprocess.run([sys.executable, generator, out, str(nodes // 4)], check=True),
    )


def main() -> None:
    options = argument_parser(__doc__).parse_args()
    dot = options.data / "graph.dot"
    subprocess.run([OPSCOPE, "graph", synthetic_model(options.data, 1000), "-o", dot], check=True)
    graphviz = measure({"dot -Tsvg, 1,000 nodes": ["dot", "-Tsvg", dot]}, options.repeats)
    command = ["node", str(ROOT / "web/tools/bench-graph.js"), str(synthetic_model(options.data, 10_000)), "10000"]
    seconds = statistics.median(float(subprocess.check_output(command)) for _ in range(options.repeats))

    print(f"From starting opscope to 10,000 nodes on screen: {seconds:.2f} s\n")
    allowed = max(2, *(result.seconds for result in graphviz.values()))
    targets = Targets()
    targets.at_most("time of the page / of dot, or 2 s", seconds / allowed, 1)
    targets.finish()


if __name__ == "__main__":
    main()
