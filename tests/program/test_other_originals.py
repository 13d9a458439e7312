"""Runs tt-perf-report, ttnn-visualizer's server, ExecuTorch's DrawGraph and msprof-analyze's fusion rules beside us.

ORIGINALS_PYTHON names a Python that can import `tt_perf_report` (1.2.4 was tried), `ttnn_visualizer` and
`msprof_analyze`.
EXECUTORCH_DEBUGGER names ExecuTorch's backends/qualcomm/debugger/utils.py, which needs pandas and graphviz there.
"""

import json
import os
import pickle
import re
import shutil
import subprocess
import unittest
import xml.etree.ElementTree as xml
from types import SimpleNamespace as Object
from unittest import mock

import openpyxl
from program import OPSCOPE, ProgramTest, release_only
from synthetic_edge import ge_dump
from test_graph import opscope, wrapped_tensor
from test_original_flags import TT_PERF_REPORT, TTNN_VISUALIZER, flags_in
from test_tt_perf_report import CORPUS

PYTHON, DEBUGGER = os.environ.get("ORIGINALS_PYTHON"), os.environ.get("EXECUTORCH_DEBUGGER")
RUN_PERF_REPORT = "from tt_perf_report.perf_report import main; main()"
# From the bottom of the bar up: each category's hue and its share of the bar's height.
READ_BAR = """
import colorsys, itertools, json, sys
from PIL import Image
picture = Image.open(sys.argv[1]).convert("RGB")
def hue(y):
    hue, saturation, _ = colorsys.rgb_to_hsv(*picture.getpixel((int(sys.argv[2]), y)))
    return saturation > 0.1 and ("orange" if hue < 0.2 else "green" if hue < 0.55 else "purple")
hues = list(filter(None, map(hue, reversed(range(picture.height)))))
print(json.dumps([picture.size, [(name, len(list(rows)) / len(hues)) for name, rows in itertools.groupby(hues)]]))"""
# Flask-Static-Digest only names the files of the original's own pages.
WITHOUT_PAGES = "import sys; from unittest import mock; sys.modules['flask_static_digest'] = mock.Mock()\n"
ASK_VISUALIZER = """
import json
from ttnn_visualizer.app import create_app, create_instance_from_local_paths
app = create_app()
with app.app_context():
    instance = create_instance_from_local_paths(sys.argv[1], None).instance_id
def ask(route):
    return app.test_client().get(f"/api/{route}?instanceId={instance}&rank={sys.argv[2]}").json
with open("answers.json", "w") as file:
    json.dump({route: ask(route) for route in ("operations", "tensors", "operation-buffers")}, file)"""
# The original's QNN bindings are built against Qualcomm's SDK. DrawGraph takes only these constants from them.
DRAW_GRAPH = """
import pickle, runpy, sys
from types import SimpleNamespace as Object
from unittest import mock
qualcomm = "executorch.backends.qualcomm"
package = mock.MagicMock()
for name in f"torch executorch executorch.backends {qualcomm} {qualcomm}.python {qualcomm}.python.PyQnnManagerAdaptor \
        {qualcomm}.serialization.qc_schema {qualcomm}.utils.utils".split():
    sys.modules[name] = package
bindings = package.backends.qualcomm.python.PyQnnManagerAdaptor
bindings.Qnn_QuantizationEncoding_t.QNN_QUANTIZATION_ENCODING_SCALE_OFFSET = 0
bindings.Qnn_QuantizationEncoding_t.QNN_QUANTIZATION_ENCODING_AXIS_SCALE_OFFSET = 1
bindings.Qnn_TensorType_t.QNN_TENSOR_TYPE_STATIC = 4
configs = pickle.load(sys.stdin.buffer)
wrappers = [Object(GetOpWrapper=lambda one=one: Object(GetOpConfig=lambda: one)) for one in configs]
runpy.run_path(sys.argv[1])["DrawGraph"]("net", ".", wrappers, dot_string=True)"""

# Each rule's first pattern, as nodes for ge_dump().
LIST_FUSION_RULES = """
import json
from msprof_analyze.advisor.common.graph.graph_parser import QueryGraphParser
patterns = {}
for name, ((nodes, edges, _), *_) in QueryGraphParser("rules/op_fusion_pass.yaml").fusion_rules.items():
    patterns[name] = [[f"{name}/{key}", node.op_type, *(f"{name}/{a.op_name}" for a, b in edges if b is node)]
                      for key, node in nodes.items()]
print(json.dumps(patterns))"""
SAME_OPERATORS = {"TbeFullyconnectionElemwiseDequantFusionPass": "TbeBatchMatMulElementWiseFusionPass"}


@release_only
@unittest.skipUnless(PYTHON and CORPUS.exists(), "set ORIGINALS_PYTHON; it needs the corpus")
class OtherOriginalsTest(ProgramTest):
    def original(self, script, *arguments, **options):
        result = subprocess.run(
            [PYTHON, "-c", script, *map(str, arguments)],
            capture_output=True,
            cwd=self.folder,
            env={**os.environ, "HOME": str(self.folder), "APP_DATA_DIRECTORY": str(self.folder)},
            **options,
        )
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout.decode()

    def test_our_lists_of_flags_are_whole(self):
        """Their usage starts with Python's own -c."""
        self.assertLessEqual(
            flags_in(self.original(RUN_PERF_REPORT, "--help")), flags_in(TT_PERF_REPORT + " -c -h --help")
        )
        usage = self.original(WITHOUT_PAGES + "from ttnn_visualizer.app import parse_args; parse_args()", "--help")
        self.assertLessEqual(flags_in(usage), flags_in(TTNN_VISUALIZER + " -c -h --help --port --server -d --daemon"))

    def test_the_stacked_picture(self):
        for name, grouping in (
            ("bh20_oft", "op"),
            ("ops_perf_results_2025_09_18_11_39_20", "memory"),
            ("bh20_oft", "category"),
        ):
            flags = [CORPUS / f"perf/{name}.csv.gz", "--ignore-signposts", "--group-by", grouping, "--summary-file"]
            self.original(RUN_PERF_REPORT, *flags, "theirs")
            self.opscope("tt-perf-report", *flags, self.folder / "ours")
            # Near the bar's right edge, where there is no text.
            ours, theirs = (
                json.loads(self.original(READ_BAR, *side)) for side in (("ours.png", 1724), ("theirs.png", 1580))
            )
            self.assertEqual(ours[0], theirs[0])
            self.assertEqual([hue for hue, _ in ours[1]], [hue for hue, _ in theirs[1]])
            for (_, mine), (_, share) in zip(ours[1], theirs[1]):
                self.assertAlmostEqual(mine, share, delta=0.01)

    def test_operations_tensors_and_buffers_are_those_of_the_visualizer(self):
        for name, rank in (("2024", 0), ("v3.3-two-ranks", 0), ("v3.3-two-ranks", 1)):
            with self.subTest(name=name, rank=rank):
                report = CORPUS / f"memory/synthetic-mlp-{name}"
                copy = shutil.copytree(report, self.folder / f"{name}-{rank}", copy_function=shutil.copyfile)
                copy.chmod(0o700)
                self.original(WITHOUT_PAGES + ASK_VISUALIZER, copy, rank)
                theirs = json.loads((self.folder / "answers.json").read_text())
                ours = {
                    key: table["rows"]
                    for key, table in self.report("buffers", report, "--rank", rank)["tables"].items()
                }
                self.assertEqual(
                    [(row["id"], row["name"]) for row in ours["operations"]],
                    [(row["id"], row["name"]) for row in theirs["operations"]],
                )
                self.assertEqual(
                    {
                        row["tensor"]: (json.loads(row["shape"]), row["address"], row["consumers"] or [])
                        for row in ours["mapped_tensors"]
                    },
                    {
                        row["id"]: (
                            list(map(int, re.findall(r"\d+", row["shape"]))),
                            row["address"],
                            sorted(set(row["consumers"])),
                        )
                        for row in theirs["tensors"]
                    },
                )
                for operation in theirs["operation-buffers"]:
                    rows = self.report("operation", report, "--rank", rank, "--id", operation["id"])["tables"][
                        "operation_buffers"
                    ]["rows"]
                    self.assertEqual(
                        sorted((row["address"], row["bytes"]) for row in rows if row["after"]),
                        sorted((row["address"], row["size"]) for row in operation["buffers"]),
                    )

    def test_each_fusion_rule_is_matched(self):
        patterns = json.loads(self.original(LIST_FUSION_RULES))
        self.write("kernel_details.csv", "Name,Type,Accelerator Core,Start Time(us),Duration(us)\na,Add,AI_CORE,1,1\n")
        dump = ge_dump([node for nodes in patterns.values() for node in nodes])
        self.write(
            "ge_proto_1_Build.txt", dump.replace("Transdate", "TransData").replace("PooV2l", "PoolV2")
        )  # Its typos.
        rows = self.report("advise", self.folder)["tables"]["evidence_graph_fusion_pass"]["rows"]
        self.assertEqual(
            {row["name"].split("/")[0]: row["pass"] for row in rows},
            # Where two passes take the same operators, we name the first.
            {name: name.removesuffix("_V2") for name in patterns} | SAME_OPERATORS,
        )

    @unittest.skipUnless(DEBUGGER, "set EXECUTORCH_DEBUGGER")
    def test_draw_graph(self):
        image, weight = wrapped_tensor("input_0", 0, 0, [0.5]), wrapped_tensor("weight", 4, 1, [0.25, 0.125])
        weight.v2.quantizeParams.axisScaleOffsetEncoding.numScaleOffsets = 2
        hidden, output = wrapped_tensor("hidden", 3, 0, [0.1]), wrapped_tensor("output_0", 1, 4)
        configs = [
            dict(name=kind, typeName=kind, inputTensors=inputs, outputTensors=[made], numOfInputs=2, numOfOutputs=1)
            for kind, inputs, made in (("Conv2d", [image, weight], hidden), ("Add", [hidden, image], output))
        ]
        self.original(DRAW_GRAPH, DEBUGGER, input=pickle.dumps(configs))
        wrappers = [Object(GetOpWrapper=lambda one=one: Object(GetOpConfig=lambda: one)) for one in configs]
        with mock.patch.dict(os.environ, OPSCOPE=OPSCOPE):
            opscope.DrawGraph("net", self.folder / "ours", wrappers, dot_string=True)
        sides = self.folder / "ours", self.folder
        self.assertEqual(*(sorted(path.name for path in side.glob("net.*")) for side in sides))
        self.assertEqual(
            *(
                {sheet.title: sorted(sheet.values) for sheet in openpyxl.load_workbook(side / "net.xlsx")}
                for side in sides
            )
        )
        # It draws only tensors, so each of ours is drawn too.
        ours, theirs = ([text.text for text in xml.parse(side / "net.svg").iterfind(".//{*}text")] for side in sides)
        names = {text.removeprefix("name: ") for text in theirs if text.startswith("name: ")}
        self.assertEqual(names - {word for text in ours for word in text.split()}, set())
