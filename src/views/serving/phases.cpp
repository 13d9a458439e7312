#include "views/serving/phases.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <numeric>

#include "base/median.h"
#include "views/common/table_edits.h"

namespace opscope {
namespace {

struct PhaseSum {
  std::vector<Nanos> times;  // Ascending.
  std::optional<int64_t> tokens = 0;
  int64_t requests = 0;
  int64_t graphed = 0;
  std::optional<int64_t> padding;
  LedgerTimes ledger;
  FamilyTimes families{};

  Nanos time() const { return std::accumulate(times.begin(), times.end(), Nanos{0}); }
  // By the nearest rank.
  Nanos percentile(double share) const { return times[static_cast<size_t>(std::ceil(share * times.size())) - 1]; }
  Nanos median() const { return (times[(times.size() - 1) / 2] + times[times.size() / 2]) / 2; }
};

std::map<ServingPhase, PhaseSum> phase_sums(const std::vector<EngineStep>& steps) {
  std::map<ServingPhase, PhaseSum> sums;
  for (const EngineStep& step : steps) {
    const ServerBatch& batch = step.batch;
    PhaseSum& sum = sums[batch.phase];
    sum.times.push_back(step.time());
    sum.tokens = sum.tokens && batch.tokens ? std::optional(*sum.tokens + *batch.tokens) : std::nullopt;
    sum.requests += batch.requests;
    sum.graphed += step.replays_graph ? 1 : 0;
    if (batch.padded_to && batch.tokens) sum.padding = sum.padding.value_or(0) + *batch.padded_to - *batch.tokens;
    sum.ledger += step.times;
    for (size_t family = 0; family < kFamilyCount; ++family) sum.families[family] += step.families[family];
  }
  for (auto& phase : sums) std::ranges::sort(phase.second.times);
  return sums;
}

std::optional<Fact> gaps_fact(const std::vector<EngineStep>& steps, TimeText time_text) {
  std::vector<Nanos> on_host, idle;
  for (const EngineStep& step : steps) {
    if (!step.gap) continue;
    on_host.push_back(*step.host_gap);
    idle.push_back(*step.gap - step.work_in_gap);
  }
  if (on_host.empty()) return std::nullopt;
  return Fact{"Between steps", fmt::format("the host spends a median of {} on scheduling and sampling, and the device "
                                           "waits for {} of it",
                                           time_text(lower_median(on_host)), time_text(lower_median(idle)))};
}

}  // namespace

Table phases_table(const std::vector<EngineStep>& steps) {
  Table table{.name = "phases",
              .title = "Engine steps by phase",
              .columns = {{"phase", Unit::kText, "Phase"},
                          {"steps", Unit::kCount, "Steps", kAdditive},
                          {"tokens", Unit::kCount, "Tokens", kAdditive},
                          {"time_ns", Unit::kNanos, "Time", kAdditive},
                          {"median_ns", Unit::kNanos, "Median"},
                          {"p90_ns", Unit::kNanos, "p90", kDetail},
                          {"p99_ns", Unit::kNanos, "p99"},
                          {"max_ns", Unit::kNanos, "Longest", kDetail},
                          {"time_per_token_ns", Unit::kNanos, "A token"},
                          {"tokens_per_second", Unit::kNumber, "Tokens/s"},
                          {"mean_requests", Unit::kNumber, "Requests", kDetail},
                          {"compute_ns", Unit::kNanos, "Compute", kAdditive | kOptional},
                          {"exposed_comm_ns", Unit::kNanos, "Exposed comm", kAdditive | kOptional},
                          {"exposed_memory_ns", Unit::kNanos, "Exposed copies", kAdditive | kDetail},
                          {"idle_ns", Unit::kNanos, "Idle", kAdditive | kOptional},
                          {"graph_steps", Unit::kCount, "With graphs", kAdditive | kDetail},
                          {"padding_tokens", Unit::kCount, "Padding", kAdditive | kOptional}},
              .note = "These are the engine's steps. A trace does not hold a request's time in the queue."};
  for (const auto& [phase, sum] : phase_sums(steps)) {
    const bool has_rate = sum.tokens > 0 && sum.time() > 0;
    table.add_row({phase_name(phase), sum.times.size(), sum.tokens, sum.time(), sum.median(), sum.percentile(0.9),
                   sum.percentile(0.99), sum.times.back(),
                   has_rate ? Value(rounded_mean(sum.time(), *sum.tokens)) : Value(),
                   has_rate ? Value(1e9 * *sum.tokens / sum.time()) : Value(), 1.0 * sum.requests / sum.times.size(),
                   sum.ledger.compute, sum.ledger.exposed_comm, sum.ledger.exposed_memory, sum.ledger.idle.total(),
                   sum.graphed, sum.padding});
  }
  hide_idle_columns(table);
  return table;
}

Table phase_families_table(const std::vector<EngineStep>& steps) {
  Table table{.name = "phase_families",
              .title = "Device work by family",
              .columns = {{"phase", Unit::kText, "Phase"},
                          {"family", Unit::kText, "Family"},
                          {"step_time_ns", Unit::kNanos, "A step"},
                          {"share", Unit::kPercent, "Share"},
                          {"time_ns", Unit::kNanos, "Time", kAdditive}}};
  for (const auto& [phase, sum] : phase_sums(steps)) {
    const double total = std::accumulate(sum.families.begin(), sum.families.end(), 0.0);
    for (size_t family = 0; family < kFamilyCount; ++family) {
      const Nanos time = sum.families[family];
      if (time > 0)
        table.add_row({phase_name(phase), family_name(static_cast<Family>(family)),
                       rounded_mean(time, std::ssize(sum.times)), percent_of(time, total), time});
    }
  }
  table.sort({ascending("phase"), descending("time_ns")});
  return table;
}

std::vector<Fact> phase_facts(const std::vector<EngineStep>& steps, TimeText time_text) {
  std::vector<Fact> facts;
  for (const auto& [phase, sum] : phase_sums(steps)) {
    const auto count = std::ssize(sum.times);
    std::string text =
        fmt::format("{} of {}{}", counted(count, "engine step"), count > 1 ? "a median " : "", time_text(sum.median()));
    if (count > 1) text += fmt::format(" (p99 {})", time_text(sum.percentile(0.99)));
    if (sum.tokens > 0 && sum.time() > 0)
      text += fmt::format(", {}: {} a second", counted(*sum.tokens, "token"),
                          grouped_digits(std::llround(1e9 * *sum.tokens / sum.time())));
    if (sum.padding > 0)
      text += fmt::format(", and {} more as padding", human_percent(100.0 * *sum.padding / sum.tokens.value_or(1)));
    facts.push_back({std::array{"Prefill", "Decode", "Mixed"}.at(static_cast<size_t>(phase)), text});
  }
  if (std::optional<Fact> gaps = gaps_fact(steps, time_text)) facts.push_back(std::move(*gaps));
  if (const std::vector<Nanos> stalls = decode_stalls(steps); !stalls.empty()) {
    facts.push_back({"Decode stalls",
                     fmt::format("{} behind prefill: {} in all, the longest {}", grouped_digits(std::ssize(stalls)),
                                 time_text(std::accumulate(stalls.begin(), stalls.end(), 0.0)),
                                 time_text(std::ranges::max(stalls)))});
  }
  return facts;
}

BatchSize batch_size_of(const EngineStep& step) {
  const ServerBatch& batch = step.batch;
  const auto size = static_cast<uint64_t>(batch.phase == ServingPhase::kDecode ? batch.requests
                                                                               : batch.tokens.value_or(batch.requests));
  const int dropped = std::max(static_cast<int>(std::bit_width(size)) - 4, 0);
  return {batch.phase, static_cast<int64_t>(size >> dropped << dropped)};
}

}  // namespace opscope
