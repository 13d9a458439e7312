#include "analysis/scope/sources.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "catalog/frames.h"

namespace opscope {
namespace {

using Stretches = std::vector<SourceStretch>;

std::string frame_text(std::string_view recorded) { return parse_frame(recorded).value_or(PythonFrame()).text(); }

const SourceStretch* stretch_at(const Stretches& stretches, Nanos time) {
  const std::span<const SourceStretch> found = overlapping(stretches, {time, time + 1});
  return found.empty() ? nullptr : &found.front();
}

bool has_user_frames(const Stretches& stretches) {
  return std::ranges::any_of(stretches, [](const SourceStretch& one) { return one.frame != kNoSpan; });
}

bool runs_backward(const Spans& spans, SpanRange thread) {
  return std::any_of(spans.cause.begin() + thread.first, spans.cause.begin() + thread.last,
                     [](SpanId cause) { return cause != kNoSpan; });
}

Stretches stretches_without(const Stretches& stretches, const IntervalSet& taken) {
  if (taken.empty()) return stretches;
  Stretches left;
  auto next = taken.intervals().begin();
  for (SourceStretch stretch : stretches) {
    while (next != taken.intervals().end() && next->end <= stretch.window.start) ++next;
    for (auto cut = next; cut != taken.intervals().end() && cut->start < stretch.window.end; ++cut) {
      if (cut->start > stretch.window.start)
        left.push_back({{stretch.window.start, cut->start}, stretch.place, stretch.frame});
      stretch.window.start = std::min(cut->end, stretch.window.end);
    }
    if (stretch.window.length() > 0) left.push_back(stretch);
  }
  return left;
}

}  // namespace

std::string SourcePlace::text() const {
  return package.empty() ? user : user.empty() ? package : fmt::format("{}, called from {}", package, user);
}

SourcePlace place_of_stack(std::string_view stack) {
  SourcePlace place;
  for (const std::string_view line : split(stack, '\n')) {
    const CodeOrigin origin = origin_of_frame(trim(line));
    if (origin == CodeOrigin::kPackage && place.package.empty()) place.package = frame_text(trim(line));
    if (origin == CodeOrigin::kUser) return {frame_text(trim(line)), std::move(place.package)};
  }
  return place;
}

SourceMap::SourceMap(const Profile& profile) : profile_(profile), spans_(profile.timeline.spans) {
  if (!profile.has(Facet::kStacks)) return;
  const Timeline& timeline = profile.timeline;
  of_span_.resize(spans_.size());

  std::vector<std::pair<SpanRange, Stretches>> threads;  // With the stretches of their frames.
  std::tuple<bool, bool, size_t> main_weight;
  for (TrackId track = 0; track < timeline.tracks.size(); ++track) {
    if (timeline.tracks[track].kind != TrackKind::kThread) continue;
    const SpanRange own = timeline.tracks[track].spans;
    const auto calls_framework = [](SpanKind kind) {
      return kind == SpanKind::kOperator || kind == SpanKind::kRuntime || kind == SpanKind::kStep;
    };
    if (std::none_of(spans_.kind.begin() + own.first, spans_.kind.begin() + own.last, calls_framework)) continue;
    const std::optional<TrackId> frames = timeline.twin_of(track, TrackKind::kFrames);
    threads.emplace_back(own, frames ? map_frames(timeline.tracks[*frames].spans) : Stretches());
    map_thread(own, threads.back().second);
    // A backward thread may have frames too, but the step is the main thread's.
    const bool has_steps =
        std::count(spans_.kind.begin() + own.first, spans_.kind.begin() + own.last, SpanKind::kStep) > 0;
    const std::tuple weight(has_steps, has_user_frames(threads.back().second), threads.back().second.size());
    if (weight > main_weight) {
      main_ = threads.size() - 1;
      main_weight = weight;
    }
  }

  std::vector<Interval> backward;
  for (const auto& thread : threads) {
    map_backward(thread.first, threads[main_].second);
    threads_.push_back(operator_stretches(
        thread.first, !thread.second.empty() && (&thread == &threads[main_] || !runs_backward(spans_, thread.first))));
    if (!runs_backward(spans_, thread.first)) continue;
    for (const SourceStretch& stretch : threads_.back()) backward.push_back(stretch.window);
  }
  const IntervalSet in_backward(std::move(backward));
  for (size_t index = 0; index < threads.size(); ++index) {
    Stretches& own = threads_[index];
    const Stretches frames = stretches_without(threads[index].second, in_backward);
    const size_t operators = own.size();
    own.insert(own.end(), frames.begin(), frames.end());
    std::ranges::inplace_merge(own, own.begin() + operators, {},
                               [](const SourceStretch& one) { return one.window.start; });
  }

  for (const SpanRange stream : timeline.spans_on(TrackKind::kStream)) {
    for (const SpanId id : stream) {
      const PlaceId stated = stated_place(profile_.timeline.details_of(id).call_stack);
      of_span_[id] = stated != kNoPlace ? stated : place_of(spans_.cause[id]);
    }
  }
  for (const MemorySpace& space : profile.memory) {
    for (const Allocation& block : space.allocations) stated_place(block.stack);
  }
}

PlaceId SourceMap::place_of(const Allocation& block) const {
  if (block.stack != StringId::kEmpty) return of_stack_.at(block.stack);
  if (block.allocated_by != kNoSpan && spans_.kind[block.allocated_by] == SpanKind::kOperator)
    return place_of(block.allocated_by);
  // A range, such as a step, says nothing of the code that ran at this time.
  const SourceStretch* stretch = threads_.empty() ? nullptr : stretch_at(threads_[main_], block.allocated_at);
  return stretch != nullptr ? stretch->place : kNoPlace;
}

PlaceId SourceMap::intern(const SourcePlace& place) {
  const auto found = ids_.try_emplace(place, places_.size());
  if (found.second) places_.push_back(place);
  return found.first->second;
}

PlaceId SourceMap::place_within(PlaceId outer, SpanId frame) {
  const CodeOrigin origin = profile_.class_of(frame).origin;
  if (origin == CodeOrigin::kFramework) return outer;
  const auto found = within_.try_emplace({origin == CodeOrigin::kUser ? kNoPlace : outer, spans_.name[frame]});
  if (found.second) {
    const std::string text = frame_text(profile_.name_of(frame));
    found.first->second =
        intern(origin == CodeOrigin::kUser ? SourcePlace{text} : SourcePlace{places_[outer].user, text});
  }
  return found.first->second;
}

PlaceId SourceMap::stated_place(StringId stack) {
  if (stack == StringId::kEmpty) return kNoPlace;
  const auto found = of_stack_.try_emplace(stack);
  if (found.second) found.first->second = intern(place_of_stack(profile_.strings[stack]));
  return found.first->second;
}

Stretches SourceMap::map_frames(SpanRange frames) {
  Stretches stretches, open;  // `open` holds the frames that change the place, the innermost last.
  Nanos now = kUnknown;
  const auto advance = [&](Nanos time) {
    while (!open.empty() && now < time) {
      const Nanos until = std::min(open.back().window.end, time);
      if (until > now) stretches.push_back({{now, until}, open.back().place, open.back().frame});
      now = std::max(now, until);
      if (open.back().window.end <= time) open.pop_back();
    }
    now = std::max(now, time);
  };
  for (const SpanId id : frames) {
    of_span_[id] = place_within(place_of(spans_.parent[id]), id);
    const CodeOrigin origin = profile_.class_of(id).origin;
    if (origin == CodeOrigin::kFramework) continue;
    advance(spans_.start[id]);
    open.push_back({spans_.interval(id), of_span_[id],
                    origin == CodeOrigin::kUser ? id
                    : open.empty()              ? kNoSpan
                                                : open.back().frame});
  }
  advance(kLatestTime);
  return stretches;
}

void SourceMap::map_thread(SpanRange thread, const Stretches& frames) {
  auto next = frames.begin();
  for (const SpanId id : thread) {
    while (next != frames.end() && next->window.end <= spans_.start[id]) ++next;
    const PlaceId stated = stated_place(profile_.timeline.details_of(id).call_stack);
    of_span_[id] = stated != kNoPlace                                               ? stated
                   : next != frames.end() && next->window.start <= spans_.start[id] ? next->place
                                                                                    : place_of(spans_.parent[id]);
  }
}

// Backward work without a forward, such as accumulating a gradient, goes to the function that asked for the pass.
void SourceMap::map_backward(SpanRange thread, const Stretches& main_frames) {
  Nanos backward_until = kUnknown;
  for (const SpanId id : thread) {
    if (const PlaceId forward = place_of(spans_.cause[id]); forward != kNoPlace) {
      of_span_[id] = forward;
      backward_until = std::max(backward_until, spans_.end(id));
    } else if (spans_.parent[id] != kNoSpan && (spans_.start[id] < backward_until || of_span_[id] == kNoPlace)) {
      of_span_[id] = of_span_[spans_.parent[id]];
    }
    if (of_span_[id] != kNoPlace || spans_.kind[id] != SpanKind::kOperator) continue;
    const auto mark = std::ranges::upper_bound(profile_.timeline.stage_marks, spans_.start[id], {},
                                               [](const StageMark& one) { return one.window.start; });
    const SourceStretch* caller = stretch_at(main_frames, spans_.start[id]);
    if (caller != nullptr && mark != profile_.timeline.stage_marks.begin() && (mark - 1)->stage == Stage::kBackward)
      of_span_[id] = caller->place;
  }
}

Stretches SourceMap::operator_stretches(SpanRange thread, bool only_backward) const {
  Stretches stretches;
  for (const SpanId id : thread) {
    const bool is_call = spans_.kind[id] == SpanKind::kOperator || spans_.kind[id] == SpanKind::kRuntime;
    if (!is_call || (only_backward && spans_.cause[id] == kNoSpan) || spans_.duration[id] == 0 ||
        (!stretches.empty() && spans_.start[id] < stretches.back().window.end))
      continue;
    stretches.push_back({spans_.interval(id), of_span_[id]});
  }
  return stretches;
}

}  // namespace opscope
