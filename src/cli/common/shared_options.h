#pragma once

#include "cli/common/command.h"
#include "render/render.h"

namespace opscope {

// How much of a run stays in memory for a command that goes through it more than once.
inline constexpr size_t kRereadCacheBytes = size_t{2} << 30;

// --clock-mhz, whose value goes into LoadOptions.
Option clock_option();
std::optional<double> clock_of(const Invocation& invocation);

// --recording, whose value goes into LoadOptions. A command that takes several runs may be given one for each: "1,2".
Option recording_option();
std::optional<int64_t> recording_of(const Invocation& invocation, size_t run = 0, size_t runs = 1);

// --recording, --rank, --step, --step-marker, --clock-mhz and --threads.
std::vector<Option> input_options();
Selection selection_of(const Invocation& invocation);

// --format, --output, --table and --top.
std::vector<Option> output_options();

// Where and how a report is to go. It is worked out first, so that wrong usage fails before a long load.
class ReportOutput {
 public:
  explicit ReportOutput(const Invocation& invocation);

  std::string_view format_name() const { return format_->name; }
  bool is_whole_text() const { return format_name() == "text" && invocation_.text("table").empty(); }
  void write(const Report& report) const;
  void write_rendered(std::string_view bytes, const std::vector<Warning>& warnings) const;

 private:
  const Invocation& invocation_;
  const OutputFormat* format_ = nullptr;
  RenderOptions options_;
};

// Throws Error if writing `output` would replace one of `inputs`.
void refuse_to_overwrite(const std::string& output, const std::vector<std::string>& inputs);

// Says which of another tool's flags were given and have no effect here: those whose help starts with "Accepted".
void report_unused_flags(const std::vector<Option>& options, const Invocation& call);
// Makes a command do that before it runs.
void report_unused_flags(Command& command);

void print_written(const std::vector<std::string>& paths, const Console& console);
void print_warnings(const std::vector<Warning>& warnings, const Console& console);

}  // namespace opscope
