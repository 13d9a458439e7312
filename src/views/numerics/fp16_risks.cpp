#include "views/numerics/fp16_risks.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/units.h"
#include "views/numerics/causes.h"

namespace opscope {
namespace {

bool is_worse(Health risk, double size, double than) { return risk == Health::kOverflow ? size > than : size < than; }

}  // namespace

Fp16Risks::Fp16Risks(const Comparison& comparison, double loss_scale) {
  const NumberFormat& fp16 = number_format("fp16");
  const StringPool& strings = comparison.test->strings;
  for (const TensorVerdict& one : comparison.tensors) {
    const TensorStat& tensor = *one.tensor;
    // The optimizer stays in fp32.
    if (tensor.stage > TensorStage::kBackward || looks_masked(tensor)) continue;
    const bool is_gradient = tensor.stage == TensorStage::kBackward;
    const double unscaled = magnitude(&tensor).value_or(0), size = unscaled * (is_gradient ? loss_scale : 1);
    if (is_gradient) largest_gradient_ = std::max(largest_gradient_, unscaled);
    if (size == 0 || (size >= fp16.smallest_normal && size < fp16.overflows_at)) continue;
    add({size > 1 ? Health::kOverflow : Health::kUnderflow, std::string(strings[tensor.op])},
        {1, size, std::string(strings[tensor.name]), comparison.test->file, tensor.line, is_gradient});
  }
}

void Fp16Risks::add(const Key& key, const Risk& risk) {
  Risk& known = by_op_[key];
  const int64_t tensors = known.tensors + risk.tensors;
  if (known.tensors == 0 || is_worse(key.first, risk.extreme, known.extreme)) known = risk;
  known.tensors = tensors;
}

void Fp16Risks::merge(const Fp16Risks& other) {
  for (const auto& [key, risk] : other.by_op_) add(key, risk);
  largest_gradient_ = std::max(largest_gradient_, other.largest_gradient_);
}

Table Fp16Risks::table() const {
  Table table{.name = "fp16_risks",
              .title = "Outside the range of fp16",
              .columns = {{"op", Unit::kText, "Operator"},
                          {"risk", Unit::kText, "Risk"},
                          {"tensors", Unit::kCount, "Tensors", kAdditive},
                          {"magnitude", Unit::kNumber, "Worst"},
                          {"tensor", Unit::kText, "Worst tensor"},
                          {"line", Unit::kId, "Line"},
                          {"file", Unit::kText, "File", kDetail}},
              .text_rows = by_op_.empty() ? 0U : 20U};
  for (const auto& [key, risk] : by_op_) {
    table.add_row({key.second, health_name(key.first), risk.tensors, risk.extreme, risk.tensor, risk.line, risk.file});
  }
  table.sort({ascending("risk"), ascending("line"), ascending("op")});
  return table;
}

std::vector<Finding> Fp16Risks::findings() const {
  std::vector<Finding> findings;
  for (const Health kind : {Health::kOverflow, Health::kUnderflow}) {
    const std::pair<const Key, Risk>* worst = nullptr;
    int64_t operators = 0;
    for (const auto& entry : by_op_) {
      if (entry.first.first != kind) continue;
      ++operators;
      if (worst == nullptr || is_worse(kind, entry.second.extreme, worst->second.extreme)) worst = &entry;
    }
    if (worst == nullptr) continue;
    const auto& [key, risk] = *worst;
    const std::string others = operators > 1 ? " and " + counted(operators - 1, "other operator") : "";
    const std::string remedy =
        risk.is_gradient ? fmt::format("The largest loss scale that all gradients allow is {}; or use bf16.",
                                       human_number(fitting_loss_scale(largest_gradient_, number_format("fp16"))))
                         : "Keep such operators in fp32, or use bf16.";
    findings.push_back(
        {.rule = fmt::format("numerics.fp16-{}-risk", health_name(kind)),
         .title = fmt::format("{}{} would {} in fp16", key.second, others, health_name(kind)),
         .advice = fmt::format("The largest value on line {} of {} is {}. {}", risk.line, risk.file,
                               human_number(risk.extreme), remedy),
         .evidence = {{"op", key.second}, {"tensor", risk.tensor}, {"file", risk.file}, {"line", risk.line}}});
  }
  return findings;
}

}  // namespace opscope
