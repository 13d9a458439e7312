#include "readers/common/event_arguments.h"

#include <charconv>
#include <cmath>

#include "base/numbers.h"

namespace opscope {
namespace {

// The profiler writes "inf" or a negative number where it could not work a figure out.
std::optional<double> measured(const Json& figure) {
  const std::optional<double> number = figure.number();
  return number && std::isfinite(*number) && *number >= 0 ? number : std::nullopt;
}

}  // namespace

std::optional<int64_t> parse_address(std::string_view text) {
  uint64_t address = 0;
  const std::from_chars_result result = std::from_chars(text.data(), text.data() + text.size(), address);
  return result.ec == std::errc() && result.ptr == text.data() + text.size() ? std::optional<int64_t>(address)
                                                                             : parse_integer(text);
}

KernelDetails kernel_details(const Json& all, std::string_view occupancy_key, StringPool& strings) {
  const auto sizes = [&](const Json& list) { return strings.intern(list.items.empty() ? "" : list.dump()); };
  KernelDetails kernel{.grid = sizes(all["grid"]),
                       .block = sizes(all["block"]),
                       .registers = all["registers per thread"].integer(),
                       .shared_memory_bytes = all["shared memory"].integer(),
                       .blocks_per_sm = measured(all["blocks per SM"]),
                       .occupancy = measured(all[occupancy_key])};
  // Half a warp on each SM already rounds to 1%, so a 0 there says that the profiler's calculator gave up.
  if (kernel.occupancy == 0.0 && kernel.blocks_per_sm >= 0.5) kernel.occupancy.reset();
  return kernel;
}

}  // namespace opscope
