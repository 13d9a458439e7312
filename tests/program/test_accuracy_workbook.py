"""The workbook of `opscope numerics`, read back and held against that of Paddle's compare_accuracy."""

import gzip
import json
import unittest

import openpyxl
from program import ROOT, ProgramTest

CORPUS = ROOT.parent / "shared/corpus/paddle-precision"
RED, ORANGE, YELLOW, GREY = "FF0000", "FF6600", "FFFF00", "F5F5F5"


def line(op, name, dtype, high, zeros=0, counts="", numel=64):
    """Synthetic."""
    subject = f"[device=gpu:0, op={op}, tensor={name}, dtype={dtype}]"
    figures = f"numel={numel}, {counts}num_zero={zeros}, max={high:e}, min=0.000000e+00, mean={high / 2:e}"
    return f"[PRECISION]{' [ERROR]' if counts else ''} in {subject}, {figures}\n"


def rows_of(sheet):
    """Each row as a dict from column letter to (value, colour)."""
    return [
        {cell.column_letter: (cell.value, cell.fill.fgColor.rgb[2:] if cell.fill.fill_type else None) for cell in row}
        for row in sheet.iter_rows(min_row=3)
    ]


class AccuracyWorkbook(ProgramTest):
    def workbook(self, *arguments):
        self.opscope("numerics", *arguments, "-o", self.folder / "out.xlsx")
        return openpyxl.load_workbook(self.folder / "out.xlsx")

    def test_has_none_of_the_originals_bugs(self):
        inf = float("inf")
        pairs = [
            (line("scale", "=1+1", "fp32", 1e-8), line("scale", "=1+1", "fp16", 0, zeros=64)),
            (line("gelu", "b", "fp32", 2), line("gelu", "b", "fp16", 20)),
            (line("sub", "c", "fp32", 0), line("sub", "c", "fp16", 1)),
            (line("exp", "d", "fp32", 1e6), line("exp", "d", "fp16", inf, counts="num_nan=0, num_inf=7, ")),
            (line("big", "e", "fp32", 1, numel=2**31), line("big", "e", "fp16", 1, numel=2**31)),
            (line("softmax", "lost", "fp32", 1), ""),
            (line("mul_grad", "", "fp32", 1), line("mul_grad", "", "fp16", 8.25)),
            (line("check_finite_and_unscale", "w@GRAD", "fp32", 1),) * 2,
        ]
        reference = self.write("worker_gpu.0", "".join(pair[0] for pair in pairs))
        test = self.write("worker_gpu.0.gz", gzip.compress("".join(pair[1] for pair in pairs).encode()))
        book = self.workbook(reference, test, "--loss-scale", 8, "--dump-all-tensors")
        self.assertEqual(book.sheetnames, ["worker_gpu.0"])
        sheet = book.active
        titles = {str(cells): sheet.cell(1, cells.min_col).value for cells in sheet.merged_cells.ranges}
        self.assertEqual(titles, {"E1:I1": "fp32", "J1:P1": "fp16 (scale=8)", "Q1:S1": "fp16 / fp32"})
        self.assertEqual(sheet["B3"].data_type, "s")
        rows = {row["A"][0]: row for row in rows_of(sheet)}
        flagged = [op for op, row in rows.items() if row["D"] == ("1", RED)]
        self.assertEqual(flagged, ["scale", "gelu", "sub", "exp", "big", "mul_grad"])
        self.assertEqual([int(rows["scale"][column][0]) for column in "IN"], [0, 64])
        self.assertEqual(rows["sub"]["Q"], ("inf", ORANGE))
        self.assertEqual([rows["exp"][column] for column in "BJO"], [("d#0", GREY), ("fp16", YELLOW), (7, RED)])
        self.assertEqual([rows["softmax"][column][0] for column in "BFK"], ["lost#0", "1.000000", "--"])
        self.assertEqual(self.workbook(reference, test, "--table", "verdicts").sheetnames[0], "verdicts")

    def allowed_to_differ(self, sample, ours, theirs):
        """The columns of this row in which the original has a known bug."""
        columns = {"N"}  # It repeats the fp32 count of zeros.
        columns |= {column for column in "OP" if ours[column][0] not in ("--", 0, 1)}  # Red only for exactly 1.
        for wide, narrow, ratio in ("FKQ", "GLR", "HMS"):
            if theirs[wide][0].lstrip("-") == "0.000000E+00" != theirs[narrow][0]:  # Always a ratio of 1.
                columns.add(ratio)
        if theirs["E"][0] == "float16":
            columns |= set("EJOP")
        name = theirs["B"][0] or ""
        mended = ("forward_differs", "underflows", "zero_in_fp32", "tiny_and_wrong", "already_unscaled")
        if sample == "synthetic-rules" and name.startswith(mended):
            self.assertNotEqual(ours["D"], theirs["D"])
            columns.add("D")
        # It compares unscaled gradients with scaled ones, and neither forward tensors nor gradients without a name.
        differs_visibly = ORANGE in (theirs[column][1] for column in "QRS")
        is_gradient = theirs["A"][0].endswith("_grad") or theirs["A"][0] in ("scale", "add_")
        missed = "GRAD" not in name and ours["D"][0] == "1" and (differs_visibly or is_gradient)
        if theirs["A"][0].startswith("check_finite_and_unscale") or missed:
            columns.add("D")
        return columns

    @unittest.skipUnless(CORPUS.exists(), "no ../shared/corpus")
    def test_matches_the_originals(self):
        samples = ["attention-static", "attention-dynamic", "loss-scale", "clean-2.5-cpu", "rules", "odd.all-grammars"]
        for sample in [f"synthetic-{name}" for name in [*samples, "odd.fp32-only"]] + ["doc-lines"]:
            expected = json.loads((CORPUS / f"expected/{sample}.compare_accuracy.json").read_text())
            folder = CORPUS / sample.replace("odd.", "odd/")
            inputs = sorted(folder.glob("fp*"), reverse=True) or [folder, folder]
            book = self.workbook(*inputs, "--loss-scale", expected["loss_scale"])
            self.assertEqual(book.sheetnames, list(expected["sheets"]))
            for name, sheet in expected["sheets"].items():
                self.assertEqual([cell.value for cell in book[name][2]], sheet["titles"])
                rows = rows_of(book[name])
                # What the original drops comes last.
                self.assertEqual({row["J"][0] for row in rows[sheet["row_count"]:]} - {"--"}, set())
                for index, original in enumerate(sheet["rows"]):
                    ours = rows[index]
                    theirs = {key: (value, original["colours"].get(key)) for key, value in zip(ours, original["cells"])}
                    differing = {key for key in ours if (ours[key][0] or "", ours[key][1]) != (
                        theirs[key][0] or "", theirs[key][1])}
                    if "attention" in sample and sheet["row_count"] == 456 and index >= 444:
                        # Step 2 skipped its update, so the original pairs step 3's with the reference's step 2.
                        self.assertEqual(int(ours["B"][0].split("#")[1]), 3 if "static" in sample else index - 444 + 36)
                        differing -= set("BFGHIQRS")
                    with self.subTest(sample=sample, sheet=name, row=index):
                        self.assertLessEqual(differing, self.allowed_to_differ(sample, ours, theirs), (ours, theirs))
