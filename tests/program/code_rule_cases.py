"""For test_rules.py: runs on which the rules about the user's code, and about servers, fire and just do not."""

from synthetic_code import (ELEMENTWISE, MATMUL, NORM, Server, back_to_back, cpu_step, decode, frame, inference,
                            shapes)
from synthetic_runs import Trace


def side_work(time):
    return frame(cpu_step(20_000), "train.py(9): log", 5000, time).host("aten::quantile", 5001, time - 2).host(
        "Optimizer.step#SGD.step", 5000 + time, 15_000 - time, "user_annotation")


def python_code(time):
    return frame(inference(), "net.py(2): table", 0, time).host("aten::mm", time, 10_000 - time)


def loop(rounds):
    body = [(name, 100, {}) for name in ("aten::select", "aten::mul", "aten::sum", "aten::add")]
    return back_to_back(inference(), [*body * rounds, ("aten::conv2d", 10_000 - 400 * rounds, {})])


def attention(time):
    scores = shapes([2, 64, 64])
    return back_to_back(inference(), [("aten::bmm", 4000, {}), ("aten::softmax", time, scores),
                                      ("aten::bmm", 6000 - time, scores)])


def chain(calls):
    trace = Trace(10_010)
    for index in range(calls):
        trace.host("aten::neg", 2 * index, 2, **shapes([1 << 20])).kernel(ELEMENTWISE, 2 * index, 10 + 500 * index, 500)
    return trace.kernel(MATMUL, 8, 10 + 500 * calls, 10_000 - 500 * calls).call("cudaDeviceSynchronize", 10, 10_000)


def optimizer(names):
    trace = cpu_step().host("Optimizer.step#Adam.step", 5000, 5000, "user_annotation")
    return back_to_back(trace, [(name, 5000 // len(names), {}) for name in names], 5000)


def product_in(kernel):
    return Trace(1010).host("aten::mm", 1, 4).kernel(kernel, 2, 10, 1000)


def late_start(time):
    """Each of three ranks computes for 1 ms and then reduces. Rank 2 begins its step that much later."""
    ranks = []
    for rank in range(3):
        start = time if rank == 2 else 0
        trace = Trace(rank=rank, world_size=3).host("ProfilerStep#0", start, 1110 + time - start, "user_annotation")
        trace.kernel("gemm", start + 1, start + 10, 1000)
        ranks.append(trace.all_reduce(start + 3, start + 1010, 100 + time - start, members=(0, 1, 2)))
    return ranks


def pipeline(second_stage):
    ranks = []
    for rank, time in enumerate((1000, second_stage)):
        trace = Trace(3000, rank=rank, world_size=2)
        trace.header["distributedInfo"]["pg_config"] = [{"pg_name": "0", "pg_desc": "pp", "ranks": [0, 1]}]
        ranks.append(trace.kernel("gemm", 1, 10, time).all_reduce(3, 10 + time, 2990 - time))
    return ranks


def steps(annotation=decode(8), kernels=((MATMUL, 1000),), **options):
    server = Server()
    for _ in range(4):
        server.step(annotation, kernels, **options)
    return server


CODE_CASES = {
    "step.side-work": (side_work, 1100, 900),
    "host.python-code": (python_code, 1100, 900),
    "host.small-operators": (loop, 4, 3),
    "kernel.unfused-attention": (attention, 320, 280),
    "kernel.unfused-chain": (chain, 3, 2),
    "optimizer.not-fused": (optimizer, ["aten::lerp_", "aten::mul_", "aten::addcmul_", "aten::addcdiv_"],
                            ["aten::_foreach_add_", "aten::_fused_adam_"]),
    "kernel.wide-type": (product_in, "cutlass_80_tensorop_s1688gemm_tf32", MATMUL),
    "cluster.late-rank": (late_start, 200, 100),
    "cluster.stage-imbalance": (pipeline, 1200, 1100),
    "serving.eager-steps": (lambda pause: steps(kernels=[(MATMUL, 100)] * 10, graph=False, pause=pause), 15, 8),
    "serving.host-gaps": (lambda gap: steps(gap=gap), 35, 25),
    "serving.unfused-norms": (lambda time: steps(kernels=[(NORM, 15), (ELEMENTWISE, 15), (MATMUL, time)]), 400, 500),
    "serving.padding": (lambda size: steps(f"decode[bs={size}/32 tok={size}]"), 28, 30),
}
