#pragma once

#include <string_view>

namespace opscope {

struct NumberFormat {
  std::string_view name;
  double largest = 0;
  double overflows_at = 0;  // Anything smaller still rounds to `largest`.
  double smallest_normal = 0;
  double epsilon = 0;
  // The relative difference that rounding to this format may add at one operator: as projections estimate it, and in
  // a tensor's range and mean, which single values decide. That of fp32 allows for TF32.
  double tolerance = 0;
  double range_tolerance = 0;

  bool is_narrow() const { return epsilon > 1e-6; }
  bool has_short_range() const { return largest < 1e6; }
};

// A type that is not known is taken for fp32.
const NumberFormat& number_format(std::string_view dtype);

}  // namespace opscope
