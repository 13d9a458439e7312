#include "analysis/common/visit.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/parallel.h"
#include "base/text.h"

namespace opscope {
namespace {

constexpr size_t kMostProfilesAtOnce = 8;

// "0-3, 7"
std::string as_ranges(const std::set<int64_t>& numbers) {
  std::vector<std::string> ranges;
  for (auto next = numbers.begin(); next != numbers.end();) {
    const int64_t first = *next;
    int64_t last = first;
    for (++next; next != numbers.end() && *next == last + 1; ++next) last = *next;
    ranges.push_back(first == last ? std::to_string(first) : fmt::format("{}-{}", first, last));
  }
  return ranges.empty() ? "none" : join(ranges, ", ");
}

void require_all(const std::vector<int64_t>& wanted, const std::set<int64_t>& present, std::string_view noun,
                 const Run& run) {
  for (const int64_t number : wanted) {
    if (present.contains(number)) continue;
    throw FileError(run.path, fmt::format("there is no {0} {1}; its {0}s are: {2}", noun, number, as_ranges(present)));
  }
}

std::vector<const RunEntry*> selected_entries(const Run& run, const std::vector<int64_t>& ranks) {
  std::vector<const RunEntry*> entries;
  std::set<int64_t> present;
  for (const RunEntry& entry : run.entries) {
    present.insert(entry.rank);
    if (ranks.empty() || std::ranges::find(ranks, entry.rank) != ranks.end()) entries.push_back(&entry);
  }
  require_all(ranks, present, "rank", run);
  return entries;
}

struct Visit {
  const RunEntry* entry = nullptr;
  std::shared_ptr<const Profile> profile;
  std::optional<FileError> failure;
  std::vector<int64_t> step_numbers;
  std::function<void()> merge;
};

}  // namespace

Visits::OfRun& Visits::of(const Run& run) {
  const auto found = std::ranges::find(runs_, &run, &OfRun::run);
  return found != runs_.end() ? *found : runs_.emplace_back(OfRun{&run, run.warnings});
}

ProfileNote Visits::note_of(const Profile& profile) const {
  ProfileNote note{profile.rank, profile.capture, profile.warnings.all()};
  for (const auto& [facet, hint] : profile.recording_hints) note.hints.emplace_back(facet, hint);
  for (const Facet facet : needed_) {
    if (profile.has(facet)) note.present.push_back(facet);
  }
  return note;
}

void Visits::note(const Run& run, const ProfileNote& note) {
  OfRun& state = of(run);
  if (!state.seen.emplace(note.rank, note.capture).second) return;
  state.warnings.insert(state.warnings.end(), note.warnings.begin(), note.warnings.end());
  state.hints.insert(note.hints.begin(), note.hints.end());
  state.present.insert(note.present.begin(), note.present.end());
}

std::vector<Warning> Visits::warnings() const {
  std::vector<Warning> all;
  for (const OfRun& state : runs_) {
    all.insert(all.end(), state.warnings.begin(), state.warnings.end());
    for (const Facet facet : needed_) {
      if (state.present.contains(facet)) continue;
      const std::string hint = state.hints.contains(facet) ? state.hints.at(facet) : "";
      all.push_back({"view.missing_data", state.run->path, 1, missing_facet_message(facet, hint)});
    }
  }
  return all;
}

std::string missing_facet_message(Facet facet, std::string_view hint) {
  const std::string message = fmt::format("The profile has no {}.", facet_name(facet));
  return hint.empty() ? message : fmt::format("{} To record that, {}.", message, hint);
}

void visit_profiles(const Request& request, const Run& run,
                    const std::function<std::function<void()>(const Scope&)>& work) {
  const Selection& selection = request.selection;
  const std::vector<const RunEntry*> entries = selected_entries(run, selection.ranks);
  std::vector<Visit> visits(std::min({thread_count(), kMostProfilesAtOnce, entries.size()}));
  size_t started = 0, failed = 0;
  std::set<int64_t> step_numbers;
  const auto start = [&](size_t slot) {
    if (started == entries.size()) return false;
    visits[slot] = {entries[started++]};
    return true;
  };
  const auto analyse = [&](size_t slot) {
    Visit& visit = visits[slot];
    try {
      visit.profile = visit.entry->load();
    } catch (const FileError& error) {
      return void(visit.failure.emplace(error));
    }
    const Scope scope(*visit.profile, selection);
    for (const Step& step : scope.all_steps()) visit.step_numbers.push_back(step.number.value_or(0));
    if (selection.steps.empty() || !scope.steps().empty()) visit.merge = work(scope);
  };
  const auto merge = [&](size_t slot) {
    const Visit visit = std::move(visits[slot]);
    if (visit.failure) {
      if (++failed == entries.size()) throw FileError(*visit.failure);
      const std::string message = fmt::format("Left out: {}.", visit.failure->cause());
      return request.visits->note_failure(run, {"run.unreadable_file", visit.entry->file, 1, message});
    }
    request.visits->note(run, *visit.profile);
    step_numbers.insert(visit.step_numbers.begin(), visit.step_numbers.end());
    if (visit.merge) visit.merge();
  };
  run_pipeline({visits.size(), start, analyse, merge});
  if (!selection.step_marker.empty() && step_numbers.empty()) {
    throw FileError(run.path, fmt::format("no host span's name matches --step-marker '{}'", selection.step_marker));
  }
  require_all(selection.steps, step_numbers, "step", run);
}

}  // namespace opscope
