#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include "catalog/span_class.h"

namespace opscope {

enum class WorkKind : uint8_t { kMatmul, kConvolution, kAttention, kElementwise };
std::string_view kind_name(WorkKind kind);

// How FLOPs and bytes follow from an operator's inputs.
enum class Formula : uint8_t {
  kMatmul,                  // a, b
  kMatmulTransposed,        // a, and b as [N, K]
  kMatmulEitherWay,         // a, b; either may be transposed, and the profile does not say
  kMatmulBackward,          // The same and the output's gradient.
  kFlatMatmul,              // a, whose last axes are taken as one, and b
  kGroupedMatmul,           // a, b; the groups share out the rows, the columns or the depth
  kExperts,                 // tokens, the experts' two weights, and the weights of each token's choices
  kConvolution,             // input, weight
  kConvolutionBackward,     // input, weight and the output's gradient
  kConvolutionOneGradient,  // Any two of those three; the output is the third's gradient.
  kAttention,               // query, key, value
  kPagedAttention,          // Its lengths are not among its inputs, but in the annotation of the server's step.
  kFlashAttentionBackward,
  kElementwise,
  kOverwrite,  // Element-wise, and its first input is written without being read.
  kFused,      // A generated kernel, whose inputs are all the tensors that it reads and writes.
};

inline constexpr int kAbsent = -1;

// What an operator's name means. Numbers are positions among its inputs.
struct OperatorRule {
  Formula formula = Formula::kElementwise;
  int first = 0;
  int second = 1;
  int bias = kAbsent;
  int gradient = kAbsent;
  int stride = kAbsent;
  int padding = kAbsent;
  int dilation = kAbsent;
  int transposed = kAbsent;
  int wanted_gradients = kAbsent;
  int causal = kAbsent;
  int window = kAbsent;         // How far a query sees to the left, followed by how far to the right.
  int sequence_axis = kAbsent;  // If absent, the longest before the last.
  int offsets = kAbsent;        // Where the groups of a matmul, or the packed sequences of attention, end.
  int longest = kAbsent;        // The longest packed sequence of queries, followed by that of keys.
  bool aligns_last = false;     // A mask lines the last query up with the last key, not the first with the first.
  int output_type = kAbsent;
  bool gives_int32 = false;

  int output = kAbsent;  // Where an element-wise operator's `out=` tensor stands.
  bool gives_booleans = false;

  WorkKind kind() const;
};

// The one table of operators, for every framework. Nothing for an operator whose cost is not modelled.
std::optional<OperatorRule> rule_for(std::string_view name);

// For a call of that family whose FLOPs the profile states.
OperatorRule rule_for(Family family);

}  // namespace opscope
