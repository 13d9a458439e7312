#include "views/cluster/network.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <tuple>

#include "base/median.h"
#include "base/units.h"
#include "views/common/tally.h"

namespace opscope {
namespace {

constexpr double kLeastBytes = 1e6;  // For a link's rate to mean something.

struct LinkTotal {
  double bytes = 0;
  Nanos time = 0;

  double rate() const { return time > 0 ? bytes * 1e9 / static_cast<double>(time) : 0; }
};

using Matrix = std::map<std::tuple<std::string, int64_t, int64_t>, LinkTotal>;

// The rank at each position of each group, as far as it is known.
std::map<std::string, std::map<int64_t, int64_t>> ranks_by_position(const Cluster& cluster) {
  std::map<std::string, std::map<int64_t, int64_t>> known;
  for (const MatchedGroup& group : cluster.matching.groups) {
    if (group.members.size() != group.size) continue;
    int64_t position = 0;
    for (const int64_t rank : group.members.ranks()) known[group.name][position++] = rank;
  }
  for (const RankDigest& digest : cluster.digests) {
    for (const RankLink& link : digest.links) {
      if (link.source) known[link.group][link.source_index] = *link.source;
    }
  }
  return known;
}

// `unplaced` counts the links with an end whose rank is not known.
Matrix matrix_of(const Cluster& cluster, int64_t& unplaced) {
  auto members = ranks_by_position(cluster);
  Matrix matrix;
  for (const RankDigest& digest : cluster.digests) {
    for (const RankLink& link : digest.links) {
      const std::map<int64_t, int64_t>& ranks = members[link.group];
      const auto rank_at = [&](std::optional<int64_t> known, int64_t index) {
        return known || !ranks.contains(index) ? known : ranks.at(index);
      };
      const std::optional<int64_t> from = rank_at(link.source, link.source_index),
                                   to = rank_at(link.destination, link.destination_index);
      unplaced += from && to ? 0 : 1;
      if (!from || !to) continue;
      LinkTotal& sum = matrix[{link.kind, *from, *to}];
      sum = {sum.bytes + static_cast<double>(link.bytes), sum.time + link.time};
    }
  }
  if (!matrix.empty()) return matrix;
  for (const MatchedCall& call : cluster.matching.calls) {
    if (!call.is_point_to_point || call.parts.size() != 2 || !cluster.kind(call.last).bytes) continue;
    const bool first_sends = cluster.kind(call.parts[0]).operation != "recv";
    LinkTotal& sum = matrix[{"send", cluster.rank(call.parts[first_sends ? 0 : 1].profile),
                             cluster.rank(call.parts[first_sends ? 1 : 0].profile)}];
    sum = {sum.bytes + static_cast<double>(*cluster.kind(call.last).bytes), sum.time + call.transfer};
  }
  return matrix;
}

// Calls of one group, operation and size.
using CallsByKind =
    std::map<std::tuple<std::string, std::optional<int64_t>, uint32_t>, std::vector<const MatchedCall*>>;

CallsByKind calls_by_kind(const Cluster& cluster) {
  CallsByKind by_kind;
  for (const MatchedCall& call : cluster.matching.calls) {
    const CallKind& kind = cluster.kind(call.parts.front());
    by_kind[{kind.operation == "recv" ? "send" : kind.operation, kind.bytes ? kind.bytes : kind.link_bytes, call.group}]
        .push_back(&call);
  }
  return by_kind;
}

std::vector<Nanos> transfers_of(const std::vector<const MatchedCall*>& calls) {
  std::vector<Nanos> times;
  times.reserve(calls.size());
  for (const MatchedCall* call : calls) times.push_back(call->transfer);
  return times;
}

Nanos per_step_of(const Cluster& cluster, double total) {
  const Nanos time = std::llround(total / std::max<size_t>(cluster.calls.front().steps.size(), 1));
  // Transfers overlap, so their sum may pass the step.
  return std::max<Nanos>(cluster.mean_step(0) > 0 ? std::min(time, cluster.mean_step(0) - 1) : time, 1);
}

void add_slow_groups(const Cluster& cluster, double share, std::vector<Finding>& findings) {
  constexpr size_t kFewestCalls = 3;
  std::map<std::tuple<std::string, std::optional<int64_t>, int64_t>, std::vector<std::tuple<Nanos, uint32_t, size_t>>>
      peers;
  for (const auto& [key, calls] : calls_by_kind(cluster)) {
    const auto& [operation, bytes, group] = key;
    if (bytes >= 1'000'000 && calls.size() >= kFewestCalls && calls.front()->parts.size() > 1 &&
        !calls.front()->is_point_to_point) {
      peers[{operation, bytes, cluster.matching.groups[group].size}].emplace_back(lower_median(transfers_of(calls)),
                                                                                  group, calls.size());
    }
  }
  std::map<uint32_t, double> lost;
  for (const auto& kind : peers) {
    const Nanos usual = std::get<0>(lower_median(kind.second));
    for (const auto& [time, group, count] : kind.second) {
      if (kind.second.size() > 2 && share * time > usual) lost[group] += static_cast<double>(time - usual) * count;
    }
  }
  for (const auto& [group, time] : lost) {
    const std::string label = group_label(cluster.matching.groups[group]);
    findings.push_back({.rule = "cluster.slow-group",
                        .title = fmt::format("The group {} transfers far more slowly than others of its size", label),
                        .advice = "One of its links is slow. Run a bandwidth test between its hosts.",
                        .saving = per_step_of(cluster, time),
                        .evidence = {{"group", label}},
                        .saving_is_bound = true,
                        .saving_is_total = !cluster.has_steps()});
  }
}

}  // namespace

Table bandwidth_table(const Cluster& cluster) {
  Table table{.name = "bandwidth",
              .title = "Collectives",
              .columns = {{"operation", Unit::kText, "Operation"},
                          {"group", Unit::kText, "Group"},
                          {"bytes", Unit::kBytes, "Size"},
                          {"calls", Unit::kCount, "Calls", kAdditive},
                          {"transfer_ns", Unit::kNanos, "Transfer", kAdditive},
                          {"mean_wait_ns", Unit::kNanos, "Mean wait"},
                          {"algorithm_bytes_per_second", Unit::kBytesPerSecond, "Algorithm"},
                          {"bus_bytes_per_second", Unit::kBytesPerSecond, "Bus"},
                          {"median_transfer_ns", Unit::kNanos, "Median", kOptional},
                          {"max_transfer_ns", Unit::kNanos, "Max", kOptional},
                          {"group_size", Unit::kCount, "Ranks", kDetail}},
              .text_rows = 6};
  for (const auto& [key, calls] : calls_by_kind(cluster)) {
    const auto& [operation, bytes, index] = key;
    const MatchedGroup& group = cluster.matching.groups[index];
    const std::vector<Nanos> times = transfers_of(calls);
    const LinkTotal sum{static_cast<double>(bytes.value_or(0)) * calls.size(),
                        std::accumulate(times.begin(), times.end(), Nanos{0})};
    Tally waits;
    for (const MatchedCall* call : calls) {
      for (const CallRef part : call->parts) waits.add(cluster.call(part).duration - call->transfer);
    }
    // Where only the bytes on the links are known, they give the bus's rate, and the algorithm's follows.
    const double factor = bus_factor(operation, calls.front()->is_point_to_point ? 2 : group.size);
    const bool is_of_links = bytes && !cluster.kind(calls.front()->parts.front()).bytes;
    if (is_of_links) table.note = "Where the profile has no message size, Size is what one rank sent over its links.";
    const double algorithm = !is_of_links ? sum.rate() : factor > 0 ? sum.rate() / factor : 0;
    table.add_row({text_or_null(operation), group_label(group), bytes, calls.size(), sum.time, waits.mean(),
                   algorithm > 0 ? Value(algorithm) : Value(),
                   algorithm * factor > 0 ? Value(algorithm * factor) : Value(), lower_median(times),
                   std::ranges::max(times), group.size});
  }
  table.sort({descending("transfer_ns")});
  return table;
}

Table matrix_table(const Cluster& cluster) {
  Table table{.name = "link_matrix",
              .title = "Links, slowest first",
              .columns = {{"source_rank", Unit::kId, "From"},
                          {"destination_rank", Unit::kId, "To"},
                          {"link", Unit::kText, "Link"},
                          {"bytes", Unit::kBytes, "Sent", kAdditive},
                          {"time_ns", Unit::kNanos, "Time", kAdditive},
                          {"bytes_per_second", Unit::kBytesPerSecond, "Bandwidth"}},
              .text_rows = 5};
  int64_t unplaced = 0;
  for (const auto& [key, sum] : matrix_of(cluster, unplaced)) {
    table.add_row({std::get<1>(key), std::get<2>(key), std::get<0>(key), std::llround(sum.bytes), sum.time,
                   sum.time > 0 ? Value(sum.rate()) : Value()});
  }
  table.sort({ascending("bytes_per_second")});
  const auto is_telling = [&](const Row& row) { return row[table.column_index("bytes")].number() >= kLeastBytes; };
  if (std::stable_partition(table.rows.begin(), table.rows.end(), is_telling) != table.rows.end())
    table.note = "Links that carried under 1 MB come last, since small transfers are slow on any link.";
  if (unplaced > 0) {
    table.note +=
        fmt::format("{}Left out: {} to ranks that are not known; the SQL table link_transfers has them by position.",
                    table.note.empty() ? "" : " ", counted(unplaced, "link"));
  }
  return table;
}

std::vector<Finding> slow_link_findings(const Cluster& cluster, double share) {
  constexpr double kAlikeWithin = 4;
  int64_t unplaced = 0;
  const Matrix matrix = matrix_of(cluster, unplaced);
  // Small transfers are slow on any link, so only links that carried about as much are compared.
  std::map<std::pair<std::string, int>, std::vector<double>> rates;
  const auto class_of = [&](const LinkTotal& sum) {
    return static_cast<int>(std::log(std::max(sum.bytes, 1.0)) / std::log(kAlikeWithin));
  };
  for (const auto& [key, sum] : matrix) rates[{std::get<0>(key), class_of(sum)}].push_back(sum.rate());
  std::map<std::pair<std::string, int>, double> usual_rates;
  for (const auto& [key, some] : rates) usual_rates[key] = some.size() > 2 ? upper_median(some) : 0;
  std::vector<Finding> findings;
  for (const auto& [key, sum] : matrix) {
    const auto& [kind, from, to] = key;
    const double usual = usual_rates[{kind, class_of(sum)}];
    if (sum.bytes < kLeastBytes || sum.time <= 0 || sum.rate() >= share * usual) continue;
    findings.push_back(
        {.rule = "cluster.slow-link",
         .title = fmt::format("The {} link from rank {} to rank {} carries {}, against {} on others", kind, from, to,
                              with_si_prefix(sum.rate(), "B/s"), with_si_prefix(usual, "B/s")),
         .advice = "Check its cable, port and switch for errors and for a lower negotiated speed.",
         .rank = from,
         .saving = per_step_of(cluster, sum.time * (1 - sum.rate() / usual)),
         .evidence =
             {{"source_rank", from}, {"destination_rank", to}, {"link", kind}, {"bytes_per_second", sum.rate()}},
         .saving_is_bound = true,
         .saving_is_total = !cluster.has_steps()});
  }
  if (findings.empty()) add_slow_groups(cluster, share, findings);
  return findings;
}

std::vector<Finding> stall_findings(const Cluster& cluster, double factor) {
  constexpr size_t kFewestCalls = 5, kMostFindings = 5;
  constexpr Nanos kLeastExcess = 1'000'000;
  std::vector<Finding> findings;
  for (const auto& [key, calls] : calls_by_kind(cluster)) {
    if (calls.size() < kFewestCalls || !std::get<1>(key)) continue;
    const std::vector<Nanos> times = transfers_of(calls);
    const Nanos usual = upper_median(times), noise = median_deviation(times);
    for (const MatchedCall* call : calls) {
      const MatchedGroup& group = cluster.matching.groups[call->group];
      // Without every member, a long call may be a wait for one that is absent.
      const bool is_whole =
          std::ssize(call->parts) == (call->is_point_to_point ? 2 : group.size) && call->parts.size() > 1;
      if (!is_whole || call->transfer < factor * usual || call->transfer - usual < std::max(kLeastExcess, 20 * noise))
        continue;
      const RankCall& own = cluster.call(call->last);
      const std::optional<int64_t> step = cluster.calls[call->last.profile].step_number(own);
      findings.push_back(
          {.rule = "cluster.stalled-collective",
           .title = fmt::format("One {} of the group {}{} transferred for {}, against the usual {}", std::get<0>(key),
                                group_label(group), step ? fmt::format(", in step {},", *step) : "",
                                human_duration(call->transfer), human_duration(usual)),
           .advice = "All members were there, so the network stalled. Look for retransmissions or other traffic at "
                     "that time.",
           .saving = per_step_of(cluster, call->transfer - usual),
           .evidence = {{"group", group_label(group)},
                        {"step", step},
                        {"sequence", known_or_null(own.sequence)},
                        {"transfer_ns", call->transfer},
                        {"loss_ns", call->transfer - usual}},
           .saving_is_bound = true,
           .saving_is_total = !cluster.has_steps()});
    }
  }
  std::ranges::stable_sort(findings, std::greater<>(), &Finding::saving);
  findings.resize(std::min(findings.size(), kMostFindings));
  // Each happened once, so none is a cost of every step.
  for (Finding& finding : findings) {
    if (cluster.has_steps()) finding.saving.reset();
  }
  return findings;
}

}  // namespace opscope
