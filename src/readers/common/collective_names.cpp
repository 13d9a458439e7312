#include "readers/common/collective_names.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace opscope {

bool is_communication_kernel(std::string_view name) {
  static constexpr std::array<std::string_view, 7> kParts = {
      "nccl", "rccl", "cross_device_reduce", "multimem_all_", "msccl", "one_shot_all_reduce", "two_shot_all_reduce"};
  const std::string lowered = lower(name);
  return std::ranges::any_of(kParts, [&](std::string_view part) { return contains(lowered, part); });
}

std::string_view collective_operation_in(std::string_view name) {
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 13> kOperations = {{
      {"allreduce", "allreduce"},
      {"crossdevicereduce", "allreduce"},
      {"reducescatter", "reducescatter"},
      {"allgather", "allgather"},
      {"alltoall", "alltoall"},
      {"sendrecv", "sendrecv"},
      {"broadcast", "broadcast"},
      {"barrier", "barrier"},
      {"reduce", "reduce"},
      {"gather", "gather"},
      {"scatter", "scatter"},
      {"send", "send"},
      {"recv", "recv"},
  }};
  std::string word = lower(name.substr(0, name.find('(')));
  std::erase(word, '_');
  for (const auto& [part, operation] : kOperations) {
    if (contains(word, part)) return operation;
  }
  return {};
}

}  // namespace opscope
