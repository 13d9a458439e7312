#include "readers/graph/qnn_quantisation.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.h"
#include "readers/graph/qnn_codes.h"

namespace opscope {
namespace {

// In order of their codes.
constexpr std::array<std::string_view, 7> kEncodingWords = {
    "scaleoffset", "axisscaleoffset", "bwscaleoffset", "bwaxisscaleoffset", "block", "blockwiseexpansion", "vector"};

std::string bare_word(std::string_view text) {
  std::string word = lower(text);
  std::erase(word, '_');
  return word;
}

// The member of that name, whether it is spelt scale_offset, scaleOffset or scaleOffsetEncoding.
const Json& member_like(const Json& object, std::string_view word) {
  for (const Json& member : object.items) {
    const std::string key = bare_word(member.key);
    if (key.starts_with(word) && (key.size() == word.size() || key.substr(word.size()) == "encoding")) return member;
  }
  return object["no such member"];
}

int64_t encoding_code(const Json& encoding) {
  constexpr std::string_view kPrefix = "qnnquantizationencoding";
  if (encoding.integer()) return *encoding.integer();
  const std::string word = bare_word(encoding.text);
  if (!word.starts_with(kPrefix) || word.ends_with("undefined")) return kQnnUndefined;
  return std::ranges::find(kEncodingWords, word.substr(kPrefix.size())) - kEncodingWords.begin();
}

// JSON has no NaN or infinity, so writers leave null in their place.
double scale_in(const Json& scale) { return scale.number().value_or(NAN); }

int64_t zero_point_in(const Json& offset) { return -std::max(offset.integer().value_or(0), -INT64_MAX); }

void read_scale_lists(const Json& values, Quantisation& out) {
  const Json& plural = member_like(values, "scaleoffsets");
  for (const Json& pair : (plural.is_null() ? member_like(values, "scaleoffset") : plural).items) {
    const Json& inner = pair["scale"].is_null() && pair.items.size() == 1 ? pair.items.front() : pair;
    out.scales.push_back(scale_in(inner["scale"]));
    out.zero_points.push_back(zero_point_in(inner["offset"]));
  }
  if (!out.scales.empty()) return;
  for (const Json& scale : values["scales"].items) out.scales.push_back(scale_in(scale));
  for (const Json& offset : values["offsets"].items) out.zero_points.push_back(zero_point_in(offset));
  out.zero_points.resize(out.scales.size());  // Symmetric encodings leave the offsets out.
}

}  // namespace

Quantisation qnn_quantisation(const Json& parameters) {
  const Json& stated = parameters["encoding"];
  const int64_t code = encoding_code(stated.is_null() ? parameters["quantizationEncoding"] : stated);
  const Json& definition = parameters["definition"];
  if (code == kQnnUndefined || definition.integer() == kQnnUndefined || definition.text.ends_with("UNDEFINED"))
    return {};

  Quantisation out{.encoding = qnn_encoding(code)};
  if (out.encoding == QuantEncoding::kOther) {
    out.note = fmt::format("encoding {} is newer than opscope",
                           stated.is_null() ? parameters["quantizationEncoding"].text : stated.text);
    return out;
  }
  const Json* values = &member_like(parameters, kEncodingWords[code]);
  // LiteRT writes the encodings with a bit width under the keys of those without. ONNX Runtime writes `scale_offset`
  // for every encoding, from the wrong member of a union, and only the missing bit width gives that away.
  if (values->is_null() && kEncodingWords[code].starts_with("bw")) {
    const Json& plain = member_like(parameters, kEncodingWords[code].substr(2));
    if (!plain["bitwidth"].is_null()) values = &plain;
  }
  if (out.encoding != QuantEncoding::kPerTensor) {
    read_scale_lists(*values, out);
  } else if (!values->is_null()) {
    out.scales = {scale_in((*values)["scale"])};
    out.zero_points = {zero_point_in((*values)["offset"])};
  }
  out.axis = (*values)["axis"].integer();
  if (kEncodingWords[code].starts_with("bw")) out.bits = (*values)["bitwidth"].integer();
  const Json& block = member_like(*values, "blocksize");
  out.block_size = block.integer();
  for (const Json& side : block.items) out.block_size = std::max(out.block_size, side.integer());
  if (out.scales.empty()) out.note = "the file does not hold the scales of this encoding";
  return out;
}

std::optional<std::vector<int64_t>> qnn_shape(const Json& dimensions) {
  if (dimensions.type != Json::Type::kArray) return std::nullopt;
  std::vector<int64_t> shape;
  for (const Json& size : dimensions.items) shape.push_back(size.integer().value_or(GraphTensor::kUnknownSize));
  return shape;
}

void drop_unused_quantisation(GraphTensor& tensor) {
  const Quantisation& quantisation = tensor.quantisation;
  const bool is_blank = quantisation.encoding == QuantEncoding::kPerTensor && quantisation.scales == std::vector{0.0};
  const bool holds_other_values = contains(tensor.dtype, "float") || tensor.dtype == "bool" ||
                                  tensor.dtype == "int64" ||
                                  (tensor.dtype.ends_with("int32") && tensor.kind != TensorKind::kWeight);
  if (is_blank && holds_other_values) tensor.quantisation = {};
}

}  // namespace opscope
