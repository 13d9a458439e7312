#!/usr/bin/env python3
"""Compare the bytes per second at which Paddle's JSON and PyTorch's load, at 500 MB each."""

import re
import struct
import sys
from pathlib import Path

from harness import SHARED, argument_parser, cached, compare_with_pytorch

SIZE = 500_000_000
PERIOD_US = 20_000  # Longer than the sample.
RECORD = re.compile(r'\s*\{\s+"name": .*?\n  \},', re.DOTALL)
HOST_SPAN = re.compile(r'"tid": "(\d+)\(.*\s+"ts": (\d+), "dur": ([\d.]+),\s+"ph": "X", "cat": "(?!CudaRuntime)')
MOVING = re.compile(r'("ts": |_time": "|"correlation id": |"launch", "id": |ProfileStep#)([\d.]+)')


def tree_levels(records: list[str]) -> list[str]:
    """Paddle writes each thread breadth first, so a longer run repeats each level of the tree, not the whole file."""
    levels, thread, end = [""], "", 0.0
    for record in records:
        if span := HOST_SPAN.search(record):
            if span[1] != thread or int(span[2]) + 2 < end:
                levels.append("")
            thread, end = span[1], int(span[2]) + float(span[3])
        levels[-1] += record
    return levels


def moved(key: str, value: str, copy: int) -> str:
    if key == '_time": "':
        return f"{struct.unpack('f', struct.pack('f', float(value) + copy * PERIOD_US))[0]:.3f}"
    return str(int(value) + copy * {'"ts": ': PERIOD_US, "ProfileStep#": 3}.get(key, 10_000))


def grow_paddle(out: Path) -> None:
    """The synthetic data-parallel sample, repeated."""
    samples = sorted((SHARED / "corpus/paddle/synthetic-ddp/json").glob("*.json"))
    if not samples:
        sys.exit("this benchmark needs the shared folder beside the project")
    text = samples[0].read_text()
    start = text.index('"traceEvents": [') + len('"traceEvents": [')
    records = [record for record in RECORD.findall(text, start) if '"ph": "M"' not in record]
    with out.open("w") as file:
        file.write(text[:start])
        for level in tree_levels(records):
            for copy in range(SIZE // len(text)):
                file.write(MOVING.sub(lambda found: found[1] + moved(found[1], found[2], copy), level))
        file.write(text[text.rindex("  {}"):])


def main() -> None:
    options = argument_parser(__doc__).parse_args()
    compare_with_pytorch({"Paddle": cached(options.data / "large.paddle_trace.json", grow_paddle)}, options)


if __name__ == "__main__":
    main()
