"""`opscope tt-perf-report` against the original's own output, with each of its known faults pinned."""

import csv
import gzip
import re
import unittest

from program import ROOT, ProgramTest

CORPUS = ROOT.parent / "shared/corpus/tenstorrent"
# These run at 1.35 GHz but do not name their chip, so the original takes them for Wormhole.
UNNAMED_BLACKHOLE = ("bh20_oft_integral_image_trace", "ops_perf_results_2025_09_18_11_39_20")
ADVICE = {
    "input in DRAM": ("place input 0 in L1", "Keep input 0 in L1"),
    "no config": ("No program_config", "Give a program_config"),
    "inner block": (r"in0_block_w=\d+ is small", "Raise in0_block_w"),
    "no inner block": ("No inner dim", "no in0_block_w"),
    "subblock": (r"subblock \S+ is small", "Raise the output subblock"),
    "no subblock": ("No output subblock", "no output subblock"),
    "blocks fine": ("look good", "sizes are fine"),
    "grid": ("Increase grid", "larger grid"),
    "DRAM-sharded": ("DRAM-sharded", "Shard the weights"),
    "too high": ("is sufficient|very likely", "is enough"),
    "too low": ("accuracy", "more accurate"),
    "may lower": ("may also work|might also", "twice as fast"),
}
RATES = {"DRAM", "DRAM %", "FLOPs", "FLOPs %", "Bound", "Advice"}


def read_rows(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", newline="") as file:
        return list(csv.DictReader(file))


def rules(text, side):
    return {rule for rule, patterns in ADVICE.items() if re.search(patterns[side], text)}


def dram_bytes(source, exponents):
    total = 0
    for tensor in ("INPUT_0", "INPUT_1", "OUTPUT_0"):
        if "DRAM" in source[f"{tensor}_MEMORY"]:
            dtype = source[f"{tensor}_DATATYPE"]
            size = int(re.search(r"\d+", dtype)[0]) / 8 + exponents * dtype.endswith("_B") / 16
            for axis in "WZYX":
                cell = source.get(f"{tensor}_{axis}") or source[f"{tensor}_{axis}_PAD[LOGICAL]"]
                size *= float(cell.split("[")[0])
            total += size
    return total


def scale(row, column, factor):
    if row[column]:
        row[column] = str(float(row[column]) * factor)


def correct(row, source):
    """Puts the original's faults right in one of its rows, and returns the columns that cannot be derived from it."""
    code, attributes = source["OP CODE"], source["ATTRIBUTES"]
    if "Conv" in code:
        groups = re.search(r"'groups': '(\d+)", attributes)
        for column in ("FLOPs", "FLOPs %"):
            scale(row, column, 1 / int(groups[1]) if groups else 1)
        if "enable_split_reader" not in attributes:
            row["OP Code"] = row["OP Code"].replace(" SR", "")
    if "Matmul" not in code:
        return set()
    if not row["DRAM"]:
        return {"Bound", "Advice"}
    for column in ("DRAM", "DRAM %"):
        scale(row, column, dram_bytes(source, True) / dram_bytes(source, False))
    return set()


@unittest.skipUnless(CORPUS.exists(), "no ../shared/corpus")
class TtPerfReportTest(ProgramTest):
    def assert_same_row(self, ours, theirs, skipped=(), places=6):
        self.assertEqual(list(ours), list(theirs))
        for column in theirs.keys() - set(skipped):
            wanted = "" if theirs[column] == "nan" else theirs[column]
            if column == "Advice":
                self.assertEqual(rules(ours[column], 1), rules(wanted, 0), (ours[column], theirs))
            elif re.fullmatch(r"-?[\d.]+(e-\d+)?", wanted):
                self.assertAlmostEqual(
                    float(ours[column]), float(wanted), delta=1.01 * 10**-places, msg=(column, theirs)
                )
            else:
                self.assertEqual(ours[column], wanted, (column, theirs))

    def check_run(self, output, name, flags):
        (path,) = (CORPUS / "perf").rglob(name + "*")
        if name.startswith(UNNAMED_BLACKHOLE) and "--arch" not in flags:
            flags += " --arch wormhole"
        self.opscope("tt-perf-report", path, *flags.split(), "--csv", self.folder / output)
        sources = read_rows(path)
        ours, theirs = read_rows(self.folder / output), read_rows(CORPUS / "expected/perf" / output)
        self.assertEqual([row["ID"] for row in ours], [row["ID"] for row in theirs])
        for mine, row in zip(ours, theirs):
            skipped = correct(row, sources[int(row["ID"]) - 2])
            if skipped:
                self.assertEqual(mine["Bound"], "FLOP" if float(row["FLOPs %"]) >= 65 else "SLOW")
            elif row["Bound"] == "FLOP" and float(row["Cores"]) >= 64:
                # The original counts 64 cores as a whole chip.
                spare = float(row["Cores"]) < int(sources[int(row["ID"]) - 2].get("AVAILABLE WORKER CORE COUNT", 64))
                row["Advice"] += " Increase grid" * spare
            self.assert_same_row(mine, row, skipped)

        stacked = output.removesuffix(".csv") + "_stacked.csv"
        self.assertEqual((self.folder / stacked).exists(), (CORPUS / "expected/perf" / stacked).exists())
        if (self.folder / stacked).exists():
            self.check_stacked(read_rows(self.folder / stacked), read_rows(CORPUS / "expected/perf" / stacked))

    def check_stacked(self, ours, theirs):
        def key(row):
            return row["Op Code"], row.get("Device")

        self.assertEqual(len(ours), len(theirs))
        for mine, row in zip(sorted(ours, key=key), sorted(theirs, key=key)):
            # Unmerged, the original gives every device the weighted mean of all devices.
            self.assert_same_row(mine, row, ["Weighted Mean FLOPs [%]"] * ("Device" in row), places=2)

    def test_every_run_matches_column_by_column(self):
        for line in (CORPUS / "expected/perf/RUNS.tsv").read_text().splitlines()[1:]:
            with self.subTest(line):
                self.check_run(*line.split("\t"))

    def test_a_chip_that_is_not_named_is_inferred_and_the_default_window_is_explained(self):
        for name in UNNAMED_BLACKHOLE:
            (path,) = (CORPUS / "perf").glob(name + ".csv*")
            result = self.opscope("tt-perf-report", path)
            self.assertIn(b"blackhole; not recorded, so inferred from its clock", result.stdout)
            self.assertRegex(result.stderr, rb"leaves out \d+ of \d+ operations")


class JoinedFilesTest(ProgramTest):
    def test_each_file_numbers_its_devices_on(self):
        table = "OP CODE,OP TYPE,DEVICE ID,DEVICE KERNEL DURATION [ns]\nAdd,tt_dnn_device,0,{}\n"
        files = [self.write(f"{time}.csv", table.format(time)) for time in (1000, 3000)]
        self.opscope("tt-perf-report", *files, "--id-range", "-9", "--csv", self.folder / "out.csv")
        (row,) = read_rows(self.folder / "out.csv")
        self.assertEqual((row["ID"], row["Device"], row["Device Time"]), ("3", "1", "3"))


class PictureTest(ProgramTest):
    def test_groups_are_stacked_by_category_and_then_by_time(self):
        rows = [("Reshape", 4000), ("Softmax", 1000), ("Matmul", 3000)]
        heading = "OP CODE,OP TYPE,DEVICE ID,DEVICE KERNEL DURATION [ns]\n"
        table = self.write(
            "ops.csv", heading + "".join(f"{name}DeviceOperation,tt_dnn_device,0,{time}\n" for name, time in rows)
        )
        # In place of Graphviz, so that the file holds what it was asked to draw.
        self.write("dot", "#!/bin/sh\nexec /bin/cat\n").chmod(0o755)
        self.opscope("tt-perf-report", table, "--summary-file", self.folder / "sums", env={"PATH": str(self.folder)})
        boxes = re.findall(r"P 4 \S+ (\S+) \S+ \S+ \S+ (\S+)", (self.folder / "sums.png").read_text())
        edges = [
            (float(y) - float(boxes[0][0])) / (float(boxes[-1][1]) - float(boxes[0][0])) for box in boxes for y in box
        ]
        self.assertEqual([round(8 * edge, 2) for edge in edges], [0, 3, 3, 4, 4, 8])
