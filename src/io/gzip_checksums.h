#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <string_view>

namespace opscope {

// Checks the members of a gzip stream against their trailers, from stretches that are summed in any order.
class GzipChecksums {
 public:
  static constexpr size_t kTrailerBytes = 8;

  // Returns the job that sums the next stretch of text. It may run on any thread.
  std::function<void()> add(std::string_view text);
  void end_member(std::string_view trailer);
  // Of the members that have ended. All jobs must be done.
  bool all_match() const;

 private:
  struct Stretch {
    size_t size = 0;
    uint32_t crc = 0;
    std::optional<uint64_t> trailer;  // Of the member that ends here.
  };
  std::deque<Stretch> stretches_;
};

}  // namespace opscope
