#include "analysis/idle/idle_totals.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/common/attribution.h"
#include "analysis/common/device_time.h"

namespace opscope {
namespace {

constexpr size_t kLongestGapsKept = 200;

// The innermost range or operator that covers most of the wait, on the thread that then launched.
Value host_activity(const Profile& profile, const Gap& gap) {
  const Timeline& timeline = profile.timeline;
  const Spans& spans = timeline.spans;
  const SpanId launch = spans.cause[gap.next];
  if (launch == kNoSpan) return {};
  const Interval wait = gap.window;
  for (SpanId id = timeline.span_at(spans.track[launch], wait.start + wait.length() / 2); id != kNoSpan;
       id = spans.parent[id]) {
    const Nanos covered = std::min(wait.end, spans.end(id)) - std::max(wait.start, spans.start[id]);
    if (spans.kind[id] != SpanKind::kStep && 2 * covered >= wait.length()) return profile.name_of(id);
  }
  return {};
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
  if (profile.lacks_kernels) {
    add_reported(scope);
    return;
  }
  const std::vector<Step> steps = scope.steps_or_whole();
  const DeviceTime device = device_time(scope.timeline(), scope.device_work());
  if (device.events == 0) return;
  device_span_ = device.span;
  for (const Step& step : steps) steps_.push_back({profile.rank, profile.capture, step.number});
  StepSum outside{profile.rank, profile.capture};
  std::map<std::string_view, Sum> by_operator;
  std::vector<Gap> gaps = find_gaps(scope);
  for (const Gap& gap : gaps) {
    const Sum one{1, gap.time()};
    all_.add(one);
    for (size_t cause = 0; cause < kIdleCauseCount; ++cause)
      gaps_by_cause_[cause] += one.time.by_cause[cause] > 0 ? 1 : 0;
    const std::optional<size_t> step = step_at(steps, scope.anchor(gap.next));
    (step ? steps_[*step] : outside).sum.add(one);
    const SpanId owner = owner_of(scope.timeline(), gap.next);
    by_operator[owner == kNoSpan ? kUnlinked : profile.name_of(owner)].add(one);
  }
  if (outside.sum.gaps > 0) steps_.push_back(outside);
  for (const auto& [name, sum] : by_operator) by_operator_.emplace(name, sum);
  keep_longest(scope, std::move(gaps));
}

// Without kernels there are no gaps to judge, only the profiler's own total for each step.
void IdleTotals::add_reported(const Scope& scope) {
  const Profile& profile = scope.profile();
  for (const Step& step : scope.steps_or_whole()) {
    const std::optional<DeviceTime> reported = reported_device_time(profile, step.number);
    if (!reported) continue;
    Sum sum;
    sum.time[IdleCause::kNoLaunch] = reported->idle;
    all_.add(sum);
    device_span_ += reported->span;
    steps_.push_back({profile.rank, profile.capture, step.number, sum});
  }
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
    const std::optional<size_t> step = step_at(scope.steps(), scope.anchor(gap.next));
    const SpanId owner = owner_of(scope.timeline(), gap.next);
    longest_.push_back(
        {gap.window.length(),
         {profile.rank, profile.capture, gap.device, step ? scope.steps()[*step].number : std::nullopt,
          gap.window.start - scope.timeline().extent.start, gap.window.length(), cause_name(gap.time().main_cause()),
          host_activity(profile, gap), owner == kNoSpan ? Value() : Value(profile.name_of(owner)),
          profile.name_of(gap.next), cause_label(gap.time().main_cause())}});
  }
}

void IdleTotals::merge(const IdleTotals& other) {
  all_.add(other.all_);
  device_span_ += other.device_span_;
  for (size_t cause = 0; cause < kIdleCauseCount; ++cause) gaps_by_cause_[cause] += other.gaps_by_cause_[cause];
  steps_.insert(steps_.end(), other.steps_.begin(), other.steps_.end());
  for (const auto& [name, sum] : other.by_operator_) by_operator_[name].add(sum);
  longest_.insert(longest_.end(), other.longest_.begin(), other.longest_.end());
  std::ranges::stable_sort(longest_, std::greater<>(), &LongGap::length);
  longest_.resize(std::min(longest_.size(), kLongestGapsKept));
}

Table IdleTotals::causes_table() const {
  static constexpr std::array<std::string_view, kIdleCauseCount> kMeanings = {
      "the next work had not been launched yet",
      "the host was waiting for a batch",
      "the host had waited for the device, and fell behind",
      "from the start of the launch to the start of the work",
      "the next work was queued, and started within 30 µs",
      "the next work was queued, but waited for something else",
      "the launch of the next work is not in the profile"};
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
                   gaps_by_cause_[index], kMeanings[index]});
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
                          {"step", Unit::kId, "Step"},
                          {"idle_ns", Unit::kNanos, "Idle", kAdditive}},
              .note = "A gap counts towards the step that launched the work after it.",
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
                          {"time_ns", Unit::kNanos, "Length"},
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
