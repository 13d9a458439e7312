#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace opscope {

// A JSON value as a tree, for headers, arguments and other small texts. Numbers keep their digits, so nothing passes
// through a double. Asking for what is not there gives null, never an error.
struct Json {
  enum class Type : uint8_t { kNull, kBoolean, kNumber, kString, kArray, kObject };

  Type type = Type::kNull;
  std::string key;          // Set on the members of an object.
  std::string text;         // A string's content, or a number or boolean as written.
  std::vector<Json> items;  // Elements or members, in order.

  // Nothing unless the text is one valid value.
  static std::optional<Json> parse(std::string_view json);

  const Json& operator[](std::string_view member) const;
  bool is_null() const { return type == Type::kNull; }
  // Both also take a number given as a string.
  std::optional<int64_t> integer() const;
  std::optional<double> number() const;
  // As compact JSON.
  std::string dump() const;
};

}  // namespace opscope
