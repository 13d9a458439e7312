#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "base/progress.h"
#include "cli/common/console.h"

namespace opscope {

// While it lives, and from a second on, shows its progress on standard error if that is a terminal.
class ProgressBar {
 public:
  explicit ProgressBar(const Console& console);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  Progress& progress() { return progress_; }

 private:
  void draw_until_stopped();

  const Console& console_;
  Progress own_progress_;
  Progress& progress_;  // The session's, if there is one, since its runs outlive this.
  std::mutex mutex_;
  std::condition_variable wake_;
  bool stopped_ = false;
  std::thread painter_;
};

}  // namespace opscope
