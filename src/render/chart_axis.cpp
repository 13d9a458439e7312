#include "render/chart_axis.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "render/human.h"

namespace opscope::html {
namespace {

constexpr double kWantedTicks = 5;
constexpr double kLargestDrawn = 1e300;  // So that a range and its rounding stay finite.

bool is_whole(Unit unit) {
  return unit == Unit::kId || unit == Unit::kCount || unit == Unit::kBytes || unit == Unit::kAddress;
}

double round_step(double rough, Unit unit) {
  if (unit == Unit::kBytes || unit == Unit::kAddress) return std::max(1.0, std::exp2(std::ceil(std::log2(rough))));
  const double power = std::pow(10, std::floor(std::log10(rough))), leading = rough / power;
  const double step = power * (leading <= 1 ? 1 : leading <= 2 ? 2 : leading <= 5 ? 5 : 10);
  return is_whole(unit) ? std::max(1.0, step) : step;
}

// "2.00 ms" is "2 ms" on an axis.
std::string tick_label(double value, Unit unit) {
  if (value == 0) return "0";
  std::string text = figure_text(value, unit);
  const size_t point = text.find('.');
  if (point == text.npos) return text;
  const size_t end = std::min(text.find_first_not_of("0123456789", point + 1), text.size());
  const size_t last = text.find_last_not_of('0', end - 1), kept = last == point ? point : last + 1;
  return text.erase(kept, end - kept);
}

}  // namespace

void Extent::add(double value) {
  value = std::clamp(value, -kLargestDrawn, kLargestDrawn);
  *this = empty() ? Extent{value, value} : Extent{std::min(low, value), std::max(high, value)};
}

std::string figure_text(double value, Unit unit) {
  constexpr double kLargestInteger = 9e18;
  const bool as_integer = is_whole(unit) && std::abs(value) < kLargestInteger && value == std::round(value);
  return human_value(as_integer ? Value(std::llround(value)) : Value(value), unit);
}

Axis::Axis(Extent values, Unit unit, Scale scale) : range_(values), logarithmic_(scale == Scale::kLogarithmic) {
  if (range_.empty()) range_.add(1);
  logarithmic_ ? add_logarithmic_ticks(unit) : add_linear_ticks(unit, scale == Scale::kRounded);
}

double Axis::place(double value) const {
  if (logarithmic_ && value <= 0) return 0;
  return std::clamp(((logarithmic_ ? std::log10(value) : value) - range_.low) / (range_.high - range_.low), 0.0, 1.0);
}

void Axis::add_linear_ticks(Unit unit, bool grows) {
  // Labels have three digits, so a range that is narrow beside its values is widened until they differ.
  const double size = std::max(std::abs(range_.low), std::abs(range_.high));
  const double narrowest =
      size < 1 / kLargestDrawn ? 1 : size * (unit == Unit::kId || unit == Unit::kAddress ? 1e-12 : 0.05);
  if (range_.high - range_.low < narrowest) range_.high = range_.low + std::max(narrowest, is_whole(unit) ? 1.0 : 0.0);
  const double step = round_step((range_.high - range_.low) / kWantedTicks, unit);
  if (grows) range_ = {std::floor(range_.low / step) * step, std::ceil(range_.high / step) * step};
  const int64_t last = std::llround(std::floor(range_.high / step + 1e-6));
  for (int64_t index = std::llround(std::ceil(range_.low / step - 1e-6)); index <= last; ++index) {
    const double value = static_cast<double>(index) * step;
    ticks_.push_back({place(value), tick_label(value, unit)});
  }
}

void Axis::add_logarithmic_ticks(Unit unit) {
  // The smallest value lies above the first tick, so that its bar has a length.
  range_ = {std::ceil(std::log10(range_.low)) - 1, std::ceil(std::log10(range_.high))};
  const int stride = static_cast<int>(std::ceil((range_.high - range_.low) / (kWantedTicks + 2)));
  for (int power = static_cast<int>(range_.low); power <= range_.high; power += stride) {
    const double value = std::pow(10, power);
    ticks_.push_back({place(value), tick_label(value, unit)});
  }
}

}  // namespace opscope::html
