"""Every flag in each replaced tool's own parser: none is refused, and one that has no effect says so."""

import io
import json
import os
import re
import signal
import socket
import subprocess
import urllib.request
import zipfile

import openpyxl
from program import OPSCOPE, ROOT
from served import ServedTest
from synthetic_pte import split_program

ASCEND, CHIP = ROOT / "examples/ascend", ROOT / "examples/tenstorrent"
RANK = ASCEND / "synthetic_rank0_ascend_pt"

# A flag with its value; "!" marks those without effect.
TT_PERF_REPORT = """--start-signpost a|--end-signpost b|--ignore-signposts|--print-signposts|--min-percentage 1|
    --id-range -9|--arch N1|--arch wormhole_b0|--arch=Blackhole|--color|--no-color|--csv out.csv|--no-advice|
    --tracing-mode|--raw-op-codes|--no-host-ops|--no-summary|--group-by category|--classic-colors|--summary-file sums|
    --no-stacked-report|!--no-stack-by-in0|--stacked-csv old|--no-merge-devices|--active-experts 4"""
MSPROF_CLUSTER = """--mode hccl_sum|!--force|!--parallel_mode concurrent|--export_type text|--rank_list 0,1|
    --step_id -1|-m slow_link --top_num 3|-m communication_bottleneck --rank_id 1|-m compute_op_sum --exclude_op_name|
    -m computational_op_masking --parallel_types dp|-m cluster_time_compare_summary --bp {run}|
    -m calibrate_npu_gpu --baseline_profiling_path {run} --fuzzy_threshold 0.5|
    -m calibrate_npu_gpu --baseline_profiling_path {run} --dump_intermediate_results|
    !--data_simplification"""
MSPROF_ADVISOR = """!-cv 8.0.0|!--cann_version 8.0.0|!-tv 2.1.0|!--torch_version 2.1.0|!-pt pytorch|
    !--profiling_type pytorch|!--force|-l cn|--language en|!--debug|-bp {run}|--benchmark_profiling_path {run}"""
MSPROF_COMPARE = """--enable_profiling_compare|--enable_operator_compare|--enable_memory_compare|--enable_api_compare|
    --enable_communication_compare|--enable_kernel_compare|--disable_details|--disable_module|--max_kernel_num 9|
    --op_name_map {{'a':'b'}}|--use_input_shape|!--gpu_flow_cat x|--base_step 1 --comparison_step 1|!--force|
    --use_kernel_type|!--debug"""
VISUALDL = """--logdir {run} {run}|-t 127.0.0.1|!--cache_timeout 5|!--cache-timeout 5|!-L zh|!--language en|-P /app|
    --public-path /app|!-A|!--api-only|!-vv|!--verbose|!--product normal|!--theme dark|!--disable-telemetry|
    !--component_tabs scalar profiler|--model {model}"""
TTNN_VISUALIZER = "--profiler-path {run}|--performance-path {run}|--tt-metal-home {run}|--host 127.0.0.1"


def flags_in(text):
    return set(re.findall(r"(?<![\w-])--?[a-zA-Z][\w-]*", text))


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class OriginalFlagsTest(ServedTest):
    def setUp(self):
        super().setUp()
        for name in ("HOST", "PORT", "BASE_PATH", "TT_METAL_HOME", "DISPLAY", "WAYLAND_DISPLAY"):
            self.environment.pop(name, None)
        self.environment.update(LC_ALL="C", BROWSER="true")

    def complaints_of(self, command):
        return self.opscope(*command, cwd=self.folder, env=self.environment).stderr

    def complaints_of_server(self, command):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen([OPSCOPE, *map(str, command)], env=self.environment, **pipes) as server:
            address = server.stdout.readline()
            server.terminate()
            complaints = server.stderr.read()
        self.assertIn(b"http://", address, complaints)
        return complaints

    def check_flags(self, command, flags, run=None, **places):
        for entry in map(str.strip, flags.split("|")):
            with self.subTest(command=command[:2], flag=entry):
                given = [word.format(run=run, **places) for word in entry.lstrip("!").split()]
                complaints = (self.complaints_of_server if 0 in command else self.complaints_of)([*command, *given])
                self.assertEqual(b"has no effect" in complaints, entry.startswith("!"), complaints)

    def test_tt_perf_report(self):
        self.check_flags(["tt-perf-report", CHIP / "ops_perf_results_synthetic.csv"], TT_PERF_REPORT)
        for name in ("out_stacked.png", "sums.png", "old.png"):
            self.assertTrue((self.folder / name).read_bytes().startswith(b"\x89PNG"))

    def test_tt_perf_report_writes_its_tables_where_nothing_can_draw(self):
        self.environment["PATH"] = str(self.folder)
        complaints = self.complaints_of(["tt-perf-report", CHIP / "ops_perf_results_synthetic.csv", "--csv", "out.csv"])
        self.assertIn(b"Graphviz", complaints)
        self.assertEqual(sorted(path.name for path in self.folder.glob("out*")), ["out.csv", "out_stacked.csv"])

    def test_msprof_analyze(self):
        self.check_flags(["msprof-analyze", "cluster", "--profiling_path", ASCEND, "-o", "."], MSPROF_CLUSTER, ASCEND)
        self.check_flags(["msprof-analyze", "advisor", "all", "-d", RANK, "--output_path", "."], MSPROF_ADVISOR, RANK)
        self.check_flags(["msprof-analyze", "compare", "-d", RANK, "-bp", RANK], MSPROF_COMPARE)
        for flag in ("--version", "-V", "-v", "-H", "-h"):
            self.assertRegex(self.opscope("msprof-analyze", flag).stdout, rb"msprof-analyze")

    def test_auto_completion_prints_a_line_that_turns_it_on(self):
        line = self.opscope("msprof-analyze", "auto-completion").stdout.decode()
        self.environment["PATH"] = os.path.dirname(OPSCOPE) + os.pathsep + self.environment["PATH"]
        typed = 'COMP_WORDS=(opscope msprof-analyze au); COMP_CWORD=2; _opscope opscope au; echo "${COMPREPLY[@]}"'
        self.assertEqual(
            subprocess.check_output(["bash", "-c", line + typed], env=self.environment), b"auto-completion\n"
        )
        self.assertIn(b"completion fish", self.opscope("msprof-analyze", "auto-completion", "Fish").stdout)
        self.assertIn(b"'csh'", self.opscope("msprof-analyze", "auto-completion", "csh", status=2).stderr)

    def test_the_servers(self):
        model = ROOT / "examples/qualcomm/synthetic_net.json"
        self.check_flags(["visualdl", "-p", 0], VISUALDL, ROOT / "examples/paddle", model=model)
        self.assertRegex(self.opscope("visualdl", "--version").stdout, rb"\d\.\d")
        self.check_flags(["ttnn-visualizer", "--port", 0], TTNN_VISUALIZER, CHIP)
        self.assertIn(
            b"other machines can reach", self.complaints_of_server(["ttnn-visualizer", "--port", 0, "--server"])
        )

    def test_the_workbench_gives_a_recipes_files_and_a_models_context_binaries(self):
        model = self.write("model.pte", split_program([b"first" * 8, b"second" * 8]))
        server = self.serve(ASCEND, model)
        run, program = (f"/api/v1/runs/{one['id']}/views/" for one in server.api("runs")["runs"])

        def check(route, folder):
            with zipfile.ZipFile(io.BytesIO(server.fetch(route).body)) as archive:
                files = {name: archive.read(name) for name in archive.namelist()}
            self.assertTrue(files)
            self.assertEqual(files, {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*.*")})

        route = run + "cluster/files/cluster_analysis_output.zip?file.mode="
        self.complaints_of(["msprof-analyze", "-d", ASCEND, "-m", "hccl_sum", "--export_type", "text", "-o", "sums"])
        check(route + "hccl_sum&file.export_type=text", self.folder / "sums")
        self.assertIn(b"has no rows", server.fetch(route + "p2p_pairing").body)
        self.assertEqual(server.fetch(route + "calibrate_npu_gpu").status, 400)
        self.complaints_of(["export", model, "--context-binaries", "-o", "binaries"])
        check(program + "graph/files/context_binaries.zip", self.folder / "binaries")

    def test_a_daemon_detaches_and_takes_its_address_from_the_environment(self):
        port = free_port()
        self.environment.update(PORT=str(port), BASE_PATH="/tt/", HOST="localhost")
        started = self.opscope("ttnn-visualizer", "-d", "--profiler-path", CHIP, env=self.environment)
        process = int(re.search(rb"kill (\d+)", started.stderr)[1])
        self.addCleanup(os.kill, process, signal.SIGTERM)
        address = started.stdout.decode().strip()
        self.assertTrue(address.startswith(f"http://localhost:{port}/tt/?token="), address)
        self.assertEqual(os.getsid(process), process)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            address.replace("?", "api/v1/runs?")
        ) as reply:
            self.assertEqual(len(json.load(reply)["runs"]), 1)
        self.assertIn(b"in use", self.opscope("ttnn-visualizer", "--daemon", env=self.environment, status=2).stderr)

    def test_an_agent_gets_only_json(self):
        def reply(*arguments, status=0):
            result = self.opscope(
                "msprof-analyze",
                *arguments,
                "-o",
                self.folder,
                "--force",
                "--agent",
                status=status,
                env=self.environment,
            )
            self.assertEqual(result.stderr, b"")
            return json.loads(result.stdout)

        sums = reply("cluster", "-d", ASCEND, "-m", "hccl_sum")
        self.assertEqual((sums["status"], sums["code"]), ("success", 0))
        self.assertTrue(os.path.exists(sums["message"]["db_path"]))
        self.assertIn("HcclAllRankStats", sums["message"]["tables"])
        self.assertEqual(reply("advisor", "all", "-d", ASCEND)["message"]["problems"]["headers"][0], "category")
        self.assertTrue(reply("compare", "-d", RANK, "-bp", RANK)["message"]["OverallMetrics"]["data"])
        failure = reply("cluster", "-d", self.folder / "absent", status=2)
        self.assertEqual(failure["status"], "error")
        self.assertIn("absent", failure["message"]["err"])
        (self.folder / "empty").mkdir()
        self.assertEqual(reply("cluster", "-d", self.folder / "empty", status=1)["code"], 1)

    def test_the_advisor_speaks_chinese_when_asked_or_by_the_locale(self):
        for number, (flags, locale) in enumerate(((["-l", "cn"], "C"), ([], "zh_CN.UTF-8"))):
            self.environment["LC_ALL"] = locale
            self.complaints_of(["msprof-analyze", "advisor", "all", "-d", ASCEND, "-o", number, *flags])
            rows = list(openpyxl.load_workbook(next(self.folder.glob(f"{number}/log/*.xlsx")))["问题综述"].values)[1:]
            self.assertTrue(rows)
            for row in rows:
                self.assertTrue(all(re.search("[一-鿿]", cell) for cell in row[:3]), row)
