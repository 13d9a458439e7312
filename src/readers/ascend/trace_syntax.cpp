#include "readers/ascend/trace_syntax.h"

#include <algorithm>

#include "base/text.h"

namespace opscope::ascend {
namespace {

std::optional<int64_t> any_number(std::string_view text) {
  return !text.empty() && (is_digit(text.front()) || text.front() == '-') ? std::optional(0) : std::nullopt;
}

// Those without a slot are serial numbers, or follow from the event's other fields.
constexpr std::array<chrome::HotArgument, 17> kHotArguments = {{
    {"connection_id", kConnection},
    {"mark_id", kConnection},
    {"Sequence number", kSequenceNumber},
    {"Total Cycle", kTotalCycles},
    {"correlation_id"},
    {"Python id"},
    {"Python parent id"},
    {"Thread Id"},
    {"Task Id"},
    {"Batch Id"},
    {"Subtask Id"},
    {"task id"},
    {"context id"},
    {"Aicore Time(ms)", chrome::kDropped, any_number},
    {"notify_id", chrome::kDropped, any_number},
    {"duration estimated(us)", chrome::kDropped, any_number},
    {"bandwidth(GB/s)", chrome::kDropped, any_number},
}};

// Each of these flows has its id in its name.
std::string_view without_flow_id(std::string_view name) {
  constexpr std::string_view kFlow = "HostToDevice";
  return name.starts_with(kFlow) && std::ranges::all_of(name.substr(kFlow.size()), is_digit) ? kFlow : name;
}

}  // namespace

chrome::Syntax trace_syntax() { return {.hot_arguments = kHotArguments, .clean_name = without_flow_id}; }

Process process_named(std::string_view name) {
  if (name.empty()) return Process::kUnnamed;
  if (name == "Python" || name == "MindSpore") return Process::kFramework;
  if (name == "CANN" || name == "AscendCL" || name == "GE" || name == "Runtime") return Process::kCann;
  if (name.starts_with("Ascend Hardware") || name == "Task Scheduler") return Process::kHardware;
  if (name == "HCCL" || name == "Communication") return Process::kCommunication;
  if (name == "Overlap Analysis") return Process::kOverlap;
  return name == "Step Trace" ? Process::kSteps : Process::kOther;
}

Process process_by_content(std::string_view name, std::string_view arguments) {
  if (contains(arguments, "\"Task Type\"")) return Process::kHardware;
  if (name.starts_with("hcom_") || contains(arguments, "\"transport type\"")) return Process::kCommunication;
  if (name == "Computing" || name == "Free" || name.starts_with("Communication")) return Process::kOverlap;
  return contains(name, "@") ? Process::kCann : Process::kOther;
}

bool CounterReader::read(const chrome::Event& event, std::string_view arguments) {
  constexpr std::string_view kUnit = ",\"acc_id\":";
  const size_t colon = arguments.find("\":");
  if (!arguments.starts_with("{\"") || colon == arguments.npos || colon < 2 || contains(arguments, "\\")) return false;
  const std::string_view key = arguments.substr(2, colon - 2);
  const std::string_view rest = arguments.substr(colon + 2, arguments.size() - colon - 3);
  const size_t unit = rest.find(kUnit);
  const std::optional<double> value = parse_double(rest.substr(0, unit));
  if (!value) return false;

  const std::string_view suffix = unit == rest.npos ? "" : rest.substr(unit + kUnit.size());
  // A counter's units take turns, so each has a place of its own.
  Series& series = latest_[std::pair(event.name, parse_integer(suffix).value_or(0))];
  if (series.name == StringId::kEmpty || series.key != key || series.suffix != suffix) {
    series = {std::string(key), std::string(suffix), series_name(strings_[event.name], key, suffix)};
  }
  builder_.add_counter_sample(event.process, series.name, event.time, *value);
  return true;
}

StringId CounterReader::series_name(std::string_view counter, std::string_view key, std::string_view suffix) {
  name_ = counter;
  const bool key_adds_nothing = key == "value" || key == name_;
  if (key.ends_with(')')) key = key.substr(key.find('(') + 1, key.size() - key.find('(') - 2);
  if (!key_adds_nothing) name_.append(" (").append(key).append(")");
  if (!suffix.empty()) name_.append(" ").append(suffix);
  return strings_.intern(name_);
}

}  // namespace opscope::ascend
