#include "server/timeline/timeline_index.h"

#include <algorithm>

#include "base/adaptive_sort.h"
#include "base/parallel.h"

namespace opscope {
namespace {

void find_pauses(SpanRow& row) {
  const auto crowds = static_cast<Nanos>(row.start.size() / SpanRow::kCrowd);
  if (crowds == 0) return;
  row.crowded_length = (row.start.back() - row.start.front()) / crowds + 1;
  for (size_t at = 1; at < row.start.size(); ++at) {
    const Nanos length = row.start[at] - row.start[at - 1];
    if (length >= row.crowded_length) row.pauses.push_back({at, length});
  }
}

std::vector<SpanRow> rows_of(const Track& track, const Spans& spans) {
  std::vector<size_t> sizes(track.rows);
  for (const SpanId id : track.spans) ++sizes[spans.depth[id]];
  std::vector<SpanRow> rows(track.rows);
  for (size_t depth = 0; depth < rows.size(); ++depth) {
    rows[depth].id.reserve(sizes[depth]);
    rows[depth].start.reserve(sizes[depth]);
    rows[depth].duration.reserve(sizes[depth]);
  }
  for (const SpanId id : track.spans) {
    SpanRow& row = rows[spans.depth[id]];
    if (row.id.size() % SpanRow::kSignpostGap == 0) row.signposts.push_back(spans.start[id]);
    row.id.push_back(id);
    row.start.push_back(spans.start[id]);
    row.duration.push_back(spans.duration[id]);
  }
  for (SpanRow& row : rows) {
    row.longest = decltype(row.longest)(row.duration);
    find_pauses(row);
  }
  return rows;
}

std::vector<SpanId> spans_by_cause(const Spans& spans) {
  std::vector<SpanId> effects;
  for (const SpanId id : spans.all()) {
    if (spans.cause[id] != kNoSpan) effects.push_back(id);
  }
  adaptive_sort(effects.begin(), effects.end(), [&](SpanId a, SpanId b) { return spans.cause[a] < spans.cause[b]; });
  return effects;
}

}  // namespace

std::pair<size_t, size_t> SpanRow::overlapping(Interval window) const {
  size_t first = std::ranges::lower_bound(start, window.start) - start.begin();
  if (first > 0 && start[first - 1] + duration[first - 1] > window.start) --first;
  return {first, std::lower_bound(start.begin() + first, start.end(), window.end) - start.begin()};
}

TimelineIndex::TimelineIndex(std::shared_ptr<const Profile> profile)
    : profile_(std::move(profile)), rows_(timeline().tracks.size()) {
  parallel_for(rows_.size() + 1, [&](size_t track) {
    if (track == rows_.size()) return void(effects_ = spans_by_cause(timeline().spans));
    rows_[track] = rows_of(timeline().tracks[track], timeline().spans);
  });
  for (const Counter& counter : timeline().counters) {
    extremes_.push_back(
        {decltype(CounterExtremes::lowest)(counter.value), decltype(CounterExtremes::highest)(counter.value)});
  }
}

std::string TimelineIndex::source_of(SpanId id) const {
  std::call_once(sources_mapped_, [&] { sources_.emplace(*profile_); });
  return (*sources_)[sources_->place_of(id)].text();
}

std::string_view TimelineIndex::module_of(SpanId id) const {
  std::call_once(modules_mapped_, [&] {
    if (profile_->has(Facet::kModules)) modules_ = map_modules(*profile_);
  });
  return modules_.of_span.empty() ? std::string_view() : modules_.paths[modules_.of_span[id]];
}

}  // namespace opscope
