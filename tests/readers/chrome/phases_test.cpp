#include "readers/chrome/fingerprint.h"
#include "support/support.h"

namespace opscope::test {
namespace {

TEST(Phases, BeginsAndEndsPairAsAStackInOrderOfTime) {
  const auto profile = load_text(R"([
    {"ph": "E", "pid": 1, "tid": 1, "ts": 20, "args": {"result": 2}},
    {"ph": "B", "name": "outer", "pid": "1", "tid": "1", "ts": "10.5", "args": {"input": 1}},
    {"ph": "B", "name": "inner", "pid": 1, "tid": 1, "ts": 12},
    {"ph": "E", "pid": 1, "tid": 1, "ts": 15.25},
    {"ph": "E", "pid": 1, "tid": 2, "ts": 1},
    {"ph": "B", "name": "endless", "pid": 1, "tid": 2, "ts": 16}])");
  EXPECT_EQ(profile->format, "chrome");
  EXPECT_EQ(span_lines(*profile), "1 outer 10500+9500\n1 inner 12000+3250\n2 endless 16000+4000\n");
  EXPECT_EQ(profile->timeline.spans.self_time[0], 9'500 - 3'250);
  EXPECT_EQ(profile->strings[profile->timeline.details_of(0).arguments], R"({"result":2,"input":1})");
  EXPECT_EQ(codes(profile->warnings.all()), "trace.unmatched_end:1 trace.unfinished_span:1");
}

TEST(Phases, SpansOnAnotherClockAreLeftOut) {
  constexpr double kNow = 1.7e15;
  for (const double stray : {0.0, -4e15, 4e15}) {
    const auto profile =
        load_text(trace_of({step_event(1, kNow, 100), op_event("aten::mm", kNow + 10, 20), launch_event(1, kNow + 12),
                            kernel_event("gemm", kNow + 20, 5, 1), launch_event(2, kNow + 14),
                            kernel_event("lost", stray, 5, 2, 8), launch_event(3, stray),
                            kernel_event("kept", kNow + 30, 5, 3), step_event(1, stray, 9), step_event(2, stray, 9)}));
    const Timeline& timeline = profile->timeline;
    EXPECT_EQ(codes(profile->warnings.all()), "trace.stray_time:4");
    EXPECT_EQ(timeline.spans.size(), 6);
    EXPECT_EQ(timeline.extent.length(), 100'000);
    ASSERT_EQ(timeline.steps.size(), 1);
    EXPECT_EQ(timeline.steps[0].window.length(), 100'000);
    EXPECT_EQ(timeline.spans.start[timeline.spans.cause[span_named(*profile, "gemm")]] - timeline.extent.start, 12'000);
    EXPECT_EQ(timeline.spans.cause[span_named(*profile, "kept")], kNoSpan);
  }
}

TEST(Phases, AsyncRangesPairByIdAndMayOverlap) {
  const auto profile = load_text(R"([
    {"ph": "b", "cat": "net", "name": "get", "id": "0xa", "pid": 1, "tid": 1, "ts": 0},
    {"ph": "b", "cat": "net", "name": "get", "id": "0xb", "pid": 1, "tid": 1, "ts": 1},
    {"ph": "e", "cat": "net", "name": "get", "id": "0xa", "pid": 1, "tid": 2, "ts": 5},
    {"ph": "e", "cat": "net", "name": "get", "id": "0xb", "pid": 1, "tid": 2, "ts": 9}])");
  EXPECT_EQ(span_lines(*profile), "net get 0+5000\nnet get 1000+8000\n");
  EXPECT_EQ(profile->timeline.spans.depth, (UnfilledVector<uint16_t>{0, 1}));
}

TEST(Phases, FlowsJoinTheSpansAtTheirEnds) {
  const auto profile = load_text(R"([
    {"ph": "X", "name": "send", "pid": 1, "tid": 1, "ts": 0, "dur": 5},
    {"ph": "X", "name": "relay", "pid": 1, "tid": 2, "ts": 10, "dur": 5},
    {"ph": "X", "name": "receive", "pid": 1, "tid": 3, "ts": 20, "dur": 5},
    {"ph": "f", "cat": "c", "id": 7, "pid": 1, "tid": 3, "ts": 18},
    {"ph": "t", "cat": "c", "id": 7, "pid": 1, "tid": 2, "ts": 11},
    {"ph": "s", "cat": "c", "id": 7, "pid": 1, "tid": 1, "ts": 1},
    {"ph": "s", "cat": "other", "id": 7, "pid": 1, "tid": 3, "ts": 21}])");
  std::string arrows;
  for (const Flow flow : profile->timeline.flows) {
    arrows += fmt::format("{}>{} ", profile->name_of(flow.from), profile->name_of(flow.to));
  }
  EXPECT_EQ(arrows, "send>relay relay>receive ");
}

TEST(Phases, CountersInstantsAndNames) {
  const auto profile = load_text(R"({"traceEvents": [
    {"args": {"Total Allocated": "4", "free": 1.5}, "name": "heap", "pid": 1, "ts": 9, "ph": "C"},
    {"ph": "C", "name": "heap", "pid": 1, "ts": 3, "args": {"Total Allocated": 2}},
    {"ph": "i", "name": "tick", "pid": 1, "tid": 2, "ts": 4},
    {"ph": "M", "name": "thread_name", "pid": 1, "tid": 2, "args": {"name": "worker"}},
    {"ph": "M", "name": "process_name", "pid": 1, "args": {"name": "server"}}, {}]})");
  const Timeline& timeline = profile->timeline;
  ASSERT_EQ(timeline.counters.size(), 2U);
  EXPECT_EQ(profile->strings[timeline.counters[0].name], "heap Total Allocated");
  EXPECT_EQ(timeline.counters[0].time, (std::vector<Nanos>{3'000, 9'000}));
  EXPECT_EQ(timeline.counters[0].value, (std::vector<double>{2, 4}));
  EXPECT_EQ(span_lines(*profile), "2 tick 4000+0\n");
  EXPECT_EQ(profile->strings[timeline.tracks[0].name], "worker");
  EXPECT_EQ(profile->strings[timeline.tracks[0].process_name], "server");
  EXPECT_EQ(codes(profile->warnings.all()), "");
}

TEST(Phases, ABadRecordIsCountedWithItsPositionAndCostsNoOther) {
  const std::string broken = R"({"ph": "X", name": "lost", "pid": 1, "tid": 1, "ts": 2, "dur": 1, "args": {"a": 1}})";
  const std::string text =
      trace_of({op_event("first", 0, 1), broken, "17", op_event("negative", 3, -1),
                R"({"ph": "X", "name": "timeless", "ts": null, "dur": 1})", op_event("last", 5, 1), broken},
               R"("INFO": ["said "hi" twice"], "distributedInfo": {"rank": 2},)");
  const auto profile = load_text(text);
  EXPECT_EQ(span_lines(*profile), "1 first 0+1000\n1 last 5000+1000\n");
  EXPECT_EQ(profile->rank, 2);
  EXPECT_EQ(codes(profile->warnings.all()),
            "trace.unescaped_quote:1 trace.bad_record:2 trace.negative_duration:1 trace.missing_time:1");
  EXPECT_EQ(profile->warnings.all()[1].offset, static_cast<int64_t>(text.find(broken)));
}

TEST(Phases, ATraceWithoutEventsOrWithASecondBehindItSaysSo) {
  EXPECT_EQ(codes(load_text(trace_of({}))->warnings.all()), "trace.empty:1");
  const std::string one = trace_of({op_event("a", 0, 1)});
  EXPECT_EQ(codes(load_text(one + one)->warnings.all()), "trace.trailing_text:1");
}

}  // namespace
}  // namespace opscope::test
