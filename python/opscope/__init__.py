"""Record PyTorch models for opscope, and read its answers as tables."""

from ._memory import record_memory
from ._program import OpscopeError, OpscopeWarning
from ._qualcomm import DrawGraph, generate_optrace
from ._recording import profile, record_numerics
from ._report import Report
from ._runs import Run, compare_accuracy, load

__all__ = [
    "DrawGraph",
    "OpscopeError",
    "OpscopeWarning",
    "Report",
    "Run",
    "compare_accuracy",
    "generate_optrace",
    "load",
    "profile",
    "record_memory",
    "record_numerics",
]
