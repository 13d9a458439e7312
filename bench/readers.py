#!/usr/bin/env python3
"""Time `opscope summary` on synthetic input for each reader, and on ten times as much."""

from functools import partial

from harness import OPSCOPE, Command, Targets, argument_parser, cached, measure
from synthetic import write_all

RECORDS = 40_000


def main() -> None:
    options = argument_parser(__doc__).parse_args()
    small, large = (
        cached(options.data / f"readers-{count}", partial(write_all, count=count))
        for count in (RECORDS, 10 * RECORDS)
    )
    targets = Targets()
    for name in sorted(file.name for file in small.iterdir()):
        commands: dict[str, Command] = {
            name: [OPSCOPE, "summary", small / name],
            "  ten times": [OPSCOPE, "summary", large / name],
        }
        once, tenfold = measure(commands, options.repeats).values()
        targets.at_most(f"{name}: time", tenfold.seconds / once.seconds, 12)
        targets.at_most(f"{name}: memory", tenfold.peak_bytes / once.peak_bytes, 12)
    targets.finish()


if __name__ == "__main__":
    main()
