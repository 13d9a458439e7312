"""Terminals, files and exit statuses."""

import csv
import json
import os
import pty
import subprocess
import time

import openpyxl
from program import EXAMPLE, OPSCOPE, ProgramTest, synthetic_trace


def on_terminal(arguments, environment, stdin_after=None):
    """What the program shows on a terminal. Its standard input arrives only after the progress bar's delay."""
    screen, device = pty.openpty()
    with subprocess.Popen([OPSCOPE, *arguments], stdin=subprocess.PIPE, stdout=device, stderr=device,
                          env=environment) as process:
        os.close(device)
        shown = b""
        if stdin_after:
            shown = os.read(screen, 4096)
            time.sleep(0.1)
            process.stdin.write(stdin_after.encode())
        process.stdin.close()
        try:
            while chunk := os.read(screen, 4096):
                shown += chunk
        except OSError:
            pass
    os.close(screen)
    return shown.decode()


class OutputTest(ProgramTest):
    def test_colour_is_only_for_terminals_and_obeys_no_color(self):
        self.assertIn("\x1b[", on_terminal([EXAMPLE], {"TERM": "xterm"}))
        self.assertNotIn("\x1b[1m", on_terminal([EXAMPLE], {"TERM": "xterm", "NO_COLOR": "1"}))
        piped = self.opscope(EXAMPLE)
        self.assertNotIn(b"\x1b", piped.stdout)
        self.assertEqual(piped.stderr, b"")

    def test_a_slow_load_shows_progress_and_then_clears_it(self):
        shown = on_terminal(["-"], {"TERM": "xterm", "NO_COLOR": "1"}, stdin_after=synthetic_trace())
        self.assertRegex(shown, r"(?s)Reading.*\r\x1b\[KSummary of standard input")

    def test_the_example_has_a_useful_host_summary_on_one_screen(self):
        text = self.opscope(EXAMPLE, env={"COLUMNS": "80"}).stdout.decode()
        self.assertLessEqual(len(text.splitlines()), 40)
        for expected in ("5 (#3 to #7)", "Where host time went", "Backward", "convolution"):
            self.assertIn(expected, text)

    def test_the_extension_picks_the_format_and_top_limits_only_text(self):
        expected = self.report("ops", EXAMPLE)["tables"]["ops"]["rows"]
        for name in ("o.json", "o.CSV", "o.md", "o.xlsx", "o.txt"):
            self.assertEqual(self.opscope("ops", EXAMPLE, "--top", 2, "-o", self.folder / name).stdout, b"")
        self.assertEqual(json.loads((self.folder / "o.json").read_text())["tables"]["ops"]["rows"], expected)
        with open(self.folder / "o.CSV", newline="") as file:
            self.assertEqual([row["name"] for row in csv.DictReader(file)], [row["name"] for row in expected])
        header, *rows = openpyxl.load_workbook(self.folder / "o.xlsx")["ops"].values
        self.assertEqual([row[header.index("host_time_ns")] for row in rows], [row["host_time_ns"] for row in expected])
        self.assertIn(f"({len(expected) - 2} more)", (self.folder / "o.txt").read_text())
        self.assertNotIn(" more)", (self.folder / "o.md").read_text())

    def test_a_name_is_text_in_a_workbook(self):
        for name in ("=1+1", "<r><t>rich</t></r>", "<&>"):
            self.opscope("kernels", self.write("t", synthetic_trace(name=name)), "-o", self.folder / "k.xlsx")
            cell = openpyxl.load_workbook(self.folder / "k.xlsx")["kernels"]["A2"]
            self.assertEqual((cell.value.lstrip("\u200b"), cell.data_type), (name, "s"))

    def test_wrong_usage_exits_with_two_and_leaves_files_alone(self):
        trace, kept = self.write("t.json", synthetic_trace()), self.write("kept.csv", "old")
        cases = [
            (["kernels"], "usage"),
            (["kernels", trace, "--nonsense"], "--nonsense"),
            (["kernels", trace, "--format", "pdf"], "one of text, json"),
            (["kernels", trace, "--top", "0"], "--top"),
            (["kernels", trace, "--step", "x"], "--step"),
            (["kernels", trace, "--step", "4"], "no step 4"),
            (["kernels", trace, "--step-marker", "("], "regular expression"),
            (["kernels", trace, "--table", "nope", "-o", kept], "this view has: kernels"),
            (["kernels", trace, "-o", trace], "it is the input"),
            (["kernels", trace, "-o", self.folder / "no/such.csv"], "such.csv: cannot write"),
            (["kernels", trace, "-o", "/dev/full"], "No space left"),
        ]
        for arguments, message in cases:
            with self.subTest(message):
                self.assertIn(message, self.opscope(*arguments, status=2).stderr.decode())
        self.assertEqual(sorted(self.folder.iterdir()), [kept, trace])
        self.assertEqual((kept.read_text(), trace.read_text()), ("old", synthetic_trace()))
