"""Writes the traces of PyTorch's profiler, with modules under their own paths and each file marked by its origin."""

import functools
import gc
import gzip
import json
import os
import re
import site
import sys
import sysconfig
import tempfile
import time
from pathlib import Path
from typing import Any, Optional

import torch

_MODULE = re.compile(rb'"name": ?"(nn\.Module: [^"]*)"(.*?"args": ?\{)', re.DOTALL)
_FRAME = re.compile(rb'("name": ?")([^"<>/][^"<>]*\.py)(?=\(\d+\): )')
_EVENT_START = re.compile(rb'\{\s*"ph"')
_PIECE_BYTES = 1 << 22


def _called_modules(profiler: Any) -> dict[str, Any]:
    """By PyTorch's name for each, such as `nn.Module: Linear_8`, in the order of their first calls."""
    addresses: dict[str, int] = {}
    pending = list(reversed(profiler.profiler.kineto_results.experimental_event_tree()))
    while pending:
        event = pending.pop()
        module = getattr(event.extra_fields, "module", None)
        if module is not None:
            addresses.setdefault(event.name, module.self_ptr)
        pending.extend(reversed(event.children))
    # Asking for the type of an object never runs its code, as isinstance may.
    alive = {id(one): one for one in gc.get_objects() if issubclass(type(one), torch.nn.Module)} if addresses else {}
    return {name: alive[address] for name, address in addresses.items() if address in alive}


def _module_paths(profiler: Any) -> dict[str, str]:
    """Paths start at the outermost module that holds the one called. Those of a second model start with its class."""
    called = _called_modules(profiler)
    held = {id(inner) for module in called.values() for inner in module.modules() if inner is not module}
    paths: dict[int, str] = {}
    for name, root in called.items():
        if id(root) in held:
            continue
        own = type(root).__name__ if type(root).__name__ not in paths.values() else name.partition(" ")[2]
        inner = dict(root.named_modules())
        prefix = own + "." if inner.keys() & paths.values() else ""
        for path, module in inner.items():
            paths.setdefault(id(module), prefix + path if path else own)
    return {name: paths[id(module)] for name, module in called.items() if id(module) in paths}


@functools.cache
def _origin_mark(file: bytes) -> bytes:
    """PyTorch cuts the folders of sys.path off a file's name, after which a package looks like the user's own code."""
    if file.startswith(b"torch/") or os.path.isabs(file):
        return b""
    installed = [*site.getsitepackages(), site.getusersitepackages()]
    for folder in [os.path.abspath(one) for one in [*sys.path, *installed]]:
        if os.path.exists(os.path.join(os.fsencode(folder), file)):
            if folder in installed or os.path.basename(folder) in ("site-packages", "dist-packages"):
                return b"site-packages/"
            is_ours = folder == str(Path(__file__).parents[1]) and file.startswith(b"opscope/")
            return b"" if is_ours or folder.startswith(sysconfig.get_path("stdlib")) else b"./"
    return b""


def _renamed(events: bytes, paths: dict[str, str]) -> bytes:
    def with_path(match: "re.Match[bytes]") -> bytes:
        path = paths.get(match[1].decode(errors="replace"))
        if path is None:
            return match[0]
        name, argument = json.dumps(f"nn.Module: {path}").encode(), json.dumps(path).encode()
        return b'"name": %s%s"Module path": %s, ' % (name, match[2], argument)

    return _FRAME.sub(lambda match: match[1] + _origin_mark(match[2]) + match[2], _MODULE.sub(with_path, events))


def _write_trace(profiler: Any, target: Path) -> None:
    paths = _module_paths(profiler)
    with tempfile.TemporaryDirectory(prefix=".", dir=target.parent) as scratch:
        plain, packed = Path(scratch, "trace.json"), Path(scratch, "trace.json.gz")
        profiler.export_chrome_trace(str(plain))
        with open(plain, "rb") as source, gzip.open(packed, "wb", compresslevel=3) as out:
            rest = b""
            while piece := source.read(_PIECE_BYTES):
                text = rest + piece
                cut = max((match.start() for match in _EVENT_START.finditer(text)), default=0)
                out.write(_renamed(text[:cut], paths))
                rest = text[cut:]
            out.write(_renamed(rest, paths))
        packed.replace(target)


class TraceWriter:
    """With `has_warm_up`, the first window is kept only until a better one is written."""

    def __init__(self, folder: Path, worker: str, has_warm_up: bool) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder.resolve()
        self._worker = worker
        self._awaits_warm_up = has_warm_up
        self._warm_up: Optional[Path] = None

    def write(self, profiler: Any) -> None:
        target = self._folder / f"{self._worker}.{time.time_ns()}.pt.trace.json.gz"
        _write_trace(profiler, target)
        if self._awaits_warm_up:
            self._awaits_warm_up, self._warm_up = False, target
        elif self._warm_up is not None:
            # After one call of step(), the only step that ran may lie before it or after it.
            is_only_step = profiler.step_num == 1 and self._warm_up.stat().st_size > target.stat().st_size
            (target if is_only_step else self._warm_up).unlink()
            self._warm_up = None
