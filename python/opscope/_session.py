"""A child process that holds runs between questions. src/cli/session_command.h describes what it sends."""

import json
import os
import select
import signal
import struct
import subprocess
import sys
import threading
import weakref
from dataclasses import dataclass, field
from typing import Any, Callable, Optional, Sequence

from ._columns import Column, Columns
from ._program import OpscopeError, find_program

_HEAD = struct.Struct("=cQ")
_SECONDS_TO_CANCEL = 2


@dataclass
class Answer:
    status: int = 0
    output: bytes = b""
    messages: str = ""
    tables: dict[str, Columns] = field(default_factory=dict)
    report: Optional[dict[str, Any]] = None


def _shows_progress() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


def _stop(process: "subprocess.Popen[bytes]", owner: int) -> None:
    if os.getpid() == owner:
        process.kill()
        process.wait()
    for pipe in (process.stdin, process.stdout):
        if pipe is not None:
            pipe.close()


class Session:
    """The process starts with the first question, and anew after `close`."""

    def __init__(self) -> None:
        self._process: Optional["subprocess.Popen[bytes]"] = None
        self._end: Callable[[], object] = lambda: None
        self._owner = os.getpid()
        self._lock = threading.RLock()
        self._is_within_frame = False

    def close(self) -> None:
        self._process = None
        self._end()

    def ask(self, arguments: Sequence[str], until_output: bool = False, for_pandas: bool = False) -> Answer:
        """With `until_output`, the command runs on after its first output."""
        if self._owner != os.getpid():
            self._owner, self._lock = os.getpid(), threading.RLock()
            self.close()
        with self._lock:
            process = self._process if self._process and self._process.poll() is None else self._start()
            assert process.stdin is not None
            try:
                process.stdin.write(
                    json.dumps(list(arguments), ensure_ascii=False).encode(errors="surrogateescape") + b"\n"
                )
                return self._answer(process, until_output, for_pandas)
            except KeyboardInterrupt:
                self._cancel(process)
                raise
            except (EOFError, BrokenPipeError):
                status = process.wait()
                self.close()
                raise OpscopeError(f"opscope ended with status {status}") from None
            except BaseException:
                self.close()
                raise

    def _start(self) -> "subprocess.Popen[bytes]":
        self.close()
        arguments = [find_program(), "session", *["--progress"] * _shows_progress()]
        try:
            # In a session of its own, so that a terminal's Ctrl-C between two questions does not reach it.
            self._process = subprocess.Popen(
                arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0, start_new_session=True
            )
        except OSError as error:
            raise OpscopeError(f"cannot run {arguments[0]}: {error.strerror}") from error
        self._end = weakref.finalize(self, _stop, self._process, self._owner)
        return self._process

    def _cancel(self, process: "subprocess.Popen[bytes]") -> None:
        """Keeps the runs if the process stops its work soon, and else ends it."""
        has_stopped = False
        try:
            if not self._is_within_frame:
                process.send_signal(signal.SIGINT)
                while not has_stopped and select.select([process.stdout], [], [], _SECONDS_TO_CANCEL)[0]:
                    has_stopped = self._frame(process)[0] == b"x"
        except EOFError:
            pass
        finally:
            if not has_stopped:
                self.close()

    def _frame(self, process: "subprocess.Popen[bytes]") -> tuple[bytes, bytearray]:
        def read(size: int) -> bytearray:
            data = bytearray(size)
            rest = memoryview(data)
            while rest:
                count = process.stdout.readinto(rest)  # type: ignore[union-attr]
                if not count:
                    raise EOFError
                rest = rest[count:]
            return data

        select.select([process.stdout], [], [])
        self._is_within_frame = True
        kind, size = _HEAD.unpack(read(_HEAD.size))
        data = read(size)
        self._is_within_frame = False
        return kind, data

    def _answer(self, process: "subprocess.Popen[bytes]", until_output: bool, for_pandas: bool) -> Answer:
        answer = Answer()
        table = Columns([])
        while True:
            kind, data = self._frame(process)
            if kind == b"x":
                answer.status = int(data)
                return answer
            if kind == b"o":
                answer.output += data
                if until_output:
                    return answer
            elif kind == b"e" and data.startswith(b"\r"):
                print(data.decode().replace("\x1b[K", " " * 60 + "\r"), end="", file=sys.stderr, flush=True)
            elif kind == b"e":
                answer.messages += data.decode(errors="replace")
            elif kind == b"t":
                head = json.loads(data)
                table = answer.tables[head["name"]] = Columns(head["columns"], for_pandas)
            elif kind == b"i":
                table.add(Column(data, self._frame(process)[1], self._frame(process)[1]))
            elif kind == b"r":
                answer.report = json.loads(data)
