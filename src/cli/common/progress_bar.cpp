#include "cli/common/progress_bar.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/units.h"
#include "cli/common/session.h"
#include "render/terminal.h"

namespace opscope {
namespace {

constexpr std::string_view kClearLine = "\r\x1b[K";

std::string progress_line(int64_t done, int64_t total, size_t width) {
  constexpr int64_t kCells = 30;
  total = std::max<int64_t>(total, 1);
  done = std::min(done, total);
  std::string bar;
  for (int64_t cell = 0; cell < kCells; ++cell) bar += cell < done * kCells / total ? "█" : "░";
  return fitted(fmt::format("{} {} {:3}% of {}", done < total ? "Reading  " : "Analysing", bar, done * 100 / total,
                            human_bytes(total)),
                width - 1);
}

}  // namespace

ProgressBar::ProgressBar(const Console& console)
    : console_(console), progress_(console.session != nullptr ? console.session->progress : own_progress_) {
  if (console.err_is_terminal) painter_ = std::thread([this] { draw_until_stopped(); });
}

ProgressBar::~ProgressBar() {
  if (!painter_.joinable()) return;
  {
    const std::lock_guard lock(mutex_);
    stopped_ = true;
  }
  wake_.notify_one();
  painter_.join();
}

void ProgressBar::draw_until_stopped() {
  std::unique_lock lock(mutex_);
  const auto stops_within = [&](int milliseconds) {
    return wake_.wait_for(lock, std::chrono::milliseconds(milliseconds), [this] { return stopped_; });
  };
  if (stops_within(1000)) return;
  do {
    console_.err(std::string(kClearLine) + progress_line(progress_.done, progress_.total, console_.width));
  } while (!stops_within(100));
  console_.err(kClearLine);
}

}  // namespace opscope
