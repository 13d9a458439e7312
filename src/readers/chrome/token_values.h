#pragma once

#include <string>

#include "base/text.h"
#include "io/json.h"
#include "io/json_scan.h"
#include "readers/chrome/event.h"
#include "readers/chrome/plain_values.h"

// What the values of a record mean, given their text. Parsing a record and comparing it both end here, so they agree.

namespace opscope::chrome {

// Thrown for text that is not JSON.
struct NotValid {};

inline std::string checked_json(std::string_view raw) {
  std::string compact;
  const JsonScan scan = scan_json(raw, compact);
  if (scan.status != ScanStatus::kComplete || scan.size != raw.size()) throw NotValid();
  return compact;
}

// The text that a string or number stands for.
inline std::string token_text(std::string_view token) {
  if (token == "null") return "";
  if (!token.starts_with('"')) {
    const std::string json = checked_json(token);
    const std::optional<int64_t> number = parse_integer(json);  // Thread 7.0 is thread 7.
    return number ? std::to_string(*number) : json;
  }
  if (!contains(token, "\\")) return std::string(token.substr(1, token.size() - 2));
  std::optional<Json> parsed = Json::parse(token);
  if (!parsed) throw NotValid();
  return std::move(parsed->text);
}

[[gnu::always_inline]] inline std::string_view unquoted(std::string_view token) {
  return token.size() >= 2 && token.front() == '"' ? token.substr(1, token.size() - 2) : token;
}

// What `take` makes of the token, or -1 if it leaves some.
template <int64_t (*take)(const char*&)>
[[gnu::always_inline]] inline int64_t whole(std::string_view token) {
  const char* at = token.data();
  const int64_t value = take(at);
  return at == token.data() + token.size() ? value : -1;
}

// False for some numbers too, but for all that JSON lacks, such as "+1", ".5", "1." and "01".
[[gnu::always_inline]] inline bool is_plain_number(std::string_view token) {
  return whole<take_plain_micros>(token) >= 0 || whole<take_plain_integer>(token) >= 0;
}

// Whatever is accepted here must be valid to the repairing path too, or results would depend on where pieces end.
[[gnu::always_inline]] inline void check_parsed(std::string_view token) {
  if (token.front() == '"' ? contains(token, "\\") : !is_plain_number(token)) checked_json(token);
}

inline void check_unused(std::string_view member, std::string_view token) {
  if (contains(member, "\\")) {
    checked_json(std::string("{").append(member).append("}"));
  } else if (token.front() != '"' && !is_plain_number(token)) {
    checked_json(token);
  }
}

[[gnu::always_inline]] inline Nanos micros(std::string_view token) {
  if (const Nanos plain = whole<take_plain_micros>(token); plain >= 0) return plain;
  const std::optional<Nanos> time = parse_micros(unquoted(token));
  time ? check_parsed(token) : static_cast<void>(checked_json(token));
  return time.value_or(kUnknown);
}

inline uint64_t identifier(std::string_view token) {
  if (const int64_t plain = whole<take_plain_integer>(token); plain >= 0) return plain;
  const std::optional<int64_t> number = parse_integer(unquoted(token));
  if (!number) return std::hash<std::string>()(token_text(token));
  check_parsed(token);
  return *number;
}

inline char first_letter(std::string_view token) { return token_text(token).c_str()[0]; }

[[gnu::always_inline]] inline void set_hot(const HotArgument& hot, int64_t value, Event& event) {
  if (hot.slot == kDropped) return;
  event.hot_values[hot.slot] = value;
  event.hot_present |= 1U << hot.slot;
}

[[gnu::always_inline]] inline bool take_hot(const HotArgument& hot, std::string_view token, Event& event) {
  int64_t value = hot.parse == parse_integer ? whole<take_plain_integer>(token) : -1;
  if (value < 0) {
    const std::optional<int64_t> parsed = hot.parse(unquoted(token));
    if (!parsed) return false;
    check_parsed(token);
    value = *parsed;
  }
  set_hot(hot, value, event);
  return true;
}

}  // namespace opscope::chrome
