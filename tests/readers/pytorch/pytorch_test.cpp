#include <fmt/core.h>

#include "support/support.h"

namespace opscope::test {
namespace {

std::string_view kind_of(std::string_view category, std::string_view name) {
  return kind_name(load_text(trace_of({kernel_event(name, 1, 1, 1, 7, category)}))->timeline.spans.kind.at(0));
}

TEST(PyTorch, DeviceEventsGoByCategoryFirstAndThenByName) {
  EXPECT_EQ(kind_of("Kernel", "_combined_routing_memset"), "compute");
  EXPECT_EQ(kind_of("kernel", "ncclDevKernel_Generic"), "communication");
  EXPECT_EQ(kind_of("kernel", "void multimem_all_reduce_kernel<float>()"), "communication");
  EXPECT_EQ(kind_of("kernel", "__amd_rocclr_copyBuffer.kd"), "memory");
  EXPECT_EQ(kind_of("Memset", "nccl"), "memory");
  EXPECT_EQ(kind_of("mtia_ccp_events", "dma_request"), "memory");
  EXPECT_EQ(kind_of("mtia_ccp_events", "pe_exe"), "compute");
  EXPECT_EQ(kind_of("mtia_ccp_events", "event_wait"), "sync");
  EXPECT_EQ(kind_of("cuda_sync", "Stream Sync"), "sync");
  EXPECT_EQ(kind_of("gpu_user_annotation", "ProfilerStep#1"), "annotation");
  EXPECT_EQ(kind_of("cuda_profiler_range", "gemm"), "other");
}

TEST(PyTorch, CutsAKernelOnlyWhenItsNextTwoBothEndBeforeIt) {
  const auto profile =
      load_text(trace_of({kernel_event("overlong", 100, 800), kernel_event("a", 140, 10), kernel_event("b", 160, 10),
                          kernel_event("overlapped", 100, 50, 1, 8), kernel_event("c", 110, 10, 1, 8),
                          kernel_event("d", 140, 10, 1, 8), kernel_event("untimed", 0, 0)}));
  EXPECT_EQ(profile->timeline.spans.duration[span_named(*profile, "overlong")], 40'000);
  EXPECT_EQ(profile->timeline.spans.duration[span_named(*profile, "overlapped")], 50'000);
  EXPECT_EQ(profile->timeline.extent, (Interval{100'000, 170'000}));
  EXPECT_EQ(codes(profile->warnings.all()), "trace.zero_timestamp:1 trace.overlong_kernel:1");
}

TEST(PyTorch, AnnotationsNestApartFromTheFramesThatTheyCross) {
  const auto profile = load_text(
      trace_of({host_event("python_function", "__enter__", 3, 4), host_event("user_annotation", "region", 5, 60),
                op_event("aten::mm", 10, 20), host_event("python_function", "__exit__", 63, 6)}));
  const Spans& spans = profile->timeline.spans;
  EXPECT_EQ(spans.parent[span_named(*profile, "aten::mm")], span_named(*profile, "region"));
  EXPECT_EQ(spans.parent[span_named(*profile, "region")], kNoSpan);
  EXPECT_EQ(spans.self_time[span_named(*profile, "region")], 40'000);
}

TEST(PyTorch, AChildThatRoundingPushesPastItsParentStaysItsChild) {
  const auto profile =
      load_text(trace_of({op_event("parent", 0, 10), op_event("child", 2, 9), op_event("crossing", 10.5, 50)}));
  const Spans& spans = profile->timeline.spans;
  EXPECT_EQ(spans.parent, (UnfilledVector<SpanId>{kNoSpan, 0, kNoSpan}));
  EXPECT_EQ(spans.self_time[0], 2'000);
}

TEST(PyTorch, BackwardIsTiedToForwardBySequenceNumberOrByFlow) {
  const auto profile = load_text(trace_of({
      op_event("aten::linear", 0, 10, R"("Sequence number": 5, "Fwd thread id": 0)"),
      op_event("aten::addmm", 2, 5, R"("Sequence number": 5, "Fwd thread id": 0)"),
      op_event("aten::relu", 20, 5),
      host_event("cpu_op", "ReluBackward0", 40, 5, "", 2),
      host_event("cpu_op", "AddmmBackward0", 50, 5, R"("Sequence number": 5, "Fwd thread id": 1)", 2),
      R"({"ph": "s", "cat": "fwdbwd", "name": "fwdbwd", "id": 5, "pid": 900, "tid": 1, "ts": 20})",
      R"({"ph": "f", "cat": "fwdbwd", "name": "fwdbwd", "id": 5, "pid": 900, "tid": 2, "ts": 40, "bp": "e"})",
  }));
  const Spans& spans = profile->timeline.spans;
  EXPECT_EQ(spans.cause[span_named(*profile, "AddmmBackward0")], span_named(*profile, "aten::addmm"));
  EXPECT_EQ(spans.cause[span_named(*profile, "ReluBackward0")], span_named(*profile, "aten::relu"));
}

TEST(PyTorch, IdsThatAScriptRewroteAsRealNumbersStillLink) {
  const auto profile = load_text(
      trace_of({op_event("aten::mm", 0, 10), kernel_event("gemm", 20, 5, 4),
                R"({"ph": "X", "cat": "cuda_runtime", "name": "launch", "pid": 900.0, "tid": 1.0, "ts": 2, "dur": 1,
           "args": {"correlation": 4.0}})"}));
  const Spans& spans = profile->timeline.spans;
  EXPECT_EQ(spans.cause[span_named(*profile, "gemm")], span_named(*profile, "launch"));
  EXPECT_EQ(spans.parent[span_named(*profile, "launch")], span_named(*profile, "aten::mm"));
}

TEST(PyTorch, CollectivesTakeTheirArgumentsFromAroundTheLaunch) {
  const auto profile = load_text(trace_of(
      {op_event("record_param_comms", 0, 10,
                R"("Collective name": "_allgather_base", "In msg nelems": 10, "Out msg nelems": 40, )"
                R"("dtype": "BFloat16", "Group size": 4, "Process Group Name": "3", "Process Group Description": )"),
       launch_event(1, 2), kernel_event("ncclDevKernel_Generic", 20, 5, 1),
       host_event("user_annotation", "gloo:all_reduce", 30, 5, R"("Input Dims": [[3, 5]], "Input type": ["float"])",
                  2)}));
  std::string text;
  for (const Collective& one : profile->collectives) {
    text += fmt::format("{} {} {} {};", profile->strings[one.operation], one.bytes.value_or(-1),
                        profile->strings[one.group], one.group_size.value_or(-1));
  }
  EXPECT_EQ(text, "allgather 80 3 4;allreduce 60  -1;");
  EXPECT_EQ(codes(profile->warnings.all()), "trace.missing_value:1");
}

TEST(PyTorch, MemoryEventsPairIntoAllocationsWithOwners) {
  const auto memory_event = [](int time, int bytes, int total) {
    return fmt::format(
        R"({{"ph": "i", "name": "[memory]", "pid": 900, "tid": 1, "ts": {}, "args": {{"Device Type": 1, )"
        R"("Device Id": 2, "Addr": 4096, "Bytes": {}, "Total Allocated": {}, "Total Reserved": 2048}}}})",
        time, bytes, total);
  };
  const auto profile =
      load_text(trace_of({memory_event(30, -512, 100), op_event("aten::empty", 0, 10), memory_event(5, 512, 612)}));
  ASSERT_EQ(profile->memory.size(), 1U);
  const MemorySpace& space = profile->memory.front();
  EXPECT_EQ(space.device, 2);
  ASSERT_EQ(space.allocations.size(), 1U);
  EXPECT_EQ(space.allocations[0].freed_at - space.allocations[0].allocated_at, 25'000);
  EXPECT_EQ(space.allocations[0].allocated_by, span_named(*profile, "aten::empty"));
  EXPECT_EQ(space.levels.at(0).allocated, 612);
}

TEST(PyTorch, TheOldAutogradProfilersDeviceRangesAreNotKernels) {
  const auto profile =
      load_text(R"([{"name": "aten::mm", "ph": "X", "ts": 1, "dur": 5, "tid": 1, "pid": "CPU functions"},
                                     {"name": "aten::mm", "ph": "X", "ts": 3, "dur": 9, "tid": 0, "pid": "CUDA functions"}])");
  EXPECT_EQ(profile->format, "pytorch");
  EXPECT_FALSE(profile->has(Facet::kDeviceWork));
  EXPECT_EQ(profile->timeline.spans_on(TrackKind::kThread).size(), 1U);
}

TEST(PyTorch, TheCorpusQuirksGiveTheirDocumentedResults) {
  REQUIRE_CORPUS();
  const auto quirk = [](const std::string& name) { return load_path(corpus("pytorch/made-quirks/" + name + ".json")); };
  EXPECT_TRUE(quirk("windows-backslashes")->strings.find(R"(lib\utils\net.py(40): forward)"));
  EXPECT_TRUE(quirk("quotes-in-names")->strings.find(R"(opts = {"mode": "fast", "n": 2}(3): build)"));
  EXPECT_TRUE(quirk("quotes-in-names")->strings.find("reg = Table(\"alpha\", \"beta\")\n(1): <module>"));
  EXPECT_EQ(codes(quirk("cut-off")->warnings.all()), "trace.truncated:1");
  EXPECT_EQ(quirk("open-array-begin-end")->timeline.counters.size(), 1U);
}

}  // namespace
}  // namespace opscope::test
