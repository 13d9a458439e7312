#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <string>
#include <vector>

#include "model/ties.h"
#include "readers/chrome/event.h"

// Scripts merge the traces of several ranks into one file for a viewer. Each rank counts its correlation ids from the
// same start, so such a file must be taken apart before launches are tied to kernels.

namespace opscope::pytorch {

// The processes that a trace's host events come from. PyTorch writes one to a file.
class HostProcesses {
 public:
  struct Process {
    StringId id{};
    int64_t first_offset = INT64_MAX;  // Of its records in the file.
    int64_t last_offset = 0;
    bool has_operators = false;  // Or steps.
    bool has_steps = false;
    bool has_launches = false;
    int64_t least_correlation = INT64_MAX;
    int64_t most_correlation = INT64_MIN;
  };

  void add(const chrome::Event& event, SpanKind kind);
  // Notes a further record, like one that was added.
  void extend(StringId process, int64_t offset);
  // Those that are ranks, in the order of the file. Empty unless there are several. The timeline is unfinished.
  std::vector<Process> ranks(const Timeline& timeline, const Ties& ties);

 private:
  Process& process_of(StringId id);

  std::vector<Process> processes_;
  absl::flat_hash_map<StringId, size_t> positions_;
  size_t latest_ = 0;
};

// Which rank each event of a merged trace belongs to.
class MergedRanks {
 public:
  // `devices` are the process ids of the device events.
  MergedRanks(const std::vector<HostProcesses::Process>& hosts, const std::vector<StringId>& devices,
              const StringPool& strings);

  size_t size() const { return hosts_.size(); }
  // False where the ranks' events are mixed and nothing names the rank of a device.
  bool can_be_split() const { return !labels_.empty() || is_in_sections_; }
  bool shares_correlations() const;
  // Nothing for a device event of a trace that cannot be split.
  std::optional<size_t> part_of(std::string_view process, int64_t offset) const;
  // The rank in a part's label, where each label has its own.
  std::optional<int64_t> rank_of(size_t part) const {
    return ranks_.empty() ? std::nullopt : std::optional(ranks_[part]);
  }
  // Orders the parts whose rank is not known.
  std::string name_of(size_t part) const { return labels_.empty() ? std::to_string(part) : labels_[part]; }

 private:
  std::optional<size_t> labelled_part(std::string_view process) const;

  std::vector<HostProcesses::Process> hosts_;
  std::vector<std::string> host_ids_;
  std::vector<std::string> labels_;
  std::vector<int64_t> ranks_;
  bool is_in_sections_ = true;
};

// Whether a process id has more than a number, as "[TP01] 501" has.
bool has_rank_label(std::string_view process);

}  // namespace opscope::pytorch
