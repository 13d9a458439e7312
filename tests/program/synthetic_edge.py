"""Builds synthetic profiles of ExecuTorch and ONNX Runtime, a QHAS summary, and a dump of a GE graph."""

import json
import struct

from synthetic_pte import flatbuffer


def etdump(runs):
    """Each run is a list of events: a name, an instruction, a start and an end. A name in a tuple is a delegate's."""

    def event(name, instruction, start, end):
        return {0: {**({4: name[0]} if isinstance(name, tuple) else {0: name}), 2: instruction, 6: start, 7: end}}

    body = flatbuffer({1: [{0: "Execute", 3: [event(*one) for one in run]} for run in runs]}, b"ED00")
    return struct.pack("<I", len(body)) + body


def split_inference(start=1000, on_cpu=3000):
    """Of synthetic_pte.split_program: partitions of 5 µs and 2 µs around an operator. The first reports 4 µs."""
    middle, end = start + 5000, start + 5000 + on_cpu
    return [
        (("Conv #1",), 0, start, start + 4000),
        ("DELEGATE_CALL", 0, start, middle),
        ("native_call_erf.out", 1, middle + 1, end - 1),
        ("OPERATOR_CALL", 1, middle, end),
        ("DELEGATE_CALL", 2, end, end + 2000),
        ("Method::execute", -1, start, end + 2000),
    ]


def onnx_runtime_profile(nodes, runs=2):
    """Each node is a name, a type, a provider and microseconds."""
    events, now = [], 10

    def add(category, name, start, length, **arguments):
        events.append({"cat": category, "pid": 1, "tid": 1, "dur": length, "ts": start, "ph": "X", "name": name})
        events[-1]["args"] = arguments

    add("Session", "session_initialization", 0, 10)
    for _ in range(runs):
        start = now
        for name, kind, provider, time in nodes:
            shapes = {"input_type_shape": [{"float": [1, 8]}], "thread_scheduling_stats": {"main_thread": {"Run": now}}}
            add(
                "Node",
                name + "_kernel_time",
                now,
                time,
                op_name=kind,
                provider=provider + "ExecutionProvider",
                **shapes,
            )
            now += time
        add("Session", "model_run", start, now - start)
    return json.dumps(events)


def qhas(kernels, singly=True):
    """Each kernel is an operator, a kernel's name, its unit and cycles. They run one after another."""
    rows, now = [], 0
    for index, (op, kernel, unit, cycles) in enumerate(kernels):
        rows.append({"op_id": hex(index + 1), "qnn_op": op, "htp_op": kernel, "start_cycle": now, "cycles": cycles})
        rows[-1].update(
            {unit: True, "tid": 512 if unit == "hvx" else 256, "dram_write": 4096 * (kernel == "TcmToDram")}
        )
        now += cycles
    path = "num_dominant_path_cycles_htp_0"
    core = {
        "timeline_cycles": now,
        "percent_utilization": 100,
        "htp_resources": {"data": [{"tid": 256, "cycles_used": now}]},
    }
    data = {
        "htp_overall_summary": [core],
        "qnn_op_instances_nodes": [{"qnn_op": op, "cycles": cycles, path: cycles} for op, _, _, cycles in kernels],
        "htp_op_types": [{"op": kernel, "cycles": cycles, path: cycles} for _, kernel, _, cycles in kernels],
        "htp_op_instances": rows if singly else [],
    }
    return json.dumps({"data": {name: {"data": content} for name, content in data.items()}})


def ge_dump(nodes):
    """Each node is a name, a type and the names of the nodes that it reads."""
    lines = ['name: "model"', "graph {", '  name: "main"']
    for name, kind, *inputs in nodes:
        lines += ["  op {", f'    name: "{name}"', f'    type: "{kind}"', *(f'    input: "{one}:0"' for one in inputs)]
        lines += ["    attr {", '      key: "name"', "      value {", '        s: "{"', "      }", "    }"]
        lines += ["    output_desc {", "      dtype: DT_FLOAT16", "      shape {", "        dim: 8", "        dim: 16"]
        lines += ["      }", '      layout: "ND"', "    }", "  }"]
    return "\n".join([*lines, "}", ""])
