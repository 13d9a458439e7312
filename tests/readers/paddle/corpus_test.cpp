#include <fmt/core.h>

#include <map>

#include "analysis/time/stages.h"
#include "base/text.h"
#include "load/open_run.h"
#include "support/support.h"

namespace opscope::test {
namespace {

struct Tally {
  int64_t count = 0;
  Nanos total = 0;
};
using Tallies = std::map<std::string, Tally>;

// JSON's durations are 32-bit floats, which hold every nanosecond up to 16 ms.
void expect_time(Nanos actual, const Json& expected, bool exact, std::string_view what) {
  const Nanos wanted = expected.integer().value_or(0);
  EXPECT_LE(std::abs(actual - wanted), exact || wanted < 16'000'000 ? 0 : wanted >> 22) << what << " is " << actual;
}

void expect_tallies(Tallies actual, const Json& expected, bool exact) {
  EXPECT_EQ(actual.size(), expected.items.size()) << expected.key;
  for (const Json& entry : expected.items) {
    EXPECT_EQ(actual[entry.key].count, entry.items[0].integer()) << entry.key;
    expect_time(actual[entry.key].total, entry.items[1], exact, entry.key);
  }
}

void expect_spans(const Profile& profile, const Json& expected, bool exact) {
  const Timeline& timeline = profile.timeline;
  Tallies categories, kernels, owners;
  std::vector<Interval> busy;
  for (const SpanId id : timeline.spans.all()) {
    const auto add = [&](Tallies& tallies, std::string_view key) {
      Tally& tally = tallies[std::string(key)];
      tally = {tally.count + 1, tally.total + timeline.spans.duration[id]};
    };
    const std::string_view category = profile.strings[timeline.details_of(id).category];
    add(categories, category);
    if (category != "Kernel") continue;
    const SpanId op = timeline.enclosing(timeline.spans.cause[id], SpanKind::kOperator);
    add(kernels, profile.name_of(id));
    add(owners, op == kNoSpan ? "(none)" : profile.name_of(op));
    busy.push_back(timeline.spans.interval(id));
  }
  expect_tallies(categories, expected["by_category"], exact);
  expect_tallies(kernels, expected["kernels"], exact);
  expect_tallies(owners, expected["kernels_by_innermost_operator"], exact);
  expect_time(IntervalSet(busy).length(), expected["kernel_union_ns"], exact, "the union of kernels");
}

void expect_steps(const Profile& profile, const Json& expected, bool exact) {
  EXPECT_EQ(profile.timeline.steps.size(), expected.items.size());
  const HostStages stages(profile.timeline);
  for (const Step& step : profile.timeline.steps) {
    const Json& times = expected[std::to_string(step.number.value_or(-1))];
    expect_time(step.window.length(), times["ProfileStep"], exact, "a step");
    ByStage<Nanos> parts{};
    HostStages::Cursor(stages).add_times(step.window, parts);
    size_t stage = 0;
    for (const std::string_view name : {"Dataloader", "Forward", "Backward", "Optimization"}) {
      expect_time(parts[stage++], times[name], exact, name);
    }
  }
}

void expect_memory(const Profile& profile, const Json& expected) {
  std::map<std::string, int64_t> counts, wanted;
  std::optional<int64_t> peak;
  for (const MemorySpace& space : profile.memory) {
    for (const std::string prefix : {"", "Reserved"}) {
      for (const Allocation& block : prefix.empty() ? space.allocations : space.reservations) {
        if (block.allocated_at != kUnknown) ++counts[prefix + "Allocate"];
        if (block.freed_at != kUnknown) ++counts[prefix + "Free"];
      }
    }
    for (const MemoryLevel& level : space.levels) peak = std::max(peak.value_or(0), level.allocated);
  }
  for (const Json& kind : expected["memory_events"].items) wanted[kind.key] = kind.integer().value_or(0);
  EXPECT_EQ(counts, wanted);
  EXPECT_EQ(peak, expected["peak_allocated_bytes"].integer());
}

void expect_exact_figures(const std::string& folder, const std::string& answers, bool exact) {
  const Json all = read_json(corpus("paddle/expected/synthetic-" + answers + ".exact.json"));
  const Run run = open_run({corpus("paddle/synthetic-" + folder)}, {});
  ASSERT_EQ(run.entries.size(), all.items.size());
  for (const RunEntry& entry : run.entries) {
    SCOPED_TRACE(entry.file);
    const size_t name = entry.file.rfind('/') + 1;
    const Json& expected = all[entry.file.substr(name, entry.file.rfind('.') - name)];
    const auto profile = entry.load();
    if (!contains(folder, "unescaped")) {
      EXPECT_EQ(codes(profile->warnings.all()), "");
    }
    expect_spans(*profile, expected, exact);
    expect_steps(*profile, expected["host_ns_by_step"], exact);
    expect_memory(*profile, expected);
  }
}

// All that both forms record, except times.
std::vector<std::string> outline(const Profile& profile) {
  const Spans& spans = profile.timeline.spans;
  const StringPool& strings = profile.strings;
  std::vector<std::string> lines;
  for (const SpanId id : spans.all()) {
    const Details& details = profile.timeline.details_of(id);
    const bool is_forward_operator =
        spans.kind[id] == SpanKind::kOperator && !contains(profile.name_of(id), "GradNode");
    lines.push_back(fmt::format("{} {} {} {} {} {} {} {}", profile.name_of(id), strings[details.category],
                                spans.parent[id], spans.cause[id], strings[details.kernel.grid],
                                details.bytes.value_or(-1), details.kernel.shared_memory_bytes.value_or(-1),
                                is_forward_operator ? strings[details.input_shapes] : ""));
  }
  for (const MemorySpace& space : profile.memory) {
    for (const Allocation& block : space.allocations) {
      lines.push_back(fmt::format("{} {} {} {}", block.address, block.bytes, block.allocated_by, block.freed_by));
    }
    for (const MemoryLevel& level : space.levels)
      lines.push_back(fmt::format("{} {}", level.allocated, level.reserved));
  }
  return lines;
}

const std::vector<std::string> kTwins = {"tiny", "ddp", "cpu", "static-1.0.0", "long-3x"};

TEST(PaddleCorpus, GivesTheSimulationsFigures) {
  REQUIRE_CORPUS();
  for (const std::string& sample : kTwins) {
    expect_exact_figures(sample + "/json", sample, false);
    expect_exact_figures(sample + "/pb", sample, true);
  }
  for (const std::string odd : {"before-origin", "copies-only", "no-steps", "ownership", "unescaped-name"}) {
    expect_exact_figures("odd/" + odd, "odd." + odd, true);
  }
}

TEST(PaddleCorpus, TwinsAgreeSpanBySpan) {
  REQUIRE_CORPUS();
  for (const std::string& sample : kTwins) {
    const auto json = open_run({corpus("paddle/synthetic-" + sample + "/json")}, {});
    const auto protobuf = open_run({corpus("paddle/synthetic-" + sample + "/pb")}, {});
    for (size_t index = 0; index < json.entries.size(); ++index) {
      SCOPED_TRACE(json.entries[index].file);
      const auto rough = json.entries[index].load(), exact = protobuf.entries.at(index).load();
      const std::vector<std::string> a = outline(*rough), b = outline(*exact);
      ASSERT_EQ(a.size(), b.size());
      for (size_t line = 0; line < a.size(); ++line) ASSERT_EQ(a[line], b[line]) << line;
      for (const SpanId id : rough->timeline.spans.all()) {
        ASSERT_LT(std::abs(rough->timeline.spans.start[id] - exact->timeline.spans.start[id]), 1000) << id;
      }
    }
  }
}

}  // namespace
}  // namespace opscope::test
