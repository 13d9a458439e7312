"""The files of `report` and `export`, opened by a real browser, workbook library and SQLite."""

import html
import json
import re
import shutil
import sqlite3
import subprocess
import unittest

import openpyxl
from program import ProgramTest

MARKUP = "<img src=x onerror=\"document.title='ran'\">"
FORMULA = "=cmd|' /C calc'!A0"
# Synthetic kernels and their microseconds, longest first. As text, "900 µs" would sort after "2.00 ms".
KERNELS = [(MARKUP, 2000), (FORMULA, 900)] + [(f"k{index}", 30 - index) for index in range(20)]

# Appended to the page: uses the table of kernels as a reader would, and notes what is shown.
READER = """<script>
const card = document.querySelector('[data-table="kernels"]');
const names = () => [...card.querySelectorAll("tbody tr")].map((row) => row.cells[0].textContent);
const background = () => getComputedStyle(document.body).backgroundColor;
const seen = { first: names(), images: document.images.length, light: background() };
card.querySelector('th[title="time_ns"]').click();
seen.descending = names();
card.querySelector('th[title="time_ns"]').click();
seen.ascending = names();
card.querySelector(".tools button").click();
seen.all = names();
card.querySelector("input").value = "CMD";
card.querySelector("input").dispatchEvent(new Event("input"));
seen.filtered = names();
document.getElementById("theme").click();
seen.dark = background();
document.body.textContent = JSON.stringify(seen);
</script>"""


class ReportAndExport(ProgramTest):
    def setUp(self):
        super().setUp()
        events = [
            {"ph": "X", "cat": "kernel", "name": name, "pid": 0, "tid": 7, "ts": 1000 + 3000 * index, "dur": length}
            for index, (name, length) in enumerate(KERNELS)
        ]
        self.write("trace.json", json.dumps({"traceEvents": events}))

    def made_by(self, command, name):
        self.opscope(command, "trace.json", "-o", name, cwd=self.folder)
        return self.folder / name

    def test_the_workbook_has_the_views_with_data_and_no_formula(self):
        book = openpyxl.load_workbook(self.made_by("report", "run.xlsx"))
        self.assertEqual(book.sheetnames[0], "overview")
        self.assertEqual([name for name in book.sheetnames if re.fullmatch(r"kernels\W*\d*", name)], ["kernels"])
        self.assertNotIn("peaks", book.sheetnames)
        header, *rows = book["kernels"].iter_rows()
        time = [cell.value for cell in header].index("time_ns")
        self.assertEqual([(row[0].value, row[time].value // 1000) for row in rows], KERNELS)
        self.assertEqual({row[0].data_type for row in rows}, {"s"})

    def test_the_database_is_versioned_and_holds_model_and_views(self):
        self.made_by("export", "run.sqlite")
        database = sqlite3.connect(self.made_by("export", "run.sqlite"))
        self.addCleanup(database.close)

        def ask(query):
            return database.execute(query).fetchall()

        self.assertEqual(ask("PRAGMA user_version") + ask("PRAGMA application_id"), [(1,), (0x4F505343,)])
        self.assertEqual(ask("PRAGMA integrity_check"), [("ok",)])
        self.assertEqual(ask("SELECT name, time_ns / 1000 FROM spans ORDER BY id"), KERNELS)
        self.assertEqual(ask("SELECT name, time_ns / 1000 FROM kernels"), KERNELS)
        self.assertEqual(ask("SELECT start_ns, parent_id FROM spans WHERE id = 1"), [(3000000, None)])
        self.assertEqual(ask("SELECT * FROM allocations"), [])

    def test_the_trace_is_strict_json(self):
        events = json.loads(self.made_by("export", "out.json").read_bytes(), parse_constant=self.fail)["traceEvents"]
        self.assertEqual([(event["name"], event["dur"]) for event in events if event["ph"] == "X"], KERNELS)

    @unittest.skipUnless(shutil.which("chromium"), "no chromium")
    def test_the_page_sorts_filters_and_keeps_names_as_text(self):
        page = self.made_by("report", "run.html")
        page.write_text(page.read_text().replace("</body>", READER + "</body>"))
        flags = ["--headless", "--no-sandbox", "--disable-background-networking", f"--user-data-dir={self.folder}/user"]
        shown = subprocess.run(
            ["chromium", *flags, "--dump-dom", page.as_uri()], check=True, capture_output=True, text=True, timeout=120
        ).stdout
        seen = json.loads(html.unescape(re.search(r"<body>(\{.*\})", shown).group(1)))
        names = [name for name, _ in KERNELS]
        self.assertIn("<title>Report of trace.json</title>", shown)
        self.assertEqual(seen["images"], 0)
        self.assertEqual(seen["first"], names[:15])
        self.assertEqual(seen["descending"], names[:15])
        self.assertEqual(seen["ascending"], names[::-1][:15])
        self.assertEqual(seen["all"], names[::-1])
        self.assertEqual(seen["filtered"], [FORMULA])
        self.assertNotEqual(seen["light"], seen["dark"])
