#include "analysis/compare/changes.h"

#include <algorithm>
#include <cmath>

namespace opscope {
namespace {

// Calls per step that differ by less are taken as equal, since runs of different lengths round differently.
constexpr double kSameCalls = 0.005;

std::optional<double> spread_of(const StepSum& before, const Side& base, const StepSum& after, const Side& now) {
  if (base.steps == base.profiles && now.steps == now.profiles) return std::nullopt;
  const auto variance = [](const StepSum& sum, const Side& side) {
    return sum.squares / static_cast<double>(std::max<int64_t>(side.steps - side.profiles, 1));
  };
  return std::sqrt(variance(before, base) + variance(after, now));
}

void sort_by_size(std::vector<PartChange>& changes) {
  std::ranges::stable_sort(changes, std::greater<>(),
                           [](const PartChange& change) { return std::abs(change.delta()); });
}

std::string_view verdict_of(const PartChange& change) {
  if (!change.base) return "added";
  if (!change.now) return "removed";
  const double more_calls = change.new_calls - change.base_calls;
  if (std::abs(more_calls) > kSameCalls * std::max(change.base_calls, change.new_calls)) {
    return more_calls > 0 ? "more calls" : "fewer calls";
  }
  return change.delta() > 0 ? "slower" : change.delta() < 0 ? "faster" : "same";
}

}  // namespace

std::optional<bool> PartChange::within_noise() const {
  return spread ? std::optional(std::abs(static_cast<double>(delta())) <= *spread) : std::nullopt;
}

PartChange step_time_change(const Side& base, const Side& now) {
  return {.name = "step_time",
          .base = rounded_mean(base.total_step_time, base.steps),
          .now = rounded_mean(now.total_step_time, now.steps),
          .spread = spread_of(base.step_time, base, now.step_time, now)};
}

std::vector<PartChange> changes_of(const Side& base, const Side& now, Sums Side::*sums) {
  std::map<std::string, std::pair<std::optional<StepSum>, std::optional<StepSum>>> pairs;
  for (const auto& [name, sum] : base.*sums) pairs[name].first = sum;
  for (const auto& [name, sum] : now.*sums) pairs[name].second = sum;
  const auto per_step = [](const std::optional<StepSum>& sum, const Side& side) -> std::optional<Nanos> {
    return sum ? std::optional(std::llround(sum->total / static_cast<double>(side.steps))) : std::nullopt;
  };
  const bool is_by_step = sums == &Side::by_device || sums == &Side::by_host;
  std::vector<PartChange> changes;
  for (const auto& [name, pair] : pairs) {
    const StepSum before = pair.first.value_or(StepSum()), after = pair.second.value_or(StepSum());
    changes.push_back({name, per_step(pair.first, base), per_step(pair.second, now),
                       before.calls / static_cast<double>(base.steps), after.calls / static_cast<double>(now.steps),
                       is_by_step ? spread_of(before, base, after, now) : std::nullopt});
  }
  sort_by_size(changes);
  return changes;
}

std::vector<PartChange> step_changes(const Side& base, const Side& now) {
  const bool by_device = base.has_device_work && now.has_device_work;
  const bool by_kind = !base.by_kind.empty() && !now.by_kind.empty();
  std::vector<PartChange> changes = changes_of(base, now,
                                               by_device ? &Side::by_device
                                               : by_kind ? &Side::by_kind
                                                         : &Side::by_host);
  const PartChange whole = step_time_change(base, now);
  Nanos base_rest = whole.base.value_or(0), new_rest = whole.now.value_or(0);
  for (const PartChange& change : changes) {
    base_rest -= change.base.value_or(0);
    new_rest -= change.now.value_or(0);
  }
  changes.push_back({"unexplained", base_rest, new_rest});
  sort_by_size(changes);
  return changes;
}

Table changes_table(std::string name, std::string title, Column first_column, const std::vector<PartChange>& changes) {
  const bool has_noise = std::ranges::any_of(changes, [](const PartChange& one) { return one.spread.has_value(); });
  Table table{.name = std::move(name),
              .title = std::move(title),
              .columns = {std::move(first_column),
                          {"base_ns", Unit::kNanos, "Base", kAdditive},
                          {"new_ns", Unit::kNanos, "New", kAdditive},
                          {"delta_ns", Unit::kNanos, "Change", kAdditive},
                          {"verdict", Unit::kText, "Verdict"},
                          {"within_noise", Unit::kBoolean, "Within noise", has_noise ? 0U : kDetail},
                          {"spread_ns", Unit::kNanos, "Spread", kDetail},
                          {"base_calls", Unit::kNumber, "Base calls", kDetail},
                          {"new_calls", Unit::kNumber, "New calls", kDetail}},
              .text_rows = 0};
  for (const PartChange& one : changes) {
    const bool called = one.base_calls + one.new_calls > 0;
    table.add_row({one.name, one.base.value_or(0), one.now.value_or(0), one.delta(), verdict_of(one),
                   one.within_noise(), one.spread ? Value(std::llround(*one.spread)) : Value(),
                   called ? Value(one.base_calls) : Value(), called ? Value(one.new_calls) : Value()});
  }
  return table;
}

}  // namespace opscope
