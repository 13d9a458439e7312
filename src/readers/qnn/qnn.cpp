#include "readers/qnn/qnn.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/text.h"
#include "io/whole_text.h"
#include "readers/qnn/optrace.h"
#include "readers/qnn/qhas.h"
#include "readers/qnn/viewer_log.h"

namespace opscope {
namespace {

constexpr Problem kSumsOnly{
    "qnn.sums_only", "The summary lists no single operators, so there is no timeline. `opscope npu` shows its sums."};

// In the order in which they are read.
enum class QnnFile : uint8_t { kTrace, kSummary, kViewerCsv, kViewerText };

std::optional<QnnFile> qnn_file_kind(std::string_view text) {
  const auto has_any = [&](std::initializer_list<std::string_view> marks) {
    return std::ranges::any_of(marks, [&](std::string_view mark) { return contains(text, mark); });
  };
  if (trim(text).starts_with('{') || trim(text).starts_with('[')) {
    if (has_any({"\"OP_TRACE\"", "\"RUN_TRACE\"", "\"Core 0 Overview\"", "\"HTP Op Type\"", "\"cyc/pkt\"",
                 "\"stat_start_ticks\"", "\"start_ticks\""}))
      return QnnFile::kTrace;
    if (has_any({"\"QHAS\"", "\"htp_overall_summary\""})) return QnnFile::kSummary;
    return std::nullopt;
  }
  if (find_csv_layout(text, qnn::is_viewer_header)) return QnnFile::kViewerCsv;
  if (contains(text, "Log File Created:") && contains(text, "qnn-")) return QnnFile::kViewerText;
  return std::nullopt;
}

QnnFile kind_of_qnn_file(const InputFile& file) {
  return qnn_file_kind(file.open_text()->take(64 << 10)).value_or(QnnFile::kTrace);
}

// Whether most of the first operators that a summary names are in a log.
bool name_the_same_operators(const InputFile& summary, const InputFile& log) {
  constexpr size_t kSampled = 32;
  constexpr std::string_view kKey = "\"qnn_op\"";
  const std::string json = read_whole_text(summary, nullptr), text = log.open_text()->take(4 << 20);
  std::set<std::string_view> names;
  for (size_t at = json.find(kKey); at != json.npos && names.size() < kSampled; at = json.find(kKey, at + 1)) {
    const size_t open = json.find('"', at + kKey.size()), close = json.find('"', open + 1);
    if (open != json.npos && close != json.npos)
      names.insert(std::string_view(json).substr(open + 1, close - open - 1));
  }
  return 2 * std::ranges::count_if(names, [&](std::string_view name) { return contains(text, name); }) >
         std::ssize(names);
}

// A folder's only log and only summary are of one run, if they agree on its operators.
void join_logs_to_summaries(std::vector<std::vector<InputFile>>& captures) {
  std::map<std::string, std::vector<size_t>> by_folder;
  for (size_t index = 0; index < captures.size(); ++index)
    by_folder[std::string(captures[index].front().folder())].push_back(index);
  for (const auto& folder : by_folder) {
    if (folder.second.size() < 2) continue;
    std::vector<size_t> logs;
    std::vector<std::pair<size_t, InputFile>> summaries;
    for (const size_t index : folder.second) {
      for (const InputFile& file : captures[index]) {
        const QnnFile kind = kind_of_qnn_file(file);
        if (kind == QnnFile::kSummary) summaries.emplace_back(index, file);
        if (kind >= QnnFile::kViewerCsv) logs.push_back(index);
      }
    }
    if (logs.size() != 1 || summaries.size() != 1) continue;
    std::vector<InputFile>& log = captures[logs.front()];
    if (!name_the_same_operators(summaries.front().second, log.front())) continue;
    for (InputFile& file : std::exchange(captures[summaries.front().first], {})) log.push_back(std::move(file));
  }
  std::erase_if(captures, [](const std::vector<InputFile>& files) { return files.empty(); });
}

// Beside a trace or a summary that has single operators, a log adds only the times that the runtime measured.
void add_log(const InputFile& file, QnnFile kind, Progress* progress, Profile& profile, qnn::Recording& recording) {
  const WarningLog before = profile.warnings;
  qnn::Recording log;
  (kind == QnnFile::kViewerCsv ? qnn::read_viewer_csv : qnn::read_viewer_text)(file, progress, profile, log);
  OperatorCalls& costs = recording.costs;
  costs.phases.insert(costs.phases.begin(), log.costs.phases.begin(), log.costs.phases.end());
  if (!recording.work.empty() || (!costs.stated_units.empty() && !log.costs.in_cycles)) {
    profile.warnings = before;
    return;
  }
  costs.in_cycles = log.costs.in_cycles;
  recording.work = std::move(log.work);
  recording.steps = std::move(log.steps);
  recording.has_starts = false;
}

// An optrace's side files take its stem.
std::vector<std::vector<InputFile>> sort_into_captures(const std::vector<InputFile>& files) {
  std::map<std::string, std::vector<InputFile>> by_stem;
  for (const InputFile& file : files) {
    std::string stem = fmt::format("{}/{}", file.folder(), file.base_name());
    for (const std::string_view suffix : {"_qnn_htp_analysis_summary.json", "_runtrace.json"}) {
      if (stem.ends_with(suffix)) stem.replace(stem.size() - suffix.size(), suffix.size(), ".json");
    }
    by_stem[stem].push_back(file);
  }
  std::vector<std::vector<InputFile>> captures;
  captures.reserve(by_stem.size());
  for (auto& capture : by_stem) captures.push_back(std::move(capture.second));
  join_logs_to_summaries(captures);
  return captures;
}

std::vector<Profile> read_qnn_capture(const std::vector<InputFile>& files, const ReadOptions& options) {
  constexpr const char* kOptraceHint =
      "run qnn-net-run with --profiling_level detailed --profiling_option optrace, or use `opscope capture qnn`";
  std::vector<Profile> profiles(1);
  Profile& profile = profiles.front();
  profile.format = kQnnProfileFormat.name;
  profile.framework = "QNN";
  profile.hardware.platform = "Qualcomm";
  profile.file = profile.identity.worker = files.front().name();
  profile.recording_hints = {{Facet::kDeviceWork, kOptraceHint},
                             {Facet::kOperators, kOptraceHint},
                             {Facet::kGraph, "open the model's _net.json or .onnx together with the profile"}};
  std::multimap<QnnFile, const InputFile*> ordered;
  for (const InputFile& file : files) ordered.emplace(kind_of_qnn_file(file), &file);
  TimelineBuilder builder(profile);
  qnn::Recording recording;
  for (const auto& [kind, file] : ordered) {
    profile.warnings.set_file(file->name());
    if (kind == QnnFile::kTrace) qnn::read_optrace(*file, options, profile, builder, recording);
    if (kind == QnnFile::kSummary) qnn::read_qhas(*file, options.progress, profile, recording);
    if (kind >= QnnFile::kViewerCsv) add_log(*file, kind, options.progress, profile, recording);
  }
  if (ordered.contains(QnnFile::kSummary) && recording.work.empty()) profile.warnings.report(kSumsOnly);
  qnn::build_profile(std::move(recording), profile, builder);
  return profiles;
}

}  // namespace

const Format kQnnProfileFormat{.name = "qnn",
                               .sniff = [](const Sample& sample) { return qnn_file_kind(sample.text).has_value(); },
                               .read = read_qnn_capture,
                               .regroup = sort_into_captures,
                               .has_one_process = true,
                               .has_partitions = true};

}  // namespace opscope
