#include "views/tenstorrent/dispatch_tables.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "base/text.h"
#include "base/units.h"
#include "base/weighted_mean.h"
#include "model/graph.h"
#include "model/memory_map.h"
#include "views/common/tally.h"
#include "views/tenstorrent/matmul_advice.h"

namespace opscope {
namespace {

Value possible_percent(std::optional<double> percent) { return percent > 100 ? Value() : Value(percent); }

Value whole_nanos(std::optional<double> time) { return time ? Value(std::llround(*time)) : Value(); }

std::string describe_operands(const std::vector<PlacedTensor>& tensors, const StringPool& strings) {
  std::vector<std::string> parts;
  for (const PlacedTensor& tensor : tensors) {
    if (!tensor.shape.empty())
      parts.push_back(fmt::format("{} {} {} {}", shape_text(tensor.shape), strings[tensor.dtype],
                                  strings[tensor.layout], strings[tensor.memory]));
  }
  return join(parts, "; ");
}

Value start_of(const OperatorCall& dispatch, const Timeline& timeline) {
  const SpanId span = dispatch.span != kNoSpan ? dispatch.span : dispatch.host_span;
  return span == kNoSpan ? Value() : Value(timeline.spans.start[span] - timeline.extent.start);
}

struct Stack {
  OperatorCategory category = OperatorCategory::kOther;
  int64_t calls = 0;
  double time = 0;
  std::vector<double> percents;
  WeightedMean by_time;
};

// Least, most, mean and the sample's standard deviation.
Row spread_of(const std::vector<double>& values) {
  if (values.empty()) return Row(4);
  const double count = values.size(), mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return {std::ranges::min(values), std::ranges::max(values), mean,
          count > 1 ? Value(std::sqrt(squares / (count - 1))) : Value()};
}

}  // namespace

Table dispatches_table(const Profile& profile, const std::vector<DispatchFigures>& rows) {
  Table table{.name = "dispatches",
              .title = "Operations",
              .columns = {{"rank", Unit::kId, "Rank"},
                          {"id", Unit::kId, "ID"},
                          {"label", Unit::kText, "Operation"},
                          {"device", Unit::kId, "Device", kOptional},
                          {"time_ns", Unit::kNanos, "Time", kAdditive},
                          {"share", Unit::kPercent, "Share", kAdditive},
                          {"gap_ns", Unit::kNanos, "Gap", kAdditive},
                          {"share_with_gaps", Unit::kPercent, "With gaps", kAdditive | kOptional},
                          {"bound", Unit::kText, "Bound"},
                          {"cores", Unit::kCount, "Cores"},
                          {"dram_percent", Unit::kPercent, "DRAM"},
                          {"flops_percent", Unit::kPercent, "FLOPs"},
                          {"precision", Unit::kText, "Precision", kOptional},
                          {"suspect", Unit::kBoolean, "Corrupt"},
                          {"advice", Unit::kText, "Advice", kDetail},
                          {"name", Unit::kText, "Code", kDetail | kSpanName},
                          {"operation", Unit::kId, "Memory report's operation", kDetail},
                          {"dram_bytes_per_second", Unit::kBytesPerSecond, "DRAM rate", kDetail},
                          {"flops_per_second", Unit::kFlopsPerSecond, "Compute rate", kDetail},
                          {"ideal_ns", Unit::kNanos, "Ideal time", kDetail},
                          {"utilisation", Unit::kPercent, "Utilisation", kDetail},
                          {"host_time_ns", Unit::kNanos, "Host time", kDetail},
                          {"inputs", Unit::kText, "Inputs", kDetail},
                          {"outputs", Unit::kText, "Outputs", kDetail},
                          {"call", Unit::kId, "Call", kDetail},
                          {"program_hash", Unit::kText, "Program", kDetail},
                          {"program_cached", Unit::kBoolean, "Cached", kDetail}}};
  for (const std::string_view name : kCoreProcessors)
    table.columns.push_back({lower(name) + "_ns", Unit::kNanos, std::string(name), kDetail});
  table.columns.push_back({"start_ns", Unit::kNanos, "Start", kDetail | kDuringCall});
  const StringPool& strings = profile.strings;
  absl::flat_hash_map<int64_t, int64_t> operations;
  if (const MemoryMap* map = profile.memory_map.get()) {
    for (const LinkedKernel& kernel : map->links) operations[kernel.row] = map->operations[kernel.operation].id;
  }
  double total = 0, with_gaps = 0;
  std::vector<int64_t> beyond_ideal;
  for (const DispatchFigures& row : rows) {
    total += row.dispatch->is_suspect ? 0 : row.time.value_or(0);
    with_gaps += row.elapsed_time();
  }
  for (const DispatchFigures& row : rows) {
    const OperatorCall& one = *row.dispatch;
    const bool has_model = one.ideal_time && row.cores && row.setup->product != ProductKind::kNone;
    const Value utilisation =
        has_model ? utilisation_of(1.0 * *one.ideal_time * row.available_cores / *row.cores, row.time.value_or(0))
                  : Value();
    if (has_model && row.time > 0 && utilisation.is_null()) beyond_ideal.push_back(one.id);
    Row cells = {profile.rank,
                 one.id,
                 strings[row.setup->label],
                 one.device,
                 whole_nanos(row.time),
                 row.time && !one.is_suspect ? percent_of(*row.time, total) : Value(),
                 row.gap,
                 row.time ? percent_of(row.elapsed_time(), with_gaps) : Value(),
                 text_or_null(bound_name(row.bound)),
                 row.cores,
                 possible_percent(row.dram_percent),
                 possible_percent(row.flops_percent),
                 text_or_null(precision_text(*row.setup, strings)),
                 one.is_suspect ? Value(true) : Value(),
                 text_or_null(advice_text(row, strings)),
                 strings[row.setup->name],
                 operations.contains(one.id) ? Value(operations[one.id]) : Value(),
                 row.dram_bytes_per_second,
                 row.flops_per_second,
                 one.ideal_time,
                 utilisation,
                 one.host_time,
                 text_or_null(describe_operands(row.setup->inputs, strings)),
                 text_or_null(describe_operands(row.setup->outputs, strings)),
                 one.call,
                 text_or_null(strings[one.program_hash]),
                 one.program_was_cached};
    cells.insert(cells.end(), one.processor_time.begin(), one.processor_time.end());
    cells.push_back(start_of(one, profile.timeline));
    table.add_row(std::move(cells));
  }
  if (!beyond_ideal.empty()) {
    table.note = fmt::format(
        "No utilisation for {}, first ID {}: each ran faster than TT-NN's ideal time allows for its cores, so that "
        "model does not fit it. DRAM and FLOPs do not use the model.",
        counted(std::ssize(beyond_ideal), "operation"), beyond_ideal.front());
  }
  return table;
}

Table stacked_table(const Profile& profile, const std::vector<DispatchFigures>& rows, std::string_view grouping,
                    bool by_device) {
  Table table{.name = "stacked",
              .title = "Device time by group",
              .columns = {{"rank", Unit::kId, "Rank"},
                          {"name", Unit::kText, "Group"},
                          {"device", Unit::kId, "Device"},
                          {"time_ns", Unit::kNanos, "Time", kAdditive},
                          {"share", Unit::kPercent, "Share", kAdditive},
                          {"calls", Unit::kCount, "Calls", kAdditive},
                          {"call_share", Unit::kPercent, "Share of calls", kAdditive | kDetail},
                          {"category", Unit::kText, "Category"},
                          {"weighted_flops_percent", Unit::kPercent, "FLOPs"},
                          {"min_flops_percent", Unit::kPercent, "Min FLOPs", kOptional},
                          {"max_flops_percent", Unit::kPercent, "Max FLOPs", kOptional},
                          {"mean_flops_percent", Unit::kPercent, "Mean FLOPs", kDetail},
                          {"flops_percent_deviation", Unit::kPercent, "Deviation", kDetail}},
              .text_rows = 10};
  std::map<std::pair<std::string, std::optional<int64_t>>, Stack> stacks;
  std::map<std::optional<int64_t>, std::pair<double, int64_t>> totals;
  for (const DispatchFigures& row : rows) {
    if (row.dispatch->place == CallPlace::kSignpost) continue;
    const std::string_view code = profile.strings[row.setup->name],
                           placement = profile.strings[row.setup->input(0).placement];
    std::string name(grouping == "category"
                         ? category_name(row.setup->category)
                         : code.substr(0, code.starts_with('(') && code.ends_with(')') ? code.npos : code.find(' ')));
    if (grouping == "memory" && !placement.empty()) name += fmt::format(" (in0:{})", placement);
    const std::optional<int64_t> device = by_device ? row.dispatch->device : std::nullopt;
    Stack& stack = stacks[{name, device}];
    stack.category = row.setup->category;
    ++stack.calls;
    stack.time += row.time.value_or(0);
    if (row.flops_percent) stack.percents.push_back(*row.flops_percent);
    stack.by_time.add(row.flops_percent, row.time.value_or(0));
    totals[device].first += row.time.value_or(0);
    ++totals[device].second;
  }
  for (const auto& [key, stack] : stacks) {
    Row row = {profile.rank,
               key.first,
               key.second,
               whole_nanos(stack.time),
               percent_of(stack.time, totals[key.second].first),
               stack.calls,
               percent_of(stack.calls, totals[key.second].second),
               category_name(stack.category),
               stack.by_time.value()};
    for (Value& figure : spread_of(stack.percents)) row.push_back(std::move(figure));
    table.add_row(std::move(row));
  }
  table.sort({descending("time_ns")});
  return table;
}

Table windows_table(const Profile& profile, const std::vector<SignpostWindow>& windows) {
  Table table{.name = "signpost_windows",
              .title = "Windows between signposts",
              .columns = {{"rank", Unit::kId, "Rank"},
                          {"window", Unit::kId, "Window"},
                          {"from", Unit::kText, "From"},
                          {"to", Unit::kText, "To"},
                          {"operations", Unit::kCount, "Operations", kAdditive},
                          {"time_ns", Unit::kNanos, "Time", kAdditive},
                          {"gap_ns", Unit::kNanos, "Gaps", kAdditive}},
              .note = "Choose one with --window.",
              .text_rows = 10};
  const auto name = [&](const OperatorCall* signpost, std::string_view edge) {
    return signpost != nullptr ? profile.strings[signpost->op] : edge;
  };
  for (size_t index = 0; index < windows.size() && windows.size() > 1; ++index) {
    const std::vector<DispatchFigures> rows = figures_of(profile, windows[index].dispatches, {});
    double time = 0;
    Nanos gaps = 0;
    for (const DispatchFigures& row : rows) {
      time += row.busy_time();
      gaps += row.idle_time();
    }
    if (!rows.empty())
      table.add_row({profile.rank, index, name(windows[index].opened_by, "(start)"),
                     name(windows[index].closed_by, "(end)"), rows.size(), whole_nanos(time), gaps});
  }
  return table;
}

}  // namespace opscope
