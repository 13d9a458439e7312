#pragma once

#include "readers/ascend/capture.h"

namespace opscope::ascend {

// Joins the collectives among the tasks to their analysis and their groups.
class Collectives {
 public:
  // Before the tasks are placed. Where no file has the device's side, the analysed calls become its tasks.
  explicit Collectives(Capture& capture);

  // Once the timeline is finished: fills the profile's collectives and transfers.
  void finish();

 private:
  void join_analysis(size_t index);
  void adopt_pieces();
  Collective describe(size_t index) const;
  absl::flat_hash_map<size_t, std::vector<Packets>> copies_by_task() const;
  void find_peers_in_pieces();
  std::optional<int64_t> peer_of(const Task& task) const;
  void find_transfers_in_pieces();
  void finish_transfers();

  Capture& capture_;
  absl::flat_hash_map<StringId, std::vector<size_t>> calls_by_name_;
  absl::flat_hash_map<size_t, size_t> call_of_task_;
  std::vector<std::pair<size_t, size_t>> pieces_;  // Each with the collective that it is part of.
};

}  // namespace opscope::ascend
