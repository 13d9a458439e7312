#include "analysis/compare/gates.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/numbers.h"
#include "base/text.h"
#include "base/units.h"

namespace opscope {
namespace {

constexpr std::string_view kPeakMemory = "peak_memory";

Gate parse_gate(std::string_view text) {
  static const std::map<std::string_view, std::pair<Unit, double>> kSuffixes = {
      {"%", {Unit::kPercent, 1}},      {"ns", {Unit::kNanos, 1}},       {"us", {Unit::kNanos, 1e3}},
      {"ms", {Unit::kNanos, 1e6}},     {"s", {Unit::kNanos, 1e9}},      {"B", {Unit::kBytes, 1}},
      {"KiB", {Unit::kBytes, 0x1p10}}, {"MiB", {Unit::kBytes, 0x1p20}}, {"GiB", {Unit::kBytes, 0x1p30}}};
  const size_t sign = text.rfind('>');
  const std::string_view figure = trim(text.substr(0, sign)),
                         amount = sign == text.npos ? "" : trim(text.substr(sign + 1));
  const size_t digits = std::min(amount.find_first_not_of("0123456789."), amount.size());
  const std::optional<double> limit = parse_double(amount.substr(0, digits));
  const auto suffix = kSuffixes.find(trim(amount.substr(digits)));
  if (figure.empty() || !limit || suffix == kSuffixes.end() ||
      suffix->second.first == (figure == kPeakMemory ? Unit::kNanos : Unit::kBytes)) {
    throw Error(
        fmt::format("--fail-if takes conditions such as 'step_time>5%', 'device_time>2ms', 'peak_memory>100MiB' "
                    "or 'aten::mm>10%', not '{}'",
                    text));
  }
  return {std::string(trim(text)), std::string(figure), *limit * suffix->second.second, suffix->second.first};
}

std::optional<PartChange> gated_change(const std::string& figure, const Side& base, const Side& now) {
  if (figure == "step_time") return step_time_change(base, now);
  if (figure == "device_time") return device_time_change(base, now);
  if (figure == kPeakMemory) return peak_memory_change(base, now);
  const std::vector<PartChange> parts = step_changes(base, now);
  const auto found = std::ranges::find(parts, figure, &PartChange::name);
  return found == parts.end() ? std::nullopt : std::optional(*found);
}

}  // namespace

std::vector<Gate> parse_gates(std::string_view text) {
  std::vector<Gate> gates;
  if (text.empty()) return gates;
  for (const std::string_view one : split(text, ',')) gates.push_back(parse_gate(one));
  return gates;
}

std::optional<Finding> check_gate(const Gate& gate, const Side& base, const Side& now) {
  const std::optional<PartChange> change = gated_change(gate.figure, base, now);
  if (!change) {
    throw Error(
        fmt::format("--fail-if '{}': these runs have no {}; besides step_time, device_time and peak_memory, any "
                    "name in the table of changes will do",
                    gate.text, gate.figure));
  }
  const double scale = gate.unit == Unit::kPercent ? static_cast<double>(change->base.value_or(0)) / 100 : 1;
  if (static_cast<double>(change->delta()) <= gate.limit * scale) return std::nullopt;
  return Finding{.rule = "compare.gate",
                 .title = fmt::format("Gate {} tripped", gate.text),
                 .advice = change_text(*change, gate.figure == kPeakMemory ? Unit::kBytes : Unit::kNanos),
                 .evidence = {{"figure", gate.figure}, {"base", change->base}, {"new", change->now}}};
}

std::string change_text(const PartChange& change, Unit unit) {
  const auto human = [&](int64_t figure) {
    return unit == Unit::kBytes ? human_bytes(figure) : human_duration(figure);
  };
  const int64_t base = change.base.value_or(0), delta = change.delta();
  if (delta == 0) return fmt::format("{}, unchanged", human(base));
  const std::string percent =
      base > 0 ? fmt::format(", {:+.1f}%", 100.0 * static_cast<double>(delta) / static_cast<double>(base)) : "";
  return fmt::format("{} → {} ({}{}{}){}", human(base), human(base + delta), delta > 0 ? "+" : "", human(delta),
                     percent, change.within_noise() == true ? ", within the step-to-step spread" : "");
}

std::optional<PartChange> device_time_change(const Side& base, const Side& now) {
  if (!base.has_device_work || !now.has_device_work) return std::nullopt;
  const auto per_step = [](const Side& side) {
    double total = 0;
    for (const auto& [name, sum] : side.kernels) total += sum.total;
    return std::llround(total / static_cast<double>(side.steps));
  };
  return PartChange{"device_time", per_step(base), per_step(now)};
}

std::optional<PartChange> peak_memory_change(const Side& base, const Side& now) {
  if (!base.peak_bytes || !now.peak_bytes) return std::nullopt;
  return PartChange{std::string(kPeakMemory), base.peak_bytes, now.peak_bytes};
}

}  // namespace opscope
