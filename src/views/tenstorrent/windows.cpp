#include "views/tenstorrent/windows.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/numbers.h"
#include "base/text.h"

namespace opscope {

std::vector<SignpostWindow> signpost_windows(const std::vector<const OperatorCall*>& ordered) {
  std::vector<SignpostWindow> windows(1);
  for (const OperatorCall* one : ordered) {
    if (one->place == CallPlace::kSignpost) {
      windows.back().closed_by = one;
      windows.push_back({one});
    } else {
      windows.back().dispatches.push_back(one);
    }
  }
  return windows;
}

std::optional<std::vector<const OperatorCall*>> between_signposts(const Profile& profile,
                                                                  const std::vector<const OperatorCall*>& ordered,
                                                                  std::string_view start, std::string_view end) {
  const auto find_from = [&](auto from, std::string_view name) {
    return std::find_if(from, ordered.end(), [&](const OperatorCall* one) {
      return one->place == CallPlace::kSignpost && profile.strings[one->op] == name;
    });
  };
  const auto opening = find_from(ordered.begin(), start);
  const auto first = opening == ordered.end() ? ordered.begin() : opening + 1;
  const auto last = find_from(start == end ? first : ordered.begin(), end);
  if (opening == ordered.end() && last == ordered.end()) return std::nullopt;
  return std::vector(first, std::max(first, last));
}

std::pair<int64_t, int64_t> parse_id_range(std::string_view text) {
  if (text.empty()) return {0, INT64_MAX};
  const std::vector<std::string_view> ends = split(text, '-');
  const auto end_or = [&](size_t index, int64_t open) {
    return ends[index].empty() ? open : parse_integer(ends[index]);
  };
  if (ends.size() != 2 || !end_or(0, 0) || !end_or(1, 0))
    throw Error(fmt::format("--id-range takes 100-200, 100- or -200, not '{}'", text));
  return {*end_or(0, 0), *end_or(1, INT64_MAX)};
}

}  // namespace opscope
