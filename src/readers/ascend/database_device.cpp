#include <fmt/core.h>

#include "base/json_writer.h"
#include "base/text.h"
#include "readers/ascend/database.h"
#include "readers/ascend/operands.h"
#include "readers/ascend/settings.h"
#include "readers/ascend/tasks.h"

namespace opscope::ascend {
namespace {

// The name that the same counter gets from a kernel table.
std::string metric_name(std::string_view name) {
  if (name == "aic_total_time" || name == "total_time") return "aicore_time_ns";
  if (name == "aiv_total_time") return "aiv_time_ns";
  return std::string(name).append(name.ends_with("_time") ? "_ns" : "");
}

class DeviceTables {
 public:
  DeviceTables(const SqliteFile& database, const DatabaseStrings& names, Capture& capture)
      : database_(database),
        names_(names),
        capture_(capture),
        strings_(capture.strings),
        data_types_(database, "ENUM_HCCL_DATA_TYPE", strings_) {}

  void read() {
    read_counters();
    read_kernels();
    read_pieces();
    read_tasks();
    read_collectives();
  }

 private:
  // What other tables say of the tasks with one globalTaskId.
  struct Info {
    StringId name{};
    DetailsId details = kNoDetails;
    uint32_t metrics = kNoMetrics;
    std::optional<bool> on_cube;
    bool is_kernel = false;
    StringId plane{};  // These two are set for a piece of a collective.
    StringId group{};
  };

  Info& info_of(const SqliteRows& rows) { return infos_[rows.integer(0).value_or(kUnknown)]; }

  void read_counters() {
    absl::flat_hash_map<StringId, size_t> columns;
    for (SqliteRows rows = database_.rows("TASK_PMU_INFO", {"globalTaskId", "name", "value"}); rows.next();) {
      const StringId name = names_.id(rows, 1);
      const std::optional<double> value = rows.number(2);
      if (!value || name == StringId::kEmpty) continue;
      const auto column = columns.try_emplace(name);
      if (column.second) column.first->second = capture_.metric_column(metric_name(strings_[name]));
      Info& info = info_of(rows);
      if (info.metrics == kNoMetrics) info.metrics = capture_.metric_rows++;
      capture_.set_metric(info.metrics, column.first->second, *value);
      if (is_cube_metric(strings_[name])) info.on_cube = info.on_cube.value_or(false) || *value > 0;
    }
  }

  void read_kernels() {
    SqliteRows rows = database_.rows(
        "COMPUTE_TASK_INFO", {"globalTaskId", "name", "opType", "taskType", "opState", "blockDim|blockNum|block_dim",
                              "mixBlockDim|mixBlockNum", "hf32Eligible", "inputShapes", "inputDataTypes",
                              "inputFormats", "outputShapes", "outputDataTypes", "outputFormats"});
    while (rows.next()) {
      Info& info = info_of(rows);
      const auto text = [&](size_t column) { return names_.text(rows, column); };
      info.name = names_.id(rows, 1);
      info.is_kernel = true;
      info.details = kernel_details({text(2), text(3), text(4), rows.text(5), rows.text(6), text(7), text(8), text(9),
                                     text(10), text(11), text(12), text(13), info.on_cube},
                                    capture_);
    }
  }

  StringId group_of(const SqliteRows& rows, size_t column) {
    const StringId id = names_.id(rows, column);
    const auto group = groups_.try_emplace(id);
    if (group.second && id != StringId::kEmpty) {
      group.first->second = strings_.intern(group_hash(strings_[id]));
      capture_.process_group(group.first->second).id = id;
    }
    return group.first->second;
  }

  DetailsId details_with(const std::string& arguments, std::optional<int64_t> bytes = std::nullopt) {
    const StringId json = strings_.intern(arguments);
    DetailsId& known = details_[json];
    if (known == kNoDetails) known = capture_.builder.add_details({.arguments = json, .bytes = bytes});
    return known;
  }

  // The arguments are spelled as in a trace, so that the same code finds the transfers in both.
  void read_pieces() {
    const DatabaseStrings transports(database_, "ENUM_HCCL_TRANSPORT_TYPE", strings_),
        links(database_, "ENUM_HCCL_LINK_TYPE", strings_);
    SqliteRows rows =
        database_.rows("COMMUNICATION_TASK_INFO", {"globalTaskId", "taskType", "planeId", "groupName", "srcRank",
                                                   "dstRank", "size", "transportType", "linkType"});
    while (rows.next()) {
      const std::optional<int64_t> source = valid_rank(rows.integer(4)), destination = valid_rank(rows.integer(5));
      const std::optional<int64_t> bytes = rows.integer(6) >= 0 ? rows.integer(6) : std::nullopt;
      std::string json;
      JsonWriter out(json);
      out.begin_object();
      if (source) out.key("src rank").integer(*source);
      if (destination) out.key("dst rank").integer(*destination);
      if (bytes) out.key("size(Byte)").integer(*bytes);
      out.key("transport type").text((transports.empty() ? names_ : transports).text(rows, 7));
      out.key("link type").text((links.empty() ? names_ : links).text(rows, 8)).end_object();
      Info& info = info_of(rows);
      info.name = names_.id(rows, 1);
      info.plane = strings_.intern(fmt::format("Plane {}", valid_rank(rows.integer(2)).value_or(0)));
      info.group = group_of(rows, 3);
      info.details = details_with(json, bytes);
    }
  }

  // Level 0 names no core, but the type of the task still tells the cube from the vector unit.
  DetailsId with_unit_of(StringId type, DetailsId details) {
    Details copy = capture_.profile.timeline.details[details];
    if (copy.kernel.uses_tensor_cores) return details;
    DetailsId& known = typed_details_[{type, details}];
    if (known != kNoDetails) return known;
    copy.kernel.uses_tensor_cores = strings_[type] == "KERNEL_AICORE" || strings_[type].ends_with("MIX_AIC");
    return known = capture_.builder.add_details(copy);
  }

  void read_tasks() {
    const bool lists_kernels = database_.has_table("COMPUTE_TASK_INFO");
    SqliteRows rows = database_.rows(
        "TASK", {"startNs", "endNs", "globalTaskId", "deviceId", "connectionId", "streamId", "taskType"});
    while (rows.next()) {
      const std::optional<Interval> window = row_window(rows, 0, capture_);
      if (!window) continue;
      const auto found = infos_.find(rows.integer(2).value_or(kUnknown));
      const Info info = found == infos_.end() ? Info() : found->second;
      const StringId type = names_.id(rows, 6);
      Task task{.start = window->start,
                .duration = window->length(),
                .device = rows.integer(3).value_or(kUnknown),
                .connection = rows.integer(4).value_or(kUnknown),
                .name = info.name != StringId::kEmpty ? info.name : type,
                .stream = strings_.intern(rows.text(5)),
                .details = info.details};
      devices_.try_emplace(task.connection, task.device);
      if (info.is_kernel) {
        task.kind = SpanKind::kCompute;
        task.metrics = info.metrics;
        task.details = with_unit_of(type, info.details);
      } else {
        task.kind = task_kind(strings_[type], strings_[type]);
        const bool no_work = info.plane != StringId::kEmpty || (lists_kernels && task.kind == SpanKind::kCompute);
        if (no_work && task.kind != SpanKind::kSync) task.kind = SpanKind::kOther;
      }
      if (!info.is_kernel && info.plane != StringId::kEmpty) {
        task.is_piece = true;
        task.stream = info.plane;
        task.group = task.lane = info.group;
      }
      capture_.tasks.push_back(task);
    }
  }

  void read_collectives() {
    SqliteRows rows = database_.rows("COMMUNICATION_OP", {"startNs", "endNs", "opName", "connectionId", "groupName",
                                                          "count", "dataType", "algType", "retry", "deviceId"});
    while (rows.next()) {
      const std::optional<Interval> window = row_window(rows, 0, capture_);
      if (!window) continue;
      std::string json;
      JsonWriter out(json);
      out.begin_object().key("data_type").text(data_types_.text(rows, 6)).key("alg_type").text(names_.text(rows, 7));
      if (const std::optional<int64_t> count = rows.integer(5)) out.key("count").integer(*count);
      if (rows.integer(8) > 0) out.key("retry").boolean(true);
      out.end_object();
      const int64_t connection = rows.integer(3).value_or(kUnknown);
      const StringId group = group_of(rows, 4);
      const auto device = devices_.find(connection);
      capture_.tasks.push_back(
          {.start = window->start,
           .duration = window->length(),
           .device = rows.integer(9).value_or(device == devices_.end() ? kUnknown : device->second),
           .connection = connection,
           .name = names_.id(rows, 2),
           .group = group,
           .lane = group,
           .details = details_with(json),
           .kind = SpanKind::kCommunication});
    }
  }

  const SqliteFile& database_;
  const DatabaseStrings& names_;
  Capture& capture_;
  StringPool& strings_;
  DatabaseStrings data_types_;
  absl::flat_hash_map<int64_t, Info> infos_;
  absl::flat_hash_map<int64_t, int64_t> devices_;  // By connection.
  absl::flat_hash_map<StringId, StringId> groups_;
  absl::flat_hash_map<StringId, DetailsId> details_;
  absl::flat_hash_map<std::pair<StringId, DetailsId>, DetailsId> typed_details_;
};

}  // namespace

void read_device_tables(const SqliteFile& database, const DatabaseStrings& names, Capture& capture) {
  DeviceTables(database, names, capture).read();
}

}  // namespace opscope::ascend
