#!/usr/bin/env python3
"""Times the timeline's requests on a 1.09 GB trace against the same requests on one a tenth as long."""

import contextlib
import http.client
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Iterator
from urllib.parse import urlsplit

from harness import OPSCOPE, Targets, argument_parser, grown_trace

PIXELS = 1600
REQUESTS_A_REPEAT = 10


class Timeline:
    """Asks as the workbench does: over one connection, with a browser's headers, for every track."""

    def __init__(self, address: str, started: float) -> None:
        parts = urlsplit(address)
        self.connection = http.client.HTTPConnection(parts.netloc)
        self.headers = {"X-Opscope-Token": parts.query.removeprefix("token="), "Accept-Encoding": "gzip, deflate, br"}
        self.run = "runs/" + json.loads(self.get("runs"))["runs"][0]["id"]
        self.get(self.run)
        loaded = time.perf_counter()
        self.profile = json.loads(self.get(f"{self.run}/timeline"))["profiles"][0]
        self.load_seconds, self.index_seconds = loaded - started, time.perf_counter() - loaded

    def get(self, route: str) -> bytes:
        self.connection.request("GET", f"/api/v1/{route}", headers=self.headers)
        response = self.connection.getresponse()
        body = response.read()
        if response.status != 200:
            raise RuntimeError(body.decode())
        return body

    def window(self, start: int, length: int) -> tuple[float, int]:
        """Seconds and bytes, for a bucket a pixel."""
        resolution = max(1, length // PIXELS)
        tracks, counters = (",".join(part["id"] for part in self.profile[kind]) for kind in ("tracks", "counters"))
        query = f"start={start}&end={start + length}&resolution={resolution}&tracks={tracks}&counters={counters}"
        began = time.perf_counter()
        size = len(self.get(f"{self.run}/timeline/window?{query}"))
        return time.perf_counter() - began, size


@contextlib.contextmanager
def served(trace: Path) -> Iterator[Timeline]:
    command = [str(OPSCOPE), "open", str(trace), "--port", "0", "--no-browser"]
    with tempfile.TemporaryDirectory() as data:
        started = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE, env={**os.environ, "XDG_DATA_HOME": data}) as server:
            try:
                assert server.stdout
                yield Timeline(server.stdout.readline().decode().strip(), started)
            finally:
                server.terminate()


def main() -> None:
    arguments = argument_parser(__doc__).parse_args()
    small_trace, large_trace = grown_trace(arguments.data, 7), grown_trace(arguments.data, 70)
    with served(large_trace):
        pass  # Warms the file cache, so that the disk does not flatter the share of the load time.
    with served(large_trace) as large, served(small_trace) as small:
        large.connection.close()  # It may have idled out meanwhile; the next request opens another.
        print(f"Load {large.load_seconds:.2f} s; listing and indexing the tracks {large.index_seconds:.3f} s")
        whole_small, whole_large = small.profile["end"], large.profile["end"]
        busy = small.profile["steps"][2]["start"]
        zooms = {"each trace whole": ((0, whole_small), (0, whole_large))}
        for length in (whole_large // 4**power for power in range(1, 13)):
            window = (busy if busy + length < whole_small else 0, length)
            # A window beyond the short trace's end is mostly empty there, so it is compared with that trace whole.
            zooms[f"{length / 1e6:,.3f} ms"] = (window if length < whole_small else (0, whole_small), window)
        ratios, slowest = [], 0.0
        print(f"{'Window':<20}{'7 copies':>22}{'70 copies':>22}{'ratio':>8}")
        for label, (in_small, in_large) in zooms.items():
            rounds = [
                (small.window(*in_small), large.window(*in_large)) for _ in range(arguments.repeats * REQUESTS_A_REPEAT)
            ]
            # Requests are shorter than a time slice, so the quickest is steadier than the median.
            seconds = [min(pair[side][0] for pair in rounds) for side in (0, 1)]
            cells = "".join(f"{seconds[side] * 1e3:10.2f} ms{rounds[0][side][1] / 1e3:6.0f} kB" for side in (0, 1))
            ratios.append(seconds[1] / seconds[0])
            slowest = max(slowest, seconds[1])
            print(f"{label:<20}{cells}{ratios[-1]:8.2f}")
    targets = Targets()
    targets.at_most("A request on 70 copies over 7 copies, at the worst zoom", max(ratios), 2)
    targets.at_most("The slowest request, in percent of the load time", 100 * slowest / large.load_seconds, 2)
    targets.finish()


if __name__ == "__main__":
    main()
