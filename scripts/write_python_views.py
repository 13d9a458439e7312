#!/usr/bin/env python3
"""Print python/opscope/_views.py from the list of views: scripts/write_python_views.py build/release/opscope"""

import json
import subprocess
import sys
import textwrap
from typing import Any

HEAD = '''"""A method for each view. Written by scripts/write_python_views.py."""

from typing import Any, Literal, Optional, Sequence, Union

from ._report import Report

REPEATED_OPTIONS = {repeated}


class Views:
    """Each method also takes the options of every view, such as `rank=` and `step=`."""

    def view(self, name: str, *others: Any, **options: object) -> Report:
        raise NotImplementedError'''


def python_name(named: dict[str, Any]) -> str:
    return str(named["name"]).replace("-", "_")


def type_of(option: dict[str, Any]) -> str:
    if option["repeats"]:
        return "Union[str, Sequence[str], None]"
    return f"Optional[Literal{json.dumps(option['choices'])}]" if option["choices"] else f"Optional[{option['type']}]"


def method(view: dict[str, Any]) -> str:
    options = view["options"]
    others = ["*others: Any"] if view["takes_runs"] else ["*"] * bool(options)
    parameters = [
        "self",
        *others,
        *(f"{python_name(one)}: {type_of(one)} = None" for one in options),
        "**options: object",
    ]
    passed = [f'"{view["name"]}"', *["*others"] * view["takes_runs"]]
    passed += [*(f"{python_name(one)}={python_name(one)}" for one in options), "**options"]
    helps = [textwrap.fill(f"{python_name(one)}: {one['help']}", 110, subsequent_indent="    ") for one in options]
    lines = [
        f"def {python_name(view)}(",
        *(f"    {parameter}," for parameter in parameters),
        ") -> Report:",
        f'    """{view["description"]}.' + ("\n" if helps else '"""'),
        *([textwrap.indent("\n".join([*helps, '"""']), "    ")] if helps else []),
        textwrap.fill(f"    return self.view({', '.join(passed)})", 116, subsequent_indent=" " * 21),
    ]
    return textwrap.indent("\n".join(lines), "    ")


def main() -> None:
    views = json.loads(subprocess.check_output([sys.argv[1], "session", "--views"]))
    repeated = sorted({python_name(option) for view in views for option in view["options"] if option["repeats"]})
    print("\n\n".join([HEAD.format(repeated=json.dumps(repeated)), *map(method, views)]))


if __name__ == "__main__":
    main()
