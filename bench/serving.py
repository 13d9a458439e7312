#!/usr/bin/env python3
"""Time `opscope serving` and `opscope layers` against `opscope summary`, on 5,000 synthetic engine steps."""

import json
import random
from pathlib import Path

from harness import OPSCOPE, Targets, argument_parser, cached, measure

LAYER = ["rms_norm", "gemm_qkv", "rotary", "flash_fwd", "gemm_out", "rms_norm", "gemm_up", "act_and_mul", "gemm_down"]


def write_server_trace(path: Path) -> None:
    choice = random.Random(0)
    now = 0
    with path.open("w") as out:
        out.write('{"distributedInfo": {"rank": 0}, "traceEvents": [\n')
        for step in range(5000):
            prompt = choice.choice([0, 0, 0, choice.randint(100, 2000)])
            decoding = choice.randint(0 if prompt else 1, 64)
            start = now = now + 50
            for name in ["embedding", *LAYER * 32, "rms_norm", "gemm_head"]:
                time = choice.randint(3, 9) + prompt // 100
                arguments = {"correlation": step, "device": 0, "stream": 7}
                kernel = {"cat": "kernel", "name": name, "pid": 0, "tid": 7, "ts": now + 9, "dur": time}
                out.write(json.dumps({"ph": "X", **kernel, "args": arguments}) + ",\n")
                now += time
            mark = f"execute_context_{min(prompt, 1)}({prompt})_generation_{decoding}({decoding})"
            for category, name, time in ("user_annotation", mark, now + 10 - start), (
                "cuda_runtime",
                "cudaGraphLaunch",
                5,
            ):
                event = {"cat": category, "name": name, "pid": 9, "tid": 9, "ts": start, "dur": time}
                out.write(json.dumps({"ph": "X", **event, "args": {"correlation": step}}) + ",\n")
        out.write('{"ph": "M", "name": "process_name", "pid": 9, "args": {"name": "synthetic"}}]}\n')


def main() -> None:
    options = argument_parser(__doc__).parse_args()
    trace = cached(options.data / "server.json", write_server_trace)
    results = measure({view: [OPSCOPE, view, trace] for view in ("summary", "serving", "layers")}, options.repeats)
    targets = Targets()
    for view in ("serving", "layers"):
        targets.at_most(f"time of {view} / time of summary", results[view].seconds / results["summary"].seconds, 2)
    targets.finish()


if __name__ == "__main__":
    main()
