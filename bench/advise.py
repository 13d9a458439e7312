#!/usr/bin/env python3
"""Time `opscope advise` on a gigabyte trace against `opscope summary`."""

from harness import OPSCOPE, Targets, argument_parser, grown_trace, measure


def main() -> None:
    options = argument_parser(__doc__).parse_args()
    trace = grown_trace(options.data, 70)
    results = measure({view: [OPSCOPE, view, trace] for view in ("summary", "advise")}, options.repeats)
    targets = Targets()
    targets.at_most("time of advise / time of summary", results["advise"].seconds / results["summary"].seconds, 2.5)
    targets.finish()


if __name__ == "__main__":
    main()
