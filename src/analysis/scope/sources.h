#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <string>
#include <vector>

#include "model/profile.h"

namespace opscope {

// Where in the Python code something ran. Each is a frame's text, and empty where the stack has no such frame.
struct SourcePlace {
  std::string user;     // The innermost frame outside the framework and installed packages.
  std::string package;  // The innermost frame of an installed package that this called, other than the framework.

  // "train.py(32): step", or "timm/vit.py(80): forward, called from train.py(32): step".
  std::string text() const;
  auto operator<=>(const SourcePlace&) const = default;
};

// Of a stack that has a frame to a line, the innermost first.
SourcePlace place_of_stack(std::string_view stack);

using PlaceId = uint32_t;
inline constexpr PlaceId kNoPlace = 0;

// Time that a thread spent in one place.
struct SourceStretch {
  Interval window;
  PlaceId place = kNoPlace;
  SpanId frame = kNoSpan;  // The user's innermost frame. None in a backward pass, and where stacks are not spans.
};

// Ties spans and the host's time to the code that caused them. Backward work goes to the place of its forward.
class SourceMap {
 public:
  explicit SourceMap(const Profile& profile);

  bool is_empty() const { return places_.size() == 1; }
  const std::vector<SourcePlace>& places() const { return places_; }
  // Of a host span, a frame or device work. `id` may be kNoSpan.
  PlaceId place_of(SpanId id) const { return id < of_span_.size() ? of_span_[id] : kNoPlace; }
  PlaceId place_of(const Allocation& block) const;
  const SourcePlace& operator[](PlaceId place) const { return places_[place]; }
  // For each thread that runs operators, in order and without overlap. A thread that waits for the backward pass
  // leaves that time to the thread that runs it.
  const std::vector<std::vector<SourceStretch>>& threads() const { return threads_; }

  // Those of the main thread.
  std::span<const SourceStretch> main_thread(Interval window) const {
    return threads_.empty() ? std::span<const SourceStretch>() : overlapping(threads_[main_], window);
  }

  // Calls `take` with each stretch, cut to the windows.
  template <typename Take>
  void for_each(const IntervalSet& windows, Take take) const {
    for (const std::vector<SourceStretch>& thread : threads_) {
      for (const Interval window : windows.intervals()) {
        for (SourceStretch stretch : overlapping(thread, window)) {
          stretch.window = overlap(stretch.window, window);
          take(stretch);
        }
      }
    }
  }

 private:
  PlaceId intern(const SourcePlace& place);
  PlaceId place_within(PlaceId outer, SpanId frame);
  PlaceId stated_place(StringId stack);
  std::vector<SourceStretch> map_frames(SpanRange frames);
  void map_thread(SpanRange thread, const std::vector<SourceStretch>& frames);
  void map_backward(SpanRange thread, const std::vector<SourceStretch>& main_frames);
  std::vector<SourceStretch> operator_stretches(SpanRange thread, bool only_backward) const;

  const Profile& profile_;
  const Spans& spans_;
  std::vector<SourcePlace> places_ = std::vector<SourcePlace>(1);
  std::map<SourcePlace, PlaceId> ids_ = {{SourcePlace(), kNoPlace}};
  absl::flat_hash_map<std::pair<PlaceId, StringId>, PlaceId> within_;
  absl::flat_hash_map<StringId, PlaceId> of_stack_;
  std::vector<PlaceId> of_span_;
  size_t main_ = 0;  // The thread that has the steps, or else the most frames.
  std::vector<std::vector<SourceStretch>> threads_;
};

}  // namespace opscope
