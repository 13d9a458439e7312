#include "analysis/advice/inspection.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/adaptive_sort.h"
#include "base/parallel.h"
#include "base/units.h"

namespace opscope {
namespace {

// Enough for several steps of most models, and a few percent of what reading a gigabyte costs.
constexpr size_t kSampledSpans = 100'000;

Nanos total_length(const std::vector<Step>& steps) {
  Nanos total = 0;
  for (const Step& step : steps) total += step.window.length();
  return total;
}

std::optional<Scope> sample_of(const Scope& scope, Selection selection) {
  if (scope.spans().size() <= 2 * kSampledSpans) return std::nullopt;
  if (!scope.steps().empty()) {
    const std::vector<Step> steps = sample_steps(scope, kSampledSpans);
    if (steps.size() == scope.steps().size()) return std::nullopt;
    selection.steps.clear();
    for (const Step& step : steps) selection.steps.push_back(step.number.value_or(0));
    return Scope(scope.profile(), selection);
  }
  if (selection.range) return std::nullopt;
  const Nanos whole = scope.timeline().extent.length();
  const Nanos part = whole / static_cast<Nanos>(scope.spans().size() / kSampledSpans);
  selection.range = {(whole - part) / 2, (whole + part) / 2};
  return Scope(scope.profile(), selection);
}

}  // namespace

Inspection::Inspection(const Scope& selected, const Selection& selection, Depth depth)
    : selected_(selected), sample_(depth == Depth::kSample ? sample_of(selected, selection) : std::nullopt) {
  const std::vector<Step> steps = scope().steps_or_whole();
  if (!scope().steps().empty()) {
    step_count_ = static_cast<double>(steps.size());
  } else if (is_sample() && total_length(steps) > 0) {
    step_count_ = static_cast<double>(total_length(steps)) / total_length(selected.steps_or_whole());
  }
  step_time_ = per_step(total_length(steps));
  const std::array<std::function<void()>, 4> parts = {
      [&] { replay_.emplace(scope()); },
      [&] { gaps_ = find_gaps(scope()); },
      [&] { list_device_work(); },
      [&] { list_host_spans(); },
  };
  parallel_for(parts.size(), [&](size_t part) { parts[part](); });
}

void Inspection::list_device_work() {
  device_work_ = scope().device_work();
  adaptive_sort(device_work_.begin(), device_work_.end(),
                [&](SpanId a, SpanId b) { return std::pair(spans().start[a], a) < std::pair(spans().start[b], b); });
  absl::flat_hash_map<std::pair<StringId, DetailsId>, size_t> places;
  for (const SpanId id : device_work_) {
    if (spans().kind[id] != SpanKind::kCompute) continue;
    const auto [place, is_new] = places.try_emplace({spans().name[id], spans().details[id]}, kernel_groups_.size());
    if (is_new) kernel_groups_.push_back({profile().name_of(id), &timeline().details_of(id)});
    kernel_groups_[place->second].calls.push_back(id);
    kernel_groups_[place->second].time += spans().duration[id];
  }
  std::ranges::stable_sort(kernel_groups_, std::greater<>(), &KernelGroup::time);
}

void Inspection::list_host_spans() {
  const std::vector<Interval> windows =
      scope().windows() ? scope().windows()->intervals() : std::vector<Interval>{{-kLatestTime, kLatestTime}};
  const std::vector<Nanos>& starts = spans().start;
  std::vector<uint32_t> place_of_name(profile().strings.size(), UINT32_MAX);
  for (const SpanRange thread : timeline().spans_on(TrackKind::kThread)) {
    const auto first_from = [&](Nanos time) {
      const auto found = std::lower_bound(starts.begin() + thread.first, starts.begin() + thread.last, time);
      return static_cast<SpanId>(found - starts.begin());
    };
    for (const Interval window : windows) {
      for (const SpanId id : SpanRange{first_from(window.start), first_from(window.end)}) {
        host_spans_.push_back(id);
        uint32_t& place = place_of_name[index_of(spans().name[id])];
        if (place == UINT32_MAX) {
          place = host_spans_by_name_.size();
          host_spans_by_name_.emplace_back(spans().name[id], std::vector<SpanId>());
        }
        host_spans_by_name_[place].second.push_back(id);
      }
    }
  }
}

std::vector<SpanId> Inspection::host_spans(const std::function<bool(std::string_view)>& passes) const {
  std::vector<SpanId> found;
  for (const auto& [name, ids] : host_spans_by_name_) {
    if (passes(text(name))) found.insert(found.end(), ids.begin(), ids.end());
  }
  adaptive_sort(found.begin(), found.end(), std::less<>());
  SpanId outer = kNoSpan;
  std::erase_if(found, [&](SpanId id) {
    if (outer != kNoSpan && spans().track[id] == spans().track[outer] && spans().start[id] < spans().end(outer)) {
      return true;
    }
    outer = id;
    return false;
  });
  return found;
}

Nanos Inspection::per_step(Nanos total) const { return std::llround(static_cast<double>(total) / step_count_); }

Nanos Inspection::per_device(Nanos idle) const {
  int64_t devices = 1;
  for (size_t index = 1; index < gaps_.size(); ++index)
    devices += gaps_[index].device != gaps_[index - 1].device ? 1 : 0;
  return idle / devices;
}

double Inspection::share_of_step(Nanos total) const {
  return step_time_ > 0 ? static_cast<double>(per_step(total)) / static_cast<double>(step_time_) : 0;
}

std::string Inspection::time_a_step(Nanos total) const {
  return human_duration(per_step(total)) + (scope().steps().empty() ? "" : " a step");
}

std::string Inspection::count_a_step(int64_t count, std::string_view noun) const {
  const double mean = static_cast<double>(count) / step_count_;
  if (scope().steps().empty()) return counted(std::llround(mean), noun);
  if (mean < 1) return fmt::format("{} in {}", counted(count, noun), counted(std::ssize(scope().steps()), "step"));
  return counted(std::llround(mean), noun) + " a step";
}

Nanos Inspection::time_of(const std::vector<SpanId>& ids) const {
  Nanos total = 0;
  for (const SpanId id : ids) total += spans().duration[id];
  return total;
}

Finding Inspection::predicted(Finding finding, const Change& change) const {
  if (const std::optional<Nanos> saving = replay_ ? replay_->saving(change) : std::nullopt) {
    finding.saving_is_total = scope().steps().empty();
    finding.saving = finding.saving_is_total ? per_step(*saving) : *saving;
    return finding;
  }
  if (change.spans.empty()) return finding;
  double removed = 0;
  for (const Scaled& scaled : change.spans) removed += spans().duration[scaled.span] * (1 - scaled.fraction);
  return bounded(std::move(finding), std::llround(removed));
}

Finding Inspection::bounded(Finding finding, const Change& change) const {
  finding = predicted(std::move(finding), change);
  finding.saving_is_bound = finding.saving.has_value();
  return finding;
}

Finding Inspection::bounded(Finding finding, Nanos total) const {
  finding.saving = step_time_ > 0 ? std::min(per_step(total), step_time_) : per_step(total);
  finding.saving_is_bound = true;
  finding.saving_is_total = scope().steps().empty();
  return finding;
}

}  // namespace opscope
