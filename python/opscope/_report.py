"""Answers that print as the terminal prints them, and draw in a notebook."""

import functools
import html
from typing import Any, Callable, Iterable, Mapping, Optional

from ._columns import Columns, Row, installed_frames
from ._program import OpscopeError

# Gives the same answer again, with these further options, as the command line prints it.
Render = Callable[..., str]


class _PrintsAsText:
    def __repr__(self) -> str:
        return str(self)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))


def _page_in_frame(page: str) -> str:
    # The page brings its own styles and scripts, which must not meet the notebook's.
    style = "width:100%;height:640px;border:0"
    return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{html.escape(page)}"></iframe>'


class Finding(_PrintsAsText, dict[str, Any]):
    """A dict, with the keys of a finding in JSON output."""

    text = ""

    def __str__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        title, _, advice = self.text.partition("\n")
        return f"<p><b>{html.escape(title)}</b><br>{html.escape(advice)}</p>"


class Findings(_PrintsAsText, list[Finding]):
    def __str__(self) -> str:
        return "\n".join(map(str, self)) or "No findings."

    def _repr_html_(self) -> str:
        return "".join(finding._repr_html_() for finding in self) or "<p>No findings.</p>"


class Rows(_PrintsAsText, list[Row]):
    """A list with a dict for each row. Until it is changed, it prints as the terminal prints the table."""

    def __init__(self, rows: Iterable[Row], render: Render) -> None:
        super().__init__(rows)
        self._render = render
        self._order = list(map(id, self))

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)

    def __str__(self) -> str:
        return self._render(format="text") if self._order == list(map(id, self)) else list.__repr__(self)

    def _repr_html_(self) -> Optional[str]:
        return _page_in_frame(self._render(format="html")) if self._order == list(map(id, self)) else None


class Report(_PrintsAsText):
    """The answer of one view or query."""

    def __init__(
        self, tables: Mapping[str, Columns], rest: Mapping[str, Any], gate_tripped: bool, render: Render
    ) -> None:
        self._tables, self._text = tables, str(rest["text"])
        self._render: Optional[Render] = render
        self.table_names: list[str] = list(tables)
        self.findings = Findings(map(Finding, rest["findings"]))
        for finding, text in zip(self.findings, rest["finding_texts"]):
            finding.text = text
        self.warnings: list[Row] = rest["warnings"]
        self.gate_tripped = gate_tripped

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_render": None}

    def __str__(self) -> str:
        return self._text

    def _repr_html_(self) -> Optional[str]:
        return _page_in_frame(self._render(format="html")) if self._render else None

    def _columns(self, name: str) -> Columns:
        if name not in self._tables:
            raise OpscopeError(f"there is no table '{name}'; the tables are: {', '.join(self._tables)}")
        return self._tables[name]

    def rows(self, name: str) -> list[Row]:
        """The table as a dict for each row. What is unknown is None."""
        rows, render = self._columns(name).rows(), self._render
        return rows if render is None else Rows(rows, functools.partial(render, table=name))

    def table(self, name: str, frame: Optional[str] = None) -> Any:
        """The table as a frame of "pandas" or "polars": by default the first that is installed, else as `rows`."""
        if frame not in (None, "pandas", "polars"):
            raise OpscopeError(f"frame takes 'pandas' or 'polars', not {frame!r}")
        library = frame or installed_frames()
        return getattr(self._columns(name), library)() if library else self.rows(name)
