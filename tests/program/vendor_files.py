"""Writes synthetic events as Nsight Systems, rocprofv3, rpd and XLA would have recorded them.

Each writer takes a path and the events of each process. Wherever a real file holds the machine's environment, these
hold SECRET.
"""

import csv
import json
import sqlite3
import struct
from collections import defaultdict
from contextlib import ExitStack, closing
from typing import NamedTuple

SECRET = "zebra-token"
FIRST_PID = 500
GPU_AGENT = 2  # Two CPUs come first.


class Event(NamedTuple):
    kind: str  # "range", "operator", "call", "kernel" or "copy"
    name: str
    start: int
    end: int
    lane: int = 1  # A thread or a stream.
    correlation: int = 0
    size: int = 0


def events_of(trace):
    """Those of a simulated PyTorch trace."""
    kinds = {"user_annotation": "range", "cpu_op": "operator", "cuda_runtime": "call", "kernel": "kernel"}
    for event in trace["traceEvents"]:
        if kind := {**kinds, "gpu_memcpy": "copy"}.get(event["cat"]):
            start, arguments = round(event["ts"] * 1000), event["args"]
            times = start, start + round(event["dur"] * 1000)
            yield Event(
                kind, event["name"], *times, event["tid"], arguments.get("correlation", 0), arguments.get("bytes", 0)
            )


def repeated(events, count):
    """The first `count` events of a job that goes on as these do."""
    period = max(event.end for event in events) - min(event.start for event in events)
    correlations = max(event.correlation for event in events)
    steps = sum(event.name.startswith("ProfilerStep#") for event in events)
    for index in range(count):
        copy, event = index // len(events), events[index % len(events)]
        name = event.name
        if name.startswith("ProfilerStep#"):
            name = f"ProfilerStep#{int(name.split('#')[1]) + copy * steps}"
        times = event.start + copy * period, event.end + copy * period
        correlation = event.correlation and event.correlation + copy * correlations
        yield Event(event.kind, name, *times, event.lane, correlation, event.size)


class Ids(dict):
    """Numbers its keys from 1, as they are asked for."""

    def __missing__(self, key):
        self[key] = len(self) + 1
        return self[key]


class Database:
    """Tables are made by their first row."""

    def __init__(self, path, suffix="", **every_row):
        self.connection = sqlite3.connect(path)
        self.connection.executescript("PRAGMA page_size = 1024; PRAGMA synchronous = OFF")
        self.suffix, self.every_row, self.inserts = suffix, every_row, {}

    def add(self, table, **row):
        row.update(self.every_row)
        if table not in self.inserts:
            # Merged rocpd tables repeat their ids.
            columns = [f'"{name}" INTEGER PRIMARY KEY' if name == "id" and self.suffix else f'"{name}"' for name in row]
            self.connection.execute(f"CREATE TABLE IF NOT EXISTS {table}{self.suffix} ({', '.join(columns)})")
            self.inserts[table] = f"INSERT INTO {table}{self.suffix} VALUES ({', '.join('?' * len(row))})"
        self.connection.execute(self.inserts[table], tuple(row.values()))

    def close(self):
        self.connection.commit()
        self.connection.close()


def range_text(event, number):
    return f"{event.name}, op_id = {number}" if event.kind == "operator" and "=" not in event.name else event.name


def global_id(process, thread=0):
    return 1 << 48 | (FIRST_PID + process) << 24 | thread


def write_nsight(path, processes, start_time=1_750_000_000 * 10**9):
    """Each process calls its own GPU 0."""
    strings = Ids()
    with closing(Database(path)) as out:
        out.add("StringIds", id=0, value=f"API_KEY={SECRET}")
        out.add("TARGET_INFO_SYSTEM_ENV", name="DeviceEnvironment", value=f"API_KEY={SECRET}")
        out.add("TARGET_INFO_SYSTEM_ENV", name="Hostname", value=SECRET)
        out.add("META_DATA_CAPTURE", name="PROCESS_0:ENVIRONMENT_VARIABLE", value=SECRET)
        out.add("DIAGNOSTIC_EVENT", severity=1, text=f"Launched python --key {SECRET}")
        out.add("ThreadNames", nameId=0, globalTid=global_id(99, 1))
        out.add("TARGET_INFO_SESSION_START_TIME", utcEpochNs=start_time)
        for number, events in enumerate(processes):
            gpu = {"name": "NVIDIA A100-SXM4-80GB", "smCount": 108, "computeMajor": 8, "computeMinor": 0}
            out.add("TARGET_INFO_GPU", id=number, **gpu)
            out.add("TARGET_INFO_CUDA_DEVICE", pid=FIRST_PID + number, cudaId=0, gpuId=number)
            out.add("PROCESSES", globalPid=global_id(number), name=f"/home/{SECRET}/python")
            for index, event in enumerate(events):
                add_to_nsight(out, strings, number, index, event)
        for text, number in strings.items():
            out.add("StringIds", id=number, value=text)
    return path


def add_to_nsight(out, strings, process, index, event):
    row = {"start": event.start, "end": event.end}
    if event.kind in ("range", "operator"):
        text = range_text(event, index)
        row.update(eventType=59, text=text, textId=None, domainId=0, binaryData=None)
        return out.add("NVTX_EVENTS", **row, globalTid=global_id(process, event.lane))
    row["correlationId"] = event.correlation
    if event.kind == "call":
        row.update(eventClass=0, globalTid=global_id(process, event.lane), nameId=strings[event.name + "_v7000"])
        return out.add("CUPTI_ACTIVITY_KIND_RUNTIME", **row)
    row.update(deviceId=0, streamId=event.lane, globalPid=global_id(process))
    if event.kind == "copy":
        kinds = (1, 1, 2) if "HtoD" in event.name else (2, 2, 1)
        row.update(zip(("copyKind", "srcKind", "dstKind"), kinds))
        return out.add("CUPTI_ACTIVITY_KIND_MEMCPY", **row, bytes=event.size)
    row.update(gridX=216, gridY=1, gridZ=1, blockX=128, blockY=1, blockZ=1, registersPerThread=32)
    row.update(staticSharedMemory=16, dynamicSharedMemory=32)
    out.add("CUPTI_ACTIVITY_KIND_KERNEL", **row, demangledName=strings[event.name])


def hip_name(event):
    if event.kind == "copy":
        return "MEMORY_COPY_HOST_TO_DEVICE" if "HtoD" in event.name else "MEMORY_COPY_DEVICE_TO_HOST"
    return event.name.replace("cuda", "hip") if event.kind == "call" else event.name


def copy_agents(event):
    return (0, GPU_AGENT) if "HtoD" in event.name else (GPU_AGENT, 0)


AGENTS = [
    {"type": "CPU", "name": "EPYC", "product_name": "EPYC", "cu_count": 64},
    {"type": "CPU", "name": "EPYC", "product_name": "EPYC", "cu_count": 64},
    {"type": "GPU", "name": "gfx942", "product_name": "AMD Instinct MI300X", "cu_count": 304},
]


def write_rocpd(path, processes, schema=3, shared_tables=False, counters=()):
    """Each kernel gets the `counters`, which are pairs of a name and a value."""
    for number, events in enumerate(processes):
        guid, pid, strings, symbols, tracks = f"0000-{number}", FIRST_PID + number, Ids(), Ids(), Ids()
        with closing(Database(path, "" if shared_tables else f"_0000_{number}", guid=guid)) as out:
            out.add("rocpd_info_node", id=1, hostname=SECRET)
            out.add("rocpd_info_process", id=pid, command=SECRET, environment=json.dumps({"API_KEY": SECRET}))
            out.add("rocpd_string", id=0, string=f"/home/{SECRET}/lib.so")
            for index, agent in enumerate(AGENTS):
                names = {key: agent[key] for key in ("type", "name", "product_name")}
                out.add("rocpd_info_agent", id=index, type_index=index % 2, **names, extdata=json.dumps(agent))
            for index, event in enumerate(events, 1):
                on_device = event.kind in ("kernel", "copy")
                place = {"pid": pid, "tid": 1 if on_device else event.lane, "stream_id": event.lane, "queue_id": 1}
                place["agent_id"] = GPU_AGENT if event.kind == "kernel" else None
                row = {"id": index, "event_id": index, "start": event.start, "end": event.end, **place}
                if schema == 4:
                    out.add("rocpd_timestamp", id=2 * index, value=event.start)
                    out.add("rocpd_timestamp", id=2 * index + 1, value=event.end)
                    row = {"id": index, "event_id": index, "start_id": 2 * index, "end_id": 2 * index + 1}
                    row["track_id"] = tracks[tuple(place.items())]
                add_to_rocpd(out, strings, symbols, row, event)
                for pmc, (_, value) in enumerate(counters if event.kind == "kernel" else ()):
                    out.add("rocpd_pmc_event", event_id=index, pmc_id=pmc, value=value)
            for pmc, (name, _) in enumerate(counters):
                out.add("rocpd_info_pmc", id=pmc, name=name)
            for place, index in tracks.items():
                out.add("rocpd_track", id=index, **dict(place))
            for name, index in symbols.items():
                out.add("rocpd_info_kernel_symbol", id=index, display_name=name, arch_vgpr_count=24, accum_vgpr_count=8)
            for text, index in strings.items():
                out.add("rocpd_string", id=index, string=text)
    return path


def add_to_rocpd(out, strings, symbols, row, event):
    category, extdata = "HIP_RUNTIME_API_EXT", "{}"
    if event.kind == "kernel":
        category = "KERNEL_DISPATCH"
        row.update(grid_size_x=216 * 128, grid_size_y=1, grid_size_z=1, group_segment_size=48)
        row.update(workgroup_size_x=128, workgroup_size_y=1, workgroup_size_z=1)
        out.add("rocpd_kernel_dispatch", **row, kernel_id=symbols[event.name])
    elif event.kind == "copy":
        category = "MEMORY_COPY"
        row.pop("agent_id", None)
        row.update(zip(("src_agent_id", "dst_agent_id"), copy_agents(event)))
        out.add("rocpd_memory_copy", **row, name_id=strings[hip_name(event)], size=event.size)
    else:
        if event.kind != "call":
            category, extdata = "MARKER_CORE_RANGE_API", json.dumps({"message": range_text(event, row["id"])})
        name = hip_name(event) if event.kind == "call" else "roctxThreadRangeA"
        out.add("rocpd_region", **row, name_id=strings[name])
    ids = {"stack_id": event.correlation, "correlation_id": 0}
    out.add("rocpd_event", id=row["id"], category_id=strings[category], **ids, extdata=extdata)


def write_rocprof_csv(folder, processes, counters=()):
    folder.mkdir(exist_ok=True)
    for number, events in enumerate(processes):
        pid, writers = FIRST_PID + number, {}
        with ExitStack() as files:

            def add(table, **row):
                if table not in writers:
                    file = files.enter_context((folder / f"{pid}_{table}.csv").open("w", newline=""))
                    writers[table] = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
                    writers[table].writerow(row)
                writers[table].writerow(row.values())

            for index, agent in enumerate(AGENTS):
                names = {"Name": agent["name"], "Product_Name": agent["product_name"], "Model_Name": SECRET}
                add("agent_info", Logical_Node_Id=index, Agent_Type=agent["type"], Cu_Count=agent["cu_count"], **names)
            for index, event in enumerate(events, 1):
                row = {"Correlation_Id": event.correlation, "Start_Timestamp": event.start, "End_Timestamp": event.end}
                if event.kind == "kernel":
                    row.update(Agent_Id=f"Agent {GPU_AGENT}", Queue_Id=1, Dispatch_Id=index, Kernel_Name=event.name)
                    for name, value in counters:
                        add("counter_collection", **row, Counter_Name=name, Counter_Value=value)
                    row.update(LDS_Block_Size=48, Scratch_Size=0, VGPR_Count=24, Accum_VGPR_Count=8, SGPR_Count=16)
                    row.update(Workgroup_Size_X=128, Workgroup_Size_Y=1, Workgroup_Size_Z=1)
                    row.update(Grid_Size_X=216 * 128, Grid_Size_Y=1, Grid_Size_Z=1)
                    add("kernel_trace", Kind="KERNEL_DISPATCH", Stream_Id=event.lane, Thread_Id=1, **row)
                elif event.kind == "copy":
                    source, destination = (f"Agent {agent}" for agent in copy_agents(event))
                    row.update(Source_Agent_Id=source, Destination_Agent_Id=destination)
                    add("memory_copy_trace", Direction=hip_name(event), Stream_Id=event.lane, **row)
                else:
                    row.update(Process_Id=pid, Thread_Id=event.lane)
                    if event.kind == "call":
                        add("hip_api_trace", Domain="HIP_RUNTIME_API", Function=hip_name(event), **row)
                    else:
                        add("marker_api_trace", Domain="MARKER_CORE_API", Function=range_text(event, index), **row)
    return folder


def rocprof_json_process(pid, events, counters):
    """As text: a large file's records would not fit in memory as objects."""
    symbols, operations, markers, counted, records = Ids(), Ids(), [], [], defaultdict(list)
    for index, event in enumerate(events, 1):
        is_marker = event.kind in ("range", "operator")
        correlation = 10**9 + index if is_marker else event.correlation
        record = {"size": 184, "kind": 0, "operation": 0, "thread_id": event.lane}
        record["correlation_id"] = {"internal": correlation, "external": 0}
        record.update(start_timestamp=event.start, end_timestamp=event.end)
        if is_marker:
            markers.append(compact({"key": correlation, "value": range_text(event, index)}))
        elif event.kind == "kernel":
            info = {"size": 72, "agent_id": {"handle": 70 + GPU_AGENT}, "queue_id": {"handle": 1}}
            info.update(kernel_id=symbols[event.name], dispatch_id=index, private_segment_size=0, group_segment_size=48)
            info.update(workgroup_size={"x": 128, "y": 1, "z": 1}, grid_size={"x": 216 * 128, "y": 1, "z": 1})
            record.update(dispatch_info=info, stream_id={"handle": event.lane})
            if counters:
                values = [{"counter_id": {"handle": pmc}, "value": value} for pmc, (_, value) in enumerate(counters)]
                counted.append({"dispatch_data": record, "records": values})
        else:
            record["operation"] = operations[hip_name(event)]
        if event.kind == "copy":
            source, destination = ({"handle": 70 + agent} for agent in copy_agents(event))
            record.update(src_agent_id=source, dst_agent_id=destination, bytes=event.size)
            record["stream_id"] = {"handle": event.lane}
        table = {"kernel": "kernel_dispatch", "copy": "memory_copy", "call": "hip_api"}.get(event.kind, "marker_api")
        records[table].append(compact(record))
    registers = {"arch_vgpr_count": 24, "accum_vgpr_count": 8}
    head = {
        "metadata": {"pid": pid, "node": {"hostname": SECRET}, "command": ["python", SECRET]},
        "agents": [
            {**agent, "id": {"handle": 70 + index}, "type": 1 + (agent["type"] == "GPU"), "gpu_index": index - 2}
            for index, agent in enumerate(AGENTS)
        ],
        "counters": [{"id": {"handle": pmc}, "name": name} for pmc, (name, _) in enumerate(counters)],
        "strings": {"buffer_records": [{"kind": "ANY", "operations": ["NONE", *operations]}], "marker_api": "MARKERS"},
        "code_objects": [{"uri": f"file:///home/{SECRET}/lib.so"}],
        "kernel_symbols": [{"kernel_id": at, "formatted_kernel_name": key, **registers} for key, at in symbols.items()],
        "callback_records": {"counter_collection": counted},
    }
    lists = ",".join(f'"{table}":[{",".join(texts)}]' for table, texts in records.items())
    return compact(head)[:-1].replace('"MARKERS"', f"[{','.join(markers)}]") + f',"buffer_records":{{{lists}}}}}'


compact = json.JSONEncoder(separators=(",", ":")).encode


def write_rocprof_json(path, processes, counters=()):
    texts = (rocprof_json_process(FIRST_PID + number, events, counters) for number, events in enumerate(processes))
    path.write_text(f'{{"rocprofiler-sdk-tool":[{",".join(texts)}]}}')
    return path


def write_rpd(path, processes):
    strings = Ids({"": 1, f"ptr={SECRET}": 2})
    with closing(Database(path)) as out:
        for number, events in enumerate(processes):
            first = (number + 1) << 32
            for index, event in enumerate(events):
                row, launch = {"start": event.start, "end": event.end}, first + event.correlation
                if event.kind in ("kernel", "copy"):
                    direction = "CopyHostToDevice" if "HtoD" in event.name else "CopyDeviceToHost"
                    kind, name = ("KernelExecution", event.name) if event.kind == "kernel" else (direction, "")
                    row.update(gpuId=GPU_AGENT + number, queueId=event.lane, opType_id=strings[kind])
                    out.add("rocpd_op", id=first + index, **row, description_id=strings[name])
                    out.add("rocpd_api_ops", api_id=launch, op_id=first + index)
                    continue
                row.update(pid=FIRST_PID + number, tid=event.lane)
                if event.kind == "call":
                    out.add("rocpd_api", id=launch, **row, apiName_id=strings[hip_name(event)], args_id=2)
                else:
                    names = {"apiName_id": strings["UserMarker"], "args_id": strings[range_text(event, index)]}
                    out.add("rocpd_api", id=first + 2**31 + index, **row, **names)
        for text, index in strings.items():
            out.add("rocpd_string", id=index, string=text)
    return path


def varint(number):
    out, number = bytearray(), number % 2**64
    while number > 127:
        out.append(number & 127 | 128)
        number >>= 7
    return bytes(out) + bytes([number])


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    if isinstance(value, float):
        return varint(number << 3 | 1) + struct.pack("<d", value)
    value = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(value)) + value


class Plane:
    """One plane of an XPlane profile, in both encodings."""

    def __init__(self, name, **stats):
        self.name, self.stats, self.lines = name, stats, defaultdict(list)

    def add(self, line, name, start, end, full_name="", **stats):
        self.lines[line].append((name, full_name, start, end, stats))
        return self

    def encoded(self):
        stat_ids, type_ids = Ids(), Ids()

        def encoded_stats(number, stats):
            types = {float: 2, int: 4, str: 5, bytes: 6}
            pairs = (field(1, stat_ids[key]) + field(types[type(value)], value) for key, value in stats.items())
            return b"".join(field(number, pair) for pair in pairs)

        parts = [field(2, self.name)]
        for number, (line, events) in enumerate(self.lines.items()):
            encoded = (
                field(1, type_ids[name, full]) + field(2, 1000 * start) + field(3, 1000 * (end - start))
                + encoded_stats(4, stats)
                for name, full, start, end, stats in events
            )
            parts.append(field(3, field(1, number) + field(2, line) + b"".join(field(4, one) for one in encoded)))
        for (name, full), number in type_ids.items():
            names = field(2, full) + field(4, name) if full else field(2, name)
            parts.append(field(4, field(1, number) + field(2, names)))
        own = encoded_stats(6, self.stats)
        parts += [field(5, field(1, number) + field(2, field(2, name))) for name, number in stat_ids.items()]
        return field(1, b"".join(parts) + own)

    def json_events(self, pid):
        yield {"ph": "M", "pid": pid, "name": "process_name", "args": {"name": f"{SECRET} {self.name}"}}
        for tid, (line, events) in enumerate(self.lines.items()):
            yield {"ph": "M", "pid": pid, "tid": tid, "name": "thread_name", "args": {"name": line}}
            for name, full, start, end, stats in events:
                arguments = {key: str(value) for key, value in stats.items() if not key.startswith("_")}
                times = {"ts": start / 1000, "dur": (end - start) / 1000}
                arguments.update({"long_name": full} if full else {})
                yield {"ph": "X", "pid": pid, "tid": tid, **times, "name": name, "args": arguments}


def write_planes(path, planes):
    """As JSON if the name says so."""
    if ".json" in path.name:
        events = (compact(event) for pid, plane in enumerate(planes) for event in plane.json_events(pid))
        head = '{"displayTimeUnit":"ns","metadata":{"highres-ticks":true},"traceEvents":['
        path.write_text(head + ",".join(events) + ",{}]}")
    else:
        environment = Plane("Task Environment", profile_start_time=1_750_000_000 * 10**9, command_line_args=SECRET)
        path.write_bytes(b"".join(plane.encoded() for plane in [*planes, environment]) + field(4, SECRET))
    return path


def write_xplane(path, processes):
    [events] = processes
    gpu = Plane("/device:GPU:0", device_vendor="Nvidia", gpu_device_name="NVIDIA A100-SXM4-80GB", core_count=108)
    host = Plane("/host:CPU")
    for event in events:
        plane, line, name, stats = host, f"python/{event.lane}", event.name, {}
        if event.correlation:
            stats["correlation_id"] = event.correlation
        if name.startswith("ProfilerStep#"):
            name, stats["step_num"] = "train", int(name.split("#")[1])
        if event.kind in ("kernel", "copy"):
            plane, line = gpu, f"Stream #{event.lane}"
            launch = "regs:32 static_shared:16 dynamic_shared:32 grid:216,1,1 block:128,1,1"
            copy = {"memcpy_details": f"size:{event.size}"}
            stats.update({"kernel_details": launch} if event.kind == "kernel" else copy)
        plane.add(line, name, event.start, event.end, **stats)
    return write_planes(path, [gpu, host])


# By the name to give the file or the folder.
WRITERS = {
    "run.sqlite": write_nsight,
    "run_results.db": write_rocpd,
    "rocprof-csv": write_rocprof_csv,
    "run_results.json": write_rocprof_json,
    "run.rpd": write_rpd,
    "run.xplane.pb": write_xplane,
    "run.trace.json": write_xplane,
}


def nsight_compute_details(launches):
    """Each launch is a kernel's name and a list of metrics, each a name, a unit and a value."""
    rows = [["ID", "Process ID", "Process Name", "Host Name", "Kernel Name", "Block Size", "Grid Size", "Section Name"]]
    rows[0] += ["Metric Name", "Metric Unit", "Metric Value", "Rule Name", "Rule Type", "Rule Description"]
    rows[0] += ["Estimated Speedup Type", "Estimated Speedup"]
    for number, (name, metrics) in enumerate(launches):
        rows += [[number, 7, SECRET, SECRET, name, "(128, 1, 1)", "(216, 1, 1)", "", *metric] for metric in metrics]
    lines = (",".join(f'"{cell}"' for cell in row) + "\n" for row in rows)
    return f"==PROF== Connected to process 7 (/home/{SECRET}/python)\n" + "".join(lines)
