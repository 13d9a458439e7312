#include "compat/tt_perf_report/tt_perf_tables.h"

#include <fmt/core.h>

#include "base/text.h"
#include "views/tenstorrent/matmul_advice.h"

namespace opscope {
namespace {

double time_with_gap(const DispatchFigures& row) {
  return row.time.value_or(0) + static_cast<double>(row.gap.value_or(0));
}

Value divided(std::optional<double> figure, double by) { return figure ? Value(*figure / by) : Value(); }

void add_headings(Table& table, std::string_view headings) {
  for (const std::string_view heading : split(headings, ',')) table.columns.push_back({std::string(heading)});
}

}  // namespace

Table tt_perf_table(const Profile& profile, const std::vector<DispatchFigures>& rows, bool with_advice,
                    bool with_raw_codes) {
  Table table;
  add_headings(table,
               "ID,Total %,Bound,OP Code,Device,Device Time,Op-to-Op Gap,Cores,DRAM,DRAM %,FLOPs,FLOPs %,Math Fidelity,"
               "Output Datatype,Input 0 Datatype,Input 1 Datatype,DRAM Sharded,Input 0 Memory,Inner Dim Block Size,"
               "Output Subblock H,Output Subblock W,Global Call Count");
  if (with_advice) add_headings(table, "Advice");
  if (with_raw_codes) add_headings(table, "Raw OP Code");
  const StringPool& strings = profile.strings;
  double total = 0;
  for (const DispatchFigures& row : rows) total += time_with_gap(row);
  table.add_rows(rows.size(), [&](size_t index) {
    const DispatchFigures& row = rows[index];
    const OperatorSetup& setup = *row.setup;
    const bool is_signpost = row.dispatch->place == CallPlace::kSignpost;
    const std::optional<double> time = row.dispatch->place == CallPlace::kDevice ? row.time.value_or(0) : row.time;
    Row cells = {row.dispatch->id,
                 !time ? Value() : percent_of(time_with_gap(row), total),
                 bound_name(row.bound),
                 fmt::format("{}{}", strings[setup.label], is_signpost ? " (signpost)" : ""),
                 row.dispatch->device,
                 divided(time, 1e3),
                 divided(row.gap, 1e3),
                 row.cores,
                 divided(row.dram_bytes_per_second, 1e9),
                 row.dram_percent,
                 divided(row.flops_per_second, 1e12),
                 row.flops_percent,
                 precision_text(setup, strings),
                 strings[setup.output(0).dtype],
                 strings[setup.input(0).dtype],
                 strings[setup.input(1).dtype],
                 setup.is_dram_sharded ? "True" : "False",
                 strings[setup.input(0).memory],
                 setup.inner_block,
                 setup.subblock_height,
                 setup.subblock_width,
                 row.dispatch->call};
    if (with_advice) cells.emplace_back(advice_text(row, strings));
    if (with_raw_codes) cells.emplace_back(strings[setup.name]);
    return cells;
  });
  return table;
}

Table tt_stacked_table(const Table& stacked, bool by_category, bool by_device) {
  Table table;
  add_headings(table, by_device ? "Total % [%],Op Code,Device" : "Total % [%],Op Code");
  add_headings(table, "Device Time Sum [μs],Op Count");
  if (!by_category)
    add_headings(table, "Op Category,Min FLOPs [%],Max FLOPs [%],Mean FLOPs [%],Std FLOPs [%],Weighted Mean FLOPs [%]");
  for (size_t index = 0; index < stacked.rows.size(); ++index) {
    const auto fixed = [&](std::string_view column, double unit = 1) {
      const std::optional<double> figure = stacked.at(index, column).number();
      return figure ? Value(fmt::format("{:.2f}", *figure / unit)) : Value();
    };
    Row row = {fixed("share").is_null() ? Value("0.00") : fixed("share"), stacked.at(index, "name")};
    if (by_device) row.push_back(stacked.at(index, "device"));
    row.insert(row.end(), {fixed("time_ns", 1e3), stacked.at(index, "calls")});
    if (!by_category) {
      row.insert(row.end(),
                 {stacked.at(index, "category"), fixed("min_flops_percent"), fixed("max_flops_percent"),
                  fixed("mean_flops_percent"), fixed("flops_percent_deviation"), fixed("weighted_flops_percent")});
    }
    table.add_row(std::move(row));
  }
  return table;
}

}  // namespace opscope
