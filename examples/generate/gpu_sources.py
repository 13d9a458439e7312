#!/usr/bin/env python3
"""Write the synthetic examples of NVIDIA's, AMD's and XLA's profilers, a server, a snapshot and a hang."""

import gzip
import json
import pickle
import shutil
import sys
from pathlib import Path
from typing import Any

EXAMPLES = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(EXAMPLES.parent / "tests/program"))

import simulator  # noqa: E402
import synthetic_code  # noqa: E402
import synthetic_dumps  # noqa: E402
import synthetic_edge  # noqa: E402
import vendor_files  # noqa: E402

MIB = 1 << 20


def folder(name: str) -> Path:
    shutil.rmtree(EXAMPLES / name, ignore_errors=True)
    (EXAMPLES / name).mkdir()
    return EXAMPLES / name


def write_gzip(path: Path, content: bytes) -> None:
    path.write_bytes(gzip.compress(content, mtime=0))


def relocated(record: Any) -> Any:
    """The tests' paths are those of a home folder."""
    text = (
        json.dumps(record).replace(synthetic_dumps.HOME, "/app").replace(synthetic_dumps.TORCH, "/site-packages/torch")
    )
    return json.loads(text)


def write_profilers() -> None:
    """One job that waits for the device after every layer, as each profiler would record it."""
    job = simulator.Job(layers=3, item_each_layer=True, recorded_steps=4, earlier_kernels=False)
    events = [list(vendor_files.events_of(simulator.simulate(job).traces[0]))]
    nsight = folder("nsight")
    for path, write in (
        (nsight / "synthetic.sqlite", vendor_files.write_nsight),
        (folder("rocprof") / "synthetic_results.db", vendor_files.write_rocpd),
        (folder("xplane") / "synthetic.xplane.pb", vendor_files.write_xplane),
    ):
        write(path, events)
        write_gzip(path.with_name(path.name + ".gz"), path.read_bytes())
        path.unlink()
    metrics = [("Duration", "us", 250), ("Compute (SM) Throughput", "%", 81), ("Memory Throughput", "%", 42)]
    (nsight / "synthetic-kernels.csv").write_text(vendor_files.nsight_compute_details([(simulator.GEMM, metrics)] * 2))


def write_server() -> None:
    """Sixteen requests decode, with the host busy between steps. A prompt arrives twice."""
    server = synthetic_code.Server()

    def kernels(scale: int) -> list[tuple[str, int]]:
        return [(name, scale * time) for name, time in synthetic_code.model_kernels(12)]

    for step in range(24):
        if step % 10 == 9:
            server.step("execute_context_1(2048)_generation_0(0)", kernels(60), gap=900)
        server.step(synthetic_code.decode(16), kernels(5), gap=900)
    trace = {**server.header, "traceName": "synthetic server", "traceEvents": server.events}
    write_gzip(folder("serving") / "synthetic.pt.trace.json.gz", json.dumps(trace).encode())


def write_snapshot() -> None:
    """`log_loss` keeps 60 MiB more in every step, until an allocation fails."""
    memory = synthetic_dumps.training(steps=8, leak=60 * MIB)
    # The allocator gives its unused segments back before it gives up.
    for address in [address for address in memory.segments if address not in memory.live]:
        memory.note("segment_free", memory.segments.pop(address), addr=address)
    memory.refuse(60 * MIB, 4 * MIB, synthetic_dumps.at(45, "log_loss"))
    snapshot = relocated(memory.snapshot())
    write_gzip(folder("out-of-memory") / "synthetic-rank0.pickle.gz", pickle.dumps(snapshot, 4))


def write_hang() -> None:
    """Rank 3 never calls the fourth all-reduce."""
    dumps = folder("hang")
    for rank in range(4):
        calls = [synthetic_dumps.call("all_reduce", number, "completed", line=48) for number in (1, 2, 3)]
        if rank != 3:
            calls.append(synthetic_dumps.call("all_reduce", 4, "waiting", line=61))
        (dumps / f"synthetic_trace_{rank}").write_bytes(synthetic_dumps.dump(relocated(calls), {"0": range(4)}))


def write_onnx_runtime() -> None:
    """One node between two delegated parts falls back to the CPU."""
    nodes = [("part_1", "QNN_1", "QNN", 900), ("erf", "Erf", "CPU", 1400), ("part_2", "QNN_2", "QNN", 700)]
    (folder("onnx-runtime") / "synthetic_profile.json").write_text(synthetic_edge.onnx_runtime_profile(nodes, 5))


if __name__ == "__main__":
    write_profilers()
    write_server()
    write_snapshot()
    write_hang()
    write_onnx_runtime()
