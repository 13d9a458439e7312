#include "views/time/idle_totals.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/scope/attribution.h"
#include "analysis/time/host_activity.h"

namespace opscope {
namespace {

constexpr size_t kLongestGapsKept = 200;

Value name_or_null(const Profile& profile, SpanId span) {
  return span == kNoSpan ? Value() : Value(profile.name_of(span));
}

// A column for each cause. Text leaves out those that do not occur.
void add_cause_columns(Table& table, const IdleTime& total, unsigned traits) {
  for (size_t index = 0; index < kIdleCauseCount; ++index) {
    const auto cause = static_cast<IdleCause>(index);
    table.columns.push_back({fmt::format("{}_ns", cause_name(cause)), Unit::kNanos, std::string(cause_label(cause)),
                             kAdditive | (total[cause] > 0 ? traits : kDetail)});
  }
}

Row with_causes(Row row, const IdleTime& time) {
  row.insert(row.end(), time.by_cause.begin(), time.by_cause.end());
  return row;
}

}  // namespace

IdleTotals::IdleTotals(const Scope& scope) {
  const Profile& profile = scope.profile();
  const std::vector<TimedStep>& steps = scope.steps_or_whole();
  const std::shared_ptr<const Ledger> ledger = scope.ledger(steps);
  if (ledger->devices.empty() || ledger->is_of_host()) return;
  std::vector<Gap> gaps;
  for (const TimedStep& step : steps) {
    StepSum& row = steps_.emplace_back(StepSum{profile.rank, profile.capture, step.number});
    const IntervalSet time = scope.time_of({step});
    gaps.clear();
    for (const DeviceLedger& device : ledger->devices) {
      step_time_ += time.length();
      const size_t first = gaps.size();
      device.for_each(time, [&](const LedgerEntry& entry) {
        if (entry.use != Use::kIdle) return;
        if (gaps.size() == first || gaps.back().window.end != entry.window.start || gaps.back().next != entry.span)
          gaps.push_back({*device.device, step.number, entry.window, entry.span});
        gaps.back().window.end = entry.window.end;
        gaps.back().time[entry.cause] += entry.window.length();
        row.sum.time[entry.cause] += entry.window.length();
      });
    }
    all_.time += row.sum.time;
    // Without kernels there are no gaps, only the profiler's own total.
    if (!profile.lacks_kernels) add_gaps(scope, gaps);
  }
}

void IdleTotals::add_gaps(const Scope& scope, std::span<const Gap> gaps) {
  all_.gaps += std::ssize(gaps);
  std::map<std::string_view, Sum> by_operator;
  std::vector<Gap> long_gaps;
  for (const Gap& gap : gaps) {
    for (size_t cause = 0; cause < kIdleCauseCount; ++cause)
      gaps_by_cause_[cause] += gap.time.by_cause[cause] > 0 ? 1 : 0;
    const SpanId owner = gap.next == kNoSpan ? kNoSpan : owner_of(scope.timeline(), gap.next);
    by_operator[gap.next == kNoSpan ? "(no further work)"
                : owner == kNoSpan  ? kUnlinked
                                    : scope.profile().name_of(owner)]
        .add({1, gap.time});
    if (longest_.size() < kLongestGapsKept || gap.window.length() > longest_.back().length) long_gaps.push_back(gap);
  }
  for (const auto& [name, sum] : by_operator) by_operator_[std::string(name)].add(sum);
  if (!long_gaps.empty()) keep_longest(scope, std::move(long_gaps));
}

void IdleTotals::keep_longest(const Scope& scope, std::vector<Gap> gaps) {
  const Profile& profile = scope.profile();
  const auto last = gaps.begin() + static_cast<ptrdiff_t>(std::min(gaps.size(), kLongestGapsKept));
  std::partial_sort(gaps.begin(), last, gaps.end(), [](const Gap& a, const Gap& b) {
    return std::tuple(b.window.length(), a.window.start, a.device) <
           std::tuple(a.window.length(), b.window.start, b.device);
  });
  gaps.erase(last, gaps.end());
  for (const Gap& gap : gaps) {
    const SpanId launch = gap.next == kNoSpan ? kNoSpan : scope.spans().cause[gap.next];
    const SpanId activity =
        launch == kNoSpan ? kNoSpan : activity_during(scope.timeline(), scope.spans().track[launch], gap.window);
    longest_.push_back(
        {gap.window.length(),
         {profile.rank, profile.capture, gap.device, gap.step, gap.window.start - scope.timeline().extent.start,
          gap.window.length(), cause_name(gap.time.main_cause()), name_or_null(profile, activity),
          name_or_null(profile, launch == kNoSpan ? kNoSpan : owner_of(scope.timeline(), gap.next)),
          name_or_null(profile, gap.next), cause_label(gap.time.main_cause())}});
  }
  trim_longest();
}

void IdleTotals::trim_longest() {
  std::ranges::stable_sort(longest_, std::greater<>(), &LongGap::length);
  longest_.resize(std::min(longest_.size(), kLongestGapsKept));
}

void IdleTotals::merge(const IdleTotals& other) {
  all_.add(other.all_);
  step_time_ += other.step_time_;
  for (size_t cause = 0; cause < kIdleCauseCount; ++cause) gaps_by_cause_[cause] += other.gaps_by_cause_[cause];
  steps_.insert(steps_.end(), other.steps_.begin(), other.steps_.end());
  for (const auto& [name, sum] : other.by_operator_) by_operator_[name].add(sum);
  longest_.insert(longest_.end(), other.longest_.begin(), other.longest_.end());
  trim_longest();
}

Table IdleTotals::causes_table() const {
  Table table{.name = "idle",
              .title = "Idle time by cause",
              .columns = {{"cause", Unit::kText, "Id", kDetail},
                          {"name", Unit::kText, "Cause"},
                          {"time_ns", Unit::kNanos, "Time", kAdditive},
                          {"share", Unit::kPercent, "Share", kAdditive},
                          {"gaps", Unit::kCount, "Gaps"},
                          {"meaning", Unit::kText, "Meaning", kOptional}}};
  for (size_t index = 0; index < kIdleCauseCount && !steps_.empty(); ++index) {
    const auto cause = static_cast<IdleCause>(index);
    table.add_row({cause_name(cause), cause_label(cause), time()[cause], percent_of(time()[cause], time().total()),
                   gaps_by_cause_[index], kIdleCauses[index].meaning});
  }
  table.sort({descending("time_ns")});
  return table;
}

Table IdleTotals::steps_table() const {
  const bool captures = std::ranges::any_of(steps_, [](const StepSum& step) { return step.capture > 0; });
  Table table{.name = "idle_steps",
              .title = "Idle time by step",
              .columns = {{"rank", Unit::kId, "Rank"},
                          {"capture", Unit::kId, "Capture", captures ? 0U : kDetail},
                          {"step", Unit::kId, "Step", kTimelineStep},
                          {"idle_ns", Unit::kNanos, "Idle", kAdditive}},

              .text_rows = 12};
  add_cause_columns(table, time(), kOptional);
  for (const StepSum& step : steps_) {
    table.add_row(with_causes({step.rank, step.capture, step.step, step.sum.time.total()}, step.sum.time));
  }
  return table;
}

Table IdleTotals::operators_table() const {
  Table table{.name = "idle_ops",
              .title = "Idle time by the operator that ended it",
              .columns = {{"name", Unit::kSymbol, "Operator", kSpanName},
                          {"gaps", Unit::kCount, "Gaps", kAdditive},
                          {"idle_ns", Unit::kNanos, "Idle", kAdditive},
                          {"share", Unit::kPercent, "Share", kAdditive},
                          {"cause", Unit::kText, "Cause id", kDetail}},
              .text_rows = 8};
  add_cause_columns(table, time(), kDetail);
  table.columns.push_back({"cause_name", Unit::kText, "Main cause"});
  for (const auto& [name, sum] : by_operator_) {
    const IdleCause cause = sum.time.main_cause();
    Row row = with_causes(
        {name, sum.gaps, sum.time.total(), percent_of(sum.time.total(), time().total()), cause_name(cause)}, sum.time);
    row.emplace_back(cause_label(cause));
    table.add_row(std::move(row));
  }
  table.sort({descending("idle_ns"), ascending("name")});
  return table;
}

Table IdleTotals::gaps_table() const {
  Table table{.name = "idle_gaps",
              .title = "Longest gaps",
              .columns = {{"rank", Unit::kId, "Rank"},
                          {"capture", Unit::kId, "Capture", kDetail},
                          {"device", Unit::kId, "Device", kDetail},
                          {"step", Unit::kId, "Step"},
                          {"start_ns", Unit::kNanos, "Start", kOptional},
                          {"time_ns", Unit::kNanos, "Length", kStretch},
                          {"cause", Unit::kText, "Cause id", kDetail},
                          {"host_activity", Unit::kSymbol, "The host was in"},
                          {"next_op", Unit::kSymbol, "Next operator", kOptional},
                          {"next_kernel", Unit::kSymbol, "Next kernel", kDetail},
                          {"cause_name", Unit::kText, "Main cause"}},
              .text_rows = 8};
  for (const LongGap& gap : longest_) table.add_row(gap.row);
  return table;
}

}  // namespace opscope
