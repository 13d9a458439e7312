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

// Past some megabytes of them, the parsing threads decode the arguments.
TEST(LongTrace, KeepsArgumentsThatNeverRepeat) {
  constexpr int kEvents = 20'000;
  std::vector<std::string> events;
  for (int index = 0; index < kEvents; ++index) {
    const std::string arguments = fmt::format(
        R"("Input Dims":[[{0}]],"Input type":["t{0}"],"Module path":"m{0}","grid":[{0},1],"block":[{0},2],)"
        R"("Concrete Inputs":["v{0}"],"Call stack":"f{0}","Input Strides":[[{0},3]],"bytes":{0},"stream":"s{1}",)"
        R"("device":0,"note":"{2:400}")",
        index, 2 * index / kEvents, "");
    events.push_back(host_event("kernel", "k", 10 * index + 10, 5, arguments));
  }
  std::shared_ptr<const Profile> profile;
  with_threads(1, [&] { profile = load_text(trace_of(events), {.piece_bytes = 100'000}); });
  ASSERT_EQ(profile->timeline.spans.size(), kEvents);
  for (const SpanId id : profile->timeline.spans.all()) {
    const Details& own = profile->timeline.details_of(id);
    std::string texts = std::to_string(own.bytes.value_or(-1));
    for (const StringId text :
         {own.category, own.input_shapes, own.input_types, own.module, own.kernel.grid, own.kernel.block,
          own.input_values, own.call_stack, own.input_strides, profile->timeline.track_of(id).thread})
      texts.append(" ").append(profile->strings[text]);
    ASSERT_EQ(texts, fmt::format("{0} kernel [[{0}]] t{0} m{0} [{0},1] [{0},2] v{0} f{0} [[{0},3]] s{1}", id,
                                 2 * id / kEvents));
    ASSERT_THAT(std::string(profile->strings[own.arguments]), testing::HasSubstr(fmt::format("\"t{}\"", id)));
  }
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
