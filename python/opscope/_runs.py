"""Runs and reports, as the program sees them."""

import json
import os
import warnings
from typing import Any, Mapping, Sequence, Union

from ._program import AnyPath, OpscopeError, OpscopeWarning, run_program

Row = dict[str, Any]

_NON_FINITE = ("inf", "-inf", "nan")


class Report:
    """The answer of one view or query."""

    def __init__(self, content: Mapping[str, Any], gate_tripped: bool = False) -> None:
        self._tables: Mapping[str, Any] = content["tables"]
        self.table_names: list[str] = list(self._tables)
        self.findings: list[Row] = content["findings"]
        self.warnings: list[Row] = content["warnings"]
        self.gate_tripped = gate_tripped

    def rows(self, name: str) -> list[Row]:
        """The table as a dict for each row. What is unknown is None."""
        if name not in self._tables:
            raise OpscopeError(f"there is no table '{name}'; the tables are: {', '.join(self._tables)}")
        table = self._tables[name]
        numeric = [column["name"] for column in table["columns"] if column["unit"] not in ("text", "symbol")]
        return [
            {**row, **{column: float(row[column]) for column in numeric if row[column] in _NON_FINITE}}
            for row in table["rows"]
        ]

    def table(self, name: str) -> Any:
        """The table as a DataFrame where pandas is installed, and as `rows` where it is not."""
        rows = self.rows(name)
        try:
            import pandas
        except ImportError:
            return rows
        return pandas.DataFrame(rows, columns=[column["name"] for column in self._tables[name]["columns"]])


def _ask(command: str, operands: Sequence[str], options: Mapping[str, object]) -> Report:
    output, _, gate_tripped = run_program(command, operands, {**options, "format": "json"})
    report = Report(json.loads(output), gate_tripped)
    for warning in report.warnings:
        warnings.warn(f"{warning['file']}: {warning['message']} [{warning['code']}]", OpscopeWarning, stacklevel=3)
    return report


class Run:
    """A file, folder or archive of profiles. Each question reads it anew."""

    def __init__(self, path: AnyPath) -> None:
        # Absolute, so that it outlasts a change of folder and is never taken for an option.
        self.path = os.path.abspath(path)
        if not os.path.exists(self.path):
            raise OpscopeError(f"{os.fspath(path)}: no such file or folder")

    def __repr__(self) -> str:
        return f"opscope.load({self.path!r})"

    def view(self, name: str, *others: Union["Run", AnyPath], **options: object) -> Report:
        """What `opscope NAME PATH OTHERS... --OPTION=VALUE` answers."""
        paths = [(other if isinstance(other, Run) else Run(other)).path for other in others]
        return _ask(name, [self.path, *paths], options)

    def rows(self, name: str, **options: object) -> list[Row]:
        """Any table that `opscope sql` knows, as a dict for each row."""
        return _ask("sql", [self.path, _select_all(name)], options).rows("result")

    def table(self, name: str, **options: object) -> Any:
        """The same as a DataFrame, where pandas is installed."""
        return _ask("sql", [self.path, _select_all(name)], options).table("result")

    def sql(self, query: str, **options: object) -> Any:
        """The result of a query, in the form that `table` gives."""
        # The space keeps a query that opens with a -- comment from passing for an option.
        return _ask("sql", [self.path, " " + query], options).table("result")


def _select_all(table: str) -> str:
    return 'SELECT * FROM "{}"'.format(table.replace('"', '""'))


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
