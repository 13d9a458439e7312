#!/usr/bin/env python3
"""Record trace.json.gz beside this script: five training steps of a small CNN on the CPU, on synthetic images.

    micromamba create -y -p ./torch -c conda-forge pytorch-cpu
    ./torch/bin/python record.py
"""

import gzip
import re
import sys
import tempfile
from pathlib import Path

import torch
from torch import nn
from torch.profiler import ProfilerActivity, profile, schedule
from torch.utils.data import DataLoader, TensorDataset

HERE = Path(__file__).resolve().parent
SKIPPED_STEPS, RECORDED_STEPS, BATCH = 3, 5, 32


def save(profiler: profile) -> None:
    """Write the trace without the names and paths of the machine that recorded it."""
    with tempfile.TemporaryDirectory() as folder:
        profiler.export_chrome_trace(f"{folder}/trace.json")
        text = Path(folder, "trace.json").read_text()
        for prefix in (folder, HERE, sys.prefix):
            text = text.replace(f"{prefix}/", "")
    text = re.sub(r'"host_name": *"[^"]*"', '"host_name": "example"', text)
    (HERE / "trace.json.gz").write_bytes(gzip.compress(text.encode(), mtime=0))


def main() -> None:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    count = (SKIPPED_STEPS + RECORDED_STEPS) * BATCH
    loader = DataLoader(TensorDataset(torch.randn(count, 3, 32, 32), torch.randint(10, (count,))), batch_size=BATCH)
    model = nn.Sequential(
        nn.Sequential(nn.Conv2d(3, 32, 3, padding=1), nn.BatchNorm2d(32), nn.ReLU(), nn.MaxPool2d(2)),
        nn.Sequential(nn.Conv2d(32, 64, 3, padding=1), nn.BatchNorm2d(64), nn.ReLU(), nn.MaxPool2d(2)),
        nn.Flatten(),
        nn.Linear(64 * 8 * 8, 128),
        nn.ReLU(),
        nn.Linear(128, 10),
    )
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
    with profile(
        activities=[ProfilerActivity.CPU],
        schedule=schedule(wait=1, warmup=SKIPPED_STEPS - 1, active=RECORDED_STEPS, repeat=1),
        on_trace_ready=save,
        record_shapes=True,
        profile_memory=True,
        with_stack=True,
    ) as profiler:
        for images, labels in loader:
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(images), labels).backward()
            optimizer.step()
            profiler.step()


if __name__ == "__main__":
    main()
