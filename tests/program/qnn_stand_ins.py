#!/usr/bin/python3
"""Stands in for adb and the SDK's programs, by the name that it is called under, and checks what each is given.

FAIL names the step that fails, and SILENT the one that succeeds but writes nothing.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

name, arguments = Path(sys.argv[0]).name, sys.argv[1:]


def step(label):
    if os.environ.get("FAIL") == label:
        sys.exit(f"planted failure of {label}")
    if os.environ.get("SILENT") == label:
        sys.exit(0)


def value(flag):
    return arguments[arguments.index(flag) + 1]


def existing(flag):
    return Path(value(flag)).resolve(strict=True)


def extensions():
    assert (value("--profiling_level"), value("--profiling_option")) == ("detailed", "optrace")
    config = json.loads(existing("--config_file").read_text())["backend_extensions"]
    assert json.loads(Path(config["config_file_path"]).read_text())["devices"][0]["soc_id"] == 57
    return config


def adb():
    assert arguments[:2] == ["-s", "phone"]
    verb, *rest = arguments[2:]
    step(verb)
    if verb == "get-state":
        print("device")
    elif verb == "shell":
        sys.exit(subprocess.run(["sh", "-c", " ".join(rest)], cwd="/").returncode)
    else:
        source, folder = rest[1:] if verb == "pull" else rest
        assert Path(folder).is_dir()
        shutil.copy(source, folder)


def generator():
    assert "shared_library_path" not in extensions() and existing("--backend") and existing("--model")
    graph = value("--binary_file").removesuffix(".serialized")
    (existing("--output_dir") / f"{graph}.serialized.bin").write_bytes(
        b"compiled " + existing("--dlc_path").read_bytes()
    )
    Path(f"{graph}_schematic.bin").write_text("schematic")


def net_run():
    assert os.environ["LD_LIBRARY_PATH"] == os.environ["ADSP_LIBRARY_PATH"] == os.getcwd()
    assert {"--use_native_input_files", "--use_native_output_files"} <= set(arguments)
    for library in (extensions()["shared_library_path"], value("--backend"), "libQnnHtpV75Skel.so", "libQnnSystem.so"):
        assert Path(library).is_file()
    inputs = [Path(file).read_bytes().hex() for file in existing("--input_list").read_text().split()]
    Path("output").mkdir()
    Path("output/qnn-profiling-data_0.log").write_text(" ".join([existing("--retrieve_context").read_text(), *inputs]))


def viewer():
    """Its one operator is named after the binary and the inputs that were run."""
    assert json.loads(existing("--config").read_text()) == {"features": {"qhas_json": True}}
    assert existing("--schematic").read_text() == "schematic" and existing("--reader")
    arguments_of_op = {"QNN Op Name": existing("--input_log").read_text()}
    event = {"name": "q::op", "ph": "X", "pid": 0, "tid": 256, "ts": 0, "dur": 100, "args": arguments_of_op}
    Path(value("--output")).write_text(json.dumps({"header": {"artifact_type": "OP_TRACE"}, "traceEvents": [event]}))
    Path(value("--output").removesuffix(".json") + "_qnn_htp_analysis_summary.json").write_text('{"type_code":"QHAS"}')


step(name)
{"adb": adb, "qnn-context-binary-generator": generator, "qnn-net-run": net_run, "qnn-profile-viewer": viewer}[name]()
