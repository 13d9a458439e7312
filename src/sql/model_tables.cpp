#include "sql/model_tables.h"

namespace opscope::sql {
namespace {

Value known(int64_t integer) { return integer == kUnknown ? Value() : Value(integer); }

const Collective& collective(const At& at) { return at.profile.collectives[at.row]; }
const MemorySpace& space(const At& at) { return at.profile.memory[at.group]; }
const Allocation& allocation(const At& at) { return space(at).allocations[at.row]; }
const MemoryLevel& level(const At& at) { return space(at).levels[at.row]; }
const Device& device(const At& at) { return at.profile.hardware.devices[at.row]; }
const TensorStat& tensor(const At& at) { return at.profile.tensor_stats.tensors[at.row]; }
const Warning& warning(const At& at) { return at.profile.warnings.all()[at.row]; }

Value unix_start(const At& at) {
  const std::optional<Nanos> origin = at.timeline().clock_origin;
  return origin ? Value(*origin + at.timeline().extent.start) : Value();
}

// A block counts if it is alive at any selected time.
bool is_alive_in_scope(const At& at) {
  const Allocation& block = allocation(at);
  const Interval life{block.allocated_at == kUnknown ? -kLatestTime : block.allocated_at,
                      block.freed_at == kUnknown ? kLatestTime : block.freed_at + 1};
  return !at.scope.windows() || !at.scope.windows()->clipped(life).empty();
}

ModelTable profiles_table() {
  return {"profiles",
          "A row for each rank and capture",
          [](const Profile&) { return std::vector<size_t>{1}; },
          nullptr,
          {{"capture", Unit::kId, [](const At& at) { return Value(at.profile.capture); }},
           {"format", Unit::kText, [](const At& at) { return Value(at.profile.format); }},
           {"framework", Unit::kText, [](const At& at) { return text_or_null(at.profile.framework); }},
           {"platform", Unit::kText, [](const At& at) { return text_or_null(at.profile.hardware.platform); }},
           {"world_size", Unit::kCount, [](const At& at) { return Value(at.profile.world_size); }},
           {"time_ns", Unit::kNanos, [](const At& at) { return Value(at.timeline().extent.length()); }},
           {"origin_ns", Unit::kId, [](const At& at) { return Value(at.timeline().extent.start); }},
           {"unix_origin_ns", Unit::kId, unix_start},
           {"file", Unit::kText, [](const At& at) { return Value(at.profile.file); }}}};
}

ModelTable properties_table() {
  return {"profile_properties",
          "What each profile says of its environment",
          [](const Profile& profile) { return std::vector{profile.properties.size()}; },
          nullptr,
          {{"name", Unit::kText, [](const At& at) { return Value(at.profile.properties[at.row].first); }},
           {"value", Unit::kText, [](const At& at) { return Value(at.profile.properties[at.row].second); }}}};
}

ModelTable warnings_table() {
  return {"profile_warnings",
          "What was repaired or left out when each profile was read",
          [](const Profile& profile) { return std::vector{profile.warnings.all().size()}; },
          nullptr,
          {{"code", Unit::kText, [](const At& at) { return Value(warning(at).code); }},
           {"count", Unit::kCount, [](const At& at) { return Value(warning(at).count); }},
           {"message", Unit::kText, [](const At& at) { return Value(warning(at).message); }},
           {"file", Unit::kText, [](const At& at) { return Value(warning(at).file); }},
           {"first_byte", Unit::kCount, [](const At& at) { return Value(warning(at).offset); }}}};
}

ModelTable collectives_table() {
  return {"collective_calls",
          "Each rank's part in each collective or transfer",
          [](const Profile& profile) { return std::vector{profile.collectives.size()}; },
          [](const At& at) { return collective(at).span == kNoSpan || at.scope.contains(collective(at).span); },
          {{"span_id", Unit::kId, [](const At& at) { return at.span_id(collective(at).span); }},
           {"operation", Unit::kText, [](const At& at) { return at.text(collective(at).operation); }},
           {"group_name", Unit::kText, [](const At& at) { return at.text(collective(at).group); }},
           {"members", Unit::kText, [](const At& at) { return at.text(collective(at).members); }},
           {"group_size", Unit::kCount, [](const At& at) { return Value(collective(at).group_size); }},
           {"sequence", Unit::kId, [](const At& at) { return Value(collective(at).sequence); }},
           {"bytes", Unit::kBytes, [](const At& at) { return Value(collective(at).bytes); }}}};
}

ModelTable allocations_table() {
  return {"allocations",
          "Each block of memory; a time is null where it lies outside the capture",
          [](const Profile& profile) {
            return sizes_of(profile.memory, [](const MemorySpace& one) { return one.allocations.size(); });
          },
          is_alive_in_scope,
          {{"space", Unit::kText, [](const At& at) { return at.text(space(at).name); }},
           {"device", Unit::kId, [](const At& at) { return Value(space(at).device); }},
           {"address", Unit::kAddress, [](const At& at) { return known(allocation(at).address); }},
           {"bytes", Unit::kBytes, [](const At& at) { return Value(allocation(at).bytes); }},
           {"allocated_ns", Unit::kNanos, [](const At& at) { return at.time(allocation(at).allocated_at); }},
           {"freed_ns", Unit::kNanos, [](const At& at) { return at.time(allocation(at).freed_at); }},
           {"allocated_by_id", Unit::kId, [](const At& at) { return at.span_id(allocation(at).allocated_by); }},
           {"freed_by_id", Unit::kId, [](const At& at) { return at.span_id(allocation(at).freed_by); }}}};
}

ModelTable memory_samples_table() {
  return {"memory_samples",
          "The allocator's totals after each change",
          [](const Profile& profile) {
            return sizes_of(profile.memory, [](const MemorySpace& one) { return one.levels.size(); });
          },
          [](const At& at) { return at.scope.contains_time(level(at).time); },
          {{"space", Unit::kText, [](const At& at) { return at.text(space(at).name); }},
           {"device", Unit::kId, [](const At& at) { return Value(space(at).device); }},
           {"at_ns", Unit::kNanos, [](const At& at) { return at.time(level(at).time); }},
           {"allocated_bytes", Unit::kBytes, [](const At& at) { return known(level(at).allocated); }},
           {"reserved_bytes", Unit::kBytes, [](const At& at) { return known(level(at).reserved); }},
           {"is_relative", Unit::kBoolean, [](const At& at) { return Value(space(at).levels_are_relative); }}}};
}

template <double ValueRange::*figure>
Value range_figure(const At& at) {
  const std::optional<ValueRange>& range = tensor(at).range;
  return range ? Value((*range).*figure) : Value();
}

ModelTable tensor_stats_table() {
  return {"tensor_stats",
          "What each operator's outputs held, in order of execution",
          [](const Profile& profile) { return std::vector{profile.tensor_stats.tensors.size()}; },
          nullptr,
          {{"line", Unit::kId, [](const At& at) { return Value(tensor(at).line); }},
           {"op", Unit::kText, [](const At& at) { return at.text(tensor(at).op); }},
           {"tensor", Unit::kText, [](const At& at) { return at.text(tensor(at).name); }},
           {"dtype", Unit::kText, [](const At& at) { return at.text(tensor(at).dtype); }},
           {"device", Unit::kText, [](const At& at) { return at.text(tensor(at).device); }},
           {"elements", Unit::kCount, [](const At& at) { return Value(tensor(at).elements); }},
           {"is_finite", Unit::kBoolean, [](const At& at) { return Value(!tensor(at).is_non_finite); }},
           {"nans", Unit::kCount, [](const At& at) { return Value(tensor(at).nans); }},
           {"infs", Unit::kCount, [](const At& at) { return Value(tensor(at).infs); }},
           {"zeros", Unit::kCount, [](const At& at) { return Value(tensor(at).zeros); }},
           {"min", Unit::kNumber, range_figure<&ValueRange::min>},
           {"max", Unit::kNumber, range_figure<&ValueRange::max>},
           {"mean", Unit::kNumber, range_figure<&ValueRange::mean>}}};
}

ModelTable devices_table() {
  return {"hardware_devices",
          "The devices that each profile saw, used or not",
          [](const Profile& profile) { return std::vector{profile.hardware.devices.size()}; },
          nullptr,
          {{"device", Unit::kId, [](const At& at) { return Value(device(at).id); }},
           {"name", Unit::kText, [](const At& at) { return text_or_null(device(at).name); }},
           {"architecture", Unit::kText, [](const At& at) { return text_or_null(device(at).architecture); }},
           {"memory_bytes", Unit::kBytes, [](const At& at) { return Value(device(at).memory_bytes); }},
           {"cores", Unit::kCount, [](const At& at) { return Value(device(at).cores); }}}};
}

}  // namespace

std::vector<Column> ModelTable::columns() const {
  std::vector<Column> all;
  all.reserve(fields.size());
  for (const Field& field : fields) all.push_back({std::string(field.name), field.unit, std::string(field.name)});
  return all;
}

const std::vector<ModelTable>& model_tables() {
  static const std::vector<ModelTable> kTables = [] {
    std::vector<ModelTable> tables = timeline_tables();
    tables.insert(tables.end(), {collectives_table(), allocations_table(), memory_samples_table(), devices_table(),
                                 tensor_stats_table(), profiles_table(), properties_table(), warnings_table()});
    for (ModelTable& table : tables) {
      table.fields.push_back({"rank", Unit::kId, [](const At& at) { return Value(at.profile.rank); }});
      table.fields.push_back({"profile", Unit::kId, [](const At& at) { return Value(at.profile_index); }});
    }
    return tables;
  }();
  return kTables;
}

}  // namespace opscope::sql
