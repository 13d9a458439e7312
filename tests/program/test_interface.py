"""Nothing that programs rely on may disappear. To add what is new to interface.txt, run this file."""

import csv
import inspect
import json
import re
import subprocess
import sys
import unittest
from pathlib import Path

from program import OPSCOPE, ROOT, release_only

LIST = Path(__file__).with_name("interface.txt")
RUNS = [
    ROOT / "examples" / name
    for name in ("pytorch-cpu", "ascend", "paddle", "tenstorrent", "qualcomm", "precision/fp16")
] + [Path(__file__).with_name("synthetic_sgemm.json")]


def output(*arguments):
    return subprocess.run([OPSCOPE, *map(str, arguments)], capture_output=True, text=True).stdout


def commands():
    return re.findall(r"^  (\S+(?: \S+)*?)(?:  |$)", output("--help").split("opscope --version")[1], re.MULTILINE)


def python_functions():
    sys.path.insert(0, str(ROOT / "python"))
    import opscope

    for name in opscope.__all__:
        thing = getattr(opscope, name)
        members = vars(thing).items() if inspect.isclass(thing) else [("", thing)]
        yield f"python {name}", []
        for member, function in members:
            if inspect.isfunction(function) and (
                member == "__init__" and name != "Report" or not member.startswith("_")
            ):
                yield f"python {name}.{member}".rstrip("."), inspect.signature(function).parameters


def interface():
    """Each thing, with its flags, columns or parameters."""
    for command in commands():
        flags = re.findall(r"^  (?:-\w,)?(--[\w-]+)", output(*command.split(), "--help"), re.MULTILINE)
        yield f"command {command}", flags
        for run in RUNS if "--table" in flags and command != "sql" else []:
            report = output(command, *[run] * (2 if command == "compare" else 1), "--format", "json")
            for name, table in json.loads(report or '{"tables": {}}')["tables"].items():
                yield f"json {command} {name}", [column["name"] for column in table["columns"]]
    for run in RUNS:
        for row in csv.DictReader(output("sql", run, "--table", "columns", "--format", "csv").splitlines()):
            yield f"sql {row['table']}", [row["name"]]
    for method, path in re.findall(r'Route\{"(\w+)", "(.*?)"', (ROOT / "src/server/router.cpp").read_text()):
        yield f"route {path}", [method]
    yield from python_functions()


def pairs(things):
    return {(thing, part) for thing, parts in things for part in ["", *parts]}


def listed():
    lines = (line.partition(":") for line in LIST.read_text().splitlines())
    return pairs((thing, parts.split()) for thing, _, parts in lines)


@release_only
class InterfaceTest(unittest.TestCase):
    def test_the_list_is_the_programs(self):
        present = pairs(interface())
        self.assertEqual(listed() - present, set(), "these have disappeared")
        self.assertEqual(present - listed(), set(), "these are new; run this file to list them")


if __name__ == "__main__":
    merged = {}
    for one, its_part in sorted(listed() | pairs(interface())):
        merged.setdefault(one, []).append(its_part)
    LIST.write_text("".join(f"{one}:{' '.join(its_parts)}\n" for one, its_parts in merged.items()))
