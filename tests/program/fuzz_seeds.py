"""Writes a folder of seeds for each reader, and beside it NAME.name with the file name that the reader expects."""

import gzip
import io
import json
import sqlite3
import sys
import tarfile
import tempfile
from pathlib import Path

from program import EXAMPLE, ROOT
from synthetic_protobuf import message
from synthetic_pte import split_program
from synthetic_runs import Ascend, ascend_view, data_parallel


def ascend_database():
    database = sqlite3.connect(":memory:")
    database.executescript("""
        PRAGMA page_size = 512;
        CREATE TABLE STRING_IDS (id, value); INSERT INTO STRING_IDS VALUES (1, 'Add'), (2, 'AI_CORE');
        CREATE TABLE TASK (startNs, endNs, deviceId, connectionId, globalTaskId, taskType, streamId);
        INSERT INTO TASK VALUES (10, 20, 0, 1, 1, 2, 2);
        CREATE TABLE COMPUTE_TASK_INFO (name, globalTaskId, taskType, opType);
        INSERT INTO COMPUTE_TASK_INFO VALUES (1, 1, 2, 1);
        CREATE TABLE CANN_API (startNs, endNs, type, globalTid, connectionId, name);
        INSERT INTO CANN_API VALUES (1, 5, 1, 7, 1, 1);""")
    return database.serialize()


def archive(name, content):
    packed, member = io.BytesIO(), tarfile.TarInfo(name)
    member.size = len(content)
    with tarfile.open(fileobj=packed, mode="w") as file:
        file.addfile(member, io.BytesIO(content))
    return packed.getvalue()[:4096]


def seeds():
    """For each reader, a file's name and content."""

    def example(pattern):
        path = next((ROOT / "examples").glob(pattern))
        return path.name, path.read_bytes()

    rank = data_parallel(lambda *_: 100, steps=2)[0].memory(5, 8, 8, 64)
    trace = json.dumps({**rank.header, "traceEvents": rank.events}).encode()
    with tempfile.TemporaryDirectory() as folder:
        Ascend().all_reduce(100, "HCCS", 20, 1).write(Path(folder))
        links = next(Path(folder).rglob("communication.json")).read_bytes()
    node = message((1, b"x"), (2, b"y"), (3, b"relu"), (4, b"Relu"))
    span = message((1, 0), (2, 0), (3, message((1, b"op"), (2, 0), (3, 10), (4, 20), (5, 1), (6, 1))))
    return {
        "pytorch": ("trace.json", trace),
        "gzip": ("trace.json.gz", gzip.compress(gzip.decompress(EXAMPLE.read_bytes())[:20_000])),
        "archive": ("run.tar", archive("trace.json", trace[:3000])),
        "paddle-json": example("paddle/*.json"),
        "paddle-protobuf": ("a.paddle_trace.pb", message((1, b"1.0.2"), (2, 0), (3, message((1, 1), (2, span))))),
        "precision": example("precision/fp16/*"),
        "ascend-trace": (
            "trace_view.json",
            json.dumps(
                ascend_view(
                    ("Ascend Hardware", "Stream 2", "Add", 10, 5, {"Task Type": "AI_CORE", "Task Id": 1}),
                    ("Communication", "Group g Communication", "hcom_allReduce__909_0_1", 20, 9, {"count": 4}),
                    ("Python", "1", "aten::add", 1, 5, {}),
                    clock=[(0, 1800)],
                )
            ).encode(),
        ),
        "ascend-table": example("ascend/*/*/kernel_details.csv"),
        "ascend-links": ("communication.json", links),
        "ascend-database": ("ascend_pytorch_profiler_0.db", ascend_database()),
        "ttnn-table": example("tenstorrent/*.csv"),
        "ttnn-database": example("tenstorrent/db.sqlite"),
        "ttnn-traffic": example("tenstorrent/*.npeviz"),
        "ttnn-cluster": example("tenstorrent/*.yaml"),
        "qnn-graph": example("qualcomm/*_net.json"),
        "qnn-optrace": example("qualcomm/*_optrace.json"),
        "pte": ("model.pte", split_program([bytes(range(32))] * 2)),
        "onnx": (
            "model.onnx",
            message((1, 8), (2, b"synthetic"), (7, message((1, node), (2, b"g"))), (8, message((2, 17)))),
        ),
    }


if __name__ == "__main__":
    for reader, (file_name, seed) in seeds().items():
        Path(sys.argv[1], reader).mkdir(parents=True, exist_ok=True)
        Path(sys.argv[1], reader, "seed").write_bytes(seed)
        Path(sys.argv[1], reader + ".name").write_text(file_name)
