#include "sql/model_tables.h"

#include "sql/row_selection.h"

namespace opscope::sql {
namespace {

Value known(int64_t integer) { return integer == kUnknown ? Value() : Value(integer); }

const MemorySpace& space(const At& at) { return at.profile.memory[at.group]; }
const MemoryLevel& level(const At& at) { return space(at).levels[at.row]; }
const Device& device(const At& at) { return at.profile.hardware.devices[at.row]; }
const TensorStat& tensor(const At& at) { return at.profile.tensor_stats.tensors[at.row]; }
const ReportedStep& reported(const At& at) { return at.profile.reported_steps[at.row]; }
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
ModelTable blocks_table(std::string_view name, std::string_view description) {
  static constexpr auto kBlock = [](const At& at) -> const Allocation& { return (space(at).*kBlocks)[at.row]; };
  return {name,
          description,
          [](const Profile& profile) {
            return sizes_of(profile.memory, [](const MemorySpace& one) { return (one.*kBlocks).size(); });
          },
          [](const At& at) { return is_alive_in_scope(at.scope, kBlock(at)); },
          {{"space", Unit::kText, [](const At& at) { return at.text(space(at).name); }},
           {"device", Unit::kId, [](const At& at) { return Value(space(at).device); }},
           {"address", Unit::kAddress, [](const At& at) { return known(kBlock(at).address); }},
           {"bytes", Unit::kBytes, [](const At& at) { return Value(kBlock(at).bytes); }},
           {"allocated_ns", Unit::kNanos, [](const At& at) { return at.time(kBlock(at).allocated_at); }},
           {"freed_ns", Unit::kNanos, [](const At& at) { return at.time(kBlock(at).freed_at); }},
           {"allocated_by_id", Unit::kId, [](const At& at) { return at.span_id(kBlock(at).allocated_by); }},
           {"freed_by_id", Unit::kId, [](const At& at) { return at.span_id(kBlock(at).freed_by); }},
           {"owner_name", Unit::kText, [](const At& at) { return at.text(kBlock(at).owner_name); }},
           {"stack", Unit::kText, [](const At& at) { return at.text(kBlock(at).stack); }}}};
}

ModelTable reported_steps_table() {
  return {"reported_steps",
          "Each device's time in each step, as the profiler itself added it up",
          [](const Profile& profile) { return std::vector{profile.reported_steps.size()}; },
          [](const At& at) { return has_selected_step(at.scope, reported(at).step); },
          {{"step", Unit::kId, [](const At& at) { return Value(reported(at).step); }},
           {"device", Unit::kId, [](const At& at) { return Value(reported(at).device); }},
           {"compute_ns", Unit::kNanos, [](const At& at) { return Value(reported(at).compute); }},
           {"comm_ns", Unit::kNanos, [](const At& at) { return Value(reported(at).comm); }},
           {"exposed_comm_ns", Unit::kNanos, [](const At& at) { return Value(reported(at).exposed_comm); }},
           {"idle_ns", Unit::kNanos, [](const At& at) { return Value(reported(at).idle); }},
           {"bubble_ns", Unit::kNanos, [](const At& at) { return Value(reported(at).bubble); },
            "Waiting for another stage of a pipeline"},
           {"preparing_ns", Unit::kNanos, [](const At& at) { return Value(reported(at).preparing); },
            "From the step's start to its first kernel"}}};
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
           {"peak_allocated_bytes", Unit::kBytes, [](const At& at) { return known(level(at).peak_allocated); }},
           {"peak_reserved_bytes", Unit::kBytes, [](const At& at) { return known(level(at).peak_reserved); }},
           {"is_relative", Unit::kBoolean, [](const At& at) { return Value(space(at).levels_are_relative); },
            "The totals leave out what was allocated before recording"}}};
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
          {{"line", Unit::kId, [](const At& at) { return Value(tensor(at).line); }, "Of the log"},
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
           {"mean", Unit::kNumber, range_figure<&ValueRange::mean>},
           {"norm", Unit::kNumber, [](const At& at) { return Value(tensor(at).norm); }}}};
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
           {"cores", Unit::kCount, [](const At& at) { return Value(device(at).cores); }},
           {"vector_cores", Unit::kCount, [](const At& at) { return Value(device(at).vector_cores); }},
           {"clock_mhz", Unit::kCount, [](const At& at) { return Value(device(at).clock_mhz); }}}};
}

}  // namespace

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
         memory_samples_table(), reported_steps_table(), tensor_stats_table(), devices_table(), profiles_table(),
         pairs_table<&Profile::properties>("profile_properties", "What each profile says of its software"),
         pairs_table<&Profile::environment>("environment_variables", "Those that the profiler looked at"),
         warnings_table()});
    for (ModelTable& table : tables) {
      table.fields.push_back({"rank", Unit::kId, [](const At& at) { return Value(at.profile.rank); }});
      table.fields.push_back({"profile", Unit::kId, [](const At& at) { return Value(at.profile_index); }});
    }
    return tables;
  }();
  return kTables;
}

}  // namespace opscope::sql
