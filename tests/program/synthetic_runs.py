"""Small synthetic profiles whose figures can be worked out on paper. Times are microseconds."""

import csv
import gzip
import json


class Trace:
    """One rank of PyTorch."""

    def __init__(self, *steps, rank=0, world_size=1):
        self.events = []
        self.header = {
            "distributedInfo": {"rank": rank, "world_size": world_size},
            "deviceProperties": [{"id": 0, "name": "NVIDIA A100-SXM4-80GB", "numSms": 108}],
        }
        for number, length in enumerate(steps):
            self.host(f"ProfilerStep#{number}", sum(steps[:number]), length, "user_annotation")

    def host(self, name, start, duration, category="cpu_op", thread=1, **arguments):
        self.events.append(
            {
                "ph": "X",
                "cat": category,
                "name": name,
                "pid": 9,
                "tid": thread,
                "ts": start,
                "dur": duration,
                "args": arguments,
            }
        )
        return self

    def call(self, name, start, duration, **arguments):
        return self.host(name, start, duration, "cuda_runtime", **arguments)

    def kernel(self, name, launch, start, duration, stream=7, category="kernel", call=("cudaLaunchKernel", 1), **more):
        tie = len(self.events) + 1
        self.call(call[0], launch, call[1], correlation=tie)
        self.events.append(
            {
                "ph": "X",
                "cat": category,
                "name": name,
                "pid": 0,
                "tid": stream,
                "ts": start,
                "dur": duration,
                "args": {"correlation": tie, "device": 0, "stream": stream, **more},
            }
        )
        return self

    def all_reduce(self, launch, start, duration, elements=1 << 20, stream=7, members=(0, 1)):
        return self.kernel(
            "ncclKernel_AllReduce_RING_LL_Sum_float",
            launch,
            start,
            duration,
            stream,
            **{
                "Collective name": "allreduce",
                "In msg nelems": elements,
                "Out msg nelems": elements,
                "dtype": "Float",
                "Group size": len(members),
                "Process Group Name": str(members[0]),
                "Process Group Ranks": str(list(members)),
            },
        )

    def memory(self, time, size, allocated, reserved):
        self.events.append(
            {
                "ph": "i",
                "cat": "cpu_instant_event",
                "name": "[memory]",
                "pid": 9,
                "tid": 1,
                "ts": time,
                "args": {
                    "Device Type": 1,
                    "Device Id": 0,
                    "Addr": time,
                    "Bytes": size,
                    "Total Allocated": allocated,
                    "Total Reserved": reserved,
                },
            }
        )
        return self

    def each(self, values, add):
        for value in values:
            add(self, value)
        return self

    def write(self, folder):
        text = json.dumps({**self.header, "traceEvents": self.events}).encode()
        folder.mkdir(exist_ok=True)
        (folder / f"rank{self.header['distributedInfo']['rank']}.json.gz").write_bytes(gzip.compress(text))


class Ascend:
    """One rank's folder. Kernels run one after another."""

    def __init__(self, rank=0, **files):
        self.rank, self.rows, self.calls, self.now = rank, [], {}, 1000
        self.files = {f"profiler_info_{rank}.json": {"config": {}, "rank_id": rank}}
        self.files.update({name + ".json": content for name, content in files.items()})

    def kernel(self, kind, duration, core="AI_CORE", inputs="8,8", outputs="8,8", blocks=24, state="dynamic", **pipes):
        self.rows.append(
            {
                "Step Id": 1,
                "Device_id": self.rank,
                "Task ID": len(self.rows),
                "Stream ID": 2,
                "Name": kind,
                "Type": kind,
                "OP State": state,
                "Accelerator Core": core,
                "Start Time(us)": self.now,
                "Duration(us)": duration,
                "Wait Time(us)": 0,
                "Block Dim": blocks,
                "Input Shapes": f'"{inputs}"',
                "Output Shapes": f'"{outputs}"',
                **pipes,
            }
        )
        self.now += duration
        return self

    def all_reduce(self, duration, link, megabytes, milliseconds, overlap=0):
        name = f"hcom_allReduce__909_{len(self.calls)}_1"
        self.now -= overlap
        self.calls[name + "@909"] = {
            "Communication Time Info": {"Start Timestamp(us)": self.now, "Elapse Time(ms)": duration / 1000},
            "Communication Bandwidth Info": {link: {"Transit Size(MB)": megabytes, "Transit Time(ms)": milliseconds}},
        }
        self.kernel("hcom_allReduce_", duration, "HCCL")
        self.rows[-1].update({"Name": name, "Stream ID": "N/A"})
        return self

    def write(self, folder):
        root = folder / f"rank{self.rank}_ascend_pt"
        output = root / "ASCEND_PROFILER_OUTPUT"
        output.mkdir(parents=True)
        with (output / "kernel_details.csv").open("w", newline="") as file:
            table = csv.DictWriter(file, list(dict.fromkeys(name for row in self.rows for name in row)), restval=0)
            table.writeheader()
            table.writerows(self.rows)
        if self.calls:
            self.files["communication.json"] = {"step1": {"p2p": {}, "collective": self.calls}}
        for name, content in self.files.items():
            ((root if name.startswith("profiler") else output) / name).write_text(json.dumps(content))


def ascend_view(*spans, clock=()):
    """A trace_view.json. Each span is (process, thread, name, start, duration, arguments)."""
    processes = ["Python", "Communication", "AI Core Freq", "Ascend Hardware"]
    threads = sorted({span[1] for span in spans})
    events = [
        {"ph": "M", "name": "process_name", "pid": pid + 1, "tid": 0, "args": {"name": name}}
        for pid, name in enumerate(processes)
    ]
    for process, thread, name, start, duration, arguments in spans:
        place = {"pid": processes.index(process) + 1, "tid": threads.index(thread)}
        events += [
            {"ph": "M", "name": "thread_name", **place, "args": {"name": thread}},
            {
                "ph": "X",
                "name": name,
                **place,
                "ts": start,
                "dur": duration,
                "args": arguments,
                **({"cat": "cpu_op"} if process == "Python" else {}),
            },
        ]
    return events + [
        {"ph": "C", "name": "AI Core Freq", "pid": 3, "tid": 0, "ts": time, "args": {"MHz": megahertz}}
        for time, megahertz in clock
    ]


def data_parallel(compute, transfer=lambda step: 100, steps=6, members=None):
    """For each rank `compute(rank, step)` of work and then an all-reduce, which the step waits for."""
    members = members or (0, 1, 2, 3)
    lengths = [10 + max(compute(rank, step) for rank in members) + transfer(step) + 5 for step in range(steps)]
    traces = []
    for rank in members:
        trace = Trace(*lengths, rank=rank, world_size=max(4, *members))
        for step, length in enumerate(lengths):
            start, work = sum(lengths[:step]), compute(rank, step)
            trace.kernel("gemm", start + 5, start + 10, work)
            trace.all_reduce(start + 7, start + 10 + work, length - 15 - work, members=members)
            trace.call("cudaDeviceSynchronize", start + 9, length - 14)
        traces.append(trace)
    return traces


def write_run(folder, run):
    for rank in run if isinstance(run, list) else [run]:
        rank.write(folder)
    return folder
