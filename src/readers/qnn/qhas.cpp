#include "readers/qnn/qhas.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "io/json.h"
#include "io/whole_text.h"

namespace opscope::qnn {
namespace {

constexpr Problem kCutSummary{
    "qnn.truncated", "The summary ends early, as it does when its time is 0. What comes before that was read."};

int64_t count_in(const Json& row, std::string_view key) {
  return std::clamp<int64_t>(row[key].integer().value_or(0), 0, int64_t{1} << 48);
}

MemoryTraffic traffic_in(const Json& row) {
  return {count_in(row, "dram_read"), count_in(row, "dram_write"), count_in(row, "vtcm_read"),
          count_in(row, "vtcm_write")};
}

OperatorCall stated_cost(const Json& row, std::string_view calls) {
  return {.calls = count_in(row, calls),
          .time = count_in(row, "cycles"),
          .dominant = count_in(row, "num_dominant_path_cycles_htp_0"),
          .traffic = traffic_in(row)};
}

Work work_in(const Json& row, StringPool& strings) {
  const auto is_set = [&](std::string_view flag) { return row[flag].text == "true"; };
  Work work{
      .start = count_in(row, "start_cycle"),
      .core = count_in(row, "htp"),
      .thread = count_in(row, "tid"),
      .id = parse_op_id(row["op_id"].text),
      .uses_vector_unit = is_set("hvx"),
      .moves_data = !is_set("hvx") && !is_set("hmx") && (is_set("dma") || is_set("dma_wait") || is_set("dma_set"))};
  work.cost = {.op = strings.intern(row["qnn_op"].text),
               .op_type = strings.intern(row["qnn_op_type"].text),
               .kernel = strings.intern(row["htp_op"].text),
               .unit = strings.intern(thread_label(work.core, work.thread)),
               .time = count_in(row, "cycles"),
               .traffic = traffic_in(row),
               .uses_matrix_unit = is_set("hmx")};
  Json shown{.type = Json::Type::kObject};
  for (const std::string_view key : {"dims", "dtype", "step_size", "zero_offset"}) {
    if (!row[key].is_null()) shown.items.push_back(row[key]);
  }
  work.arguments = strings.intern(shown.dump());
  return work;
}

void take_sums(const Json& data, StringPool& strings, OperatorCalls& costs) {
  for (const Json& row : data["qnn_op_instances_nodes"]["data"].items) {
    OperatorCall& cost = costs.stated_operators.emplace_back(stated_cost(row, "num_htp_ops"));
    cost.op = strings.intern(row["qnn_op"].text);
    cost.op_type = strings.intern(row["qnn_op_type"].text);
  }
  for (const Json& row : data["htp_op_types"]["data"].items)
    costs.stated_kernels.emplace_back(stated_cost(row, "instances")).kernel = strings.intern(row["op"].text);
  for (const Json& core : data["htp_overall_summary"]["data"].items) {
    for (const Json& row : core["htp_resources"]["data"].items) {
      costs.stated_units.push_back({.unit = strings.intern(thread_label(count_in(core, "htp"), count_in(row, "tid"))),
                                    .calls = 0,
                                    .time = count_in(row, "cycles_used"),
                                    .traffic = traffic_in(row)});
    }
    costs.elapsed = std::max(costs.elapsed, core["timeline_cycles"].integer());
    const std::optional<double> used = core["percent_utilization"].number();
    if (costs.elapsed && used >= 0 && used <= 100) costs.busy = std::llround(*used / 100 * *costs.elapsed);
    costs.peak_local_bytes = std::max(costs.peak_local_bytes, core["peak_vtcm_alloc"].integer());
    for (const std::string_view key : {"time_us", "graph_execute_us"}) {
      if (core[key].number() > 0)
        costs.phases.push_back(
            {.name = strings.intern(fmt::format("Summary's {}", key)), .microseconds = core[key].number()});
    }
  }
}

}  // namespace

void read_qhas(const InputFile& file, Progress* progress, Profile& profile, Recording& recording) {
  const std::string text = read_whole_text(file, progress);
  std::optional<Json> root = Json::parse(text);
  if (!root) {
    root = Json::parse(close_cut_json(text));
    if (!root) throw FileError(file.name(), "it starts like a QHAS summary, but its JSON is damaged");
    profile.warnings.report(kCutSummary);
  }
  const Json& data = (*root)["data"];
  take_sums(data, profile.strings, recording.costs);
  absl::flat_hash_map<uint64_t, OperatorCall*> traced;
  for (Work& work : recording.work) traced[work.id] = &work.cost;
  for (const Json& row : data["htp_op_instances"]["data"].items) {
    if (traced.empty() && !row["cycles"].is_null()) {
      recording.work.push_back(work_in(row, profile.strings));
      recording.first_cycle = std::min(recording.first_cycle.value_or(INT64_MAX), recording.work.back().start);
    } else if (const auto same = traced.find(parse_op_id(row["op_id"].text)); same != traced.end()) {
      same->second->traffic = traffic_in(row);
    }
  }
}

}  // namespace opscope::qnn
