#!/usr/bin/env python3
"""Write the synthetic Tenstorrent example: a small network's memory and performance reports, traffic and cluster."""

import csv
import json
import sqlite3
import sys
from pathlib import Path

KIB = 1024
L1_START, L1_END = 103_712, 1_499_136
SHAPE = (1, 1, 1024, 1024)
TENSOR_BYTES = 32 * KIB  # 1024 x 1024 of BFLOAT16 over 64 cores.
CONFIG = (
    "MemoryConfig(memory_layout=TensorMemoryLayout::INTERLEAVED,buffer_type=BufferType::L1,shard_spec=std::nullopt)"
)
SCHEMA = """
CREATE TABLE devices (device_id, num_y_cores, num_x_cores, worker_l1_size, address_at_first_l1_cb_buffer, l1_num_banks);
CREATE TABLE operations (operation_id, name, duration);
CREATE TABLE stack_traces (operation_id, stack_trace);
CREATE TABLE tensors (tensor_id, shape, dtype, layout, memory_config, device_id, address, buffer_type);
CREATE TABLE input_tensors (operation_id, input_index, tensor_id);
CREATE TABLE output_tensors (operation_id, output_index, tensor_id);
CREATE TABLE buffers (operation_id, device_id, address, max_size_per_bank, buffer_type);
CREATE TABLE captured_graph (operation_id, captured_graph);
"""

# Name, kernel, inputs, output, KiB of circular buffers, and microseconds. Tensor 2 is freed only at the end.
OPERATIONS: list[tuple[str, str, list[int], int | None, int, int]] = [
    ("ttnn.from_torch", "", [], 1, 0, 0),
    ("ttnn.matmul", "MatmulDeviceOperation", [1], 2, 400, 95),
    ("ttnn.gelu", "UnaryDeviceOperation", [2], 3, 64, 22),
    ("ttnn.matmul", "MatmulDeviceOperation", [3], 4, 800, 90),
    ("ttnn.deallocate", "", [3], None, 0, 0),
    ("ttnn.add", "BinaryNgDeviceOperation", [1, 4], 5, 96, 18),
    ("ttnn.deallocate", "", [2], None, 0, 0),
]


def address_of(tensor: int) -> int:
    return L1_END - tensor * TENSOR_BYTES


def captured_graph(name: str, kernel: str, output: int, scratch_kib: int) -> str:
    buffer = {
        "address": address_of(output),
        "max_size_per_bank": TENSOR_BYTES,
        "buffer_type": 1,
        "layout": "INTERLEAVED",
    }
    scratch = {"address": L1_START, "size": scratch_kib * KIB, "core_range_set": "{[0-0 - 7-3]}"}
    events = [
        ("function_start", {"name": name}),
        ("function_start", {"name": kernel}),
        ("buffer_allocate", buffer),
        ("circular_buffer_allocate", scratch),
        ("function_end", {"name": kernel}),
        ("function_end", {"name": name}),
    ]
    return json.dumps([{"node_type": kind, "params": params, "connections": []} for kind, params in events])


def write_database(path: Path) -> None:
    path.unlink(missing_ok=True)
    database = sqlite3.connect(path)
    database.executescript("PRAGMA page_size = 512;" + SCHEMA)

    def add(table: str, *row: object) -> None:
        database.execute(f"INSERT INTO {table} VALUES ({','.join('?' * len(row))})", row)

    add("devices", 0, 8, 8, L1_END, L1_START, 64)
    alive: set[int] = set()
    for number, (name, kernel, inputs, output, scratch_kib, _) in enumerate(OPERATIONS, 1):
        add("operations", number, name, 0.0002)
        add("stack_traces", number, f'  File "synthetic_model.py", line {10 + number}, in forward\n')
        for index, tensor in enumerate(inputs):
            add("input_tensors", number, index, tensor)
        if output is None:
            alive -= set(inputs)
        else:
            alive.add(output)
            add("tensors", output, f"Shape({list(SHAPE)})", "BFLOAT16", "TILE", CONFIG, 0, address_of(output), 1)
            add("output_tensors", number, 0, output)
            add("captured_graph", number, captured_graph(name, kernel, output, scratch_kib) if kernel else "")
        for tensor in sorted(alive):
            add("buffers", number, 0, address_of(tensor), TENSOR_BYTES, 1)
    database.commit()
    database.close()


def write_operations(path: Path) -> None:
    sides = ("INPUT_0", "INPUT_1", "OUTPUT_0")
    with path.open("w", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(
            ["OP CODE", "OP TYPE", "DEVICE ID", "DEVICE ARCH", "MATH FIDELITY", "CORE COUNT", "HOST START TS"]
            + ["HOST DURATION [ns]", "OP TO OP LATENCY [ns]", "DEVICE KERNEL DURATION [ns]"]
            + [f"{side}_{part}" for side in sides for part in ("W", "Z", "Y", "X", "DATATYPE", "MEMORY")]
        )
        tensors = [
            cell for space in ("L1", "DRAM", "L1") for cell in (*SHAPE, "BFLOAT16", f"DEV_0_{space}_INTERLEAVED")
        ]
        start = 0
        for _, kernel, _, _, _, micros in OPERATIONS:
            if kernel:
                call = [kernel, "tt_dnn_device", 0, "wormhole_b0", "HiFi4", 32, start, 8000, 12_000, micros * 1000]
                table.writerow(call + tensors)
                start += micros * 1000 + 12_000


def traffic() -> object:
    """Four cores of one row read from the same side, so their routes share ever more links."""
    routes = [[[0, 1, column, "NOC0_EAST"] for column in range(last)] for last in range(1, 5)]
    transfers = [
        {
            "id": index,
            "src": [0, 1, 0],
            "dst": [[0, 1, len(links)]],
            "total_bytes": 4096,
            "noc_event_type": "READ",
            "start_cycle": 100 * index,
            "end_cycle": 400,
            "route": [{"noc_type": "NOC0", "links": links}],
        }
        for index, links in enumerate(routes)
    ]
    steps = [
        {
            "start_cycle": 100 * step,
            "end_cycle": 100 * step + 100,
            "active_transfers": list(range(step + 1)),
            "link_demand": [link + [40 * (step + 1 - column)] for column, link in enumerate(routes[step])],
        }
        for step in range(4)
    ]
    info = {"version": "1.0.0", "arch": "wormhole_b0"}
    return {"common_info": info, "chips": {"0": [0, 0, 0, 0]}, "noc_transfers": transfers, "timestep_data": steps}


def main() -> None:
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    write_database(folder / "db.sqlite")
    write_operations(folder / "ops_perf_results_synthetic.csv")
    (folder / "synthetic.npeviz").write_text(json.dumps(traffic()) + "\n")
    (folder / "cluster_descriptor.yaml").write_text(
        "# Synthetic\narch: {0: wormhole_b0, 1: wormhole_b0}\nchips: {0: [0, 0, 0, 0], 1: [1, 0, 0, 0]}\n"
        "ethernet_connections: [[{chip: 0, chan: 8}, {chip: 1, chan: 0}], [{chip: 0, chan: 9}, {chip: 1, chan: 1}]]\n"
        "chips_with_mmio: [{0: 0}]\n"
    )


if __name__ == "__main__":
    main()
