"""Raw traces of the on-chip network, several timelines at once, and two ranks in one report. All synthetic."""

import json
import shutil
import unittest

from program import ROOT, ProgramTest
from synthetic_two_ranks import write_two_ranks

CORPUS = ROOT.parent / "shared/corpus/tenstorrent"


def noc_trace(events=None):
    """Core (1,2) writes 100 bytes to (2,3), and reads 60 from (0,1), which makes NOC1 wrap around both ways."""
    events = events or [
        {"type": "WRITE_", "noc": "NOC_0", "dx": 2, "dy": 3, "num_bytes": 100, "timestamp": 1010},
        {"type": "READ", "noc": "NOC_1", "dx": 0, "dy": 1, "num_bytes": 60, "timestamp": 1020},
        {"type": "READ_BARRIER_END", "timestamp": 1300},
        {"type": "WRITE_BARRIER_END", "timestamp": 1500},
    ]
    zone = [
        {"zone": "BRISC-KERNEL", "zone_phase": phase, "timestamp": at} for phase, at in (("begin", 1000), ("end", 2000))
    ]
    return json.dumps([{"proc": "BRISC", "sx": 1, "sy": 2, **event} for event in (zone[0], *events, zone[1])])


class RawTraceTest(ProgramTest):
    def traffic(self, text):
        self.path = self.write("noc_trace_dev0_ID1.json", text)
        tables = self.report("noc", self.path)["tables"]
        links = {(row["x"], row["y"], row["link"]): row["bytes"] for row in tables["noc_link_bytes"]["rows"]}
        return tables["noc_transfers"]["rows"], links

    def test_transfers_last_until_their_barrier_and_load_each_link_of_their_route(self):
        transfers, links = self.traffic(noc_trace())
        self.assertEqual(
            [(row["source"], row["destinations"], row["start_cycles"], row["end_cycles"]) for row in transfers],
            [("0:(1,2)", "0:(2,3)", 10, 500), ("0:(0,1)", "0:(1,2)", 20, 300)],
        )
        written = {link for link, size in links.items() if size == 100}
        self.assertEqual(written, {(1, 2, "NOC0_IN"), (1, 2, "NOC0_EAST"), (2, 2, "NOC0_SOUTH"), (2, 3, "NOC0_OUT")})
        self.assertEqual(sum(size == 60 for size in links.values()), 1 + 11 + 9 + 1)
        query = "SELECT time_ns FROM spans WHERE time_ns > 0 AND name IN ('READ', 'WRITE_') ORDER BY name"
        rows = self.report("sql", self.path, query, "--clock-mhz", 1000)["tables"]["result"]["rows"]
        self.assertEqual([row["time_ns"] for row in rows], [280, 490])

    def test_a_multicast_loads_a_link_once_and_a_call_with_state_goes_where_that_points(self):
        corners = {"mcast_start_x": 2, "mcast_start_y": 2, "mcast_end_x": 3, "mcast_end_y": 3}
        transfers, links = self.traffic(
            noc_trace(
                [
                    {"type": "WRITE_MULTICAST", "noc": "NOC_0", **corners, "num_bytes": 10, "timestamp": 1001},
                    {"type": "WRITE_SET_STATE", "noc": "NOC_1", "dx": 1, "dy": 1, "num_bytes": 7, "timestamp": 1002},
                    {"type": "WRITE_WITH_STATE", "noc": "NOC_1", "num_bytes": 0, "timestamp": 1003},
                ]
            )
        )
        self.assertEqual([len(row["destinations"].split()) for row in transfers], [4, 1])
        self.assertEqual((links[1, 2, "NOC0_EAST"], links[3, 3, "NOC0_OUT"], links[1, 1, "NOC1_OUT"]), (10, 10, 7))

    def test_timelines_of_several_folders_are_one_list_and_only_the_chosen_one_needs_the_timestep(self):
        example = ROOT / "examples/tenstorrent/synthetic.npeviz"
        shutil.copy(example, self.folder / "a.npeviz")
        (self.folder / "short").mkdir()
        timeline = json.loads(example.read_text())
        self.write("short/b.npeviz", json.dumps({**timeline, "timestep_data": timeline["timestep_data"][:1]}))
        tables = self.report("noc", self.folder, "--timestep", 1)["tables"]
        self.assertEqual([row["file"] for row in tables["noc_timelines"]["rows"]], ["a.npeviz", "b.npeviz"])
        self.assertEqual(len(self.report("noc", self.folder, "--timeline", 1)["tables"]["noc_steps"]["rows"]), 1)

    @unittest.skipUnless(CORPUS.exists(), "no ../shared/corpus")
    def test_our_routes_are_those_that_npe_gave(self):
        simulated = json.loads((CORPUS / "npe/npe-demo-single.json").read_text())["noc_transfers"]
        events = [
            {"type": "WRITE_", "noc": one["route"][0]["noc_type"], "num_bytes": one["total_bytes"], "timestamp": 1001}
            | dict(zip(("sy", "sx", "dy", "dx"), one["src"][1:] + one["dst"][0][1:]))
            for one in simulated
        ]
        rows = self.report("noc", CORPUS / "npe/npe-demo-single.json")["tables"]["noc_link_bytes"]["rows"]
        self.assertEqual(
            self.traffic(noc_trace(events))[1], {(row["x"], row["y"], row["link"]): row["bytes"] for row in rows}
        )


class TwoRanksTest(ProgramTest):
    def setUp(self):
        super().setUp()
        self.path = write_two_ranks(self.folder / "db.sqlite")

    def test_stepping_through_operations_stays_on_the_rank_that_failed(self):
        (place,) = self.report("operation", self.path)["tables"]["operation_place"]["rows"]
        (before,) = self.report("operation", self.path, "--id", place["previous"])["tables"]["operation_place"]["rows"]
        self.assertEqual((place["rank"], before["rank"]), (1, 1))

    def test_the_rank_with_the_peak_comes_first(self):
        rows = self.report("buffers", self.path)["tables"]["operations"]["rows"]
        self.assertEqual((rows[0]["rank"], max(rows, key=lambda row: row["peak_bytes"])["rank"]), (1, 1))
