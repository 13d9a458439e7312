#include "views/graph/npu.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/units.h"
#include "views/common/table_edits.h"
#include "views/common/visit.h"

namespace opscope {
namespace {

const OperatorCalls& costs_or_none(const Profile& profile) {
  static const OperatorCalls kNone{.in_cycles = true};
  return profile.has(Facet::kUnitCosts) ? *profile.operator_calls : kNone;
}

bool is_traced(const OperatorCalls& costs) { return !costs.calls.empty() && costs.calls.front().dominant; }

// The recorded cycles stay beside the time, which is known only with a clock.
Table cost_table(const Scope& scope, std::string name, std::string title, std::string label,
                 StringId OperatorCall::*key) {
  const Profile& profile = scope.profile();
  const OperatorCalls& costs = costs_or_none(profile);
  const bool of_units = key == &OperatorCall::unit && costs.order != CallOrder::kInTurn;
  Table table{.name = std::move(name),
              .title = std::move(title),
              .columns = {{"rank", Unit::kId, "Rank"},
                          {"name", Unit::kText, std::move(label),
                           of_units || costs.order == CallOrder::kInTurn ? 0U : kSpanName},
                          {"type", Unit::kText, "Type", kOptional},
                          {"calls", Unit::kCount, "Pieces", kAdditive | kOptional},
                          {"work_cycles", Unit::kCycles, "Work", kAdditive},
                          {"work_us", Unit::kNumber, "Work in µs", kAdditive},
                          {"share", Unit::kPercent, of_units ? "Of elapsed" : "Of work", of_units ? 0U : kAdditive},
                          {"dominant_cycles", Unit::kCycles, "Dominant path", kAdditive},
                          {"dominant_share", Unit::kPercent, "Of the path", kAdditive},
                          {"matrix_cycles", Unit::kCycles, "On the matrix unit", kAdditive | kOptional},
                          {"dram_read_bytes", Unit::kBytes, "DRAM read", kAdditive},
                          {"dram_write_bytes", Unit::kBytes, "DRAM written", kAdditive | kOptional},
                          {"vtcm_read_bytes", Unit::kBytes, "VTCM read", kAdditive | kOptional},
                          {"vtcm_write_bytes", Unit::kBytes, "VTCM written", kAdditive | kOptional},
                          {"ran_on", Unit::kText, "Ran on"}},
              .text_rows = 8};
  const std::map<StringId, CostSum> sums = costs_by(scope, key);
  int64_t total = 0;
  // A summary's lists may be cut short, but its units hold all the work.
  const bool is_of_calls = &costs_listed_by(costs, key) == &costs.calls;
  for (const auto& part : is_of_calls ? sums : costs_by(scope, &OperatorCall::unit)) total += part.second.work;
  const std::optional<double> per_microsecond = costs.in_cycles ? profile.clock_mhz : 1000;
  for (const auto& [id, sum] : sums) {
    Row row = {profile.rank,
               profile.strings[id],
               key == &OperatorCall::op ? text_or_null(profile.strings[sum.type]) : Value(),
               sum.calls > 0 ? Value(sum.calls) : Value(),
               costs.in_cycles ? Value(sum.work) : Value(),
               per_microsecond ? Value(sum.work / *per_microsecond) : Value(),
               percent_of(sum.work, of_units ? costs.elapsed.value_or(0) : total),
               sum.dominant,
               sum.dominant ? percent_of(*sum.dominant, costs.busy.value_or(0)) : Value(),
               is_traced(costs) ? Value(sum.matrix_work) : Value()};
    const std::optional<MemoryTraffic>& bytes = sum.traffic;
    for (Value& cell : bytes ? Row{bytes->dram_read, bytes->dram_write, bytes->local_read, bytes->local_write} : Row(4))
      row.push_back(std::move(cell));
    row.push_back(costs.order == CallOrder::kInTurn && key != &OperatorCall::unit ? Value(profile.strings[sum.unit])
                                                                                  : Value());
    table.add_row(std::move(row));
  }
  table.sort(of_units ? std::vector{descending("matrix_cycles"), ascending("name")}
                      : std::vector{descending("dominant_cycles"), descending("work_cycles"), descending("work_us")});
  return table;
}

Table phases_table(const Scope& scope, const Selection& selection) {
  Table table{.name = "npu_phases",
              .title = "Measured by the runtime",
              .columns = {{"rank", Unit::kId, "Rank"},
                          {"step", Unit::kId, "Inference"},
                          {"name", Unit::kText, "Phase"},
                          {"time_us", Unit::kNumber, "µs"},
                          {"time_cycles", Unit::kCycles, "Cycles"}},
              .note = "These nest, so they do not add up.",
              .text_rows = 10};
  const Profile& profile = scope.profile();
  for (const RuntimePhase& phase : costs_or_none(profile).phases) {
    if (selection.steps.empty() || std::ranges::count(selection.steps, phase.step) > 0)
      table.add_row({profile.rank, phase.step, profile.strings[phase.name], phase.microseconds, phase.cycles});
  }
  return table;
}

std::vector<Fact> npu_facts(const Scope& scope, Table& totals) {
  const Profile& profile = scope.profile();
  if (!profile.has(Facet::kUnitCosts)) return {};
  const OperatorCalls& costs = *profile.operator_calls;
  int64_t work = 0, matrix = 0, dram = 0;
  for (const auto& [name, unit] : costs_by(scope, &OperatorCall::unit)) {
    work += unit.work;
    matrix += unit.matrix_work;
    dram += unit.traffic ? unit.traffic->dram_read + unit.traffic->dram_write : 0;
  }
  totals.add_row({profile.rank, costs.elapsed, costs.busy, costs.in_cycles ? Value(work) : Value(), profile.clock_mhz,
                  dram > 0 ? Value(dram) : Value(), costs.peak_local_bytes});
  std::vector<Fact> facts;
  if (costs.elapsed > 0) {
    const double elapsed = *costs.elapsed;
    facts.push_back({"Elapsed", fmt::format("{}, of which some unit is busy for {}", human_cycles(elapsed),
                                            human_percent(100 * costs.busy.value_or(0) / elapsed))});
    facts.push_back({"Work", fmt::format("{}, which is {} times that, since threads run side by side",
                                         human_cycles(work), human_number(work / elapsed))});
    if (is_traced(costs))
      facts.push_back({"Matrix unit", fmt::format("busy for {}; its thread also moves data and waits",
                                                  human_percent(100 * matrix / elapsed))});
  }
  if (costs.in_cycles && work > 0)
    facts.push_back({"Clock", profile.clock_mhz ? fmt::format("{:.0f} MHz", *profile.clock_mhz)
                                                : "not recorded; --clock-mhz gives times"});
  if (dram > 0) facts.push_back({"DRAM traffic", human_bytes(dram)});
  if (costs.peak_local_bytes) facts.push_back({"VTCM peak", human_bytes(*costs.peak_local_bytes)});
  if (!is_traced(costs) && !costs.calls.empty() && !costs.stated_units.empty())
    facts.push_back(
        {"Sources", "the log gives the operators, over all inferences; the summary gives the rest, of one"});
  facts.push_back(
      {"Covers", costs.order == CallOrder::kInTurn
                     ? "every operator of every inference, wherever it ran"
                     : "the delegated part only; for what runs on the CPU, open the model's .pte in `opscope graph`"});
  return facts;
}

Report npu_report(const Scope& scope, const Selection& selection) {
  Table totals{.name = "npu_totals",
               .title = "Totals",
               .columns = {{"rank", Unit::kId, "Rank"},
                           {"elapsed_cycles", Unit::kCycles, "Elapsed"},
                           {"busy_cycles", Unit::kCycles, "Busy"},
                           {"work_cycles", Unit::kCycles, "Work"},
                           {"clock_mhz", Unit::kNumber, "MHz"},
                           {"dram_bytes", Unit::kBytes, "DRAM traffic"},
                           {"vtcm_peak_bytes", Unit::kBytes, "VTCM peak"}},
               .text_rows = 0};
  std::vector<Fact> facts = npu_facts(scope, totals);
  return {.facts = std::move(facts),
          .tables = {cost_table(scope, "npu_operators", "Operators of the graph", "Operator", &OperatorCall::op),
                     cost_table(scope, "npu_kernels", "Compiled operators", "Kernel", &OperatorCall::kernel),
                     cost_table(scope, "npu_units", "Units", "Unit", &OperatorCall::unit),
                     phases_table(scope, selection), totals}};
}

Report analyse_npu(const Request& request) {
  Report report;
  int profiles = 0;
  reduce_profiles(
      request, request.run(), [&](const Scope& scope) { return npu_report(scope, request.selection); },
      [&](Report part) {
        ++profiles;
        merge_tables(std::move(part.tables), report.tables);
        if (report.facts.empty()) report.facts = std::move(part.facts);
      });
  if (profiles > 1 && !report.facts.empty()) {
    report.facts = {{"Profiles", fmt::format("{}, told apart by Rank; --rank shows one in full", profiles)},
                    report.facts.back()};
    report.tables.back().text_rows = Table().text_rows;
  }
  hide_empty_tables(report.tables);
  for (Table& table : report.tables) {
    hide_idle_columns(table, {"rank"});
    // Each share is of its own profile.
    for (Column& column : table.columns) {
      if (profiles > 1 && column.unit == Unit::kPercent) column.traits &= ~kAdditive;
    }
  }
  if (report.tables[1].rows == report.tables[0].rows) report.tables[1].text_rows = 0;
  const Table& operators = report.tables.front();
  if (operators.rows.empty()) return report;
  const bool has_path = !operators.at(0, "dominant_share").is_null();
  report.charts = {{.title = "Operators", .table = operators.name, .x = "name", .y = {"share"}, .limit = 12}};
  if (has_path) {
    report.charts.front().y.emplace_back("dominant_share");
    report.charts.front().title = "Operators, by work and by dominant path";
    report.charts.push_back({.title = "Use of each unit", .table = "npu_units", .x = "name", .y = {"share"}});
  }
  return report;
}

}  // namespace

const std::vector<OperatorCall>& costs_listed_by(const OperatorCalls& costs, StringId OperatorCall::*key) {
  if (key == &OperatorCall::op) return costs.calls.empty() ? costs.stated_operators : costs.calls;
  const std::vector<OperatorCall>& stated = key == &OperatorCall::kernel ? costs.stated_kernels : costs.stated_units;
  return is_traced(costs) || stated.empty() ? costs.calls : stated;
}

bool has_dominant_path(const OperatorCalls& costs, StringId OperatorCall::*key) {
  const std::vector<OperatorCall>& listed = costs_listed_by(costs, key);
  return !listed.empty() && listed.front().dominant;
}

std::map<StringId, CostSum> costs_by(const Scope& scope, StringId OperatorCall::*key) {
  std::map<StringId, CostSum> sums;
  for (const OperatorCall& cost : costs_listed_by(costs_or_none(scope.profile()), key)) {
    if (cost.span != kNoSpan && !scope.contains(cost.span)) continue;
    CostSum& sum = sums[cost.*key];
    sum.type = cost.op_type;
    sum.unit = cost.unit;
    sum.falls_back |= cost.role == CostRole::kFallback;
    sum.calls += cost.calls;
    sum.work += cost.work();
    if (cost.uses_matrix_unit) sum.matrix_work += cost.work();
    if (cost.dominant) sum.dominant = sum.dominant.value_or(0) + *cost.dominant;
    if (!cost.traffic) continue;
    const MemoryTraffic before = sum.traffic.value_or(MemoryTraffic()), more = *cost.traffic;
    sum.traffic = {before.dram_read + more.dram_read, before.dram_write + more.dram_write,
                   before.local_read + more.local_read, before.local_write + more.local_write};
  }
  return sums;
}

View npu_view() {
  return {.name = "npu",
          .title = "NPU units",
          .description = "Cost by operator on a Qualcomm NPU; what ExecuTorch or ONNX Runtime ran where",
          .needs = {Facet::kUnitCosts},
          .analyse = analyse_npu};
}

}  // namespace opscope
