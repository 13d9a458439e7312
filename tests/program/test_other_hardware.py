"""`whatif --network`, `--ranks` and `--device-model`, against the simulator and against arithmetic."""

import unittest
from dataclasses import replace
from statistics import fmean

from program import ROOT, ProgramTest, release_only
from simulator import Job
from synthetic_code import ELEMENTWISE, MATMUL, shapes
from synthetic_runs import Trace, write_run
from test_known_truth import period, simulated

CORPUS = ROOT.parent / "shared/corpus"
RING = Job(ranks=4, link_gbps=10, hop_us=100, item_each_step=True)


class Predictions(ProgramTest):
    def predicted(self, path, *options):
        rows = self.report("whatif", path, *options)["tables"]["prediction"]["rows"]
        columns = "predicted_low_ns", "predicted_ns", "predicted_high_ns"
        return [None if rows[0][column] is None else fmean(row[column] for row in rows) for column in columns]

    @release_only
    def test_a_faster_network_shortens_transfers_and_not_waits(self):
        for index, job in enumerate(
            [RING, replace(RING, slow_pause_us=20_000, noise=0.03), replace(RING, item_each_step=False)]
        ):
            path = simulated(job).write(self.folder / str(index))
            for factor in (0.5, 4):
                truth = period(replace(job, link_gbps=job.link_gbps * factor, hop_us=job.hop_us / factor))
                self.assertAlmostEqual(self.predicted(path, "--network", factor)[1] / truth, 1, delta=0.05)

    @release_only
    def test_other_numbers_of_ranks(self):
        path = simulated(replace(RING, noise=0.02)).write(self.folder)
        for ranks in (2, 8, 32):
            truth = period(replace(RING, ranks=ranks))
            low, likely, high = self.predicted(path, "--ranks", ranks)
            self.assertAlmostEqual(likely / truth, 1, delta=0.1)
            self.assertTrue(low <= likely <= high)
        self.assertGreater(truth, 1.3 * period(RING))

    def test_ranks_refuses_what_it_cannot_tell(self):
        alone = write_run(self.folder / "a", Trace(100).kernel(MATMUL, 1, 5, 90))
        self.assertIn(b"needs the collectives", self.opscope("whatif", alone, "--ranks", 8, status=2).stderr)
        groups = write_run(self.folder / "b", Trace(100, world_size=4).all_reduce(1, 5, 90))
        self.assertIn(b"groups of 2 among its 4", self.opscope("whatif", groups, "--ranks", 8, status=2).stderr)

    def test_each_kernel_moves_by_its_own_roof(self):
        trace = Trace(20_009).host("aten::mm", 1, 2, **shapes([8192, 8192], [8192, 8192], kind="c10::BFloat16"))
        trace.kernel(MATMUL, 1, 5, 10_002).host("aten::neg", 3, 2, **shapes([1 << 30])).kernel(
            ELEMENTWISE, 3, 10_007, 10_002
        )
        trace.call("cudaDeviceSynchronize", 6, 20_003)
        low, likely, high = self.predicted(write_run(self.folder, trace), "--device-model", "H100 SXM")
        # The makers' figures: 312 against 989 TFLOP/s, and 2.04 against 3.35 TB/s.
        self.assertAlmostEqual(likely, 9000 + 1e7 * (312 / 989 + 2.04 / 3.35), delta=2e4)
        self.assertTrue(low < likely < high)

    @unittest.skipUnless(CORPUS.exists(), "no ../shared/corpus")
    def test_the_same_device_changes_nothing(self):
        path = CORPUS / "pytorch/h100-qwen-inference"
        self.assertEqual(self.predicted(path, "--device-model", "H100 SXM"), [self.predicted(path)[1]] * 3)
