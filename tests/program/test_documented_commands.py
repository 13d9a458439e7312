"""Runs the commands that the manual and --help show, with the examples under the names that they use."""

import re
import shlex
import shutil
import subprocess

from program import EXAMPLE, OPSCOPE, ROOT, ProgramTest, release_only
from synthetic_dumps import call, dump, training
from synthetic_edge import etdump, onnx_runtime_profile, split_inference
from synthetic_pte import split_program
from test_interface import commands
from vendor_files import Event, nsight_compute_details, write_nsight, write_rocpd, write_xplane

STAND_INS = {
    "trace.json.gz": EXAMPLE,
    "before": "pytorch-cpu",
    "after": "pytorch-cpu",
    "run": "ascend",
    "fp32": "precision/fp32",
    "fp16": "precision/fp16",
    "ttnn-report": "tenstorrent",
    "qnn-run": "qualcomm",
    "profiler_log": "paddle",
    "train.log": "precision/fp16/worker_synthetic.0",
    "ops_perf_results.csv": "tenstorrent/ops_perf_results_synthetic.csv",
    "kernel_details.csv": "ascend/synthetic_rank0_ascend_pt/ASCEND_PROFILER_OUTPUT/kernel_details.csv",
}
# These serve for ever or need another machine, so only their flags are checked.
ONLY_PARSED = ("open", "visualdl", "ttnn-visualizer", "fetch", "capture")


@release_only
class DocumentedCommandsTest(ProgramTest):
    def setUp(self):
        super().setUp()
        for name, example in STAND_INS.items():
            source = ROOT / "examples" / example
            (shutil.copytree if source.is_dir() else shutil.copy)(source, self.folder / name)
        (self.folder / "examples").symlink_to(ROOT / "examples")
        self.write("model.pte", split_program([b"synthetic"] * 2))
        for folder in ("dumps", "snapshots"):
            (self.folder / folder).mkdir()
        self.write("dumps/trace_0", dump([call("all_reduce", 1, "waiting")], {"0": [0, 1]}))
        for name in ("snapshots/rank0.pickle", "before.pickle", "after.pickle"):
            self.write(name, training(steps=1).pickled())
        for name, write in ("train.sqlite", write_nsight), ("amd-run", write_rocpd), ("log", write_xplane):
            write(self.folder / name, [[Event("kernel", "gemm", 10, 20)]])
        (self.folder / "gpu-run").mkdir()
        self.write("gpu-run/kernels.csv", nsight_compute_details([("gemm", [("Duration", "ns", 10)])]))
        self.write("model.etdump", etdump([split_inference()]))
        self.write("onnxruntime_profile.json", onnx_runtime_profile([("a", "Conv", "QNN", 7)]).encode())

    def check(self, text):
        lines = re.findall(r'^ *(opscope (?:"[^"]*"|\\\n|.)*)', text, re.MULTILINE)
        for line in lines:
            with self.subTest(line):
                words = shlex.split(re.split(r" \|+ ", line.replace("\\\n", " "))[0], comments=True)[1:]
                if words[0] in ONLY_PARSED:
                    known = self.opscope(*words[: 2 if words[0] == "capture" else 1], "--help").stdout.decode()
                    self.assertEqual(
                        [word for word in words if word.startswith("--") and word.split("=")[0] not in known], []
                    )
                else:
                    result = subprocess.run([OPSCOPE, *words], cwd=self.folder, capture_output=True, timeout=120)
                    self.assertIn(result.returncode, (0, 1) if "--fail-if" in words else (0,), result.stderr)
        return len(lines)

    def test_the_manual(self):
        pages = "".join(page.read_text() for page in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))])
        self.assertGreater(self.check("".join(re.findall(r"^```sh\n(.*?)^```", pages, re.MULTILINE | re.DOTALL))), 50)

    def test_every_command_has_an_example_in_its_help(self):
        for command in commands():
            text = self.opscope(*command.split(), "--help").stdout.decode()
            self.assertGreater(self.check(text.split("Examples:")[1].split("Options:")[0]), 0, command)

    def test_bash_completes_commands_flags_and_choices(self):
        script = self.opscope("completion", "bash").stdout.decode()
        for typed, expected in (
            ("cl", "cluster"),
            ("ops x --form", "--format"),
            ("ops x --format j", "json"),
            ("msprof-analyze advisor s", "schedule"),
        ):
            words = typed.split()
            completed = subprocess.check_output(
                [
                    "bash",
                    "-c",
                    f'opscope() {{ "$0" "$@"; }}\n{script}\nCOMP_WORDS=(opscope {typed}) COMP_CWORD={len(words)}\n'
                    f'_opscope opscope {words[-1]}; echo "${{COMPREPLY[@]}}"',
                    OPSCOPE,
                ],
                text=True,
            )
            self.assertEqual(completed.strip(), expected)

    def test_the_manual_page_has_every_command(self):
        page = self.opscope("manual").stdout.decode().replace("\\-", "-")
        self.assertEqual([command for command in commands() if f".SS \\&{command} " not in page], [])
