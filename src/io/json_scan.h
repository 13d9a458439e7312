#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// Checking and mending JSON text. simdjson does the parsing; this finds where one value ends in text that simdjson
// refuses as a whole, and rewrites what profilers get wrong so that it no longer does.

namespace opscope {

inline constexpr int kDeepestJson = 200;

// What had to be mended, as bits.
enum JsonRepair : unsigned {
  kBareQuote = 1,
  kBareBackslash = 2,
  kControlCharacter = 4,
  kBadEncoding = 8,
  kMissingValue = 16,  // Or a bare word such as inf or N/A. It becomes null.
  kDecimalComma = 32,
  kBadPunctuation = 64,
};

enum class ScanStatus : uint8_t {
  kComplete,
  kIncomplete,  // The text ends before the value does, or before it can be told where the value ends.
  kInvalid,
};

struct JsonScan {
  ScanStatus status = ScanStatus::kInvalid;
  size_t size = 0;  // Bytes of the text that the value takes.
  unsigned repairs = 0;
};

// If `text` starts with a valid value, appends it to `out` without white space. Otherwise leaves `out` as it was.
JsonScan scan_json(std::string_view text, std::string& out);

// The same, but a value that is not valid is mended where that is possible. Unless `text_is_whole`, the result is
// kIncomplete whenever more text could change it.
JsonScan repair_json(std::string_view text, bool text_is_whole, std::string& out);

// An object of every `"key": value` in `text` that can be read, for the damaged or cut-off top level of a file.
// It stops where another object starts after the one that the text is in, and sets `used` to that position or the end.
std::string salvage_members(std::string_view text, unsigned& repairs, size_t* used = nullptr);

}  // namespace opscope
