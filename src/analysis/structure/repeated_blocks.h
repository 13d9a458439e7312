#pragma once

#include <span>
#include <vector>

#include "base/string_pool.h"
#include "catalog/span_class.h"

namespace opscope {

// A kernel, or an operator, in the order in which it ran.
struct SequenceItem {
  StringId name{};
  const SpanClass* meaning = nullptr;
};

// The items from `first` up to, but without, `last`.
struct ItemRange {
  size_t first = 0;
  size_t last = 0;
};

// The layers of each pass through a model that the items hold. All passes have as many. Empty where nothing repeats.
std::vector<std::vector<ItemRange>> repeated_blocks(std::span<const SequenceItem> items);

}  // namespace opscope
