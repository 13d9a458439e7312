#include "load/recordings.h"

#include <fmt/chrono.h>
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "load/batches.h"
#include "load/joining.h"

namespace opscope {
namespace {

struct Candidate {
  std::vector<size_t> sources;
  const Assignment* first = nullptr;
  int64_t ranks = 0;
  bool has_one_file = false;
  bool is_outnumbered = false;  // Another recording of the same job has more of its ranks.
  bool is_copy = false;         // One file that repeats what is there rank by rank.

  const Outline& outline() const { return *first->outline; }
  bool is_whole() const {
    const std::optional<int64_t> world_size = first->identity.world_size;
    return !outline().is_cut_off && (world_size ? ranks >= *world_size : !is_outnumbered);
  }
};

Candidate candidate_of(const std::vector<size_t>& sources, const Assignments& assignments) {
  std::set<std::pair<std::optional<int64_t>, std::string>> ranks;
  for (const size_t source : sources) {
    for (const Assignment& assignment : assignments[source])
      ranks.emplace(assignment.identity.rank, assignment.identity.rank ? "" : assignment.identity.worker);
  }
  return {sources, &assignments[sources.front()].front(), std::ssize(ranks), sources.size() == 1};
}

bool has_same_setup(const Candidate& a, const Candidate& b) {
  return a.first->profiler == b.first->profiler && a.first->identity.world_size == b.first->identity.world_size &&
         may_be_same_device(a.first->identity, b.first->identity);
}

void compare_candidates(std::vector<Candidate>& candidates) {
  for (Candidate& one : candidates) {
    for (const Candidate& other : candidates) {
      if (other.ranks < std::max<int64_t>(one.ranks, 2)) continue;
      const bool has_more = other.ranks > one.ranks && has_same_setup(one, other);
      const bool has_parts =
          one.has_one_file && one.ranks > 1 && !other.has_one_file && time_between(one.outline(), other.outline()) == 0;
      if (!(has_more || has_parts) || !runs_similar_model(one.outline(), other.outline())) continue;
      one.is_outnumbered |= has_more;
      one.is_copy |= has_parts;
    }
  }
}

// A copy of the same events is no second sample of the job.
bool repeats(const Candidate& one, const Candidate& chosen) {
  return !one.is_copy && one.is_whole() == chosen.is_whole() && one.ranks == chosen.ranks &&
         has_same_setup(one, chosen) && runs_same_model(one.outline(), chosen.outline()) &&
         (one.outline().start() != chosen.outline().start() ||
          one.outline().extent.length() != chosen.outline().extent.length());
}

// "rank0.json and 3 more (4 of 8 ranks, NVIDIA H100, 2025-03-03 11:07:37 UTC)"
std::string describe(const Candidate& one, std::string_view name) {
  constexpr Nanos kSecond = 1'000'000'000;
  const Identity& who = one.first->identity;
  std::vector<std::string> facts = {who.world_size > one.ranks
                                        ? fmt::format("{} of {} ranks", one.ranks, *who.world_size)
                                        : counted(one.ranks, "rank")};
  if (one.is_copy) facts.emplace_back("a merged copy");
  if (one.outline().is_cut_off) facts.emplace_back("cut off");
  if (!who.device.empty()) facts.push_back(who.device);
  if (one.outline().clock_origin)
    facts.push_back(
        fmt::format("{:%F %T} UTC", fmt::gmtime(static_cast<std::time_t>(one.outline().start() / kSecond))));
  return fmt::format("{}{} ({})", name, one.has_one_file ? "" : fmt::format(" and {} more", one.sources.size() - 1),
                     join(facts, ", "));
}

// The length of the folder that holds them all.
size_t common_folder_length(const std::vector<Candidate>& candidates, const std::vector<Source>& sources) {
  std::string_view common = sources[candidates.front().sources.front()].name;
  for (const Candidate& one : candidates)
    common = common.substr(0, shared_prefix(common, sources[one.sources.front()].name));
  return common.rfind('/') + 1;
}

// The newest `most`, and the chosen one.
std::string list_recordings(const RecordingChoice& choice, size_t most) {
  std::vector<std::string> lines;
  const size_t count = choice.recordings.size();
  for (size_t index = 0; index < count; ++index) {
    const RecordingLabel& label = choice.recordings[index].label;
    if (count - index <= most || index == choice.chosen)
      lines.push_back(fmt::format("{}: {}", label.number, label.description));
  }
  if (lines.size() < count) lines.push_back(fmt::format("and {} older", count - lines.size()));
  return join(lines, "; ");
}

}  // namespace

RecordingChoice choose_recording(const std::vector<std::vector<size_t>>& joined, std::optional<int64_t> wanted,
                                 const std::vector<Source>& sources, const Assignments& assignments,
                                 const std::string& path, WarningLog& warnings) {
  constexpr size_t kMostListed = 8;
  if (joined.size() == 1) {
    if (wanted > 1) throw FileError(path, fmt::format("there is no recording {}; it holds only one", *wanted));
    return {{{.sources = joined.front()}}};
  }
  std::vector<Candidate> candidates;
  candidates.reserve(joined.size());
  for (const std::vector<size_t>& one : joined) candidates.push_back(candidate_of(one, assignments));
  // A device's own clock says nothing of the date, so the order of the names must do.
  std::ranges::sort(candidates, {}, [](const Candidate& one) {
    const bool is_dated = one.outline().clock_origin || !one.first->is_whole_job;
    return std::pair(is_dated ? one.outline().start() : 0, one.sources.front());
  });
  compare_candidates(candidates);

  RecordingChoice choice;
  const auto merit = [&](size_t index) {
    return std::tuple(!candidates[index].is_copy, candidates[index].is_whole(), !candidates[index].is_outnumbered);
  };
  for (size_t index = 0; index < candidates.size(); ++index) {
    if (merit(index) >= merit(choice.chosen)) choice.chosen = index;
  }
  const bool exists = wanted >= 1 && wanted <= std::ssize(candidates);
  if (exists) choice.chosen = *wanted - 1;
  const size_t folder = common_folder_length(candidates, sources);
  for (const Candidate& one : candidates) {
    const RecordingLabel label{.number = std::ssize(choice.recordings) + 1,
                               .description = describe(one, sources[one.sources.front()].name.substr(folder)),
                               .is_whole = one.is_whole(),
                               .is_repeat = repeats(one, candidates[choice.chosen])};
    choice.recordings.push_back({label, one.sources});
  }
  if (wanted && !exists) {
    throw FileError(path,
                    fmt::format("there is no recording {}; they are {}", *wanted, list_recordings(choice, SIZE_MAX)));
  }
  if (!wanted) {
    warnings.report({"run.several_recordings",
                     fmt::format("These files are {} recordings, not one job, and only recording {} was read. Choose "
                                 "another with --recording N. {}.",
                                 candidates.size(), choice.chosen + 1, list_recordings(choice, kMostListed))});
  }
  return choice;
}

void leave_out_twins(const std::vector<Source>& sources, Assignments& assignments, WarningLog& warnings) {
  const auto extension = [&](size_t index) {
    const std::string_view name = sources[index].name;
    return name.substr(name.rfind(assignments[index].front().identity.capture_name));
  };
  std::map<std::string, size_t> kept;
  int64_t twins = 0;
  std::string example;
  for (size_t index = 0; index < assignments.size(); ++index) {
    if (assignments[index].size() != 1 || assignments[index].front().identity.capture_name.empty()) continue;
    const size_t first = kept.try_emplace(assignments[index].front().identity.capture_name, index).first->second;
    if (extension(first) == extension(index)) continue;
    if (twins++ == 0) example = extension(index);
    assignments[index].clear();
  }
  warnings.report({"run.same_capture_twice",
                   fmt::format("Files that repeat another in a second format were left out, such as {}. To read those, "
                               "open them by themselves.",
                               example)},
                  {}, twins);
}

}  // namespace opscope
