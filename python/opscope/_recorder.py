"""Writes a [PRECISION] line for each output of each PyTorch operator."""

import math
from typing import Any, Iterator, Mapping, Optional, Sequence, TextIO

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from ._module_names import ModuleNames
from ._projections import norm_and_projections

_DTYPES = {
    "torch.float64": "fp64",
    "torch.float32": "fp32",
    "torch.float16": "fp16",
    "torch.bfloat16": "bf16",
    "torch.float8_e4m3fn": "fp8_e4m3",
    "torch.float8_e5m2": "fp8_e5m2",
    "torch.float8_e4m3fnuz": "fp8_e4m3fnuz",
    "torch.float8_e5m2fnuz": "fp8_e5m2fnuz",
}
# These compute nothing, and some return memory that nothing has written yet.
_WITHOUT_VALUES = ("empty", "new_empty", "resize", "set_", "_unsafe_view", "lift_fresh", "detach", "record_stream")


def _tensors_in(value: Any) -> Iterator[Any]:
    if isinstance(value, (list, tuple)):
        for item in value:
            yield from _tensors_in(item)
    elif type(value) in (torch.Tensor, torch.nn.Parameter) and str(value.dtype) in _DTYPES:
        if value.layout == torch.strided and not value.is_meta and not value.is_nested and value.numel() > 0:
            yield value


def _written_arguments(op: Any, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> list[Any]:
    return [
        arguments[place] if place < len(arguments) else keywords.get(parameter.name)
        for place, parameter in enumerate(op._schema.arguments)
        if parameter.alias_info is not None and parameter.alias_info.is_write
    ]


def precision_line(op: str, name: str, tensor: Any) -> str:
    values = tensor.detach() if tensor.dtype == torch.float64 else tensor.detach().float()
    low, high, mean = torch.stack([*torch.aminmax(values), values.mean()]).tolist()
    tag = counts = ""
    if not (math.isfinite(low) and math.isfinite(high)):
        tag, counts = " [ERROR]", f"num_nan={int(values.isnan().sum())}, num_inf={int(values.isinf().sum())}, "
    norm, *projections = (f"{figure:.8e}" for figure in norm_and_projections(tensor))
    device = str(tensor.device).replace("cuda", "gpu")
    return (
        f"[PRECISION]{tag} in [device={device}, op={op}, tensor={name}, dtype={_DTYPES[str(tensor.dtype)]}], "
        f"numel={values.numel()}, {counts}num_zero={values.numel() - int(values.count_nonzero())}, "
        f"max={high:e}, min={low:e}, mean={mean:e}, norm={norm}, projections=[{';'.join(projections)}]\n"
    )


class Recorder(TorchDispatchMode):  # type: ignore[misc]
    def __init__(self, log: TextIO, names: ModuleNames) -> None:
        super().__init__()
        self._log = log
        self._names = names

    def __torch_dispatch__(
        self, op: Any, types: Any, arguments: Sequence[Any] = (), keywords: Optional[Mapping[str, Any]] = None
    ) -> Any:
        result = op(*arguments, **(keywords or {}))
        op_name = op.overloadpacket.__name__
        # A collective returns before its result is there.
        if op.is_view or op_name.startswith(_WITHOUT_VALUES) or "c10d" in op.namespace:
            return result
        outputs = _written_arguments(op, arguments, keywords or {}) if result is None else result
        for tensor in _tensors_in(outputs):
            self._log.write(precision_line(op_name, self._names.current(), tensor))
        return result
