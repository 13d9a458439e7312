// Synthetic PyTorch traces, small enough to add up by hand. Times are microseconds.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";

export const MARKUP = "<img src=x onerror=console.error(1)>";
export const FORMULA = "=cmd|' /C calc'!A0";
export const GEMM = "void blas::gemm_kernel<float, 128, 64>(float const*, float const*, float*, int)";

const HOST = { pid: 100, tid: 100 };
const STREAM = { pid: 0, tid: 7 };
const span = (where, cat, name, ts, dur, args = {}) => ({ ph: "X", cat, name, ...where, ts, dur, args });

const METADATA = [
  { ph: "M", name: "thread_name", ...HOST, args: { name: "main thread" } },
  { ph: "M", name: "thread_name", ...STREAM, args: { name: "stream 7" } },
];

function launch(callAt, name, start, duration) {
  const correlation = callAt;
  return [
    span(HOST, "cuda_runtime", "cudaLaunchKernel", callAt, 200, { correlation }),
    span(STREAM, "kernel", name, start, duration, { correlation, device: 0, stream: 7, grid: [4, 2, 1], note: MARKUP }),
  ];
}

/** 10 ms: 1 loading, 4 forward, 3 backward, 1.5 optimizer. Kernels: 2 GEMM, 1 FORMULA, 0.8 all-reduce, 0.5 MARKUP. */
function step(number, at) {
  return [
    span(HOST, "user_annotation", `ProfilerStep#${number}`, at, 10_000),
    span(HOST, "user_annotation", "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__", at, 1000),
    span(HOST, "cpu_op", "aten::linear", at + 1000, 3000),
    span(HOST, "cpu_op", "aten::mm", at + 1500, 2000, {
      "Input Dims": [
        [32, 64],
        [64, 16],
      ],
      "Input type": ["float", "float"],
    }),
    ...launch(at + 2000, GEMM, at + 3000, 2000),
    span(HOST, "cpu_op", MARKUP, at + 4000, 1000),
    ...launch(at + 4200, MARKUP, at + 5000, 500),
    span(HOST, "cpu_op", "autograd::engine::evaluate_function: MmBackward0", at + 5000, 3000),
    ...launch(at + 5200, FORMULA, at + 6000, 1000),
    span(HOST, "user_annotation", "Optimizer.step#SGD.step", at + 8000, 1500),
    ...launch(at + 8200, "ncclKernel_AllReduce_RING_LL_Sum_float", at + 8500, 800),
    { ph: "C", name: "queue", ...HOST, ts: at, args: { depth: 10 * number } },
  ];
}

function traceText(rank, events) {
  return JSON.stringify({
    schemaVersion: 1,
    baseTimeNanoseconds: 1.7e18,
    distributedInfo: { rank },
    traceEvents: [...METADATA, ...events],
  });
}

/** Steps 1 to 3. Each rank starts 2 ms after the one before. */
export const training = (rank = 0, keep = () => true) =>
  traceText(rank, [1, 2, 3].flatMap((number) => step(number, number * 10_000 + rank * 2000)).filter(keep));

const isLocal = ({ name }) => !name.startsWith("nccl");

/** kernel_1 to kernel_3000; kernel_N runs once, for N µs. */
const manyKernels = () =>
  traceText(
    0,
    Array.from({ length: 3000 }, (_, index) =>
      launch(4000 * (index + 1), `kernel_${index + 1}`, 4000 * (index + 1) + 500, index + 1),
    ).flat(),
  );

const hostOnly = () =>
  traceText(
    0,
    step(1, 10_000).filter(({ cat }) => !["kernel", "cuda_runtime"].includes(cat)),
  );

/** A warm-up step three times as long as the four after it, and a kernel whose name is too long for an address. */
export const warmingUp = () =>
  traceText(0, [
    span(HOST, "user_annotation", "ProfilerStep#0", 0, 30_000),
    ...launch(2000, `tile<${"shape<128, 64>, ".repeat(120)}1>`, 3000, 20_000),
    ...[1, 2, 3, 4].flatMap((number) => step(number, 20_000 + number * 10_000)),
  ]);

/** Writes the runs, and gives their paths by name. */
export function writeRuns(folder) {
  const files = {
    "training.json": training(),
    "ranks/rank0.json": training(0),
    "ranks/rank1.json": training(1),
    "many.json": manyKernels(),
    "host.json": hostOnly(),
    "apart/rank0.json": training(0, isLocal),
    "apart/rank1.json": training(1, isLocal),
  };
  for (const name of ["ranks", "apart"]) mkdirSync(join(folder, name));
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
  return Object.fromEntries(
    Object.keys(files).map((name) => [name.split(/[./]/)[0], join(folder, name.split("/")[0])]),
  );
}
