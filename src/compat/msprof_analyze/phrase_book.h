#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace opscope {

// In `english`, "{}" stands for a name, which is kept, and "{+}" for a figure or another phrase, which is translated
// in turn. In `translation`, "{0}" is the first of those, and so on.
struct Phrase {
  std::string_view english;
  std::string_view translation;
};

// By the first phrase that fits all of the text; null if none does.
std::optional<std::string> translated(std::string_view text, std::span<const Phrase> phrases);

}  // namespace opscope
