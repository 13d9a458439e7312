#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/numbers.h"
#include "base/text.h"
#include "io/csv.h"
#include "readers/nsight/launch_metrics.h"
#include "readers/nsight/nsight.h"

namespace opscope {
namespace nsight {
namespace {

constexpr size_t kLookAhead = 64 << 10;
constexpr std::string_view kKernelHeadings = "Kernel Name|Demangled Name|Function Name";

constexpr Problem kNoTimeline{"ncu.no_timeline",
                              "Nsight Compute runs kernels one at a time, so there are no steps, gaps or idle time. "
                              "For those, open a folder with this file and a trace of the same job."};
constexpr Problem kUntimedLaunches{"ncu.missing_time",
                                   "Launches without a duration were left out of times. Add gpu__time_duration.sum to "
                                   "--metrics."};
constexpr Problem kSeveralTables{"ncu.several_files",
                                 "These tables of Nsight Compute were read as one set, and totals cover them all."};

// Saved from the window, a table has a column for each launch.
bool is_transposed(const CsvHeader& header) { return header.find("ID") == 0 && parse_integer(header.headings()[1]); }
bool is_compute_header(const CsvHeader& header) {
  const bool names_kernels = header.has("Demangled Name") || (header.has("Process ID") && header.has("Kernel Name"));
  return header.has("ID") && (names_kernels || is_transposed(header));
}

// The start of the header. Any amount of the program's own output may come first.
std::optional<size_t> find_header(std::string_view text) {
  for (size_t start = 0; start < text.size();) {
    const size_t end = std::min(text.find_first_of("\r\n", start), text.size());
    const std::string_view line = text.substr(start, end - start);
    const std::string lowered = lower(line);
    const bool may_be_header =
        contains(lowered.substr(0, 6), "id") || (contains(lowered, "kernel") && contains(lowered, "process"));
    if (may_be_header && find_csv_layout(line, is_compute_header)) return start;
    start = end + 1;
  }
  return std::nullopt;
}

bool sniff_compute(const Sample& sample) {
  const std::optional<size_t> start = find_header(sample.text);
  if (!start) return sample.text.size() >= kLookAhead && contains(sample.text, "==PROF== Connected");
  const std::optional<CsvLayout> layout = find_csv_layout(sample.text.substr(*start), is_compute_header);
  return layout && (!is_transposed(layout->header) || contains(sample.text, "Demangled Name") ||
                    contains(sample.text, "gpu__time_duration"));
}

std::unique_ptr<ByteSource> text_from_header(const InputFile& file, Progress* progress) {
  for (size_t size = kLookAhead; true; size *= 4) {
    const std::string head = file.open_text()->take(size);
    if (const std::optional<size_t> start = find_header(head)) {
      auto text = std::make_unique<PeekedSource>(file.open_text(progress), *start);
      text->skip(*start);
      return text;
    }
    if (head.size() < size || size > (size_t{256} << 20))
      throw FileError(file.name(), "it is output of Nsight Compute without a table; run `ncu` with --csv");
  }
}

// "gpu__time_duration.sum [us]" is a metric and its unit.
std::pair<std::string_view, std::string_view> split_label(std::string_view label) {
  const size_t open = label.rfind(" [");
  if (open == label.npos || !label.ends_with(']')) return {label, ""};
  return {label.substr(0, open), label.substr(open + 2, label.size() - open - 3)};
}

// The decimal mark that a number proves, or 0 for one such as "1,024".
char decimal_mark_in(std::string_view number) {
  const size_t first = number.find_first_of(".,"), last = number.find_last_of(".,");
  if (first == number.npos || number.find_first_not_of("0123456789.,-") != number.npos) return 0;
  if (first != last && number[first] == number[last]) return number[last] == '.' ? ',' : '.';
  return first != last || number.size() - last != 4 || number.starts_with('0') ? number[last] : '\0';
}

class ComputeReader {
 public:
  ComputeReader(const InputFile& file, Progress* progress, char decimal_mark, Profile& profile)
      : profile_(profile),
        decimal_mark_(decimal_mark),
        rows_(file.name(), text_from_header(file, progress), is_compute_header, profile.warnings) {}

  // False, and nothing is added, if the values prove to have the other decimal mark.
  bool read() {
    if (is_transposed(rows_.header())) {
      read_transposed();
    } else if (rows_.column("Metric Name")) {
      read_details();
    } else {
      read_raw();
    }
    if (votes_for_mark_ < 0) return false;
    for (MeasuredLaunch& launch : launches_) add_launch(std::move(launch), profile_);
    return true;
  }

 private:
  // What a column holds; or a row, in a transposed table.
  struct Field {
    std::string MeasuredLaunch::*text = nullptr;
    bool is_name = false;
    StringId metric{};
    MetricUnit unit;
  };

  // Only these texts and numbers are kept. Other cells name the host and the program.
  Field field_for(std::string_view label, std::string_view unit) {
    const std::string key = heading_key(label);
    if (key == "kernelname" || key == "demangledname" || key == "functionname") return {.is_name = true};
    if (key == "gridsize") return {&MeasuredLaunch::grid};
    if (key == "blocksize") return {&MeasuredLaunch::block};
    if (key == "cc") return {&MeasuredLaunch::architecture};
    if (key == "devicename" || key == "deviceattributedisplayname") return {&MeasuredLaunch::device_name};
    return contains(label, "__") || !unit.empty() ? metric_for(label, unit) : Field();
  }

  Field metric_for(std::string_view label, std::string_view unit_text) {
    const MetricUnit unit = metric_unit(unit_text);
    return {.metric = profile_.strings.intern(metric_name(label, unit)), .unit = unit};
  }

  void take(const Field& field, size_t column, MeasuredLaunch& launch) {
    const std::string_view text = rows_.text(column);
    if (field.text != nullptr) launch.*field.text = text;
    // The longest is the demangled one.
    if (field.is_name && text.size() > profile_.strings[launch.kernel.name].size())
      launch.kernel.name = profile_.strings.intern(text);
    if (field.metric == StringId::kEmpty) return;
    if (const char mark = decimal_mark_in(text)) votes_for_mark_ += mark == decimal_mark_ ? 1 : -1;
    const std::string_view number = plain_number(text, decimal_mark_, number_);
    const std::optional<double> value = parse_double(number);
    if (!value || !std::isfinite(*value)) return;
    // Times are rounded from their digits, not from a double.
    const std::optional<int64_t> time =
        field.unit.suffix == "_ns" && field.unit.scale > 0 ? parse_scaled(number, field.unit.scale) : std::nullopt;
    launch.kernel.counters.emplace_back(field.metric,
                                        time ? static_cast<double>(*time) : *value * std::pow(10, field.unit.scale));
  }

  std::vector<Field> fields_of_columns(bool has_row_of_units) {
    std::vector<Field> fields;
    for (const std::string& heading : rows_.header().headings()) {
      const auto [label, unit] = split_label(heading);
      fields.push_back(field_for(label, has_row_of_units ? rows_.text(fields.size()) : unit));
    }
    return fields;
  }

  void take_row(const std::vector<Field>& fields) {
    MeasuredLaunch& launch = launches_.emplace_back();
    for (size_t column = 0; column < fields.size(); ++column) take(fields[column], column, launch);
  }

  void read_raw() {
    std::vector<Field> fields = fields_of_columns(false);
    while (rows_.next()) {
      if (rows_.text(id_).empty()) fields = fields_of_columns(true);
      if (rows_.integer(id_)) take_row(fields);
    }
  }

  void read_details() {
    const CsvRows::Column kernel = rows_.required_column(kKernelHeadings), process = rows_.column("Process ID"),
                          name = rows_.column("Metric Name"), unit = rows_.column("Metric Unit"),
                          value = rows_.required_column("Metric Value"), rule = rows_.column("Rule Name"),
                          type = rows_.column("Rule Type"), advice = rows_.column("Rule Description"),
                          speedup = rows_.column("Estimated Speedup"), reach = rows_.column("Estimated Speedup Type");
    const std::vector<Field> fields = fields_of_columns(false);
    std::map<std::tuple<int64_t, std::string, StringId>, size_t> positions;
    while (rows_.next()) {
      const std::optional<int64_t> id = rows_.integer(id_);
      if (!id || rows_.text(kernel).empty()) continue;
      const auto found = positions.try_emplace(
          {*id, std::string(rows_.text(process)), profile_.strings.intern(rows_.text(kernel))}, launches_.size());
      if (found.second) take_row(fields);
      MeasuredLaunch& launch = launches_[found.first->second];
      if (!rows_.text(name).empty()) {
        take(metric_for(rows_.text(name), rows_.text(unit)), value.value_or(0), launch);
      } else if (rows_.text(type) == "OPT" ||
                 (rows_.text(type) == "WRN" && !contains(rows_.text(advice), "optional metric"))) {
        // A local estimate is of one unit's work, and not of the kernel's time.
        const std::optional<double> share =
            rows_.text(reach) == "local" ? std::nullopt
                                         : parse_double(plain_number(rows_.text(speedup), decimal_mark_, number_));
        launch.kernel.advice.push_back({profile_.strings.intern(rows_.text(rule)),
                                        profile_.strings.intern(rows_.text(advice)),
                                        share >= 0 && share <= 100 ? share : std::nullopt});
      }
    }
  }

  void read_transposed() {
    launches_.resize(rows_.header().headings().size() - 1);
    while (rows_.next()) {
      const auto [label, unit] = split_label(rows_.text(0));
      const Field field = field_for(label, unit);
      for (size_t index = 0; index < launches_.size(); ++index) take(field, index + 1, launches_[index]);
    }
    std::erase_if(launches_, [](const MeasuredLaunch& launch) { return launch.kernel.name == StringId::kEmpty; });
  }

  Profile& profile_;
  char decimal_mark_;
  int64_t votes_for_mark_ = 0;
  std::string number_;
  CsvRows rows_;
  CsvRows::Column id_ = rows_.column("ID");
  std::vector<MeasuredLaunch> launches_;
};

std::vector<Profile> read_compute(const std::vector<InputFile>& files, const ReadOptions& options) {
  std::vector<Profile> profiles(1);
  Profile& profile = profiles.front();
  for (const InputFile& file : files) {
    // Values follow the user's locale, and the rest of the table does not.
    if (!ComputeReader(file, options.progress, '.', profile).read()) ComputeReader(file, nullptr, ',', profile).read();
  }
  profile.file = profile.identity.worker = files.front().name();
  if (profile.measured_kernels.empty()) throw FileError(profile.file, "its table has no kernel launches");
  profile.format = "ncu";
  profile.framework = "Nsight Compute";
  profile.hardware.platform = "CUDA";
  profile.recording_hints = {{Facet::kTimeline, "run `nsys profile`, and open a folder with its export and this file"}};
  profile.warnings.set_file(profile.file);
  profile.warnings.report(kNoTimeline);
  if (files.size() > 1) profile.warnings.report(kSeveralTables, {}, std::ssize(files));
  profile.warnings.report(
      kUntimedLaunches, {},
      std::ranges::count(profile.measured_kernels, std::optional<Nanos>(), &MeasuredKernel::duration));
  return profiles;
}

// People measure a few kernels at a time, so files side by side are one set.
std::vector<std::vector<InputFile>> as_one_set(const std::vector<InputFile>& files) {
  if (files.empty()) return {};
  return {files};
}

}  // namespace
}  // namespace nsight

const Format kNsightComputeFormat{.name = "ncu",
                                  .sniff = nsight::sniff_compute,
                                  .read = nsight::read_compute,
                                  .regroup = nsight::as_one_set,
                                  .measures_kernels = true};

}  // namespace opscope
