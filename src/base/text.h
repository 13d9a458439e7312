#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace opscope {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_space(char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; }
constexpr bool contains(std::string_view text, std::string_view part) { return text.find(part) != text.npos; }

constexpr std::string_view trim_end(std::string_view text) {
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

constexpr std::string_view trim(std::string_view text) {
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  return trim_end(text);
}

// Lower-cases ASCII letters and leaves other bytes alone.
std::string lower(std::string_view text);

size_t count_of(char wanted, std::string_view text);

std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& parts, std::string_view separator);

// Orders runs of digits by value, so that "worker2" comes before "worker10".
bool natural_less(std::string_view a, std::string_view b);

}  // namespace opscope
