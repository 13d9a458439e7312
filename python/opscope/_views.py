"""A method for each view. Written by scripts/write_python_views.py."""

from typing import Any, Literal, Optional, Sequence, Union

from ._report import Report

REPEATED_OPTIONS = ["fix", "remove", "set", "silence", "speed_up"]


class Views:
    """Each method also takes the options of every view, such as `rank=` and `step=`."""

    def view(self, name: str, *others: Any, **options: object) -> Report:
        raise NotImplementedError

    def summary(
        self,
        **options: object,
    ) -> Report:
        """What the run holds and where its time went, on one screen."""
        return self.view("summary", **options)

    def advise(
        self,
        *,
        set: Union[str, Sequence[str], None] = None,
        silence: Union[str, Sequence[str], None] = None,
        **options: object,
    ) -> Report:
        """What to fix first, ranked by the step time that it would save.

        set: RULE.THRESHOLD=NUMBER: change a threshold
        silence: Leave out this rule
        """
        return self.view("advise", set=set, silence=silence, **options)

    def whatif(
        self,
        *,
        fix: Union[str, Sequence[str], None] = None,
        speed_up: Union[str, Sequence[str], None] = None,
        remove: Union[str, Sequence[str], None] = None,
        no_data_loading: Optional[bool] = None,
        no_launch_overhead: Optional[bool] = None,
        no_stragglers: Optional[bool] = None,
        network: Optional[float] = None,
        ranks: Optional[int] = None,
        device_model: Optional[str] = None,
        **options: object,
    ) -> Report:
        """Step time as it would be after a change, by replaying the steps.

        fix: RULE: make the change that this rule of `advise` priced
        speed_up: REGEX=FACTOR: these operators, kernels or collectives run that many times as fast
        remove: REGEX: these take no time
        no_data_loading: Data is always ready
        no_launch_overhead: Launch calls, and the delays before kernels, take no time
        no_stragglers: Every rank reaches each collective when the median one does
        network: Transfers, but not waits, run that many times as fast
        ranks: Estimate a data-parallel job with this many ranks
        device_model: Estimate the step on this device, such as H100-SXM
        """
        return self.view("whatif", fix=fix, speed_up=speed_up, remove=remove, no_data_loading=no_data_loading,
                         no_launch_overhead=no_launch_overhead, no_stragglers=no_stragglers, network=network,
                         ranks=ranks, device_model=device_model, **options)

    def compare(
        self,
        *others: Any,
        skip_steps: Optional[int] = None,
        repeats: Optional[bool] = None,
        align: Optional[Literal["name", "shape"]] = None,
        show_step: Optional[int] = None,
        name_map: Optional[str] = None,
        fail_if: Optional[str] = None,
        **options: object,
    ) -> Report:
        """Why step time changed between two runs, in parts that add up exactly.

        skip_steps: Also leave out this many steps at the start of each profile
        repeats: Average the repeated recordings in each folder, not just the newest
        align: Also pair the operators in call order, by name or with their shapes
        show_step: Which of the compared steps, from 0, the table step_blocks holds
        name_map: Compare names as others: old=new,other=new
        fail_if: Exit with 1 if a figure grew beyond noise: 'step_time>5%,kernels>0'
        """
        return self.view("compare", *others, skip_steps=skip_steps, repeats=repeats, align=align, show_step=show_step,
                         name_map=name_map, fail_if=fail_if, **options)

    def kernels(
        self,
        *,
        by: Optional[Literal["name", "family", "operator", "launch"]] = None,
        search: Optional[str] = None,
        **options: object,
    ) -> Report:
        """Device work by name, largest first.

        by: Group by
        search: Only kernels or operators whose name contains this
        """
        return self.view("kernels", by=by, search=search, **options)

    def ops(
        self,
        *,
        by: Optional[Literal["name", "shape", "module"]] = None,
        search: Optional[str] = None,
        **options: object,
    ) -> Report:
        """Framework operators, with the device time that they launched.

        by: Group by
        search: Only operators or modules whose name contains this
        """
        return self.view("ops", by=by, search=search, **options)

    def sources(
        self,
        *,
        packages: Optional[bool] = None,
        search: Optional[str] = None,
        **options: object,
    ) -> Report:
        """Time, launches and allocations by the functions of your own code.

        packages: Also list the functions of installed packages
        search: Only functions whose file or name contains this
        """
        return self.view("sources", packages=packages, search=search, **options)

    def steps(
        self,
        **options: object,
    ) -> Report:
        """Each step's time by stage, and by what the device did."""
        return self.view("steps", **options)

    def stages(
        self,
        **options: object,
    ) -> Report:
        """Host and device time by stage, device utilisation, event types and user-defined ranges."""
        return self.view("stages", **options)

    def idle(
        self,
        **options: object,
    ) -> Report:
        """Why the device was idle: each gap by cause, launch statistics and queue depth."""
        return self.view("idle", **options)

    def roofline(
        self,
        *,
        device_model: Optional[str] = None,
        peak_tflops: Optional[str] = None,
        peak_gbps: Optional[float] = None,
        dtype: Optional[Literal["float64", "float32", "float16", "bfloat16", "float8", "int8"]] = None,
        **options: object,
    ) -> Report:
        """FLOPs and bytes from recorded shapes, against the device's peaks.

        device_model: Take the peaks of this device, such as H100-SXM
        peak_tflops: The device's peak in TFLOP/s: 320 for every type, or float32=75,tf32=500
        peak_gbps: The device's memory bandwidth in GB/s
        dtype: The type of tensors whose type was not recorded
        """
        return self.view("roofline", device_model=device_model, peak_tflops=peak_tflops, peak_gbps=peak_gbps,
                         dtype=dtype, **options)

    def critical_path(
        self,
        *,
        stretches: Optional[bool] = None,
        **options: object,
    ) -> Report:
        """The chain of host and device work that sets the length of a step.

        stretches: Also list where the path runs, track by track
        """
        return self.view("critical-path", stretches=stretches, **options)

    def layers(
        self,
        *,
        phase: Optional[Literal["prefill", "decode", "mixed"]] = None,
        **options: object,
    ) -> Report:
        """The blocks that repeat within a step: each by family, and one kernel by kernel.

        phase: Of a server, these steps; else those that take most time
        """
        return self.view("layers", phase=phase, **options)

    def serving(
        self,
        *,
        device_model: Optional[str] = None,
        peak_gbps: Optional[float] = None,
        **options: object,
    ) -> Report:
        """An inference server's prefill and decode steps: time per token, and what bounds it.

        device_model: Take the bandwidth of this device
        peak_gbps: The device's memory bandwidth in GB/s
        """
        return self.view("serving", device_model=device_model, peak_gbps=peak_gbps, **options)

    def counters(
        self,
        *,
        search: Optional[str] = None,
        **options: object,
    ) -> Report:
        """Measured throughput, occupancy and counters of kernels, with the profiler's own advice.

        search: Only kernels whose name contains this
        """
        return self.view("counters", search=search, **options)

    def distributed(
        self,
        **options: object,
    ) -> Report:
        """Computation, communication and their overlap, by worker and step."""
        return self.view("distributed", **options)

    def cluster(
        self,
        **options: object,
    ) -> Report:
        """Which rank holds the others up and why; bandwidth, slow links and pipeline bubbles."""
        return self.view("cluster", **options)

    def hang(
        self,
        **options: object,
    ) -> Report:
        """Which rank hung the job, why and at which line, from PyTorch's flight-recorder dumps."""
        return self.view("hang", **options)

    def memory(
        self,
        *,
        space: Optional[str] = None,
        owner: Optional[Literal["outermost", "innermost"]] = None,
        search: Optional[str] = None,
        min_bytes: Optional[int] = None,
        max_bytes: Optional[int] = None,
        **options: object,
    ) -> Report:
        """Why memory ran out, what is alive at the peak, what would lower it, and growth from step to step.

        space: Only this kind of memory, such as device or host
        owner: Which of nested operators owns a block
        search: List the blocks of operators whose name contains this
        min_bytes: List blocks of at least this size
        max_bytes: List blocks of at most this size
        """
        return self.view("memory", space=space, owner=owner, search=search, min_bytes=min_bytes, max_bytes=max_bytes,
                         **options)

    def buffers(
        self,
        *,
        search: Optional[str] = None,
        **options: object,
    ) -> Report:
        """On-chip memory across a model: each operation's peak on the fullest core, tensors and buffers.

        search: Only operations and tensors that mention this
        """
        return self.view("buffers", search=search, **options)

    def operation(
        self,
        *,
        id: Optional[int] = None,
        device: Optional[int] = None,
        tensor: Optional[int] = None,
        **options: object,
    ) -> Report:
        """On-chip memory during one operation: addresses, cores, device operations, arguments and source.

        id: The operation; by default one that failed, or the one at the peak
        device: The device; by default the fullest
        tensor: Count only this tensor on the cores
        """
        return self.view("operation", id=id, device=device, tensor=tensor, **options)

    def numerics(
        self,
        *others: Any,
        loss_scale: Optional[float] = None,
        tolerance: Optional[float] = None,
        fail_if: Optional[Literal["diverged"]] = None,
        **options: object,
    ) -> Report:
        """The operator where precision first goes wrong, against a reference run or in one log alone.

        loss_scale: What the test multiplied its loss by; estimated if not given
        tolerance: The difference in percent beyond which a tensor has diverged
        fail_if: Exit with 1 if there is a first cause
        """
        return self.view("numerics", *others, loss_scale=loss_scale, tolerance=tolerance, fail_if=fail_if, **options)

    def graph(
        self,
        *,
        model: Optional[str] = None,
        **options: object,
    ) -> Report:
        """A model's operators and tensors, their quantisation, and the measured cost of each operator.

        model: Where there are several models, the one whose file name contains this
        """
        return self.view("graph", model=model, **options)

    def npu(
        self,
        **options: object,
    ) -> Report:
        """Cost by operator on a Qualcomm NPU; what ExecuTorch or ONNX Runtime ran where."""
        return self.view("npu", **options)

    def perf(
        self,
        *,
        group_by: Optional[Literal["op", "memory", "category"]] = None,
        sort: Optional[Literal["time", "id"]] = None,
        window: Optional[int] = None,
        start_signpost: Optional[str] = None,
        end_signpost: Optional[str] = None,
        id_range: Optional[str] = None,
        search: Optional[str] = None,
        arch: Optional[Literal["wormhole", "blackhole", "bh20", "p100", "n1"]] = None,
        active_experts: Optional[int] = None,
        no_merge_devices: Optional[bool] = None,
        no_host_ops: Optional[bool] = None,
        tracing_mode: Optional[bool] = None,
        **options: object,
    ) -> Report:
        """Each operation sent to a Tenstorrent chip: time, gap, DRAM and FLOPs use, bound and advice.

        group_by: Stack by code, code and input memory, or category
        sort: Order of the operations
        window: Only this window between signposts
        start_signpost: Only what follows this signpost
        end_signpost: Only what precedes this signpost
        id_range: Only these IDs: 100-200, 100- or -200
        search: Only rows with this in their name, precision, inputs or bound
        arch: The chip, where the file does not say
        active_experts: Experts that run for each batch of a sparse matmul, where the file does not say
        no_merge_devices: A row for each device
        no_host_ops: Leave out what ran on the host
        tracing_mode: Keep the file's order, not that of the host's clock
        """
        return self.view("perf", group_by=group_by, sort=sort, window=window, start_signpost=start_signpost,
                         end_signpost=end_signpost, id_range=id_range, search=search, arch=arch,
                         active_experts=active_experts, no_merge_devices=no_merge_devices, no_host_ops=no_host_ops,
                         tracing_mode=tracing_mode, **options)

    def noc(
        self,
        *,
        noc: Optional[Literal["all", "noc0", "noc1"]] = None,
        scope: Optional[Literal["all", "local", "fabric"]] = None,
        zone: Optional[str] = None,
        timeline: Optional[int] = None,
        timestep: Optional[int] = None,
        transfer: Optional[int] = None,
        core: Optional[str] = None,
        **options: object,
    ) -> Report:
        """The most congested links between cores, and when, as NPE simulated them; bytes by link.

        noc: Only this network
        scope: Only transfers within a chip, or between chips
        zone: Only transfers sent from a zone whose path contains this
        timeline: Which timeline, where there are several
        timestep: List the links of this timestep; by default the worst
        transfer: List the route of this transfer
        core: List the routes from and to this core, as 0:(1,2)
        """
        return self.view("noc", noc=noc, scope=scope, zone=zone, timeline=timeline, timestep=timestep,
                         transfer=transfer, core=core, **options)

    def topology(
        self,
        **options: object,
    ) -> Report:
        """Chips, the Ethernet links between them, and which are on PCIe."""
        return self.view("topology", **options)
