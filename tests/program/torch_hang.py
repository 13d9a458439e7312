"""torch_hang.py OUT SEED: runs gloo jobs on loopback that hang, and prints what was planted in each.

Each job leaves its dumps in a folder of OUT. The culprit and the call at which it fails are random.
"""

import json
import multiprocessing
import os
import random
import sys
import threading
import time
from pathlib import Path

os.environ.update(TORCH_FR_BUFFER_SIZE="2000", GLOO_SOCKET_IFNAME="lo")

import torch  # noqa: E402
import torch.distributed as dist  # noqa: E402

RANKS, STEPS = 4, 8
REASONS = {"stall": "never_arrived", "chain": "never_arrived", "skip": "operation_mismatch", "lost": "no_dump"}


def train(rank, fault, culprit, bad_step):
    pairs = [dist.new_group([first, first + 1]) for first in range(0, RANKS, 2)] if fault == "chain" else None
    for step in range(STEPS):
        fails = rank == culprit and step == bad_step
        if fails and fault != "skip":
            time.sleep(600)
        if pairs:
            dist.all_gather([torch.zeros(4), torch.zeros(4)], torch.ones(4), group=pairs[rank // 2])
        if not fails:
            dist.all_reduce(torch.ones(1024))
        dist.barrier()


def run_rank(folder, rank, fault, culprit, bad_step, settled):
    dist.init_process_group("gloo", init_method=f"file://{folder}/.store", rank=rank, world_size=RANKS)
    threading.Thread(target=train, args=(rank, fault, culprit, bad_step), daemon=True).start()
    # Every rank has got as far as it will once it has made this many calls.
    calls = bad_step * (3 if fault == "chain" else 2)
    if rank != culprit or fault == "skip":
        calls += 2 if fault == "chain" and rank // 2 != culprit // 2 else 1
    while len(json.loads(torch._C._distributed_c10d._dump_fr_trace_json()).get("entries", [])) < calls:
        time.sleep(0.02)
    settled.wait(120)
    time.sleep(0.3)  # For the last finished calls to be retired.
    if not (fault == "lost" and rank == culprit):
        (folder / f"trace_{rank}").write_bytes(torch._C._distributed_c10d._dump_fr_trace())
    settled.wait(120)
    os._exit(0)


def main(out, seed):
    chance, context, planted = random.Random(seed), multiprocessing.get_context("fork"), {}
    for fault, reason in REASONS.items():
        culprit, bad_step = chance.randrange(RANKS), chance.randrange(1, STEPS)
        (out / fault).mkdir()
        settled = context.Barrier(RANKS)
        ranks = [
            context.Process(target=run_rank, args=(out / fault, rank, fault, culprit, bad_step, settled), daemon=True)
            for rank in range(RANKS)
        ]
        for process in ranks:
            process.start()
        for process in ranks:
            process.join(60)
        planted[fault] = {"rank": culprit, "reason": reason, "collective_seq_id": 2 * bad_step + 1}
    print(json.dumps(planted))


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), int(sys.argv[2]))
