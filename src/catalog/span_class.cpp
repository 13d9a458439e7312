#include "catalog/span_class.h"

#include <array>

namespace opscope {

std::string_view family_name(Family family) {
  static constexpr std::array<std::string_view, 14> kNames = {
      "matmul",    "moe",       "attention",     "convolution", "norm",  "elementwise", "reduction",
      "embedding", "optimizer", "communication", "copy",        "graph", "wait",        "other"};
  return kNames.at(static_cast<size_t>(family));
}

}  // namespace opscope
