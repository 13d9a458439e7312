#!/usr/bin/env python3
"""Time a comparison's workbook against msprof-analyze, and two gigabyte traces against the summary of one."""

import gzip
import sys
import tempfile
from pathlib import Path

from harness import OPSCOPE, SHARED, Command, Targets, argument_parser, cached, grown_trace, measure

PAIR = SHARED / "corpus/pytorch/a100-v100-2022-pair"


def unpacked(name: str, data: Path) -> Path:
    """msprof-analyze reads no gzip."""
    packed = PAIR / f"{name}.json.gz"
    return cached(data / f"{name}.json", lambda out: out.write_bytes(gzip.decompress(packed.read_bytes())))


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--original", help="the program msprof-analyze")
    options = parser.parse_args()
    output = options.data / "compared"
    output.mkdir(parents=True, exist_ok=True)
    flags = ["compare", "-bp", unpacked("control", options.data), "-d", unpacked("test", options.data), "-o"]
    commands: dict[str, Command] = {
        "summary": [OPSCOPE, "summary", grown_trace(options.data, 70)],
        "compare": [OPSCOPE, "compare", grown_trace(options.data, 70), grown_trace(options.data, 69)],
        "workbook": [OPSCOPE, "msprof-analyze", *flags, output],
    }
    if options.original:
        theirs = tempfile.TemporaryDirectory(dir=options.data)
        commands["msprof-analyze"] = [options.original, *flags, theirs.name]
    results = measure(commands, options.repeats)
    targets = Targets()
    targets.at_most("time of compare / time of summary", results["compare"].seconds / results["summary"].seconds, 3)
    if options.original:
        if not any(Path(theirs.name).glob("*.xlsx")):  # It exits with 0 when it fails, too.
            sys.exit("msprof-analyze wrote no workbook")
        targets.at_least(
            "times faster than msprof-analyze", results["msprof-analyze"].seconds / results["workbook"].seconds, 30
        )
    else:
        print("msprof-analyze was not measured: give --original")
    targets.finish()


if __name__ == "__main__":
    main()
