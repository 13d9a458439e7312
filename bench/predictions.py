#!/usr/bin/env python3
"""Record programs before and after a real fix, and set `whatif` and `advise` against the result. Needs PyTorch."""

import csv
import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import torch
from harness import OPSCOPE, ROOT, argument_parser
from torch import nn
from torch.profiler import ProfilerActivity, profile, record_function, schedule
from torch.utils.data import DataLoader


class Samples:
    """Synthetic samples that take a millisecond each to fetch, as from a slow disk."""

    def __len__(self) -> int:
        return 100_000

    def __getitem__(self, index: int) -> Any:
        time.sleep(0.001)
        return torch.full((1024,), float(index % 7))


def record(path: Path, workers: int = 0, logs: bool = False, side: int = 0) -> None:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    model = nn.Sequential(*[nn.Linear(1024, 1024) for _ in range(8)])
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-4)
    convolution, images = nn.Conv2d(32, 32, 3, padding=1), torch.randn(8, 32, side or 1, 64)
    batches = iter(DataLoader(Samples(), batch_size=16, num_workers=workers))
    with profile(activities=[ProfilerActivity.CPU], schedule=schedule(wait=3, warmup=3, active=30, repeat=1),
                 on_trace_ready=lambda done: done.export_chrome_trace(str(path))) as profiler:
        for _ in range(37):
            model(next(batches)).square().mean().backward()
            optimizer.step()
            if side:
                convolution(images)
            if logs:
                with record_function("log_gradients"):
                    for parameter in model.parameters():
                        torch.histc(parameter.grad)
            profiler.step()


def median_of(column: str, *arguments: object) -> float:
    table = subprocess.check_output([OPSCOPE, *map(str, arguments), "--format", "csv"], text=True)
    return statistics.median(int(row[column]) / 1e6 for row in csv.DictReader(table.splitlines()))


def compare_advice(folder: Path) -> None:
    """The first finding's saving on each program with a mistake, against the mended program without a profiler."""
    shutil.rmtree(folder, ignore_errors=True)
    subprocess.run([sys.executable, "-B", ROOT / "tests/program/torch_mistakes.py", folder, "--time"], check=True,
                   env={**os.environ, "PYTHONPATH": str(ROOT / "python")}, capture_output=True)
    for name, times in json.loads((folder / "times.json").read_text()).items():
        report = json.loads(subprocess.check_output([OPSCOPE, "advise", folder / name / "faulty", "--format", "json"]))
        first = report["tables"]["advice"]["rows"][0]
        print(f"{name:<20}{first['rule']:<26} predicted {first['share'] or 0:3.0f}%, "
              f"real {100 - 100 * times['mended'] / times['faulty']:3.0f}%")


def main() -> None:
    options = argument_parser(__doc__).parse_args()
    data = options.data
    data.mkdir(parents=True, exist_ok=True)
    before, after = data / "before.json", data / "after.json"
    fixes: list[tuple[str, dict[str, Any], dict[str, Any], list[str]]] = [
        ("load in two workers", {}, {"workers": 2}, ["--no-data-loading"]),
        ("stop logging gradients", {"logs": True}, {}, ["--remove", "log_gradients"]),
        ("convolve half the rows", {"side": 256}, {"side": 128}, ["--speed-up", "aten::conv2d=2"]),
    ]
    for name, old, new, flags in fixes:
        rounds: list[tuple[float, float, float]] = []
        for _ in range(options.repeats):
            record(before, **old)
            record(after, **new)
            rounds.append((median_of("time_ns", "steps", before), median_of("predicted_ns", "whatif", before, *flags),
                           median_of("time_ns", "steps", after)))
        recorded, predicted, measured = (statistics.median(row[at] for row in rounds) for at in range(3))
        errors = [guess / truth - 1 for _, guess, truth in rounds]
        print(f"{name:<26} before {recorded:6.1f} ms, predicted {predicted:6.1f}, measured {measured:6.1f}, "
              f"error {predicted / measured - 1:+.0%} (each pair: {min(errors):+.0%} to {max(errors):+.0%})")
    compare_advice(data / "mistakes")


if __name__ == "__main__":
    main()
