#include "readers/precision/line.h"

#include <algorithm>
#include <cmath>

#include "base/numbers.h"
#include "base/text.h"

namespace opscope::precision {
namespace {

constexpr std::string_view kTag = "[PRECISION]";
constexpr std::string_view kAbort = "There are NAN or INF (";
constexpr std::string_view kOldAbort = "===ERROR: in [op=";
constexpr size_t kAbsent = std::string_view::npos;

// A name may hold commas and brackets, so it runs up to the next key.
std::optional<std::string_view> take_name(std::string_view& text, std::string_view next_key) {
  const size_t at = text.find(next_key);
  if (at == kAbsent) return std::nullopt;
  std::string_view name = text.substr(0, at);
  text.remove_prefix(at + next_key.size());
  if (name.ends_with("] [")) name.remove_suffix(3);
  if (name.ends_with(", ")) name.remove_suffix(2);
  return name;
}

// Reads "[device=D, op=X, tensor=Y, dtype=T]" or "[op=X] [tensor=Y] [dtype=T]", and leaves what follows.
bool take_subject(std::string_view& text, Record& record) {
  const std::optional<std::string_view> lead = take_name(text, "op=");
  if (!lead) return false;
  if (const size_t at = lead->find("device="); at != kAbsent) record.device = lead->substr(at + 7);
  record.op = take_name(text, "tensor=").value_or("");
  if (record.op.empty()) return false;
  if (const std::optional<std::string_view> tensor = take_name(text, "dtype=")) {
    record.tensor = *tensor;
    record.dtype = take_name(text, "]").value_or("");
  } else {
    record.tensor = take_name(text, "]").value_or("");
  }
  return true;
}

std::optional<int64_t> count_of(std::string_view text) {
  const std::optional<int64_t> count = parse_integer(text);
  return count.value_or(-1) >= 0 ? count : std::nullopt;
}

std::optional<double> figure_of(std::string_view text) {
  if (text.starts_with("nan") || text.starts_with("-nan")) return NAN;
  return parse_double(text);
}

// With %e every finite figure has an exponent of two digits, which tells a cut one from a short one.
bool lacks_exponent(std::string_view figure, std::string_view sibling) {
  constexpr size_t kShortest = std::string_view("1.000000e+00").size();
  const auto in_full = [](std::string_view text) { return text.size() >= kShortest && text[text.size() - 4] == 'e'; };
  return in_full(sibling) && !in_full(figure) && !figure.ends_with("inf") && !contains(figure, "nan");
}

// ", norm=2.5, projections=[1;-0.5]", which opscope's recorder adds. Where that is cut off, neither is taken.
void read_projections(std::string_view text, TensorStat& stat) {
  constexpr std::string_view kNorm = ", norm=";
  constexpr size_t kMostProjections = 256;
  if (!text.starts_with(kNorm)) return;
  text.remove_prefix(kNorm.size());
  const std::optional<double> norm = parse_double(take_name(text, "projections=[").value_or(""));
  if (!(norm >= 0) || !std::isfinite(*norm)) return;
  std::vector<double> projections;
  for (const std::string_view figure : split(take_name(text, "]").value_or(""), ';')) {
    projections.push_back(parse_double(figure).value_or(NAN));
    if (!std::isfinite(projections.back()) || projections.size() > kMostProjections) return;
  }
  stat.norm = norm;
  stat.projections = std::move(projections);
}

void read_figures(std::string_view text, bool may_be_cut, TensorStat& stat) {
  std::string_view max, min, mean;
  for (size_t equals = text.find('='); equals != kAbsent; equals = text.find('=')) {
    const std::string_view key = text.substr(0, equals);
    text.remove_prefix(equals + 1);
    const auto ends_value = [](char c) { return c <= ' ' || c == ',' || c == '=' || c == ')' || c == '"'; };
    const std::string_view value(text.begin(), std::ranges::find_if(text, ends_value));
    text.remove_prefix(value.size());
    if (key.ends_with("mean")) {
      mean = value;
      break;
    }
    if (key.ends_with("max")) max = value;
    if (key.ends_with("min")) min = value;
    if (key.ends_with("numel")) stat.elements = count_of(value);
    if (key.ends_with("num_zero")) stat.zeros = count_of(value);
    if (key.ends_with("num_nan")) stat.nans = count_of(value);
    if (key.ends_with("num_inf")) stat.infs = count_of(value);
    if (key.ends_with("find_nan")) value == "0" ? void(stat.nans = 0) : void(stat.has_nan = true);
    if (key.ends_with("find_inf")) value == "0" ? void(stat.infs = 0) : void(stat.has_inf = true);
  }
  if (may_be_cut && text.empty() && (lacks_exponent(mean, max) || lacks_exponent(mean, min))) return;
  const std::optional<double> high = figure_of(max), low = figure_of(min), middle = figure_of(mean);
  if (high && low && middle) stat.range = {*high, *low, *middle};
  read_projections(text, stat);
}

void settle_non_finite(TensorStat& stat, bool is_error) {
  stat.has_nan |= stat.nans.value_or(0) > 0;
  stat.has_inf |= stat.infs.value_or(0) > 0;
  stat.is_non_finite = is_error || stat.has_nan || stat.has_inf;
  if (!stat.is_non_finite) stat.nans = stat.infs = 0;
}

std::optional<Record> take_abort(std::string_view& line) {
  const size_t at = std::min(line.find(kAbort), line.find(kOldAbort));
  if (at == kAbsent) return std::nullopt;
  std::string_view text = line.substr(at);
  line = {};
  Record record{.is_abort = true};
  if (text.starts_with(kAbort)) read_figures(text.substr(0, text.find(')')), false, record.figures);
  // A traceback may quote the source line that holds the message's pattern.
  if (!take_subject(text, record) || record.op == "%s") return std::nullopt;
  settle_non_finite(record.figures, true);
  return record;
}

}  // namespace

bool has_record(std::string_view text) {
  return contains(text, "[PRECISION] in [") || contains(text, "[PRECISION] [ERROR] in [") || contains(text, kAbort) ||
         contains(text, kOldAbort);
}

std::optional<Record> take_record(std::string_view& line, bool may_be_cut) {
  const size_t at = line.find(kTag);
  if (at == kAbsent) return take_abort(line);
  line.remove_prefix(at + kTag.size());
  // Two processes that share a pipe may write to one line.
  std::string_view text = line.substr(0, line.find(kTag));
  line.remove_prefix(text.size());
  const bool is_error = trim(text).starts_with("[ERROR]");
  Record record;
  if (take_subject(text, record)) read_figures(text, may_be_cut || !line.empty(), record.figures);
  record.is_damaged = !record.figures.range || !record.figures.elements;
  settle_non_finite(record.figures, is_error);
  return record;
}

}  // namespace opscope::precision
