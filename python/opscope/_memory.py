"""Recording the history of PyTorch's allocator. PyTorch is imported only on use."""

import contextlib
import itertools
import os
import pickle
import warnings
from pathlib import Path
from typing import Any, Callable, Iterator, Optional

from ._program import AnyPath, OpscopeError, OpscopeWarning
from ._recording import _rank


def _backend() -> tuple[Any, Optional[Callable[[Any], None]]]:
    """The accelerator's `memory` module, and the function that has it report a request that it refuses."""
    import torch

    for name in ("cuda", "xpu", "npu", "musa"):
        device = getattr(torch, name, None)
        if device is not None and device.is_available() and hasattr(device.memory, "_record_memory_history"):
            return device.memory, getattr(torch._C, f"_{name}_attach_out_of_memory_observer", None)
    raise OpscopeError("record_memory needs an accelerator, and PyTorch finds none; on the CPU, use opscope.profile")


def _keep_earlier(path: Path) -> None:
    """It moves to a hidden folder, which opscope passes over."""
    places = (path.parent / ".earlier" / str(number) / path.name for number in itertools.count(1))
    kept = next(place for place in places if not place.exists())
    kept.parent.mkdir(parents=True, exist_ok=True)
    path.rename(kept)
    warnings.warn(f"{path}: the earlier recording was moved to {kept}", OpscopeWarning)


class _SnapshotWriter:
    def __init__(self, folder: Path, memory: Any) -> None:
        self._folder = folder
        self._memory = memory
        self._path: Optional[Path] = None
        self._rank = _rank()
        self.is_open = True

    def write(self) -> None:
        """A failure only warns, so that it cannot hide the job's own error."""
        try:
            if self._path is None:
                # The process group may have been made, or destroyed, since recording began.
                path = self._folder / f"rank{max(self._rank, _rank())}.pickle"
                if path.exists():
                    _keep_earlier(path)
                self._path = path
            partial = self._path.with_name(f".{self._path.name}.{os.getpid()}")
            with open(partial, "wb") as file:
                pickle.dump(self._memory._snapshot(), file, protocol=4)
            partial.replace(self._path)
        except (OSError, RuntimeError) as error:
            warnings.warn(f"{self._folder}: the memory snapshot was not written: {error}", OpscopeWarning)

    def on_out_of_memory(self, *figures: int) -> None:
        # PyTorch cannot detach an observer.
        if self.is_open:
            self.write()


@contextlib.contextmanager
def record_memory(folder: AnyPath, max_entries: int = 200_000, **options: Any) -> Iterator[None]:
    """Record each allocation with its stack, and write `folder/rank<N>.pickle` on running out of memory and on exit.

    Build the model inside it, so that its parameters have stacks too. The history keeps the latest `max_entries`
    entries. `options` go to PyTorch's `_record_memory_history`. An earlier snapshot moves to `.earlier/<number>`.
    """
    if max_entries < 1:
        raise ValueError(f"max_entries must be at least 1, not {max_entries}")
    memory, attach_observer = _backend()
    Path(folder).mkdir(parents=True, exist_ok=True)
    writer = _SnapshotWriter(Path(folder).resolve(), memory)
    # C++ frames name only operators, and resolving them can take minutes.
    memory._record_memory_history(**{"stacks": "python", "max_entries": max_entries, **options})
    try:
        # A launcher may kill this process as soon as another rank fails, so the snapshot cannot wait for the exit.
        if attach_observer is not None:
            attach_observer(writer.on_out_of_memory)
        yield
    finally:
        writer.is_open = False
        writer.write()
        memory._record_memory_history(enabled=None)
