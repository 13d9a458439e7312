#include <cmath>

#include "base/json_writer.h"
#include "base/text.h"
#include "compat/msprof_analyze/recipes/ascend_spellings.h"
#include "compat/msprof_analyze/recipes/sources.h"
#include "io/json.h"

namespace opscope {
namespace {

// A JSON object under the original's names, whose times are microseconds.
std::string counters_of_task(const Profile& profile, SpanId id) {
  std::string text;
  JsonWriter out(text);
  out.begin_object();
  for (const MetricColumn& column : profile.metrics.columns) {
    const std::optional<double> value = profile.metrics.value(id, column.name);
    if (!value || !std::isfinite(*value)) continue;
    const std::string_view name = profile.strings[column.name];
    name.ends_with("_ns") ? out.key(name.substr(0, name.size() - 3)).number(*value / 1e3)
                          : out.key(name).number(*value);
  }
  out.end_object();
  return text;
}

void add_task_details(const Scope& scope, std::vector<Row>& rows) {
  const Profile& profile = scope.profile();
  const StringPool& strings = profile.strings;
  for (const SpanId id : scope.device_work()) {
    if (scope.spans().kind[id] == SpanKind::kMemory) continue;
    const bool computes = scope.spans().kind[id] == SpanKind::kCompute;
    const Details& details = scope.timeline().details_of(id);
    const Json arguments = Json::parse(strings[details.arguments]).value_or(Json());
    // Ascend's own spelling where the profile has it.
    const auto recorded = [&](std::string_view key, std::string_view otherwise = "") {
      const std::string text(arguments[key].text.empty() ? otherwise : arguments[key].text);
      return text.empty() ? "N/A" : text;
    };
    // A scalar has a type, and an empty shape.
    const auto shapes = [&](std::string_view key, StringId own, StringId types) {
      const std::string text = arguments[key].text.empty() ? ascend_shapes(strings[own], ";") : arguments[key].text;
      return text.empty() && types == StringId::kEmpty ? "N/A" : '"' + text + '"';
    };
    const std::string_view name = profile.name_of(id);
    const size_t number_at = name.starts_with("hcom_") ? name.find("__") : name.npos;
    const Track& track = scope.timeline().track_of(id);
    rows.push_back({name, recorded("Block Dim", strings[details.kernel.grid]), recorded("Mix Block Dim"),
                    recorded("Type", name.substr(0, number_at == name.npos ? name.size() : number_at + 1)),
                    computes ? recorded("Accelerator Core", strings[details.category]) : "COMMUNICATION",
                    recorded("Input Formats"), shapes("Input Shapes", details.input_shapes, details.input_types),
                    recorded("Input Data Types", strings[details.input_types]),
                    shapes("Output Shapes", details.output_shapes, details.output_types), recorded("Output Formats"),
                    recorded("Output Data Types", strings[details.output_types]),
                    unix_time(scope, scope.spans().start[id]), scope.spans().duration[id], track.device,
                    computes ? strings[track.thread] : "N/A", counters_of_task(profile, id)});
  }
}

void add_launched_tasks(const Scope& scope, std::vector<Row>& rows) {
  const Spans& spans = scope.spans();
  for (const SpanId id : scope.device_work()) {
    if (spans.cause[id] == kNoSpan) continue;
    const std::string_view call = scope.profile().name_of(spans.cause[id]);
    rows.push_back({call.substr(call.find('@') + 1), spans.duration[id]});
  }
}

}  // namespace

Recipe summary_export() {
  return {.name = "export_summary",
          .description = "Each rank's kernels, and their time by the runtime call that launched them",
          .sources = {{"launched", "name duration", add_launched_tasks},
                      {"tasks",
                       "op_name block_dim mix_block_dim op_type task_type input_formats input_shapes input_data_types "
                       "output_shapes output_formats output_data_types start duration device_id stream_id counters",
                       add_task_details}},
          .results = {{"api_statistic", R"sql(
  SELECT rank, name "API Name", CAST(total(duration) AS INTEGER) "Total Time(ns)", count(*) Count, avg(duration) "Avg Time(ns)",
         min(duration) "Min Time(ns)", max(duration) "Max Time(ns)"
  FROM launched GROUP BY rank, name ORDER BY rank, 3 DESC)sql"},
                      {"kernel_details", R"sql(
  SELECT rank, op_name, block_dim, mix_block_dim, op_type, task_type, input_formats, input_shapes, input_data_types,
         output_shapes, output_formats, output_data_types, start / 1e3 task_start_time, duration / 1e3 task_duration,
         device_id, stream_id {},
         max(ifnull(start - lag(start + duration) OVER (PARTITION BY rank ORDER BY start), 0), 0) / 1e3 task_wait_time
  FROM tasks ORDER BY rank, start)sql",
                       R"sql(
  SELECT ifnull(group_concat(printf(', ifnull(counters ->> %Q, iif(task_type = ''COMMUNICATION'', ''N/A'', 0)) "%w"',
                                    '$."' || key || '"', key), ''), '')
  FROM (SELECT DISTINCT key FROM tasks, json_each(counters) WHERE key NOT LIKE '%"%'
        ORDER BY replace(key, 'aiv_time', 'aiv_total_time') LIMIT 500))sql"}},
          .file_of_rank = "rank_{rank}/{table}.csv"};
}

}  // namespace opscope
