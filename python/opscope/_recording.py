"""Recording a PyTorch model. PyTorch is imported only here, and only on use."""

import contextlib
import itertools
import os
import warnings
from pathlib import Path
from typing import Any, Iterator, Optional, TextIO

from ._program import AnyPath, OpscopeWarning


def _rank() -> int:
    import torch.distributed

    if torch.distributed.is_available() and torch.distributed.is_initialized():
        return int(torch.distributed.get_rank())
    return int(os.environ.get("RANK", "0"))


@contextlib.contextmanager
def profile(folder: AnyPath, steps: Optional[int] = 6, **options: Any) -> Iterator[Any]:
    """`torch.profiler.profile` with all that opscope's views need, writing a trace into `folder`.

    Call `step()` on the profiler after each step. The first step is warm-up, and the trace holds the next `steps`, or
    with None all the rest. Where there is no second step, it holds the first. `options` go to `torch.profiler.profile`
    and win over ours.
    """
    import torch.profiler

    from ._traces import TraceWriter

    if steps is not None and steps < 1:
        raise ValueError(f"steps must be at least 1, or None, not {steps}")
    # Only our own writer can keep the first step in reserve.
    has_warm_up = not {"schedule", "on_trace_ready"} & options.keys()

    def schedule(step: int) -> Any:
        action = torch.profiler.ProfilerAction
        if steps is not None and step > steps:
            return action.NONE
        return action.RECORD_AND_SAVE if step == steps or (step == 0 and has_warm_up) else action.RECORD

    # Dropping the warm-up's events is the point of the second window.
    warnings.filterwarnings("ignore", ".*Profiler clears events at the end of each cycle")
    writer = TraceWriter(Path(folder), f"rank{_rank()}", has_warm_up)
    defaults = {
        "activities": torch.profiler.supported_activities(),
        "schedule": schedule,
        "on_trace_ready": writer.write,
        "record_shapes": True,
        "profile_memory": True,
        "with_stack": True,
        "with_flops": True,
    }
    with torch.profiler.profile(**{**defaults, **options}) as profiler:
        yield profiler


def _start_log(path: Path) -> TextIO:
    """An earlier log moves to a hidden folder, which opscope passes over when it reads the recording."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.exists():
        places = (path.parent / ".earlier" / str(number) / path.name for number in itertools.count(1))
        kept = next(place for place in places if not place.exists())
        kept.parent.mkdir(parents=True, exist_ok=True)
        path.rename(kept)
        warnings.warn(f"{path}: the earlier recording was moved to {kept}", OpscopeWarning, stacklevel=4)
    # Line by line, because the runs that are worth recording tend to die.
    return open(path, "x", buffering=1, encoding="utf-8")


@contextlib.contextmanager
def record_numerics(folder: AnyPath, model: Any = None) -> Iterator[None]:
    """Write a [PRECISION] line for each floating-point output of each operator to `folder/worker_<rank>`.

    A module is named by its path within the outermost module that is called, or within `model` if that is given.
    An earlier recording in that folder moves to `folder/.earlier/<number>`.
    """
    from ._module_names import ModuleNames
    from ._recorder import Recorder

    with _start_log(Path(folder, f"worker_{_rank()}")) as log:
        names = ModuleNames(model)
        with names.tracking(), Recorder(log, names):
            yield
