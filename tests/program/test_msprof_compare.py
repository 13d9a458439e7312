"""`opscope msprof-analyze compare` and `advisor` against the original's own output."""

import csv
import unittest
from collections import Counter

import openpyxl
from program import EXAMPLE, ROOT, ProgramTest

CORPUS = ROOT.parent / "shared/corpus/ascend"
LEVEL0, LEVEL1, DATABASE = (
    f"{name}-2-ranks/rank{{}}_ascend_pt" for name in ("text-level0", "text-level1", "db-level2")
)
GPU = "../pytorch/a100-v100-2022-pair/{}.json.gz"
COMPARISONS = {
    "db-level2-rank0-rank1": (DATABASE.format(0), DATABASE.format(1)),
    "gpu-a100-v100": (GPU.format("control"), GPU.format("test")),
    "text-level0-level1": (LEVEL0.format(0), LEVEL1.format(0)),
    "text-level1-rank0-rank1": (LEVEL1.format(0), LEVEL1.format(1)),
    "text-level1-operators": (
        LEVEL1.format(0),
        LEVEL1.format(1),
        "--disable_module",
        "--enable_operator_compare",
        "--enable_kernel_compare",
        "--use_kernel_type",
    ),
}
# The columns that name a row, and those whose figures are compared. The original's ratios come from rounded values.
SHEETS = {
    "OverallMetrics": (["Index"], ["Duration(ms)", "Number"]),
    "CommunicationCompare": (
        ["Communication OP Name", "Task Name"],
        ["Calls", "Total Duration(us)", "Max Duration(us)"],
    ),
    "ApiCompare": (["api name"], ["Total Duration(ms)", "Calls"]),
    "KernelCompare": (["Kernel", "Input Shape"], ["Total Duration(us)", "Min Duration(us)", "Calls"]),
    "KernelTypeCompare": (["Kernel Type", "Core Type"], ["Total Duration(us)", "Calls"]),
    "OperatorCompareStatistic": (
        ["Operator Name"],
        ["Base Device Duration(ms)", "Comparison Device Duration(ms)", "Base Operator Number"],
    ),
    "MemoryCompareStatistic": (["Operator Name"], ["Base Allocated Memory(MB)", "Comparison Allocated Memory(MB)"]),
    "ModuleCompareStatistic": (["Module Name", "Operator Name"], ["Device Self Time(ms)", "Device Total Time(ms)"]),
}
LEFT_OUT = ("Kernel Details", "Allocated Details", "Base Call Stack", "Comparison Call Stack")


def figures(rows, names, columns):
    headings, *body = rows
    found = Counter()
    for row in body:
        key = tuple(row[headings.index(name)] or "" for name in names)
        for index, heading in enumerate(headings):
            if heading in columns and row[index] not in (None, "", "/"):
                found[(*key, heading, headings[:index].count(heading))] += float(row[index])
    return found


class MsprofTest(ProgramTest):
    def workbook(self, pattern, *arguments):
        for old in self.folder.rglob("*.xlsx"):
            old.unlink()
        self.opscope("msprof-analyze", *arguments, "-o", self.folder)
        (path,) = self.folder.glob(pattern)
        return {sheet.title: [list(row) for row in sheet.values] for sheet in openpyxl.load_workbook(path)}

    def comparison(self, base, new, *flags):
        sheets = self.workbook("performance_comparison_result_*.xlsx", "compare", "-bp", base, "-d", new, *flags)
        return {name: rows[2:] for name, rows in sheets.items()}


class OwnExampleTest(MsprofTest):
    def test_a_run_against_itself_pairs_every_operator(self):
        headings, *rows = self.comparison(EXAMPLE, EXAMPLE, "--disable_module", "--use_input_shape")["OperatorCompare"]
        self.assertGreater(len(rows), 10)
        self.assertEqual([row[1:6] for row in rows], [row[6:11] for row in rows])

    def test_the_advisor_writes_its_two_files(self):
        result = self.opscope(
            "msprof-analyze",
            "advisor",
            "computation",
            "-l",
            "en",
            "-cv",
            "8.0.0",
            "-d",
            ROOT / "examples/tenstorrent",
            "-o",
            self.folder,
        )
        self.assertIn(b"--cann_version has no effect", result.stderr)
        (page,), (book,) = self.folder.glob("mstt_advisor_*.html"), self.folder.glob("log/mstt_advisor_*.xlsx")
        categories = [row[0] for row in openpyxl.load_workbook(book)["problems"].values]
        self.assertEqual(categories, ["category", "matmul.small-grid"])
        self.assertIn("Use a larger grid", page.read_text())


@unittest.skipUnless(CORPUS.exists(), "no ../shared/corpus")
class CorpusTest(MsprofTest):
    def differences(self, name):
        base, new, *flags = COMPARISONS[name]
        ours = self.comparison(CORPUS / base, CORPUS / new, *flags)
        different = {}
        for path in sorted((CORPUS / "expected" / f"compare-{name}").iterdir()):
            with path.open(newline="") as file:
                theirs = list(csv.reader(file))
            self.assertEqual([heading for heading in ours[path.stem][0] if heading not in LEFT_OUT], theirs[0])
            if path.stem in SHEETS:
                mine, wanted = (figures(rows, *SHEETS[path.stem]) for rows in (ours[path.stem], theirs))
                different.update(
                    {
                        (path.stem, *key): (mine[key], wanted[key])
                        for key in mine.keys() | wanted.keys()
                        if abs(mine[key] - wanted[key]) > max(0.011, wanted[key] / 1000)
                    }
                )
        return different

    def check(self, name, faulty_sheets, pinned):
        """Only `faulty_sheets` may differ, and `pinned` has our figure and the original's for a row of each fault."""
        different = self.differences(name)
        # The original gives a backward pass no rows for the modules that only hold others.
        self.assertEqual(
            {key[0] for key, (_, theirs) in different.items() if theirs or "BACKWARD" not in key[1]}, faulty_sheets
        )
        for key, pair in pinned.items():
            self.assertEqual(tuple(round(figure, 1) for figure in different[(*key, 0)]), pair)

    def test_text_profiles_give_the_same_figures(self):
        self.check("text-level1-rank0-rank1", set(), {})
        self.check("text-level1-operators", set(), {})

    def test_without_pipe_counters_the_breakdown_remains(self):
        self.check(
            "text-level0-level1",
            {"OverallMetrics"},
            {
                ("OverallMetrics", "\tConv (Backward)", "Duration(ms)"): (1.9, 0),
                ("OverallMetrics", "\tOther", "Duration(ms)"): (0, 8.8),
            },
        )

    def test_from_a_database_waits_and_shared_launches_do_not_count(self):
        self.check(
            "db-level2-rank0-rank1",
            {"OverallMetrics", "ApiCompare", "MemoryCompareStatistic", "ModuleCompareStatistic"},
            {
                ("OverallMetrics", "E2E Time", "Duration(ms)"): (124.2, 129.2),
                ("ApiCompare", "Conv2D", "Calls"): (5, 20),
            },
        )

    def test_on_gpus_copies_collectives_and_operators_below_ranges_count(self):
        self.check(
            "gpu-a100-v100",
            {"OverallMetrics", "CommunicationCompare", "OperatorCompareStatistic"},
            {
                ("OverallMetrics", "\tSDMA", "Duration(ms)"): (19.3, 2.8),
                ("CommunicationCompare", "alltoall", "", "Calls"): (42, 0),
                ("OperatorCompareStatistic", "## backward ##", "Base Operator Number"): (0, 6),
            },
        )

    def test_the_advisor_finds_what_the_original_does(self):
        # The original flags the Qwen pipeline for its heavier last stage, and lists links whether slow or not.
        runs = {
            "db-level2-rank0": (DATABASE.format(0), set()),
            "text-level1-rank0": (LEVEL1.format(0), set()),
            "qwen3-rank2": ("qwen3-pp2-dp2-4-ranks/rank_2_ascend_pt", set()),
            "qwen3-cluster": ("qwen3-pp2-dp2-4-ranks", {"slow rank", "slow link"}),
            "synthetic-text": ("synthetic-8-ranks-text", set()),
        }
        for name, (path, faults) in runs.items():
            with self.subTest(name):
                sheets = self.workbook("log/mstt_advisor_*.xlsx", "advisor", "all", "-l", "en", "-d", CORPUS / path)
                fired = (CORPUS / f"expected/advisor-{name}/rules-fired.csv").read_text().lower().splitlines()[1:]
                self.assertEqual(
                    {rule.removeprefix("rank 5 ") for rule in fired} - {row[0].lower() for row in sheets["problems"]},
                    faults,
                )
                self.check_headroom(CORPUS / f"expected/advisor-{name}", sheets)

    def check_headroom(self, folder, sheets):
        for kind in ("Cube", "FA", "Vector"):
            for path in folder.glob(f"{kind.lower()}-operator-perf-analysis.csv"):
                ours = [(row[0], round(row[5], 1)) for row in sheets[f"{kind} Operator Perf Analysis"][1:] if row[5]]
                with path.open(newline="") as file:
                    for row in csv.DictReader(file):
                        # The original tests mac alone against 0.95, so it sees headroom in a kernel that has none.
                        # And it averages one shape over two data types, which opscope lists apart.
                        if row["kind"] == "headroom %" and row["shape"] not in ("4096,3072;1024,3072", "4096,1;4096,1"):
                            self.assertTrue(
                                any(
                                    name == row["op"] and abs(value - float(row["value"])) < 0.11
                                    for name, value in ours
                                ),
                                row,
                            )
