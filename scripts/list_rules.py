#!/usr/bin/env python3
"""Print the page of rules: scripts/list_rules.py build/release/opscope > docs/reference/rules.md"""

import csv
import subprocess
import sys
from pathlib import Path

example = Path(__file__).resolve().parent.parent / "examples/pytorch-cpu"
table = subprocess.check_output(
    [sys.argv[1], "advise", example, "--table", "rules", "--format", "csv"], text=True, stderr=subprocess.DEVNULL
)
print("""# Rules

The rules of [`opscope advise`](advice.md), with their thresholds. `scripts/list_rules.py` writes this page.

| Rule | Only for | Fires when |
|---|---|---|""")
for row in csv.DictReader(table.splitlines()):
    print(f"| `{row['rule']}` | {row['platform']} | {row['trigger']} |")
