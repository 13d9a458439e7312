#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/nanos.h"

namespace opscope {

// Each takes the whole text or gives nothing: other characters, or a value that does not fit, are no number.

std::optional<int64_t> parse_integer(std::string_view text);

// The decimal `text` times 10^`scale`, exactly, rounded half away from zero. Takes a sign, a fraction and an exponent.
std::optional<int64_t> parse_scaled(std::string_view text, int scale);

inline std::optional<Nanos> parse_micros(std::string_view text) { return parse_scaled(text, 3); }

// Also takes inf and nan.
std::optional<double> parse_double(std::string_view text);

}  // namespace opscope
