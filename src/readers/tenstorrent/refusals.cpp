#include "readers/tenstorrent/refusals.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/numbers.h"
#include "base/text.h"

namespace opscope::ttnn {
namespace {

int64_t figure_after(std::string_view message, std::string_view words) {
  constexpr std::string_view kDigits = "0123456789";
  const size_t at = message.find(words);
  if (at == message.npos) return kUnknown;
  message.remove_prefix(at + words.size());
  if (message.starts_with("only ")) message.remove_prefix(5);
  const std::optional<int64_t> figure = parse_integer(message.substr(0, message.find_first_not_of(kDigits)));
  return figure && *figure < kLongestDuration ? *figure : kUnknown;
}

// Older messages give only the request, so the rest comes from the buffers that lay in the region.
void take_state_from_map(const MemoryMap& map, uint32_t region, Moment moment, Refusal& refusal) {
  const std::optional<Interval> addresses = map.regions[region].addresses;
  if (!addresses || addresses->length() <= 0) return;
  std::vector<Interval> taken;
  for (const MemoryBlock& block : map.blocks) {
    if (block.region == region && block.role <= BlockRole::kIntermediate && block.address >= 0 &&
        block.is_alive_at(moment))
      taken.push_back({block.address, block.address + block.bytes});
  }
  const IntervalSet free = IntervalSet({*addresses}).without(IntervalSet(std::move(taken)));
  refusal.reserved = addresses->length();
  refusal.allocated = refusal.reserved - free.length();
  refusal.largest_free = 0;
  for (const Interval piece : free.intervals()) refusal.largest_free = std::max(refusal.largest_free, piece.length());
}

}  // namespace

std::optional<RefusalInRegion> refusal_of(const MemoryMap& map, const MappedOperation& operation,
                                          const StringPool& strings) {
  if (!operation.error) return std::nullopt;
  const std::string message = lower(strings[operation.error->message]);
  const bool is_scratch = contains(message, "circular buffers") &&
                          (contains(message, "beyond max l1 size") || contains(message, "clash with l1 buffers"));
  if (!is_scratch && !contains(message, "out of memory")) return std::nullopt;
  auto region = std::ranges::find_if(map.regions, [&](const MemoryRegion& one) {
    return contains(message, fmt::format(" b {} buffer", lower(strings[one.name])));
  });
  if (region == map.regions.end() && is_scratch) {
    region = std::ranges::find_if(map.regions,
                                  [](const MemoryRegion& one) { return one.on_cores && one.part_of == kNoIndex; });
  }
  if (region == map.regions.end()) return std::nullopt;

  RefusalInRegion found{.region = static_cast<uint32_t>(region - map.regions.begin()),
                        .refusal = {.owner_name = operation.name, .stack = operation.stack}};
  Refusal& refusal = found.refusal;
  if (is_scratch) {
    refusal.bytes = figure_after(message, "grow to ");
    if (const int64_t size = figure_after(message, "max l1 size of "); size != kUnknown) found.capacity = size;
    return found;
  }
  refusal.bytes = figure_after(message, "needs to store ");
  refusal.device_free = 0;
  const int64_t allocated = figure_after(message, "(allocated: "), free = figure_after(message, ", free: ");
  if (allocated != kUnknown && free != kUnknown) {
    refusal.allocated = allocated;
    refusal.reserved = allocated + free;
    refusal.largest_free = figure_after(message, "largest free block: ");
  } else {
    take_state_from_map(map, found.region, operation.end, refusal);
  }
  if (const int64_t size = figure_after(message, "bank size is "); size != kUnknown) found.capacity = size;
  return found;
}

}  // namespace opscope::ttnn
