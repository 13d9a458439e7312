#!/usr/bin/env python3
"""Time `opscope memory` on a snapshot of a million entries against pickle.load, and `opscope hang` on 4,096 dumps."""

import gzip
import io
import pickle
import sys
from pathlib import Path
from typing import Any

from harness import OPSCOPE, SHARED, Targets, argument_parser, cached, measure

SAMPLE = SHARED / "corpus/snapshot/train-step.pickle.gz"
LOAD = "import os, pickle, sys; kept = pickle.load(open(sys.argv[1], 'rb')); os._exit(0)"
GROUP_SIZE = 8


class PlainUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        raise pickle.UnpicklingError(f"{module}.{name} is not plain data")


def write_snapshot(out: Path, entries: int) -> None:
    """A real training step, repeated. As in PyTorch's files, frames are shared and lists of them are not."""
    snapshot = PlainUnpickler(io.BytesIO(gzip.decompress(SAMPLE.read_bytes()))).load()
    step, ranges = snapshot["device_traces"][0], snapshot["external_annotations"]
    period = step[-1]["time_us"] - step[0]["time_us"] + 1000
    final = {block["address"]: block for segment in snapshot["segments"] for block in segment["blocks"]}
    # The step leaves its lasting blocks at other addresses than it found them, so each copy is renamed to follow on.
    made: dict[int, int] = {}
    older: list[tuple[int, int]] = []
    for entry in step:
        if entry["action"] == "alloc":
            made[entry["addr"]] = entry["size"]
        elif entry["action"] == "free_completed" and made.pop(entry["addr"], None) is None:
            older.append((entry["size"], entry["addr"]))
    lasting = sorted((size, address) for address, size in made.items() if address in final)
    moves = [(found, left, size) for (size, found), (_, left) in zip(sorted(older), lasting) if found != left]
    trace: list[dict[str, Any]] = []
    snapshot["external_annotations"] = []
    for copy in range(-(-entries // len(step))):
        shift, lists = copy * period, {id(entry["frames"]): list(entry["frames"]) for entry in step}
        for action, side in (("free_completed", 1), ("alloc", 0)) if copy else ():
            trace += [{**trace[-1], "action": action, "addr": move[side], "size": move[2]} for move in moves]
        trace += [{**one, "time_us": one["time_us"] + shift, "frames": lists[id(one["frames"])]} for one in step]
        snapshot["external_annotations"] += [{**one, "time_us": one["time_us"] + shift} for one in ranges]
    snapshot["device_traces"] = [trace[-entries:]]
    out.write_bytes(pickle.dumps(snapshot, 4))


def dump_of(rank: int, ranks: int, entries: int, is_culprit: bool) -> bytes:
    """Synthetic. Every other call is in the rank's own group of eight; the culprit lacks the last call."""
    group = str(1 + rank // GROUP_SIZE)
    first = rank - rank % GROUP_SIZE
    calls = [
        {
            "frames": [{"name": "step", "filename": "train.py", "line": line} for line in (10 + index % 2, 90)],
            "record_id": index,
            "process_group": ("0", "default_pg") if index % 2 else (group, "tensor"),
            "collective_seq_id": 1 + index // 2,
            "p2p_seq_id": 0,
            "profiling_name": "nccl:all_reduce",
            "time_created_ns": 1_700_000_000_000_000_000 + index,
            "input_sizes": [[1024, 1 + index % 50]],
            "input_dtypes": ["Float"],
            "output_sizes": [[1024, 1 + index % 50]],
            "output_dtypes": ["Float"],
            "state": "completed" if index < entries - 1 else "scheduled",
            "retired": index < entries - 1,
            "is_p2p": False,
        }
        for index in range(entries - is_culprit)
    ]
    groups = {"0": ("default_pg", range(ranks)), group: ("tensor", range(first, first + GROUP_SIZE))}
    config = {name: {"name": name, "desc": desc, "ranks": str(list(of))} for name, (desc, of) in groups.items()}
    return pickle.dumps({"version": "2.10", "pg_config": config, "pg_status": {}, "entries": calls}, 2)


def write_dumps(out: Path, ranks: int, entries: int) -> None:
    """The members of a group have the same dump, so theirs are links to one file."""
    out.mkdir()
    for rank in range(ranks):
        if rank % GROUP_SIZE == 0 or rank == ranks - 1:
            latest = out / f"trace_{rank}"
            latest.write_bytes(dump_of(rank, ranks, entries, rank == ranks - 1))
        else:
            (out / f"trace_{rank}").hardlink_to(latest)


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--entries", type=int, default=1_000_000, help="of the snapshot")
    parser.add_argument("--ranks", type=int, default=4096, help="a multiple of 32")
    parser.add_argument("--program", type=Path, default=OPSCOPE)
    options = parser.parse_args()
    if not SAMPLE.exists():
        sys.exit("this benchmark needs the shared folder beside the project")
    name = f"snapshot-{options.entries}.pickle"
    snapshot = cached(options.data / name, lambda out: write_snapshot(out, options.entries))
    few, many = (
        cached(options.data / f"dumps-{ranks}", lambda out: write_dumps(out, ranks, 2000))
        for ranks in (options.ranks // 4, options.ranks)
    )
    results = measure(
        {
            "memory": [options.program, "memory", snapshot],
            "pickle.load": [sys.executable, "-c", LOAD, snapshot],
            "hang": [options.program, "hang", many],
            "hang, a quarter of the ranks": [options.program, "hang", few],
        },
        options.repeats,
    )
    ours, python, hang, quarter = results.values()

    print()
    targets = Targets()
    targets.at_least("time of pickle.load / of our analysis", python.seconds / ours.seconds, 5)
    targets.at_least("memory of pickle.load / of our analysis", python.peak_bytes / ours.peak_bytes, 3)
    targets.at_most("memory for the dumps, in GB", hang.peak_bytes / 1e9, 1)
    targets.at_most("time for the dumps / for a quarter of them", hang.seconds / quarter.seconds, 5)
    targets.finish()


if __name__ == "__main__":
    main()
