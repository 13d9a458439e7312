#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

namespace opscope {

using Token = uint32_t;
using Matches = std::vector<std::pair<size_t, size_t>>;

// Positions of a long common subsequence, rising on both sides. Where the two part ways, Myers's search finds the
// fewest tokens to skip until they agree again. It looks a bounded way ahead, so time is linear.
Matches match_sequences(std::span<const Token> a, std::span<const Token> b);

}  // namespace opscope
