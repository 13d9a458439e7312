"""Small PyTorch programs on synthetic data, each with one ordinary mistake, and the same programs mended.

    python torch_mistakes.py FOLDER [NAME...]          records FOLDER/NAME/faulty and FOLDER/NAME/mended
    python torch_mistakes.py FOLDER --time [NAME...]   also writes their step times without a profiler to times.json
"""

import json
import math
import statistics
import sys
import time
from pathlib import Path

import torch
from torch import nn
from torch.nn import functional
from torch.utils.data import DataLoader, Dataset

import opscope

TEXT = " ".join(f"word{index * 7919 % 500}" for index in range(12_000))


def mlp(width=512, depth=3):
    layers = [layer for _ in range(depth) for layer in (nn.Linear(width, width), nn.ReLU())]
    return nn.Sequential(*layers, nn.Linear(width, 10))


def trainer(model, inputs, after_backward=None, optimizer=None):
    optimizer = optimizer or torch.optim.AdamW(model.parameters(), fused=True)
    labels = torch.randint(10, (len(inputs),))

    def train_step():
        optimizer.zero_grad()
        outputs = model(inputs)
        functional.cross_entropy(outputs, labels).backward()
        if after_backward:
            after_backward(model, outputs, labels)
        optimizer.step()

    return train_step


class Words(Dataset):
    def __init__(self, tokenises_once):
        self.tokens = [int(word[4:]) for word in TEXT.split()] if tokenises_once else None

    def __len__(self):
        return 10_000

    def __getitem__(self, index):
        tokens = self.tokens or [int(word[4:]) for word in TEXT.split()]
        return torch.tensor(tokens[index:index + 64])


def data_set(mended):
    model = nn.Sequential(nn.Embedding(500, 512), mlp())
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)
    batches = iter(DataLoader(Words(mended), batch_size=8))

    def train_step():
        optimizer.zero_grad()
        model(next(batches)).mean().backward()
        optimizer.step()

    return train_step


class Attention(nn.Module):
    def __init__(self, attend, width, heads):
        super().__init__()
        self.attend, self.heads = attend, heads
        self.qkv = nn.Linear(width, 3 * width)
        self.out = nn.Linear(width, width)

    def forward(self, x):
        q, k, v = self.qkv(x).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        return self.out(self.attend(q, k, v).transpose(1, 2).flatten(2))


class Block(nn.Module):
    def __init__(self, attend, width, heads):
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.attn = Attention(attend, width, heads)

    def forward(self, x):
        return x + self.attn(self.norm(x))


class Transformer(nn.Module):
    def __init__(self, attend, width, heads):
        super().__init__()
        self.blocks = nn.ModuleList(Block(attend, width, heads) for _ in range(4))
        self.head = nn.Linear(width, 10)

    def forward(self, x):
        for block in self.blocks:
            x = block(x)
        return self.head(x.mean(1))


def attend_head_by_head(q, k, v):
    outputs = []
    for head in range(q.shape[1]):
        scores = q[:, head] @ k[:, head].transpose(-1, -2) / math.sqrt(q.shape[-1])
        outputs.append(scores.softmax(-1) @ v[:, head])
    return torch.stack(outputs, 1)


def attend_by_hand(q, k, v):
    scores = q @ k.transpose(-1, -2) / math.sqrt(q.shape[-1])
    future = torch.ones(scores.shape[-2:], dtype=torch.bool).triu(1)
    return scores.masked_fill(future, -math.inf).softmax(-1) @ v


def attend_fused(q, k, v):
    return functional.scaled_dot_product_attention(q, k, v, is_causal=True)


def head_loop(mended):
    return trainer(Transformer(attend_fused if mended else attend_head_by_head, 128, 16), torch.randn(4, 32, 128))


def hand_attention(mended):
    return trainer(Transformer(attend_fused if mended else attend_by_hand, 64, 4), torch.randn(2, 384, 64))


def log_gradients(model, outputs, labels):
    return {name: torch.quantile(weight.grad.abs(), 0.99).item() for name, weight in model.named_parameters()}


def gradient_log(mended):
    return trainer(mlp(), torch.randn(512, 512), None if mended else log_gradients)


def accuracy_sample_by_sample(model, outputs, labels):
    return sum(outputs[index].argmax().item() == labels[index].item() for index in range(len(labels))) / len(labels)


def accuracy(model, outputs, labels):
    return (outputs.argmax(1) == labels).float().mean().item()


def metric_loop(mended):
    return trainer(mlp(128), torch.randn(1024, 128), accuracy if mended else accuracy_sample_by_sample)


def save_checkpoint(model, outputs, labels):
    torch.save(model.state_dict(), Path(sys.argv[1], "checkpoint.pt"))


def checkpoint(mended):
    return trainer(mlp(1024), torch.randn(16, 1024), None if mended else save_checkpoint)


def gelu_by_hand(x):
    return 0.5 * x * (1 + torch.tanh(0.7978846 * (x + 0.044715 * x * x * x)))


class Apply(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


def elementwise_chain(mended):
    activation = Apply(functional.gelu if mended else gelu_by_hand)
    model = nn.Sequential(nn.Conv2d(3, 32, 1), activation, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(32, 10))
    return trainer(model, torch.randn(16, 3, 64, 64))


def update_weights(optimizer):
    optimizer.step()


def unfused_optimizer(mended):
    model, inputs = mlp(1024, 4), torch.randn(8, 1024)
    optimizer = torch.optim.AdamW(model.parameters(), fused=mended)

    def train_step():
        optimizer.zero_grad()
        model(inputs).square().mean().backward()
        update_weights(optimizer)

    return train_step


def position_table(length, width):
    return torch.tensor([[math.sin(position * 0.98**column) for column in range(width)] for position in range(length)])


class Encoder(nn.Module):
    def __init__(self, keeps_table):
        super().__init__()
        self.table = position_table(256, 512) if keeps_table else None
        self.body = mlp()

    def forward(self, x):
        return self.body(x + (position_table(256, 512) if self.table is None else self.table))


def python_in_forward(mended):
    model, inputs = Encoder(mended), torch.randn(256, 512)

    @torch.no_grad()
    def infer():
        model(inputs)

    return infer


def leak(mended):
    history = []

    def keep_weights(model, outputs, labels):
        weights = model[0].weight.detach().repeat(2, 1)
        history.append(weights.mean().item() if mended else weights)

    return trainer(mlp(), torch.randn(1024, 512), keep_weights)


PROGRAMS = [data_set, head_loop, hand_attention, gradient_log, metric_loop, checkpoint, elementwise_chain,
            unfused_optimizer, python_in_forward, leak]


def seconds_of(step):
    start = time.perf_counter()
    step()
    return time.perf_counter() - start


def main(out, arguments):
    torch.set_num_threads(1)
    names, times = [word for word in arguments if word != "--time"], {}
    for program in PROGRAMS:
        if names and program.__name__ not in names:
            continue
        steps = {"faulty": program(False), "mended": program(True)}
        for state, step in steps.items():
            with opscope.profile(out / program.__name__ / state) as profiler:
                for _ in range(8):
                    step()
                    profiler.step()
        if "--time" in arguments:
            turns = [[seconds_of(step) for step in steps.values()] for _ in range(15)]
            times[program.__name__] = dict(zip(steps, map(statistics.median, zip(*turns))))
    (out / "times.json").write_text(json.dumps(times))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
