#include "cli/common/shared_options.h"

#include <fmt/core.h>

#include <filesystem>

#include "base/error.h"
#include "base/numbers.h"
#include "base/output_file.h"
#include "base/pattern.h"
#include "base/text.h"
#include "base/utf8.h"
#include "cli/common/session.h"
#include "load/open_run.h"
#include "render/human.h"

namespace opscope {
namespace {

std::vector<std::string_view> format_names() {
  std::vector<std::string_view> names;
  for (const OutputFormat& format : output_formats()) names.push_back(format.name);
  return names;
}

const OutputFormat& chosen_format(const std::string& name, const std::string& path) {
  if (!name.empty()) return *find_output_format(name);
  const std::string extension = lower(std::filesystem::path(path).extension().string());
  const OutputFormat* format = find_output_format(extension.empty() ? "text" : extension.substr(1));
  if (format != nullptr) return *format;
  const std::vector<std::string_view> names = format_names();
  throw FileError(path, "its extension names no format; give --format " + join({names.begin(), names.end()}, "|"));
}

// Nanoseconds, unless a unit follows.
std::optional<Nanos> parse_time(std::string_view text) {
  static constexpr std::array<std::pair<std::string_view, int>, 5> kScales = {
      {{"ns", 0}, {"us", 3}, {"ms", 6}, {"s", 9}, {"", 0}}};
  const auto [unit, scale] = *std::ranges::find_if(kScales, [&](const auto& one) { return text.ends_with(one.first); });
  return parse_scaled(trim(text.substr(0, text.size() - unit.size())), scale);
}

Interval parse_range(const std::string& text) {
  const std::vector<std::string_view> ends = split(text, ',');
  const std::optional<Nanos> start = parse_time(trim(ends.front())), end = parse_time(trim(ends.back()));
  if (ends.size() != 2 || !start || !end || *end < *start)
    throw Error(fmt::format("--range takes START,END, such as 1ms,5.5ms, not '{}'", text));
  return {*start, *end};
}

}  // namespace

Option clock_option() {
  return {"clock-mhz", OptionType::kNumber, "Convert a profile that counts cycles to time at this clock"};
}

std::optional<double> clock_of(const Invocation& invocation) {
  constexpr double kSlowest = 1, kFastest = 100'000;
  const std::optional<double> clock = parse_double(invocation.text("clock-mhz"));
  if (clock && (*clock < kSlowest || *clock > kFastest)) throw Error("--clock-mhz takes megahertz, from 1 to 100000");
  return clock;
}

Option recording_option() {
  return {"recording", OptionType::kText, "Of files that are several jobs, this one: 2, all, or 1,2 for two runs"};
}

std::optional<int64_t> recording_of(const Invocation& invocation, size_t run, size_t runs) {
  const std::string given = invocation.text("recording");
  if (given.empty()) return std::nullopt;
  const std::vector<std::string_view> parts = split(given, ',');
  if (parts.size() > 1 && parts.size() != runs) throw Error("--recording takes one number, or one for each run");
  const std::string_view part = trim(parts[parts.size() > 1 ? run : 0]);
  if (part.empty()) return std::nullopt;
  if (part == "all") return kAllRecordings;
  const std::optional<int64_t> number = parse_integer(part);
  if (!number || *number < 0) throw Error("--recording takes a recording's number, or all");
  return number;
}

std::vector<Option> input_options() {
  return {
      {"rank", OptionType::kText, "Only these ranks: 3, 0,2 or 4-7"},
      {"step", OptionType::kText, "Only these steps, by their recorded numbers"},
      {"range", OptionType::kText, "Only this time, from the start of each profile: 1ms,5.5ms"},
      {"step-marker", OptionType::kText, "Make a step of each host span whose name matches this regular expression"},
      clock_option(),
      recording_option(),
      {"capture-trace", OptionType::kText, "Explain graph replays by this trace of their capture, or of an eager run"},
      {"threads", OptionType::kInteger, "Use this many threads, not one for each core"}};
}

Selection selection_of(const Invocation& invocation) {
  Selection selection{.step_marker = invocation.text("step-marker")};
  if (invocation.options.contains("rank")) selection.ranks = parse_number_list(invocation.text("rank"), "--rank");
  if (invocation.options.contains("step")) selection.steps = parse_number_list(invocation.text("step"), "--step");
  if (invocation.options.contains("range")) selection.range = parse_range(invocation.text("range"));
  const Pattern checked(selection.step_marker, "--step-marker");
  return selection;
}

std::vector<Option> output_options() {
  return {{"format", OptionType::kChoice, "Output format; text unless -o says otherwise", format_names()},
          {"output", OptionType::kText, "Write to this file; its extension picks the format"},
          {"table", OptionType::kText, "Only this table"},
          {"top", OptionType::kInteger, "Rows of each table in text output; the rest fold into one"}};
}

ReportOutput::ReportOutput(const Invocation& invocation) : invocation_(invocation) {
  const std::string path = invocation.text("output");
  format_ = &chosen_format(invocation.text("format"), path);
  refuse_to_overwrite(path, invocation.operands);
  if (path.empty() || path == "-") {
    if (format_->is_binary && invocation.console.out_is_terminal) {
      throw Error(fmt::format("{0} is not for a terminal; give -o FILE.{0}", format_->name));
    }
    options_ = {invocation.console.width, invocation.console.colour};
  }
  if (const std::optional<int64_t> top = parse_integer(invocation.text("top"))) {
    if (*top < 1) throw Error("--top takes a number from 1 up");
    options_.top = *top;
  }
}

void ReportOutput::write(const Report& report) const {
  const std::string table = invocation_.text("table");
  if (Session* session = invocation_.console.session;
      session != nullptr && invocation_.text("format").empty() && invocation_.text("output").empty())
    return table.empty() ? session->take_report(report) : session->take_report(report.only(table));
  const std::string bytes =
      table.empty() ? format_->render(report, options_) : format_->render(report.only(table), options_);
  write_rendered(bytes, report.warnings);
}

void ReportOutput::write_rendered(std::string_view bytes, const std::vector<Warning>& warnings) const {
  const std::string path = invocation_.text("output");
  const bool to_file = !path.empty() && path != "-";
  to_file ? write_file(path, bytes) : invocation_.console.out(bytes);
  if (to_file || !format_->holds_warnings) print_warnings(warnings, invocation_.console);
}

void refuse_to_overwrite(const std::string& output, const std::vector<std::string>& inputs) {
  for (const std::string& input : inputs) {
    std::error_code ignored;
    if (std::filesystem::equivalent(output, input, ignored))
      throw FileError(output, "it is the input, so it is not overwritten");
  }
}

void report_unused_flags(const std::vector<Option>& options, const Invocation& call) {
  for (const Option& option : options) {
    if (option.help.starts_with("Accepted") && call.text(option.name) != option.fallback)
      call.console.err(fmt::format("opscope: --{} has no effect\n", option.name));
  }
}

void report_unused_flags(Command& command) {
  command.run = [options = command.options, run = command.run](const Invocation& call) {
    report_unused_flags(options, call);
    return run(call);
  };
}

void print_written(const std::vector<std::string>& paths, const Console& console) {
  for (const std::string& path : paths) console.out(printable("Wrote " + path) + "\n");
}

void print_warnings(const std::vector<Warning>& warnings, const Console& console) {
  for (const Warning& warning : warnings) {
    console.err(
        printable(fmt::format("opscope: warning: {}: {} [{}]", warning.file, warning_text(warning), warning.code)) +
        '\n');
  }
}

}  // namespace opscope
