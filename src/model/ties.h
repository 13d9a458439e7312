#pragma once

#include <array>
#include <shared_mutex>
#include <vector>

#include "model/timeline.h"

namespace opscope {

enum class TieKind : uint8_t {
  kLaunch,    // From a host span to the device work that it launched.
  kBackward,  // From a forward operator to its backward.
  kFlow,      // Any other arrow.
};

enum class TieEnd : uint8_t { kCause, kEffect };

// A place on a track, which stands for the innermost span there, or for the next span to start.
struct TrackPoint {
  TrackId track;
  bool binds_to_next;
  Nanos time;
};

// The ends of one kind and side of ties.
struct TieList {
  static constexpr size_t kCount = 6;

  TieKind kind = TieKind::kLaunch;
  TieEnd end = TieEnd::kCause;

  size_t index() const { return 2 * static_cast<size_t>(kind) + static_cast<size_t>(end); }
};

// Pairs spans that share a key. An effect takes the latest cause that began no later than it, else the earliest; one
// cause may have many effects. Ends without a partner are ordinary and are dropped.
class Ties {
 public:
  struct KeyedSpan {
    uint64_t key;
    SpanId span;  // An end with kNoSpan is dropped.
  };
  struct KeyedPoint {
    uint64_t key;
    TrackPoint point;
  };

  // `filling` is held, shared, by the threads that fill reserved ends.
  explicit Ties(std::shared_mutex& filling) : filling_(filling) {}

  void add(TieKind kind, TieEnd end, uint64_t key, SpanId span) {
    const size_t list = TieList{kind, end}.index();
    span_end(list, reserve_spans(list, 1)) = {key, span};
  }
  // Keys given with points are apart from those given with spans.
  void add(TieKind kind, TieEnd end, uint64_t key, TrackPoint point) {
    const size_t list = TieList{kind, end}.index();
    point_end(list, reserve_points(list, 1)) = {key, point};
  }

  // Makes room for that many launches, and ties of a backward pass.
  void expect(size_t count);
  // Each appends ends that are yet to be filled to a TieList::index(), and returns the place of the first.
  size_t reserve_spans(size_t list, size_t count) { return append_unfilled(filling_, count, by_span_[list]); }
  size_t reserve_points(size_t list, size_t count) { return append_unfilled(filling_, count, by_point_[list]); }
  KeyedSpan& span_end(size_t list, size_t place) { return *(by_span_[list].data() + place); }
  KeyedPoint& point_end(size_t list, size_t place) { return *(by_point_[list].data() + place); }

  // Fills the spans' causes and the flows of a timeline that is nested.
  void resolve(const UnfilledVector<SpanId>& final_spans, const UnfilledVector<TrackId>& final_tracks,
               Timeline& timeline) &&;

  // What was added with spans, which are still provisional.
  const UnfilledVector<KeyedSpan>& spans(TieKind kind, TieEnd end) const {
    return by_span_[TieList{kind, end}.index()];
  }

 private:
  std::shared_mutex& filling_;
  std::array<UnfilledVector<KeyedSpan>, TieList::kCount> by_span_;
  std::array<UnfilledVector<KeyedPoint>, TieList::kCount> by_point_;
};

}  // namespace opscope
