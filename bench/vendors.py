#!/usr/bin/env python3
"""Time `opscope summary` on five million events in each form of Nsight Systems, rocprofv3, rpd and XPlane."""

from functools import partial
from pathlib import Path

from harness import OPSCOPE, Command, Targets, argument_parser, cached, grown_trace, measure
from synthetic import VENDORS, write_vendor_file

ON_DEVICE = "start, end, globalPid, deviceId, streamId, correlationId"
PLACED = "start, end, event_id, pid, tid, queue_id, stream_id"
# The columns that opscope reads of each long table.
DATABASES = {
    "run.sqlite": {
        "StringIds": "id, value",
        "CUPTI_ACTIVITY_KIND_KERNEL": f"{ON_DEVICE}, demangledName, gridX, gridY, gridZ, blockX, blockY, blockZ, "
        "registersPerThread, staticSharedMemory, dynamicSharedMemory",
        "CUPTI_ACTIVITY_KIND_MEMCPY": f"{ON_DEVICE}, bytes, copyKind, srcKind, dstKind",
        "CUPTI_ACTIVITY_KIND_RUNTIME": "start, end, globalTid, correlationId, nameId, eventClass",
        "NVTX_EVENTS": "start, end, eventType, globalTid, domainId, text, textId",
    },
    "run_results.db": {
        "rocpd_event_0000_0": "id, stack_id, category_id, extdata",
        "rocpd_kernel_dispatch_0000_0": f"{PLACED}, agent_id, kernel_id, grid_size_x, grid_size_y, grid_size_z, "
        "workgroup_size_x, workgroup_size_y, workgroup_size_z, group_segment_size",
        "rocpd_memory_copy_0000_0": f"{PLACED}, src_agent_id, dst_agent_id, name_id, size",
        "rocpd_region_0000_0": f"{PLACED}, name_id",
    },
    "run.rpd": {
        "rocpd_string": "id, string",
        "rocpd_api": "id, pid, tid, start, end, apiName_id, args_id",
        "rocpd_api_ops": "op_id, api_id",
        "rocpd_op": "id, gpuId, queueId, start, end, description_id, opType_id",
    },
}


def write_under_name(name: str, count: int, folder: Path) -> None:
    folder.mkdir()
    write_vendor_file(name, count, folder / name)


def events_in(trace: Path) -> int:
    with trace.open("rb") as file:
        return sum(block.count(b'"ph"') for block in iter(partial(file.read, 1 << 24), b""))


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--events", type=int, default=5_000_000)
    options = parser.parse_args()
    events = options.events
    pytorch = grown_trace(options.data, max(1, round(70 * events / 5_000_000)))
    commands: dict[str, Command] = {"PyTorch": [OPSCOPE, "summary", pytorch]}
    for name in VENDORS["WRITERS"]:
        path = cached(options.data / f"vendors-{events}-{name}", partial(write_under_name, name, events)) / name
        commands[name] = [OPSCOPE, "summary", path]
        if name in DATABASES:
            selects = (f"SELECT {columns} FROM {table}" for table, columns in DATABASES[name].items())
            commands[f"{name}, sqlite3"] = ["sqlite3", "-readonly", path, *selects]
    results = measure(commands, options.repeats)

    print()
    targets = Targets()
    pytorch_rate = events_in(pytorch) / results["PyTorch"].seconds
    for name in VENDORS["WRITERS"]:
        own = results[name]
        if name in DATABASES:
            targets.at_most(f"{name}: time / the shell's", own.seconds / results[f"{name}, sqlite3"].seconds, 2)
        else:
            targets.at_least(f"{name}: events a second / PyTorch's", events / own.seconds / pytorch_rate, 0.7)
        targets.at_most(f"{name}: bytes of memory an event", own.peak_bytes / events, 100)
    targets.finish()


if __name__ == "__main__":
    main()
