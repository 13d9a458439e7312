#include "views/serving/serving_changes.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "base/median.h"
#include "base/text.h"
#include "views/serving/first_rank.h"
#include "views/serving/layers.h"
#include "views/serving/phases.h"

namespace opscope {
namespace {

using StepsBySize = std::map<BatchSize, std::vector<EngineStep>>;

StepsBySize steps_by_size(const Request& request, const Run& run) {
  StepsBySize sizes;
  reduce_profiles(
      for_first_rank(request, run), run, [](const Scope& scope) { return engine_steps(scope.whole_steps()); },
      [&](const std::vector<EngineStep>& steps) {
        for (const EngineStep& step : steps) sizes[batch_size_of(step)].push_back(step);
      });
  return sizes;
}

ModelLayers layers_at(const Request& request, const Run& run, BatchSize size) {
  ModelLayers most;
  reduce_profiles(
      for_first_rank(request, run), run,
      [&](const Scope& scope) {
        std::vector<TimedStep> steps;
        for (const EngineStep& step : engine_steps(scope.whole_steps())) {
          if (batch_size_of(step) == size) steps.push_back(step.step);
        }
        return find_layers(scope, steps);
      },
      [&](ModelLayers one) {
        if (one.steps > most.steps) most = std::move(one);
      });
  return most;
}

Table change_table(std::string name, std::string title, std::vector<Column> columns, size_t text_rows) {
  columns.insert(
      columns.end(),
      {{"base_ns", Unit::kNanos, "Base"}, {"new_ns", Unit::kNanos, "New"}, {"delta_ns", Unit::kNanos, "Change"}});
  return {.name = std::move(name), .title = std::move(title), .columns = std::move(columns), .text_rows = text_rows};
}

void add_change(Table& table, Row row, double before, double after) {
  row.insert(row.end(), {std::llround(before), std::llround(after), std::llround(after) - std::llround(before)});
  table.add_row(std::move(row));
}

// A mean step of one phase, with both runs' batch sizes weighted alike.
struct WeightedStep {
  double weight = 0;
  std::array<double, 2> time{};
  std::map<std::string, std::array<double, 2>> parts;

  void add(size_t side, const std::vector<EngineStep>& steps, double own_weight) {
    for (const EngineStep& step : steps) {
      const double share = own_weight / steps.size();
      time[side] += share * step.time();
      parts["idle"][side] += share * step.times.idle.total();
      for (size_t family = 0; family < kFamilyCount; ++family) {
        if (step.families[family] > 0)
          parts[std::string(family_name(static_cast<Family>(family)))][side] += share * step.families[family];
      }
    }
  }
};

Fact like_steps_fact(ServingPhase phase, const WeightedStep& like, TimeText time_text) {
  const auto delta = [](const auto& part) { return std::abs(part.second[1] - part.second[0]); };
  const auto& [name, times] = *std::ranges::max_element(like.parts, {}, delta);
  const double change = like.time[1] - like.time[0], largest = (times[1] - times[0]) / like.weight;
  return {std::array{"Prefill", "Decode", "Mixed"}.at(static_cast<size_t>(phase)),
          fmt::format("{} → {} at like batch sizes ({:+.1f}%){}", time_text(like.time[0] / like.weight),
                      time_text(like.time[1] / like.weight), 100 * change / std::max(like.time[0], 1.0),
                      std::abs(largest) < 1
                          ? ""
                          : fmt::format(", above all {} {}{}", name, largest > 0 ? "+" : "", time_text(largest)))};
}

}  // namespace

void add_serving_changes(const Request& request, const Run& base, const Run& now, Report& report) {
  const StepsBySize before = steps_by_size(request, base), after = steps_by_size(request, now);
  const Column phase_column{"phase", Unit::kText, "Phase"};
  Table sizes = change_table("phase_changes", "Mean step at like batch sizes",
                             {phase_column,
                              {"batch", Unit::kCount, "Batch"},
                              {"base_steps", Unit::kCount, "Base steps"},
                              {"new_steps", Unit::kCount, "New steps"}},
                             10),
        families = change_table("phase_family_changes", "The same by family",
                                {phase_column, {"name", Unit::kText, "Family"}}, 6),
        layers = change_table("layer_changes", "Layers, at the batch size that takes most time",
                              {{"layer", Unit::kId, "Layer"}}, 0);
  std::map<ServingPhase, WeightedStep> phases;
  std::optional<std::pair<double, BatchSize>> heaviest;
  for (const auto& [size, steps] : before) {
    const auto others = after.find(size);
    if (others == after.end()) continue;
    const double weight = std::min(steps.size(), others->second.size());
    WeightedStep own;
    for (WeightedStep* like : {&own, &phases[size.phase]}) {
      like->weight += weight;
      like->add(0, steps, weight);
      like->add(1, others->second, weight);
    }
    add_change(sizes, {phase_name(size.phase), size.size, steps.size(), others->second.size()}, own.time[0] / weight,
               own.time[1] / weight);
    heaviest = std::max(heaviest, std::optional(std::pair(own.time[0], size)));
  }

  std::vector<Fact> facts;
  for (const auto& [phase, like] : phases) {
    facts.push_back(like_steps_fact(phase, like, request.time_text));
    for (const auto& [name, times] : like.parts)
      add_change(families, {phase_name(phase), name}, times[0] / like.weight, times[1] / like.weight);
  }
  std::ranges::stable_sort(families.rows, std::greater<>(),
                           [](const Row& row) { return std::abs(*row.back().integer()); });
  if (facts.empty())
    facts.push_back({"Phases", "the runs have no phase and batch size in common, so their steps are not alike"});
  if (heaviest) {
    const ModelLayers first = layers_at(request, base, heaviest->second),
                      second = layers_at(request, now, heaviest->second);
    for (size_t layer = 0; layer < first.layers.size() && first.layers.size() == second.layers.size(); ++layer)
      add_change(layers, {layer}, 1.0 * first.layers[layer].time() / first.steps,
                 1.0 * second.layers[layer].time() / second.steps);
  }
  if (before.size() > 1 || after.size() > 1 || phases.empty())
    report.facts.front().text += "; this mean also follows the mix of batches";
  report.facts.insert(report.facts.begin(), facts.begin(), facts.end());
  report.tables.insert(report.tables.begin() + 1, {std::move(sizes), std::move(families), std::move(layers)});
}

}  // namespace opscope
