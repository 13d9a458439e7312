#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "base/parallel.h"

namespace opscope {

// Calls `move(row, place)` with each of `count` rows and its place in a stable order by `bucket_of(row)`, which is
// below `buckets`. Each part of the rows counts and places its own, on any core.
template <typename BucketOf, typename Move>
void counting_sort(size_t count, size_t buckets, BucketOf bucket_of, Move move) {
  // Each part has a counter for every bucket, so very many buckets get few parts.
  const size_t parts = std::clamp<size_t>(count / (buckets + (1 << 16)), 1, 64);
  std::vector<std::vector<uint32_t>> places(parts, std::vector<uint32_t>(buckets));
  const auto for_each_row = [&](auto take) {
    parallel_for(parts, [&](size_t part) {
      uint32_t* const own = places[part].data();
      const size_t last = count * (part + 1) / parts;
      for (size_t row = count * part / parts; row < last; ++row) take(row, own[bucket_of(row)]);
    });
  };
  for_each_row([](size_t /*row*/, uint32_t& rows) { ++rows; });
  uint32_t next = 0;
  for (size_t bucket = 0; bucket < buckets; ++bucket) {
    for (std::vector<uint32_t>& own : places) next += std::exchange(own[bucket], next);
  }
  for_each_row([&](size_t row, uint32_t& place) { move(row, place++); });
}

}  // namespace opscope
