"""Synthetic memory snapshots and flight-recorder dumps, written forwards as PyTorch's allocator and recorder would."""

import json
import pickle

MIB = 1 << 20
HOME = "/home/alice/project"
TORCH = "/home/alice/env/lib/python3.11/site-packages/torch"


def frames(*places):
    """Each is "file:line:function", the innermost first."""
    split = (place.rsplit(":", 2) for place in places)
    return [{"filename": file, "line": int(line), "name": name} for file, line, name in split]


MAIN = f"{HOME}/train.py:40:<module>"
CALL = f"{TORCH}/nn/modules/module.py:1750:_call_impl"


def at(line, function, *outer):
    return frames(f"{HOME}/model.py:{line}:{function}", *outer, MAIN)


class Allocator:
    """One device. Unless told otherwise each block gets a segment of its own, which stays reserved."""

    def __init__(self):
        self.entries, self.ranges, self.live, self.segments = [], [], {}, {}
        self.now = 1_700_000_000_000_000

    def note(self, action, size, stack=(), **more):
        self.now += 2
        entry = {"action": action, "size": size, "stream": 0, "time_us": self.now, "frames": stack or [], **more}
        self.entries.append(entry)

    def reserve(self, size):
        address = (len(self.segments) + 1) << 34
        self.segments[address] = size
        self.note("segment_alloc", size, addr=address)
        return address

    def alloc(self, size, stack=(), address=None):
        idle = (start for start, room in self.segments.items() if room == size and start not in self.live)
        address = address or next(idle, None) or self.reserve(size)
        self.live[address] = (size, stack or [])
        self.note("alloc", size, stack, addr=address)
        return address

    def free(self, *addresses, stack=()):
        for address in addresses:
            size, _ = self.live.pop(address)
            self.note("free_requested", size, stack, addr=address)
            self.note("free_completed", size, stack, addr=address)

    def refuse(self, size, device_free, stack=()):
        self.note("oom", size, stack, device_free=device_free)

    def mark(self, name, stage):
        self.now += 2
        self.ranges.append({"name": name, "stage": stage, "device": 0, "time_us": self.now})

    def segment(self, start, room):
        blocks, next_address = [], start
        for address in sorted(address for address in self.live if start <= address < start + room) + [start + room]:
            if address > next_address:
                blocks.append({"address": next_address, "size": address - next_address, "state": "inactive"})
            if address < start + room:
                size, stack = self.live[address]
                block = {"address": address, "size": size, "requested_size": size, "frames": stack}
                blocks.append({**block, "state": "active_allocated"})
                next_address = address + size
        return {"device": 0, "address": start, "total_size": room, "stream": 0, "blocks": blocks}

    def snapshot(self, first_entry=0):
        return {
            "segments": [self.segment(*one) for one in self.segments.items()],
            "device_traces": [self.entries[first_entry:]],
            "external_annotations": self.ranges,
        }

    def pickled(self, first_entry=0, protocol=4):
        return pickle.dumps(self.snapshot(first_entry), protocol)


def training(steps=3, layers=4, batch=8, checkpoint=False, leak=0, holds_output=False, zeroes_late=False):
    """Adam on layers of 10 MiB. A layer keeps three blocks of `batch` MiB for its backward pass, and its output."""
    memory, size = Allocator(), batch * MIB
    update = frames(f"{TORCH}/optim/adam.py:180:_init_group", MAIN)
    in_model = (CALL, f"{HOME}/model.py:30:forward", CALL)
    recompute = (CALL, f"{TORCH}/utils/checkpoint.py:1100:unpack_hook")
    for _ in range(layers):
        memory.alloc(10 * MIB, frames(f"{TORCH}/nn/modules/module.py:900:_apply", MAIN))
    gradients, output = [], None

    def zero_grad():
        memory.mark("Optimizer.zero_grad#Adam.zero_grad", "START")
        memory.free(*gradients, stack=update)
        gradients.clear()
        memory.mark("Optimizer.zero_grad#Adam.zero_grad", "END")

    for step in range(steps):
        if not zeroes_late:
            zero_grad()
        kept = []
        for _ in range(layers):
            kept.append([memory.alloc(size, at(line, "forward", *in_model)) for line in (11, 12, 13, 14)])
            if checkpoint:
                memory.free(*kept[-1][:3], stack=at(14, "forward", *in_model))
        if holds_output:
            earlier, output = output, memory.alloc(50 * MIB, at(31, "forward", CALL))
            memory.free(*[earlier] if earlier else [], stack=at(50, "step"))
        if leak:
            memory.alloc(leak, at(45, "log_loss"))
        if zeroes_late:
            zero_grad()
        memory.free(memory.alloc(MIB))
        for blocks in reversed(kept):
            memory.free(blocks.pop())
            if checkpoint:
                blocks = [memory.alloc(size, at(line, "forward", *recompute)) for line in (11, 12, 13)]
            gradients.append(memory.alloc(10 * MIB))
            memory.free(*reversed(blocks))
        memory.mark("Optimizer.step#Adam.step", "START")
        for _ in range(2 * layers if step == 0 else 0):
            memory.alloc(10 * MIB, update)
        memory.free(memory.alloc(2 * MIB, update), stack=update)
        memory.mark("Optimizer.step#Adam.step", "END")
    return memory


def call(operation, number, state="retired", group="0", sizes=(1024,), kind="Float", line=20):
    is_pair = operation.startswith(("send", "recv"))
    return {
        "frames": frames(f"{TORCH}/distributed/distributed_c10d.py:3000:wrapper", f"{HOME}/train.py:{line}:step"),
        "process_group": (group, "default_pg" if group == "0" else "undefined"),
        "collective_seq_id": 0 if is_pair else number,
        "p2p_seq_id": number if is_pair else 0,
        "is_p2p": is_pair,
        "profiling_name": f"nccl:{operation}",
        "input_sizes": [list(sizes)],
        "input_dtypes": [kind],
        "state": "completed" if state == "completed" else "scheduled",
        "retired": state != "waiting",
    }


def dump(calls, groups, first_record=0, as_json=False):
    whole = {
        "version": "2.10",
        "pg_config": {name: {"name": name, "desc": "", "ranks": str(list(ranks))} for name, ranks in groups.items()},
        "pg_status": {},
        "entries": [{"record_id": first_record + index, **one} for index, one in enumerate(calls)],
    }
    return json.dumps(whole, sort_keys=True).encode() if as_json else pickle.dumps(whole, 2)
