"""`opscope hang` on synthetic dumps, on the samples, and on jobs that really hang."""

import json
import os
import subprocess
import unittest
from pathlib import Path

from program import ROOT, ProgramTest, release_only
from synthetic_dumps import call, dump

CORPUS = ROOT.parent / "shared/corpus/flight-recorder"
TORCH_PYTHON = os.environ.get("TORCH_PYTHON")
DONE = [call("all_reduce", number, "completed", line=10) for number in (1, 2)]
WAITS = DONE + [call("all_reduce", 3, "waiting")]


def culprits(report):
    return [(one["rank"], one["evidence"]["reason"]) for one in report["findings"] if one["rule"] == "hang.culprit"]


class HangTest(ProgramTest):
    def judge(self, *ranks, groups=(), **options):
        """The calls of each rank; or the bytes of its file; or None for no file."""
        self.job = self.folder / str(len(list(self.folder.iterdir())))
        self.job.mkdir()
        for rank, calls in enumerate(ranks):
            if isinstance(calls, list):
                calls = dump(calls, {"0": range(len(ranks)), **dict(groups)}, **options)
            if calls is not None:
                (self.job / f"node07_trace_{rank}").write_bytes(calls)
        return self.report("hang", self.job)

    def test_each_reason_in_either_form(self):
        for reason, calls in {
            "never_arrived": DONE,
            "no_dump": None,
            "operation_mismatch": DONE + [call("broadcast", 3, "waiting")],
            "size_mismatch": DONE + [call("all_reduce", 3, "waiting", sizes=(1000,))],
            "dtype_mismatch": DONE + [call("all_reduce", 3, "waiting", kind="Int")],
        }.items():
            for as_json in (False, True):
                self.assertEqual(culprits(self.judge(WAITS, calls, WAITS, as_json=as_json)), [(1, reason)])
        ahead = DONE + [call("all_reduce", 3, "completed"), call("all_reduce", 4, "waiting")]
        self.assertEqual(culprits(self.judge(ahead, WAITS + ahead[-1:], ahead)), [(1, "stuck_inside")])

    def test_the_sentence_has_the_rank_and_the_line_and_the_summary_repeats_it(self):
        report = self.judge(WAITS, WAITS, DONE)
        self.assertRegex(report["findings"][0]["title"], r"^Rank 2 never reached all_reduce #3 .*train.py\(10\): step$")
        self.assertEqual(self.report(self.job)["findings"], report["findings"])
        self.assertEqual(self.report("hang", self.job, "--rank", 0)["findings"], report["findings"])
        last_column = report["tables"]["hang_grid"]["rows"][-3:]
        self.assertEqual([row["state"] for row in last_column], ["waiting", "waiting", "absent"])

    def test_a_rank_that_waits_elsewhere_is_a_victim_even_after_its_timeout(self):
        first = [call("all_gather", 1, "completed", "pair")] + DONE
        for state, others in (("waiting", "waiting"), ("retired", "waiting"), ("retired", "retired")):
            waits = DONE + [call("all_reduce", 3, others)]
            report = self.judge(first + [call("all_gather", 2, state, "pair")], first, waits, waits)
            self.assertEqual(culprits(report), [(1, "never_arrived")])
            found = [(row["ranks"], row["waits_for"]) for row in report["tables"]["hang_waits"]["rows"]]
            self.assertEqual(found, [("2-3", "0-1"), ("0", "1")])

    def test_a_receive_blames_its_sender_by_position_in_the_group(self):
        receives = DONE + [call("recv 0<-1", 1, "waiting", "pipe")]
        report = self.judge(receives, WAITS, DONE + [call("all_reduce", 3, "waiting")], DONE, groups={"pipe": [0, 3]})
        self.assertEqual(culprits(report), [(3, "never_arrived")])
        self.assertEqual(culprits(self.judge(receives, DONE, DONE, DONE, groups={"pipe": [0, 3]})), culprits(report))

    def test_says_so_where_the_dumps_show_no_culprit(self):
        elsewhere = DONE + [call("all_reduce", 1, "waiting", "other")]
        for ranks, reason in (([WAITS] * 2, "all_arrived"), ([WAITS, elsewhere], "deadlock")):
            (finding,) = self.judge(*ranks, groups={"other": [0, 1]})["findings"]
            self.assertEqual((finding["rule"], finding["evidence"]["reason"]), ("hang.no-culprit", reason))

    def test_a_tie_suspects_both(self):
        report = self.judge(WAITS, DONE + [call("barrier", 3, "waiting")])
        self.assertEqual(culprits(report), [(0, "operation_mismatch"), (1, "operation_mismatch")])

    def test_what_is_healthy_blames_nobody(self):
        uneven = [[call("all_to_all", 1, sizes=(rank + 1,))] for rank in range(3)]
        self.assertEqual(self.judge(*uneven)["findings"], [])
        # The second buffer has lost the other group's only call, and half of a coalesced one.
        batch = [call("all_reduce", 1, sizes=(size,)) for size in (8, 16)] + [call("coalesced", 1)]
        early = [call("barrier", 1, group="other")]
        self.assertEqual(self.judge(early + batch, batch[1:], groups={"other": [0, 1]}, first_record=9)["findings"], [])

    def test_an_empty_or_cut_dump_counts_as_none(self):
        for as_json in (False, True):
            whole = dump(WAITS, {"0": range(3)}, as_json=as_json)
            for content in (b"", whole[: whole.rindex(b"entries") + (len(whole) - whole.rindex(b"entries")) * 3 // 4]):
                report = self.judge(WAITS, WAITS, content)
                self.assertEqual(culprits(report), [(2, "no_dump")])
                self.assertEqual([Path(warning["file"]).name for warning in report["warnings"]], ["node07_trace_2"])

    @unittest.skipUnless(CORPUS.exists(), "no ../shared/corpus")
    def test_the_figures_of_the_samples(self):
        for name, figures in json.loads((CORPUS / "expected/figures.json").read_text()).items():
            report = self.report("hang", CORPUS / name)
            ranks, keys = report["tables"]["hang_ranks"]["rows"], ("reason", "group", "collective_seq_id", "operation")
            found = {
                "dumps": sum(row["has_dump"] for row in ranks),
                "ranks": len(ranks),
                "entries": sum(row["entries"] or 0 for row in ranks),
                "unfinished": sum(row["unfinished"] or 0 for row in ranks),
                "culprit_ranks": [one["rank"] for one in report["findings"]],
                "culprits": [
                    {"rank": one["rank"], **{key: one["evidence"][key] for key in keys}} for one in report["findings"]
                ],
            }
            self.assertEqual(found, figures, name)

    @unittest.skipUnless(TORCH_PYTHON, "no PyTorch: set TORCH_PYTHON to a Python that has it")
    @release_only
    def test_jobs_that_really_hang(self):
        command = [TORCH_PYTHON, "-B", Path(__file__).with_name("torch_hang.py"), self.folder, os.getenv("SEED", "22")]
        for fault, planted in json.loads(subprocess.check_output(command, timeout=600)).items():
            with self.subTest(fault):
                (finding,) = self.report("hang", self.folder / fault)["findings"]
                found = {"rank": finding["rank"], **finding["evidence"]}
                self.assertEqual({key: found[key] for key in planted}, planted)
                self.assertRegex(found["source"], r"torch_hang.py\(\d+\): train$")
