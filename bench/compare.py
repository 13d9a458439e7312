#!/usr/bin/env python3
"""Time a comparison's workbook against msprof-analyze, and two gigabyte traces against the summary of one."""

from harness import OPSCOPE, SHARED, Command, Targets, argument_parser, grown_trace, measure

PAIR = SHARED / "corpus/pytorch/a100-v100-2022-pair"


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--original", help="the program msprof-analyze")
    options = parser.parse_args()
    flags = ["compare", "-bp", PAIR / "control.json.gz", "-d", PAIR / "test.json.gz", "-o", options.data / "compared"]
    commands: dict[str, Command] = {
        "summary": [OPSCOPE, "summary", grown_trace(options.data, 70)],
        "compare": [OPSCOPE, "compare", grown_trace(options.data, 70), grown_trace(options.data, 69)],
        "workbook": [OPSCOPE, "msprof-analyze", *flags],
    }
    if options.original:
        commands["msprof-analyze"] = [options.original, *flags]
    results = measure(commands, options.repeats)
    targets = Targets()
    targets.at_most("time of compare / time of summary", results["compare"].seconds / results["summary"].seconds, 3)
    if options.original:
        targets.at_least(
            "times faster than msprof-analyze", results["msprof-analyze"].seconds / results["workbook"].seconds, 30
        )
    else:
        print("msprof-analyze was not measured: give --original")
    targets.finish()


if __name__ == "__main__":
    main()
