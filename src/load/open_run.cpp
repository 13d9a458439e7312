#include "load/open_run.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <set>

#include "base/error.h"
#include "base/parallel.h"
#include "base/text.h"
#include "load/discovery.h"
#include "load/profile_cache.h"
#include "load/sharing.h"
#include "model/cycles.h"

namespace opscope {
namespace {

constexpr Problem kSeveralCaptures{"run.several_captures",
                                   "A rank has several captures. Each has its own rows, and totals cover them all."};
constexpr Problem kMixedRanks{"run.rank_not_recorded",
                              "Some files record no rank. They were given the lowest ranks that are free."};
constexpr Problem kCyclesAmidTimes{
    "run.cycles_amid_times",
    "Left out: it counts cycles, and other files of the run hold times. Open it alone, or "
    "give --clock-mhz."};

// What a run's entries share, to load their profiles later.
class Library {
 public:
  Library(std::vector<Source> found, const LoadOptions& options)
      : sources(std::move(found)),
        seats(sources.size()),
        options_(options),
        cache_(sources.size(), options.cache_bytes) {}

  // Learns who recorded each profile of a source, reading it only if nothing quicker tells.
  void identify(size_t index) {
    const Source& source = sources[index];
    if (source.files.empty()) return;  // Another process reads it.
    const std::optional<Identity> known =
        source.format->identify ? source.format->identify(source.files) : std::nullopt;
    if (known) return seats[index].push_back({*known});
    const ProfileCache::Profiles profiles = load(index);
    for (const Profile& profile : *profiles) {
      seats[index].push_back({.identity = profile.identity,
                              .counts_cycles = profile.counts_cycles,
                              .has_timeline = profile.has(Facet::kTimeline)});
    }
  }

  // Tells the profiles that identify() left in memory their ranks.
  void seat_loaded() {
    for (size_t index = 0; index < sources.size(); ++index) {
      if (seats[index].empty()) continue;
      if (const ProfileCache::Profiles profiles = cache_.peek(index)) seat(index, *profiles);
    }
  }

  ProfileCache::Profiles load(size_t index) {
    return cache_.get(index, [&] {
      const Source& source = sources[index];
      std::vector<Profile> profiles = source.format->read(source.files, options_.read);
      for (Profile& profile : profiles) {
        const std::optional<double> clock = options_.clock_mhz ? options_.clock_mhz : profile.clock_mhz;
        if (profile.counts_cycles && clock) apply_clock(profile, *clock);
      }
      if (!seats[index].empty()) seat(index, profiles);
      return profiles;
    });
  }

  std::vector<Source> sources;
  std::vector<std::vector<Seat>> seats;  // For each source, one for each of its profiles.

 private:
  void seat(size_t index, std::vector<Profile>& profiles) const {
    if (profiles.size() != seats[index].size()) throw FileError(sources[index].name, "it changed after it was opened");
    for (size_t position = 0; position < profiles.size(); ++position) {
      profiles[position].rank = seats[index][position].rank;
      profiles[position].capture = seats[index][position].capture;
    }
  }

  LoadOptions options_;
  ProfileCache cache_;
};

// Workers without a recorded rank take the free ranks in order of their names.
void assign_ranks(std::vector<std::vector<Seat>>& seats, WarningLog& warnings) {
  std::set<int64_t> recorded;
  std::map<std::string, int64_t, decltype(&natural_less)> numbered(natural_less);
  for (const std::vector<Seat>& group : seats) {
    for (const Seat& seat : group) {
      seat.identity.rank ? void(recorded.insert(*seat.identity.rank)) : void(numbered[seat.identity.worker]);
    }
  }
  if (!recorded.empty()) warnings.report(kMixedRanks, {}, std::ssize(numbered));
  int64_t next = 0;
  for (auto& worker : numbered) {
    while (recorded.contains(next)) ++next;
    worker.second = next++;
  }
  for (std::vector<Seat>& group : seats) {
    for (Seat& seat : group) seat.rank = seat.identity.rank ? *seat.identity.rank : numbered[seat.identity.worker];
  }
}

// Captures count in order of file names. Where windows are numbered, the same window is the same capture on each rank.
void assign_captures(std::vector<std::vector<Seat>>& seats, WarningLog& warnings) {
  std::set<int64_t> windows;
  for (const std::vector<Seat>& group : seats) {
    for (const Seat& seat : group) {
      if (seat.identity.capture) windows.insert(*seat.identity.capture);
    }
  }
  std::map<int64_t, std::set<int64_t>> taken;
  for (std::vector<Seat>& group : seats) {
    for (Seat& seat : group) {
      std::set<int64_t>& of_rank = taken[seat.rank];
      const std::optional<int64_t> window = seat.identity.capture;
      seat.capture = window ? std::distance(windows.begin(), windows.find(*window)) : std::ssize(of_rank);
      while (!of_rank.insert(seat.capture).second) ++seat.capture;
      if (of_rank.size() == 2) warnings.report(kSeveralCaptures);
    }
  }
}

// Cycles and times must not be added up, so a run keeps only one of them. Returns whether that is cycles.
bool settle_time_unit(Library& library, WarningLog& warnings) {
  const auto any_source = [&](auto test) {
    return std::ranges::any_of(library.seats, [&](const auto& group) { return std::ranges::any_of(group, test); });
  };
  if (!any_source([](const Seat& seat) { return seat.has_timeline && !seat.counts_cycles; })) {
    return any_source([](const Seat& seat) { return seat.counts_cycles; });
  }
  for (size_t index = 0; index < library.seats.size(); ++index) {
    const auto is_timed_in_cycles = [](const Seat& seat) { return seat.has_timeline && seat.counts_cycles; };
    if (std::ranges::none_of(library.seats[index], is_timed_in_cycles)) continue;
    library.seats[index].clear();
    warnings.set_file(library.sources[index].name);
    warnings.report(kCyclesAmidTimes);
  }
  return false;
}

void identify_all(Library& library, const std::optional<SharedSources>& shared, WarningLog& warnings) {
  std::vector<std::optional<std::string>> failures(library.sources.size());
  // A few at a time, because identifying may take a whole profile into memory.
  const size_t lanes = std::min<size_t>(thread_count(), 4);
  parallel_for(lanes, [&](size_t lane) {
    for (size_t index = lane; index < failures.size(); index += lanes) {
      try {
        library.identify(index);
      } catch (const FileError& error) {
        failures[index] = error.cause();
      }
    }
  });
  if (shared) shared->share(library.seats, failures);
  if (std::ranges::all_of(failures, &std::optional<std::string>::has_value))
    throw FileError(library.sources.front().name, *failures.front());
  for (size_t index = 0; index < failures.size(); ++index) {
    if (!failures[index]) continue;
    warnings.set_file(library.sources[index].name);
    warnings.report({"run.unreadable_file", fmt::format("Left out: {}.", *failures[index])});
  }
}

// Takes the model files out of `sources`, unless there is nothing else. They are read only for a view of the graph.
std::vector<RunEntry> set_models_aside(std::vector<Source>& sources, const LoadOptions& options) {
  const auto is_model = [](const Source& source) { return source.format->is_model; };
  if (std::ranges::all_of(sources, is_model)) return {};
  std::vector<Source> models;
  std::ranges::copy_if(sources, std::back_inserter(models), is_model);
  std::erase_if(sources, is_model);
  LoadOptions unwatched = options;
  unwatched.read.progress = nullptr;
  const auto library = std::make_shared<Library>(std::move(models), unwatched);
  std::vector<RunEntry> entries;
  for (size_t index = 0; index < library->sources.size(); ++index) {
    const auto load = [library, index] {
      const ProfileCache::Profiles profiles = library->load(index);
      return std::shared_ptr<const Profile>(profiles, &profiles->front());
    };
    entries.push_back({.file = library->sources[index].name, .load = load});
  }
  return entries;
}

}  // namespace

Run open_run(const std::vector<std::string>& paths, const LoadOptions& options) {
  Progress* const progress = options.read.progress;
  WarningLog warnings;
  std::vector<Source> sources;
  std::string failure;
  for (const std::string& path : paths) try {
      for (Source& source : discover(path, progress, warnings)) sources.push_back(std::move(source));
    } catch (const FileError& error) {
      // Another host may have what this one lacks.
      if (options.team == nullptr) throw;
      failure = error.what();
    }
  Run run{.path = paths.size() > 1 ? fmt::format("{} and {} more", paths.front(), paths.size() - 1) : paths.front()};
  if (run.path == "-") run.path = "standard input";
  regroup_sources(sources);
  run.models = set_models_aside(sources, options);
  run.team = options.team;
  std::optional<SharedSources> shared;
  if (run.team != nullptr) shared.emplace(*run.team, sources, warnings, failure);
  for (const Source& source : sources) {
    for (const InputFile& file : source.files) {
      if (progress != nullptr) progress->total += file.size();
    }
  }

  const auto library = std::make_shared<Library>(std::move(sources), options);
  identify_all(*library, shared, warnings);
  run.counts_cycles = settle_time_unit(*library, warnings);
  warnings.set_file(run.path);
  assign_ranks(library->seats, warnings);
  assign_captures(library->seats, warnings);
  library->seat_loaded();

  for (size_t index = 0; index < library->sources.size(); ++index) {
    for (size_t position = 0; position < library->seats[index].size(); ++position) {
      const Seat& seat = library->seats[index][position];
      const auto load = [library, index, position] {
        const ProfileCache::Profiles profiles = library->load(index);
        return std::shared_ptr<const Profile>(profiles, &(*profiles)[position]);
      };
      run.entries.push_back(
          {seat.rank, seat.capture, library->sources[index].name, load, shared ? shared->process_of(index) : 0});
    }
  }
  std::ranges::stable_sort(run.entries, {}, [](const RunEntry& entry) { return std::pair(entry.rank, entry.capture); });
  run.warnings = warnings.all();
  return run;
}

}  // namespace opscope
