#pragma once

#include <string>
#include <string_view>

#include "model/graph.h"

// What the numbers in Qualcomm's files stand for.

namespace opscope {

inline constexpr int64_t kQnnUndefined = 2147483647;

// 0x408 is "uint8". Fixed-point types are named as the integers that hold them.
std::string qnn_dtype(int64_t code);
TensorKind qnn_tensor_kind(int64_t code);
QuantEncoding qnn_encoding(int64_t code);
// "SM8650 (57)"
std::string qnn_soc_name(int64_t soc_id);
// "HTP"
std::string qnn_backend_name(int64_t backend_id);
// Also for the operators of ONNX, whose names are much the same.
NodeRole role_of_operator(std::string_view op);

}  // namespace opscope
