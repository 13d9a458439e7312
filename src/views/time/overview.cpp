#include "views/time/overview.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "base/units.h"
#include "views/time/holdings.h"

namespace opscope {
namespace {

std::vector<std::string> devices_in_use(const Profile& profile) {
  std::set<int64_t> used;
  for (const Track& track : profile.timeline.tracks) {
    if (track.device) used.insert(*track.device);
  }
  for (size_t index = 0; profile.memory_map && index < profile.hardware.devices.size(); ++index)
    used.insert(profile.hardware.devices[index].id);
  for (const ReportedStep& step : profile.reported_steps) {
    if (used.empty()) used.insert(step.device.value_or(0));
  }
  std::vector<std::string> names;
  for (const int64_t id : used) {
    const auto device = std::ranges::find(profile.hardware.devices, id, &Device::id);
    const bool named = device != profile.hardware.devices.end() && !device->name.empty();
    names.emplace_back(named ? device->name : trim(profile.hardware.platform + " device"));
  }
  return names;
}

Fact source_fact(const std::vector<Overview>& overviews) {
  std::set<std::string> sources;
  int64_t spans = 0;
  for (const Overview& one : overviews) {
    sources.insert(one.platform.empty() ? one.framework : one.framework + " on " + one.platform);
    spans += static_cast<int64_t>(one.spans);
  }
  std::string text = join({sources.begin(), sources.end()}, "; ");
  if (overviews.size() > 1) text += ", " + counted(std::ssize(overviews), "profile");
  return {"Source", spans > 0 ? text + ", " + counted(spans, "span") : text};
}

Fact devices_fact(const std::vector<Overview>& overviews) {
  std::map<std::string, int64_t> counts;
  std::set<int64_t> ranks;
  for (const Overview& one : overviews) {
    const bool is_first_of_rank = ranks.insert(one.rank).second;
    for (const std::string& name : one.devices) counts[name] += is_first_of_rank ? 1 : 0;
  }
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [name, count] : counts) parts.push_back(count > 1 ? fmt::format("{} × {}", count, name) : name);
  return {"Devices", parts.empty() ? "none recorded; host only" : join(parts, ", ")};
}

Fact ranks_fact(const std::vector<Overview>& overviews) {
  std::set<int64_t> ranks;
  int64_t world = 0;
  for (const Overview& one : overviews) {
    ranks.insert(one.rank);
    world = std::max(world, one.world_size.value_or(0));
  }
  const std::string of_world = world > std::ssize(ranks) ? fmt::format(" of {}", world) : "";
  if (ranks.size() == 1) return {"Rank", fmt::format("{}{}", *ranks.begin(), of_world)};
  const bool stand_alone = world == 0 && std::ranges::all_of(overviews, [](const Overview& one) {
                             return one.device && one.device->span > 0 && one.device->comm == 0;
                           });
  return {"Ranks",
          fmt::format("{}{} ({} to {}); times below are summed over them{}", ranks.size(), of_world, *ranks.begin(),
                      *ranks.rbegin(),
                      stand_alone ? ". None communicates: if they are separate runs, use `opscope compare`" : "")};
}

}  // namespace

Overview overview_of(const Scope& scope) {
  const Profile& profile = scope.profile();
  Overview overview{profile.rank,         profile.capture,           profile.file,       profile.format,
                    profile.framework,    profile.hardware.platform, profile.world_size, devices_in_use(profile),
                    scope.spans().size(), std::ssize(scope.steps())};
  // A memory snapshot has steps, but only the times of its allocations.
  if (overview.steps > 0 && (scope.profile().has(Facet::kTimeline) || !scope.profile().reported_steps.empty()))
    overview.step_time = mean_period(scope.counted_steps());
  overview.device_is_reported = profile.lacks_kernels;
  if (profile.lacks_kernels) {
    overview.device = reported_device_time(profile, scope.steps_or_whole());
  } else if (profile.has(Facet::kTimeline)) {
    overview.device = device_time(scope.timeline(), scope.device_work());
  } else {
    for (const MeasuredKernel& kernel : profile.measured_kernels) {
      overview.measured_kernels = overview.measured_kernels.value_or(0) + (kernel.duration ? 1 : 0);
      overview.measured_kernel_time = overview.measured_kernel_time.value_or(0) + kernel.duration.value_or(0);
    }
  }
  overview.holdings = holdings_of(profile);
  overview.tensors = std::ssize(profile.tensor_stats.tensors);
  overview.non_finite_tensors = std::ranges::count_if(profile.tensor_stats.tensors, &TensorStat::is_non_finite);
  return overview;
}

Table overview_table(const std::vector<Overview>& overviews) {
  const bool captures = std::ranges::any_of(overviews, [](const Overview& one) { return one.capture > 0; });
  const bool devices =
      std::ranges::any_of(overviews, [](const Overview& one) { return one.device && one.device->span > 0; });
  const unsigned shown = kAdditive | (devices ? 0U : kDetail);
  Table table{.name = "overview",
              .title = "Ranks",
              .columns = {{"rank", Unit::kId, "Rank"},
                          {"capture", Unit::kId, "Capture", captures ? 0U : kDetail},
                          {"format", Unit::kText, "Format", kDetail},
                          {"steps", Unit::kCount, "Steps"},
                          {"step_time_ns", Unit::kNanos, "Mean step"},
                          {"device_events", Unit::kCount, "Device events", kAdditive | kDetail},
                          {"device_time_ns", Unit::kNanos, "Device time", kAdditive | kDetail},
                          {"span_ns", Unit::kNanos, "Span", shown | kOptional},
                          {"busy_ns", Unit::kNanos, "Busy", kAdditive | kDetail},
                          {"compute_ns", Unit::kNanos, "Compute", shown},
                          {"comm_ns", Unit::kNanos, "Communication", kAdditive | kDetail},
                          {"exposed_comm_ns", Unit::kNanos, "Exposed comm", shown},
                          {"exposed_memory_ns", Unit::kNanos, "Exposed copies", shown},
                          {"idle_ns", Unit::kNanos, "Idle", shown},
                          {"devices", Unit::kText, "Devices", kDetail},
                          {"file", Unit::kText, "File", kDetail},
                          {"merged_device_time_ns", Unit::kNanos, "Devices merged", kAdditive | kDetail}},
              .text_rows = overviews.size() > 1 && has_timeline(overviews) ? 8U : 0U};
  for (const Overview& one : overviews) {
    Row row = {one.rank, one.capture, one.format, one.steps, one.step_time};
    const DeviceTime time = one.device.value_or(DeviceTime());
    const auto known = [&](int64_t figure) { return one.device ? Value(figure) : Value(); };
    const auto measured = [&](int64_t figure) { return one.device_is_reported ? Value() : known(figure); };
    row.insert(row.end(), {one.device ? measured(time.events) : one.measured_kernels,
                           one.device ? measured(time.total) : one.measured_kernel_time, known(time.span),
                           known(time.span - time.idle), known(time.compute), known(time.comm),
                           known(time.exposed_comm), measured(time.exposed_memory), known(time.idle)});
    row.insert(row.end(), {text_or_null(join(one.devices, ", ")), one.file, one.merged_device_time});
    table.add_row(std::move(row));
  }
  return table;
}

std::vector<Fact> overview_facts(const std::vector<Overview>& overviews) {
  std::vector<Fact> facts = {source_fact(overviews)};
  int64_t tensors = 0, non_finite = 0;
  for (const Overview& one : overviews) {
    tensors += one.tensors;
    non_finite += one.non_finite_tensors;
  }
  if (has_timeline(overviews) || (tensors == 0 && overviews.front().holdings.empty())) {
    facts.insert(facts.end(), {devices_fact(overviews), ranks_fact(overviews)});
  }
  for (const Overview& one : overviews) {
    const std::string whose = overviews.size() > 1 ? fmt::format("Rank {}: ", one.rank) : "";
    const auto add = [&](const Fact& fact) {
      if (std::ranges::count(facts, fact.label, &Fact::label) == 0) facts.push_back({fact.label, whose + fact.text});
    };
    if (one.merged_device_time && one.device) {
      add({"Device time", fmt::format("{} added over devices; {} with each operation counted once",
                                      human_duration(one.device->total), human_duration(*one.merged_device_time))});
    }
    std::ranges::for_each(one.holdings, add);
  }
  if (tensors > 0) {
    facts.push_back({"Tensors", fmt::format("{}, of which {} with NaN or Inf; `opscope numerics` judges them",
                                            grouped_digits(tensors), grouped_digits(non_finite))});
  }
  return facts;
}

bool has_timeline(const std::vector<Overview>& overviews) {
  return std::ranges::any_of(overviews, [](const Overview& one) { return one.device.has_value(); });
}

}  // namespace opscope
