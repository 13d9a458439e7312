#include "views/advice/rule_context.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include <numeric>
#include "analysis/time/passes.h"
#include "analysis/time/stages.h"
#include "base/adaptive_sort.h"
#include "base/parallel.h"
#include "base/text.h"
#include "base/units.h"

namespace opscope {
namespace {

// Enough for several steps of most models, and a few percent of what reading a gigabyte costs.
constexpr size_t kSampledSpans = 100'000;

// Consecutive steps from the middle, but at least three; or the middle of a run without steps.
std::vector<TimedStep> sample_of(const Scope& scope, std::vector<TimedStep> steps) {
  constexpr size_t kFewestSteps = 3;
  if (scope.spans().size() <= 2 * kSampledSpans || steps.empty()) return steps;
  if (scope.has_steps()) {
    const size_t count =
        std::min(steps.size(), std::max(kFewestSteps, scope.all_steps().size() * kSampledSpans / scope.spans().size()));
    const auto first = steps.begin() + (steps.size() - count) / 2;
    return {first, first + count};
  }
  const Interval whole = steps.front().period;
  const Nanos part = scope.timeline().extent.length() / static_cast<Nanos>(scope.spans().size() / kSampledSpans);
  if (part >= whole.length() || part == 0) return steps;
  const Interval middle{whole.start + (whole.length() - part) / 2, whole.start + (whole.length() + part) / 2};
  return {{std::nullopt, middle, middle}};
}

}  // namespace

RuleContext::RuleContext(const Scope& selected, Depth depth) : selected_(selected.whole_steps()), scope_(selected_) {
  const std::vector<TimedStep> counted = selected_.counted_steps(),
                               steps = depth == Depth::kSample ? sample_of(selected_, counted) : counted;
  time_ = periods_of(steps);
  const Nanos whole = periods_of(counted).length();
  is_sample_ = time_.length() < whole;
  if (selected_.has_steps() || is_sample_) scope_ = selected_.only(steps);
  step_count_ = selected_.has_steps() ? std::max<double>(steps.size(), 1)
                : is_sample_          ? 1.0 * time_.length() / whole
                                      : 1;
  step_time_ = selected_.has_steps() ? mean_period(counted) : whole;
  parallel_invoke({
      [&] { replay_.emplace(scope(), is_sample_ ? steps : steps_to_replay(selected_, steps)); },
      [&] {
        ledger_ = scope().ledger(steps);
        for (const DeviceLedger& device : ledger_->devices) times_ += device.times(time_);
      },
      [&] { stages_.emplace(timeline(), steps.empty() ? Interval() : hull(steps.front().host, steps.back().host)); },
      [&] { beside_model_ = time_beside_model(timeline(), scope().steps()); },
      [&] { list_device_work(); },
      [&] { list_host_spans(); },
      [&] { sources_.emplace(profile()); },
      [&] { engine_steps_ = opscope::engine_steps(scope()); },
      [&] {
        if (!profile().hardware.devices.empty()) peaks_ = peaks_of(profile().hardware.devices.front());
        if (peaks_ && profile().has(Facet::kShapes) && profile().has(Facet::kDeviceWork) &&
            !profile().has(Facet::kDispatches))
          timed_calls_ = find_timed_calls(scope(), std::nullopt);
      },
  });
  if (!profile().has(Facet::kTimeline) && ledger_->devices.empty()) step_time_ = 0;  // As in a memory snapshot.
  list_computations();
  traits_ = traits_of(scope(), device_work_);
}

void RuleContext::list_computations() {
  if (!computes_on_host()) {
    for (const SpanId id : scope().device_work()) {
      if (spans().kind[id] != SpanKind::kCompute) continue;
      const bool has_shapes = timeline().details_of(id).input_shapes != StringId::kEmpty;
      computations_.push_back({id, has_shapes ? id : timeline().enclosing(spans().cause[id], SpanKind::kOperator)});
    }
    return;
  }
  for_each_host_span([&](SpanId id) {
    // A node of the backward pass is named after its forward, not after what it runs.
    if (spans().kind[id] != SpanKind::kOperator || spans().cause[id] != kNoSpan || profile().class_of(id).op.empty())
      return;
    const SpanId last = computations_.empty() ? kNoSpan : computations_.back().span;
    if (last == kNoSpan || spans().track[last] != spans().track[id] || spans().start[id] >= spans().end(last))
      computations_.push_back({id, id});
  });
}

IntervalSet RuleContext::host_windows() const {
  std::vector<Interval> windows;
  for (const TimedStep& step : scope().steps_or_whole()) windows.push_back(step.host);
  return IntervalSet(std::move(windows));
}

IntervalSet RuleContext::host_time_of(Stage stage) const { return stages_->time_of(stage, host_windows()); }

std::optional<std::pair<PlaceId, double>> RuleContext::main_place(const Change& change) const {
  if (sources().is_empty()) return std::nullopt;
  std::vector<double> weights(sources().places().size());
  for (const std::vector<Scaled>* list : {&change.spans, &change.operators}) {
    for (const Scaled& one : *list)
      weights[sources().place_of(one.span)] += spans().duration[one.span] * (1 - one.fraction);
  }
  // What a wait costs is the queue that it empties, whatever its own length.
  for (const SpanId id : change.unblocked) weights[sources().place_of(id)] += 1;
  sources().for_each(change.host_time, [&](const SourceStretch& one) { weights[one.place] += one.window.length(); });
  const auto top = std::max_element(weights.begin() + 1, weights.end());
  if (*top <= 0) return std::nullopt;
  return std::pair(top - weights.begin(), *top / std::accumulate(weights.begin(), weights.end(), 0.0));
}

std::optional<TimelinePlace> RuleContext::worst_moment(const Change& change, PlaceId place) const {
  std::tuple<bool, Nanos> most = {false, -1};
  std::optional<TimelinePlace> worst;
  const auto offer = [&](Interval window, SpanId id, PlaceId own) {
    if (std::tuple(own == place, window.length()) <= most) return;
    most = {own == place, window.length()};
    const Nanos origin = timeline().extent.start;
    const Interval shown = id == kNoSpan ? window : spans().interval(id);
    worst = {profile().capture, {shown.start - origin, shown.end - origin}};
    if (id != kNoSpan) worst->span = profile().name_of(id);
  };
  const auto offer_span = [&](SpanId id) { offer(spans().interval(id), id, sources().place_of(id)); };
  for (const std::vector<Scaled>* list : {&change.spans, &change.operators}) {
    for (const Scaled& one : *list) offer_span(one.span);
  }
  for (const SpanId id : change.unblocked) offer_span(id);
  sources().for_each(change.host_time, [&](const SourceStretch& one) { offer(one.window, one.frame, one.place); });
  if (!worst) {
    for (const Interval window : change.host_time.intervals()) offer(window, kNoSpan, kNoPlace);
  }
  if (!worst && change.data_loading < 1) {
    const IntervalSet loading = marked_time(timeline(), Stage::kDataLoader).intersected(host_windows());
    sources().for_each(loading, [&](const SourceStretch& one) { offer(one.window, one.frame, one.place); });
    for (const Interval window : worst ? std::vector<Interval>() : loading.intervals())
      offer(window, kNoSpan, kNoPlace);
  }
  if (!worst && change.launch_overhead < 1 && !scope().steps().empty())
    offer(scope().steps()[scope().steps().size() / 2].period, kNoSpan, kNoPlace);
  return worst;
}

Finding RuleContext::with_source(Finding finding, const Change& change) const {
  const auto place = main_place(change);
  finding.references.moment = worst_moment(change, place ? place->first : kNoPlace);
  if (!place || std::ranges::count(finding.evidence, "source", &std::pair<std::string, Value>::first) > 0)
    return finding;
  const std::string text = sources()[place->first].text();
  if (!contains(finding.title, text))
    finding.title += place->second >= 0.9 ? fmt::format(", in {}", text)
                                          : fmt::format("; {} of it in {}", human_percent(100 * place->second), text);
  finding.evidence.emplace_back("source", text);
  return finding;
}

std::optional<Nanos> RuleContext::price(Finding& finding, const Change& change) const {
  finding = with_source(std::move(finding), change);
  const std::optional<Nanos> saving = replayed_saving(change);
  if (saving) finding.references.what_if = kFixOption;
  if (saving && priced_ != nullptr) priced_->add(change);
  return saving;
}

void RuleContext::list_device_work() {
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

void RuleContext::list_host_spans() {
  // Steps that only the device marks do not say which of the host's spans are theirs.
  const bool is_all = !scope().windows() ||
                      (scope().step_source() == StepSource::kFramework &&
                       scope().steps().size() == scope().all_steps().size() && !timeline().has_kind(SpanKind::kStep));
  const std::vector<Interval> windows =
      is_all ? std::vector<Interval>{{-kLatestTime, kLatestTime}} : scope().windows()->intervals();
  const UnfilledVector<Nanos>& starts = spans().start;
  for (const SpanRange thread : timeline().spans_on(TrackKind::kThread)) {
    const auto first_from = [&](Nanos time) {
      const auto found = std::lower_bound(starts.begin() + thread.first, starts.begin() + thread.last, time);
      return static_cast<SpanId>(found - starts.begin());
    };
    for (const Interval window : windows) {
      if (const SpanRange range{first_from(window.start), first_from(window.end)}; range.size() > 0)
        host_ranges_.push_back(range);
    }
  }
}

std::vector<SpanId> RuleContext::host_spans(const std::function<bool(const SpanClass&)>& passes) const {
  std::vector<char> is_wanted(timeline().classes.size());
  std::ranges::transform(timeline().classes, is_wanted.begin(), passes);
  if (std::ranges::count(is_wanted, 1) == 0) return {};
  return outermost_where([&](SpanId id) { return is_wanted[spans().class_id[id]] != 0; });
}

std::vector<SpanId> RuleContext::host_spans_named(std::string_view prefix) const {
  return outermost_where([&](SpanId id) { return profile().name_of(id).starts_with(prefix); });
}

template <typename Passes>
std::vector<SpanId> RuleContext::outermost_where(Passes passes) const {
  std::vector<SpanId> found;
  for_each_host_span([&](SpanId id) {
    if (!passes(id)) return;
    const SpanId outer = found.empty() ? kNoSpan : found.back();
    if (outer == kNoSpan || spans().track[id] != spans().track[outer] || spans().start[id] >= spans().end(outer))
      found.push_back(id);
  });
  return found;
}

Nanos RuleContext::per_step(Nanos total) const { return std::llround(static_cast<double>(total) / step_count_); }

Nanos RuleContext::per_device(Nanos total) const { return total / std::max<Nanos>(std::ssize(ledger_->devices), 1); }

std::vector<LedgerEntry> RuleContext::idle_where(bool (*passes)(const LedgerEntry&)) const {
  std::vector<LedgerEntry> idle;
  for (const DeviceLedger& device : ledger_->devices) {
    const size_t first = idle.size();
    device.for_each(time_, [&](const LedgerEntry& entry) {
      if (entry.use != Use::kIdle || !passes(entry)) return;
      if (idle.size() == first || idle.back().window.end != entry.window.start) idle.push_back(entry);
      idle.back().window.end = entry.window.end;
    });
  }
  return idle;
}

IntervalSet RuleContext::idle_time(bool (*passes)(const LedgerEntry&), Interval within) const {
  std::vector<Interval> windows;
  for (const DeviceLedger& device : ledger_->devices) {
    device.for_each(time_.clipped(within), [&](const LedgerEntry& entry) {
      if (entry.use != Use::kIdle || !passes(entry)) return;
      if (windows.empty() || windows.back().end != entry.window.start) windows.push_back(entry.window);
      windows.back().end = entry.window.end;
    });
  }
  return IntervalSet(std::move(windows));
}

double RuleContext::share_of_step(Nanos total) const {
  return step_time_ > 0 ? static_cast<double>(per_step(total)) / static_cast<double>(step_time_) : 0;
}

std::string RuleContext::time_text(Nanos time) const { return TimeText{profile().counts_cycles}(time); }

std::string RuleContext::time_a_step(Nanos total) const {
  return time_text(per_step(total)) + (scope().steps().empty() ? "" : " a step");
}

std::string RuleContext::count_a_step(int64_t count, std::string_view noun) const {
  const double mean = static_cast<double>(count) / step_count_;
  if (scope().steps().empty()) return counted(std::llround(mean), noun);
  if (mean < 1) return fmt::format("{} in {}", counted(count, noun), counted(std::ssize(scope().steps()), "step"));
  return counted(std::llround(mean), noun) + " a step";
}

Nanos RuleContext::time_of(const std::vector<SpanId>& ids) const {
  Nanos total = 0;
  for (const SpanId id : ids) total += spans().duration[id];
  return total;
}

std::optional<Nanos> RuleContext::replayed_saving(const Change& change) const {
  const std::optional<Nanos> saving = replay_ ? replay_->saving(change) : std::nullopt;
  return saving && !scope().has_steps() ? per_step(*saving) : saving;
}

Finding RuleContext::with_saving(Finding finding, Nanos saving) const {
  finding.saving = step_time_ > 0 ? std::min(saving, step_time_ - 1) : saving;
  finding.saving_is_total = !scope().has_steps();
  return finding;
}

Finding RuleContext::predicted(Finding finding, const Change& change, Nanos loss) const {
  const std::optional<Nanos> saving = price(finding, change);
  finding.saving_is_bound |= !saving;
  if (saving && 2 * *saving < per_step(loss))
    finding.advice += *saving > 0 ? " Only part of that time can be saved, because other work then sets the pace."
                                  : " By itself that saves nothing, because other work sets the pace.";
  finding.evidence.emplace_back("loss_ns", per_step(loss));
  return with_saving(std::move(finding), std::min(saving.value_or(kLatestTime), per_step(loss)));
}

Finding RuleContext::at_most(Finding finding, const Change& change, Nanos loss) const {
  finding.saving_is_bound = true;
  return predicted(std::move(finding), change, loss);
}

Finding RuleContext::guessed(Finding finding, const Change& change) const {
  if (const std::optional<Nanos> saving = price(finding, change)) {
    finding.saving_is_bound = finding.saving_is_guess = true;
    return with_saving(std::move(finding), *saving);
  }
  if (change.spans.empty()) return finding;
  double removed = 0;
  for (const Scaled& scaled : change.spans) removed += spans().duration[scaled.span] * (1 - scaled.fraction);
  return guessed(std::move(finding), std::llround(removed));
}

Finding RuleContext::guessed(Finding finding, Nanos total) const {
  finding.saving_is_bound = finding.saving_is_guess = true;
  return with_saving(std::move(finding), per_step(total));
}

}  // namespace opscope
