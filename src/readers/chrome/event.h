#pragma once

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "base/nanos.h"
#include "base/numbers.h"
#include "base/string_pool.h"

namespace opscope::chrome {

inline constexpr size_t kHotSlots = 8;
inline constexpr size_t kDropped = kHotSlots;

// An argument that differs from event to event. It is taken out of the arguments, so that what is left repeats.
struct HotArgument {
  std::string_view key;
  size_t slot = kDropped;  // Its place in Event::hot. Several spellings may share one.
  // Gets the value without quotes. A value that it refuses stays among the arguments.
  std::optional<int64_t> (*parse)(std::string_view) = parse_integer;
};

// Where arguments never repeat, decoding them is most of a dialect's work. Each parsing thread then has one of these.
class ArgumentDecoder {
 public:
  virtual ~ArgumentDecoder() = default;
  // On that thread. `place` counts from 0 in each piece of the trace.
  virtual void decode(size_t place, std::string_view json) = 0;
  // On the dialect's, just before it gets the event whose arguments those are.
  virtual void hand_over(size_t place, StringId json) = 0;
};

// What a dialect tells the parser. These functions run on many threads at once.
struct Syntax {
  std::span<const HotArgument> hot_arguments;
  // Optional. Cuts off an end of a name that differs from event to event. It gets the name as escaped in the file.
  std::string_view (*clean_name)(std::string_view) = nullptr;
  std::function<std::unique_ptr<ArgumentDecoder>()> make_argument_decoder;  // Optional.
};

// One record of the event array. Absent text is empty and absent numbers are kUnknown.
struct Event {
  Nanos time = kUnknown;
  Nanos duration = kUnknown;
  uint64_t id = 0;     // Of a flow or an async range: the number, or a hash where it is none.
  int64_t offset = 0;  // Of the record in the text.
  StringId name{};
  StringId category{};
  StringId process{};  // As text, whether the file has a number or a string.
  StringId thread{};
  StringId arguments{};  // A compact JSON object without the hot arguments, or empty.
  uint16_t form = 0;     // Unless 0, a decoder's events of one form differ only in times and numbers.
  char phase = 0;
  bool binds_to_enclosing = false;
  uint8_t hot_present = 0;
  std::array<int64_t, kHotSlots> hot_values{};

  std::optional<int64_t> hot(size_t slot) const {
    return (hot_present >> slot & 1) != 0 ? std::optional(hot_values[slot]) : std::nullopt;
  }
};

}  // namespace opscope::chrome
