"""Runs, as the program holds them."""

import html
import os
import warnings
from typing import Any, Mapping, Optional, Sequence, Union

from ._columns import Row, installed_frames
from ._program import GATE_TRIPPED, AnyPath, OpscopeError, OpscopeWarning, as_flags, run_program
from ._report import Report
from ._session import Answer, Session
from ._views import REPEATED_OPTIONS, Views


def _stamps(path: str) -> list[tuple[str, int, int]]:
    files = [os.path.join(folder, name) for folder, _, names in os.walk(path) for name in names] or [path]
    states = ((file, os.stat(file)) for file in files if os.path.exists(file))
    return sorted((file, state.st_size, state.st_mtime_ns) for file, state in states)


class Address(str):
    """The workbench's address, token included."""

    def _repr_html_(self) -> str:
        return f'<a href="{html.escape(self)}" target="_blank">Open the workbench</a>'


class Run(Views):
    """A file, folder or archive of profiles. A child process holds it from the first question until `close`."""

    def __init__(self, path: AnyPath) -> None:
        # Absolute, so that it outlasts a change of folder and is never taken for an option.
        self.path = os.path.abspath(path)
        if not os.path.exists(self.path):
            raise OpscopeError(f"{os.fspath(path)}: no such file or folder")
        self._session, self._workbench = Session(), Session()
        self._address: Optional[Address] = None
        self._stamps: dict[str, object] = {}

    def __repr__(self) -> str:
        return f"opscope.load({self.path!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return Run, (self.path,)

    def __enter__(self) -> "Run":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """End the process that holds the run, and the workbench. A later question reads the files again."""
        self._session.close()
        self._workbench.close()
        self._address = None

    def open(self, browser: bool = True) -> Address:
        """Serve the workbench on this machine until `close`, and return its address."""
        if self._address is None:
            answer = self._workbench.ask(["open", "--port=0", *["--no-browser"] * (not browser), self.path], True)
            self._address = Address(_checked(answer).output.decode().strip())
        return self._address

    def view(self, name: str, *others: Union["Run", AnyPath], **options: object) -> Report:
        """What `opscope NAME PATH OTHERS... --OPTION=VALUE` answers. With `output=`, it also writes that file."""
        return self._report(name, [self.path, *map(_path_of, others)], options)

    def rows(self, name: str, **options: object) -> list[Row]:
        """Any table that `opscope sql` knows, as a dict for each row."""
        return self._whole_table(name, options).rows("result")

    def table(self, name: str, frame: Optional[str] = None, **options: object) -> Any:
        """The same as a frame; see `Report.table`."""
        for_pandas = frame in (None, "pandas") and installed_frames() == "pandas"
        return self._whole_table(name, options, for_pandas).table("result", frame)

    def sql(self, query: str, frame: Optional[str] = None, **options: object) -> Any:
        """The result of a query, in the form that `table` gives. The tables of the run `other=` start with other_."""
        # The space keeps a query that opens with a -- comment from passing for an option.
        return self._report("sql", [self.path, " " + query], options).table("result", frame)

    def _whole_table(self, name: str, options: Mapping[str, object], for_pandas: bool = False) -> Report:
        query = [self.path, 'SELECT * FROM "{}"'.format(name.replace('"', '""'))]
        is_plain = not options.keys() & {"time_limit", "memory_limit", "row_limit", "other", "output", "top"}
        return self._report("sql", query, options, ("table", [self.path, name]) if is_plain else None, for_pandas)

    def _ask(self, command: str, operands: Sequence[str], options: Mapping[str, object],
             for_pandas: bool = False) -> Answer:
        options = {
            name: _path_of(value) if name in _PATH_OPTIONS and value is not None else value
            for name, value in options.items()
        }
        inputs = [*operands, *(str(options[name]) for name in _PATH_OPTIONS if options.get(name))]
        for path in filter(os.path.isabs, inputs):
            stamps = _stamps(path)
            if self._stamps.setdefault(path, stamps) != stamps:
                self._stamps[path] = stamps
                self._session.close()
        arguments = [*command.split(), *as_flags(options, REPEATED_OPTIONS), *operands]
        return _checked(self._session.ask(arguments, for_pandas=for_pandas))

    def _report(self, command: str, operands: Sequence[str], options: Mapping[str, object],
                shortcut: Optional[tuple[str, Sequence[str]]] = None, for_pandas: bool = False) -> Report:
        question = {name: value for name, value in options.items() if name not in ("output", "format")}
        if options.get("output") is not None:
            self._ask(command, operands, {**options, "output": os.path.abspath(str(options["output"]))})
        answer = self._ask(*(shortcut or (command, operands)), question, for_pandas)
        if answer.report is None:
            raise OpscopeError(f"'{command}' is no view")

        def render(**more: object) -> str:
            return self._ask(command, operands, {**question, **more, "include_private": True}).output.decode()

        report = Report(answer.tables, answer.report, answer.status == GATE_TRIPPED, render)
        for warning in report.warnings:
            warnings.warn(f"{warning['file']}: {warning['message']} [{warning['code']}]", OpscopeWarning, stacklevel=3)
        return report


# The child keeps the folder that it started in, so paths go to it whole.
_PATH_OPTIONS = ("other", "baseline", "capture_trace")


def _path_of(run: Any) -> str:
    return (run if isinstance(run, Run) else Run(run)).path


def _checked(answer: Answer) -> Answer:
    if answer.status not in (0, GATE_TRIPPED):
        raise OpscopeError(answer.messages.strip() or f"opscope ended with status {answer.status}")
    return answer


def load(path: AnyPath) -> Run:
    """Point at a file, folder or archive of profiles."""
    return Run(path)


def compare_accuracy(
    dump_path: AnyPath,
    another_dump_path: AnyPath,
    output_filename: AnyPath,
    loss_scale: float = 1,
    dump_all_tensors: bool = False,
) -> None:
    """Write the workbook of `paddle.amp.debugging.compare_accuracy` for an fp32 and an fp16 run, and print the verdict.

    As in Paddle, `dump_all_tensors` has no effect.
    """
    paths = [Run(dump_path).path, Run(another_dump_path).path]
    workbook = {"format": "xlsx", "output": os.path.abspath(output_filename), "dump_all_tensors": dump_all_tensors}
    run_program("numerics", paths, {**workbook, "loss_scale": loss_scale})
    # Paddle's default says nothing of the run, so the verdict is better off with an estimate.
    verdict, _, _ = run_program("numerics", paths, {"loss_scale": None if loss_scale == 1 else loss_scale})
    print(verdict, end="")
