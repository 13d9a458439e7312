#include "server/finding_evidence.h"

#include <algorithm>

#include "base/text.h"

namespace opscope {
namespace {

// The table that backs the findings of some rules.
struct EvidenceTable {
  std::string_view rule;  // Or the start of several.
  std::string_view view;
  std::string_view table;
  // "COLUMN=EVIDENCE", or one name for both: the column holds what the finding's evidence of that name does.
  std::string_view keys;
  std::string_view sort;
};

// The first that fits counts. One fits only a finding that has all its keys.
constexpr EvidenceTable kEvidenceTables[] = {
    {"cluster.straggler", "cluster", "rank_steps", "rank"},
    {"cluster.late-rank", "cluster", "lateness", "rank"},
    {"cluster.imbalance", "cluster", "rank_steps", "step"},
    {"cluster.slow-link", "cluster", "link_matrix", "source_rank destination_rank link"},
    {"cluster.slow-group", "cluster", "bandwidth", "group"},
    {"cluster.stalled-collective", "cluster", "bandwidth", "group", "-max_transfer_ns"},
    {"cluster.", "cluster", "ranks"},
    {"dispatch.host-fallback", "perf", "dispatches", "rank", "-host_time_ns"},
    {"dispatch.gaps", "perf", "dispatches", "rank", "-gap_ns"},
    {"matmul.", "perf", "dispatches", "rank id"},
    {"graph.cpu-fallback", "graph", "nodes", "op=first"},
    {"quant.absurd-scale", "graph", "tensors", "name=tensor"},
    {"quant.zero-scale", "graph", "tensors", "name=first"},
    {"quant.", "graph", "nodes", "name=first"},
    {"hang.culprit", "hang", "hang_ranks", "rank"},
    {"hang.", "hang", "hang_waits"},
    {"kernel.profiler-advice", "counters", "profiler_advice", "name=kernel rule=profiler_rule"},
    {"layers.outlier", "layers", "layers", "layer"},
    {"memory.out-of-memory", "memory", "out_of_memory", "rank"},
    {"memory.growth", "memory", "memory_steps", "rank space"},
    {"memory.unused_reserve", "memory", "peaks", "rank space"},
    {"memory.late-deallocation", "buffers", "mapped_tensors", "rank tensor"},
    {"memory.operation-failed", "buffers", "operations", "rank id=operation"},
    {"numerics.fp16-", "numerics", "fp16_risks", "op line"},
    {"numerics.", "numerics", "verdicts", "line op"},
    {"numerics.", "numerics", "reference_checks", "rank operation"},
    // Advice that lists no cases of its own.
    {"comm.", "distributed", "distributed"},
    {"device.idle", "idle", "idle"},
    {"host.launch-bound", "idle", "idle"},
    {"host.start-up", "idle", "idle"},
    {"input.", "steps", "host_steps", "", "-dataloader_ns"},
    {"kernel.", "kernels", "kernels"},
    {"profiler.lost-records", "idle", "idle"},
    {"profiler.overhead", "stages", "event_types"},
    {"serving.host-gaps", "serving", "engine_steps", "", "-host_gap_ns"},
    {"serving.", "serving", "engine_steps"},
    {"step.", "steps", "steps", "", "-time_ns"},
};

using ColumnValues = std::vector<std::pair<std::string_view, Value>>;

std::optional<ColumnValues> values_of_keys(const Finding& finding, std::string_view keys) {
  ColumnValues values;
  for (const std::string_view key : split(keys, ' ')) {
    if (key.empty()) continue;
    const std::vector<std::string_view> names = split(key, '=');
    const auto given =
        std::ranges::find_if(finding.evidence, [&](const auto& one) { return one.first == names.back(); });
    const Value value = key == "rank" ? Value(finding.rank) : given != finding.evidence.end() ? given->second : Value();
    if (value.is_null()) return std::nullopt;
    values.emplace_back(names.front(), value);
  }
  return values;
}

void write_rows_reference(JsonWriter& out, const EvidenceTable& where, const ColumnValues& values) {
  out.begin_object().key("view").text(where.view).key("table").text(where.table);
  write_json(out.key("sort"), text_or_null(where.sort));
  out.key("values").begin_object();
  for (const auto& [column, value] : values) out.key(column).text(exact_text(value));
  out.end_object().end_object();
}

}  // namespace

void write_evidence_rows(JsonWriter& out, const Finding& finding) {
  out.key("rows");
  if (!finding.references.table.empty())
    return write_rows_reference(out, {.view = "advise", .table = finding.references.table}, {});
  for (const EvidenceTable& where : kEvidenceTables) {
    if (!finding.rule.starts_with(where.rule)) continue;
    if (const std::optional<ColumnValues> values = values_of_keys(finding, where.keys))
      return write_rows_reference(out, where, *values);
  }
  out.null();
}

}  // namespace opscope
