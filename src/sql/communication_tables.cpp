
#include "model/communication_log.h"
#include "sql/described_fields.h"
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

ModelTable collectives_table() {
  return {"collective_calls", "Each rank's part in each collective or transfer",
          [](const Profile& profile) { return std::vector{profile.collectives.size()}; },
          [](const At& at) { return is_call_selected(at, collective(at)); }, described_fields<collective>()};
}

ModelTable links_table() {
  return {"collective_links", "What each collective moved over each kind of link; packets are [bytes, count, time_ns]",
          [](const Profile& profile) {
            return sizes_of(profile.collectives, [](const Collective& one) { return one.links.size(); });
          },
          [](const At& at) { return is_call_selected(at, carrier(at)); },
          joined({{{"span_id", Unit::kId, [](const At& at) { return at.span_id(carrier(at).span); }}},
                  described_fields<link_use>()})};
}

ModelTable transfers_table() {
  return {"link_transfers", "What went from one member of a group to another, by operation and step",
          [](const Profile& profile) { return std::vector{profile.transfers.size()}; },
          [](const At& at) { return has_selected_step(at.scope, transfer(at).step); }, described_fields<transfer>()};
}

const CommunicationLog::Call& logged_call(const At& at) { return at.profile.communication_log->calls[at.row]; }
const CommunicationLog::Path& logged_path(const At& at) { return at.profile.communication_log->paths[at.row]; }

ModelTable logged_calls_table() {
  return {"logged_calls", "The profiler's own account of each collective, in its milliseconds",
          [](const Profile& profile) {
            return std::vector{profile.communication_log ? profile.communication_log->calls.size() : 0};
          },
          [](const At& at) { return has_selected_step(at.scope, logged_call(at).step); },
          joined({described_fields<logged_call>()}, "step")};
}

ModelTable logged_paths_table() {
  return {"logged_paths",
          "The profiler's own matrix, with its best, middle and worst calls, which repeat part of its totals",
          [](const Profile& profile) {
            return std::vector{profile.communication_log ? profile.communication_log->paths.size() : 0};
          },
          [](const At& at) { return has_selected_step(at.scope, logged_path(at).step); },
          joined({described_fields<logged_path>()}, "step")};
}

const FlightCall& flight_call(const At& at) { return at.profile.flight_record->calls[at.row]; }

ModelTable flight_calls_table() {
  return {
      "flight_calls", "The calls in each rank's flight-recorder dump, oldest first",
      [](const Profile& profile) {
        return std::vector{profile.flight_record ? profile.flight_record->calls.size() : 0};
      },
      nullptr,
      joined({{{"position", Unit::kId, [](const At& at) { return Value(at.row); }}}, described_fields<flight_call>()})};
}

ModelTable groups_table() {
  return {"process_groups", "The groups that each rank is in",
          [](const Profile& profile) { return std::vector{profile.parallelism.groups.size()}; }, nullptr,
          described_fields<process_group>()};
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
