#include "views/numerics/drift_tables.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <map>

namespace opscope {
namespace {

struct LargestDifference {
  std::optional<double> forward;
  std::optional<double> backward;

  void add(const TensorVerdict& one) {
    std::optional<double>& largest = one.tensor->stage == TensorStage::kForward ? forward : backward;
    largest = std::max(largest.value_or(0), one.difference->relative);
  }
};

bool shows_drift(const TensorVerdict& one) { return one.difference && one.tensor->stage <= TensorStage::kBackward; }

Table drift_table(std::string name, std::string title, std::vector<Column> columns) {
  columns.insert(columns.begin(), {{"log", Unit::kText, "Log", kOptional}, {"step", Unit::kId, "Step"}});
  columns.insert(columns.end(), {{"forward", Unit::kNumber, "Forward"}, {"backward", Unit::kNumber, "Backward"}});
  return {.name = std::move(name), .title = std::move(title), .columns = std::move(columns), .text_rows = 0};
}

}  // namespace

Table step_drift_table(const Comparison& comparison, std::string_view log) {
  Table table = drift_table("step_drift", "Drift by step", {});
  std::map<int64_t, LargestDifference> steps;
  bool is_projected = false;
  for (const TensorVerdict& one : comparison.tensors) {
    if (!shows_drift(one)) continue;
    steps[one.step].add(one);
    is_projected |= one.difference->is_projected;
  }
  for (const auto& [step, largest] : steps) table.add_row({log, step, largest.forward, largest.backward});
  table.note = is_projected ? "The largest relative error of any tensor, estimated from projections. Table layer_drift "
                              "has each layer's."
                            : "The largest relative difference in any tensor's range or mean. These logs have no "
                              "projections, so the error itself is unknown, and a reordering does not show.";
  return table;
}

// A tensor without a name goes by its operator.
Table layer_drift_table(const Comparison& comparison, std::string_view log) {
  Table table =
      drift_table("layer_drift", "Drift by layer", {{"place", Unit::kId, "Place"}, {"layer", Unit::kText, "Layer"}});
  absl::flat_hash_map<std::string_view, size_t> places;
  std::vector<std::string_view> layers;
  std::map<std::pair<int64_t, size_t>, LargestDifference> cells;
  for (const TensorVerdict& one : comparison.tensors) {
    if (!shows_drift(one)) continue;
    const StringPool& strings = comparison.test->strings;
    std::string_view layer = strings[one.tensor->name_key];
    layer = layer.substr(0, layer.find('@'));
    if (layer.empty()) layer = strings[one.tensor->op_key];
    const auto place = places.try_emplace(layer, layers.size());
    if (place.second) layers.push_back(layer);
    cells[{one.step, place.first->second}].add(one);
  }
  for (const auto& [key, largest] : cells)
    table.add_row({log, key.first, key.second, layers[key.second], largest.forward, largest.backward});
  return table;
}

Chart layer_drift_chart() {
  return {.kind = ChartKind::kScatter,
          .title = "Relative difference of each layer, in every step",
          .table = "layer_drift",
          .x = "place",
          .y = {"forward", "backward"},
          .label = "layer",
          .log_y = true};
}

}  // namespace opscope
