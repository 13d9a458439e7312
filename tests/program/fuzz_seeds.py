"""Writes a folder of seeds for each reader, and beside it NAME.name with the file name that the reader expects."""

import gzip
import io
import json
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from program import EXAMPLE, OPSCOPE, ROOT
from synthetic_pte import context_binary, split_program
from synthetic_runs import Ascend, ascend_view, data_parallel

VIEWER_TEXT = b"""Log File Created: synthetic
qnn-net-run v2
Execute Stats (Overall):
Execute Stat 1:
NetRun : 600 us
    conv:OpId_21 (cycles) : 500 cycles
"""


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
        subprocess.run([sys.executable, "-B", ROOT / "bench/synthetic.py", folder, "40"], check=True)
        small = {file.name: (file.name, file.read_bytes()) for file in Path(folder).iterdir() if file.is_file()}
        Path(folder, "whole.json").write_bytes(trace)
        subprocess.run([OPSCOPE, "export", "whole.json", "-o", "out.json"], cwd=folder, check=True, capture_output=True)
        exported = Path(folder, "out.json").read_bytes()
    return {
        "pytorch": ("trace.json", trace),
        "gzip": ("trace.json.gz", gzip.compress(gzip.decompress(EXAMPLE.read_bytes())[:20_000])),
        "archive": ("run.tar", archive("trace.json", trace[:3000])),
        "paddle-json": example("paddle/*.json"),
        "paddle-protobuf": small["run.paddle_trace.pb"],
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
        "ascend-database": small["ascend_pytorch_profiler_0.db"],
        "ttnn-table": example("tenstorrent/*.csv"),
        "ttnn-database": example("tenstorrent/db.sqlite"),
        "ttnn-traffic": example("tenstorrent/*.npeviz"),
        "ttnn-cluster": example("tenstorrent/*.yaml"),
        "qnn-graph": example("qualcomm/*_net.json"),
        "qnn-optrace": example("qualcomm/*_optrace.json"),
        "pte": ("model.pte", split_program([bytes(range(32))] * 2)),
        "onnx": small["model.onnx"],
        "ttnn-zones": small["profile_log_device.csv"],
        "qnn-summary": small["qnn_htp_analysis_summary.json"],
        "qnn-viewer-table": small["profile_viewer.csv"],
        "qnn-viewer-text": ("profile.txt", VIEWER_TEXT),
        "qnn-context": ("context.bin", context_binary()),
        "exported": ("exported.json", exported),
    }


if __name__ == "__main__":
    for reader, (file_name, seed) in seeds().items():
        Path(sys.argv[1], reader).mkdir(parents=True, exist_ok=True)
        Path(sys.argv[1], reader, "seed").write_bytes(seed)
        Path(sys.argv[1], reader + ".name").write_text(file_name)
