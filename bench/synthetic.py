"""synthetic.py FOLDER COUNT: writes synthetic input for each reader, in proportion to COUNT."""

import json
import runpy
import sqlite3
import subprocess
import sys
import tempfile
from operator import attrgetter
from pathlib import Path
from typing import Any, Callable, Iterable

from harness import OPSCOPE, ROOT

QUALCOMM = runpy.run_path(str(ROOT / "examples/generate/qualcomm.py"))
PTE = runpy.run_path(str(ROOT / "tests/program/synthetic_pte.py"))
message: Callable[..., bytes] = runpy.run_path(str(ROOT / "tests/program/synthetic_protobuf.py"))["message"]
VENDORS = runpy.run_path(str(ROOT / "tests/program/vendor_files.py"))
SIMULATOR = runpy.run_path(str(ROOT / "tests/program/simulator.py"))


def as_json(value: object) -> bytes:
    return json.dumps(value).encode()


def as_lines(head: str, lines: Iterable[str]) -> bytes:
    return "\n".join([head, *lines, ""]).encode()


def counter(count: int) -> str:
    """Makes the table `n`, whose column `i` counts from 1."""
    return f"""CREATE TEMP TABLE n AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT {count})
        SELECT i FROM n"""


def as_database(script: str) -> bytes:
    database = sqlite3.connect(":memory:")
    database.executescript(script)
    return database.serialize()


def pytorch(count: int) -> bytes:
    events: list[dict[str, Any]] = []
    for i in range(count):
        for category, name, pid, start, duration in (
            ("cpu_op", "aten::mm", 9, 0, 8),
            ("cuda_runtime", "cudaLaunchKernel", 9, 2, 4),
            ("kernel", f"sgemm_{i % 50}", 0, 7, 6),
        ):
            place = {"pid": pid, "tid": 7, "ts": 1000 + 10 * i + start, "dur": duration}
            events.append({"ph": "X", "cat": category, "name": name, **place, "args": {"correlation": i + 1}})
    return as_json({"traceEvents": events})


def paddle_json(count: int) -> bytes:
    shared: dict[str, Any] = {"pid": 1, "tid": "1(C++)", "dur": 5, "ph": "X", "cat": "Operator"}
    events = [{"name": f"op{i % 50}[5.000 us]", "ts": 10 * i, **shared} for i in range(count)]
    return as_json({"schemaVersion": "1.0.2", "displayTimeUnit": "ms", "span_indx": "0", "traceEvents": events})


def paddle_protobuf(count: int) -> bytes:
    events = (message((1, b"op%d" % (i % 50)), (2, 0), (3, 10 * i), (4, 10 * i + 5), (5, 1)) for i in range(count))
    nodes = ((2, message((1, i + 1), (2, 0), (3, event))) for i, event in enumerate(events))
    return message((1, b"1.0.2"), (2, 0), (3, message((1, 1), *nodes)))


def precision(count: int) -> bytes:
    return (ROOT / "examples/precision/fp32/worker_synthetic.0").read_bytes() * (count // 4)


def ascend_trace(count: int) -> bytes:
    process = {"name": "process_name", "ph": "M", "pid": 1, "tid": 0, "args": {"name": "Ascend Hardware"}}
    place: dict[str, Any] = {"ph": "X", "pid": 1, "tid": 2, "dur": 5}
    tasks = (
        {"name": f"Add{i % 50}", **place, "ts": str(1000 + 10 * i), "args": {"Task Type": "AI_CORE", "Task Id": i}}
        for i in range(count)
    )
    return as_json([process, *tasks])


def ascend_table(count: int) -> bytes:
    return as_lines(
        "Step Id,Task ID,Stream ID,Name,Type,Accelerator Core,Start Time(us),Duration(us),Wait Time(us),Block Dim",
        (f"{i // 1000},{i},2,Add{i % 50},Add,AI_CORE,{1000 + 10 * i},5,5,24" for i in range(count)),
    )


def ascend_links(count: int) -> bytes:
    def times(start: int) -> dict[str, Any]:
        return {"Start Timestamp(us)": start, "Elapse Time(ms)": 0.005, "Transit Time(ms)": 0.004}

    calls = {f"hcom_allReduce__9_{i}_1@9": {"Communication Time Info": times(1000 + 10 * i)} for i in range(count // 4)}
    return as_json({"step1": {"p2p": {}, "collective": calls}})


def ascend_database(count: int) -> bytes:
    return as_database(
        f"""{counter(count)};
        CREATE TABLE STRING_IDS AS SELECT 1 AS id, 'Add' AS value UNION SELECT 2, 'AI_CORE';
        CREATE TABLE TASK AS SELECT 10 * i + 5 AS startNs, 10 * i + 9 AS endNs, 0 AS deviceId, i AS connectionId,
            i AS globalTaskId, 2 AS taskType, 2 AS streamId FROM n;
        CREATE TABLE COMPUTE_TASK_INFO AS SELECT 1 AS name, i AS globalTaskId, 2 AS taskType, 1 AS opType FROM n;
        CREATE TABLE CANN_API AS SELECT 10 * i AS startNs, 10 * i + 4 AS endNs, 1 AS type, 7 AS globalTid,
            i AS connectionId, 1 AS name FROM n;"""
    )


def ttnn_table(count: int) -> bytes:
    head, *rows = (ROOT / "examples/tenstorrent/ops_perf_results_synthetic.csv").read_text().splitlines()
    return as_lines(head, (rows[i % len(rows)] for i in range(count // 4)))


def ttnn_script(operations: int, alive: int) -> str:
    """Each operation allocates one buffer and frees the oldest."""
    return f"""{counter(max(operations, alive))};
        CREATE TABLE devices AS SELECT 0 AS device_id, 1499136 AS worker_l1_size;
        CREATE TABLE operations AS SELECT i AS operation_id, 'ttnn.add' AS name, 0.001 AS duration
            FROM n LIMIT {operations};
        CREATE TABLE buffers AS SELECT operation_id, 0 AS device_id,
            (operation_id + i) % {alive + 200} * 1024 AS address, 1024 AS max_size_per_bank,
            (operation_id + i) % 2 AS buffer_type, 0 AS buffer_layout
            FROM operations CROSS JOIN (SELECT i FROM n LIMIT {alive});"""


def ttnn_database(count: int) -> bytes:
    return as_database(ttnn_script(count // 20, 100))


def ttnn_zones(count: int) -> bytes:
    return as_lines(
        "ARCH: wormhole_b0, CHIP_FREQ[MHz]: 1000\nPCIe slot, core_x, core_y, RISC processor type, timer_id, "
        "time[cycles since reset], data, run host ID, zone name, type, source line, source file",
        (
            f"0,{i // 2 % 8},1,BRISC,7,{1000 + 10 * i},0,{i // 16},BRISC-KERNEL,ZONE_{('START', 'END')[i % 2]},7,a.cc"
            for i in range(count)
        ),
    )


def ttnn_traffic(count: int) -> bytes:
    sample = json.loads((ROOT / "examples/tenstorrent/synthetic.npeviz").read_text())
    spans: list[Any] = [{"start_cycle": 100 * i, "end_cycle": 100 * i + 100} for i in range(count // 4)]
    transfers = [{**sample["noc_transfers"][0], **span, "id": i} for i, span in enumerate(spans)]
    steps = [{**sample["timestep_data"][0], **span, "active_transfers": [i]} for i, span in enumerate(spans)]
    return as_json({**sample, "noc_transfers": transfers, "timestep_data": steps})


def ttnn_cluster(count: int) -> bytes:
    chips = range(count // 100)
    return as_lines(
        "arch:\n" + "".join(f"  {chip}: wormhole_b0\n" for chip in chips) + "ethernet_connections:",
        (f"  - [{{chip: {chip - 1}, chan: 8}}, {{chip: {chip}, chan: 0}}]" for chip in chips[1:]),
    )


def qnn_graph(count: int) -> bytes:
    return as_json(QUALCOMM["residual_graph"](count // 40))


def qnn_optrace(count: int) -> bytes:
    return as_json(QUALCOMM["optrace"](QUALCOMM["residual_graph"](count // 10)))


def qnn_summary(count: int) -> bytes:
    costs: dict[str, Any] = {"cycles": 100, "num_dominant_path_cycles_htp_0": 50, "num_htp_ops": 1}
    nodes = [{"qnn_op": f"conv{i}", "qnn_op_type": "Conv2d", **costs} for i in range(count // 4)]
    overall = [{"timeline_cycles": 50 * len(nodes), "htp_resources": {"data": []}}]
    return as_json({"data": {"htp_overall_summary": {"data": overall}, "qnn_op_instances_nodes": {"data": nodes}}})


def qnn_viewer(count: int) -> bytes:
    return as_lines(
        "Msg Timestamp,Message,Time,Unit of Measurement,Timing Source,Event Level,Event Identifier",
        (
            f"{i // 100},EXECUTE,5,US,BACKEND,SUB-EVENT,conv{i % 100}"
            if i % 100
            else f"{i // 100},EXECUTE,600,US,NETRUN,ROOT,Graph 0: synthetic"
            for i in range(count)
        ),
    )


def qnn_viewer_text(count: int) -> bytes:
    return as_lines(
        "Log File Created: synthetic\nqnn-net-run v2\nExecute Stats (Overall):",
        (
            f"    conv{i % 100}:OpId_{i % 100} (cycles) : 500 cycles"
            if i % 100
            else f"Execute Stat {i // 100 + 1}:\nNetRun : 600 us"
            for i in range(count)
        ),
    )


def qnn_context(count: int) -> bytes:
    return bytes(PTE["context_binary"]([f"graph{i}" for i in range(count // 100)]))


def exported(count: int) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "exported.json")
        subprocess.run([OPSCOPE, "export", "-", "-o", out], input=pytorch(count), stdout=subprocess.DEVNULL, check=True)
        return out.read_bytes()


def onnx(count: int) -> bytes:
    nodes = (message((1, b"t%d" % i), (2, b"t%d" % (i + 1)), (3, b"n%d" % i), (4, b"Relu")) for i in range(count // 4))
    graph = message(*((1, node) for node in nodes), (2, b"synthetic"))
    return message((1, 8), (2, b"synthetic"), (7, graph), (8, message((2, 17))))


def pte(count: int) -> bytes:
    return bytes(PTE["split_program"]([bytes(32)] * 2, methods=[f"method{i}" for i in range(count // 100)]))


def nsight_compute(count: int) -> bytes:
    metrics = [("Duration", "us", "2.5"), ("Memory Throughput", "%", "80"), ("", "", "", "Rule", "OPT", "Do this.")]
    text: str = VENDORS["nsight_compute_details"]((f"kernel{index % 50}", metrics) for index in range(count))
    return text.encode()


def write_vendor_file(name: str, count: int, path: Path) -> None:
    """`count` events of a simulated job, in the form that `name` stands for."""
    job = SIMULATOR["Job"](layers=1 if count < 1000 else 8, recorded_steps=1, earlier_kernels=False)
    events = sorted(VENDORS["events_of"](SIMULATOR["simulate"](job).traces[0]), key=attrgetter("start"))
    VENDORS["WRITERS"][name](path, [VENDORS["repeated"](events, count)])


WRITERS: dict[str, Callable[[int], bytes]] = {
    "trace.json": pytorch,
    "run.paddle_trace.json": paddle_json,
    "run.paddle_trace.pb": paddle_protobuf,
    "worker_gpu.0": precision,
    "trace_view.json": ascend_trace,
    "kernel_details.csv": ascend_table,
    "communication.json": ascend_links,
    "ascend_pytorch_profiler_0.db": ascend_database,
    "ops_perf_results.csv": ttnn_table,
    "db.sqlite": ttnn_database,
    "profile_log_device.csv": ttnn_zones,
    "traffic.npeviz": ttnn_traffic,
    "cluster_descriptor.yaml": ttnn_cluster,
    "model_net.json": qnn_graph,
    "optrace.json": qnn_optrace,
    "qnn_htp_analysis_summary.json": qnn_summary,
    "profile_viewer.csv": qnn_viewer,
    "profile_viewer.txt": qnn_viewer_text,
    "context.bin": qnn_context,
    "exported.json": exported,
    "ncu.csv": nsight_compute,
    "model.onnx": onnx,
    "model.pte": pte,
}


def write_all(folder: Path, count: int) -> None:
    folder.mkdir(exist_ok=True)
    for file_name, write in WRITERS.items():
        (folder / file_name).write_bytes(write(count))
    for file_name in VENDORS["WRITERS"]:
        write_vendor_file(file_name, count, folder / file_name)


if __name__ == "__main__":
    write_all(Path(sys.argv[1]), int(sys.argv[2]))
