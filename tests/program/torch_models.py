"""Run by test_python.py with PyTorch's Python: records small models, on synthetic data, into the given folder."""

import contextlib
import sys
from pathlib import Path

import torch
from torch import nn

import opscope


class Block(nn.Module):
    def __init__(self, gain):
        super().__init__()
        self.widen = nn.Linear(16, 32)
        self.narrow = nn.Linear(32, 16)
        self.norm = nn.LayerNorm(16)
        with torch.no_grad():
            self.widen.weight *= gain
            self.narrow.weight *= gain

    def forward(self, x):
        return self.norm(x + self.narrow(torch.relu(self.widen(x))))


class Net(nn.Module):
    """With a gain of 1,000, blocks.1.widen gives thousands and blocks.1.narrow hundreds of thousands."""

    def __init__(self, gain):
        super().__init__()
        self.blocks = nn.Sequential(Block(1), Block(gain), Block(1))
        self.attention = nn.TransformerEncoderLayer(16, 2, 32, dropout=0)
        self.head = nn.Linear(16, 4)

    def forward(self, x):
        mask = nn.Transformer.generate_square_subsequent_mask(len(x), dtype=x.dtype)
        return self.head(self.attention(self.blocks(x), mask))


def train(recording, gain=1, dtype=torch.float32, autocast=None, loss_scale=None):
    torch.manual_seed(0)
    model = Net(gain).to(dtype)
    batches = [(torch.randn(8, 16).to(dtype), torch.randint(4, (8,))) for _ in range(3)]
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
    scaler = torch.amp.GradScaler("cpu", init_scale=loss_scale or 1, enabled=loss_scale is not None)
    with recording as profiler:
        for step, (inputs, labels) in enumerate(batches):
            if profiler and step:
                profiler.step()
            optimizer.zero_grad()
            with torch.autocast("cpu", autocast) if autocast else contextlib.nullcontext():
                loss = nn.functional.cross_entropy(model(inputs), labels)
            scaler.scale(loss).backward()
            scaler.step(optimizer)
            scaler.update()


def main(out):
    torch.set_num_threads(1)
    for name, options in {
        "fp32": {},
        "amp": {"autocast": torch.float16, "loss_scale": 1024},
        "bf16": {"autocast": torch.bfloat16},
        "high-scale": {"autocast": torch.float16, "loss_scale": 2**19},
        "planted-fp32": {"gain": 1000},
        "planted-half": {"gain": 1000, "dtype": torch.float16},
        "planted-amp": {"gain": 1000, "autocast": torch.float16, "loss_scale": 1024},
    }.items():
        train(opscope.record_numerics(out / name), **options)
    with opscope.record_numerics(out / "fp8"):
        (torch.arange(8.0) * 100).to(torch.float8_e4m3fn)
    train(opscope.profile(out / "trace"))
    for calls in range(3):
        for first in (False, True):
            with opscope.profile(out / f"short-{calls}-{first}") as profiler:
                for _ in range(max(calls, 1)):
                    if calls and first:
                        profiler.step()
                    Block(1)(torch.randn(8, 16))
                    if calls and not first:
                        profiler.step()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
