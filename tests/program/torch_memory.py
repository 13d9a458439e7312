"""torch_memory.py OUT: records the memory of two models as they are, with recomputation and with half the batch.

Prints what arithmetic says of the parts of each one's peak.
"""

import gc
import json
import sys
from pathlib import Path

import torch
from torch import nn
from torch.utils.checkpoint import checkpoint

WIDTH, LAYERS, BATCH, TOKENS = 96, 6, 16, 80


class Block(nn.Module):
    def __init__(self, attends):
        super().__init__()
        self.norm = nn.LayerNorm(WIDTH)
        self.attention = nn.MultiheadAttention(WIDTH, 4, batch_first=True) if attends else None
        self.up, self.down = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)

    def forward(self, x):
        if self.attention:
            x = x + self.attention(x, x, x)[0]
        return x + self.down(nn.functional.gelu(self.up(self.norm(x))))


class Net(nn.Module):
    def __init__(self, attends, recomputes):
        super().__init__()
        self.blocks = nn.ModuleList(Block(attends) for _ in range(LAYERS))
        self.recomputes = recomputes

    def forward(self, x):
        for block in self.blocks:
            x = checkpoint(block, x, use_reentrant=False) if self.recomputes else block(x)
        return x


def train(attends, recomputes, batch):
    model = Net(attends, recomputes)
    optimizer = torch.optim.Adam(model.parameters())
    for _ in range(2):
        optimizer.zero_grad()
        model(torch.randn(batch, TOKENS, WIDTH)).square().mean().backward()
        optimizer.step()
    return 4 * sum(parameter.numel() for parameter in model.parameters())


def main(out):
    torch.set_num_threads(1)
    train(True, True, 1)  # So that no import is recorded.
    arithmetic = {}
    for model in ("mlp", "transformer"):
        for name, *setup in (("plain", False, BATCH), ("recompute", True, BATCH), ("half", False, BATCH // 2)):
            # The model is built and dropped inside, since the profiler counts only blocks that it saw.
            with torch.profiler.profile(profile_memory=True, with_stack=True) as profiler:
                weights = train(model == "transformer", *setup)
                gc.collect()
            profiler.export_chrome_trace(str(out / f"{model}-{name}.json"))
        arithmetic[model] = {"parameters": weights, "optimizer state": 2 * weights}
    # A block keeps its input, the norm's output, and four times that before and after the GELU. The loss keeps one.
    arithmetic["mlp"]["activations"] = 4 * BATCH * TOKENS * WIDTH * (10 * LAYERS + 1)
    print(json.dumps(arithmetic))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
