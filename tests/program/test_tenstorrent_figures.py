"""Rates and totals of a Tenstorrent table, against arithmetic. The tables are synthetic."""

import csv

from program import ProgramTest

DRAM_BYTES_PER_SECOND = 288e9
HIFI2_FLOPS_PER_SECOND = 64 * 148e12 / 72


def tensor(prefix, shape, memory):
    sizes = {f"{prefix}_{axis}_PAD[LOGICAL]": f"{size}[{size}]" for axis, size in zip("WZYX", shape)}
    return {**sizes, f"{prefix}_LAYOUT": "TILE", f"{prefix}_DATATYPE": "BFLOAT16", f"{prefix}_MEMORY": memory}


def matmul(time, gap=0, attributes="", name="MatmulDeviceOperation", left=(1, 1, 1024, 1024), right=None, out=None):
    return {
        **{"OP CODE": name, "OP TYPE": "tt_dnn_device", "DEVICE ID": 0, "DEVICE ARCH": "wormhole_b0"},
        **{"ATTRIBUTES": f"{{{attributes}}}", "MATH FIDELITY": "HiFi2", "CORE COUNT": 64},
        **{"OP TO OP LATENCY [ns]": gap, "DEVICE KERNEL DURATION [ns]": time},
        **tensor("INPUT_0", left, "DEV_0_L1_INTERLEAVED"),
        **tensor("INPUT_1", right or left, "DEV_0_DRAM_INTERLEAVED"),
        **tensor("OUTPUT_0", out or left, "DEV_0_L1_INTERLEAVED"),
    }


class TenstorrentFiguresTest(ProgramTest):
    def perf(self, rows, *flags):
        self.path = path = self.folder / "ops_perf_results.csv"
        rows = [{**row, "HOST START TS": 1000 * (index + 1)} for index, row in enumerate(rows)]
        with path.open("w", newline="") as file:
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            writer.writerows(rows)
        self.text = self.opscope("perf", path).stdout.decode()
        report = self.report("perf", path, "--sort", "id", *flags)
        return report, report["tables"]["dispatches"]["rows"]

    def test_a_sparse_matmul_costs_only_its_active_experts(self):
        shapes = {"left": (1, 1, 32, 2880), "right": (1, 128, 2880, 2880), "out": (1, 128, 32, 2880)}
        sparse = "'is_input_a_sparse': 'false'; 'is_input_b_sparse': 'true'; 'nnz': '{}'"
        rows = [matmul(768_000, 0, sparse.format(count), "SparseMatmul", **shapes) for count in (4, "std::nullopt")]
        _, (counted, uncounted) = self.perf(rows)
        self.assertAlmostEqual(counted["dram_percent"], 100 * 4 * 2880**2 * 2 / 768e-6 / DRAM_BYTES_PER_SECOND)
        self.assertAlmostEqual(counted["flops_percent"], 100 * 8 * 32 * 2880**2 / 768e-6 / HIFI2_FLOPS_PER_SECOND)
        self.assertEqual((uncounted["dram_percent"], uncounted["flops_percent"]), (None, None))

    def test_transposed_operands_make_the_same_product(self):
        tall, wide, out = (1, 1, 4096, 512), (1, 1, 512, 4096), (1, 1, 4096, 4096)
        _, rows = self.perf(
            [
                matmul(175_000, left=tall, right=wide, out=out),
                matmul(175_000, attributes="'transpose_b': 'true'", left=tall, right=tall, out=out),
                matmul(175_000, attributes="'transpose_a': 'true'", left=wide, right=wide, out=out),
            ]
        )
        for row in rows:
            self.assertEqual(row["label"], "MatmulDeviceOperation 4096 x 512 x 4096")
            self.assertAlmostEqual(row["flops_percent"], 100 * 2 * 4096**2 * 512 / 175e-6 / HIFI2_FLOPS_PER_SECOND)

    def test_operations_that_run_at_once_count_once(self):
        self.perf([matmul(100_000), matmul(100_000, gap=-100_000), matmul(100_000)])
        self.assertRegex(self.text, r"Device time +200 µs, in 3 operations\nGaps +0 ns")

    def test_corrupt_rows_get_no_advice_and_stay_out_of_the_totals(self):
        report, rows = self.perf([matmul(200_000), matmul(5 * 10**9, gap=-5 * 10**9), matmul(200_000, gap=500)])
        self.assertRegex(self.text, r"Device time +400 µs, in 2 operations\nGaps +500 ns")
        self.assertEqual([row["advice"] is None for row in rows], [False, True, False])
        self.assertEqual([row["share"] for row in rows], [50, None, 50])
        self.assertEqual([row["time_ns"] for row in report["tables"]["stacked"]["rows"]], [400_000])
        self.assertLess(max(finding["saving_ns"] for finding in report["findings"]), 400_000)

    def test_rows_without_times_are_counted_in_a_warning(self):
        report, _ = self.perf([matmul(100_000)] * 2 + [matmul("", gap="")] * 8)
        self.assertRegex(self.text, r"Device time +200 µs, in 2 operations")
        counts = {warning["code"]: warning["count"] for warning in report["warnings"]}
        self.assertEqual(counts["tenstorrent.untimed_operations"], 8)

    def test_active_experts_count_for_each_batch_where_the_file_does_not_say(self):
        shapes = {"left": (1, 2, 32, 2880), "right": (1, 128, 2880, 2880), "out": (2, 128, 32, 2880)}
        sparse = "'is_input_b_sparse': 'true'; 'nnz': '{}'"
        rows = [matmul(768_000, 0, sparse.format(nnz), **shapes) for nnz in (4, "std::nullopt")]
        _, rows = self.perf(rows, "--active-experts", 3)
        self.assertIn("--active-experts", self.text)
        for row, products in zip(rows, (4, 2 * 3)):
            self.assertAlmostEqual(row["dram_percent"], 100 * products * 2880**2 * 2 / 768e-6 / DRAM_BYTES_PER_SECOND)
        self.opscope("perf", self.path, "--active-experts", 0, status=2)

    def test_an_operation_that_beats_the_vendors_model_is_explained(self):
        _, (row,) = self.perf([{**matmul(700_000), "PM IDEAL [ns]": 880_000}])
        self.assertIsNone(row["utilisation"])
        self.assertIn("No utilisation for 1 operation, first ID 2", self.text)

    def test_the_devices_own_report_is_read_alone_and_yields_to_the_table_of_operations(self):
        header = "GLOBAL CALL COUNT,DEVICE ID,DEVICE ARCH,OP NAME,DEVICE KERNEL DURATION [ns],OP TO OP LATENCY [ns]"
        self.write("cpp_device_perf_report.csv", f"{header}\n1024,0,blackhole,,4000,0\n2048,0,blackhole,,6000,10\n")
        for expected in ((2, 10_000), (1, 700)):
            report = self.report("summary", self.folder)
            (row,) = report["tables"]["overview"]["rows"]
            self.assertEqual((row["device_events"], row["device_time_ns"]), expected)
            codes = [one["code"] for one in report["warnings"]]
            self.assertEqual(codes, ["tenstorrent.device_report"][: expected[0] - 1])
            self.perf([matmul(700)])
