"""Nsight, rocprof and XPlane, on synthetic files: the layouts that no sample shows, and what holds for every form."""

import gzip
import json
import os
import sqlite3
import struct
import subprocess
from contextlib import closing

from program import OPSCOPE, ProgramTest
from simulator import Job, simulate
from test_private_details import readable
from vendor_files import (
    SECRET,
    WRITERS,
    Database,
    Event,
    Plane,
    events_of,
    field,
    global_id,
    nsight_compute_details,
    repeated,
    write_nsight,
    write_planes,
    write_rocpd,
    write_rocprof_csv,
    write_rocprof_json,
    write_rpd,
)

SMALL = {"layers": 2, "recorded_steps": 4, "earlier_kernels": False}
MATMUL = [
    Event("operator", "aten::mm, seq = 4, op_id = 9, sizes = [[100, 200], [200, 300]], input_op_ids = [(1,0)]", 10, 50),
    Event("call", "cudaLaunchKernel", 20, 30, correlation=5),
    Event("kernel", "void ns::sgemm<(int)4, (bool)1>(int, float *)", 100, 2100, 7, 5),
]


def job_events(**settings):
    return [list(events_of(trace)) for trace in simulate(Job(**SMALL, **settings)).traces]


class VendorTest(ProgramTest):
    def rows(self, view, table, *arguments):
        return self.report(view, *arguments)["tables"][table]["rows"]

    def sql(self, path, query):
        return [tuple(row.values()) for row in self.rows("sql", "result", path, query)]

    def codes(self, path):
        return [warning["code"] for warning in self.report("kernels", path)["warnings"]]

    def refusal(self, path, **options):
        message = self.opscope(path, status=2, **options).stderr.decode()
        self.assertIn(str(path), message)
        return message


class EveryFormTest(VendorTest):
    def answers(self, path):
        report = self.report("summary", path)
        steps, ledger = (report["tables"][name]["rows"] for name in ("steps", "ledger"))
        first = report["findings"][0]
        return steps, [{**row, "device": 0} for row in ledger], (first["rule"], first["saving_ns"], first["rank"])

    def test_a_job_gives_the_same_steps_ledger_and_first_finding(self):
        simulation = simulate(Job(**SMALL, loader_us=30_000))
        expected = self.answers(simulation.write(self.folder / "pytorch"))
        self.assertEqual(expected[2][0], "input.slow-loader")
        self.assertEqual(expected[0][-1]["time_ns"], simulation.period_ns)
        for name, write in WRITERS.items():
            with self.subTest(name):
                self.assertEqual(self.answers(write(self.folder / name, [events_of(simulation.traces[0])])), expected)

    def test_processes_are_ranks_in_one_file_or_many(self):
        ranks = job_events(ranks=2, slow_rank=1, slow_pause_us=20_000)
        (self.folder / "files").mkdir()
        for number, events in enumerate(ranks):
            write_nsight(self.folder / f"files/report{number}.sqlite", [events])
            with closing(Database(self.folder / f"files/report{number}.sqlite")) as out:
                out.add("MPI_RANKS", globalTid=global_id(0), rank=number)
        runs = [write(self.folder / name, ranks) for name, write in WRITERS.items() if write.__name__ != "write_xplane"]
        runs += [write_rocpd(self.folder / "merged.db", ranks, shared_tables=True), self.folder / "files"]
        for run in runs:
            with self.subTest(run.name):
                first = self.report("cluster", run)["findings"][0]
                self.assertEqual((first["rule"], first["rank"]), ("cluster.straggler", 1))

    def test_compare_finds_the_cause_across_formats(self):
        base = write_nsight(self.folder / "base.sqlite", job_events(loader_us=30_000))
        for name in "run_results.db", "run.xplane.pb":
            with self.subTest(name):
                new = WRITERS[name](self.folder / name, job_events(loader_us=40_000))
                changes = self.rows("compare", "changes", base, new)
                self.assertRegex(changes[0]["name"], "load")
                self.assertEqual(changes[0]["delta_ns"], 10_000_000)

    def test_a_launch_keeps_its_shape_and_its_operator_has_shapes(self):
        for name, write in WRITERS.items():
            with self.subTest(name):
                path = write(self.folder / name, [MATMUL])
                [row] = self.rows("ops", "ops", path, "--by", "shape")
                self.assertEqual((row["name"], row["device_time_ns"]), ("aten::mm", 2000))
                self.assertIn("[[100,200],[200,300]]", row.values())
                if name != "run.rpd":
                    [row] = self.rows("kernels", "kernels", path, "--by", "launch")
                    launch = [row[key] for key in ("grid", "block", "registers_per_thread", "shared_memory_bytes")]
                    self.assertEqual(launch, ["[216,1,1]", "[128,1,1]", 32, 48])

    def test_the_environment_reaches_no_output(self):
        runs = [write(self.folder / name, [MATMUL]) for name, write in WRITERS.items()]
        runs += [self.write("ncu.csv", nsight_compute_details([("k", [("Duration", "us", 1)])]))]
        runs += [write_nsight(self.folder / "no-kernels.sqlite", [MATMUL[:2]])]
        for run in runs:
            self.assertIn(SECRET.encode(), b"".join(file.read_bytes() for file in list(run.glob("*")) or [run]))
            traces = [] if run.name == "ncu.csv" else [("export", "json")]
            for command, extension in ("report", "html"), ("export", "db"), *traces:
                with self.subTest(run.name, extension=extension):
                    out = self.folder / f"out.{extension}"
                    self.opscope(command, run, "--include-private", "-o", out)
                    self.assertNotIn(SECRET, readable(out.read_bytes()))

    def test_a_host_in_a_files_name_reaches_no_report(self):
        (self.folder / f"run/{SECRET}").mkdir(parents=True)
        (self.folder / "log").mkdir()
        write_rocpd(self.folder / f"run/{SECRET}/500_results.db", [MATMUL])
        WRITERS["run.xplane.pb"](self.folder / f"log/{SECRET}.xplane.pb", [MATMUL])
        for run in "run", "log":
            for command, out in ("report", self.folder / "out.html"), ("export", self.folder / "out.json"):
                self.opscope(command, self.folder / run, "-o", out)
                self.assertFalse(SECRET in out.read_text(), (run, command))

    def test_a_cut_file_gives_what_it_holds_or_names_the_cause(self):
        [events] = job_events()
        for name, write in WRITERS.items():
            path = write(self.folder / name, [events])
            whole = sum(row["calls"] for row in self.rows("kernels", "kernels", path))
            file = path / "500_kernel_trace.csv" if path.is_dir() else path
            content = file.read_bytes()
            for share in 0.1, 0.55, 0.97:
                with self.subTest(name, share=share):
                    file.write_bytes(content[: int(share * len(content))])
                    result = subprocess.run([OPSCOPE, "kernels", path, "--format", "json"], capture_output=True)
                    if result.returncode != 0:
                        self.assertEqual(result.returncode, 2)
                        self.assertRegex(result.stderr.decode(), f"{name}: .*cut off")
                        continue
                    report = json.loads(result.stdout)
                    self.assertRegex(" ".join(warning["code"] for warning in report["warnings"]), "truncated")
                    calls = sum(row["calls"] for row in report["tables"]["kernels"]["rows"])
                    self.assertTrue(calls <= whole and (calls > 0 or share < 0.9), calls)


class NsightSystemsTest(VendorTest):
    def test_kernels_of_a_graph_share_their_launch(self):
        path = write_nsight(self.folder / "run.sqlite", job_events(graph=True))
        [launch] = [row for row in self.rows("ops", "ops", path) if row["name"] == "cudaGraphLaunch"]
        # A step has 11 kernels of 250 µs, and 8 twice as long.
        self.assertEqual((launch["calls"], launch["device_time_ns"]), (4, 4 * 27 * 250_000))

    def test_backward_is_tied_to_forward(self):
        backward = [
            Event("operator", "MmBackward0, seq = 4, op_id = 20", 3000, 3100, 2),
            Event("call", "cudaLaunchKernel", 3010, 3020, 2, 6),
            Event("kernel", "sgemm", 3200, 3900, 7, 6),
        ]
        rows = self.rows("ops", "ops", write_nsight(self.folder / "run.sqlite", [MATMUL + backward]))
        self.assertEqual((rows[0]["name"], rows[0]["backward_device_time_ns"]), ("aten::mm", 700))

    def test_marks_free_ranges_and_ranges_that_never_end(self):
        path = write_nsight(self.folder / "run.sqlite", [MATMUL])
        with closing(Database(path)) as out:
            for start, end, kind, text in (5, None, 34, "mark"), (15, 70, 60, "free"), (60, None, 59, "open"):
                row = dict(start=start, end=end, eventType=kind, text=text, textId=None, domainId=0, binaryData=None)
                out.add("NVTX_EVENTS", **row, globalTid=global_id(0, 1))
        found = self.sql(path, "select name, kind, time_ns from spans where length(name) = 4 order by name")
        self.assertEqual(found, [("free", "annotation", 55), ("mark", "instant", 0), ("open", "annotation", 2040)])

    def test_nccl_payloads_give_size_group_and_peer(self):
        def blob(schema, *values):
            return struct.pack("<4Q", 1, schema, 24, 32) + struct.pack("<QQi4x", *values)

        calls = [
            ("ncclCommInitRank", 1, 5, blob(1, 0xAB, 4, 0)),
            ("ncclAllGather", 10, 40, blob(2, 0xAB, 1000, 0)),
            ("ncclGroupStart", 50, 51, None),
            ("ncclSend", 52, 53, blob(3, 0xAB, 64, 3)),
            ("ncclGroupEnd", 55, 90, None),
        ]
        events = [Event("call", "cuLaunchKernelEx", at, at + 5, 1, at) for at in (20, 60)]
        events += [Event("kernel", "ncclDevKernel_Generic", 10 * at, 11 * at, 7, at) for at in (20, 60)]
        path = write_nsight(self.folder / "run.sqlite", [events])
        with closing(Database(path)) as out:
            fields = [(schema, "NCCL communicator ID", None) for schema in (1, 2, 3)] + [(1, "No. of ranks", 8)]
            fields += [(2, "Message size [bytes]", 8), (3, "Message size [bytes]", 8), (3, "Peer rank", 16)]
            for schema, name, offset in fields:
                out.add("NVTX_PAYLOAD_SCHEMA_ENTRIES", schemaId=schema, name=name, offset=offset)
            for text, start, end, payload in calls:
                row = dict(start=start, end=end, eventType=59, text=text, domainId=1, binaryData=payload)
                out.add("NVTX_EVENTS", **row, globalTid=global_id(0, 1))
        found = self.sql(path, "select operation, bytes, group_name, group_size, peer from collective_calls")
        self.assertEqual(found, [("allgather", 4000, "0xab", 4, None), ("send", 64, "0xab", 4, 3)])

    def test_gpu_metrics_go_to_the_process_that_uses_the_gpu(self):
        path = write_nsight(self.folder / "run.sqlite", [MATMUL, MATMUL])
        with closing(Database(path)) as out:
            for gpu in 0, 1:
                out.add("TARGET_INFO_GPU_METRICS", typeId=0x700 + gpu, metricId=3, metricName="SMs Active")
                out.add("GPU_METRICS", timestamp=200, typeId=0x700 + gpu, metricId=3, value=40 + gpu)
        found = self.sql(path, "select rank, name, value from counter_samples")
        self.assertEqual(found, [(0, "SMs Active", 40), (1, "SMs Active", 41)])

    def test_a_capture_without_kernels_shows_the_diagnosis(self):
        path = write_nsight(self.folder / "run.sqlite", [MATMUL[:2]])
        with closing(Database(path)) as out:
            out.add("DIAGNOSTIC_EVENT", severity=2, text="The driver is too new")
        self.assertIn(b"driver is too new", b" ".join(self.opscope(path).stdout.split()))

    def test_a_report_is_exported_by_nsys_or_the_command_is_printed(self):
        for name in "bin", "tmp", "reports":
            (self.folder / name).mkdir()
        report = self.write("reports/a run.nsys-rep", "NVIDIA Tegra Profiler Report 1")
        environment = {**os.environ, "PATH": str(self.folder / "bin"), "TMPDIR": str(self.folder / "tmp")}
        self.assertIn(f"nsys export --type sqlite '{report}'", self.refusal(report, env=environment))

        export = write_nsight(self.folder / "made.sqlite", [MATMUL])
        script = '#!/bin/sh\ncase "$*" in *blobs*) exit 1;; esac\nwhile [ "$1" != --output ]; do shift; done\n'
        nsys = self.write("bin/nsys", script + f'[ -f "$3" ] && /bin/cp {export} "$2"\n')
        nsys.chmod(0o755)
        [row] = self.report("summary", report, env=environment)["tables"]["overview"]["rows"]
        self.assertEqual((row["device_time_ns"], row["file"]), (2000, str(report)))
        self.assertEqual([*(self.folder / "tmp").iterdir(), *report.parent.iterdir()], [report])

        nsys.write_text("#!/bin/sh\necho the report is newer >&2; exit 1\n")
        self.assertIn("the report is newer", self.refusal(report, env=environment))
        export.rename(report.with_suffix(".sqlite"))
        self.assertEqual(self.report("kernels", report.parent, env=environment)["warnings"], [])

    def test_other_files_of_these_tools_are_named(self):
        self.assertIn("ncu -i", self.refusal(self.write("run.bin", b"NVR\0abc")))
        self.assertIn("--csv", self.refusal(self.write("run.log", "==PROF== Connected to process 7\nDuration 4\n")))
        stats = self.write("stats.csv", '"Name","Calls","TotalDurationNs"\n"k",1,2\n')
        self.assertIn("kernel_trace.csv", self.refusal(stats))
        for cause, tables in ("nvprof", "StringTable CUPTI_ACTIVITY_KIND_KERNEL"), ("first rocprof", "HIP HSA OPS"):
            with closing(sqlite3.connect(self.folder / f"{len(cause)}.db")) as database:
                database.executescript("".join(f"create table {table} (a);" for table in tables.split()))
            self.assertIn(cause, self.refusal(self.folder / f"{len(cause)}.db"))


class NsightComputeTest(VendorTest):
    METRICS = [
        ("Duration", "usecond", "2.5"),
        ("Compute (SM) Throughput", "%", "12.5"),
        ("Memory Throughput", "%", "80"),
        ("Memory Throughput", "Gbyte/second", "1,000.00"),
        ("Achieved Occupancy", "%", "45"),
        ("", "", "", "Coalescing", "OPT", "Load rows, not columns.", "global", "40"),
        ("", "", "", "Note", "INF", "Only a note.", "", ""),
    ]

    def test_each_layout_gives_the_same_figures(self):
        names = ["gpu__time_duration.sum", "sm__throughput.avg.pct_of_peak_sustained_elapsed", "dram__bytes.sum"]
        names += ["gpu__compute_memory_throughput.avg.pct_of_peak_sustained_elapsed"]
        names += ["sm__warps_active.avg.pct_of_peak_sustained_active"]
        units, values = ["ms", "%", "Mbyte", "%", "%"], ["0.0025", "12.5", "2.5", "80", "45"]
        raw = [["ID", "Process ID", "Kernel Name", *names], ["", "", "", *units], ["0", "7", "k(int)", *values]]
        window = [["ID", "0"], ["Function Name", "k"], ["Demangled Name", "k(int)"]]
        window += [[f"{name} [{unit}]", value] for name, unit, value in zip(names, units, values)]
        details = nsight_compute_details([("k(int)", self.METRICS)])
        texts = ["".join(",".join(row) + "\r\n" for row in rows) for rows in (raw, window)]
        german = [(name, unit, value.translate({44: ".", 46: ","})) for name, unit, value, *_ in self.METRICS[1:5]]
        texts += [nsight_compute_details([("k(int)", [("Duration", "ns", "2.500"), *german])])]
        for text in *texts, details, details.replace("\n", "\n" + "the program's own output\n" * 5000, 1):
            [row] = self.rows("counters", "measured_kernels", self.write("ncu.csv", text))
            keys = ["name", "time_ns", "compute_throughput", "memory_throughput", "occupancy", "dram_bytes"]
            self.assertEqual([row[key] for key in keys], ["k(int)", 2500, 12.5, 80, 45, 2.5e6])

    def test_alone_it_has_advice_and_no_timeline(self):
        path = self.write("ncu.csv", nsight_compute_details([("k", self.METRICS)] * 2))
        report = self.report("summary", path)
        [row], [finding] = report["tables"]["overview"]["rows"], report["findings"]
        self.assertEqual([row[key] for key in ("device_events", "device_time_ns", "span_ns")], [2, 5000, None])
        self.assertEqual((finding["rule"], finding["advice"]), ("kernel.profiler-advice", "Load rows, not columns."))
        self.assertEqual(self.sql(path, "select count(*) from spans"), [(0,)])

    def test_beside_a_trace_the_roofline_uses_measured_traffic(self):
        alone = [Event("kernel", "void ns::scale<(int)2>(float *)", 3000, 4000, 7)]
        (self.folder / "run").mkdir()
        trace = write_nsight(self.folder / "run/run.sqlite", [MATMUL + alone])
        counted = [("Duration", "us", 1), ("dram__bytes.sum", "byte", 9000)]
        counted += [("sm__sass_thread_inst_executed_op_ffma_pred_on.sum", "inst", 50)]
        launches = [("void sgemm<4, 1>(int, T1)", self.METRICS), ("void scale<2>(T1)", counted)]
        # One differs in a template argument, and one is a far longer launch of the same kernel.
        launches += [("void sgemm<8, 1>(int, T1)", counted), (launches[0][0], [("Duration", "ms", 1), *counted[1:]])]
        self.write("run/ncu.csv", nsight_compute_details(launches))
        self.opscope("export", self.folder / "run", "-o", self.folder / "copy.json")
        query = "select flops, bytes from roofline order by 1"
        self.assertEqual(self.sql(trace, query), [(12e6, 4 * (20_000 + 60_000 + 30_000))])
        for path in self.folder / "run", self.folder / "copy.json":
            self.assertEqual(self.sql(path, query), [(100, 9000), (12e6, 2.5e6)])
            first = self.rows("kernels", "kernels", path)[0]
            self.assertEqual((first["calls"], first["time_ns"], first["occupancy"]), (1, 2000, 45))
            self.assertEqual(self.report("counters", path)["findings"][0]["evidence"]["kernel"], MATMUL[2].name)
        self.assertEqual(self.codes(self.folder / "run"), ["run.unmatched_counters"])


class RocprofTest(VendorTest):
    SPANS = "select name, kind, start_ns, time_ns from spans order by 3, 4, 1"

    def test_other_layouts_give_the_same_spans(self):
        events = job_events(item_each_step=True)
        expected = self.sql(write_rocpd(self.folder / "3.db", events), self.SPANS)
        self.assertEqual(len(expected), len(events[0]))
        document = json.loads(write_rocprof_json(self.folder / "plain.json", events).read_text())
        rewritten = self.write("sorted.json", json.dumps(document, indent=1, sort_keys=True))
        for path in write_rocpd(self.folder / "4.db", events, schema=4), rewritten:
            self.assertEqual(self.sql(path, self.SPANS), expected)

    def test_files_of_many_pieces_lose_nothing(self):
        events = [event._replace(name=event.name + '},{"\n[') if index % 900 == 0 else event
                  for index, event in enumerate(repeated(job_events()[0], 9000))]
        expected = [(9000, sum(event.end - event.start for event in events))]
        for write, name in (write_rocprof_csv, "csv"), (write_rocprof_json, "run.json"):
            path = write(self.folder / name, [events])
            self.assertEqual(self.sql(path, "select count(*), sum(time_ns) from spans"), expected)

    def test_a_json_record_may_be_written_unlike_its_neighbours(self):
        events = [MATMUL[2]._replace(start=1000 * index, end=1000 * index + 700) for index in range(9000)]
        path = write_rocprof_json(self.folder / "run.json", [events])
        usual = '"start_timestamp":8000000,"end_timestamp":8000700'
        text = path.read_text()
        self.assertIn(usual, text)
        for other in '"end_timestamp":8000900,"start_timestamp":8000000', usual.replace("8000700", "8000900.0"):
            path.write_text(text.replace(usual, other))
            self.assertEqual(self.sql(path, "select count(*), sum(time_ns) from spans"), [(9000, 9000 * 700 + 200)])

    def test_a_bad_json_record_costs_only_itself(self):
        path = write_rocprof_json(self.folder / "run.json", [[MATMUL[2]] * 3])
        path.write_text(path.read_text().replace('"dispatch_id":2,', '"dispatch_id":2,"grid_size":7,'))
        self.assertEqual(self.rows("kernels", "kernels", path)[0]["calls"], 2)
        self.assertEqual(self.codes(path), ["trace.bad_record"])

    def test_counters_add_up_over_their_instances(self):
        counters = [("SQ_WAVES", 3.0), ("SQ_WAVES", 4.0), ("GRBM_COUNT", 10.0)]
        for write, name in (write_rocpd, "run.db"), (write_rocprof_csv, "csv"), (write_rocprof_json, "run.json"):
            path = write(self.folder / name, [MATMUL], counters=counters)
            for query in "select counter, mean from kernel_counters", "select name, value from span_metrics order by 1":
                self.assertEqual(self.sql(path, query), [("GRBM_COUNT", 10), ("SQ_WAVES", 7)])
            self.assertEqual(self.rows("kernels", "kernels", path)[0]["calls"], 1)

    def test_the_host_call_names_what_rccl_does(self):
        events = [Event("call", "ncclAllReduce", 10, 50, 1, 4), *MATMUL[1:2]]
        events += [Event("kernel", "ncclDevKernel_Generic_1(Args)", 100, 200, 7, 5)]
        path = write_rocpd(self.folder / "run.db", [events])
        self.assertEqual(self.sql(path, "select operation from collective_calls"), [("allreduce",)])

    def test_one_capture_in_three_forms_is_read_once(self):
        folder = write_rocprof_csv(self.folder / "run", [MATMUL])
        write_rocpd(folder / "500_results.db", [MATMUL])
        write_rocprof_json(folder / "500_results.json", [MATMUL])
        report = self.report("summary", folder)
        self.assertEqual([row["device_events"] for row in report["tables"]["overview"]["rows"]], [1])
        self.assertEqual(report["warnings"], [])

    def test_a_guid_column_tells_processes_apart(self):
        head = "Guid,Kind,Agent_Id,Queue_Id,Kernel_Name,Correlation_Id,Start_Timestamp,End_Timestamp\n"
        path = self.write("out.csv", head + f"a,K,2,1,k,1,{2**53 + 1},{2**53 + 4}\nb,K,2,1,k,1,{2**53},{2**53 + 9}\n")
        self.assertEqual([row["device_time_ns"] for row in self.rows("summary", "overview", path)], [3, 9])

    def test_rpd_counts_the_grid_of_a_module_launch_in_threads(self):
        path = write_rpd(self.folder / "run.rpd", [[MATMUL[1]._replace(name="hipExtModuleLaunchKernel"), MATMUL[2]]])
        with closing(Database(path)) as out:
            sizes = dict(gridX=1024, gridY=1, gridZ=1, workgroupX=256, workgroupY=1, workgroupZ=1)
            out.add("rocpd_kernelapi", api_ptr_id=2**32 + 5, **sizes)
        self.assertEqual(self.rows("kernels", "kernels", path, "--by", "launch")[0]["grid"], "[4,1,1]")


class XPlaneTest(VendorTest):
    def tpu_planes(self, launches=(100, 200)):
        """Two steps that only the device marks. Each is one program of 10 µs, launched long before it runs."""
        peaks = {"peak_teraflops_per_second": 100.0, "peak_hbm_bw_gigabytes_per_second": 1000.0}
        tpu, host = Plane("/device:TPU:0", device_type_string="TPU v9", **peaks), Plane("/host:CPU")
        dot = "%fusion.1 = bf16[8,4]{1,0:T(8,128)(2,1)} fusion(bf16[8,2]{1,0} %a, bf16[2,4]{1,0} %b), kind=kOutput"
        costs = {"model_flops": 300_000_000, "bytes_accessed": 1000, "source": "net.py:12"}
        for step, launch in enumerate(launches):
            at, scope = 1000 + 10_000 * step, {"tf_op": "jit(step)/mlp/dot_general:"}
            host.add("main", "DoEnqueueProgram", launch, launch + 10, run_id=launch, _pt=12, _p=-launch)
            tpu.add("Steps", str(5 + step), at, at + 10_000)
            tpu.add("XLA Modules", "jit_step(1)", at, at + 10_000, run_id=launch, _ct=12, _c=-launch)
            tpu.add("XLA Ops", "while.1", at, at + 9000, hlo_category="while")
            tpu.add("XLA Ops", "fusion.1", at, at + 6000, dot, hlo_category="convolution fusion", **scope, **costs)
            tpu.add("XLA Ops", "pallas.2", at + 6000, at + 9000, hlo_category="custom-call", flops=0, bytes_accessed=0)
            reduction = "%psum.3 = f32[64]{0} all-reduce(f32[64]{0} %x), replica_groups={{0,1}}"
            tpu.add("XLA Ops", "psum.3", at + 9000, at + 10_000, reduction, hlo_category="all-reduce")
        return [tpu, host]

    def test_a_tpu_in_both_forms(self):
        for name in "a.xplane.pb", "a.trace.json":
            with self.subTest(name):
                path = write_planes(self.folder / name, self.tpu_planes())
                ledger = self.sql(path, "select step, compute_ns, exposed_comm_ns from ledger")
                self.assertEqual(ledger, [(5, 9000, 1000), (6, 9000, 1000)])
                families = self.rows("kernels", "kernels", path, "--by", "family")
                self.assertEqual((families[0]["name"], families[0]["time_ns"]), ("matmul", 12_000))
                first = self.rows("ops", "ops", path, "--by", "module")[0]
                self.assertEqual((first["name"], first["module"]), ("dot_general", "jit(step)/mlp"))
                first = self.rows("sources", "sources", path)[0]
                self.assertEqual((first["file"], first["line"], first["device_time_ns"]), ("net.py", 12, 12_000))
                calls = self.sql(path, "select distinct operation, bytes from collective_calls")
                self.assertEqual(calls, [("allreduce", 256)])

    def test_the_roofline_uses_the_planes_peaks(self):
        [row] = self.rows("roofline", "roofline", write_planes(self.folder / "a.xplane.pb", self.tpu_planes()))
        # 300 MFLOP take 3 µs at the peak, and took 6.
        self.assertAlmostEqual(row["roof_utilization"], 50)

    def test_one_launch_may_run_several_steps(self):
        path = write_planes(self.folder / "a.xplane.pb", self.tpu_planes(launches=(100, 100)))
        self.assertEqual(self.sql(path, "select step, compute_ns from ledger"), [(5, 9000), (6, 9000)])

    def test_the_compiled_program_gives_scope_and_source_lines(self):
        frames = field(1, "net.py") + field(2, "layer") + field(3, field(1, 1) + field(2, 1) + field(3, 30))
        instruction = field(1, "dot.1") + field(7, field(2, "jit(step)/attn/dot_general") + field(15, 1))
        module = field(3, field(2, instruction)) + field(17, frames + field(4, field(1, 1)))
        program = field(2, "jit_step(7)") + field(5, field(1, 1) + field(6, field(1, module)))
        names = field(4, field(1, 7) + field(2, program)) + field(5, field(1, 1) + field(2, field(2, "Hlo Proto")))
        host = Plane("/host:CPU").add("pool", "dot.1", 10, 90, hlo_op="dot.1", hlo_module="jit_step", program_id=7)
        path = self.write("a.xplane.pb", host.encoded() + field(1, field(2, "/host:metadata") + names))
        [row] = self.rows("sources", "sources", path)
        self.assertEqual((row["line"], row["function"], row["device_time_ns"]), (30, "layer", 80))
        self.assertEqual(self.rows("ops", "ops", path, "--by", "module")[0]["module"], "jit(step)/attn")

    def test_both_files_are_one_profile_and_the_json_stands_in_for_a_damaged_protobuf(self):
        (self.folder / "log").mkdir()
        protobuf = write_planes(self.folder / "log/a.xplane.pb", self.tpu_planes())
        text = write_planes(self.folder / "a.trace.json", self.tpu_planes()).read_bytes()
        twin = self.write("log/a.trace.json.gz", gzip.compress(text))
        for expected in protobuf, twin:
            [row] = self.rows("summary", "overview", self.folder / "log")
            self.assertEqual((row["file"], row["device_events"]), (str(expected), 6))
            protobuf.write_bytes(protobuf.read_bytes()[:200])
