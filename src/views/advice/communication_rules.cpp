#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <iterator>

#include "analysis/time/stages.h"
#include "base/pack.h"
#include "base/text.h"
#include "base/units.h"
#include "catalog/ascend.h"
#include "views/advice/cases.h"
#include "views/advice/rules.h"
#include "views/common/tally.h"

namespace opscope {
namespace {

constexpr std::string_view kNoLinks =
    "The profile does not say what went over each link. Record with profiler_level=Level1.";

std::vector<const Collective*> collectives_of(const RuleContext& run) {
  std::vector<const Collective*> all;
  for (const Collective& one : run.profile().collectives) {
    if (one.span != kNoSpan && run.scope().contains(one.span)) all.push_back(&one);
  }
  return all;
}

bool records_links(const RuleContext& run) {
  return std::ranges::any_of(run.profile().collectives, [](const Collective& one) { return !one.links.empty(); });
}

// What went between hosts, or else within one.
LinkUse link_total(const RuleContext& run, const Collective& call, bool between_hosts) {
  LinkUse total;
  for (const LinkUse& use : call.links) {
    if (crosses_hosts(run.text(use.link)) != between_hosts) continue;
    total.bytes += use.bytes;
    total.time += use.time;
  }
  return total;
}

Verdict check_exposed(const RuleContext& run, const Limits& limits) {
  const Nanos exposed = run.per_device(run.times().exposed_comm);
  if (exposed == 0 || run.share_of_step(exposed) < limits["share"]) return {};
  std::vector<SpanId> calls;
  std::ranges::copy_if(run.device_work(), std::back_inserter(calls),
                       [&](SpanId id) { return run.spans().kind[id] == SpanKind::kCommunication; });
  for (const Collective* one : collectives_of(run)) {
    if (!is_device_work(run.spans().kind[one->span])) calls.push_back(one->span);
  }
  Nanos between_pairs = 0;
  for (const Collective* one : collectives_of(run)) {
    if (is_between_pair(run.text(one->operation))) between_pairs += run.spans().duration[one->span];
  }
  // Only a profile with operators tells that there is none.
  const bool has_backward = !shows_framework(run) || !marked_time(run.timeline(), Stage::kBackward).empty();
  const std::string_view remedy =
      2 * between_pairs > run.time_of(calls)
          ? "Most of it is sends and receives, as between pipeline stages: use more micro-batches, interleave the "
            "stages, or even them out."
      : !has_backward ? "Without a backward pass there is little to overlap it with: use fewer ranks for each copy of "
                        "the model, or an all-reduce that is fused with the norm after it."
      : run.traits().accumulates_gradients && run.traits().is_pytorch
          ? "Overlap it: use smaller buckets, prefetch gathers, and run all but the last micro-batch under no_sync."
          : "Overlap it: use smaller buckets or prefetch gathers. A larger batch for each rank also hides more.";
  return verdict_on(
      run, calls,
      run.at_most({.title = fmt::format("Communication that no compute covers takes {}", run.time_a_step(exposed)),
                   .advice = fmt::format("{} `opscope cluster` tells how much of it is waiting.", remedy)},
                  Change::of(calls, 0), exposed));
}

Verdict check_small_collectives(const RuleContext& run, const Limits& limits) {
  if (std::ranges::none_of(run.profile().collectives, [](const Collective& one) { return one.bytes.has_value(); }))
    return not_checked("The profile does not give the sizes of its collectives.");
  std::vector<SpanId> small;
  for (const Collective* one : collectives_of(run)) {
    if (one->bytes && *one->bytes < limits["kibibytes"] * 1024) small.push_back(one->span);
  }
  if (small.empty() || static_cast<double>(run.per_step(std::ssize(small))) < limits["calls"]) return {};
  return verdict_on(
      run, small,
      run.guessed({.title = fmt::format("Collectives too small to use the links run {}",
                                        run.count_a_step(std::ssize(small), "time")),
                   .advice = "Put their tensors into one buffer and reduce that, or raise the bucket size."},
                  Change::of(small, 0)));
}

Verdict check_packets(const RuleContext& run, const Limits& limits) {
  if (!records_links(run)) return not_checked(kNoLinks);
  Table cases{.columns = {{"link", Unit::kText, "Link"},
                          {"calls", Unit::kCount, "Calls"},
                          {"small_calls", Unit::kCount, "Small"},
                          {"share", Unit::kPercent, "Share"},
                          {"time_ns", Unit::kNanos, "Their transit"}}};
  Nanos total = 0;
  for (const bool between_hosts : {false, true}) {
    Tally all, small;
    for (const Collective* one : collectives_of(run)) {
      const LinkUse use = link_total(run, *one, between_hosts);
      if (use.bytes > 0) all.add(use.time);
      if (use.bytes > 0 && use.bytes < 1e6 * limits[between_hosts ? "rdma_megabytes" : "sdma_megabytes"])
        small.add(use.time);
    }
    if (small.count <= limits["share"] * all.count) continue;
    cases.add_row(
        {between_hosts ? "RDMA" : "SDMA", all.count, small.count, percent_of(small.count, all.count), small.total});
    total += small.total;
  }
  if (cases.rows.empty()) return {};
  return {
      {run.guessed({.title = fmt::format("{} of collectives over {} move too little to fill the link",
                                         human_percent(*cases.at(0, "share").number()), first_case(cases)),
                    .advice = "Use a larger batch or gradient accumulation, a lower ZeRO stage, or a fused optimizer."},
                   total)},
      cases};
}

Verdict check_contention(const RuleContext& run, const Limits& limits) {
  if (!records_links(run)) return not_checked(kNoLinks);
  std::vector<Interval> windows;
  for (const KernelGroup& group : run.kernel_groups()) {
    if (run.profile().class_of(group.calls.front()).family != Family::kMatmul) continue;
    for (const SpanId id : group.calls) windows.push_back(run.spans().interval(id));
  }
  const IntervalSet multiplying(std::move(windows));
  std::vector<SpanId> slowed;
  double lost = 0;
  for (const Collective* one : collectives_of(run)) {
    const LinkUse use = link_total(run, *one, false);
    const double at_full_rate = use.bytes / limits["gigabytes_per_second"];
    // A small transfer is slow whatever runs beside it.
    if (use.bytes < 1e6 * limits["megabytes"] || use.time <= at_full_rate ||
        multiplying.clipped(run.spans().interval(one->span)).empty())
      continue;
    slowed.push_back(one->span);
    lost += use.time - at_full_rate;
  }
  if (slowed.empty()) return {};
  return verdict_on(
      run, slowed,
      run.guessed({.title = fmt::format("Collectives that overlap a matmul are slowed, {}",
                                        run.count_a_step(std::ssize(slowed), "call")),
                   .advice = "They compete for memory bandwidth. Measure a step with the overlap switched off."},
                  std::llround(lost)));
}

Verdict check_copy_alignment(const RuleContext& run, const Limits& limits) {
  if (std::ranges::all_of(run.profile().collectives, [](const Collective& one) { return one.copies.empty(); }))
    return not_checked(kNoLinks);
  const auto alignment = std::max<int64_t>(std::llround(limits["bytes"]), 1);
  Table cases{.columns = {{"name", Unit::kText, "Collective", kSpanName},
                          {"bytes", Unit::kBytes, "Size", kAdditive},
                          {"time_ns", Unit::kNanos, "Copying", kAdditive},
                          {"unaligned_ns", Unit::kNanos, "Unaligned", kAdditive}}};
  Nanos total = 0;
  for (const Collective* one : collectives_of(run)) {
    int64_t bytes = 0;
    Nanos time = 0, unaligned = 0;
    for (const Packets& copy : one->copies) {
      bytes += copy.bytes * copy.count;
      time += copy.time;
      unaligned += copy.bytes > alignment && copy.bytes % alignment != 0 ? copy.time : 0;
    }
    if (unaligned > 0) cases.add_row({run.profile().name_of(one->span), bytes, time, unaligned});
    total += unaligned;
  }
  if (total == 0) return {};
  return {{run.guessed({.title = fmt::format("{} copy pieces that are no multiple of {} bytes",
                                             counted(std::ssize(cases.rows), "collective"), alignment),
                        .advice = "Pad the tensors that they carry."},
                       total)},
          cases};
}

// The long collectives of a rank, by name, with their time on RDMA.
using LongCalls = std::map<std::string, std::pair<Nanos, Nanos>>;

std::string gather_long_calls(const RuleContext& run) {
  constexpr Nanos kWorthKeeping = 100'000'000;
  LongCalls calls;
  for (const Collective* one : collectives_of(run)) {
    const Nanos time = run.spans().duration[one->span];
    if (time >= kWorthKeeping)
      calls[std::string(run.profile().name_of(one->span))] = {time, link_total(run, *one, true).time};
  }
  return pack(calls);
}

Verdict conclude_retransmission(const std::vector<std::string>& ranks, const Limits& limits) {
  LongCalls extremes;
  for (const std::string& bytes : ranks) {
    for (const auto& [name, times] : unpack<LongCalls>(bytes)) {
      std::pair<Nanos, Nanos>& known = extremes.try_emplace(name, times).first->second;
      known = {std::min(known.first, times.first), std::max(known.second, times.second)};
    }
  }
  Table cases{.columns = {{"name", Unit::kText, "Collective", kSpanName},
                          {"time_ns", Unit::kNanos, "Shortest"},
                          {"rdma_ns", Unit::kNanos, "Longest on RDMA"}}};
  for (const auto& [name, times] : extremes) {
    if (times.first >= limits.time("transit_ms") && times.second > limits.time("transit_ms"))
      cases.add_row({name, times.first, times.second});
  }
  if (cases.rows.empty()) return {};
  return {{{.title = fmt::format("{} spent seconds on RDMA, as when packets are sent again", first_case(cases)),
            .advice = "Check flow control on the switches and NICs, and that HCCL_RDMA_TC and HCCL_RDMA_SL match it."}},
          cases};
}

}  // namespace

std::vector<Rule> communication_rules() {
  const std::vector<Facet> needs = {Facet::kCollectives};
  return {
      {.id = "comm.exposed",
       .trigger = "Communication without compute beside it takes {share} of a step",
       .needs = {Facet::kCollectives, Facet::kDeviceWork},
       .thresholds = {{"share", 0.05}},
       .check = check_exposed,
       .is_priced_on_every_rank = true},
      {.id = "comm.small-collectives",
       .trigger = "{calls} collectives a step carry under {kibibytes} KiB",
       .needs = needs,
       .thresholds = {{"calls", 10}, {"kibibytes", 256}},
       .check = check_small_collectives},
      {.id = "comm.small-packets",
       .trigger = "Over {share} of collectives move under {sdma_megabytes} MB by SDMA, or {rdma_megabytes} MB by RDMA",
       .platform = kAscend,
       .needs = needs,
       .thresholds = {{"share", 0.2}, {"sdma_megabytes", 16}, {"rdma_megabytes", 1}},
       .check = check_packets},
      {.id = "comm.contention",
       .trigger =
           "A collective of {megabytes} MB that overlaps a matmul stays under {gigabytes_per_second} GB/s by SDMA",
       .platform = kAscend,
       .needs = needs,
       .thresholds = {{"megabytes", 1}, {"gigabytes_per_second", 14.4}},
       .check = check_contention},
      {.id = "comm.unaligned-copies",
       .trigger = "A collective copies pieces that are no multiple of {bytes} bytes",
       .platform = kAscend,
       .needs = needs,
       .thresholds = {{"bytes", 512}},
       .check = check_copy_alignment},
      {.id = "comm.retransmission",
       .trigger = "A collective lasts {transit_ms} on every rank, and is on RDMA for longer on one",
       .platform = kAscend,
       .needs = needs,
       .thresholds = {{"transit_ms", 4000}},
       .gather = gather_long_calls,
       .conclude = conclude_retransmission,
       .saves_no_time = true},
  };
}

}  // namespace opscope
