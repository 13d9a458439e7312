#include "readers/tenstorrent/snapshots.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <array>

namespace opscope::ttnn {
namespace {

constexpr Problem kOrphanBuffer{"tenstorrent.orphan_buffer",
                                "A row of `buffers` lacks a figure or names no known operation. It is left out."};

using PlaceKey = std::array<int64_t, 3>;

int64_t or_zero(int64_t figure) { return figure == kUnknown ? 0 : figure; }

// Finds the rank and operation of a row. Rows come in stretches of one operation.
class RowOwner {
 public:
  explicit RowOwner(Ranks& ranks) : ranks_(ranks) {}

  // Whether it differs from that of the row before.
  bool moves_to(int64_t rank, int64_t id) {
    if (key_ == std::pair(rank, id)) return false;
    key_ = {rank, id};
    const auto found = ranks_.find(or_zero(rank));
    records = found == ranks_.end() ? nullptr : &found->second;
    operation = records != nullptr ? records->map.find_operation(id) : std::nullopt;
    return true;
  }

  RankRecords* records = nullptr;
  std::optional<OperationId> operation;

 private:
  Ranks& ranks_;
  std::optional<std::pair<int64_t, int64_t>> key_;
};

void fold_buffers(const SqliteFile& database, Ranks& ranks) {
  constexpr size_t kWidth = 7;
  constexpr int64_t kLargestAddress = int64_t{1} << 44;
  RowOwner owner(ranks);
  std::map<const RankRecords*, absl::flat_hash_map<PlaceKey, size_t>> latest_by_rank;
  absl::flat_hash_map<PlaceKey, size_t>* latest = nullptr;
  int64_t orphans = 0;
  database.scan_integers(
      "buffers", {"rank", "operation_id", "device_id", "buffer_type", "address", "max_size_per_bank", "buffer_layout"},
      [&](std::span<const int64_t> cells) {
        for (size_t at = 0; at < cells.size(); at += kWidth) {
          const int64_t* row = &cells[at];
          if (owner.moves_to(row[0], row[1])) latest = &latest_by_rank[owner.records];
          if (!owner.operation || std::min({row[3], row[4], row[5]}) < 0 ||
              std::max(row[4], row[5]) > kLargestAddress) {
            ++orphans;
            continue;
          }
          std::vector<SnapshotRun>& runs = owner.records->runs;
          const OperationId operation = *owner.operation;
          const auto entry = latest->try_emplace({or_zero(row[2]), row[3], row[4]}, runs.size());
          SnapshotRun* run = entry.second ? nullptr : &runs[entry.first->second];
          if (run != nullptr && run->bytes == row[5] && run->first <= operation + 1 && operation <= run->last + 1) {
            run->first = std::min(run->first, operation);
            run->last = std::max(run->last, operation);
          } else {
            entry.first->second = runs.size();
            runs.push_back({{or_zero(row[2]), row[3], row[4]}, row[5], row[6], operation, operation});
          }
        }
      });
  if (!ranks.empty()) ranks.begin()->second.profile.warnings.report(kOrphanBuffer, {}, orphans);
}

// Rows that were not in order of operations leave a run in pieces.
void join_pieces(std::vector<SnapshotRun>& runs) {
  std::ranges::sort(runs, {}, [](const SnapshotRun& run) { return std::pair(run.place, run.first); });
  std::vector<SnapshotRun> whole;
  for (SnapshotRun& run : runs) {
    if (!whole.empty() && whole.back().place == run.place && whole.back().bytes == run.bytes &&
        run.first <= whole.back().last + 1) {
      whole.back().last = std::max(whole.back().last, run.last);
    } else {
      whole.push_back(std::move(run));
    }
  }
  std::ranges::stable_sort(whole, {}, &SnapshotRun::first);
  runs = std::move(whole);
}

// A buffer never moves, so the pages of its first snapshot tell its cores.
void note_cores(const SqliteFile& database, Ranks& ranks) {
  constexpr size_t kWidth = 7;
  RowOwner owner(ranks);
  absl::flat_hash_map<PlaceKey, SnapshotRun*> starting;
  database.scan_integers(
      database.has_table("buffer_chunks") ? "buffer_chunks" : "buffer_pages",
      {"rank", "operation_id", "device_id", "buffer_type", "address", "core_x", "core_y"},
      [&](std::span<const int64_t> cells) {
        for (size_t at = 0; at < cells.size(); at += kWidth) {
          const int64_t* row = &cells[at];
          if (owner.moves_to(row[0], row[1])) {
            starting.clear();
            if (!owner.operation) continue;
            std::vector<SnapshotRun>& runs = owner.records->runs;
            for (auto run = std::ranges::lower_bound(runs, *owner.operation, {}, &SnapshotRun::first);
                 run != runs.end() && run->first == *owner.operation; ++run) {
              starting[{run->place.device, run->place.type, run->place.address}] = &*run;
            }
          }
          const auto run = starting.find(PlaceKey{or_zero(row[2]), row[3], row[4]});
          if (run == starting.end() || std::min(row[5], row[6]) < 0 || std::max(row[5], row[6]) >= kMostCoresASide)
            continue;
          const auto x = static_cast<uint32_t>(row[5]), y = static_cast<uint32_t>(row[6]);
          std::vector<CoreRectangle>& cores = run->second->cores;
          if (std::ranges::count(cores, CoreRectangle{x, y, x, y}) == 0) cores.push_back({x, y, x, y});
        }
      });
}

}  // namespace

void fold_snapshots(const SqliteFile& database, Ranks& ranks) {
  fold_buffers(database, ranks);
  for (auto& rank : ranks) {
    join_pieces(rank.second.runs);
    rank.second.has_snapshots = !rank.second.runs.empty();
  }
  note_cores(database, ranks);
}

}  // namespace opscope::ttnn
