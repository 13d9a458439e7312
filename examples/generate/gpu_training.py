#!/usr/bin/env python3
"""Write the synthetic GPU training job: four ranks with two planted faults, and the same job with both fixed.

The faults are a call of `.item()` after every layer, and an augmentation that is slow on rank 2.
"""

import gzip
import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

EXAMPLES = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(EXAMPLES.parent / "tests/program"))

import simulator  # noqa: E402

FIXED = simulator.Job(ranks=4, layers=8, kernel_us=150, operator_us=200, slow_rank=2, noise=0.02, link_gbps=100)
FAULTY = replace(FIXED, item_each_layer=True, slow_pause_us=9000)


class RankWithStacks(simulator.Rank):  # type: ignore[misc]
    """Also records the Python frames of an imagined train.py, as `with_stack=True` would."""

    @contextmanager
    def frame(self, name: str) -> Iterator[None]:
        with self.host_span("python_function", name):
            yield

    def prepare_batch(self) -> None:
        with self.frame("train.py(21): next_batch"):
            self.work("enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__", self.job.loader_us)
            with self.frame("data.py(14): augment"):
                self.spend(100 + (self.job.slow_pause_us if self.is_slow else 0))
            with self.host_span("cpu_op", "aten::copy_"):
                self.spend(self.job.operator_us)
                self.copy("Memcpy HtoD (Pinned -> Device)", 1 << 17)

    def run_model(self) -> simulator.Program:
        layer = list(simulator.LAYER)
        with self.frame("train.py(33): train_step"):
            with self.frame("nn.Module: Net_0"), self.frame("model.py(40): forward"):
                self.operator(simulator.EMBEDDING)
                for index in range(self.job.layers):
                    with self.frame(f"nn.Module: Block_{index}"), self.frame("model.py(18): forward"):
                        for operator in layer:
                            self.operator(operator)
                        if self.job.item_each_layer:
                            with self.frame("model.py(9): log_activation_norm"):
                                self.item()
                self.operator(simulator.HEAD)
            yield from self.backward(layer)
            with self.annotation("Optimizer.step#SGD.step"):
                self.operator(simulator.UPDATE)


def write(job: simulator.Job, folder: Path) -> None:
    simulation = simulator.simulate(job, RankWithStacks)
    folder.mkdir(parents=True, exist_ok=True)
    trace: dict[str, Any]
    for rank, trace in enumerate(simulation.traces):
        text = json.dumps(trace, separators=(",", ":")).encode()
        (folder / f"synthetic-rank{rank}.pt.trace.json.gz").write_bytes(gzip.compress(text, mtime=0))
    print(f"{folder.name}: a step truly takes {simulation.period_ns / 1e6:.2f} ms")


if __name__ == "__main__":
    write(FAULTY, EXAMPLES / "gpu-training/before")
    write(FIXED, EXAMPLES / "gpu-training/after")
