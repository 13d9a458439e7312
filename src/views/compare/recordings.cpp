#include "views/compare/recordings.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "views/common/visit.h"

namespace opscope {
namespace {

// Loading raises it unless the user has chosen a recording.
bool is_about_choice(const Warning& warning) { return warning.code == "run.several_recordings"; }

// A profiler's own step table is enough.
bool has_times(const Scope& scope) {
  return scope.profile().has(Facet::kTimeline) || (scope.has_steps() && !scope.profile().reported_steps.empty());
}

void add_recording(const Request& request, const Run& run, const SideOptions& options, Side& side) {
  side.recordings.push_back({.number = run.recording.number, .description = run.recording.description});
  std::optional<std::pair<std::string, size_t>> used_up;  // The first file whose steps are all left out, and how many.
  visit_profiles(request, run, [&](const Scope& scope) -> std::function<void()> {
    if (!has_times(scope)) return nullptr;
    return [&, digest = side_of(scope.whole_steps(), options), file = scope.profile().file] {
      if (digest.steps > 0) return side.add_profile(digest);
      if (!used_up) used_up.emplace(file, digest.recordings.front().left_out.size());
    };
  });
  if (used_up) {
    throw FileError(used_up->first,
                    fmt::format("no step is left to compare: it has {}, and no steady one follows the {} skipped",
                                counted(static_cast<int64_t>(used_up->second), "step"), options.skipped_steps));
  }
  if (side.recordings.back().steps == 0) throw FileError(run.path, "it has no timeline, so no times to compare");
}

// "#5 (warm-up, 188 ms), #9 (stall, 1.2 s)"
std::string steps_left_out(const SideRecording& recording, TimeText time_text) {
  constexpr size_t kMostNamed = 6;
  std::vector<std::string> parts;
  for (const auto& [step, time] : recording.left_out) {
    if (parts.size() == kMostNamed)
      return fmt::format("{}, and {} more", join(parts, ", "), recording.left_out.size() - kMostNamed);
    parts.push_back(fmt::format("#{} ({}, {})", step.first, step.second, time_text(time)));
  }
  return join(parts, ", ");
}

}  // namespace

Side read_side(const Request& request, const Run& run, const SideOptions& options, bool with_repeats) {
  std::vector<const Run*> repeats = {&run};
  std::set<int64_t> others;
  for (const Run& other : run.other_recordings) {
    if (other.recording.is_repeat) {
      repeats.push_back(&other);
    } else {
      others.insert(other.recording.number);
    }
  }
  Side side;
  const bool has_repeats = repeats.size() > 1 && std::ranges::any_of(run.warnings, is_about_choice);
  if (!with_repeats || !has_repeats) {
    add_recording(request, run, options, side);
    // A recording of older code looks just like a repeat, so only the user can tell.
    if (has_repeats) {
      side.warnings.push_back({"compare.possible_repeats", run.path, 1,
                               fmt::format("{} of its recordings run the same model. If they are all of the same code, "
                                           "--repeats averages them.",
                                           repeats.size())});
    }
    return side;
  }
  // The warnings are gathered apart, to drop the one which says that a single recording was read.
  Visits visits;
  Request own = request;
  own.visits = &visits;
  std::ranges::sort(repeats, {}, [](const Run* one) { return one->recording.number; });
  for (const Run* one : repeats) add_recording(own, *one, options, side);
  side.warnings = visits.warnings();
  std::erase_if(side.warnings, is_about_choice);
  if (!others.empty()) {
    side.warnings.push_back({"compare.other_recordings", run.path, std::ssize(others),
                             fmt::format("Recordings that do not repeat recording {} were left out: {}. Choose one "
                                         "with --recording N (or give --recording 0 to list them).",
                                         run.recording.number, as_ranges(others))});
  }
  return side;
}

std::string averaged_recordings(const Side& side) {
  std::set<int64_t> numbers;
  for (const SideRecording& one : side.recordings) numbers.insert(one.number);
  return numbers.size() > 1 ? as_ranges(numbers) : "";
}

void describe_recordings(const Side& base, const Side& now, Report& report) {
  const bool has_repeats = base.recordings.size() + now.recordings.size() > 2;
  Table table{.name = "compared_recordings",
              .title = "Recordings",
              .columns = {{"run", Unit::kText, "Run"},
                          {"recording", Unit::kId, "Recording"},
                          {"steps", Unit::kCount, "Steps"},
                          {"step_time_ns", Unit::kNanos, "Step time"},
                          {"description", Unit::kText, "What"},
                          {"left_out", Unit::kText, "Left out", kDetail}},
              .text_rows = has_repeats ? 20U : 0U};
  std::vector<std::string> left_out, repeats;
  for (const Side* side : {&base, &now}) {
    const char* name = side == &base ? "base" : "new";
    for (const SideRecording& one : side->recordings) {
      const std::string steps = steps_left_out(one, side->time_text);
      table.add_row({name, one.number, one.job_steps, rounded_mean(one.total_step_time, one.steps),
                     text_or_null(one.description), text_or_null(steps)});
      if (steps.empty()) continue;
      left_out.push_back(side->recordings.size() > 1 ? fmt::format("{}, recording {}: {}", name, one.number, steps)
                                                     : fmt::format("{}: {}", name, steps));
    }
    if (side->recordings.size() > 1)
      repeats.push_back(fmt::format("{} is the mean of recordings {}", name, averaged_recordings(*side)));
  }
  if (has_repeats) report.facts.push_back({"Repeats", join(repeats, "; ")});
  if (!left_out.empty()) report.facts.push_back({"Left out", join(left_out, "; ")});
  report.tables.push_back(std::move(table));
}

}  // namespace opscope
