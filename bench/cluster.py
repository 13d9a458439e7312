#!/usr/bin/env python3
"""Time `opscope cluster` on 1,024 synthetic gzipped ranks of 15 MB each, one of them a straggler."""

import gzip
import json
import subprocess
import sys
from pathlib import Path

from harness import OPSCOPE, Targets, argument_parser, cached, grown_trace, measure
from summary import gzipped

STRAGGLER, STEPS, LAYERS, OPERATORS = 77, 10, 8, 280


def events_of(slowdown: int) -> bytes:
    """Each layer launches its operators, and then an all-reduce that ends at the same time on every rank."""
    events: list[dict[str, object]] = []

    def add(category: str, name: str, start: int, duration: int, **arguments: object) -> None:
        on_device = category == "kernel"
        events.append(
            {
                "ph": "X",
                "cat": category,
                "name": name,
                "pid": 0 if on_device else 9,
                "tid": 7 if on_device else 1,
                "ts": 1_700_000_000_000_000 + start,
                "dur": duration,
                "args": arguments,
            }
        )

    layer_time = OPERATORS * 30
    for step in range(STEPS):
        add("user_annotation", f"ProfilerStep#{step}", step * LAYERS * layer_time, LAYERS * layer_time)
        for start in range(step * LAYERS * layer_time, (step + 1) * LAYERS * layer_time, layer_time):
            for index in range(OPERATORS + 1):
                tie, host, device = len(events), start + index * 10, start + 10 + index * (20 + slowdown)
                shapes: dict[str, object] = {
                    "Input Dims": [[64, 8 * index], [8 * index, 64]],
                    "Input type": ["float"] * 2,
                }
                add("cpu_op", "aten::mm", host, 8, **shapes)
                add("cuda_runtime", "cudaLaunchKernel", host + 2, 4, correlation=tie, cbid=211)
                is_last = index == OPERATORS
                add(
                    "kernel",
                    "ncclKernel_AllReduce_RING_LL_Sum_float" if is_last else f"ampere_sgemm_{index % 9}",
                    device,
                    start + layer_time - device if is_last else 20 + slowdown,
                    correlation=tie,
                    device=0,
                    stream=7,
                )
    return json.dumps(events, indent=1).encode() + b"}"


def write_ranks(folder: Path, ranks: int) -> None:
    """A file is two gzip members, so that the long one is compressed only once."""
    folder.mkdir(exist_ok=True)
    usual, slow = (gzip.compress(events_of(slowdown), 6) for slowdown in (0, 4))
    for rank in range(ranks):
        head = f'{{"distributedInfo": {{"rank": {rank}, "world_size": {ranks}}}, "traceEvents": '
        (folder / f"rank{rank}.json.gz").write_bytes(
            gzip.compress(head.encode()) + (slow if rank == STRAGGLER else usual)
        )


def main() -> None:
    options = argument_parser(__doc__).parse_args()
    large = cached(options.data / "ranks1024", lambda folder: write_ranks(folder, 1024))
    small = cached(options.data / "ranks102", lambda folder: write_ranks(folder, 102))
    single = grown_trace(options.data, 70)
    findings = json.loads(subprocess.check_output([OPSCOPE, "cluster", large, "--format", "json"]))["findings"]
    if [(finding["rule"], finding["rank"]) for finding in findings] != [("cluster.straggler", STRAGGLER)]:
        sys.exit(f"the straggler was not found: {findings}")
    results = measure(
        {
            "1,024 ranks": [OPSCOPE, "cluster", large],
            "102 ranks": [OPSCOPE, "cluster", small],
            "one trace": [OPSCOPE, "summary", gzipped(single)],
        },
        options.repeats,
    )
    many, few, size = results["1,024 ranks"], results["102 ranks"], len(events_of(0))
    rate = 1024 * size / many.seconds
    print(
        f"\n{size / 1e6:.1f} MB a rank at {rate / 1e6:.0f} MB/s; each further rank, of {STEPS * LAYERS} collectives, "
        f"takes {(many.peak_bytes - few.peak_bytes) / (1024 - 102) / 1e3:.0f} kB"
    )
    targets = Targets()
    targets.at_least(
        "bytes per second / a single trace's", rate * results["one trace"].seconds / single.stat().st_size, 0.8
    )
    targets.at_most("peak memory in GB", many.peak_bytes / 1e9, 1)
    targets.at_most("time of 1,024 ranks / time of 102", many.seconds / few.seconds, 11)
    targets.finish()


if __name__ == "__main__":
    main()
