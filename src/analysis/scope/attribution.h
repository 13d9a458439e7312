#pragma once

#include <string>
#include <vector>

#include <map>
#include "model/profile.h"

namespace opscope {

// The name of the row for device work whose launch is not in the profile.
inline constexpr std::string_view kUnlinked = "(unlinked)";

// The host span that device work is credited to: the nearest operator around its launch, else the launch itself.
// kNoSpan where it has no launch.
SpanId owner_of(const Timeline& timeline, SpanId work);

// The module that each span of a host thread or a stream ran in. A backward operator is in the module of its forward.
struct ModuleMap {
  std::vector<std::string> paths = {""};  // As "Net_0/Linear_1". The first stands for no module.
  std::vector<uint32_t> of_span;          // Indices into `paths`, by SpanId.
  // For a path as the model's code has it, such as "blocks.1.attn": that of the module which first called it.
  std::map<std::string, std::string> callers;
};
ModuleMap map_modules(const Profile& profile);

}  // namespace opscope
