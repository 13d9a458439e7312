#include "views/cluster/stragglers.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <set>

#include "base/median.h"
#include "base/units.h"
#include "base/weighted_mean.h"
#include "views/cluster/late_ranks.h"
#include "views/common/tally.h"

namespace opscope {
namespace {

// One step of a group, or one call where there are too few steps.
struct Round {
  std::map<int64_t, std::vector<Interval>> held_by;  // When all others stood waiting for that rank, on its own clock.
};

struct Suspect {
  int64_t rounds_last = 0;
  int64_t rounds = 0;
  Nanos held = 0;  // A step.
  const MatchedGroup* group = nullptr;
  TimelinePlace worst;  // What it did while the others waited longest.
};

// The chance that, of `members` ranks that are alike, any comes last in that many rounds.
double chance_of(int64_t last, int64_t rounds, int64_t members) {
  const double p = 1.0 / members;
  double tail = 0;
  for (int64_t count = last; count <= rounds; ++count) {
    tail += std::exp(std::lgamma(rounds + 1) - std::lgamma(count + 1) - std::lgamma(rounds - count + 1) +
                     count * std::log(p) + (rounds - count) * std::log(1 - p));
  }
  return members * tail;
}

// A step's exposed communication, over the steady steps. Null where the profile cannot tell.
std::optional<double> exposed_comm_of(const Cluster& cluster, uint32_t profile) {
  WeightedMean mean;
  for (size_t index = 0; index < cluster.digests[profile].steps.size(); ++index) {
    if (cluster.calls[profile].steps[index].state == StepState::kSteady)
      mean.add(cluster.digests[profile].steps[index].exposed_comm);
  }
  return mean.value();
}

// Waiting costs only where no compute covers it, and a late rank's later collectives show the same delay again. So
// the cost is at most what the typical other rank has in exposed communication beyond the late one.
Nanos cost_of_waiting(const Cluster& cluster, const MatchedGroup& group, int64_t rank, Nanos held) {
  std::vector<double> own, others;
  for (const uint32_t profile : group.profiles) {
    if (const std::optional<double> exposed = exposed_comm_of(cluster, profile))
      (cluster.rank(profile) == rank ? own : others).push_back(*exposed);
  }
  return own.empty() || others.empty() ? held
                                       : std::min<Nanos>(held, std::llround(upper_median(others) - upper_median(own)));
}

void judge_group(const Cluster& cluster, const std::vector<uint32_t>& calls, double least_share,
                 std::map<int64_t, Suspect>& suspects) {
  constexpr size_t kFewestRounds = 3;
  const MatchedGroup& group = cluster.matching.groups[cluster.matching.calls[calls.front()].group];
  std::map<std::pair<uint32_t, std::optional<int64_t>>, Round> by_step;
  std::vector<Round> by_call;
  std::set<int64_t> members;
  std::map<int64_t, TimelinePlace> worst;
  Nanos longest = 0;
  for (const uint32_t index : calls) {
    const MatchedCall& call = cluster.matching.calls[index];
    // The typical member's wait, so that a second slow rank does not hide the first.
    std::vector<Nanos> waits;
    for (const CallRef part : call.parts) {
      members.insert(cluster.rank(part.profile));
      waits.push_back(cluster.call(part).duration - call.transfer);
    }
    const RankCall& last = cluster.call(call.last);
    const Interval held{last.start - upper_median(waits), last.start};
    longest = std::max(longest, held.length());
    if (TimelinePlace& place = worst[cluster.rank(call.last.profile)]; held.length() > place.window.length()) {
      const Nanos origin = cluster.digests[call.last.profile].start;
      place = {cluster.calls[call.last.profile].capture, {held.start - origin, held.end - origin}};
    }
    by_step[{cluster.matching.window_of[call.last.profile], cluster.calls[call.last.profile].step_number(last)}]
        .held_by[cluster.rank(call.last.profile)]
        .push_back(held);
    by_call.push_back({{{cluster.rank(call.last.profile), {held}}}});
  }
  std::vector<Round> rounds;
  rounds.reserve(by_step.size());
  for (const auto& step : by_step) rounds.push_back(step.second);
  if (rounds.size() < kFewestRounds) {
    rounds = std::move(by_call);
    std::erase_if(rounds,
                  [&](const Round& round) { return round.held_by.begin()->second.front().length() * 10 < longest; });
  }
  std::map<int64_t, int64_t> times_last;
  for (const Round& round : rounds) {
    ++times_last[std::ranges::max_element(round.held_by, {}, [](const auto& rank) {
                   return IntervalSet(rank.second).length();
                 })->first];
  }
  for (const auto& [rank, count] : times_last) {
    Nanos held = 0;
    for (auto& step : by_step) held += IntervalSet(step.second.held_by[rank]).length() / std::ssize(by_step);
    held = cost_of_waiting(cluster, group, rank, held);
    const double share = held / std::max<double>(cluster.mean_step(group.profiles.front()), 1),
                 regularity = 1.0 * count / rounds.size();
    // Where chance could explain the count, it takes a clean sweep and a large cost.
    const bool is_beyond_chance = chance_of(count, std::ssize(rounds), std::ssize(members)) < 0.01 &&
                                  regularity >= std::min(0.7, 3.0 / members.size());
    const bool is_late = is_beyond_chance ? share >= least_share : regularity >= 0.8 && share >= 5 * least_share;
    if (rounds.size() >= kFewestRounds && is_late && held > suspects[rank].held)
      suspects[rank] = {count, std::ssize(rounds), held, &group, worst[rank]};
  }
}

// How a rank differs from the median of the others in its group.
class Difference {
 public:
  Difference(const Cluster& cluster, int64_t rank, const MatchedGroup& group)
      : cluster_(cluster), rank_(rank), group_(group) {}

  std::pair<double, double> of(const std::function<double(const RankDigest&)>& figure) const {
    std::vector<double> own, others;
    for (const uint32_t profile : group_.profiles)
      (cluster_.rank(profile) == rank_ ? own : others).push_back(figure(cluster_.digests[profile]));
    return {upper_median(own), upper_median(others)};
  }

  double excess(const std::function<Nanos(const RankStep&)>& part) const {
    const std::pair<double, double> means = of([&](const RankDigest& digest) {
      const std::vector<TimedStep>& steps = cluster_.calls[&digest - cluster_.digests.data()].steps;
      WeightedMean mean;
      for (size_t index = 0; index < steps.size(); ++index) {
        if (steps[index].state == StepState::kSteady) mean.add(part(digest.steps[index]));
      }
      return mean.value().value_or(0);
    });
    return means.first - means.second;
  }

  // The user's function in which its host spends longest beyond the others'; empty unless that is `least` or more.
  std::string slowest_function(double least) const {
    std::string slowest;
    for (const auto& [name, times] : times_by_name(&RankDigest::functions)) {
      if (times.first - times.second >= least) least = times.first - times.second, slowest = name;
    }
    return slowest;
  }

  // The kernel that takes it longest beyond the others, and how many times as long.
  std::pair<std::string, double> slowest_kernel() const {
    std::pair<std::string, double> slowest;
    double most = 0;
    for (const auto& [name, times] : times_by_name(&RankDigest::kernels)) {
      if (times.second <= 0 || times.first - times.second <= most) continue;
      most = times.first - times.second;
      slowest = {name, times.first / times.second};
    }
    return slowest;
  }

 private:
  // Its own time and the others' usual one, for each name that it has.
  template <typename Times>
  std::map<std::string, std::pair<double, double>> times_by_name(Times RankDigest::*times) const {
    const uint32_t own =
        *std::ranges::find(group_.profiles, rank_, [&](uint32_t profile) { return cluster_.rank(profile); });
    std::map<std::string, std::pair<double, double>> both;
    for (const auto& one : cluster_.digests[own].*times) {
      both[one.first] = of([&](const RankDigest& digest) {
        return (digest.*times).contains(one.first) ? (digest.*times).at(one.first) : 0;
      });
    }
    return both;
  }

  const Cluster& cluster_;
  int64_t rank_;
  const MatchedGroup& group_;
};

LateReason explain_compute(const Difference& difference, double excess) {
  const auto [tokens, usual_tokens] = difference.of([](const RankDigest& digest) { return digest.tokens; });
  const auto [clock, usual_clock] =
      difference.of([](const RankDigest& digest) { return digest.clock_mhz.value_or(0); });
  const auto [kernel, ratio] = difference.slowest_kernel();
  std::string why = fmt::format("it computes for {} longer", human_duration(excess));
  if (!kernel.empty())
    why += fmt::format(", above all in {} ({} times as long)", kernel.substr(0, 60), human_number(ratio));
  if (clock > 0 && clock < 0.95 * usual_clock) {
    return {"kernels", fmt::format("{}, at {:.0f} MHz against {:.0f}", why, clock, usual_clock),
            "Its clock is throttled. Check that chip's temperature and power limit, or swap it out."};
  }
  if (usual_tokens > 0 && tokens > 1.05 * usual_tokens) {
    return {
        "more_work",
        fmt::format("{}, since its experts get {} more tokens", why, human_percent(100 * tokens / usual_tokens - 100)),
        "Balance the router, or spread the busiest experts over more ranks."};
  }
  return {"kernels", why,
          "If it has the same work as the others, check its clock, temperature and what else runs on it. If not, "
          "balance the batches."};
}

// By its whole steps where those differ, and else by what it did up to the collective.
LateReason explain(const Difference& difference, Nanos held, const Lateness& lateness) {
  const double loading = difference.excess([](const RankStep& step) { return step.loading; });
  const double pause = difference.excess([](const RankStep& step) { return step.pause; });
  const double compute =
      difference.excess([](const RankStep& step) { return step.device ? step.device->compute : step.operators; });
  const double host = difference.excess([](const RankStep& step) { return step.device ? step.operators : 0; });
  const double largest = std::max({loading, pause, compute, host});
  if (largest < held / 4.0) return reason_for(lateness);
  if (largest != loading && compute >= largest / 2) return explain_compute(difference, compute);
  const std::string source = difference.slowest_function(largest / 2), in = source.empty() ? "" : ", in " + source;
  if (largest == loading)
    return {"data_loading", fmt::format("it loads data for {} longer{}", human_duration(loading), in),
            "Look at its shard, its disk and its loader's workers.", source};
  if (largest == pause) {
    return {"host_pause", fmt::format("its host spends {} longer outside any operator{}", human_duration(pause), in),
            source.empty() ? "Look for what only this rank does, such as logging, checkpoints or garbage collection. "
                             "Record with Python stacks to see it."
                           : "Find why that function takes longer on this rank: other data, or work that only it does.",
            source};
  }
  return {"host", fmt::format("its operators take {} longer on the host{}", human_duration(host), in),
          "Check how its process is bound to cores, and what else runs on that host.", source};
}

}  // namespace

std::vector<Finding> straggler_findings(const Cluster& cluster, double least_share) {
  const Matching& matching = cluster.matching;
  std::vector<std::vector<uint32_t>> by_group(matching.groups.size());
  for (uint32_t index = 0; index < matching.calls.size(); ++index) {
    const MatchedCall& call = matching.calls[index];
    if (!call.is_point_to_point && call.parts.size() > 1 && cluster.is_steady(call.last))
      by_group[call.group].push_back(index);
  }
  std::map<int64_t, Suspect> suspects;
  for (size_t group = 0; group < by_group.size(); ++group) {
    if (!by_group[group].empty() && cluster.is_within_a_stage(matching.groups[group]))
      judge_group(cluster, by_group[group], least_share, suspects);
  }
  std::vector<Finding> findings;
  std::map<int64_t, Lateness> late = lateness_by_rank(cluster);
  for (const auto& [rank, suspect] : suspects) {
    if (suspect.group == nullptr) continue;
    const LateReason explanation = explain(Difference(cluster, rank, *suspect.group), suspect.held, late[rank]);
    const std::string& worker =
        cluster.digests[std::ranges::find(cluster.calls, rank, &RankCalls::rank) - cluster.calls.begin()].worker;
    findings.push_back({.rule = "cluster.straggler",
                        .title = fmt::format("Rank {}{} holds the others up by {}{}: {}", rank,
                                             worker.empty() ? "" : " (" + worker + ")", human_duration(suspect.held),
                                             cluster.has_steps() ? " a step" : "", explanation.why),
                        .advice = explanation.advice,
                        .rank = rank,
                        .saving = suspect.held,
                        .evidence = {{"cause", explanation.cause},
                                     {"rounds_last", suspect.rounds_last},
                                     {"rounds", suspect.rounds},
                                     {"group", group_label(*suspect.group)},
                                     {"loss_ns", suspect.held}},
                        .saving_is_bound = true,
                        .saving_is_total = !cluster.has_steps(),
                        .references = {.what_if = "no-stragglers=true"}});
    // A function is a better place to start from than a stretch of time.
    if (explanation.source.empty()) findings.back().references.moment = suspect.worst;
    if (!explanation.source.empty()) findings.back().evidence.emplace_back("source", explanation.source);
  }
  return findings;
}

std::vector<Finding> expert_findings(const Cluster& cluster, double least_share) {
  std::map<int64_t, std::vector<uint32_t>> by_stage;
  for (uint32_t profile = 0; profile < cluster.digests.size(); ++profile) {
    if (cluster.digests[profile].tokens > 0) by_stage[cluster.stages[profile]].push_back(profile);
  }
  std::vector<Finding> worst;
  const auto tokens = [&](uint32_t profile) { return cluster.digests[profile].tokens; };
  for (const auto& stage : by_stage) {
    const uint32_t fewest = std::ranges::min(stage.second, {}, tokens),
                   most = std::ranges::max(stage.second, {}, tokens);
    const double share = 1.0 * tokens(most) / tokens(fewest) - 1;
    if (share <= least_share) continue;
    least_share = share;
    worst = {
        {.rule = "cluster.expert-imbalance",
         .title = fmt::format("The experts of rank {} get {} more tokens than those of rank {}", cluster.rank(most),
                              human_percent(100 * share), cluster.rank(fewest)),
         .advice =
             "Raise the router's balancing loss, cap each expert's capacity, or place busy and idle experts together.",
         .rank = cluster.rank(most),
         .evidence = {
             {"most_tokens", tokens(most)}, {"fewest_tokens", tokens(fewest)}, {"fewest_rank", cluster.rank(fewest)}}}};
  }
  return worst;
}

}  // namespace opscope
