#include "base/units.h"

#include <fmt/core.h>

#include <cmath>
#include <initializer_list>

namespace opscope {
namespace {

std::string three_digits(double value) {
  const double size = std::abs(value);
  return fmt::format("{:.{}f}", value, size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2);
}

// Divides by `step` until the value is short. The first unit is the smallest, so whole values need no decimals there.
std::string scaled(double value, double step, std::initializer_list<std::string_view> units, std::string_view suffix) {
  const auto* unit = units.begin();
  for (; std::abs(value) >= 999.5 && unit + 1 != units.end(); ++unit) value /= step;
  const bool whole = unit == units.begin() && value == std::round(value);
  return fmt::format("{} {}{}", whole ? fmt::format("{:.0f}", value) : three_digits(value), *unit, suffix);
}

}  // namespace

std::string human_duration(double nanos) { return scaled(std::round(nanos), 1000, {"ns", "µs", "ms", "s"}, ""); }

std::string human_cycles(double cycles) { return with_si_prefix(std::round(cycles), "cyc"); }

std::string human_bytes(double bytes) { return scaled(bytes, 1024, {"B", "KiB", "MiB", "GiB", "TiB"}, ""); }

std::string with_si_prefix(double value, std::string_view unit) {
  return scaled(value, 1000, {"", "k", "M", "G", "T", "P"}, unit);
}

std::string human_percent(double percent) {
  return percent > 0 && percent < 0.05 ? "<0.1%" : fmt::format("{:.1f}%", percent);
}

std::string human_number(double value) {
  const double size = std::abs(value);
  return size >= 999.5 && size < 1e15 ? grouped_digits(std::llround(value)) : fmt::format("{:.3g}", value);
}

std::string grouped_digits(int64_t integer) {
  std::string text = std::to_string(integer);
  const int first_digit = integer < 0 ? 1 : 0;
  for (int at = static_cast<int>(text.size()) - 3; at > first_digit; at -= 3) text.insert(at, 1, ',');
  return text;
}

std::string counted(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", grouped_digits(count), noun, count == 1 ? "" : "s");
}

}  // namespace opscope
