#include <algorithm>
#include <deque>
#include <map>

#include "base/error.h"
#include "base/numbers.h"
#include "base/text.h"
#include "readers/ascend/ascend.h"
#include "readers/ascend/assembly.h"
#include "readers/ascend/communication.h"
#include "readers/ascend/files.h"
#include "readers/ascend/settings.h"
#include "readers/ascend/steps.h"

namespace opscope {
namespace ascend {
namespace {

class ClusterReader {
 public:
  explicit ClusterReader(Progress* progress) : progress_(progress) {}

  void read(const InputFile& file, FileKind kind) {
    const StepSink sink = [&](std::optional<int64_t> rank, const ReportedStep& step) {
      if (valid_rank(rank)) capture_of_rank(rank.value_or(0)).profile.reported_steps.push_back(step);
    };
    warnings_.set_file(file.name());
    if (kind == FileKind::kClusterSteps) return read_step_table(file, progress_, warnings_, sink);
    if (kind == FileKind::kClusterDatabase) {
      if (captures_.empty()) read_step_table(SqliteFile(file, progress_), "ClusterStepTraceTime", warnings_, sink);
      return;
    }
    // Both files go from "(ranks)" to step to call, and then to a rank or a link.
    const Json groups = read_json_object(file, progress_);
    for (const Json& group : groups.items) {
      for (const Json& step : group.items) {
        for (const Json& call : step.items) {
          for (const Json& entry : call.items) read_entry(kind, group.key, step.key, call.key, entry);
        }
      }
    }
  }

  std::vector<Profile> finish(const std::string& folder) {
    if (captures_.empty()) throw FileError(folder, "this output of a cluster analysis lists no rank");
    captures_.begin()->second.profile.warnings = warnings_;
    std::vector<Profile> profiles;
    for (auto& [rank, capture] : captures_) {
      capture.profile.file = folder;
      capture.profile.framework = "Cluster analysis";
      capture.profile.identity.rank = rank;
      assemble(capture);
      profiles.push_back(std::move(capture.profile));
    }
    return profiles;
  }

 private:
  Capture& capture_of_rank(int64_t rank) {
    const auto found = captures_.find(rank);
    return found != captures_.end() ? found->second
                                    : captures_.try_emplace(rank, profiles_.emplace_back()).first->second;
  }

  void read_entry(FileKind kind, std::string_view members, std::string_view step, std::string_view call,
                  const Json& entry) {
    const std::optional<int64_t> rank = valid_rank(parse_integer(entry.key.substr(0, entry.key.find('-'))));
    if (!rank) return;
    Capture& capture = capture_of_rank(*rank);
    const std::vector<int64_t> ranks = ranks_in(members);
    if (!ranks.empty() && contains(call, "@")) {
      capture.process_group(capture.strings.intern(call.substr(call.rfind('@') + 1))).ranks = ranks;
    }
    if (kind == FileKind::kClusterCommunication) return add_analysed_call(step, call, entry, capture);

    // Here the ends of a link are ranks of the job already.
    std::vector<Transfer>& transfers = capture.profile.transfers;
    const size_t known = transfers.size();
    add_matrix_link(step, call, entry, capture);
    for (ProcessGroup& group : capture.profile.parallelism.groups) group.own_index.reset();
    if (transfers.size() == known) return;
    Transfer& transfer = transfers.back();
    transfer.source_rank = transfer.source_index;
    transfer.destination_rank = transfer.destination_index;
    for (int64_t* end : {&transfer.source_index, &transfer.destination_index}) {
      if (std::ranges::binary_search(ranks, *end)) *end = std::ranges::lower_bound(ranks, *end) - ranks.begin();
    }
  }

  static std::vector<int64_t> ranks_in(std::string_view members) {
    std::vector<int64_t> ranks;
    if (!members.starts_with('(') || !members.ends_with(')')) return ranks;
    for (const std::string_view rank : split(members.substr(1, members.size() - 2), ',')) {
      if (const std::optional<int64_t> number = parse_integer(trim(rank))) ranks.push_back(*number);
    }
    std::ranges::sort(ranks);
    return ranks;
  }

  Progress* progress_;
  WarningLog warnings_;
  std::deque<Profile> profiles_;
  std::map<int64_t, Capture> captures_;
};

bool is_cluster_file(const Sample& sample) {
  // Every file that no other format wants comes here, so only the likely ones are looked at twice.
  const std::string_view text = sample.text;
  const bool likely = sample.file.base_name().starts_with("cluster_") || contains(lower(text), "not overlapped");
  const std::optional<FileKind> kind = likely ? kind_of(sample) : std::nullopt;
  return kind && is_cluster_output(*kind);
}

std::string output_folder_of(const InputFile& file) { return std::string(file.folder().empty() ? "." : file.folder()); }

std::vector<Profile> read_cluster_output(const std::vector<InputFile>& files, const ReadOptions& options) {
  std::multimap<FileKind, const InputFile*> by_kind;
  for (const InputFile& file : files) {
    if (const std::optional<FileKind> kind = kind_of(file)) by_kind.emplace(*kind, &file);
  }
  ClusterReader reader(options.progress);
  for (const auto& [kind, file] : by_kind) reader.read(*file, kind);
  return reader.finish(files.size() == 1 ? files.front().name() : output_folder_of(files.front()));
}

}  // namespace
}  // namespace ascend

const Format kAscendClusterFormat{.name = "ascend-cluster",
                                  .sniff = ascend::is_cluster_file,
                                  .read = ascend::read_cluster_output,
                                  .group = ascend::output_folder_of,
                                  .is_derived = true};

}  // namespace opscope
