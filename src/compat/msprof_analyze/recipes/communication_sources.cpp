#include <fmt/core.h>

#include <algorithm>

#include "analysis/collectives/rank_calls.h"
#include "analysis/scope/device_time.h"
#include "base/text.h"
#include "compat/msprof_analyze/recipes/sources.h"
#include "io/json.h"
#include "model/communication_log.h"
#include "sql/row_selection.h"

namespace opscope {
namespace {

const CommunicationLog& log_of(const Profile& profile) {
  static const CommunicationLog kEmpty;
  return profile.communication_log ? *profile.communication_log : kEmpty;
}

ProcessGroup group_named(const Profile& profile, StringId name) {
  const auto found = std::ranges::find(profile.parallelism.groups, name, &ProcessGroup::name);
  return found != profile.parallelism.groups.end() ? *found : ProcessGroup();
}

// Its place in the group.
Value index_of_peer(const Profile& profile, const Collective& call, const ProcessGroup& group) {
  const auto recorded = log_of(profile).peer_indices.find(call.span);
  if (recorded != log_of(profile).peer_indices.end()) return recorded->second;
  const auto member = std::find(group.ranks.begin(), group.ranks.end(), call.peer);
  return member == group.ranks.end() ? Value() : Value(member - group.ranks.begin());
}

void add_calls(const Scope& scope, std::vector<Row>& rows) {
  const Profile& profile = scope.profile();
  const StringPool& strings = profile.strings;
  std::map<std::pair<StringId, StringId>, int64_t> ordinals;
  for (const Collective& one : profile.collectives) {
    if (one.span == kNoSpan || !scope.contains(one.span)) continue;
    const int64_t ordinal = ordinals[{one.group, one.operation}]++;
    const std::string_view name = profile.name_of(one.span);
    // HCCL names each call; other libraries only its kind.
    const bool is_numbered = name.starts_with("hcom_") && contains(name, "__");
    const ProcessGroup group = group_named(profile, one.group);
    const Json arguments = Json::parse(strings[scope.timeline().details_of(one.span).arguments]).value_or(Json());
    rows.push_back(
        {step_number_of(scope, one.span),
         is_numbered ? std::string(name) : fmt::format("{}_{}", strings[one.operation], one.sequence.value_or(ordinal)),
         is_numbered ? name.substr(0, name.find("__") + 1) : strings[one.operation], strings[one.operation],
         strings[one.group], strings[group.id == StringId::kEmpty ? one.group : group.id],
         unix_time(scope, scope.spans().start[one.span]), scope.spans().duration[one.span],
         text_or_null(arguments["data_type"].text), arguments["count"].integer(), one.bytes, one.peer,
         index_of_peer(profile, one, group), group.own_index,
         contains(strings[one.operation], "send") || contains(strings[one.operation], "recv"), ordinal});
  }
}

void add_job(const Scope& scope, std::vector<Row>& rows) {
  const Profile& profile = scope.profile();
  const auto size_of = [&](std::string_view kind) {
    const auto found =
        std::ranges::find(profile.parallelism.sizes, kind, [](const auto& entry) { return entry.first; });
    return found != profile.parallelism.sizes.end() ? Value(found->second) : Value();
  };
  const auto host = std::ranges::find(profile.properties, "Host", [](const auto& entry) { return entry.first; });
  const CommunicationLog& log = log_of(profile);
  rows.push_back({profile.hardware.devices.empty() ? Value() : Value(profile.hardware.devices.front().id),
                  text_or_null(log.host_id), host != profile.properties.end() ? Value(host->second) : Value(),
                  text_or_null(log.parallel_arguments), size_of("data"), size_of("tensor"), size_of("context"),
                  text_or_null(log.database), log.has_database});
}

void add_logged_links(const Scope& scope, std::vector<Row>& rows) {
  const StringPool& strings = scope.profile().strings;
  for (const CommunicationLog::Call& call : log_of(scope.profile()).calls) {
    if (!sql::has_selected_step(scope, call.step)) continue;
    for (const CommunicationLog::Link& link : call.links) {
      const Row start = {call.step, strings[call.name], strings[call.group],    strings[link.kind],
                         link.size, link.time,          link.large_packet_share};
      for (size_t index = 0; index < std::max<size_t>(link.packets.size(), 1); ++index) {
        const auto packet = link.packets.empty() ? CommunicationLog::PacketSize() : link.packets[index];
        Row& row = rows.emplace_back(start);
        row.insert(row.end(), {index == 0, packet.size, packet.count, packet.time});
      }
    }
  }
}

void add_masking(const std::vector<std::vector<std::string>>& kinds, const Scope& scope, std::vector<Row>& rows) {
  const Profile& profile = scope.profile();
  IntervalSet compute;
  for (const auto& device : activity_by_device(scope.timeline(), scope.device_work()))
    compute = compute.united(device.second.compute);
  for (const std::vector<std::string>& roles : kinds) {
    std::vector<Interval> windows;
    for (const Collective& one : profile.collectives) {
      if (one.span != kNoSpan && std::ranges::count(roles, profile.strings[group_named(profile, one.group).role]) > 0)
        windows.push_back(scope.spans().interval(one.span));
    }
    const IntervalSet all(std::move(windows));
    for (const TimedStep& step : scope.steps_or_whole()) {
      const IntervalSet busy = all.clipped(step.host);
      if (busy.empty()) continue;
      rows.push_back({step.number, join(roles, "+"), unix_time(scope, step.host.start), unix_time(scope, step.host.end),
                      busy.length(), busy.without(compute).length()});
    }
  }
}

}  // namespace

RowSource call_source() {
  return {"calls",
          "step name type operation hash group_id start duration data_type elements bytes peer peer_index own_index "
          "is_p2p ordinal",
          add_calls};
}

RowSource group_source() {
  return {"known_groups", "hash id role members", [](const Scope& scope, std::vector<Row>& rows) {
            const StringPool& strings = scope.profile().strings;
            for (const ProcessGroup& group : scope.profile().parallelism.groups) {
              rows.push_back({strings[group.name], text_or_null(strings[group.id]), text_or_null(strings[group.role]),
                              exact_text(Value::List(group.ranks.begin(), group.ranks.end()))});
            }
          }};
}

RowSource job_source() { return {"job", "device host_id host arguments dp tp cp database has_database", add_job}; }

std::vector<RowSource> log_sources() {
  return {
      {"log_calls", "step name hash start elapsed transit wait sync idle",
       [](const Scope& scope, std::vector<Row>& rows) {
         const StringPool& strings = scope.profile().strings;
         for (const CommunicationLog::Call& call : log_of(scope.profile()).calls) {
           if (!sql::has_selected_step(scope, call.step)) continue;
           rows.push_back({call.step, strings[call.name], strings[call.group], call.start_micros, call.elapsed,
                           call.transit, call.wait, call.synchronization, call.idle});
         }
       }},
      {"log_links", "step name hash link size time large_share is_first packet_size packets packet_time",
       add_logged_links},
      {"log_paths", "step name hash source destination link call size time",
       [](const Scope& scope, std::vector<Row>& rows) {
         const StringPool& strings = scope.profile().strings;
         for (const CommunicationLog::Path& path : log_of(scope.profile()).paths) {
           if (!sql::has_selected_step(scope, path.step)) continue;
           rows.push_back({path.step, strings[path.name], strings[path.group], path.source_index,
                           path.destination_index, strings[path.link], strings[path.call], path.size, path.time});
         }
       }},
      {"reported", "step compute comm exposed idle bubble preparing", [](const Scope& scope, std::vector<Row>& rows) {
         for (const ReportedStep& one : scope.profile().reported_steps) {
           if (sql::has_selected_step(scope, one.step))
             rows.push_back({one.step, one.compute, one.comm, one.exposed_comm, one.idle, one.bubble, one.preparing});
         }
       }}};
}

RowSource masking_source(std::vector<std::vector<std::string>> kinds) {
  return {"masking", "step kind start end busy exposed",
          [kinds = std::move(kinds)](const Scope& scope, std::vector<Row>& rows) { add_masking(kinds, scope, rows); }};
}

}  // namespace opscope
