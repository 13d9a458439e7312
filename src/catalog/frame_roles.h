#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace opscope {

// What a frame of a stack says about the memory that is allocated inside it.
enum class FrameRole : uint8_t { kNone, kModuleCall, kBuildsParameters, kDataLoader, kOptimizer, kBackward };

// Of "train.py(32): step", or of a C++ function's name.
FrameRole role_of_frame(std::string_view text);
// Of a frame within others. The innermost decides, except that a backward pass may run modules again.
constexpr FrameRole role_within(FrameRole outer, FrameRole inner) {
  return inner == FrameRole::kNone || outer == FrameRole::kBackward ? outer : inner;
}
// Of a stack that has a frame to a line, the innermost first.
FrameRole role_of_stack(std::string_view stack);

inline constexpr std::string_view kWorkspaceOwner = "(library workspace)";

// "aten::bmm", "BmmBackward0" or kWorkspaceOwner for a C++ function of PyTorch's that stands for it; else empty.
std::string operator_of_symbol(std::string_view symbol);

}  // namespace opscope
