#!/usr/bin/env python3
"""Print the page of views: scripts/list_views.py build/release/opscope > docs/reference/views.md"""

import json
import os
import re
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path
from typing import Any

EXAMPLES = Path(__file__).resolve().parent.parent / "examples"
# A source, its example, and which of its files opscope has seen only as synthetic ones.
SOURCES = [
    ("[PyTorch](../sources/pytorch.md) on GPUs", "gpu-training/before", ""),
    ("PyTorch on a CPU", "pytorch-cpu", ""),
    ("[Inference servers](serving.md)", "serving", "ATOM, and graph captures on NVIDIA"),
    ("[Memory snapshots](memory.md)", "out-of-memory", ""),
    ("[Flight recorder](hang.md)", "hang", ""),
    ("[Nsight](../sources/nsight.md)", "nsight", ""),
    ("[rocprof](../sources/rocprof.md)", "rocprof", ""),
    ("[XPlane](../sources/xplane.md)", "xplane", "TPUs"),
    ("[Paddle](../sources/paddle.md)", "paddle", "All"),
    ("[Precision logs](numerics.md)", "precision/fp16", "Paddle's"),
    ("[Ascend](../sources/ascend.md)", "ascend", ""),
    ("[Tenstorrent](../sources/tenstorrent.md)", "tenstorrent", "Memory reports"),
    ("[Qualcomm](../sources/qualcomm.md)", "qualcomm", "Capture from a device"),
    ("ONNX Runtime", "onnx-runtime", ""),
]


def main() -> None:
    command = [sys.argv[1], "open", *(str(EXAMPLES / one[1]) for one in SOURCES), "--no-browser", "--port=0"]
    with tempfile.TemporaryDirectory() as data, subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env={**os.environ, "XDG_DATA_HOME": data}
    ) as server:
        try:
            address = next(found[0] for line in server.stdout or [] if (found := re.search(r"http:\S+", line)))

            def get(route: str) -> Any:
                return json.load(urllib.request.urlopen(address.replace("?", f"api/v1/{route}?")))

            views = get("views")["views"]
            offered = [get(f"runs/{run['id']}")["views"] for run in get("runs")["runs"]]
        finally:
            server.terminate()

    print(
        "# Views and sources\n\nEach view is a command and a page of the workbench. "
        "`scripts/list_views.py` writes this page."
    )
    question = ""
    for view in views:
        if view["question"] != question:
            question = view["question"]
            print(f"\n## {question}\n")
        print(f"- `{view['name']}`: {view['description']}")
    everywhere = [view["name"] for view in views if all(one[view["name"]]["available"] for one in offered)]
    print(f"""
## What works where

These are the views that have data in each [example](../../examples/README.md), besides {", ".join(everywhere)}.
A recording with more in it, such as stacks, shapes or memory, has more views.

| Source | Views | Tried only on synthetic files or stand-ins |
|---|---|---|""")
    for (title, _, untried), available in zip(SOURCES, offered):
        names = [name for name, one in available.items() if one["available"] and name not in everywhere]
        print(f"| {title} | {', '.join(names)} | {untried} |")


if __name__ == "__main__":
    main()
