#pragma once

#include <string>
#include <vector>

#include "views/memory/block_parts.h"

namespace opscope {

// The calls in forward passes that one `checkpoint` in the user's code would cover.
struct ModuleCalls {
  std::string label;   // "each Block", or "the module called at model.py(25): forward"
  std::string source;  // Empty where a class names them.
  struct Call {
    size_t first = 0;  // The blocks that it allocated, as indices into the space's allocations.
    size_t last = 0;
  };
  std::vector<Call> calls;  // In order.
};

// By class where the profile has spans for modules; else by the line that calls them.
std::vector<ModuleCalls> find_module_calls(const Profile& profile, const MemorySpace& space, const BlockParts& parts);

}  // namespace opscope
