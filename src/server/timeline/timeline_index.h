#pragma once

#include <functional>
#include <memory>
#include <mutex>

#include "analysis/scope/attribution.h"
#include "analysis/scope/sources.h"
#include "server/timeline/range_best.h"

namespace opscope {

// The spans of one track and depth, by start. They never overlap.
struct SpanRow {
  static constexpr size_t kSignpostGap = 16;
  static constexpr size_t kCrowd = 32;

  struct Pause {
    size_t before = 0;
    Nanos length = 0;  // From one start to the next.
  };

  std::vector<SpanId> id;
  std::vector<Nanos> start;
  std::vector<Nanos> duration;
  std::vector<Nanos> signposts;  // Every 16th start, so that a search in a long row stays in the cache.
  RangeBest<Nanos, std::greater<>> longest;
  Nanos crowded_length = INT64_MAX;  // The time in which kCrowd spans start, on average.
  std::vector<Pause> pauses;         // Those at least that long, so at most one to a crowd.

  // The first position that overlaps the window, and the one after the last. An instant at its start overlaps it.
  std::pair<size_t, size_t> overlapping(Interval window) const;
};

struct CounterExtremes {
  RangeBest<double, std::less<>> lowest;
  RangeBest<double, std::greater<>> highest;
};

// What lets a question about a profile's timeline cost by the size of its answer, not by the number of spans.
class TimelineIndex {
 public:
  explicit TimelineIndex(std::shared_ptr<const Profile> profile);

  const Profile& profile() const { return *profile_; }
  const Timeline& timeline() const { return profile_->timeline; }
  const std::vector<SpanRow>& rows(TrackId track) const { return rows_[track]; }
  const CounterExtremes& extremes(size_t counter) const { return extremes_[counter]; }
  // The spans that have a cause, ordered by it.
  const std::vector<SpanId>& effects() const { return effects_; }
  // Empty for a span in no module.
  std::string_view module_of(SpanId id) const;
  // Empty where no stacks were recorded.
  std::string source_of(SpanId id) const;

 private:
  std::shared_ptr<const Profile> profile_;
  std::vector<std::vector<SpanRow>> rows_;
  std::vector<CounterExtremes> extremes_;
  std::vector<SpanId> effects_;
  mutable std::once_flag modules_mapped_;
  mutable ModuleMap modules_;
  mutable std::once_flag sources_mapped_;
  mutable std::optional<SourceMap> sources_;
};

}  // namespace opscope
