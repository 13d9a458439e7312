#include "sql/model_tables.h"

#include "base/text.h"
#include "sql/described_fields.h"
#include "sql/row_selection.h"

namespace opscope::sql {
namespace {

const MemorySpace& space(const At& at) { return at.profile.memory[at.group]; }
const MemoryLevel& level(const At& at) { return space(at).levels[at.row]; }
const Device& device(const At& at) { return at.profile.hardware.devices[at.row]; }
const TensorStat& tensor(const At& at) { return at.profile.tensor_stats.tensors[at.row]; }
const ReportedStep& reported(const At& at) { return at.profile.reported_steps[at.row]; }
const OperatorCall& operator_call(const At& at) { return at.profile.operator_calls->calls[at.row]; }
const Warning& warning(const At& at) { return at.profile.warnings.all()[at.row]; }

Value unix_start(const At& at) {
  const std::optional<Nanos> origin = at.timeline().clock_origin;
  return origin ? Value(*origin + at.timeline().extent.start) : Value();
}

ModelTable profiles_table() {
  return {"profiles",
          "A row for each rank and capture",
          [](const Profile&) { return std::vector<size_t>{1}; },
          nullptr,
          {{"capture", Unit::kId, [](const At& at) { return Value(at.profile.capture); },
            "Counts a rank's recordings from 0"},
           {"format", Unit::kText, [](const At& at) { return Value(at.profile.format); }},
           {"framework", Unit::kText, [](const At& at) { return text_or_null(at.profile.framework); }},
           {"platform", Unit::kText, [](const At& at) { return text_or_null(at.profile.hardware.platform); }},
           {"world_size", Unit::kCount, [](const At& at) { return Value(at.profile.world_size); }},
           {"time_ns", Unit::kNanos, [](const At& at) { return Value(at.timeline().extent.length()); }},
           {"origin_ns", Unit::kId, [](const At& at) { return Value(at.timeline().extent.start); },
            "Add it to a time for the file's own timestamp"},
           {"unix_origin_ns", Unit::kId, unix_start, "Add it to a time to compare ranks"},
           {"process_cpu_utilization", Unit::kPercent,
            [](const At& at) { return Value(at.profile.hardware.process_cpu_utilization); }},
           {"system_cpu_utilization", Unit::kPercent,
            [](const At& at) { return Value(at.profile.hardware.system_cpu_utilization); }},
           {"lacks_kernels", Unit::kBoolean, [](const At& at) { return Value(at.profile.lacks_kernels); },
            "The files leave out the kernels that ran"},
           {"file", Unit::kText, [](const At& at) { return Value(at.profile.file); }}}};
}

template <std::vector<std::pair<std::string, std::string>> Profile::*kPairs>
ModelTable pairs_table(std::string_view name, std::string_view description) {
  return {name,
          description,
          [](const Profile& profile) { return std::vector{(profile.*kPairs).size()}; },
          nullptr,
          {{"name", Unit::kText, [](const At& at) { return Value((at.profile.*kPairs)[at.row].first); }},
           {"value", Unit::kText, [](const At& at) { return text_or_null((at.profile.*kPairs)[at.row].second); }}}};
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

template <std::vector<Allocation> MemorySpace::*kBlocks>
const Allocation& block(const At& at) {
  return (space(at).*kBlocks)[at.row];
}

template <std::vector<Allocation> MemorySpace::*kBlocks>
ModelTable blocks_table(std::string_view name, std::string_view description) {
  return {name, description,
          [](const Profile& profile) {
            return sizes_of(profile.memory, [](const MemorySpace& one) { return (one.*kBlocks).size(); });
          },
          [](const At& at) { return is_alive_in_scope(at.scope, block<kBlocks>(at)); },
          joined({described_fields<space>(), described_fields<block<kBlocks>>()}, "space device address bytes")};
}

ModelTable operator_calls_table() {
  return {"operator_calls", "Each call of an operator that the profiler of an NPU or an edge runtime lists",
          [](const Profile& profile) {
            return std::vector{profile.operator_calls ? profile.operator_calls->calls.size() : 0};
          },
          [](const At& at) { return is_call_in_scope(at.scope, operator_call(at)); },
          joined({described_fields<operator_call>()}, "op op_type kernel unit place time_ns")};
}

ModelTable reported_steps_table() {
  return {"reported_steps", "Each device's time in each step, as the profiler itself added it up",
          [](const Profile& profile) { return std::vector{profile.reported_steps.size()}; },
          [](const At& at) { return has_selected_step(at.scope, reported(at).step); }, described_fields<reported>()};
}

ModelTable memory_samples_table() {
  const Field is_relative{"is_relative", Unit::kBoolean,
                          [](const At& at) { return Value(space(at).levels_are_relative); },
                          "The totals leave out what was allocated before recording"};
  return {"memory_samples", "The allocator's totals after each change",
          [](const Profile& profile) {
            return sizes_of(profile.memory, [](const MemorySpace& one) { return one.levels.size(); });
          },
          [](const At& at) { return at.scope.contains_time(level(at).time); },
          joined({described_fields<space>(), described_fields<level>(), {is_relative}})};
}

template <double ValueRange::*figure>
Value range_figure(const At& at) {
  const std::optional<ValueRange>& range = tensor(at).range;
  return range ? Value((*range).*figure) : Value();
}

ModelTable tensor_stats_table() {
  const std::vector<Field> derived = {
      {"is_finite", Unit::kBoolean, [](const At& at) { return Value(!tensor(at).is_non_finite); }},
      {"min", Unit::kNumber, range_figure<&ValueRange::min>},
      {"max", Unit::kNumber, range_figure<&ValueRange::max>},
      {"mean", Unit::kNumber, range_figure<&ValueRange::mean>}};
  return {
      "tensor_stats", "What each operator's outputs held, in order of execution",
      [](const Profile& profile) { return std::vector{profile.tensor_stats.tensors.size()}; }, nullptr,
      joined({derived, described_fields<tensor>()}, "line op tensor dtype device elements is_finite nans infs zeros")};
}

ModelTable devices_table() {
  return {"hardware_devices", "The devices that each profile saw, used or not",
          [](const Profile& profile) { return std::vector{profile.hardware.devices.size()}; }, nullptr,
          described_fields<device>()};
}

}  // namespace

std::vector<Field> joined(std::initializer_list<std::vector<Field>> lists, std::string_view first) {
  std::vector<Field> fields;
  for (const std::vector<Field>& list : lists) fields.insert(fields.end(), list.begin(), list.end());
  const std::vector<std::string_view> names = split(first, ' ');
  std::ranges::stable_sort(fields, {}, [&](const Field& field) { return std::ranges::find(names, field.name); });
  return fields;
}

std::vector<Column> ModelTable::columns() const {
  std::vector<Column> all;
  all.reserve(fields.size());
  for (const Field& field : fields) all.push_back({std::string(field.name), field.unit, std::string(field.meaning)});
  return all;
}

const std::vector<ModelTable>& model_tables() {
  static const std::vector<ModelTable> kTables = [] {
    std::vector<ModelTable> tables = timeline_tables();
    for (ModelTable& table : communication_tables()) tables.push_back(std::move(table));
    tables.insert(
        tables.end(),
        {blocks_table<&MemorySpace::allocations>("allocations", "Each block of memory that a tensor held"),
         blocks_table<&MemorySpace::reservations>("reservations", "Each block that the allocator took from the device"),
         memory_samples_table(), operator_calls_table(), reported_steps_table(), tensor_stats_table(), devices_table(),
         profiles_table(),
         pairs_table<&Profile::properties>("profile_properties", "What each profile says of its software"),
         pairs_table<&Profile::environment>("environment_variables", "Those that the profiler looked at"),
         warnings_table()});
    for (ModelTable& table : tables) {
      table.fields.push_back({"rank", Unit::kId, [](const At& at) { return at.profile.rank; }});
      table.fields.push_back({"profile", Unit::kId, [](const At& at) { return at.profile_index; }});
    }
    return tables;
  }();
  return kTables;
}

}  // namespace opscope::sql
