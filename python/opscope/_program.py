"""Finds and runs the opscope program."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Container, Mapping, Sequence, Union

AnyPath = Union[str, "os.PathLike[str]"]

GATE_TRIPPED = 1
_IN_WHEEL = str(Path(__file__).resolve().parent / "_bundle/bin/opscope")


class OpscopeError(RuntimeError):
    """The program is missing, or refused its input."""


class OpscopeWarning(UserWarning):
    """Something in the input was repaired or left out."""


def find_program() -> str:
    in_checkout = Path(__file__).resolve().parent.parent.parent / "build/release/opscope"
    program = (os.environ.get("OPSCOPE") or shutil.which(_IN_WHEEL) or shutil.which("opscope")
               or shutil.which(str(in_checkout)))
    if not program:
        raise OpscopeError("the opscope program is not on PATH; put it there, or set OPSCOPE to its path")
    return program


def main() -> None:
    """The `opscope` command of a wheel."""
    os.execv(_IN_WHEEL, ["opscope", *sys.argv[1:]])


def as_flags(options: Mapping[str, object], repeated: Container[str] = ()) -> list[str]:
    """`loss_scale=8` is `--loss-scale=8`. True is a bare flag, None and False are left out, and lists take commas.

    The options named in `repeated` are given once for each item of a list.
    """
    flags = []
    for name, value in options.items():
        flag = "--" + name.replace("_", "-")
        if value is True:
            flags.append(flag)
        elif isinstance(value, (list, tuple)) and name in repeated:
            flags += [f"{flag}={item}" for item in value]
        elif isinstance(value, (list, tuple, range)):
            flags.append(f"{flag}={','.join(map(str, value))}")
        elif value is not None and value is not False:
            flags.append(f"{flag}={value}")
    return flags


def run_program(command: str, operands: Sequence[str], options: Mapping[str, object]) -> tuple[str, str, bool]:
    """Return its output, its messages, and whether a gate tripped."""
    arguments = [find_program(), *command.split(), *as_flags(options), *operands]
    try:
        result = subprocess.run(
            arguments, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", errors="replace"
        )
    except OSError as error:
        raise OpscopeError(f"cannot run {arguments[0]}: {error.strerror}") from error
    if result.returncode not in (0, GATE_TRIPPED):
        raise OpscopeError(result.stderr.strip() or f"opscope ended with status {result.returncode}")
    return result.stdout, result.stderr, result.returncode == GATE_TRIPPED
