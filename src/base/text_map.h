#pragma once

#include <absl/container/flat_hash_map.h>

#include <string_view>

namespace opscope {

// Debian's Abseil has its own string_view, and hashes the standard one with a much slower function.
struct TextHash {
  size_t operator()(std::string_view text) const { return absl::Hash<absl::string_view>()({text.data(), text.size()}); }
};

// A hash map from text that something else keeps alive.
template <typename Mapped>
using TextMap = absl::flat_hash_map<std::string_view, Mapped, TextHash, std::equal_to<>>;

}  // namespace opscope
