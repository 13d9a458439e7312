#!/usr/bin/env python3
"""Time `opscope summary` on a gigabyte PyTorch trace, beside simdjson's DOM parser and Perfetto."""

import shutil
import statistics
import subprocess
from pathlib import Path

from harness import OPSCOPE, Command, Targets, argument_parser, cached, grown_trace, measure, run_once

KERNEL_SUMS = "SELECT name, count(*), sum(dur) FROM slice WHERE category = 'kernel' GROUP BY name ORDER BY 3 DESC"


def gzipped(plain: Path) -> Path:
    def compress(out: Path) -> None:
        with out.open("wb") as file:
            subprocess.run(["gzip", "-c", plain], stdout=file, check=True)

    return cached(plain.with_name(plain.name + ".gz"), compress)


def without_repeats(plain: Path) -> Path:
    """Under another name, each operator's serial number stays among its arguments, so that those never repeat."""

    def rename(out: Path) -> None:
        with out.open("wb") as file:
            subprocess.run(["sed", 's/"Ev Idx"/"Ev Num"/', plain], stdout=file, check=True)

    return cached(plain.with_name("unique-" + plain.name), rename)


def serial_share(trace: Path) -> float:
    """What would be left of `summary` on any number of cores, as a median. See critical_path.cpp."""
    command = [str(OPSCOPE.with_name("opscope-critical-path")), "summary", str(trace)]
    runs = [subprocess.run(command, capture_output=True, check=True).stdout.split()[-2:] for _ in range(3)]
    return statistics.median(float(serial) / float(whole) for whole, serial in runs)


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--perfetto", default=shutil.which("trace_processor_shell"), help="its trace_processor_shell")
    parser.add_argument("--earlier", help="an earlier build of opscope")
    parser.add_argument("--huge", action="store_true", help="also load a 5 GB trace")
    options = parser.parse_args()

    large = grown_trace(options.data, 70)
    commands: dict[str, Command] = {
        "plain": [OPSCOPE, "summary", large],
        "gzip": [OPSCOPE, "summary", gzipped(large)],
        "one thread": [OPSCOPE, "summary", large, "--threads=1"],
        "arguments that never repeat": [OPSCOPE, "summary", without_repeats(large)],
        "7 copies": [OPSCOPE, "summary", grown_trace(options.data, 7)],
        "simdjson DOM": [OPSCOPE.with_name("simdjson-dom"), large],
    }
    if options.perfetto:
        commands["Perfetto"] = [options.perfetto, large, "-Q", KERNEL_SUMS]
    if options.earlier:
        commands["the earlier build"] = [options.earlier, "summary", large]
    results = measure(commands, options.repeats)
    plain, packed, small, size = results["plain"], results["gzip"], results["7 copies"], large.stat().st_size

    print()
    targets = Targets()
    if options.perfetto:
        targets.at_least("times faster than Perfetto", results["Perfetto"].seconds / plain.seconds, 16)
    else:
        print("Perfetto was not measured: give --perfetto")
    if options.earlier:
        targets.at_most("time / time of the earlier build", plain.seconds / results["the earlier build"].seconds, 1)
    targets.at_most("serial share of the CPU time", serial_share(large), 0.1)
    print(f"The same for gzip: {serial_share(gzipped(large)):.2f}")
    print(f"The same where arguments never repeat: {serial_share(without_repeats(large)):.2f}")
    targets.at_least("times faster than simdjson's DOM", results["simdjson DOM"].seconds / plain.seconds, 4)
    targets.at_most("peak memory / size of the text, plain", plain.peak_bytes / size, 0.4)
    targets.at_most("peak memory / size of the text, gzip", packed.peak_bytes / size, 0.4)
    targets.at_most("time of gzip / time of plain", packed.seconds / plain.seconds, 1.5)
    targets.at_most("time of 70 copies / time of 7", plain.seconds / small.seconds, 11)
    targets.at_most("memory of 70 copies / memory of 7", plain.peak_bytes / small.peak_bytes, 11)
    if options.huge:
        huge = grown_trace(options.data, 330)
        result = run_once([OPSCOPE, "summary", huge])
        print(f"{huge.stat().st_size / 1e9:.2f} GB: {result.seconds:.1f} s, {result.peak_bytes / 1e6:.0f} MB")
    targets.finish()


if __name__ == "__main__":
    main()
