#include <array>

#include "model/communication_log.h"
#include "model/flight_record.h"
#include "sql/model_tables.h"
#include "sql/row_selection.h"

namespace opscope::sql {
namespace {

const Collective& collective(const At& at) { return at.profile.collectives[at.row]; }
const Collective& carrier(const At& at) { return at.profile.collectives[at.group]; }
const LinkUse& link_use(const At& at) { return carrier(at).links[at.row]; }
const Transfer& transfer(const At& at) { return at.profile.transfers[at.row]; }
const ProcessGroup& process_group(const At& at) { return at.profile.parallelism.groups[at.row]; }

bool is_call_selected(const At& at, const Collective& call) {
  return call.span == kNoSpan || at.scope.contains(call.span);
}

Value listed(const std::vector<Packets>& packets) {
  Value::List all;
  for (const Packets& one : packets) all.emplace_back(Value::List{one.bytes, one.count, one.time});
  return all;
}

Value ranks_of_group(const At& at) {
  const std::vector<int64_t>& ranks = process_group(at).ranks;
  return ranks.empty() ? Value() : Value(Value::List(ranks.begin(), ranks.end()));
}

ModelTable collectives_table() {
  return {
      "collective_calls",
      "Each rank's part in each collective or transfer",
      [](const Profile& profile) { return std::vector{profile.collectives.size()}; },
      [](const At& at) { return is_call_selected(at, collective(at)); },
      {{"span_id", Unit::kId, [](const At& at) { return at.span_id(collective(at).span); }},
       {"operation", Unit::kText, [](const At& at) { return at.text(collective(at).operation); }},
       {"group_name", Unit::kText, [](const At& at) { return at.text(collective(at).group); }},
       {"members", Unit::kText, [](const At& at) { return at.text(collective(at).members); }},
       {"group_size", Unit::kCount, [](const At& at) { return Value(collective(at).group_size); }},
       {"sequence", Unit::kId, [](const At& at) { return Value(collective(at).sequence); },
        "Counts the calls of its group"},
       {"bytes", Unit::kBytes, [](const At& at) { return Value(collective(at).bytes); }},
       {"transit_ns", Unit::kNanos, [](const At& at) { return Value(collective(at).transit_time); }},
       {"wait_ns", Unit::kNanos, [](const At& at) { return Value(collective(at).wait_time); }},
       {"synchronization_ns", Unit::kNanos, [](const At& at) { return Value(collective(at).synchronization_time); }},
       {"peer", Unit::kId, [](const At& at) { return Value(collective(at).peer); },
        "The other side of a send or a receive"},
       {"copies", Unit::kText, [](const At& at) { return listed(collective(at).copies); }}}};
}

ModelTable links_table() {
  return {"collective_links",
          "What each collective moved over each kind of link; packets are [bytes, count, time_ns]",
          [](const Profile& profile) {
            return sizes_of(profile.collectives, [](const Collective& one) { return one.links.size(); });
          },
          [](const At& at) { return is_call_selected(at, carrier(at)); },
          {{"span_id", Unit::kId, [](const At& at) { return at.span_id(carrier(at).span); }},
           {"link", Unit::kText, [](const At& at) { return at.text(link_use(at).link); }},
           {"bytes", Unit::kBytes, [](const At& at) { return Value(link_use(at).bytes); }},
           {"time_ns", Unit::kNanos, [](const At& at) { return Value(link_use(at).time); }},
           {"packets", Unit::kText, [](const At& at) { return listed(link_use(at).packets); }}}};
}

ModelTable transfers_table() {
  return {"link_transfers",
          "What went from one member of a group to another, by operation and step",
          [](const Profile& profile) { return std::vector{profile.transfers.size()}; },
          [](const At& at) { return has_selected_step(at.scope, transfer(at).step); },
          {{"step", Unit::kId, [](const At& at) { return Value(transfer(at).step); }},
           {"operation", Unit::kText, [](const At& at) { return at.text(transfer(at).operation); }},
           {"group_name", Unit::kText, [](const At& at) { return at.text(transfer(at).group); }},
           {"link", Unit::kText, [](const At& at) { return at.text(transfer(at).link); }},
           {"source_index", Unit::kId, [](const At& at) { return Value(transfer(at).source_index); },
            "A place in the group, not a rank"},
           {"destination_index", Unit::kId, [](const At& at) { return Value(transfer(at).destination_index); }},
           {"source_rank", Unit::kId, [](const At& at) { return Value(transfer(at).source_rank); }},
           {"destination_rank", Unit::kId, [](const At& at) { return Value(transfer(at).destination_rank); }},
           {"bytes", Unit::kBytes, [](const At& at) { return Value(transfer(at).bytes); }},
           {"time_ns", Unit::kNanos, [](const At& at) { return Value(transfer(at).time); }}}};
}

const CommunicationLog::Call& logged_call(const At& at) { return at.profile.communication_log->calls[at.row]; }
const CommunicationLog::Path& logged_path(const At& at) { return at.profile.communication_log->paths[at.row]; }

ModelTable logged_calls_table() {
  return {"logged_calls",
          "The profiler's own account of each collective, in its milliseconds",
          [](const Profile& profile) {
            return std::vector{profile.communication_log ? profile.communication_log->calls.size() : 0};
          },
          [](const At& at) { return has_selected_step(at.scope, logged_call(at).step); },
          {{"step", Unit::kId, [](const At& at) { return Value(logged_call(at).step); }},
           {"name", Unit::kText, [](const At& at) { return at.text(logged_call(at).name); }},
           {"group_name", Unit::kText, [](const At& at) { return at.text(logged_call(at).group); }},
           {"elapsed_ms", Unit::kNumber, [](const At& at) { return Value(logged_call(at).elapsed); }},
           {"transit_ms", Unit::kNumber, [](const At& at) { return Value(logged_call(at).transit); }},
           {"wait_ms", Unit::kNumber, [](const At& at) { return Value(logged_call(at).wait); }},
           {"idle_ms", Unit::kNumber, [](const At& at) { return Value(logged_call(at).idle); }}}};
}

ModelTable logged_paths_table() {
  return {"logged_paths",
          "The profiler's own matrix, with its best, middle and worst calls, which repeat part of its totals",
          [](const Profile& profile) {
            return std::vector{profile.communication_log ? profile.communication_log->paths.size() : 0};
          },
          [](const At& at) { return has_selected_step(at.scope, logged_path(at).step); },
          {{"step", Unit::kId, [](const At& at) { return Value(logged_path(at).step); }},
           {"name", Unit::kText, [](const At& at) { return at.text(logged_path(at).name); }},
           {"group_name", Unit::kText, [](const At& at) { return at.text(logged_path(at).group); }},
           {"source_index", Unit::kId, [](const At& at) { return Value(logged_path(at).source_index); }},
           {"destination_index", Unit::kId, [](const At& at) { return Value(logged_path(at).destination_index); }},
           {"link", Unit::kText, [](const At& at) { return at.text(logged_path(at).link); }},
           {"call", Unit::kText, [](const At& at) { return at.text(logged_path(at).call); }},
           {"megabytes", Unit::kNumber, [](const At& at) { return Value(logged_path(at).size); }},
           {"time_ms", Unit::kNumber, [](const At& at) { return Value(logged_path(at).time); }}}};
}

const FlightCall& flight_call(const At& at) { return at.profile.flight_record->calls[at.row]; }

ModelTable flight_calls_table() {
  static constexpr std::array<std::string_view, 3> kStates = {"unfinished", "retired", "completed"};
  return {
      "flight_calls",
      "The calls in each rank's flight-recorder dump, oldest first",
      [](const Profile& profile) {
        return std::vector{profile.flight_record ? profile.flight_record->calls.size() : 0};
      },
      nullptr,
      {{"position", Unit::kId, [](const At& at) { return Value(at.row); }},
       {"group_name", Unit::kText, [](const At& at) { return at.text(flight_call(at).group); }},
       {"sequence", Unit::kId, [](const At& at) { return Value(flight_call(at).sequence); }},
       {"operation", Unit::kText, [](const At& at) { return at.text(flight_call(at).operation); }},
       {"is_p2p", Unit::kBoolean, [](const At& at) { return Value(flight_call(at).is_between_pair); }},
       {"state", Unit::kText, [](const At& at) { return Value(kStates[static_cast<size_t>(flight_call(at).state)]); }},
       {"input_sizes", Unit::kText, [](const At& at) { return at.text(flight_call(at).sizes); }},
       {"input_types", Unit::kText, [](const At& at) { return at.text(flight_call(at).types); }},
       {"stack", Unit::kText, [](const At& at) { return at.text(flight_call(at).stack); }}}};
}

ModelTable groups_table() {
  return {"process_groups",
          "The groups that each rank is in",
          [](const Profile& profile) { return std::vector{profile.parallelism.groups.size()}; },
          nullptr,
          {{"group_name", Unit::kText, [](const At& at) { return at.text(process_group(at).name); }},
           {"framework_name", Unit::kText, [](const At& at) { return at.text(process_group(at).id); }},
           {"role", Unit::kText, [](const At& at) { return at.text(process_group(at).role); },
            "The kind of parallelism that it serves"},
           {"members", Unit::kText, ranks_of_group},
           {"own_index", Unit::kId, [](const At& at) { return Value(process_group(at).own_index); },
            "This rank's place in the group"}}};
}

ModelTable sizes_table() {
  return {"parallel_sizes",
          "The job's degrees of data, tensor, pipeline and other parallelism",
          [](const Profile& profile) { return std::vector{profile.parallelism.sizes.size()}; },
          nullptr,
          {{"name", Unit::kText, [](const At& at) { return Value(at.profile.parallelism.sizes[at.row].first); }},
           {"size", Unit::kCount, [](const At& at) { return Value(at.profile.parallelism.sizes[at.row].second); }}}};
}

}  // namespace

std::vector<ModelTable> communication_tables() {
  return {collectives_table(), links_table(),        transfers_table(),    groups_table(),
          sizes_table(),       logged_calls_table(), logged_paths_table(), flight_calls_table()};
}

}  // namespace opscope::sql
