#pragma once

#include <span>
#include <string>
#include <string_view>

#include "catalog/span_class.h"

// What the words of Ascend's profiler and of torch_npu mean.

namespace opscope {

// Of a kernel's category, such as "AI_CORE".
CoreKind core_kind_named(std::string_view category);

bool is_core_clock(std::string_view counter);
bool crosses_hosts(std::string_view link);

inline constexpr std::string_view kTorchOperatorPrefix = "aten::";

// One call that could replace a run of operators.
struct FusedCall {
  std::string_view api;
  size_t operators = 0;
};
// For the operators at the start of `names`, which lack kTorchOperatorPrefix. It replaces none if no call fits.
FusedCall fused_call_for(std::span<const std::string_view> names);

// For the range around an optimizer's step. Empty if it has no fused form.
std::string fused_optimizer_for(std::string_view range);

}  // namespace opscope
