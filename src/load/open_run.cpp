#include "load/open_run.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <set>
#include <utility>

#include "base/error.h"
#include "base/parallel.h"
#include "base/text.h"
#include "load/discovery.h"
#include "load/graph_replays.h"
#include "load/joining.h"
#include "load/profile_cache.h"
#include "load/recordings.h"
#include "load/sharing.h"
#include "model/attach_measurements.h"
#include "model/cycles.h"
#include "model/graph.h"
#include "model/graph_operands.h"
#include "model/operator_calls.h"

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

constexpr Problem kPooled{"run.recordings_pooled",
                          "These files are several recordings, read as one job as asked. Means and verdicts mix them."};

Assignment assignment_for(const Format& format, Identity identity) {
  const bool is_whole_job = identity.is_merged || (format.has_one_process && !identity.rank);
  return {.identity = std::move(identity),
          .has_timeline = !format.is_untimed,
          .is_measured = !format.is_untimed && !format.is_model,
          .is_whole_job = is_whole_job,
          .may_be_partition = format.has_partitions,
          .profiler = std::string(format.name.substr(0, format.name.find('-')))};
}

// Adds what only the whole profile tells.
void add_outline(const Profile& profile, Assignment& assignment) {
  assignment.outline = outline_of(profile);
  Identity& who = assignment.identity;
  if (!who.world_size) who.world_size = profile.world_size;
  if (who.device.empty() && !profile.hardware.devices.empty()) who.device = profile.hardware.devices.front().name;
  if (!who.time) who.time = assignment.outline->start();
  assignment.is_whole_job |= profile.identity.is_merged;
}

// What a run's entries share, to load their profiles later.
class Library {
 public:
  Library(std::vector<Source> found, const LoadOptions& options)
      : sources(std::move(found)),
        assignments(sources.size()),
        options_(options),
        cache_(sources.size(), options.cache_bytes) {}

  // Learns who recorded each profile of a source, reading it only if nothing quicker tells.
  void identify(size_t index) {
    const Source& source = sources[index];
    if (source.files.empty()) return;  // Another process reads it.
    const std::optional<Identity> known =
        source.format->identify ? source.format->identify(source.files) : std::nullopt;
    if (known) return assignments[index].push_back(assignment_for(*source.format, *known));
    const ProfileCache::Profiles profiles = load(index);
    for (const Profile& profile : *profiles) {
      Assignment& assignment = assignments[index].emplace_back(assignment_for(*source.format, profile.identity));
      assignment.counts_cycles = profile.counts_cycles;
      assignment.has_timeline = profile.has(Facet::kTimeline);
      assignment.is_measured &=
          assignment.has_timeline || profile.has(Facet::kMemory) || !profile.reported_steps.empty();
      if (sources.size() > 1) add_outline(profile, assignment);
    }
  }

  // Reads a source that was identified by its head.
  void outline(size_t index) {
    if (sources[index].files.empty() || assignments[index].front().outline) return;
    try {
      add_outline(load(index)->front(), assignments[index].front());
    } catch (const FileError&) {
      if (options_.read.progress != nullptr && options_.read.progress->cancelled) throw;
      // A view that reads it reports the cause.
      const Nanos time = assignments[index].front().identity.time.value_or(0);
      assignments[index].front().outline = {.extent = {time, time}, .is_cut_off = true};
    }
  }

  // Tells the profiles that identify() left in memory their ranks, and what the captures say.
  void assign_loaded() {
    for (size_t index = 0; index < sources.size(); ++index) {
      if (assignments[index].empty()) continue;
      const ProfileCache::Profiles profiles = cache_.peek(index);
      if (!profiles) continue;
      assign(index, *profiles);
      add_captures(*profiles);
    }
  }

  ProfileCache::Profiles load(size_t index) {
    return cache_.get(index, [&] {
      const Source& source = sources[index];
      std::vector<Profile> profiles = source.format->read(source.files, options_.read);
      for (Profile& profile : profiles) {
        const std::optional<double> clock = options_.clock_mhz ? options_.clock_mhz : profile.clock_mhz;
        const bool has_units = profile.has(Facet::kUnitCosts);
        if (clock && (profile.counts_cycles ||
                      (has_units && profile.operator_calls->may_be_cycles && !profile.operator_calls->in_cycles)))
          apply_clock(profile, *clock);
        if (measurements && profile.has(Facet::kTimeline)) attach_measurements(*measurements, profile);
        if (has_units && profile.operator_calls->in_cycles) profile.clock_mhz = clock;
        if ((has_units || profile.hardware.platform == "Ascend") && model) add_model(profile);
      }
      if (!assignments[index].empty()) assign(index, profiles);
      add_captures(profiles);
      return profiles;
    });
  }

  std::vector<Source> sources;
  Assignments assignments;
  std::vector<CapturedPass> captures;
  std::optional<RunEntry> model;        // Where just one lies beside the profiles.
  std::optional<Profile> measurements;  // Of single kernels, found beside the profiles.

 private:
  void add_captures(std::vector<Profile>& profiles) const {
    if (captures.empty()) return;
    for (Profile& profile : profiles) explain_replays(captures, profile);
  }

  // Rules see only a profile, so it gets a graph that tells what the profile cannot: what was not fused or delegated.
  void add_model(Profile& profile) const try {
    const std::shared_ptr<const Profile> loaded = model->load();
    if (profile.has(Facet::kUnitCosts)) take_operands_from(*loaded->graph, profile);
    const auto has = [&](NodeRole role) {
      return std::ranges::count(loaded->graph->nodes, role, &GraphNode::role) > 0;
    };
    const bool is_split = profile.has(Facet::kUnitCosts) && has(NodeRole::kDelegate) && has(NodeRole::kFallback);
    if (is_split || loaded->hardware.platform == profile.hardware.platform) profile.graph = loaded->graph;
  } catch (const FileError& error) {
    profile.warnings.report({"run.unreadable_model", fmt::format("Operators have no shapes: {}.", error.what())});
  }

  void assign(size_t index, std::vector<Profile>& profiles) const {
    if (profiles.size() != assignments[index].size())
      throw FileError(sources[index].name, "it changed after it was opened");
    for (size_t position = 0; position < profiles.size(); ++position) {
      profiles[position].rank = assignments[index][position].rank;
      profiles[position].capture = assignments[index][position].capture;
      const Identity& identity = profiles[position].identity;
      if (!identity.rank) profiles[position].worker = identity.worker.substr(identity.worker.rfind('/') + 1);
    }
  }

  LoadOptions options_;
  ProfileCache cache_;
};

// Workers without a recorded rank take the free ranks in order of their names.
void assign_ranks(const std::vector<Assignment*>& assignments, WarningLog& warnings) {
  std::set<int64_t> recorded;
  std::map<std::string, int64_t, decltype(&natural_less)> numbered(natural_less);
  for (const Assignment* assignment : assignments)
    assignment->identity.rank ? void(recorded.insert(*assignment->identity.rank))
                              : void(numbered[assignment->identity.worker]);
  if (!recorded.empty()) warnings.report(kMixedRanks, {}, std::ssize(numbered));
  int64_t next = 0;
  for (auto& worker : numbered) {
    while (recorded.contains(next)) ++next;
    worker.second = next++;
  }
  for (Assignment* assignment : assignments)
    assignment->rank = assignment->identity.rank ? *assignment->identity.rank : numbered[assignment->identity.worker];
}

// Captures count in the order given. Where windows are numbered, the same window is the same capture on each rank.
void assign_captures(const std::vector<Assignment*>& assignments, WarningLog& warnings) {
  std::set<int64_t> windows;
  for (const Assignment* assignment : assignments) {
    if (assignment->identity.capture) windows.insert(*assignment->identity.capture);
  }
  std::map<int64_t, std::set<int64_t>> taken;
  for (Assignment* assignment : assignments) {
    std::set<int64_t>& of_rank = taken[assignment->rank];
    const std::optional<int64_t> window = assignment->identity.capture;
    assignment->capture = window ? std::distance(windows.begin(), windows.find(*window)) : std::ssize(of_rank);
    while (!of_rank.insert(assignment->capture).second) ++assignment->capture;
    if (of_rank.size() == 2) warnings.report(kSeveralCaptures);
  }
}

// Cycles and times must not be added up, so a run keeps only one of them. Returns whether that is cycles.
bool settle_time_unit(Library& library, WarningLog& warnings) {
  const auto any_source = [&](auto test) {
    return std::ranges::any_of(library.assignments,
                               [&](const auto& group) { return std::ranges::any_of(group, test); });
  };
  if (!any_source([](const Assignment& assignment) { return assignment.has_timeline && !assignment.counts_cycles; })) {
    return any_source([](const Assignment& assignment) { return assignment.counts_cycles; });
  }
  for (size_t index = 0; index < library.assignments.size(); ++index) {
    const auto is_timed_in_cycles = [](const Assignment& assignment) {
      return assignment.has_timeline && assignment.counts_cycles;
    };
    if (std::ranges::none_of(library.assignments[index], is_timed_in_cycles)) continue;
    library.assignments[index].clear();
    warnings.set_file(library.sources[index].name);
    warnings.report(kCyclesAmidTimes);
  }
  return false;
}

// A few at a time, because each may take a whole profile into memory.
void for_each_in_lanes(size_t count, const std::function<void(size_t)>& work) {
  const size_t lanes = std::min<size_t>(thread_count(), 4);
  parallel_for(lanes, [&](size_t lane) {
    for (size_t index = lane; index < count; index += lanes) work(index);
  });
}

void identify_all(Library& library, const std::optional<SharedSources>& shared, WarningLog& warnings) {
  std::vector<std::optional<std::string>> failures(library.sources.size());
  for_each_in_lanes(failures.size(), [&](size_t index) {
    try {
      library.identify(index);
    } catch (const FileError& error) {
      failures[index] = error.cause();
    }
  });
  if (shared) shared->share(library.assignments, failures);
  if (std::ranges::all_of(failures, &std::optional<std::string>::has_value))
    throw FileError(library.sources.front().name, *failures.front());
  for (size_t index = 0; index < failures.size(); ++index) {
    if (!failures[index]) continue;
    warnings.set_file(library.sources[index].name);
    warnings.report({"run.unreadable_file", fmt::format("Left out: {}.", *failures[index])});
  }
}

void outline_all(Library& library, const std::optional<SharedSources>& shared, const std::vector<size_t>& sources) {
  for_each_in_lanes(sources.size(), [&](size_t index) { library.outline(sources[index]); });
  std::vector<std::optional<std::string>> no_failures(library.sources.size());
  if (shared) shared->share(library.assignments, no_failures);
}

// A graph's capture is no recording of the job, unless there is no other. Returns whether any was set aside.
bool set_captures_aside(const std::vector<Batch>& batches, Library& library, std::vector<CapturedPass>& captures) {
  const auto is_capture = [&](const Batch& batch) {
    const std::optional<Outline>& outline = library.assignments[batch.front()].front().outline;
    return outline && outline->is_graph_capture;
  };
  if (std::ranges::all_of(batches, is_capture) || std::ranges::none_of(batches, is_capture)) return false;
  for (const Batch& batch : batches) {
    if (!is_capture(batch)) continue;
    // Ranks run the same model, so one stands for its batch. Where a team shares the run, another process may have it.
    if (!library.sources[batch.front()].files.empty())
      std::ranges::move(captured_passes(library.load(batch.front())->front()), std::back_inserter(captures));
    for (const size_t index : batch) library.assignments[index].clear();
  }
  return true;
}

std::vector<CapturedPass> read_captures(const std::string& path) {
  const Run run = open_run({path}, {.recording = kAllRecordings});
  std::vector<CapturedPass> passes;
  for (const RunEntry& entry : run.entries)
    std::ranges::move(captured_passes(*entry.load()), std::back_inserter(passes));
  if (passes.empty())
    throw FileError(path, "it holds no launches, so it is neither a graph's capture nor an eager run");
  return passes;
}

// The sources of each recording. Files are read only where their heads leave a doubt, and then one for each batch.
std::vector<std::vector<size_t>> find_recordings(Library& library, const std::optional<SharedSources>& shared,
                                                 std::vector<CapturedPass>* captures) {
  // Without ranks, heads say little of the job. Many such files that start together are no coincidence, though.
  constexpr size_t kMostReadWithoutRank = 16;
  std::vector<size_t> without_rank;
  for (size_t index = 0; index < library.assignments.size(); ++index) {
    const std::vector<Assignment>& assignments = library.assignments[index];
    if (!assignments.empty() && assignments.front().is_measured && !assignments.front().identity.rank)
      without_rank.push_back(index);
  }
  if (without_rank.size() > 1 && without_rank.size() <= kMostReadWithoutRank)
    outline_all(library, shared, without_rank);
  std::vector<Batch> singles;
  singles.reserve(without_rank.size());
  for (const size_t index : without_rank) singles.push_back({index});
  if (captures != nullptr) set_captures_aside(singles, library, *captures);

  const std::vector<Batch> batches = sort_into_batches(library.sources, library.assignments);
  if (batches.size() <= 1) return {batches.empty() ? Batch() : batches.front()};
  std::vector<size_t> firsts;
  firsts.reserve(batches.size());
  for (const Batch& batch : batches) firsts.push_back(batch.front());
  outline_all(library, shared, firsts);
  if (captures != nullptr && set_captures_aside(batches, library, *captures))
    return find_recordings(library, shared, captures);
  return join_batches(batches, library.sources, library.assignments);
}

// Gives the run the profiles of a recording, and those their ranks and captures.
void fill_run(Run& run, const FoundRecording& recording, const std::shared_ptr<Library>& library,
              const std::optional<SharedSources>& shared, WarningLog warnings) {
  std::vector<Assignment*> assignments;
  for (const size_t index : recording.sources) {
    for (Assignment& assignment : library->assignments[index]) assignments.push_back(&assignment);
  }
  warnings.set_file(run.path);
  assign_ranks(assignments, warnings);
  assign_captures(assignments, warnings);
  for (const size_t index : recording.sources) {
    for (size_t position = 0; position < library->assignments[index].size(); ++position) {
      const Assignment& assignment = library->assignments[index][position];
      const auto load = [library, index, position] {
        const ProfileCache::Profiles profiles = library->load(index);
        return std::shared_ptr<const Profile>(profiles, &(*profiles)[position]);
      };
      run.entries.push_back({assignment.rank, assignment.capture, library->sources[index].name, load,
                             shared ? shared->process_of(index) : 0});
    }
  }
  std::ranges::stable_sort(run.entries, {}, [](const RunEntry& entry) { return std::pair(entry.rank, entry.capture); });
  run.recording = recording.label;
  run.warnings = warnings.all();
}

// Takes the model files out of `sources`, unless there is nothing else. They are read only where they are needed.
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

// Takes the counters of single kernels out of `sources` and reads them, if there is a trace for them to add to.
std::optional<Profile> set_measurements_aside(std::vector<Source>& sources, WarningLog& warnings) {
  const auto is_trace = [](const Source& source) {
    return !source.format->measures_kernels && !source.format->is_untimed && !source.format->is_model;
  };
  const auto found = std::ranges::find_if(sources, [](const Source& one) { return one.format->measures_kernels; });
  if (found == sources.end() || std::ranges::none_of(sources, is_trace)) return std::nullopt;
  const Source source = std::move(*found);
  sources.erase(found);
  try {
    Profile measured = std::move(source.format->read(source.files, {}).front());
    for (const Warning& one : measured.warnings.all()) {
      warnings.set_file(one.file);
      if (!one.code.ends_with(".no_timeline")) warnings.report({one.code, one.message}, one.offset, one.count);
    }
    return measured;
  } catch (const FileError& error) {
    warnings.set_file(source.name);
    warnings.report({"run.unreadable_file", fmt::format("Left out: {}.", error.cause())});
    return std::nullopt;
  }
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
  std::optional<Profile> measurements = set_measurements_aside(sources, warnings);
  run.team = options.team;
  std::optional<SharedSources> shared;
  if (run.team != nullptr) shared.emplace(*run.team, sources, warnings, failure);
  for (const Source& source : sources) {
    for (const InputFile& file : source.files) {
      if (progress != nullptr) progress->total += file.size();
    }
  }

  const auto library = std::make_shared<Library>(std::move(sources), options);
  if (run.models.size() == 1) library->model = run.models.front();
  library->measurements = std::move(measurements);
  identify_all(*library, shared, warnings);
  run.counts_cycles = settle_time_unit(*library, warnings);
  warnings.set_file(run.path);
  const bool pools = options.recording == kAllRecordings;
  if (!pools) leave_out_twins(library->sources, library->assignments, warnings);
  std::vector<CapturedPass> captures;
  std::vector<std::vector<size_t>> joined = find_recordings(*library, shared, pools ? nullptr : &captures);
  library->captures = options.capture_trace.empty() ? std::move(captures) : read_captures(options.capture_trace);
  if (pools) {
    if (joined.size() > 1) warnings.report(kPooled);
    for (const std::vector<size_t>& one : std::exchange(joined, std::vector<std::vector<size_t>>(1)))
      joined.front().insert(joined.front().end(), one.begin(), one.end());
    std::ranges::sort(joined.front());
  }
  RecordingChoice choice = choose_recording(joined, pools ? std::nullopt : options.recording, library->sources,
                                            library->assignments, run.path, warnings);
  FoundRecording& chosen = choice.recordings[choice.chosen];
  for (size_t index = 0; index < library->assignments.size(); ++index) {
    if (std::ranges::none_of(library->assignments[index], &Assignment::is_measured)) chosen.sources.push_back(index);
  }
  const Run empty = run;
  for (const FoundRecording& recording : choice.recordings) {
    const bool is_chosen = &recording == &chosen;
    fill_run(is_chosen ? run : run.other_recordings.emplace_back(empty), recording, library, shared,
             is_chosen ? warnings : WarningLog());
  }
  library->assign_loaded();
  return run;
}

}  // namespace opscope
