#include "base/sequence_match.h"

#include <algorithm>

namespace opscope {
namespace {

constexpr ptrdiff_t kMostSkips = 256;
constexpr ptrdiff_t kConvincingRun = 16;

// The furthest that a path with `skips` skips gets in `a` on the diagonal x - y.
struct Reach {
  ptrdiff_t from = -1;  // Where its last run of matches starts; negative if there is no such path.
  ptrdiff_t to = -1;
  bool skipped_b = false;
};

class ShortestEdit {
 public:
  // The matches on the best way from the start of both, up to where they agree again.
  Matches find(std::span<const Token> a, std::span<const Token> b) {
    reaches_.clear();
    ptrdiff_t best_skips = 0, best_diagonal = 0, most_matched = 0;
    for (ptrdiff_t skips = 0; skips <= std::min(kMostSkips, std::ssize(a) + std::ssize(b)); ++skips) {
      bool convinced = false;
      for (ptrdiff_t diagonal = -skips; diagonal <= skips; diagonal += 2) {
        const Reach reach = reaches_.emplace_back(extend(a, b, skips, diagonal));
        if (reach.from < 0) continue;
        const ptrdiff_t matched = (2 * reach.to - diagonal - skips) / 2;
        convinced |= reach.to - reach.from >= kConvincingRun;
        if (matched <= most_matched) continue;
        most_matched = matched;
        best_skips = skips;
        best_diagonal = diagonal;
      }
      if (convinced || most_matched == std::min(std::ssize(a), std::ssize(b))) break;
    }
    return way_to(best_skips, best_diagonal);
  }

 private:
  const Reach& at(ptrdiff_t skips, ptrdiff_t diagonal) const {
    return reaches_[skips * (skips + 1) / 2 + (diagonal + skips) / 2];
  }

  Reach extend(std::span<const Token> a, std::span<const Token> b, ptrdiff_t skips, ptrdiff_t diagonal) const {
    Reach reach{.from = skips == 0 ? 0 : -1};
    if (diagonal > -skips) {
      const ptrdiff_t x = at(skips - 1, diagonal - 1).to;
      if (x >= 0 && x < std::ssize(a)) reach.from = x + 1;
    }
    if (diagonal < skips) {
      const ptrdiff_t x = at(skips - 1, diagonal + 1).to;
      if (x > reach.from && x - diagonal <= std::ssize(b)) reach = {.from = x, .skipped_b = true};
    }
    if (reach.from < 0) return reach;
    const auto differ = std::ranges::mismatch(a.subspan(reach.from), b.subspan(reach.from - diagonal));
    reach.to = differ.in1 - a.begin();
    return reach;
  }

  Matches way_to(ptrdiff_t skips, ptrdiff_t diagonal) const {
    Matches way;
    for (; skips >= 0; --skips) {
      const Reach& reach = at(skips, diagonal);
      for (ptrdiff_t x = reach.to - 1; x >= reach.from; --x) way.emplace_back(x, x - diagonal);
      diagonal += reach.skipped_b ? 1 : -1;
    }
    std::ranges::reverse(way);
    return way;
  }

  std::vector<Reach> reaches_;
};

// After a stretch too long to search: the nearer of the places where one side's next token turns up on the other.
std::pair<size_t, size_t> long_jump(std::span<const Token> a, std::span<const Token> b) {
  constexpr size_t kFarthest = 1 << 16;
  for (size_t ahead = 1; ahead < std::min(kFarthest, std::max(a.size(), b.size())); ++ahead) {
    if (ahead < a.size() && a[ahead] == b.front()) return {ahead, 0};
    if (ahead < b.size() && b[ahead] == a.front()) return {0, ahead};
  }
  return {kMostSkips / 2, kMostSkips / 2};
}

}  // namespace

Matches match_sequences(std::span<const Token> a, std::span<const Token> b) {
  Matches matches;
  ShortestEdit detour;
  for (size_t x = 0, y = 0; x < a.size() && y < b.size();) {
    if (a[x] == b[y]) {
      matches.emplace_back(x++, y++);
      continue;
    }
    const Matches way = detour.find(a.subspan(x), b.subspan(y));
    for (const auto& [in_a, in_b] : way) matches.emplace_back(x + in_a, y + in_b);
    const auto [past_a, past_b] =
        way.empty() ? long_jump(a.subspan(x), b.subspan(y)) : std::pair(way.back().first + 1, way.back().second + 1);
    x += past_a;
    y += past_b;
  }
  return matches;
}

}  // namespace opscope
