#include "views/compare/side.h"

#include <algorithm>

#include "analysis/scope/attribution.h"
#include "base/parallel.h"
#include "views/common/visit.h"
#include "views/compare/shares.h"
#include "views/compare/side_details.h"
#include "views/compare/side_pictures.h"
#include "views/compare/source_shares.h"

namespace opscope {
namespace {

// The counted steps that are not among the first `skipped`. The others are noted in `recording`.
std::vector<TimedStep> compared_steps(const Scope& scope, int64_t skipped, SideRecording& recording) {
  const std::vector<TimedStep> counted = scope.counted_steps();
  std::vector<TimedStep> steps;
  auto next = counted.begin();
  for (const TimedStep& step : scope.steps_or_whole()) {
    const bool is_counted = next != counted.end() && next->number == step.number && next->host == step.host;
    const bool is_skipped = skipped-- > 0;
    if (is_counted) ++next;
    if (is_counted && !is_skipped) {
      steps.push_back(step);
    } else {
      recording.left_out[{step.number.value_or(0), is_skipped ? "skipped" : state_name(step.state)}] =
          step.period.length();
    }
  }
  return steps;
}

}  // namespace

SpanId SideSource::launcher_of(SpanId work) const {
  const SpanId launch = whole.spans().cause[work];
  return launch != kNoSpan && called[launch] != kNoSpan ? called[launch] : launch;
}

std::string SideSource::name_of(SpanId id) const {
  const std::string_view neutral = whole.profile().class_of(id).op;
  if (is_neutral && !neutral.empty() && whole.spans().kind[id] == SpanKind::kOperator) return std::string(neutral);
  return mapped_name(names, whole.profile().name_of(id));
}

StepSum& RowsByName::of_work(SpanId work) {
  const std::string_view neutral = source_.whole.profile().class_of(work).op;
  if (source_.is_neutral && !neutral.empty()) {
    StepSum*& row = by_class_[source_.whole.spans().class_id[work]];
    if (row == nullptr) row = &sums_[std::string(neutral)];
    return *row;
  }
  if (const Details& details = source_.whole.timeline().details_of(work); details.captured != Captured::kNo) {
    StepSum*& row = rows_[index_of(details.operator_type)];
    if (row == nullptr)
      row = &sums_[mapped_name(source_.names, source_.whole.profile().strings[details.operator_type])];
    return *row;
  }
  if (const SpanId launcher = source_.launcher_of(work); launcher != kNoSpan) return (*this)[launcher];
  if (unlinked_ == nullptr) unlinked_ = &sums_[std::string(kUnlinked)];
  return *unlinked_;
}

StepSum* RowsByName::find(SpanId id) const {
  if (!source_.is_neutral) return rows_[index_of(source_.whole.spans().name[id])];
  const auto found = sums_.find(source_.name_of(id));
  return found == sums_.end() ? nullptr : &found->second;
}

void Side::add_profile(const Side& other) {
  if (steps == 0)
    std::tie(framework, time_text, shown_step) = std::tie(other.framework, other.time_text, other.shown_step);
  is_server |= other.is_server;
  if (steps == 0) stacks_hint = other.stacks_hint;
  source_frames.insert(other.source_frames.begin(), other.source_frames.end());
  steps += other.steps;
  total_step_time += other.total_step_time;

  SideRecording& recording = recordings.back();
  const SideRecording& added = other.recordings.front();
  recording.steps += other.steps;
  recording.total_step_time += other.total_step_time;
  for (const auto& [step, time] : added.left_out) recording.left_out[step] = std::max(recording.left_out[step], time);
  if (added.memory) {
    const PeakMemory so_far = recording.memory.value_or(PeakMemory());
    recording.memory = {std::max(so_far.total, added.memory->total), std::max(so_far.captured, added.memory->captured)};
  }

  std::vector<size_t> places;
  places.reserve(other.job_steps.size());
  for (const JobStep& step : other.job_steps) {
    const auto place = step_places.try_emplace({recordings.size() - 1, step.capture, step.number}, job_steps.size());
    if (place.second) {
      job_steps.push_back({recordings.size() - 1, step.capture, step.number, 0});
      ++recording.job_steps;
    }
    ++job_steps[places.emplace_back(place.first->second)].profiles;
  }
  for (Sums Side::*sums : {&Side::totals, &Side::by_device, &Side::by_kind, &Side::by_host, &Side::by_source,
                           &Side::operators, &Side::modules, &Side::kernels, &Side::runtime_calls, &Side::collectives,
                           &Side::classes, &Side::stacks, &Side::allocations}) {
    for (const auto& [name, sum] : other.*sums) (this->*sums)[name].merge(sum, places);
  }
}

std::optional<PeakMemory> Side::memory() const {
  std::optional<PeakMemory> least;
  for (const SideRecording& recording : recordings) {
    if (!recording.memory) continue;
    const PeakMemory own = *recording.memory, so_far = least.value_or(own);
    least = {std::min(so_far.total, own.total), std::min(so_far.captured, own.captured)};
  }
  return least;
}

Side side_of(const Scope& scope, const SideOptions& options) {
  const Profile& profile = scope.profile();
  Side side{.framework = profile.has(Facet::kOperators) ? profile.framework : "kernels alone",
            .time_text = {profile.counts_cycles},
            .recordings = {SideRecording()}};
  std::vector<TimedStep> steps = compared_steps(scope, options.skipped_steps, side.recordings.front());
  if (steps.empty()) return side;
  const Scope whole = scope.whole();
  const SideSource source{whole, std::move(steps), options.names, called_operators(profile), options.is_neutral};

  side.is_server = scope.step_source() == StepSource::kServer;
  side.stacks_hint = stacks_hint(profile);
  side.steps = std::ssize(source.steps);
  for (const TimedStep& step : source.steps) {
    side.total_step_time += step.period.length();
    side.totals[kStepTimeFigure].add(side.job_steps.size(), static_cast<double>(step.period.length()));
    side.job_steps.push_back({.capture = profile.capture, .number = step.number.value_or(0)});
  }
  const bool has_kernels = !profile.lacks_kernels && profile.has(Facet::kDeviceWork);
  const bool tells_device_time = has_kernels || (profile.lacks_kernels && !profile.reported_steps.empty());
  parallel_invoke({[&] {
                     if (tells_device_time) add_device_shares(source, side);
                     if (!tells_device_time || options.needs_host_shares) side.by_host = host_shares(source);
                   },
                   [&] { add_source_shares(source, side); }, [&] { add_details(source, side); },
                   [&] {
                     if (!has_kernels) side.stacks = host_stacks(source);
                   },
                   [&] {
                     side.allocations = allocations_by_operator(source);
                     side.recordings.front().memory = peak_memory_of(profile, source.steps);
                   },
                   [&] {
                     side.shown_step = step_blocks(
                         source, source.steps[std::min<size_t>(options.shown_step, source.steps.size() - 1)]);
                   }});
  return side;
}

}  // namespace opscope
