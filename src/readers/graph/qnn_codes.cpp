#include "readers/graph/qnn_codes.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

namespace opscope {

std::string qnn_dtype(int64_t code) {
  static constexpr std::array<std::string_view, 7> kFamilies = {"int",  "uint", "float", "int",
                                                                "uint", "bool", "string"};
  constexpr int64_t kBfloat16 = 0x226, kFirstWithoutBits = 5;
  if (code == kQnnUndefined) return "";
  if (code == kBfloat16) return "bfloat16";
  // The two low hexadecimal digits are the number of bits, read as decimal.
  const int64_t family = code >> 8, bits = (code >> 4 & 0xF) * 10 + (code & 0xF);
  if (family < 0 || family >= std::ssize(kFamilies) || bits == 0) return fmt::format("type {:#x}", code);
  return family >= kFirstWithoutBits ? std::string(kFamilies[family]) : fmt::format("{}{}", kFamilies[family], bits);
}

TensorKind qnn_tensor_kind(int64_t code) {
  static constexpr std::array kKinds = {TensorKind::kInput, TensorKind::kOutput, TensorKind::kState,
                                        TensorKind::kIntermediate, TensorKind::kWeight};
  return code >= 0 && code < std::ssize(kKinds) ? kKinds[code] : TensorKind::kIntermediate;
}

QuantEncoding qnn_encoding(int64_t code) {
  static constexpr std::array kEncodings = {
      QuantEncoding::kPerTensor, QuantEncoding::kPerChannel,     QuantEncoding::kPerTensor, QuantEncoding::kPerChannel,
      QuantEncoding::kPerBlock,  QuantEncoding::kBlockExpansion, QuantEncoding::kVector};
  if (code == kQnnUndefined) return QuantEncoding::kNone;
  return code >= 0 && code < std::ssize(kEncodings) ? kEncodings[code] : QuantEncoding::kOther;
}

std::string qnn_soc_name(int64_t soc_id) {
  static const std::map<int64_t, std::string_view> kNames = {
      {30, "SM8350"}, {36, "SM8450"}, {39, "SA8295"},  {42, "SM8475"}, {43, "SM8550"},  {52, "SA8255"}, {57, "SM8650"},
      {69, "SM8750"}, {72, "SA8797"}, {77, "QCS9100"}, {87, "SM8850"}, {93, "QCM6490"}, {97, "SM8845"}};
  const auto found = kNames.find(soc_id);
  return found == kNames.end() ? fmt::format("number {}", soc_id) : fmt::format("{} ({})", found->second, soc_id);
}

std::string qnn_backend_name(int64_t backend_id) {
  static const std::map<int64_t, std::string> kNames = {{3, "CPU"}, {4, "GPU"}, {5, "DSP"}, {6, "HTP"}};
  const auto found = kNames.find(backend_id);
  return found == kNames.end() ? fmt::format("number {}", backend_id) : found->second;
}

NodeRole role_of_operator(std::string_view op) {
  static const std::set<std::string_view> kMoves = {"Reshape", "Transpose",    "Squeeze",      "Unsqueeze",   "Flatten",
                                                    "Slice",   "StridedSlice", "Split",        "ExpandDims",  "Expand",
                                                    "Tile",    "Identity",     "DepthToSpace", "SpaceToDepth"};
  if (op.starts_with("q::")) op.remove_prefix(3);
  if (op.starts_with("QNN_")) op.remove_prefix(4);
  if (op == "Quantize" || op == "QuantizeLinear" || op == "DynamicQuantizeLinear") return NodeRole::kQuantise;
  if (op == "Dequantize" || op == "DequantizeLinear") return NodeRole::kDequantise;
  if (op == "Convert" || op == "Cast") return NodeRole::kConvert;
  return kMoves.contains(op) ? NodeRole::kMove : NodeRole::kCompute;
}

}  // namespace opscope
