"""Graphs: pictures, workbooks and DrawGraph; and every Qualcomm sample against its figures."""

import hashlib
import json
import os
import sys
import unittest
import xml.etree.ElementTree as xml
from collections import Counter
from types import SimpleNamespace as Object
from unittest import mock

import openpyxl
from program import OPSCOPE, ROOT, ProgramTest
from synthetic_pte import context_binary

sys.path.insert(0, str(ROOT / "python"))
import opscope  # noqa: E402

CORPUS = ROOT.parent / "shared/corpus/qualcomm"
ODD_NAME = 'a<b>:"c"&amp;\\n'


def wrapped_tensor(name, kind, encoding, scales=()):
    pairs = [Object(scale=scale, offset=-3) for scale in scales]
    coding = Object(encodingDefinition=1, quantizationEncoding=encoding)
    if encoding == 0:
        coding.scaleOffsetEncoding = pairs[0]
    elif encoding == 1:
        coding.axisScaleOffsetEncoding = Object(axis=3, scaleOffset=pairs)
    return Object(version=2, v2=Object(name=name, type=kind, dataType=0x408, dimensions=[1, 4], quantizeParams=coding))


class DrawGraphTest(ProgramTest):
    def test_draws_odd_names_as_text_and_keeps_every_scale(self):
        scales = [1 / (3 + channel) for channel in range(4000)]
        config = {
            "name": ODD_NAME,
            "typeName": "Conv2d",
            "outputTensors": [wrapped_tensor("y", 1, 4)],
            "inputTensors": [wrapped_tensor("x:0", 0, 0, [0.5]), wrapped_tensor("p_output_weight", 4, 1, scales)],
        }
        wrapper = Object(GetOpWrapper=lambda: Object(GetOpConfig=lambda: config))
        with mock.patch.dict(os.environ, OPSCOPE=OPSCOPE):
            opscope.DrawGraph("net", self.folder / "out", [wrapper], dot_string=True)

        picture = xml.parse(self.folder / "out/net.svg")
        boxes = [
            [text.text for text in node.iterfind("{*}text")] for node in picture.iterfind(".//{*}g[@class='node']")
        ]
        self.assertEqual(len(boxes), 4)
        self.assertIn(["Conv2d", ODD_NAME], boxes)
        self.assertIn(["x:0", "uint8 [1,4]", "scale 0.5, zero point 3"], boxes)
        self.assertRegex((self.folder / "out/net.dot").read_text(), "p_output_weight.*lightpink")
        book = openpyxl.load_workbook(self.folder / "out/net.xlsx")
        self.assertEqual(
            list(book["Scales"].values), [("name", "scale", "offset"), ("x:0", "[0.5]", "[-3]"), ("y", "[]", "[]")]
        )
        self.assertEqual([scale for row in list(book["Parameters"].values)[1:] for scale in json.loads(row[1])], scales)


class ContextBinaryTest(ProgramTest):
    def test_gives_inputs_outputs_and_soc(self):
        path = self.write("context.bin", context_binary())
        tensors = self.report("graph", path)["tables"]["tensors"]["rows"]
        self.assertEqual(
            [[row[key] for key in ("name", "kind", "dtype", "shape", "scale", "zero_point")] for row in tensors],
            [["x", "input", "uint8", [1, 4], 0.5, 3], ["y", "output", "float32", [1, 2], None, None]],
        )
        self.assertIn(b"SM8650", self.opscope("summary", path).stdout)


@unittest.skipUnless(CORPUS.exists(), "no ../shared/corpus")
class QualcommCorpusTest(ProgramTest):
    def tables(self, *arguments):
        return {name: table["rows"] for name, table in self.report(*arguments)["tables"].items()}

    def check_graph(self, path, figures):
        tables = self.tables("graph", path)
        nodes, tensors = tables["nodes"], {row["name"]: row for row in tables["tensors"]}
        self.assertEqual(Counter(node["op"] for node in nodes), figures["op_types"])
        self.assertEqual(sum(len(node["inputs"]) * len(node["outputs"]) for node in nodes), figures["tensor_edges"])
        kinds = Counter(tensor["kind"] for tensor in tensors.values())
        self.assertEqual(
            [kinds[kind] for kind in ("input", "output", "intermediate", "weight")],
            [figures[kind] for kind in ("inputs", "outputs", "intermediate", "static")],
        )
        for name, sample in figures["samples"].items():
            self.assertEqual(
                (tensors[name]["scale"], -tensors[name]["zero_point"]), (sample["scale"], sample["offset"])
            )

    def check_onnx(self, path, figures):
        tables = self.tables("graph", path)
        self.assertEqual(Counter(node["op"] for node in tables["nodes"]), figures["op_types"])
        for sample in figures["samples"]:
            (tensor,) = (row for row in tables["tensors"] if row["name"] == sample["tensor"])
            scales, zeros = (
                [one] if sample["scale_count"] == 1 else one for one in (tensor["scale"], tensor["zero_point"])
            )
            self.assertEqual(
                (len(scales), scales[:3], zeros[:3]),
                (sample["scale_count"], sample["scale_first3"], sample["zero_point_first3"] or [0]),
            )
        if "ep_contexts" in figures:
            self.assertEqual(self.exported(path), {context["sha256"] for context in figures["ep_contexts"]})

    def exported(self, path):
        self.opscope("export", path, "--context-binaries", "-o", self.folder / path.name)
        return {hashlib.sha256(file.read_bytes()).hexdigest() for file in (self.folder / path.name).iterdir()}

    def check_pte(self, path, figures):
        methods = figures["methods_with_instructions"].values()
        self.assertEqual(
            len(self.tables("graph", path)["nodes"]),
            sum(method["kernel_calls"] + method["delegate_calls"] for method in methods),
        )
        if figures["delegates"]:
            self.assertEqual(self.exported(path), {figures["shared_context_binary"]["sha256"]})

    def check_context_binary(self, path, figures):
        wanted = figures["graphs"][0]["first_input"]
        tensor = self.tables("graph", path)["tensors"][0]
        self.assertEqual(
            [tensor[key] for key in ("name", "shape", "scale", "zero_point")],
            [wanted["name"], wanted["dims"], wanted["scale"], -wanted["offset"]],
        )
        self.assertIn(figures["build_id"], self.opscope("summary", path).stdout.decode())

    def check_optrace(self, path, figures):
        tables = self.tables("npu", path)
        totals, operators = tables["npu_totals"][0], tables["npu_operators"]

        def top(rows, column):
            return max(([row["name"], row[column]] for row in rows), key=lambda pair: pair[1])

        self.assertEqual(
            [totals[key] for key in ("elapsed_cycles", "work_cycles", "busy_cycles")],
            [figures[key] for key in ("timeline_cycles", "work_cycles", "busy_union_cycles")],
        )
        self.assertEqual(
            (len(operators), sum(row["calls"] for row in operators)), (figures["qnn_ops"], figures["htp_ops"])
        )
        self.assertEqual(sum(row["matrix_cycles"] for row in operators), figures["hmx_op_cycles"])
        self.assertCountEqual([row["work_cycles"] for row in tables["npu_units"]], figures["cycles_by_tid"].values())
        self.assertEqual(top(operators, "work_cycles"), figures["top_qnn_op_by_work"])
        self.assertEqual(top(operators, "dominant_cycles"), figures["top_qnn_op_by_dominant_path"])
        self.assertEqual(top(tables["npu_kernels"], "work_cycles"), figures["top_htp_op_by_work"])
        self.assertEqual(totals["clock_mhz"] and round(totals["clock_mhz"], 1), figures.get("clock_mhz"))
        if "clock_mhz" not in figures:
            self.assertEqual(self.tables("summary", path)["overview"][0]["device_time_cycles"], figures["work_cycles"])
            self.assertEqual(top(self.tables("ops", path)["ops"], "device_time_cycles"), figures["top_qnn_op_by_work"])

    def check_qhas(self, path, figures):
        if "recomputed" in figures:
            self.check_optrace(path, figures["recomputed"])
        if "stated" in figures:
            tables, stated = self.tables("npu", path), figures["stated"]
            totals, first = tables["npu_totals"][0], tables["npu_operators"][0]
            self.assertEqual(
                (totals["elapsed_cycles"], totals["dram_bytes"]), (stated["timeline_cycles"], stated["total_dram"])
            )
            self.assertEqual([first["name"], first["dominant_cycles"]], stated["top_by_dominant_path"])

    def check_runtrace(self, path, figures):
        self.assertEqual(
            [round(row["time_ns"], -1) for row in self.tables("steps", path)["steps"]],
            [round(run["us"] * 1000, -1) for run in figures["graph_execute"]],
        )

    def check_viewer_csv(self, path, figures):
        unit = figures.get("op_unit") and {"US": "work_us", "CYCLES": "work_cycles"}[figures["op_unit"]]
        self.assertEqual(self.tables("summary", path)["overview"][0]["steps"], figures["inferences"])
        for step, total in enumerate(figures["op_sum_per_inference"] if unit else []):
            self.assertEqual(sum(row[unit] for row in self.tables("npu", path, "--step", step)["npu_kernels"]), total)
        for row in self.tables("npu", path, "--step", 0)["npu_phases"]:
            self.assertEqual(row["time_us"] or row["time_cycles"] or 0, figures["first_root"][row["name"]])

    def test_every_sample_gives_its_figures(self):
        for name, figures in json.loads((CORPUS / "expected/figures.json").read_text())["files"].items():
            # The rest are the original's output, and weights.
            if figures["kind"] in ("dot", "xlsx", "weights-tar"):
                continue
            with self.subTest(name):
                self.opscope("summary", CORPUS / name)
                getattr(self, "check_" + figures["kind"].replace("-", "_"))(CORPUS / name, figures)

    def test_the_workbook_has_the_originals_cells(self):
        self.opscope("graph", CORPUS / "naf-block/naf_block_sota_net.json", "-o", self.folder / "ours.xlsx")
        ours = openpyxl.load_workbook(self.folder / "ours.xlsx")
        for sheet in openpyxl.load_workbook(CORPUS / "synthetic-drawgraph/naf_block_sota.xlsx"):
            self.assertCountEqual(list(ours[sheet.title].values), list(sheet.values))

    def test_the_viewers_text_says_what_its_csv_does(self):
        text, table = (
            self.tables("kernels", CORPUS / "viewer-linting" / name) for name in ("detailed_output.txt", "conv.csv")
        )
        self.assertEqual(text, table)
