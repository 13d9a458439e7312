"""`opscope cluster`, alone and under mpirun."""

import csv
import os
import shutil
import subprocess
import unittest

from program import OPSCOPE, ROOT, ProgramTest
from synthetic_runs import data_parallel, write_run

CORPUS = ROOT.parent / "shared/corpus"


def late_rank():
    return data_parallel(lambda rank, _: 1400 if rank == 2 else 1000)


class ClusterTest(ProgramTest):
    def blamed(self, path):
        return {(finding["rule"], finding["rank"]) for finding in self.report("cluster", path)["findings"]}

    def waits(self, path):
        rows = csv.DictReader(self.opscope("cluster", path, "--format", "csv").stdout.decode().splitlines())
        return {int(row["rank"]): (int(row["waited_ns"]) / 1000, int(row["caused_wait_ns"]) / 1000) for row in rows}


class SyntheticTest(ClusterTest):
    def test_waiting_is_charged_to_the_last_rank_whatever_the_clocks_say(self):
        run = late_rank()
        for event in run[1].events:
            event["ts"] += 5_000_000
        write_run(self.folder, run)
        self.assertEqual(self.waits(self.folder), {0: (2400, 0), 1: (2400, 0), 2: (0, 7200), 3: (2400, 0)})
        self.assertEqual(self.blamed(self.folder), {("cluster.straggler", 2)})

    def test_idle_time_includes_the_gaps_between_steps(self):
        # The device waits for 10 µs after each of six steps begins, and 5 before it ends. The overview's span runs
        # from the first kernel to the last, so it has only the five gaps between them.
        for view, table, idle in (("cluster", "ranks", 6 * 15_000), ("summary", "overview", 5 * 15_000)):
            rows = self.report(view, write_run(self.folder, late_rank()))["tables"][table]["rows"]
            self.assertEqual([row["idle_ns"] for row in rows], [idle] * 4)

    def test_a_rank_that_is_late_once_is_named_but_is_no_straggler(self):
        run = write_run(self.folder, data_parallel(lambda rank, _: 1400 if rank == 2 else 1000, steps=1))
        self.assertEqual(self.blamed(run), {("cluster.late-rank", 2)})
        self.assertIn(b"though rank 2 caused 100.0% of the waiting", self.opscope("cluster", run).stdout)

    def test_a_missing_rank_and_one_that_stops_are_named(self):
        run = data_parallel(lambda *_: 1000)
        run[1].events = [event for event in run[1].events if event["ts"] < 3 * 1115]
        self.assertEqual(
            self.blamed(write_run(self.folder, run[:3])), {("cluster.missing-rank", 3), ("cluster.stopped-rank", 1)}
        )


class MpiTest(ClusterTest):
    def mpirun(self, *programs):
        result = subprocess.run(
            ["mpirun", "--oversubscribe", "--mca", "btl", "self,vader", *map(str, programs)],
            capture_output=True,
            timeout=120,
            env={**os.environ, "OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"},
        )
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout

    def test_any_number_of_processes_gives_the_same_bytes(self):
        write_run(self.folder, late_rank())
        for view in ("cluster", "summary", "advise"):
            plain = self.opscope(view, self.folder, "--format", "json").stdout
            for processes in (1, 2, 3):
                with self.subTest(view=view, processes=processes):
                    self.assertEqual(
                        self.mpirun("-n", processes, OPSCOPE + "-mpi", view, self.folder, "--format", "json"), plain
                    )

    def test_digests_that_travel_in_several_parts_arrive_whole(self):
        run = late_rank()
        for rank, trace in enumerate(run):
            for index in range(1000):
                trace.kernel(f"{'k' * 1000}_{rank}_{index}", 1, 2, 1, stream=8)
        write_run(self.folder, run)
        shared = self.mpirun("-n", 3, OPSCOPE + "-mpi", "summary", self.folder, "--format", "json")
        self.assertEqual(shared, self.opscope("summary", self.folder, "--format", "json").stdout)

    def test_a_corrupt_file_holds_nobody_up(self):
        write_run(self.folder, late_rank())
        self.write("rank3.json.gz", (self.folder / "rank3.json.gz").read_bytes()[:60])
        output = self.mpirun("-n", 3, OPSCOPE + "-mpi", "cluster", self.folder, "--format", "json")
        self.assertEqual(output, self.opscope("cluster", self.folder, "--format", "json").stdout)
        self.assertIn(b"rank3.json.gz", output)

    def test_each_host_may_hold_only_its_own_ranks(self):
        arguments = []
        for host, ranks in enumerate((late_rank()[:2], late_rank()[2:])):
            (self.folder / str(host)).mkdir()
            write_run(self.folder / str(host) / "run", ranks)
            arguments += [
                ":",
                "-n",
                1,
                "--wdir",
                self.folder / str(host),
                OPSCOPE + "-mpi",
                "cluster",
                "run",
                "--format",
                "csv",
            ]
        write_run(self.folder / "run", late_rank())
        self.assertEqual(
            self.mpirun(*arguments[1:]), self.opscope("cluster", "run", "--format", "csv", cwd=self.folder).stdout
        )

    def test_the_plain_program_does_not_link_mpi(self):
        self.assertNotIn(b"mpi", subprocess.run([shutil.which("ldd"), OPSCOPE], capture_output=True).stdout)


@unittest.skipUnless(CORPUS.exists(), "no ../shared/corpus")
class CorpusTest(ClusterTest):
    def test_planted_faults_are_named_and_healthy_runs_name_nobody(self):
        planted = {
            ("cluster.straggler", 5),
            ("cluster.slow-link", 2),
            ("cluster.stalled-collective", None),
            ("cluster.expert-imbalance", 3),
        }
        for path, expected in {
            "planted/ddp-straggler": {("cluster.straggler", 2)},
            "planted/ddp-healthy": set(),
            "ascend/synthetic-8-ranks-db": planted,
            "ascend/synthetic-8-ranks-text": planted,
        }.items():
            with self.subTest(path):
                self.assertEqual(self.blamed(CORPUS / path), expected)
        self.assertNotIn("cluster.straggler", dict(self.blamed(CORPUS / "ascend/qwen3-pp2-dp2-4-ranks")))

    def test_the_late_rank_caused_what_the_other_waited(self):
        self.assertEqual(self.waits(CORPUS / "pytorch/made-quirks/late-rank"), {0: (900, 0), 1: (0, 900)})

    def test_a_paddle_worker_is_blamed_for_its_data_loading(self):
        for kind in ("json", "pb"):
            first = self.report("cluster", CORPUS / "paddle/synthetic-ddp" / kind)["findings"][0]
            self.assertRegex(first["title"], "5207.*data")
