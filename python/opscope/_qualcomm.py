"""Stand-ins for DrawGraph and generate_optrace of ExecuTorch's Qualcomm debugger. They import nothing of ExecuTorch."""

import json
import tempfile
from pathlib import Path
from typing import Any, Iterable, Sequence

from ._program import AnyPath, run_program

_PER_TENSOR, _PER_CHANNEL = 0, 1


def _quantisation(parameters: Any) -> dict[str, Any]:
    """The wrapper gives the values of only two encodings, and raises for the others."""
    encoding = int(parameters.quantizationEncoding)
    described: dict[str, Any] = {"definition": int(parameters.encodingDefinition), "encoding": encoding}
    if encoding == _PER_TENSOR:
        pair = parameters.scaleOffsetEncoding
        described["scale_offset"] = {"scale": pair.scale, "offset": pair.offset}
    elif encoding == _PER_CHANNEL:
        channels = parameters.axisScaleOffsetEncoding
        pairs = [{"scale": pair.scale, "offset": pair.offset} for pair in channels.scaleOffset]
        described["axis_scale_offset"] = {"axis": channels.axis, "scale_offsets": pairs}
    return described


def _converter_graph(wrappers: Iterable[Any]) -> dict[str, Any]:
    """The operators in the form of the converter's _net.json."""
    nodes, tensors = {}, {}

    def names(versioned: Iterable[Any]) -> list[str]:
        plain = [one.v1 if int(one.version) == 1 else one.v2 for one in versioned]
        for tensor in plain:
            tensors[tensor.name] = {
                "type": int(tensor.type),
                "data_type": int(tensor.dataType),
                "dims": list(tensor.dimensions),
                "quant_params": _quantisation(tensor.quantizeParams),
            }
        return [tensor.name for tensor in plain]

    for wrapper in wrappers:
        config = wrapper.GetOpWrapper().GetOpConfig()
        inputs, outputs = names(config["inputTensors"]), names(config["outputTensors"])
        nodes[config["name"]] = {"type": config["typeName"], "input_names": inputs, "output_names": outputs}
    return {"model.cpp": "N/A", "graph": {"tensors": tensors, "nodes": nodes}}


class DrawGraph:
    """Write `filename`.svg and .xlsx into `directory`, and with `dot_string` .dot too."""

    def __init__(self, filename: str, directory: AnyPath, py_op_wrapper_list: Iterable[Any], dot_string: bool = False):
        self.filename, self.directory = filename, directory
        Path(directory).mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory() as folder:
            graph = Path(folder, f"{Path(filename).name}.json")
            graph.write_text(json.dumps(_converter_graph(py_op_wrapper_list)))
            for extension in ["xlsx"] + ["dot"] * dot_string + ["svg"]:
                run_program("graph", [str(graph)], {"output": Path(directory, f"{filename}.{extension}")})


def _raw_bytes(tensor: Any) -> bytes:
    array = tensor.detach().cpu().numpy() if hasattr(tensor, "detach") else tensor
    return bytes(array.tobytes())


def generate_optrace(
    artifact: AnyPath, soc_id: Any, adb: Any, pte_path: AnyPath, inputs: Sequence[Sequence[Any]]
) -> dict[str, tuple[str, str]]:
    """Profile each QNN partition on the device of `adb`, and return the optrace and QHAS file of each binary."""
    with tempfile.TemporaryDirectory() as folder:
        lines = []
        for inference, tensors in enumerate(inputs):
            files = [Path(folder, f"input_{inference}_{index}.raw") for index in range(len(tensors))]
            for file, tensor in zip(files, tensors):
                file.write_bytes(_raw_bytes(tensor))
            lines.append(" ".join(file.name for file in files) + "\n")
        input_list = Path(folder, "input_list.txt")
        input_list.write_text("".join(lines))
        options = {
            "input_list": input_list if lines else None,
            "output": artifact,
            "soc_id": int(soc_id),
            "serial": getattr(adb, "device_id", None),
            "adb_host": getattr(adb, "host_id", None),
            "workspace": getattr(adb, "workspace", None),
            "format": "json",
        }
        output, _, _ = run_program("capture qnn", [str(pte_path)], options)
    return {row["binary"]: (row["optrace"], row["qhas"]) for row in json.loads(output)["tables"]["captures"]["rows"]}
