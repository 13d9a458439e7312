"""A synthetic GPU job whose true step time is known, and the PyTorch traces that a profiler would write of it.

    job = Job(loader_us=30_000)
    simulate(job).write(folder)
    saving = simulate(job).period_ns - simulate(replace(job, loader_us=200)).period_ns

It runs the program forwards and shares nothing with opscope's replay, which works backwards from a trace.
Settings are in microseconds; clocks and results are in whole nanoseconds.
"""

import heapq
import json
import random
from collections.abc import Generator, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ContextManager, NamedTuple

Event = dict[str, Any]
# A rank's program stops at each collective: it yields when it arrives, and is sent the time when all ranks finish.
Program = Generator[int, int, None]

MAIN_THREAD, AUTOGRAD_THREAD = 100, 101
COMPUTE_STREAM, NCCL_STREAM = 7, 20
CLOCK_START_NS = 1_000_000_000
COPY_US = 10
# The period is the mean of this many steps, run after the recording. `stall_every` should divide it.
TIMED_STEPS = 24
NOT_RECORDED = nullcontext()


class Operator(NamedTuple):
    name: str
    kernel: str
    backward: str = ""


GEMM = "ampere_bf16_s16816gemm_bf16_128x128_ldg8_f2f_stages_32x5_tn"
LAYER = (
    Operator("aten::mm", GEMM, "MmBackward0"),
    Operator("aten::scaled_dot_product_attention", "pytorch_flash::flash_kernel", "AttentionBackward0"),
    Operator("aten::addmm", GEMM, "AddmmBackward0"),
    Operator("aten::gelu", "at::native::vectorized_elementwise_kernel", "GeluBackward0"),
)
EMBEDDING = Operator("aten::embedding", "at::native::indexSelectLargeIndex")
HEAD = Operator("aten::_log_softmax", "at::native::cunn_SoftMaxForward")
UPDATE = Operator("aten::_foreach_add_", "at::native::multi_tensor_apply_kernel")
ALL_REDUCE = "ncclDevKernel_AllReduce_Sum_f32_RING_LL"
# Matches the kernels that `kernel_us` times, and nothing on the host.
COMPUTE_KERNELS = "gemm|flash_kernel|elementwise_kernel|indexSelect|SoftMaxForward|multi_tensor_apply"


@dataclass(frozen=True)
class Job:
    """The defaults are a healthy training job: the device needs about 25 ms a step, and the host about 7."""

    # A step loads and copies a batch, then runs an embedding, the layers, a head, backward and one update.
    layers: int = 8
    kernels_per_layer: int = 4
    kernel_us: float = 250  # Backward kernels take twice as long.
    operator_us: float = 100  # Host time before each launch.
    training: bool = True
    graph: bool = False  # All that follows the copy is one graph launch.

    launch_us: float = 5
    latency_us: float = 5  # From a launch's return to the earliest start of its work.
    gap_us: float = 1  # Between neighbours on a stream.
    queue_limit: int = 1024  # A launch blocks while this many have not started.

    ranks: int = 1
    buckets: int = 4  # All-reduces a step, spread evenly over backward.
    transfer_us: float = 200  # Of each, after the last rank has arrived.
    link_gbps: float = (
        0  # If set, a transfer goes round a ring at this many GB/s instead, and the buckets' sizes differ.
    )
    hop_us: float = 0

    loader_us: float = 200  # With 0 there is no loader.
    preprocess_us: float = 0  # Host work in a user range `preprocess`.
    item_each_layer: bool = False
    item_each_step: bool = False
    start_up_us: float = 0  # The job's first kernel launch loads a module.
    stall_us: float = 0  # Host work in a user range `save_checkpoint`, at the start of `stall_step`...
    stall_step: int = 0
    stall_every: int = 0  # ...and, unless this is 0, of the steps a multiple of this away.

    slow_rank: int = 0  # The next three apply to this rank alone.
    slow_kernel_factor: float = 1
    slow_loader_us: float = 0  # Added to `loader_us`.
    slow_pause_us: float = 0  # Outside any range, after loading.

    first_step: int = 3  # Of the recording. The job begins with step 0.
    recorded_steps: int = 6
    markers: bool = True
    earlier_kernels: bool = True  # Whether the file has work that earlier steps launched, without the launches.

    noise: float = 0  # The standard deviation of each duration, as a share of it.
    seed: int = 0

    @property
    def recorded(self) -> range:
        return range(self.first_step, self.first_step + self.recorded_steps)

    def bucket_elements(self, bucket: int) -> int:
        return 1 << (18 + 2 * (bucket % self.buckets) if self.link_gbps else 22)

    def transfer_of(self, bucket: int) -> float:
        if not self.link_gbps:
            return self.transfer_us
        # A reduce-scatter and an all-gather, each of which passes one share of the buffer on at every hop.
        share = 4 * self.bucket_elements(bucket) / self.ranks
        return 2 * (self.ranks - 1) * (self.hop_us + share / self.link_gbps / 1000)

    def stalls_in(self, step: int) -> bool:
        return (step - self.stall_step) % self.stall_every == 0 if self.stall_every else step == self.stall_step


@dataclass(frozen=True)
class Simulation:
    job: Job
    done_ns: list[list[int]]  # For each rank and step, when both host and device had finished it.
    traces: list[dict[str, Any]]  # For each rank.

    @property
    def period_ns(self) -> float:
        """The true steady step time, from completion to completion."""
        return max(done[-1] - done[-1 - TIMED_STEPS] for done in self.done_ns) / TIMED_STEPS

    def write(self, folder: Path) -> Path:
        folder.mkdir(parents=True, exist_ok=True)
        for rank, trace in enumerate(self.traces):
            (folder / f"synthetic-rank{rank}.pt.trace.json").write_text(json.dumps(trace))
        return folder


def simulate(job: Job, rank_type: "type[Rank] | None" = None) -> Simulation:
    ranks = [(rank_type or Rank)(job, number) for number in range(job.ranks)]
    programs = [rank.run() for rank in ranks]
    transfers = random.Random(f"{job.seed} network")
    arrivals = [resume(program, None) for program in programs]
    while waiting := [arrival for arrival in arrivals if arrival is not None]:
        end = max(waiting) + vary(job.transfer_of(ranks[0].collectives), job.noise, transfers)
        arrivals = [resume(program, end) for program in programs]
    return Simulation(job, [rank.done for rank in ranks], [rank.trace() for rank in ranks])


def resume(program: Program, collective_end: int | None) -> int | None:
    """Runs a rank until it arrives at its next collective. None once it has finished."""
    try:
        return next(program) if collective_end is None else program.send(collective_end)
    except StopIteration:
        return None


def vary(microseconds: float, noise: float, generator: random.Random) -> int:
    factor = max(0.1, generator.gauss(1, noise)) if noise else 1
    return round(microseconds * factor * 1000)


def span(category: str, name: str, process: int, thread: int, start: int, end: int, arguments: Event) -> Event:
    times = {"ts": start / 1000, "dur": (end - start) / 1000}
    return {"ph": "X", "cat": category, "name": name, "pid": process, "tid": thread, **times, "args": arguments}


class Rank:
    """One process and its device. The main thread sleeps while autograd's runs, so they share the clock `now`."""

    def __init__(self, job: Job, number: int) -> None:
        self.job = job
        self.number = number
        self.recorded = job.recorded
        self.is_slow = number == job.slow_rank
        self.random = random.Random(f"{job.seed} {number}")
        self.step = 0
        self.now = CLOCK_START_NS
        self.thread = MAIN_THREAD
        self.stream_free = {COMPUTE_STREAM: 0, NCCL_STREAM: 0}
        self.queue: list[int] = []  # A heap of the start times of launches.
        self.correlation = 0
        self.collectives = 0  # That have ended.
        self.in_graph = False
        self.module_loaded = not job.start_up_us
        self.done: list[int] = []
        self.recording_start = 0
        self.host_events: list[Event] = []
        self.device_events: list[Event] = []
        self.earlier_events: list[Event] = []

    # The program.

    def run(self) -> Program:
        job = self.job
        for self.step in range(job.recorded.stop + 1 + TIMED_STEPS):
            if self.step == job.first_step:
                self.recording_start = self.now
            with self.annotation(f"ProfilerStep#{self.step}") if job.markers else NOT_RECORDED:
                self.prepare_batch()
                yield from self.run_model()
                if job.item_each_step:
                    self.item()
            self.done.append(max(self.now, *self.stream_free.values()))
            if self.step == job.recorded[-1]:
                # The profiler waits for the device when it stops. The job that is being timed does not.
                self.record("cuda_runtime", "cudaDeviceSynchronize", self.now, self.done[-1] + 1000, {})

    def prepare_batch(self) -> None:
        job = self.job
        self.work("save_checkpoint", job.stall_us if job.stalls_in(self.step) else 0)
        loading = job.loader_us + (job.slow_loader_us if self.is_slow else 0)
        self.work("enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__", loading)
        self.work("preprocess", job.preprocess_us)
        if self.is_slow:
            self.spend(job.slow_pause_us)
        with self.host_span("cpu_op", "aten::copy_"):
            self.spend(job.operator_us)
            self.copy("Memcpy HtoD (Pinned -> Device)", 1 << 17)

    def run_model(self) -> Program:
        job = self.job
        if job.graph:
            self.launch("cudaGraphLaunch", COMPUTE_STREAM)
            self.in_graph = True
        layer = [LAYER[index % len(LAYER)] for index in range(job.kernels_per_layer)]
        self.operator(EMBEDDING)
        for _ in range(job.layers):
            for operator in layer:
                self.operator(operator)
            if job.item_each_layer and not job.graph:
                self.item()
        self.operator(HEAD)
        if job.training:
            yield from self.backward(layer)
            with self.annotation("Optimizer.step#SGD.step"):
                self.operator(UPDATE)
        self.in_graph = False

    def backward(self, layer: list[Operator]) -> Program:
        job = self.job
        self.thread = AUTOGRAD_THREAD
        for index in range(job.layers):
            for operator in reversed(layer):
                with self.host_span("cpu_op", f"autograd::engine::evaluate_function: {operator.backward}"):
                    self.operator(operator, scale=2)
            bucket_is_full = (index + 1) * job.buckets // job.layers > index * job.buckets // job.layers
            if job.ranks > 1 and bucket_is_full:
                with self.host_span("cpu_op", "autograd::engine::evaluate_function: torch::autograd::AccumulateGrad"):
                    yield from self.all_reduce()
        if job.ranks > 1:
            self.wait_for_stream(COMPUTE_STREAM, NCCL_STREAM)
        self.thread = MAIN_THREAD

    # Operators.

    def work(self, name: str, microseconds: float) -> None:
        if microseconds:
            with self.annotation(name):
                self.spend(microseconds)

    def operator(self, operator: Operator, scale: float = 1) -> None:
        with self.host_span("cpu_op", operator.name):
            self.spend(self.job.operator_us)
            start = self.launch("cudaLaunchKernel", COMPUTE_STREAM)
        length = self.job.kernel_us * scale * (self.job.slow_kernel_factor if self.is_slow else 1)
        self.occupy(COMPUTE_STREAM, "kernel", operator.kernel, start, start + self.duration(length), {})

    def copy(self, name: str, size: int) -> None:
        start = self.launch("cudaMemcpyAsync", COMPUTE_STREAM)
        self.occupy(COMPUTE_STREAM, "gpu_memcpy", name, start, start + self.duration(COPY_US), {"bytes": size})

    def item(self) -> None:
        with self.host_span("cpu_op", "aten::item"), self.host_span("cpu_op", "aten::_local_scalar_dense"):
            self.copy("Memcpy DtoH (Device -> Pinned)", 4)
            with self.runtime_call("cudaStreamSynchronize"):
                self.now = max(self.now, self.stream_free[COMPUTE_STREAM])
                self.spend(self.job.launch_us)

    def all_reduce(self) -> Program:
        group = {
            "Collective name": "allreduce",
            "In msg nelems": self.job.bucket_elements(self.collectives),
            "Out msg nelems": self.job.bucket_elements(self.collectives),
            "dtype": "Float",
            "Group size": self.job.ranks,
            "Process Group Name": "0",
            "Process Group Description": "default_pg",
            "Process Group Ranks": str(list(range(self.job.ranks))),
        }
        with self.host_span("cpu_op", "c10d::allreduce_"), self.host_span("cpu_op", "record_param_comms", group):
            self.spend(self.job.operator_us)
            self.wait_for_stream(NCCL_STREAM, COMPUTE_STREAM)
            with self.annotation("nccl:all_reduce"):
                start = self.launch("cudaLaunchKernel", NCCL_STREAM)
        end = yield start
        self.collectives += 1
        self.occupy(NCCL_STREAM, "kernel", ALL_REDUCE, start, end, group)

    # The runtime and the device.

    def launch(self, call: str, stream: int) -> int:
        """Makes the call, unless a graph has made it already, and returns when its work starts."""
        if self.in_graph:
            return self.next_start(stream)
        with self.runtime_call(call):
            if not self.module_loaded and call != "cudaMemcpyAsync":
                self.module_loaded = True
                with self.host_span("overhead", "Runtime Triggered Module Loading"):
                    self.spend(self.job.start_up_us)
            while self.queue and (self.queue[0] <= self.now or len(self.queue) >= self.job.queue_limit):
                self.now = max(self.now, heapq.heappop(self.queue))
            self.spend(self.job.launch_us)
        start = self.next_start(stream)
        heapq.heappush(self.queue, start)
        return start

    def next_start(self, stream: int) -> int:
        latency, gap = round(self.job.latency_us * 1000), round(self.job.gap_us * 1000)
        return max(self.now + latency, self.stream_free[stream] + gap)

    def occupy(self, stream: int, category: str, name: str, start: int, end: int, arguments: Event) -> None:
        self.stream_free[stream] = end
        if self.step < self.recorded.stop:
            arguments = {"device": self.number, "stream": stream, "correlation": self.correlation, **arguments}
            events = self.device_events if self.step >= self.job.first_step else self.earlier_events
            events.append(span(category, name, self.number, stream, start, end, arguments))

    def wait_for_stream(self, waiter: int, awaited: int) -> None:
        """Later work on `waiter` follows all that is now queued on `awaited`. The host does not wait."""
        if not self.in_graph:
            for call in "cudaEventRecord", "cudaStreamWaitEvent":
                with self.runtime_call(call):
                    self.spend(1)
        self.stream_free[waiter] = max(self.stream_free[waiter], self.stream_free[awaited])

    # The host's clock and the recording. A graph runs without the host, which then spends and records nothing.

    def duration(self, microseconds: float) -> int:
        return vary(microseconds, self.job.noise, self.random)

    def spend(self, microseconds: float) -> None:
        if not self.in_graph:
            self.now += self.duration(microseconds)

    def host_span(self, category: str, name: str, arguments: Event | None = None) -> ContextManager[None]:
        is_recorded = self.step in self.recorded and not self.in_graph
        return self.recorded_span(category, name, arguments or {}) if is_recorded else NOT_RECORDED

    @contextmanager
    def recorded_span(self, category: str, name: str, arguments: Event) -> Iterator[None]:
        start = self.now
        yield
        self.record(category, name, start, self.now, arguments)

    def annotation(self, name: str) -> ContextManager[None]:
        return self.host_span("user_annotation", name)

    def runtime_call(self, name: str) -> ContextManager[None]:
        self.correlation += 1
        return self.host_span("cuda_runtime", name, {"correlation": self.correlation})

    def record(self, category: str, name: str, start: int, end: int, arguments: Event) -> None:
        self.host_events.append(span(category, name, MAIN_THREAD, self.thread, start, end, arguments))

    def trace(self) -> dict[str, Any]:
        job = self.job
        earlier = [event for event in self.earlier_events if event["ts"] >= self.recording_start / 1000]
        # Spans were recorded as they ended. Reversed, a parent comes before a child of the very same extent.
        host = sorted(reversed(self.host_events), key=lambda event: float(event["ts"]))
        device = {"name": "NVIDIA A100-SXM4-80GB", "computeMajor": 8, "computeMinor": 0, "numSms": 108}
        trace: dict[str, Any] = {
            "schemaVersion": 1,
            "traceName": "synthetic job, simulated",
            "deviceProperties": [{"id": index, **device} for index in range(job.ranks)],
            "traceEvents": host + (earlier if job.earlier_kernels else []) + self.device_events,
        }
        if job.ranks > 1:
            group = {"pg_name": "0", "pg_desc": "default_pg", "pg_size": job.ranks, "ranks": list(range(job.ranks))}
            world = {"backend": "nccl", "rank": self.number, "world_size": job.ranks}
            trace["distributedInfo"] = {**world, "pg_count": 1, "pg_config": [group]}
        return trace
