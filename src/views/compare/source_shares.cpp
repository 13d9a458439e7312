#include "views/compare/source_shares.h"

#include <fmt/core.h>

#include <set>

#include "analysis/scope/sources.h"
#include "analysis/time/ledger.h"
#include "catalog/frames.h"

namespace opscope {
namespace {

// By place.
std::vector<StepSum*> source_rows(const SourceMap& sources, Side& side) {
  std::map<std::pair<std::string_view, std::string_view>, std::set<int64_t>> lines;
  for (const SourcePlace& place : sources.places()) {
    if (const std::optional<PythonFrame> frame = parse_frame(place.user))
      lines[{frame->file, frame->function}].insert(frame->line);
  }
  std::vector<StepSum*> rows;
  for (const SourcePlace& place : sources.places()) {
    std::string key = "(outside your code)";
    if (const std::optional<PythonFrame> frame = parse_frame(place.user)) {
      // The file's name without its folder, since two runs may come from two checkouts.
      const std::set<int64_t>& alike = lines[{frame->file, frame->function}];
      key = fmt::format("{}: {} #{}", frame->file.substr(frame->file.rfind('/') + 1), frame->function,
                        std::distance(alike.begin(), alike.find(frame->line)));
      side.source_frames[key] = place.user;
    }
    rows.push_back(&side.by_source[key]);
  }
  return rows;
}

// When each of the host's waits for the device began, and in which place.
std::map<Nanos, PlaceId> waits_by_start(const Profile& profile, const SourceMap& sources) {
  std::map<Nanos, PlaceId> waits;
  for (const SpanRange thread : profile.timeline.spans_on(TrackKind::kThread)) {
    for (const SpanId id : thread) {
      if (waits_for_device(profile.class_of(id).role)) waits[profile.timeline.spans.start[id]] = sources.place_of(id);
    }
  }
  return waits;
}

}  // namespace

void add_source_shares(const SideSource& source, Side& side) {
  const Profile& profile = source.whole.profile();
  const SourceMap sources(profile);
  if (sources.is_empty() || profile.lacks_kernels) return;
  const std::vector<StepSum*> rows = source_rows(sources, side);
  const auto add_host_time = [&](size_t step, Interval window, double weight) {
    Nanos rest = window.length();
    for (const std::vector<SourceStretch>& thread : sources.threads()) {
      for (const SourceStretch& stretch : overlapping(thread, window)) {
        const Nanos time = std::min(overlap(stretch.window, window).length(), rest);
        rows[stretch.place]->add(step, weight * static_cast<double>(time));
        rest -= time;
      }
    }
    if (rest > 0) rows[kNoPlace]->add(step, weight * static_cast<double>(rest));
  };

  const Ledger ledger = profile.has(Facet::kDeviceWork) ? make_ledger(profile, source.steps) : Ledger();
  const std::map<Nanos, PlaceId> waits = waits_by_start(profile, sources);
  // Most of it may be another rank's doing, and not that of the function which called the collective.
  StepSum& communication = side.by_source["(exposed communication)"];
  for (size_t step = 0; step < source.steps.size(); ++step) {
    const Interval period = source.steps[step].period;
    if (ledger.devices.empty()) add_host_time(step, period, 1);
    for (const DeviceLedger& device : ledger.devices) {
      const double weight = 1.0 / ledger.devices.size();
      for (const LedgerEntry& entry : overlapping(device.entries, period)) {
        const Interval window = overlap(entry.window, period);
        const bool follows_wait = entry.use == Use::kIdle && entry.cause == IdleCause::kSync;
        const auto wait = follows_wait ? waits.lower_bound(entry.window.end) : waits.begin();
        if (entry.use == Use::kCommunication) {
          communication.add(step, weight * static_cast<double>(window.length()));
        } else if (wait != waits.begin()) {
          rows[std::prev(wait)->second]->add(step, weight * static_cast<double>(window.length()));
        } else if (entry.use == Use::kIdle && entry.cause != IdleCause::kBetweenKernels) {
          add_host_time(step, window, weight);
        } else {
          rows[sources.place_of(entry.span)]->add(step, weight * static_cast<double>(window.length()));
        }
      }
    }
  }
  std::erase_if(side.by_source, [](const auto& row) { return row.second.by_step.empty(); });
}

}  // namespace opscope
