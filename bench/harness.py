"""What the benchmarks share: large inputs, timing whole commands, and reporting ratios against targets."""

import argparse
import multiprocessing
import os
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Mapping, Sequence

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"
OPSCOPE = ROOT / "build/release/opscope"

Command = Sequence[object]


@dataclass(frozen=True)
class Measurement:
    seconds: float
    cpu_seconds: float
    peak_bytes: int


def argument_parser(description: object) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=str(description))
    parser.add_argument("--data", type=Path, default=ROOT / "build/bench", help="where large inputs are kept")
    parser.add_argument("--repeats", type=int, default=5, help="timed runs of each command")
    return parser


def cached(path: Path, make: Callable[[Path], object]) -> Path:
    """Return `path`, after calling `make` to write it if it is not there yet."""
    if not path.exists():
        print(f"Making {path}", file=sys.stderr)
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(path.name + ".part")
        # In another process, since the peak memory of a command starts from that of whoever runs it.
        maker = multiprocessing.get_context("fork").Process(target=make, args=(partial,))
        maker.start()
        maker.join()
        if maker.exitcode != 0:
            sys.exit(f"{path} could not be made")
        partial.rename(path)
    return path


def grown_trace(data: Path, copies: int) -> Path:
    """A real PyTorch trace of 15.6 MB, repeated."""
    tool = SHARED / "tools/grow-trace"
    source = SHARED / "corpus/pytorch/v100-epoch-nanoseconds/trace.json.gz"
    if not tool.exists():
        sys.exit(f"{tool} is missing: this benchmark needs the shared folder beside the project")
    return cached(data / f"t{copies}.json", lambda out: subprocess.run([tool, source, out, str(copies)], check=True))


def run_once(command: Command) -> Measurement:
    arguments = [str(part) for part in command]
    start = time.perf_counter()
    with subprocess.Popen(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        errors = process.stderr.read() if process.stderr else b""
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    seconds = time.perf_counter() - start
    if process.returncode != 0:
        sys.exit(f"{' '.join(arguments)} failed: {errors.decode(errors='replace')}")
    return Measurement(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024)


def measure(commands: Mapping[str, Command], repeats: int) -> dict[str, Measurement]:
    """Print and return medians. The commands take turns, so noise hits all alike.

    In its turn each runs twice, and the second run counts. Else its time would depend on the command before it: a
    virtual machine hands idle memory back to its host, and whoever needs that next pays up to 2 ms a megabyte.
    """
    rounds = [{name: [run_once(one), run_once(one)][1] for name, one in commands.items()} for _ in range(repeats)]
    medians = {}
    for name in commands:
        runs = [one[name] for one in rounds]
        median = medians[name] = Measurement(
            statistics.median(run.seconds for run in runs),
            statistics.median(run.cpu_seconds for run in runs),
            max(run.peak_bytes for run in runs),
        )
        print(f"{name:<40}{median.seconds:8.3f} s {median.cpu_seconds:8.2f} s CPU {median.peak_bytes / 1e6:8.0f} MB")
    return medians


class Targets:
    """Prints each ratio beside its target, and exits with 1 at the end if any is missed."""

    def __init__(self) -> None:
        self.missed = False

    def at_least(self, label: str, ratio: float, target: float) -> None:
        self._report(label, ratio, f"at least {target:g}", ratio >= target)

    def at_most(self, label: str, ratio: float, target: float) -> None:
        self._report(label, ratio, f"at most {target:g}", ratio <= target)

    def finish(self) -> None:
        sys.exit(1 if self.missed else 0)

    def _report(self, label: str, ratio: float, target: str, met: bool) -> None:
        self.missed |= not met
        print(f"{label:<56}{ratio:9.3g}   {target:<15}{'met' if met else 'MISSED'}")


def compare_with_pytorch(traces: Mapping[str, Path], options: argparse.Namespace) -> None:
    """Check that other dialects of JSON load nearly as fast, byte for byte, as 500 MB of PyTorch's; then exit."""
    files = {**traces, "PyTorch": grown_trace(options.data, 32)}
    results = measure({name: [OPSCOPE, "kernels", file] for name, file in files.items()}, options.repeats)
    rates = {name: file.stat().st_size / results[name].seconds for name, file in files.items()}

    print()
    for name, file in files.items():
        print(f"{name}: {file.stat().st_size / 1e6:.0f} MB at {rates[name] / 1e6:.0f} MB/s")
    targets = Targets()
    for name in traces:
        targets.at_least(f"bytes per second / PyTorch's: {name}", rates[name] / rates["PyTorch"], 0.7)
    targets.finish()
