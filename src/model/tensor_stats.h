#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/string_pool.h"
#include "model/columns.h"

namespace opscope {

// The part of a training step that made a tensor.
enum class TensorStage : uint8_t {
  kForward,
  kBackward,  // Gradients, which carry the loss scale.
  kUnscale,   // The loss scale is checked, taken out or adjusted.
  kUpdate,    // The optimizer.
};

struct ValueRange {
  double max = 0;  // Each may be infinite or NaN.
  double min = 0;
  double mean = 0;
};

// What one output of one operator call held. A source may know any subset of the figures.
struct TensorStat {
  StringId op = StringId::kEmpty;
  StringId name = StringId::kEmpty;
  // The two names as another run of the model would give them, whatever its precision, addresses and counters.
  StringId op_key = StringId::kEmpty;
  StringId name_key = StringId::kEmpty;
  StringId dtype = StringId::kEmpty;  // "fp16", "bf16", "fp32", "fp64", "fp8_e4m3", "fp8_e5m2", or the source's word.
  StringId device = StringId::kEmpty;
  TensorStage stage = TensorStage::kForward;
  bool is_cast = false;  // The operator only changes the type.
  bool has_nan = false;
  bool has_inf = false;
  bool is_non_finite = false;  // Also where the source does not say which of the two it found.
  int64_t line = 0;            // In the profile's file, from 1.
  std::optional<int64_t> elements;
  std::optional<int64_t> nans;
  std::optional<int64_t> infs;
  std::optional<int64_t> zeros;
  std::optional<ValueRange> range;
  std::optional<double> norm;  // Euclidean.
  // Its products with vectors of random signs that are the same in every run. The mean square of the differences
  // between two tensors' projections estimates the square of the distance between the tensors.
  std::vector<double> projections;
};
template <>
inline constexpr auto kColumns<TensorStat> = std::tuple{
    ColumnOf<&TensorStat::op>{"op"},
    ColumnOf<&TensorStat::name>{"tensor"},
    ColumnOf<&TensorStat::op_key>{},
    ColumnOf<&TensorStat::name_key>{},
    ColumnOf<&TensorStat::dtype>{"dtype"},
    ColumnOf<&TensorStat::device>{"device"},
    ColumnOf<&TensorStat::stage>{},
    ColumnOf<&TensorStat::is_cast>{},
    ColumnOf<&TensorStat::has_nan>{},
    ColumnOf<&TensorStat::has_inf>{},
    ColumnOf<&TensorStat::is_non_finite>{},
    ColumnOf<&TensorStat::line, Measure::kId>{"line", "Of the log"},
    ColumnOf<&TensorStat::elements>{"elements"},
    ColumnOf<&TensorStat::nans>{"nans"},
    ColumnOf<&TensorStat::infs>{"infs"},
    ColumnOf<&TensorStat::zeros>{"zeros"},
    ColumnOf<&TensorStat::range>{},
    ColumnOf<&TensorStat::norm>{"norm"},
    ColumnOf<&TensorStat::projections>{},
};

// Pearson's correlation of a tensor with a reference that the framework itself computed.
struct Correlation {
  std::optional<double> actual;
  std::optional<double> wanted;
  bool passed = false;
};

struct ReferenceCheck {
  StringId op = StringId::kEmpty;
  StringId name = StringId::kEmpty;
  StringId dtype = StringId::kEmpty;
  StringId source = StringId::kEmpty;  // As "model.py:12".
  std::optional<int64_t> op_id;
  std::optional<Correlation> local;   // The reference ran this operator alone, on the same inputs.
  std::optional<Correlation> global;  // The reference ran the model from its inputs.
};

struct TensorStats {
  std::vector<TensorStat> tensors;     // In order of execution.
  std::vector<ReferenceCheck> checks;  // Likewise.
};

}  // namespace opscope
