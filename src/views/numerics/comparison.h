#pragma once

#include <optional>
#include <vector>

#include "model/profile.h"
#include "views/numerics/difference.h"
#include "views/numerics/number_format.h"

namespace opscope {

enum class Health : uint8_t { kFine, kOverflow, kNan, kUnderflow, kDiverged };

// One tensor of the run under test, and what became of it.
struct TensorVerdict {
  const TensorStat* tensor = nullptr;
  const TensorStat* reference = nullptr;
  const NumberFormat* format = nullptr;
  int64_t step = 0;       // Counts forward passes from 0.
  double loss_scale = 1;  // Of its step.
  Health symptom = Health::kFine;
  bool is_inherited = false;
  bool is_scale_overflow = false;  // A gradient that would fit without the loss scale.
  // Null without a finite partner, and where what differs is only the rounding of terms that cancel.
  std::optional<Difference> difference;
  std::optional<double> tolerance;  // What the relative difference was held to.
  double drift = 0;                 // The largest relative difference that passed shortly before it.

  // What the reference's values are multiplied by in this run.
  double factor() const { return tensor->stage == TensorStage::kBackward ? loss_scale : 1; }
  bool is_cause() const { return symptom != Health::kFine && !is_inherited; }
};

struct ComparisonOptions {
  std::optional<double> loss_scale;
  std::optional<double> tolerance;  // A fraction.
};

// One log, judged against its reference if it has one. It points into both profiles.
struct Comparison {
  const Profile* test = nullptr;
  const Profile* reference = nullptr;
  std::vector<TensorVerdict> tensors;
  const NumberFormat* coarsest = nullptr;  // Of the test's types.
  std::optional<double> estimated_scale;   // At the first step that tells.
  const NumberFormat* coarsest_of_both = nullptr;
};

Comparison compare_tensors(const Profile* reference, const Profile& test, const ComparisonOptions& options);

// The largest absolute value; null unless the tensor is finite.
std::optional<double> magnitude(const TensorStat* tensor);

// Attention masks hold minus infinity, or the type's lowest value, on purpose.
bool looks_masked(const TensorStat& tensor);

std::string_view health_name(Health health);
inline std::string_view verdict_name(const TensorVerdict& one) {
  return one.is_inherited ? "inherited" : health_name(one.symptom);
}

}  // namespace opscope
