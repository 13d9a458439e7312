#!/usr/bin/env python3
"""Compare the bytes per second at which Ascend's trace_view.json and PyTorch's trace load, at 500 MB each."""

import gzip
import json
import re
import sys
from functools import partial
from itertools import groupby
from pathlib import Path

from harness import SHARED, argument_parser, cached, compare_with_pytorch

SIZE = 500_000_000
PERIOD_US = 1_000_000  # Longer than either sample.
SAMPLES = {
    "Ascend, Level1 with stacks": "text-level1-2-ranks/rank0_ascend_pt/ASCEND_PROFILER_OUTPUT/trace_view.json.gz",
    "Ascend, small events only": "single-files/trace_view-2024.json.gz",
}
MOVING = re.compile(
    r'("ts": "|"id": "?|HostToDevice|"connection_id": |"correlation_id": |"Sequence number": |"Task Id": |'
    r'"Python id": |ProfilerStep#|hcom_\w+?__\d+_)(\d+)')


def stride(key: str, value: int) -> int:
    if key == '"ts": "':
        return PERIOD_US
    if key == '"id": ' and value > 10**18:  # A launch goes by its kernel's start, in nanoseconds.
        return PERIOD_US * 1000
    return 1 if key == "ProfilerStep#" else 100_000


def grow(sample: Path, out: Path) -> None:
    """A real trace, repeated part by part as the profiler writes it: the framework, then CANN, then the launches."""
    if not sample.exists():
        sys.exit("this benchmark needs the shared folder beside the project")
    events = json.loads(gzip.decompress(sample.read_bytes()))
    copies = SIZE // len(json.dumps(events))
    parts = groupby(events, lambda event: (event["ph"] == "M", event.get("cat") == "async_npu"))
    with out.open("w") as file:
        separator = "["
        for (is_metadata, _), part in parts:
            pieces = MOVING.split(json.dumps(list(part))[1:-1])
            numbers = [(int(value), stride(key, int(value))) for key, value in zip(pieces[1::3], pieces[2::3])]
            for copy in range(1 if is_metadata else copies):
                pieces[2::3] = [str(value + copy * step) for value, step in numbers]
                file.write(separator + "".join(pieces))
                separator = ", "
        file.write("]")


def main() -> None:
    options = argument_parser(__doc__).parse_args()
    files = {
        name: cached(options.data / f"ascend{index}/trace_view.json", partial(grow, SHARED / "corpus/ascend" / sample))
        for index, (name, sample) in enumerate(SAMPLES.items())
    }
    compare_with_pytorch(files, options)


if __name__ == "__main__":
    main()
