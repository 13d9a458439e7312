#include "load/batches.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <set>
#include <tuple>

namespace opscope {
namespace {

// How far apart the two start; nothing unless they plainly belong together.
std::optional<Nanos> distance_in_batch(const Assignment& a, const Assignment& b) {
  constexpr Nanos kFarthest = 2'000'000'000;  // No job starts again that soon.
  const std::optional<Nanos>&one = a.identity.time, &other = b.identity.time;
  const Nanos distance = one && other ? std::abs(*one - *other) : 0;
  const bool is_read_without_rank = !a.identity.rank && a.outline && b.outline;
  const bool belongs = is_read_without_rank ? ran_at_once(a, b) && work_alike(a, b) : distance <= kFarthest;
  return belongs ? std::optional(distance) : std::nullopt;
}

// A batch takes one file of each rank. Where it has the choice, that is the likest in name and then the nearest in
// time.
void add_files_of_rank(const std::vector<size_t>& files, const std::vector<Source>& sources,
                       const Assignments& assignments, std::vector<Batch>& batches) {
  std::vector<std::tuple<int64_t, Nanos, size_t, size_t>> choices;
  for (const size_t file : files) {
    for (size_t batch = 0; batch < batches.size(); ++batch) {
      const size_t first = batches[batch].front();
      if (const std::optional<Nanos> distance =
              distance_in_batch(assignments[first].front(), assignments[file].front()))
        choices.emplace_back(-shared_prefix(sources[first].name, sources[file].name), *distance, file, batch);
    }
  }
  std::ranges::sort(choices);
  std::set<size_t> placed, served;
  for (const auto& [likeness, distance, file, batch] : choices) {
    if (placed.contains(file) || !served.insert(batch).second) continue;
    placed.insert(file);
    batches[batch].push_back(file);
  }
  for (const size_t file : files) {
    if (!placed.contains(file)) batches.push_back({file});
  }
}

}  // namespace

bool ran_at_once(const Assignment& a, const Assignment& b) {
  constexpr Nanos kLongestLag = 1'000'000'000;  // Short captures of two workers need not overlap.
  const bool may_be_one_process = !a.identity.process.empty() && a.identity.process == b.identity.process &&
                                  a.identity.host == b.identity.host && a.identity.rank == b.identity.rank;
  return time_between(*a.outline, *b.outline) <= (may_be_one_process ? 0 : kLongestLag);
}

bool work_alike(const Assignment& a, const Assignment& b) {
  const Outline &one = *a.outline, &other = *b.outline;
  // One process is not two workers, though its file may be there twice.
  const bool is_one_process = !a.identity.process.empty() && a.identity.process == b.identity.process &&
                              a.identity.host == b.identity.host &&
                              (!a.identity.host.empty() || (one.clock_origin && one.extent == other.extent));
  return !is_one_process && one.has_device_work == other.has_device_work &&
         ((one.has_transfers && other.has_transfers) || runs_similar_model(one, other));
}

int64_t shared_prefix(std::string_view a, std::string_view b) { return std::ranges::mismatch(a, b).in1 - a.begin(); }

std::vector<Batch> sort_into_batches(const std::vector<Source>& sources, const Assignments& assignments) {
  using JobKind = std::tuple<std::string, std::optional<int64_t>, std::string, bool>;
  using RankOrWorker = std::pair<std::optional<int64_t>, std::string>;
  std::map<JobKind, std::map<RankOrWorker, std::vector<size_t>>> sorted;
  std::vector<Batch> all;
  for (size_t index = 0; index < assignments.size(); ++index) {
    if (std::ranges::none_of(assignments[index], &Assignment::is_measured)) continue;
    const Assignment& assignment = assignments[index].front();
    const Identity& who = assignment.identity;
    if (assignments[index].size() > 1 || assignment.is_whole_job) {
      all.push_back({index});
    } else {
      sorted[{assignment.profiler, who.world_size, who.device, who.rank.has_value()}]
            [{who.rank, who.rank ? "" : who.worker}]
                .push_back(index);
    }
  }
  for (const auto& kind : sorted) {
    std::vector<Batch> batches;
    for (const auto& rank : kind.second) add_files_of_rank(rank.second, sources, assignments, batches);
    all.insert(all.end(), batches.begin(), batches.end());
  }
  return all;
}

}  // namespace opscope
