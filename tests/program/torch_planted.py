"""Run by test_planted_numerics.py with PyTorch: records a small transformer, healthy and with planted faults."""

import contextlib
import json
import sys
from pathlib import Path

import torch
from torch import nn
from torch.nn import functional

import opscope

WIDTH, HEADS, TOKENS, WORDS = 32, 4, 24, 50


class Block(nn.Module):
    def __init__(self, fault):
        super().__init__()
        self.fault = fault
        self.norm1, self.norm2 = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.query, self.key, self.value, self.out = (nn.Linear(WIDTH, WIDTH) for _ in range(4))
        self.up, self.down = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)
        with torch.no_grad():
            if fault == "scale":
                self.up.weight *= 1.03
                self.up.bias *= 1.03
            if fault == "transposed":
                self.out.weight.copy_(self.out.weight.T.clone())

    def forward(self, x):
        normal = self.norm1(x)
        query, key, value = (
            layer(normal).unflatten(-1, (HEADS, -1)).transpose(1, 2) for layer in (self.query, self.key, self.value)
        )
        scores = query @ key.transpose(-1, -2) * ((0.5 if self.fault == "halved" else 1) / query.shape[-1] ** 0.5)
        if self.fault != "mask":
            scores = scores.masked_fill(torch.ones(TOKENS, TOKENS, dtype=torch.bool).triu(1), float("-inf"))
        mixed = (scores.softmax(-1) @ value).transpose(1, 1 if self.fault == "permuted" else 2)
        x = x + self.out(mixed.contiguous().view(x.shape) if self.fault != "permuted" else mixed.clone().view(x.shape))
        return x + self.down(torch.relu(self.up(self.norm2(x))))


class Model(nn.Module):
    def __init__(self, fault):
        super().__init__()
        self.embedding = nn.Embedding(WORDS, WIDTH)
        self.blocks = nn.Sequential(Block(None), Block(fault), Block(None))
        self.head = nn.Linear(WIDTH, WORDS)

    def forward(self, words):
        return self.head(self.blocks(self.embedding(words)))


def train(folder, fault=None, autocast=None, loss_scale=None, dtype=torch.float32):
    """Returns what each linear layer gave in the first step."""
    torch.manual_seed(0)
    model, outputs = Model(fault).to(dtype), {}
    for name, layer in model.named_modules():
        if isinstance(layer, nn.Linear):
            layer.register_forward_hook(
                lambda _, __, out, name=name: outputs.setdefault(name, out.detach()) is None or None
            )
    batches = torch.randint(WORDS, (3, 4, TOKENS + 1))
    optimizer = torch.optim.AdamW(model.parameters(), lr=3e-3 if fault == "rate" else 1e-3)
    scaler = torch.amp.GradScaler("cpu", init_scale=loss_scale or 1, enabled=loss_scale is not None)
    with opscope.record_numerics(folder):
        for words in batches:
            optimizer.zero_grad()
            with torch.autocast("cpu", autocast) if autocast else contextlib.nullcontext():
                loss = functional.cross_entropy(model(words[:, :-1]).flatten(0, 1), words[:, 1:].flatten())
            scaler.scale(loss).backward()
            scaler.step(optimizer)
            scaler.update()
    return outputs


def main(out):
    torch.set_num_threads(1)
    reference = train(out / "fp32")
    runs = {fault: {"fault": fault} for fault in ("scale", "transposed", "mask", "halved", "permuted", "rate")}
    runs["bf16"] = {"autocast": torch.bfloat16}
    runs["fp16"] = {"autocast": torch.float16, "loss_scale": 1024}
    runs["fp64"] = {"dtype": torch.float64}
    runs["halved-bf16"] = {"fault": "halved", "autocast": torch.bfloat16}
    errors = {
        run: {
            name: float((tensor.double() - reference[name]).norm() / reference[name].norm())
            for name, tensor in train(out / run, **options).items()
        }
        for run, options in runs.items()
    }
    (out / "true_errors.json").write_text(json.dumps(errors))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
