#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace opscope {

// Appends `text` as a quoted JSON string of valid UTF-8.
void append_json_string(std::string& out, std::string_view text);

// Appends compact JSON to a string and places the commas.
class JsonWriter {
 public:
  explicit JsonWriter(std::string& out) : out_(out) {}

  JsonWriter& begin_object() { return open('{'); }
  JsonWriter& end_object() { return close('}'); }
  JsonWriter& begin_array() { return open('['); }
  JsonWriter& end_array() { return close(']'); }
  JsonWriter& key(std::string_view name);

  JsonWriter& text(std::string_view value);
  JsonWriter& integer(int64_t value);
  // Non-finite values become the strings "inf", "-inf" and "nan".
  JsonWriter& number(double value);
  JsonWriter& boolean(bool value) { return raw(value ? "true" : "false"); }
  JsonWriter& null() { return raw("null"); }
  // `json` is one complete value.
  JsonWriter& raw(std::string_view json);
  // Starts the next value on a line of its own.
  JsonWriter& new_line();

 private:
  JsonWriter& open(char bracket);
  JsonWriter& close(char bracket);
  void separate();

  std::string& out_;
  bool needs_comma_ = false;
};

}  // namespace opscope
