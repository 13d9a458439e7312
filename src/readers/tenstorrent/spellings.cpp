#include "readers/tenstorrent/spellings.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "base/numbers.h"
#include "base/text.h"
#include "base/units.h"

namespace opscope::ttnn {
namespace {

constexpr std::array<std::string_view, 5> kSpaceNames = {"DRAM", "L1", "SYSTEM_MEMORY", "L1_SMALL", "TRACE"};

std::string_view text_after(std::string_view text, std::string_view mark) {
  const size_t at = text.find(mark);
  return at == text.npos ? "" : text.substr(at + mark.size());
}

std::string_view leading_word(std::string_view text) {
  const auto is_part = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  return text.substr(0, std::ranges::find_if_not(text, is_part) - text.begin());
}

// Takes the digits at the front of `text` off it.
int64_t take_digits(std::string_view& text) {
  const size_t length = std::ranges::find_if_not(text, is_digit) - text.begin();
  const int64_t number = parse_integer(text.substr(0, length)).value_or(INT64_MAX);
  text.remove_prefix(length);
  return number;
}

std::vector<int64_t> numbers_in(std::string_view text) {
  std::vector<int64_t> numbers;
  while (!text.empty()) is_digit(text.front()) ? numbers.push_back(take_digits(text)) : text.remove_prefix(1);
  return numbers;
}

// The brackets of some forms do not balance, so a value runs to the next key, whichever that is.
std::string_view shard_value(std::string_view spec, std::string_view key) {
  std::string_view value = text_after(spec, key);
  for (const std::string_view next : {"shape", "grid", "orientation", "strategy"}) {
    value = value.substr(0, value.find(next));
  }
  return value;
}

std::string sharding_in_words(std::string_view spec, const std::vector<CoreRectangle>& cores) {
  int64_t count = 0;
  std::vector<std::string> ranges;
  for (const CoreRectangle& one : cores) {
    count += (one.x1 - one.x0 + 1) * (one.y1 - one.y0 + 1);
    ranges.push_back(fmt::format("({},{})-({},{})", one.x0, one.y0, one.x1, one.y1));
  }
  std::vector<std::string> parts = {fmt::format("{} {}", counted(count, "core"), join(ranges, " "))};
  const std::vector<int64_t> shape = numbers_in(shard_value(spec, "shape"));
  if (!shape.empty()) parts.push_back(fmt::format("shards of {}", fmt::join(shape, "x")));
  for (const std::string_view order : {"ROW_MAJOR", "COL_MAJOR"}) {
    if (contains(spec, order)) parts.emplace_back(order);
  }
  return join(parts, ", ");
}

}  // namespace

std::vector<CoreRectangle> parse_cores(std::string_view text) {
  const std::vector<int64_t> numbers = numbers_in(text);
  std::vector<CoreRectangle> cores;
  for (size_t at = 0; at + 4 <= numbers.size(); at += 4) {
    const auto [x0, x1] = std::minmax(numbers[at], numbers[at + 2]);
    const auto [y0, y1] = std::minmax(numbers[at + 1], numbers[at + 3]);
    if (x1 >= kMostCoresASide || y1 >= kMostCoresASide) return {};
    cores.push_back(
        {static_cast<uint32_t>(x0), static_cast<uint32_t>(y0), static_cast<uint32_t>(x1), static_cast<uint32_t>(y1)});
  }
  return cores;
}

MemoryConfig parse_memory_config(std::string_view text) {
  MemoryConfig config;
  if (!text.starts_with("MemoryConfig")) return config;
  config.placement = leading_word(text_after(text, "TensorMemoryLayout::"));
  config.space = leading_word(text_after(text, "BufferType::"));
  constexpr std::string_view kLater = "nd_shard_spec=";
  for (const std::string_view spec :
       {text_after(text.substr(0, text.find(kLater)), "shard_spec="), text_after(text, kLater)}) {
    config.cores = parse_cores(shard_value(spec, "grid"));
    if (config.cores.empty()) continue;
    config.sharding = sharding_in_words(spec, config.cores);
    break;
  }
  return config;
}

std::optional<std::vector<int64_t>> parse_shape(std::string_view text) {
  if (!contains(text, "[")) return std::nullopt;
  std::vector<int64_t> shape;
  text = text_after(text, "[");
  for (int depth = 1; depth > 0 && !text.empty();) {
    if (depth == 1 && is_digit(text.front())) {
      shape.push_back(take_digits(text));
      continue;
    }
    depth += text.front() == '[' ? 1 : text.front() == ']' ? -1 : 0;
    text.remove_prefix(1);
  }
  return shape;
}

std::string_view last_word(std::string_view text) {
  return text == "None" ? "" : text.substr(text.find_last_of(".:") + 1);
}

std::optional<Frame> calling_frame(std::string_view stack) {
  std::optional<Frame> innermost;
  while (!(stack = text_after(stack, "File \"")).empty()) {
    const std::string_view file = stack.substr(0, stack.find('"'));
    std::string_view line = text_after(stack.substr(file.size(), 32), ", line ");
    if (line.empty() || !is_digit(line.front())) continue;
    const Frame frame{file, take_digits(line)};
    if (!file.ends_with("ttnn/decorators.py")) return frame;
    if (!innermost) innermost = frame;
  }
  return innermost;
}

std::string space_name(int64_t type) {
  return type >= 0 && type < std::ssize(kSpaceNames) ? std::string(kSpaceNames[type]) : fmt::format("type {}", type);
}

std::optional<int64_t> space_type(std::string_view name) {
  const auto* found = std::ranges::find(kSpaceNames, last_word(name));
  return found == kSpaceNames.end() ? std::nullopt : std::optional(found - kSpaceNames.begin());
}

}  // namespace opscope::ttnn
