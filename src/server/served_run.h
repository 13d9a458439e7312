#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "base/progress.h"
#include "model/run.h"
#include "server/flame/flame.h"
#include "server/memo.h"
#include "server/timeline/placement.h"
#include "server/timeline/timeline_index.h"

namespace opscope {

struct Report;
struct TableListing;
struct SpanMatches;
class TimelineIndex;
class FlameGraph;
class MemoryPicture;

using SpanNameSet = std::set<std::string>;

struct RunLabel {
  std::string id;
  std::string name;
  std::string path;
  bool uploaded = false;
  std::optional<int64_t> bytes;
  std::vector<std::string> parts;    // If any, they are read in place of the path.
  std::optional<int64_t> recording;  // As in LoadOptions.
  int64_t uploaded_at = 0;           // Unix time in nanoseconds.
  std::optional<double> clock_mhz;
};

enum class RunState : uint8_t { kClosed, kLoading, kReady, kFailed };

struct RunStatus {
  RunState state = RunState::kClosed;
  std::string error;
  std::optional<int64_t> bytes;
  bool reading = false;
  int64_t bytes_done = 0;
  int64_t bytes_total = 0;
};

// A run in the workbench: it loads in the background, and keeps the latest answers about it.
class ServedRun {
 public:
  explicit ServedRun(RunLabel label);
  ServedRun(const ServedRun&) = delete;
  ServedRun& operator=(const ServedRun&) = delete;
  ~ServedRun();

  const RunLabel& label() const { return label_; }
  // Tells it from a run that had its id before.
  uint64_t serial() const { return serial_; }
  RunStatus status() const;
  const std::atomic<bool>& cancelled() const { return progress_.cancelled; }

  void start_loading();
  void cancel() { progress_.cancelled = true; }
  // Starts loading, and waits until the files are recognised or `patience` is over. Throws Error if they are not.
  void check_readable(std::chrono::milliseconds patience);
  // Starts loading, and waits until a first profile is in memory. Throws Error if none can be read.
  const Run& run();

  // Both take the index of an entry of run().
  std::shared_ptr<const TimelineIndex> timeline(size_t profile);
  ProfileClock clock(size_t profile);
  // By how much each of those profiles' clocks is ahead, as their collectives tell.
  std::shared_ptr<const std::vector<Nanos>> clock_errors(const std::vector<size_t>& profiles);

  Memo<Report> reports{48};
  Memo<Report> query_results{4};
  Memo<TableListing> listings{16};
  Memo<FlameGraph> flames{8};
  Memo<MemoryPicture> memory_pictures{2};
  Memo<SpanMatches> matches{4};
  Memo<std::optional<SpanNameSet>> span_names{1};

 private:
  void load();
  Run open();
  void adopt(Run& run);
  std::string as_user_knows_it(std::string text) const;

  RunLabel label_;
  uint64_t serial_;
  Progress progress_;
  std::atomic<int> profiles_being_read_ = 0;
  Run run_;
  Memo<TimelineIndex> timelines_{32};
  Memo<std::vector<Nanos>> clock_errors_{8};

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  RunState state_ = RunState::kClosed;
  bool recognised_ = false;
  std::string error_;
  std::vector<std::optional<ProfileClock>> clocks_;
  std::thread loader_;
};

}  // namespace opscope
