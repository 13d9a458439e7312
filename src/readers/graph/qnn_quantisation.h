#pragma once

#include <optional>
#include <vector>

#include "io/json.h"
#include "model/graph.h"

namespace opscope {

// From a graph's `quant_params` or a listing's `quantizeParams`, which differ in how they spell their keys.
Quantisation qnn_quantisation(const Json& parameters);

std::optional<std::vector<int64_t>> qnn_shape(const Json& dimensions);

// Writers leave an encoding with a scale of 0 on real numbers and indices, which are not quantised.
void drop_unused_quantisation(GraphTensor& tensor);

}  // namespace opscope
