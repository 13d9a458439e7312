#include "views/numerics/number_format.h"

#include <algorithm>
#include <array>
#include <cfloat>
#include <limits>

namespace opscope {

const NumberFormat& number_format(std::string_view dtype) {
  static constexpr std::array<NumberFormat, 8> kFormats = {{
      {"fp32", FLT_MAX, 0x1.ffffffp127, FLT_MIN, FLT_EPSILON, 0.005, 0.005},
      {"fp16", 65504, 65520, 0x1p-14, 0x1p-10, 0.02, 0.1},
      {"bf16", 0x1.fep127, 0x1.ffp127, FLT_MIN, 0x1p-7, 0.08, 0.25},
      {"fp64", DBL_MAX, std::numeric_limits<double>::infinity(), DBL_MIN, DBL_EPSILON, 0.005, 0.005},
      {"fp8_e4m3", 448, 464, 0x1p-6, 0x1p-3, 0.5, 0.5},
      {"fp8_e5m2", 57344, 61440, 0x1p-14, 0x1p-2, 0.5, 0.5},
      {"fp8_e4m3fnuz", 240, 248, 0x1p-7, 0x1p-3, 0.5, 0.5},
      {"fp8_e5m2fnuz", 57344, 61440, 0x1p-15, 0x1p-2, 0.5, 0.5},
  }};
  const auto* found = std::ranges::find(kFormats, dtype, &NumberFormat::name);
  return found == kFormats.end() ? kFormats.front() : *found;
}

}  // namespace opscope
