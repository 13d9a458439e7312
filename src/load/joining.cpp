#include "load/joining.h"

#include <algorithm>
#include <filesystem>
#include <numeric>
#include <set>
#include <tuple>

namespace opscope {
namespace {

constexpr Nanos kLargestClockError = Nanos{30} * 60 * 1'000'000'000;
// Bounds on collective_drift(). Between them it proves nothing.
constexpr double kDriftInLockStep = 0.005, kDriftOfOtherRun = 0.02;

bool may_be_same_size(const Identity& a, const Identity& b) {
  return !a.world_size || !b.world_size || a.world_size == b.world_size;
}

// Whether `later` is a further window of the schedule that recorded `earlier`. A container gives each run the same
// process id, so the steps must go on too.
bool is_later_window(const Assignment& earlier, const Assignment& later, bool has_same_name) {
  const Identity &one = earlier.identity, &other = later.identity;
  if (!may_be_same_size(one, other) || !may_be_same_device(one, other)) return false;
  if (one.capture && other.capture) return *one.capture < *other.capture;
  const Outline &a = *earlier.outline, &b = *later.outline;
  if (one.rank == other.rank && !runs_similar_model(a, b)) return false;
  if (a.steps > 0 || b.steps > 0) return a.steps > 0 && b.steps > 0 && a.last_step < b.first_step;
  // With neither steps nor dates, the worker's name is all there is to go by.
  return !a.clock_origin && !b.clock_origin && !one.rank && has_same_name;
}

bool may_be_same_process(const Assignment& a, const Assignment& b) {
  const Identity &one = a.identity, &other = b.identity;
  return a.profiler == b.profiler && one.rank == other.rank && one.process == other.process && one.host == other.host &&
         (one.rank || one.worker == other.worker || !one.process.empty());
}

// Two batches that may be different ranks of one recording. The likeliest come first.
struct Pairing {
  bool is_apart_in_time = false;
  double drift = 0;
  int64_t unlikeness = 0;  // Of their names.
  Nanos gap = 0;
  size_t first = 0;
  size_t second = 0;

  bool operator<(const Pairing& other) const {
    return std::tie(is_apart_in_time, drift, unlikeness, gap, first, second) <
           std::tie(other.is_apart_in_time, other.drift, other.unlikeness, other.gap, other.first, other.second);
  }
};

// Whether they can be ranks of one job that seem apart in time only because their clocks differ.
bool may_have_other_clock(const Assignment& a, const Assignment& b, std::optional<double> drift) {
  const Outline &one = *a.outline, &other = *b.outline;
  if (one.steps > 0 && other.steps > 0 && (one.last_step < other.first_step || other.last_step < one.first_step))
    return false;
  const std::string &host = a.identity.host, &other_host = b.identity.host;
  const bool on_other_hosts = !host.empty() && !other_host.empty() && host != other_host;
  const bool in_lock_step = drift && *drift <= kDriftInLockStep;
  if (time_between(one, other) > kLargestClockError) return on_other_hosts && in_lock_step;
  if (in_lock_step) return true;
  // The stages of a pipeline run other operators, at other times.
  const bool is_pipeline = one.has_transfers && other.has_transfers;
  if (!is_pipeline && (drift > kDriftOfOtherRun || !runs_similar_model(one, other))) return false;
  return (a.identity.rank && b.identity.rank) || (on_other_hosts && one.collectives > 0 && other.collectives > 0);
}

// The batches that are joined so far.
struct JoinedBatches {
  std::vector<size_t> batches;
  std::set<int64_t> ranks;
  std::set<std::string> workers;  // Those without a rank.
  std::set<std::string> hosts;
  std::optional<int64_t> world_size;
};

template <typename Set>
bool have_in_common(const Set& a, const Set& b) {
  const Set &small = a.size() < b.size() ? a : b, &large = a.size() < b.size() ? b : a;
  return std::ranges::any_of(small, [&](const auto& item) { return large.contains(item); });
}

class BatchJoiner {
 public:
  BatchJoiner(std::vector<Batch> batches, const std::vector<Source>& sources, Assignments& assignments)
      : batches_(std::move(batches)), sources_(sources), assignments_(assignments), owner_(batches_.size()) {
    std::ranges::sort(batches_, {}, [&](const Batch& batch) {
      const Assignment& assignment = assignments[batch.front()].front();
      return std::tuple(assignment.outline->start(), assignment.identity.capture, assignment.outline->first_step,
                        std::ranges::min(batch));
    });
    std::iota(owner_.begin(), owner_.end(), 0);
    joined_.resize(batches_.size());
  }

  std::vector<std::vector<size_t>> join() {
    for (size_t batch = 0; batch < batches_.size(); ++batch) {
      if (const std::optional<size_t> earlier = window_before(batch)) {
        owner_[batch] = owner_[*earlier];
        name_workers_after(batches_[*earlier], batches_[batch]);
      }
      enter(batch);
    }
    for (const Pairing& pairing : pairings()) {
      if (has_room_for(pairing)) merge(owner_[pairing.first], owner_[pairing.second]);
    }
    std::vector<std::vector<size_t>> recordings;
    for (JoinedBatches& one : joined_) {
      if (one.batches.empty()) continue;
      std::ranges::sort(one.batches);
      std::vector<size_t>& sources = recordings.emplace_back();
      for (const size_t batch : one.batches)
        sources.insert(sources.end(), batches_[batch].begin(), batches_[batch].end());
    }
    return recordings;
  }

 private:
  const Assignment& first_of(size_t batch) const { return assignments_[batches_[batch].front()].front(); }

  // A source of `earlier` whose process is in `later` too. Either batch may lack the other's first rank.
  std::optional<size_t> shared_process(const Batch& earlier, const Batch& later, bool by_name) const {
    const auto is_shared = [&](size_t a, size_t b) {
      const Assignment &one = assignments_[a].front(), &other = assignments_[b].front();
      return !continued_.contains(a) && may_be_same_process(one, other) &&
             (!by_name || one.identity.rank || one.identity.worker == other.identity.worker);
    };
    for (const size_t source : earlier) {
      if (is_shared(source, later.front())) return source;
    }
    const bool has_first =
        std::ranges::any_of(later, [&](size_t source) { return is_shared(earlier.front(), source); });
    return has_first ? std::optional(earlier.front()) : std::nullopt;
  }

  std::optional<size_t> window_before(size_t batch) {
    const Assignment& later = first_of(batch);
    if (later.is_whole_job) return std::nullopt;
    for (const bool by_name : {true, false}) {
      for (size_t earlier = batch; earlier-- > 0;) {
        const std::optional<size_t> source = shared_process(batches_[earlier], batches_[batch], by_name);
        if (!source || first_of(earlier).is_whole_job) continue;
        if (is_later_window(first_of(earlier), later, by_name)) {
          continued_.insert(*source);
          return earlier;
        }
        // The process began anew, unless that is a copy of this window.
        if (first_of(earlier).outline->start() != later.outline->start()) return std::nullopt;
      }
    }
    return std::nullopt;
  }

  // Users name a file for each window, as "trace_10.json" and "trace_20.json".
  void name_workers_after(const Batch& earlier, const Batch& later) {
    for (const size_t source : later) {
      Assignment& assignment = assignments_[source].front();
      if (assignment.identity.rank) continue;
      const auto is_same = [&](size_t other) { return may_be_same_process(assignments_[other].front(), assignment); };
      if (std::ranges::count_if(earlier, is_same) == 1)
        assignment.identity.worker = assignments_[*std::ranges::find_if(earlier, is_same)].front().identity.worker;
    }
  }

  void enter(size_t batch) {
    JoinedBatches& into = joined_[owner_[batch]];
    into.batches.push_back(batch);
    for (const size_t source : batches_[batch]) {
      for (const Assignment& assignment : assignments_[source]) {
        const Identity& who = assignment.identity;
        who.rank ? void(into.ranks.insert(*who.rank)) : void(into.workers.insert(who.worker));
        if (!who.host.empty()) into.hosts.insert(who.host);
        if (who.world_size) into.world_size = who.world_size;
      }
    }
  }

  std::optional<Pairing> pairing_of(size_t first, size_t second) const {
    const Assignment &a = first_of(first), &b = first_of(second);
    const std::string &name = sources_[batches_[first].front()].name,
                      &other_name = sources_[batches_[second].front()].name;
    if (a.may_be_partition && b.may_be_partition) {
      const std::filesystem::path one = name, other = other_name;
      // Parts are recorded with the same settings, so their reader has the same to say of each.
      const bool are_parts = a.outline->warning_codes == b.outline->warning_codes &&
                             one.parent_path() == other.parent_path() && one.extension() == other.extension() &&
                             !runs_similar_model(*a.outline, *b.outline);
      return are_parts ? std::optional(Pairing{.first = first, .second = second}) : std::nullopt;
    }
    if (a.is_whole_job || b.is_whole_job || a.profiler != b.profiler ||
        !has_room_for({.first = first, .second = second}))
      return std::nullopt;
    const bool at_once = ran_at_once(a, b);
    const std::optional<double> drift = collective_drift(*a.outline, *b.outline);
    if (!at_once && !may_have_other_clock(a, b, drift)) return std::nullopt;
    if (!(a.identity.rank && b.identity.rank) && !work_alike(a, b)) return std::nullopt;
    // A job may mix devices, but that takes proof.
    const bool is_proven = at_once && a.outline->clock_origin && drift && *drift <= kDriftInLockStep;
    if (!may_be_same_device(a.identity, b.identity) && !is_proven) return std::nullopt;
    return Pairing{!at_once,
                   drift.value_or(kDriftOfOtherRun),
                   -shared_prefix(name, other_name),
                   time_between(*a.outline, *b.outline),
                   first,
                   second};
  }

  std::vector<Pairing> pairings() const {
    std::vector<Pairing> all;
    for (size_t second = 0; second < batches_.size(); ++second) {
      for (size_t first = 0; first < second; ++first) {
        if (const std::optional<Pairing> pairing = pairing_of(first, second)) all.push_back(*pairing);
      }
    }
    std::sort(all.begin(), all.end());
    return all;
  }

  bool has_room_for(const Pairing& pairing) const {
    const JoinedBatches &a = joined_[owner_[pairing.first]], &b = joined_[owner_[pairing.second]];
    if (have_in_common(a.ranks, b.ranks) || have_in_common(a.workers, b.workers)) return false;
    if (a.world_size && b.world_size && a.world_size != b.world_size) return false;
    const int64_t ranks = std::ssize(a.ranks) + std::ssize(b.ranks),
                  workers = std::ssize(a.workers) + std::ssize(b.workers);
    if (workers > 0 && ranks + workers > std::max(a.world_size, b.world_size).value_or(INT64_MAX)) return false;
    // One host has one clock. Containers on several may share a name, though.
    return !pairing.is_apart_in_time || !have_in_common(a.hosts, b.hosts) ||
           (workers == 0 && pairing.drift <= kDriftInLockStep);
  }

  void merge(size_t kept, size_t ended) {
    const std::vector<size_t> batches = std::move(joined_[ended].batches);
    joined_[ended] = {};
    for (const size_t batch : batches) {
      owner_[batch] = kept;
      enter(batch);
    }
  }

  std::vector<Batch> batches_;  // Earliest first.
  const std::vector<Source>& sources_;
  Assignments& assignments_;
  std::vector<size_t> owner_;  // By batch, an index into joined_.
  std::vector<JoinedBatches> joined_;
  std::set<size_t> continued_;  // Sources whose next window is found.
};

}  // namespace

bool may_be_same_device(const Identity& a, const Identity& b) {
  return a.device.empty() || b.device.empty() || a.device == b.device;
}

std::vector<std::vector<size_t>> join_batches(std::vector<Batch> batches, const std::vector<Source>& sources,
                                              Assignments& assignments) {
  return BatchJoiner(std::move(batches), sources, assignments).join();
}

}  // namespace opscope
