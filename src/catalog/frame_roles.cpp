#include "catalog/frame_roles.h"

#include <algorithm>

#include "base/text.h"
#include "catalog/name_patterns.h"

namespace opscope {
namespace {

struct FrameRoleRow {
  std::string_view patterns;
  FrameRole role;
};

constexpr FrameRoleRow kFrameRoles[] = {
    {"): backward$|): _engine_run_backward$|torch/utils/checkpoint.py(*): unpack_hook$|^torch::autograd::engine::",
     FrameRole::kBackward},
    {"torch/optim/", FrameRole::kOptimizer},
    {"torch/utils/data/", FrameRole::kDataLoader},
    {"torch/nn/modules/module.py(*call_impl$|): forward$", FrameRole::kModuleCall},
    {"torch/nn/modules/*): __init__$|torch/nn/modules/module.py(*): _apply$|torch/nn/parameter.py(|"
     "): reset_parameters$|): from_pretrained$",
     FrameRole::kBuildsParameters},
};

// What stands between `prefix` and the next "::", "(" or "<".
std::string_view name_after(std::string_view symbol, std::string_view prefix) {
  if (!symbol.starts_with(prefix)) return {};
  symbol.remove_prefix(prefix.size());
  return symbol.substr(0, symbol.find_first_of(":(<"));
}

}  // namespace

FrameRole role_of_frame(std::string_view text) {
  std::string portable(text);
  std::ranges::replace(portable, '\\', '/');
  const FrameRoleRow* row = first_match<kFrameRoles>(portable);
  return row != nullptr ? row->role : FrameRole::kNone;
}

FrameRole role_of_stack(std::string_view stack) {
  FrameRole role = FrameRole::kNone;
  for (const std::string_view frame : split(stack, '\n')) role = role_within(role_of_frame(trim(frame)), role);
  return role;
}

std::string operator_of_symbol(std::string_view symbol) {
  if (symbol.starts_with("at::cuda::") && (contains(symbol, "Workspace") || contains(symbol, "BlasHandle")))
    return std::string(kWorkspaceOwner);
  if (const std::string_view node = name_after(symbol, "torch::autograd::generated::"); contains(node, "Backward"))
    return std::string(node);
  if (symbol.starts_with("torch::autograd::AccumulateGrad::")) return "AccumulateGrad";
  std::string_view name = name_after(symbol, "at::_ops::");
  if (name.empty()) name = name_after(symbol, "torch::autograd::THPVariable_");
  // An overload follows the name, as in "div_Tensor".
  const size_t overload = name.find_first_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ");
  if (overload != name.npos) name = name.substr(0, std::max<size_t>(overload, 1) - 1);
  return name.empty() ? "" : "aten::" + std::string(name);
}

}  // namespace opscope
