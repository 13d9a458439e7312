#include "views/serving/layers.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include <cmath>
#include "base/median.h"
#include "model/server_marks.h"
#include "views/common/table_edits.h"
#include "views/serving/first_rank.h"

namespace opscope {
namespace {

std::string kind_label(size_t kind) {
  return kind < 26 ? std::string(1, static_cast<char>('A' + kind)) : std::to_string(kind + 1);
}

std::vector<size_t> families_by_time(const ModelLayers& found) {
  FamilyTimes times = found.before.families;
  for (size_t family = 0; family < kFamilyCount; ++family) {
    times[family] += found.after.families[family];
    for (const LayerPart& layer : found.layers) times[family] += layer.families[family];
  }
  std::vector<size_t> families;
  for (size_t family = 0; family < kFamilyCount; ++family) {
    if (times[family] > 0) families.push_back(family);
  }
  std::ranges::stable_sort(families, std::greater<>(), [&](size_t family) { return times[family]; });
  return families;
}

Table layers_table(const ModelLayers& found) {
  constexpr size_t kShownFamilies = 5;
  Table table{.name = "layers",
              .title = "Layers, in a mean step",
              .columns = {{"layer", Unit::kId, "Layer"},
                          {"kind", Unit::kText, "Kind"},
                          {"time_ns", Unit::kNanos, "Time", kAdditive},
                          {"backward_ns", Unit::kNanos, "Of it backward", kAdditive | kOptional},
                          {"calls", Unit::kNumber, "Calls", kAdditive | kOptional},
                          {"module", Unit::kText, "Module", kDetail}},
              .text_rows = 8};
  const std::vector<size_t> largest = families_by_time(found);
  for (size_t family = 0; family < kFamilyCount; ++family) {
    const std::string name(family_name(static_cast<Family>(family)));
    const size_t place = std::ranges::find(largest, family) - largest.begin();
    table.columns.push_back({name + "_ns", Unit::kNanos, name,
                             kAdditive | (place < std::min(kShownFamilies, largest.size()) ? 0U : kDetail)});
  }
  const bool has_backward = std::ranges::any_of(found.layers, &LayerPart::backward);
  const auto add = [&](Value layer, Value kind, Value module, std::initializer_list<const LayerPart*> parts) {
    const auto mean = [&](auto figure) {
      Nanos total = 0;
      for (const LayerPart* part : parts) total += std::invoke(figure, *part);
      return 1.0 * total / found.steps;
    };
    Row row = {std::move(layer),
               std::move(kind),
               std::llround(mean(&LayerPart::time)),
               has_backward ? Value(std::llround(mean(&LayerPart::backward))) : Value(),
               mean(&LayerPart::calls),
               std::move(module)};
    for (size_t family = 0; family < kFamilyCount; ++family)
      row.emplace_back(std::llround(mean([&](const LayerPart& part) { return part.families[family]; })));
    table.add_row(std::move(row));
  };
  if (!found.layers.empty()) add({}, "outside", {}, {&found.before, &found.after});
  for (size_t layer = 0; layer < found.layers.size(); ++layer)
    add(layer, kind_label(found.kinds[layer]), found.modules.empty() ? Value() : Value(found.modules[layer]),
        {&found.layers[layer]});
  if (!table.rows.empty()) std::rotate(table.rows.begin(), table.rows.begin() + 1, table.rows.end());
  hide_idle_columns(table);
  return table;
}

Table typical_layer_table(const ModelLayers& found) {
  Table table{.name = "typical_layer",
              .title = fmt::format("A typical layer, {}, in one step", found.typical),
              .columns = {{"name", Unit::kSymbol, "Name", kSpanName},
                          {"family", Unit::kText, "Family"},
                          {"time_ns", Unit::kNanos, "Time", kAdditive},
                          {"operator", Unit::kText, "Operator"},
                          {"shapes", Unit::kText, "Shapes", kOptional}},
              .text_rows = 30};
  for (const LayerCall& call : found.typical_calls)
    table.add_row({call.name, family_name(call.family), call.time, text_or_null(call.op), text_or_null(call.shapes)});
  hide_idle_columns(table);
  return table;
}

Table outside_table(const ModelLayers& found) {
  Table table{.name = "outside_layers",
              .title = "Before and after the layers, in a mean step",
              .columns = {{"name", Unit::kSymbol, "Name", kSpanName},
                          {"place", Unit::kText, "Place"},
                          {"time_ns", Unit::kNanos, "Time", kAdditive}},
              .text_rows = 5};
  for (const LayerPart* part : {&found.before, &found.after}) {
    for (const auto& [name, time] : part->by_name)
      table.add_row({name, part == &found.before ? "before" : "after", rounded_mean(time, found.steps)});
  }
  table.sort({descending("time_ns")});
  return table;
}

std::vector<Finding> unlike_layers(const ModelLayers& found, TimeText time_text) {
  constexpr size_t kMostNamed = 3, kFewestAlike = 3;
  std::map<size_t, std::vector<std::pair<Nanos, size_t>>> kinds;
  for (size_t layer = 0; layer < found.layers.size(); ++layer)
    kinds[found.kinds[layer]].emplace_back(found.layers[layer].time(), layer);
  std::vector<std::pair<Nanos, Finding>> unlike;
  for (const auto& kind : kinds) {
    if (kind.second.size() < kFewestAlike) continue;
    const auto [usual, example] = lower_median(kind.second);
    std::vector<Nanos> times;
    for (const auto& one : kind.second) times.push_back(one.first);
    const Nanos least = std::max(usual / 5, 8 * median_deviation(times));
    for (const auto& [time, layer] : kind.second) {
      if (time - usual <= least) continue;
      const std::map<std::string, Nanos>& others = found.layers[example].by_name;
      const auto excess = [&](const auto& one) {
        return one.second - (others.contains(one.first) ? others.at(one.first) : 0);
      };
      const std::string& name = std::ranges::max_element(found.layers[layer].by_name, {}, excess)->first;
      unlike.emplace_back(
          time - usual,
          Finding{
              .rule = "layers.outlier",
              .title = fmt::format("Layer {} takes {}, and its like {}, above all in {}", layer,
                                   time_text(1.0 * time / found.steps), time_text(1.0 * usual / found.steps),
                                   name.substr(0, 60)),
              .advice = found.steps == 1 ? "One step does not tell a fault from chance. Record more."
                                         : "Compare its shapes and routing with the others'. A collective in it may be "
                                           "waiting for another rank.",
              .evidence = {{"layer", layer}, {"name", name}, {"excess_ns", rounded_mean(time - usual, found.steps)}}});
    }
  }
  std::ranges::stable_sort(unlike, std::greater<>(), [](const auto& one) { return one.first; });
  std::vector<Finding> findings;
  for (size_t index = 0; index < std::min(unlike.size(), kMostNamed); ++index) findings.push_back(unlike[index].second);
  return findings;
}

std::vector<Fact> layer_facts(const ModelLayers& found, const std::string& phase, TimeText time_text) {
  if (found.layers.empty()) return {{"Layers", "none: no block of modules or kernels repeats within a step"}};
  Nanos inside = 0;
  for (const LayerPart& layer : found.layers) inside += layer.time();
  const size_t kinds = std::ranges::max(found.kinds) + 1;
  const auto a_step = [&](Nanos total) { return time_text(1.0 * total / found.steps); };
  return {
      {"Layers", fmt::format("{}{}, by {}", found.layers.size(), kinds > 1 ? fmt::format(" of {} kinds", kinds) : "",
                             found.modules.empty() ? "what repeats in a step" : "their modules")},
      {"Time", fmt::format("{} before them, {} in them, {} after", a_step(found.before.time()), a_step(inside),
                           a_step(found.after.time()))},
      {"Mean of",
       counted(found.steps, phase.empty() ? "step" : phase + " step") +
           (found.other_steps > 0 ? fmt::format("; {} more do not have these layers", grouped_digits(found.other_steps))
                                  : "")}};
}

Report analyse_layers(const Request& request) {
  using Found = std::pair<ModelLayers, std::string>;
  Found all;
  reduce_profiles(
      for_first_rank(request, request.run()), request.run(),
      [&](const Scope& scope) {
        const LayerSteps chosen = steps_for_layers(scope.whole_steps(), request.text("phase"));
        return Found(find_layers(scope, chosen.steps), chosen.phase);
      },
      [&](Found one) {
        if (one.first.steps >= all.first.steps) all = std::move(one);
      });
  const ModelLayers& found = all.first;
  Report report{.facts = layer_facts(found, all.second, request.time_text),
                .tables = {layers_table(found), typical_layer_table(found), outside_table(found)},
                .findings = unlike_layers(found, request.time_text)};
  std::ranges::move(first_rank_facts(request, request.run()), std::back_inserter(report.facts));
  hide_empty_tables(report.tables);
  if (found.layers.empty()) return report;
  Chart& chart = report.charts.emplace_back(Chart{.kind = ChartKind::kStackedBars,
                                                  .title = "Each layer by family",
                                                  .table = "layers",
                                                  .x = "layer",
                                                  .limit = found.layers.size()});
  for (const size_t family : families_by_time(found))
    chart.y.push_back(fmt::format("{}_ns", family_name(static_cast<Family>(family))));
  return report;
}

}  // namespace

LayerSteps steps_for_layers(const Scope& scope, std::string_view phase) {
  if (scope.step_source() != StepSource::kServer) return {scope.counted_steps()};
  const std::vector<ServerMark> marks = server_marks(scope.profile());
  std::map<std::string, std::vector<TimedStep>> phases;
  for (const TimedStep& step : scope.counted_steps()) {
    const ServerBatch* batch = batch_during(marks, step.host);
    if (batch != nullptr && (phase.empty() || phase == phase_name(batch->phase)))
      phases[std::string(phase_name(batch->phase))].push_back(step);
  }
  if (phases.empty()) return {};
  const auto longest =
      std::ranges::max_element(phases, {}, [](const auto& one) { return periods_of(one.second).length(); });
  return {longest->second, longest->first};
}

View layers_view() {
  return {.name = "layers",
          .title = "Layers",
          .description = "The blocks that repeat within a step: each by family, and one kernel by kernel",
          .options = {{"phase",
                       OptionType::kChoice,
                       "Of a server, these steps; else those that take most time",
                       {"prefill", "decode", "mixed"}}},
          .needs = {Facet::kTimeline},
          .analyse = analyse_layers,
          .selects = Selects::kWholeSteps};
}

}  // namespace opscope
