"""fuzz_seeds.py TESTS OUT: writes a folder of seeds for each parser.

They are the examples, the benchmarks' synthetic files, and the fixtures of the C++ tests that are built in TESTS.
A seed is a bundle of files: see tests/fuzz/bundle.h.
"""

import gzip
import hashlib
import io
import os
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

from program import ROOT, synthetic_trace
from synthetic_dumps import call, dump, training
from synthetic_edge import etdump, ge_dump, onnx_runtime_profile, split_inference
from synthetic_pte import context_binary, split_program, wrapped
from test_tenstorrent_traffic import noc_trace

LARGEST_SEED = 64_000

# The source whose files each test program writes.
SOURCES = {
    "tests_readers_chrome": "pytorch",
    "tests_readers_pytorch": "pytorch",
    "tests_views_time": "pytorch",
    "tests_views_numerics": "precision",
    "tests_readers_paddle": "paddle",
    "tests_readers_ascend": "ascend",
    "tests_readers_tenstorrent": "ttnn",
    "tests_readers_qnn": "qnn",
    "tests_export": "exported",
}
SYNTHETIC = {
    "pytorch": ["trace.json"],
    "paddle": ["run.paddle_trace.json", "run.paddle_trace.pb"],
    "ascend": ["communication.json", "ascend_pytorch_profiler_0.db"],
    "ttnn": ["profile_log_device.csv"],
    "qnn": ["qnn_htp_analysis_summary.json", "profile_viewer.csv", "profile_viewer.txt"],
    "onnx": ["model.onnx"],
    "exported": ["exported.json"],
    "nsight-database": ["run.sqlite"],
    "nsight-text": ["ncu.csv"],
    "rocprof-database": ["run_results.db", "run.rpd"],
    "rocprof-json": ["run_results.json"],
    "rocprof-text": ["rocprof-csv"],
    "xplane-protobuf": ["run.xplane.pb"],
    "xplane-json": ["run.trace.json"],
}
EXAMPLES = {"paddle": "paddle/*", "precision": "precision/*", "ascend": "ascend/*0_*", "ttnn": "tenstorrent/*"}


def files_in(path):
    if path.is_file():
        return {path.name: path.read_bytes()}
    return {str(file.relative_to(path)): file.read_bytes() for file in sorted(path.rglob("*")) if file.is_file()}


def parser_of(source, files):
    """A source's binary, JSON and line-by-line formats have parsers of their own."""
    if source not in ("paddle", "ascend", "ttnn", "qnn"):
        return source
    if any(content.startswith(b"SQLite") for content in files.values()):
        return f"{source}-database"
    if all(content.lstrip()[:1] in b"{[" or name.endswith(".yaml") for name, content in files.items()):
        return f"{source}-json"
    return "paddle-protobuf" if source == "paddle" else f"{source}-text"


def packings():
    trace = synthetic_trace().encode()
    tar, zipped, member = io.BytesIO(), io.BytesIO(), tarfile.TarInfo("run/trace.json")
    member.size = len(trace)
    with tarfile.open(fileobj=tar, mode="w") as file:
        file.addfile(member, io.BytesIO(trace))
    with zipfile.ZipFile(zipped, "w") as file:
        file.writestr(zipfile.ZipInfo("run/trace.json.gz"), gzip.compress(trace, mtime=0))
    return {
        "run.tar": tar.getvalue()[:3072],
        "run.zip": zipped.getvalue(),
        "trace.json.gz": gzip.compress(trace[:99], mtime=0) + gzip.compress(trace[99:], 0, mtime=0),
        "trace.json.zst": subprocess.run(["zstd", "-c"], input=trace, capture_output=True, check=True).stdout,
        "trace.json": trace.decode().encode("utf-16"),
        ".opscope-sync/record": b"opscope sync 2\nhost\0/runs/a\0\0/runs\0a\0complete\0" b"12 34.5 a/trace.json\0",
    }


def seeds(tests):
    """Yields a source and the files of one seed."""
    yield from (("packing", {name: content}) for name, content in packings().items())
    yield "flatbuffers", {"model.pte": split_program([wrapped(context_binary()), bytes(range(32))])}
    memory = training(steps=2, layers=1)
    memory.refuse(1 << 30, 0)
    yield from (("snapshot", {"rank0.pickle": memory.pickled(20, protocol)}) for protocol in (2, 4))
    calls = [call("all_reduce", 1), call("recv 0<-1", 1, "completed", "1"), call("broadcast", 2, "waiting")]
    for as_json in (False, True):
        dumps = [dump(calls[: 3 - rank], {"0": range(3), "1": [0, 1]}, as_json=as_json) for rank in range(2)]
        yield "flight-recorder", {f"trace_{rank}": content for rank, content in enumerate(dumps)}
    yield "flatbuffers", {"context.bin": context_binary()}
    yield "flatbuffers", {"run.etdp": etdump([split_inference()])}
    nodes = [("a", "Conv", "QNN", 7), ("b", "Erf", "CPU", 3)]
    yield "onnxruntime", {"profile.json": onnx_runtime_profile(nodes).encode()}
    yield "ge-graph", {"ge_proto_1_Build.txt": ge_dump([("a", "MatMul"), ("b", "Add", "a")]).encode()}
    yield "ttnn", {"noc_trace_dev0_ID1.json": noc_trace().encode()}
    for source, pattern in {**EXAMPLES, "qnn": "qualcomm"}.items():
        yield from ((source, files_in(path)) for path in (ROOT / "examples").glob(pattern))
    for stored in (ROOT / "tests/program/stored").iterdir():
        yield "exported", {"trace.json": gzip.decompress(stored.read_bytes())}
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, "-B", ROOT / "bench/synthetic.py", folder, "40"], check=True)
        yield from ((source, files_in(Path(folder, name))) for source, names in SYNTHETIC.items() for name in names)
    for program, source in SOURCES.items():
        with tempfile.TemporaryDirectory() as folder:
            environment = {**os.environ, "TMPDIR": folder, "KEEP_FIXTURES": "1", "RC_PARAMS": "max_success=10"}
            subprocess.run([tests / program], env=environment, check=True, stdout=subprocess.DEVNULL)
            yield from ((source, files_in(path)) for path in Path(folder).iterdir())


if __name__ == "__main__":
    for seed_source, seed_files in seeds(Path(sys.argv[1])):
        bundle = b"".join(b"\n@@FILE %s\n%s" % (os.fsencode(name), content) for name, content in seed_files.items())
        if 0 < len(bundle) <= LARGEST_SEED:
            out = Path(sys.argv[2], parser_of(seed_source, seed_files))
            out.mkdir(parents=True, exist_ok=True)
            (out / hashlib.sha1(bundle).hexdigest()).write_bytes(bundle)
