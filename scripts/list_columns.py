#!/usr/bin/env python3
"""Print the page of columns: scripts/list_columns.py build/release/opscope > docs/reference/columns.md"""

import json
import subprocess
import sys
from pathlib import Path

EXAMPLE = Path(__file__).resolve().parent.parent / "examples/pytorch-cpu"
LAST_COLUMNS = ["rank", "profile"]


def main() -> None:
    listing = json.loads(subprocess.check_output([sys.argv[1], "sql", EXAMPLE, "--format=json"]))["tables"]
    print(
        "# Tables of the recorded data\n\n[SQL](sql.md) and exported databases have these tables. Each ends with the "
        "columns `rank` and `profile`.\n`scripts/list_columns.py` writes this page."
    )
    for table in listing["tables"]["rows"]:
        columns = [one for one in listing["columns"]["rows"] if one["table"] == table["name"]]
        if [one["name"] for one in columns[-2:]] != LAST_COLUMNS:
            continue
        names = ", ".join(f"`{one['name']}`" for one in columns[:-2])
        print(f"\n## {table['name']}\n\n{table['description']}: {names}.")
        meanings = [f"- `{one['name']}`: {one['meaning']}." for one in columns if one["meaning"]]
        if meanings:
            print("", *meanings, sep="\n")


if __name__ == "__main__":
    main()
