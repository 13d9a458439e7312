#include "server/served_run.h"

#include <algorithm>
#include <set>

#include "analysis/collectives/matching.h"
#include "base/error.h"
#include "base/machine_limits.h"
#include "base/pack.h"
#include "load/open_run.h"
#include "server/timeline/timeline_index.h"

namespace opscope {
namespace {

std::atomic<uint64_t> runs_served = 0;

void load_first_readable(const Run& run) {
  for (const RunEntry& entry : run.entries) {
    try {
      entry.load();
      return;
    } catch (const FileError&) {
      if (&entry == &run.entries.back()) throw;
    }
  }
}

}  // namespace

ServedRun::ServedRun(RunLabel label) : label_(std::move(label)), serial_(++runs_served) {}

ServedRun::~ServedRun() {
  cancel();
  if (loader_.joinable()) loader_.join();
}

RunStatus ServedRun::status() const {
  const std::lock_guard lock(mutex_);
  const int64_t total = progress_.total;
  return {state_,
          error_,
          label_.bytes || !recognised_ ? label_.bytes : total,
          state_ == RunState::kLoading || (profiles_being_read_ > 0 && progress_.done != total),
          std::min<int64_t>(progress_.done, total),
          total};
}

void ServedRun::start_loading() {
  const std::lock_guard lock(mutex_);
  if (state_ != RunState::kClosed) return;
  loader_ = std::thread([this] { load(); });
  state_ = RunState::kLoading;
}

// Where the store keeps an upload means nothing to whoever sent it.
std::string ServedRun::as_user_knows_it(std::string text) const {
  if (!label_.uploaded) return text;
  for (size_t at = 0; (at = text.find(label_.path, at)) != text.npos;) {
    const bool inside = text[at + label_.path.size()] == '/';
    text.replace(at, label_.path.size() + (inside ? 1 : 0), inside ? "" : label_.name);
    at += inside ? 0 : label_.name.size();
  }
  return text;
}

void ServedRun::adopt(Run& run) {
  run.path = label_.name;
  for (Warning& warning : run.warnings) warning.file = as_user_knows_it(warning.file);
  for (RunEntry& entry : run.entries) {
    entry.file = as_user_knows_it(entry.file);
    entry.load = [this, read = std::move(entry.load)] {
      ++profiles_being_read_;
      const std::shared_ptr<void> until_done(nullptr, [this](void*) { --profiles_being_read_; });
      return read();
    };
  }
}

Run ServedRun::open() {
  Run opened =
      open_run(label_.parts.empty() ? std::vector{label_.path} : label_.parts, {.read = {.progress = &progress_},
                                                                                .cache_bytes = usable_memory() / 8,
                                                                                .clock_mhz = label_.clock_mhz,
                                                                                .recording = label_.recording});
  adopt(opened);
  for (Run& other : opened.other_recordings) adopt(other);
  return opened;
}

void ServedRun::load() {
  std::string failure;
  try {
    run_ = open();
    {
      const std::lock_guard lock(mutex_);
      clocks_.resize(run_.entries.size());
      recognised_ = true;
    }
    changed_.notify_all();
    load_first_readable(run_);
  } catch (const std::bad_alloc&) {
    failure = label_.name + ": out of memory";
  } catch (const std::exception& error) {
    failure = as_user_knows_it(error.what());
  }
  const std::lock_guard lock(mutex_);
  error_ = failure;
  state_ = failure.empty() ? RunState::kReady : RunState::kFailed;
  changed_.notify_all();
}

void ServedRun::check_readable(std::chrono::milliseconds patience) {
  start_loading();
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, patience, [&] { return recognised_ || state_ != RunState::kLoading; });
  if (!recognised_ && state_ == RunState::kFailed) throw Error(error_);
}

const Run& ServedRun::run() {
  start_loading();
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return state_ != RunState::kLoading; });
  if (state_ == RunState::kFailed) throw Error(error_);
  return run_;
}

std::shared_ptr<const TimelineIndex> ServedRun::timeline(size_t profile) {
  return timelines_.get(std::to_string(profile),
                        [&] { return std::make_shared<TimelineIndex>(run().entries[profile].load()); });
}

std::shared_ptr<const std::vector<Nanos>> ServedRun::clock_errors(const std::vector<size_t>& profiles) {
  return clock_errors_.get(pack(profiles), [&] {
    const std::set<size_t> in_order(profiles.begin(), profiles.end());
    std::vector<RankCalls> calls;
    for (const size_t profile : in_order.size() > 1 ? in_order : std::set<size_t>())
      calls.push_back(rank_calls(Scope(timeline(profile)->profile(), Selection())));
    const std::vector<ClockOffset> offsets = clock_offsets(calls, match_calls(calls));
    auto errors = std::make_shared<std::vector<Nanos>>(run().entries.size());
    auto profile = in_order.begin();
    for (const ClockOffset& one : offsets) (*errors)[*profile++] = one.offset;
    return errors;
  });
}

ProfileClock ServedRun::clock(size_t profile) {
  const RunEntry& entry = run().entries[profile];
  std::unique_lock lock(mutex_);
  if (!clocks_[profile]) {
    lock.unlock();
    const std::shared_ptr<const Profile> loaded = entry.load();
    lock.lock();
    clocks_[profile] = {loaded->timeline.extent, loaded->timeline.clock_origin};
  }
  return *clocks_[profile];
}

}  // namespace opscope
