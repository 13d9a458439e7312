#include "views/common/visit.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/parallel.h"
#include "base/team.h"
#include "base/text.h"
#include "views/common/shared_visit.h"

namespace opscope {
namespace {

constexpr size_t kMostProfilesAtOnce = 8;

void require_all(const std::vector<int64_t>& wanted, const std::set<int64_t>& present, std::string_view noun,
                 const Run& run) {
  for (const int64_t number : wanted) {
    if (present.contains(number)) continue;
    throw FileError(run.path, fmt::format("there is no {0} {1}; its {0}s are: {2}", noun, number, as_ranges(present)));
  }
}

std::vector<const RunEntry*> entries_to_visit(const Request& request, const Run& run) {
  std::vector<const RunEntry*> entries;
  std::set<int64_t> present;
  for (const RunEntry& entry : run.entries) {
    present.insert(entry.rank);
    if (request.reads_whole_run || request.selection.has_rank(entry.rank)) entries.push_back(&entry);
  }
  require_all(request.selection.ranks, present, "rank", run);
  return entries;
}

// What came of one profile, besides its digest.
struct Visit {
  std::optional<std::pair<std::string, std::string>> failure;  // The file and the cause.
  ProfileNote note;
  std::vector<int64_t> step_numbers;
  bool has_selection = false;
};

// Does `work` on the entries, a few at a time, and passes each outcome to `take`, in order.
template <typename Result>
void visit_entries(const Request& request, const std::vector<const RunEntry*>& entries,
                   const std::function<Result(const Scope&)>& work,
                   const std::function<void(const RunEntry&, const Visit&, const std::optional<Result>&)>& take) {
  struct Slot {
    const RunEntry* entry = nullptr;
    std::shared_ptr<const Profile> profile;
    Visit visit;
    std::optional<Result> result;
  };
  if (entries.empty()) return;
  std::vector<Slot> slots(std::min({thread_count(), kMostProfilesAtOnce, entries.size()}));
  size_t started = 0;
  const auto start = [&](size_t index) {
    if (started == entries.size()) return false;
    slots[index].entry = entries[started++];
    return true;
  };
  const auto analyse = [&](size_t index) {
    Slot& slot = slots[index];
    try {
      slot.profile = slot.entry->load();
    } catch (const FileError& error) {
      return void(slot.visit.failure.emplace(std::string(error.what(), error.cause() - 2), error.cause()));
    }
    const Scope scope(*slot.profile, request.selection, request.shared.get());
    for (const TimedStep& step : scope.all_steps()) slot.visit.step_numbers.push_back(step.number.value_or(0));
    slot.visit.has_selection = !scope.is_empty();
    if (request.reads_whole_run || !scope.is_empty()) slot.result = work(scope);
  };
  const auto finish = [&](size_t index) {
    Slot slot = std::exchange(slots[index], Slot());
    if (slot.profile) slot.visit.note = request.visits->note_of(*slot.profile);
    take(*slot.entry, slot.visit, slot.result);
  };
  run_pipeline({slots.size(), start, analyse, finish});
}

// Takes the visits in rank order, and checks that they covered what was asked for.
struct VisitLog {
  const Request& request;
  const Run& run;
  size_t unfailed =
      std::ranges::count_if(run.entries, [&](const RunEntry& entry) { return request.selection.has_rank(entry.rank); });
  std::set<int64_t> step_numbers;
  bool has_selection = false;

  void add(const RunEntry& entry, const Visit& visit) {
    const bool is_selected = request.selection.has_rank(entry.rank);
    if (visit.failure) {
      if (is_selected && --unfailed == 0) throw FileError(visit.failure->first, visit.failure->second);
      const std::string message = fmt::format("Left out: {}.", visit.failure->second);
      return request.visits->note_failure(run, {"run.unreadable_file", entry.file, 1, message});
    }
    if (!is_selected) return;
    request.visits->note(run, visit.note);
    step_numbers.insert(visit.step_numbers.begin(), visit.step_numbers.end());
    has_selection |= visit.has_selection;
  }

  void finish() const {
    const Selection& selection = request.selection;
    if (!selection.step_marker.empty() && step_numbers.empty()) {
      throw FileError(run.path, fmt::format("no host span's name matches --step-marker '{}'", selection.step_marker));
    }
    require_all(selection.steps, step_numbers, "step", run);
    if (!has_selection)
      throw FileError(run.path, fmt::format("nothing lies in the selection: {}", selection_text(selection)));
  }
};

}  // namespace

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

std::string stacks_hint(const Profile& profile) {
  const auto hint = std::ranges::find(profile.recording_hints, Facet::kStacks, &std::pair<Facet, std::string>::first);
  if (hint == profile.recording_hints.end() || profile.has(Facet::kStacks)) return "";
  return fmt::format("not named, because no Python stacks were recorded; {}", hint->second);
}

std::string missing_facet_message(Facet facet, std::string_view hint) {
  const std::string message = fmt::format("The profile has no {}.", facet_name(facet));
  return hint.empty() ? message : fmt::format("{} To record that, {}.", message, hint);
}

void visit_profiles(const Request& request, const Run& run,
                    const std::function<std::function<void()>(const Scope&)>& work) {
  const std::vector<const RunEntry*> entries = entries_to_visit(request, run);
  VisitLog log{request, run};
  visit_entries<std::function<void()>>(request, entries, work,
                                       [&](const RunEntry& entry, const Visit& visit, const auto& merge) {
                                         log.add(entry, visit);
                                         if (merge && *merge) (*merge)();
                                       });
  log.finish();
}

void visit_shared(const Request& request, const Run& run, const std::function<std::string(const Scope&)>& work,
                  const std::function<void(std::string_view)>& merge) {
  using Parcel = std::pair<Visit, std::optional<std::string>>;
  Team& team = *run.team;
  const std::vector<const RunEntry*> entries = entries_to_visit(request, run);
  std::vector<const RunEntry*> own = entries;
  std::erase_if(own, [&](const RunEntry* entry) { return entry->process != team.index(); });
  std::vector<std::string> parcels;
  visit_entries<std::string>(request, own, work,
                             [&](const RunEntry& /*entry*/, const Visit& visit, const auto& digest) {
                               parcels.push_back(pack(std::tie(visit, digest)));
                             });
  team.hand_in(parcels);

  VisitLog log{request, run};
  size_t next_own = 0;
  for (const RunEntry* entry : entries) {
    const auto parcel = unpack<Parcel>(entry->process == team.index() ? std::exchange(parcels[next_own++], {})
                                                                      : team.fetch(entry->process));
    log.add(*entry, parcel.first);
    if (parcel.second) merge(*parcel.second);
  }
  log.finish();
}

}  // namespace opscope
