#!/usr/bin/env python3
"""Write the synthetic examples of Ascend, Paddle and precision logs."""

import csv
import json
from pathlib import Path

EXAMPLES = Path(__file__).resolve().parent.parent
STEPS, RANKS, SLOW_RANK = 4, 4, 2
# Operator, kernel type, core and microseconds.
LAYER = [
    ("aten::linear", "MatMulV2", "AI_CORE", 900),
    ("aten::gelu", "Gelu", "AI_VECTOR_CORE", 140),
    ("aten::linear", "MatMulV2", "AI_CORE", 900),
    ("aten::layer_norm", "LayerNormV3", "AI_VECTOR_CORE", 110),
]


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def write_ascend(rank: int) -> None:
    """One rank computes 30% longer, and the others wait for it in the all-reduce."""
    root = EXAMPLES / f"ascend/synthetic_rank{rank}_ascend_pt"
    compute = sum(layer[3] for layer in LAYER)
    length = round(compute * 1.3) + 700
    events: list[dict[str, object]] = [
        {"ph": "M", "name": "process_name", "pid": 1, "tid": 0, "args": {"name": "Python"}}
    ]
    rows: list[list[object]] = [
        [
            "Step Id",
            "Device_id",
            "Task ID",
            "Stream ID",
            "Name",
            "Type",
            "Accelerator Core",
            "Start Time(us)",
            "Duration(us)",
            "Wait Time(us)",
            "Block Dim",
        ]
    ]
    for step in range(STEPS):
        start = 1_000_000 + step * length
        spans = [
            (f"ProfilerStep#{step}", start, length),
            *((op, start + 10 + 40 * n, 30) for n, (op, *_) in enumerate(LAYER)),
        ]
        events += [
            {"ph": "X", "cat": "cpu_op", "name": name, "pid": 1, "tid": 1, "ts": ts, "dur": dur}
            for name, ts, dur in spans
        ]
        now = start + 50
        for _, kind, core, time in LAYER:
            time = round(time * 1.3) if rank == SLOW_RANK else time
            rows.append([step, rank, len(rows), 2, kind, kind, core, now, time, 0, 24])
            now += time
        rows.append(
            [
                step,
                rank,
                len(rows),
                "N/A",
                f"hcom_allReduce__909_{step}_1",
                "hcom_allReduce_",
                "HCCL",
                now,
                start + length - 20 - now,
                0,
                0,
            ]
        )
    write(root / f"profiler_info_{rank}.json", json.dumps({"config": {}, "rank_id": rank}))
    write(root / "ASCEND_PROFILER_OUTPUT/trace_view.json", json.dumps(events))
    with (root / "ASCEND_PROFILER_OUTPUT/kernel_details.csv").open("w") as file:
        csv.writer(file, lineterminator="\n").writerows(rows)


def write_paddle() -> None:
    """Steps that spend a third of their time on loading data."""
    events: list[dict[str, object]] = []

    def add(category: str, name: str, start: int, duration: int, tie: int = 0) -> None:
        arguments: dict[str, object] = {"start_time": f"{start}.000 us", "end_time": f"{start + duration}.000 us"}
        on_device = category == "Kernel"
        events.append(
            {
                "name": f"{name}[{duration}.000 us]",
                "pid": 0 if on_device else 100,
                "tid": 7 if on_device else "100(Python)",
                "ts": 1_700_000_000_000_000 + start,
                "dur": duration,
                "ph": "X",
                "cat": category,
                "args": {
                    **arguments,
                    **({"correlation id": tie} if tie else {}),
                    **({"device": 0, "stream": 7} if on_device else {}),
                },
            }
        )

    for step in range(STEPS):
        now = step * 3000
        add("ProfileStep", f"ProfileStep#{step}", now, 3000)
        add("Dataloader", "_DataLoaderIterSingleProcess", now, 1000)
        now += 1000
        for stage, name, operators in (
            ("Forward", "Net", ["conv2d", "relu", "matmul"]),
            ("Backward", "Gradient Backward", ["matmul_grad", "relu_grad", "conv2d_grad"]),
            ("Optimization", "Optimization Step", ["sgd"]),
        ):
            add(stage, name, now, 280 * len(operators))
            for operator in operators:
                tie = len(events)
                add("Operator", f"{operator} dygraph", now + 5, 260)
                add("CudaRuntime", "cudaLaunchKernel", now + 20, 8, tie)
                add("Kernel", f"{operator}_kernel", now + 30, 40 if "relu" in operator else 240, tie)
                now += 280
    write(
        EXAMPLES / "paddle/synthetic.paddle_trace.json",
        json.dumps({"displayTimeUnit": "ms", "schemaVersion": "1.0.2", "span_indx": "0", "traceEvents": events}),
    )


def write_precision(dtype: str) -> None:
    """The exponential leaves the range of half precision, and all that follows inherits that."""
    lines = []
    broken = False
    for operator, largest in (("matmul", 3.5), ("elementwise_add", 12.0), ("exp", 162755.0), ("reduce_sum", 170000.0)):
        broken |= dtype == "fp16" and largest > 65504
        figures = "inf, min=1.0e-03, mean=inf" if broken else f"{largest:e}, min=1.0e-03, mean={largest / 50:e}"
        lines.append(
            f"[PRECISION] {'[ERROR] ' * broken}in [device=gpu:0, op={operator}, tensor={operator}_0.tmp_0, "
            f"dtype={dtype}], numel=4096, {'num_nan=0, num_inf=1, ' * broken}num_zero=0, max={figures}\n"
        )
    write(EXAMPLES / f"precision/{dtype}/worker_synthetic.0", "".join(lines))


if __name__ == "__main__":
    for one_rank in range(RANKS):
        write_ascend(one_rank)
    write_paddle()
    write_precision("fp32")
    write_precision("fp16")
