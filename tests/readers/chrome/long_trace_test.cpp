#include <fmt/core.h>

#include "base/parallel.h"
#include "support/support.h"

// Long tracks are sorted, nested and marked in parts, on several cores.

namespace opscope::test {
namespace {

constexpr int kCalls = 70'000;

// Synthetic. Each call of 10 us holds an operator of 6, which holds a launch. Inner spans come first, as they end
// first.
std::string long_trace() {
  std::vector<std::string> events;
  for (int call = 0; call < kCalls; ++call) {
    const int start = 10 * call + 10;
    events.insert(events.end(),
                  {launch_event(call, start + 3), op_event(call % 3 == 0 ? "aten::mm" : "inner", start + 2, 6),
                   op_event("outer", start, 10), kernel_event("k", start + 5, 2, call)});
  }
  return trace_of(events);
}

TEST(LongTrace, NestsLinksAndMarksEachCallAlike) {
  std::shared_ptr<const Profile> profile;
  with_threads(4, [&] { profile = load_text(long_trace()); });
  const Spans& spans = profile->timeline.spans;
  ASSERT_EQ(spans.size(), 4 * kCalls);
  int wrong = 0;
  for (SpanId call = 0; call < kCalls; ++call) {
    const SpanId outer = 3 * call, kernel = 3 * kCalls + call;
    wrong += spans.start[outer] != 10'000 * (call + 1) || spans.parent[outer] != kNoSpan ||
             spans.self_time[outer] != 4000 || spans.parent[outer + 1] != outer || spans.self_time[outer + 1] != 5000 ||
             spans.depth[outer + 2] != 2 || spans.cause[kernel] != outer + 2 ||
             profile->class_of(kernel).family != (call % 3 == 0 ? Family::kMatmul : Family::kOther);
  }
  EXPECT_EQ(wrong, 0);
  EXPECT_EQ(profile->timeline.tracks.front().rows, 3);
  EXPECT_EQ(profile->timeline.stage_marks.size(), kCalls);
}

TEST(LongTrace, AddsUpItsOperators) {
  const TempFolder folder;
  const Json ops = run_json({"ops", folder.write("trace", long_trace())});
  // A third of the calls, rounded up, are aten::mm.
  EXPECT_EQ(cells(ops, "ops", {"name", "calls", "host_time_ns", "self_host_time_ns", "device_time_ns"}),
            "inner,46666,279996000,233330000,93332000\naten::mm,23334,140004000,116670000,46668000\n"
            "outer,70000,700000000,280000000,140000000\n");
}

}  // namespace
}  // namespace opscope::test
