"""`opscope capture qnn` and generate_optrace, against stand-ins for adb and the SDK. Every path has a space."""

import array
import os
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

from program import OPSCOPE, ROOT, ProgramTest
from synthetic_pte import split_program, wrapped

sys.path.insert(0, str(ROOT / "python"))
import opscope  # noqa: E402

LIBRARIES = {
    "aarch64-android": ["Htp", "HtpV75Stub", "HtpPrepare", "System", "HtpNetRunExtensions"],
    "hexagon-v75/unsigned": ["HtpV75Skel"],
    "x86_64-linux-clang": ["Htp", "ModelDlc", "HtpOptraceProfilingReader"],
}
PROGRAMS = ["aarch64-android/qnn-net-run", "x86_64-linux-clang/qnn-profile-viewer",
            "x86_64-linux-clang/qnn-context-binary-generator", "tools/adb"]
BLOBS = [wrapped(b"first", 256), b"PK\x03\x04second"]
OPERATORS = ["first " + "07" * 16, "compiled PK\x03\x04second " + "00" * 16]


class CaptureTest(ProgramTest):
    def setUp(self):
        super().setUp()
        self.sdk, self.out, self.phone = (self.folder / name for name in ("the sdk", "out put", "pho ne"))
        for path in [f"lib/{folder}/libQnn{name}.so" for folder, names in LIBRARIES.items() for name in names]:
            (self.sdk / path).parent.mkdir(parents=True, exist_ok=True)
            (self.sdk / path).touch()
        for path in (self.sdk / "bin" / name for name in PROGRAMS):
            path.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(Path(__file__).with_name("qnn_stand_ins.py"), path)
            path.chmod(0o755)
        self.phone.mkdir()
        (self.phone / "mine").touch()
        self.model = self.write("my model.pte", split_program(BLOBS))
        self.schematic = self.write("forward_schematic.bin", "schematic")
        self.input = self.write("in put.raw", b"\x07" * 16)
        self.environment = {"QNN_SDK_ROOT": str(self.sdk), "PATH": f"{self.sdk}/bin/tools:{os.environ['PATH']}"}
        self.command = ["capture", "qnn", self.model, "--inputs", self.input, "-o", self.out, "--serial", "phone",
                        "--workspace", self.phone]

    def refusal(self, **environment):
        return self.opscope(*self.command, env={**self.environment, **environment}, status=2).stderr.decode()

    def test_profiles_each_partition_with_its_own_inputs_and_can_do_so_again(self):
        for _ in range(2):
            tables = self.report(*self.command, env=self.environment)["tables"]
            self.assertEqual([row["name"] for row in tables["npu_operators"]["rows"]], OPERATORS)
        self.assertEqual([(Path(row["binary"]).name, Path(row["optrace"]).name) for row in tables["captures"]["rows"]],
                         [("forward_0.bin", "optrace_0.json"), ("forward_1.dlc", "optrace_1.json")])
        self.assertEqual([path.name for path in self.phone.iterdir()], ["mine"])

    def test_methods_keep_their_files_apart(self):
        self.model.write_bytes(split_program(BLOBS, methods=("forward", "prefill")))
        self.write("prefill_schematic.bin", "schematic")
        self.opscope(*self.command, env=self.environment)
        self.assertEqual(len(list(self.out.glob("optrace_*_?.json"))), 4)

    def test_a_failure_names_its_step_and_an_old_result_never_passes_as_new(self):
        self.opscope(*self.command, env=self.environment)
        steps = {"get-state": "reaching the device", "shell": "making a folder", "push": "copying to the device",
                 "qnn-context-binary-generator": "compiling the DLC", "qnn-net-run": "running qnn-net-run",
                 "pull": "fetching the log", "qnn-profile-viewer": "converting the log"}
        for step, words in steps.items():
            self.assertRegex(self.refusal(FAIL=step), f"{words}.* failed .*planted failure of {step}")
        for step in ("pull", "qnn-profile-viewer", "qnn-context-binary-generator"):
            self.assertIn("did not write", self.refusal(SILENT=step))
        self.assertEqual([path.name for path in self.phone.iterdir()], ["mine"])

    def test_names_all_that_is_missing_before_anything_runs(self):
        self.model.write_bytes(split_program(BLOBS, profile_level=0))
        self.schematic.unlink()
        self.input.write_bytes(b"1234")
        (self.sdk / "lib/hexagon-v75/unsigned/libQnnHtpV75Skel.so").unlink()
        message = self.refusal(PATH=str(self.phone))
        for lack in ("profile_level=3", "forward_schematic.bin", "has 4 bytes", "libQnnHtpV75Skel.so", "adb is not"):
            self.assertIn(lack, message)
        self.assertIn("QNN_SDK_ROOT is not set", self.refusal(QNN_SDK_ROOT=""))
        self.assertFalse(self.out.exists())

    def test_a_dry_run_prints_the_commands_and_writes_nothing(self):
        printed = self.opscope(*self.command, "--dry-run", env={**self.environment, "FAIL": "adb"}).stdout.decode()
        self.assertEqual(printed.count("./qnn-net-run --backend"), 2)
        self.assertIn(f"'{self.sdk}/bin/x86_64-linux-clang/qnn-profile-viewer' --config", printed)
        self.assertFalse(self.out.exists())

    def test_generate_optrace_returns_the_files_of_each_binary(self):
        adb = SimpleNamespace(device_id="phone", host_id=None, workspace=self.phone)
        with mock.patch.dict(os.environ, self.environment, OPSCOPE=OPSCOPE):
            files = opscope.generate_optrace(self.out, 57, adb, self.model, [(array.array("B", [7] * 16),)])
        self.assertEqual(files[f"{self.out}/forward_0.bin"],
                         (f"{self.out}/optrace_0.json", f"{self.out}/optrace_0_qnn_htp_analysis_summary.json"))
        self.assertIn(OPERATORS[0], Path(files[f"{self.out}/forward_0.bin"][0]).read_text())

    def test_the_program_gives_up_its_binaries_and_names_what_splits_it(self):
        self.opscope("export", self.model, "--context-binaries", "-o", self.out)
        self.assertEqual([path.read_bytes() for path in sorted(self.out.iterdir())], [b"first", BLOBS[1]])
        (finding,) = self.report("graph", self.model)["findings"]
        self.assertEqual((finding["rule"], finding["evidence"]["first"]), ("graph.cpu-fallback", "aten::erf.out"))
