#include "analysis/timeline/level_of_detail.h"

#include <algorithm>

namespace opscope {
namespace {

// The position after the last of `times`, below `last`, that shares a bucket with the one at `first`. It gallops, so it
// costs by what the bucket holds and not by the length of the row.
size_t end_of_bucket(const std::vector<Nanos>& times, size_t first, size_t last, const Buckets& buckets) {
  const Nanos into = (times[first] - buckets.zero) % buckets.resolution;
  const Nanos next_bucket = times[first] - into + (into < 0 ? 0 : buckets.resolution);
  size_t stride = 1;
  for (; first + stride < last && times[first + stride] < next_bucket; stride *= 4) first += stride;
  const auto begin = times.begin();
  return std::lower_bound(begin + first + 1, begin + std::min(first + stride, last), next_bucket) - begin;
}

}  // namespace

std::vector<Block> blocks_in(const TimelineIndex& index, TrackId track, const Buckets& buckets, size_t most_rows) {
  std::vector<Block> blocks;
  const std::vector<SpanRow>& rows = index.rows(track);
  for (uint32_t depth = 0; depth < std::min(rows.size(), most_rows); ++depth) {
    const SpanRow& row = rows[depth];
    const std::pair<size_t, size_t> visible = row.overlapping(buckets.window);
    for (size_t first = visible.first, last = 0; first < visible.second; first = last) {
      last = end_of_bucket(row.start, first, visible.second, buckets);
      // Spans of a row do not overlap, so only a bucket's last can be as long as the bucket.
      if (last - first > 1 && row.duration[last - 1] >= buckets.resolution) --last;
      blocks.push_back({row.id[row.longest.find(row.duration, first, last)],
                        {row.start[first], row.start[last - 1] + row.duration[last - 1]},
                        static_cast<uint32_t>(last - first),
                        depth});
    }
  }
  return blocks;
}

CounterBucket merged_samples(const TimelineIndex& index, size_t counter, size_t first, size_t last) {
  const Counter& samples = index.timeline().counters[counter];
  const CounterExtremes& extremes = index.extremes(counter);
  return {samples.time[first], samples.value[extremes.lowest.find(samples.value, first, last)],
          samples.value[extremes.highest.find(samples.value, first, last)], samples.value[last - 1]};
}

std::vector<CounterBucket> counter_in(const TimelineIndex& index, size_t counter, const Buckets& buckets) {
  const std::vector<Nanos>& times = index.timeline().counters[counter].time;
  const size_t begin = std::ranges::lower_bound(times, buckets.window.start) - times.begin();
  const size_t end = std::ranges::lower_bound(times, buckets.window.end) - times.begin();
  std::vector<CounterBucket> merged;
  if (begin > 0) merged.push_back(merged_samples(index, counter, begin - 1, begin));
  for (size_t first = begin, last = 0; first < end; first = last) {
    last = end_of_bucket(times, first, end, buckets);
    merged.push_back(merged_samples(index, counter, first, last));
  }
  return merged;
}

}  // namespace opscope
