#include "catalog/name_patterns.h"

#include <string>

#include "base/text.h"

namespace opscope {
namespace {

// A name says what it is long before this. The rest is template arguments.
constexpr size_t kLongestMatched = 2048;

uint16_t first_two(std::string_view text) { return static_cast<uint8_t>(text[0]) << 8 | static_cast<uint8_t>(text[1]); }

bool starts_with_parts(std::string_view text, std::span<const std::string_view> parts) {
  if (!text.starts_with(parts.front())) return false;
  for (const std::string_view part : parts) {
    const size_t at = text.find(part);
    if (at == text.npos) return false;
    text.remove_prefix(at + part.size());
  }
  return true;
}

}  // namespace

void NamePatterns::add(std::string_view patterns, size_t row) {
  for (const std::string_view pattern : split(patterns, '|')) {
    if (!pattern.empty()) by_start_[first_two(pattern)].push_back({split(pattern, '*'), row});
  }
}

std::optional<size_t> NamePatterns::first_row(std::string_view name) const {
  const std::string text = "^" + lower(name.substr(0, kLongestMatched)) + "$";
  std::optional<size_t> first;
  for (std::string_view rest = text; rest.size() >= 2; rest.remove_prefix(1)) {
    const auto candidates = by_start_.find(first_two(rest));
    if (candidates == by_start_.end()) continue;
    for (const Entry& entry : candidates->second) {
      if (first && entry.row >= *first) break;
      if (starts_with_parts(rest, entry.parts)) first = entry.row;
    }
  }
  return first;
}

}  // namespace opscope
