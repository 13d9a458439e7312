#pragma once

#include <string_view>

namespace opscope {

// What the name of an operator or a frame may say besides its class.
enum class NameTrait {
  kDrawsRandomNumbers,
  kClamps,
  kCastsTensor,
  kMakesLikeTensor,  // As zeros_like does.
  kStartsOptimizerState,
  kWrapsModuleCall,
  kIsInModuleBase,
  kIsInContainer,  // Of modules, such as Sequential.
};

bool has_trait(std::string_view name, NameTrait trait);

}  // namespace opscope
