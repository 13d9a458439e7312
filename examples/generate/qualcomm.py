#!/usr/bin/env python3
"""Write the synthetic Qualcomm example: a quantised graph of residual blocks, and an optrace of it."""

import json
import sys
from pathlib import Path
from typing import Any

UINT8, INPUT, OUTPUT, INTERMEDIATE, WEIGHT = 0x408, 0, 1, 3, 4


def residual_graph(blocks: int) -> dict[str, Any]:
    """Four operators to a block, as the converter's _net.json."""
    tensors: dict[str, Any] = {}
    nodes: dict[str, Any] = {}

    def tensor(name: str, kind: int, dims: tuple[int, ...] = (1, 56, 56, 64)) -> str:
        coding = {"definition": 1, "encoding": 0, "scale_offset": {"scale": 0.03125, "offset": -128}}
        tensors[name] = {"type": kind, "data_type": UINT8, "dims": dims, "quant_params": coding}
        return name

    def node(name: str, op: str, *inputs: str) -> str:
        nodes[name] = {"type": op, "input_names": inputs, "output_names": [tensor(name + "_out", INTERMEDIATE)]}
        return name + "_out"

    value = tensor("image", INPUT)
    for block in range(blocks):
        scope = f"stage{block // 50}/block{block}"
        inner = node(f"{scope}/conv1", "Conv2d", value, tensor(f"{scope}/weight1", WEIGHT, (3, 3, 64, 64)))
        inner = node(f"{scope}/gelu", "Gelu", inner)
        inner = node(f"{scope}/conv2", "Conv2d", inner, tensor(f"{scope}/weight2", WEIGHT, (3, 3, 64, 64)))
        value = node(f"{scope}/add", "ElementWiseAdd", value, inner)
    tensors[value]["type"] = OUTPUT
    return {"model.cpp": "synthetic.cpp", "graph": {"tensors": tensors, "nodes": nodes}}


def optrace(graph: dict[str, Any]) -> dict[str, Any]:
    """Convolutions take 30,000 cycles on the matrix unit. The rest run on four vector threads at once."""
    events = []
    now = 0
    for name, node in graph["graph"]["nodes"].items():
        on_matrix = node["type"] == "Conv2d"
        cycles = {"Conv2d": 30_000, "Gelu": 20_000, "ElementWiseAdd": 5_000}[node["type"]]
        arguments = {
            "QNN Op Name": name,
            "QNN Op Type": node["type"],
            "Flags": ["uses_hmx" if on_matrix else "uses_hvx"],
        }
        for thread in [256] if on_matrix else range(512, 516):
            kernel = "q::" + node["type"]
            events.append(
                {"name": kernel, "ph": "X", "pid": 0, "tid": thread, "ts": now, "dur": cycles, "args": arguments}
            )
        now += cycles
    return {"header": {"artifact_type": "OP_TRACE"}, "traceEvents": events}


def main() -> None:
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    graph = residual_graph(int(sys.argv[2]) if len(sys.argv) > 2 else 2)
    (folder / "synthetic_net.json").write_text(json.dumps(graph) + "\n")
    (folder / "synthetic_optrace.json").write_text(json.dumps(optrace(graph)) + "\n")


if __name__ == "__main__":
    main()
