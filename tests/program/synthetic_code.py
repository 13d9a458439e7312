"""Synthetic traces with Python frames, and of inference servers. Times are microseconds."""

from synthetic_runs import Trace

MATMUL = "ampere_bf16_s16816gemm_bf16_128x128_ldg8_f2f_stages_32x5_tn"
ELEMENTWISE = "at::native::vectorized_elementwise_kernel"
NORM, ATTENTION = "vllm::rms_norm_kernel", "flash_fwd_kernel"
LAYER = [(NORM, 2), (MATMUL, 10), (ATTENTION, 8), (MATMUL, 6), (NORM, 2), (MATMUL, 20), ("act_and_mul_kernel", 2),
         (MATMUL, 10)]


def frame(trace, name, start, duration, thread=1):
    return trace.host(name, start, duration, "python_function", thread)


def shapes(*sizes, kind="float"):
    return {"Input Dims": list(sizes), "Input type": [kind] * len(sizes)}


def forward(trace, name, start, duration, number, **arguments):
    return trace.host(name, start, duration, **{"Sequence number": number, "Fwd thread id": 0}, **arguments)


def backward(trace, start, duration, number, thread=1):
    name = "autograd::engine::evaluate_function: MmBackward0"
    return trace.host(name, start, duration, thread=thread, **{"Sequence number": number, "Fwd thread id": 1})


def cpu_step(length=10_000):
    """A step inside `main`, whose first 5 ms are a module's forward pass and its backward pass."""
    trace = frame(Trace(length), "train.py(50): main", 0, length)
    forward(frame(trace, "nn.Module: Net_0", 0, 2000), "aten::mm", 1, 1998, 1)
    return backward(trace, 2000, 3000, 1)


def inference(length=10_000):
    return frame(frame(Trace(length), "nn.Module: Net_0", 0, length), "net.py(7): forward", 0, length)


def back_to_back(trace, operators, start=0):
    for name, duration, arguments in operators:
        trace.host(name, start, duration, **arguments)
        start += duration
    return trace


def model_kernels(layers=4, layer=lambda index: LAYER):
    return [("embedding_kernel", 3), *(kernel for index in range(layers) for kernel in layer(index)), (NORM, 2),
            ("lm_head_gemm", 30)]


class Server(Trace):
    """Each step's kernels start 5 µs into it and run back to back, and its annotation ends with them."""

    def __init__(self, **options):
        super().__init__(**options)
        self.now = 0

    def step(self, annotation, kernels, gap=0, graph=True, pause=0):
        start = self.now = self.now + gap
        self.now += 5
        tie = len(self.events) + 1
        if graph:
            self.call("cudaGraphLaunch", start + 1, 2, correlation=tie)
        for name, duration in kernels:
            if graph:
                arguments = {"correlation": tie, "device": 0, "stream": 7}
                self.events.append({"ph": "X", "cat": "kernel", "name": name, "pid": 0, "tid": 7, "ts": self.now,
                                    "dur": duration, "args": arguments})
            else:
                self.now += pause
                self.kernel(name, self.now - 2, self.now, duration)
            self.now += duration
        return self.host(annotation, start, self.now - start, "user_annotation")


def decode(requests):
    return f"execute_context_0(0)_generation_{requests}({requests})"


def capture(kernels, sizes=(32,), names=True, eager=False):
    """The trace of the capture of `model_kernels`. A product is [size, 1024] by [1024, 4096], in bfloat16."""
    trace, now, layer = Trace(), 0, -1
    for size in sizes:
        start = now
        if not eager:
            trace.call("cudaStreamBeginCapture", now + 1, 1)
        for index, (kernel, duration) in enumerate(kernels):
            now += 100
            inputs = shapes([size, 1024], [1024, 4096], kind="c10::BFloat16")
            operator = "aten::mm" if "gemm" in kernel else "my::" + kernel.split("::")[-1]
            if kernel == ATTENTION:
                operator = "vllm::unified_attention"
                inputs = shapes([size, 16, 64], [size, 2, 64], [size, 2, 64], kind="c10::BFloat16")
            if 0 < index < len(kernels) - 2 and (index - 1) % len(LAYER) == 0:
                layer = (index - 1) // len(LAYER)
                frame(trace, f"nn.Module: Block_{layer}", now - 2, 100 * len(LAYER) - 5)
            if 0 < index < len(kernels) - 2:
                frame(trace, f"nn.Module: Part_{index}", now - 1, 60)
            frame(trace, "model.py(12): product" if operator == "aten::mm" else "model.py(30): rest", now, 50)
            trace.host(operator, now + 1, 40, **inputs)
            if eager:
                trace.kernel(kernel, now + 2, now + 10, duration)
            else:
                trace.call("cudaLaunchKernel", now + 2, 1, **({"kernel": kernel} if names else {}))
        now += 100
        if not eager:
            trace.call("cudaStreamEndCapture", now, 1)
        trace.host(decode(size) if eager else f"capture_{size}_FULL", start, now + 2 - start, "user_annotation")
        now += 10
    return trace
