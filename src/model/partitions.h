#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace opscope {

// Where a model runs in parts whose operators may share names, each name starts with its part's label.
inline std::string partition_label(size_t index) { return "Partition " + std::to_string(index) + ": "; }
inline std::string_view without_partition_label(std::string_view name) {
  const size_t end = name.starts_with("Partition ") ? name.find(": ") : name.npos;
  return end == name.npos ? name : name.substr(end + 2);
}

// The operator that stands for a whole partition, where a profile knows only its place in the program.
inline std::string delegate_call_name(int64_t instruction) { return "delegate_" + std::to_string(instruction); }

}  // namespace opscope
