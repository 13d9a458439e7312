#include "readers/chrome/event_decoder.h"

#include <simdjson.h>

#include <cstring>

#include "base/digits.h"
#include "base/text.h"
#include "io/json.h"
#include "io/json_scan.h"
#include "readers/chrome/dictionary.h"

namespace opscope::chrome {
namespace {

namespace od = simdjson::ondemand;

static_assert(kDecodePadding >= simdjson::SIMDJSON_PADDING);

struct NotValid {};

// Whether the key that starts at `key` is `name`. Padding makes it safe to look that far.
template <size_t kSize>
simdjson_inline bool key_is(const char* key, const char (&name)[kSize]) {
  return std::memcmp(key, name, kSize - 1) == 0 && key[kSize - 1] == '"';
}

std::string checked_json(std::string_view raw) {
  std::string compact;
  const JsonScan scan = scan_json(raw, compact);
  if (scan.status != ScanStatus::kComplete || scan.size != raw.size()) throw NotValid();
  return compact;
}

// The text that a string or number stands for.
std::string token_text(std::string_view token) {
  if (token == "null") return "";
  if (!token.starts_with('"')) {
    const std::string json = checked_json(token);
    const std::optional<int64_t> whole = parse_integer(json);  // Thread 7.0 is thread 7.
    return whole ? std::to_string(*whole) : json;
  }
  if (!contains(token, "\\")) return std::string(token.substr(1, token.size() - 2));
  std::optional<Json> parsed = Json::parse(token);
  if (!parsed) throw NotValid();
  return std::move(parsed->text);
}

simdjson_inline std::string_view unquoted(std::string_view token) {
  return token.size() >= 2 && token.front() == '"' ? token.substr(1, token.size() - 2) : token;
}

// Whether a number that parsed is also one to JSON, which has no "+1", ".5", "1." or "01".
simdjson_inline bool is_plain_token(std::string_view token) {
  return is_digit(token.front()) && is_digit(token.back()) &&
         (token.front() != '0' || token.size() == 1 || token[1] == '.');
}

// Nearly all numbers are plain digits, and times may have a point or quotes. Each of these gives -1 for any other
// token. They read on into the padding, so that digits are taken eight at a time.
simdjson_inline int64_t plain_integer(std::string_view token) {
  uint64_t value = 0;
  const bool is_plain = read_digits({token.data(), kSafeDigits + 8}, value) == token.size() &&
                        token.size() < kSafeDigits && (token.front() != '0' || token.size() == 1);
  return is_plain ? static_cast<int64_t>(value) : -1;
}

simdjson_inline Nanos plain_micros(std::string_view token) {
  constexpr size_t kMostDigits = 16;
  token = unquoted(token);
  uint64_t value = 0, unused = 0;
  const size_t digits = read_digits({token.data(), kMostDigits + 8}, value);
  if (digits == 0 || digits > kMostDigits || (token.front() == '0' && digits > 1)) return -1;
  const char* const fraction = token.data() + digits + 1;
  const size_t places =
      digits == token.size() || token[digits] != '.' ? 0 : read_digits({fraction, kMostDigits}, unused);
  if (token.size() != digits + (places > 0 ? 1 + places : 0)) return -1;
  for (size_t place = 0; place < 3; ++place) value = 10 * value + (place < places ? fraction[place] - '0' : 0);
  value += places > 3 && fraction[3] >= '5' ? 1 : 0;
  return value <= INT64_MAX ? static_cast<Nanos>(value) : -1;
}

// By reference: copying a field that was just written piece by piece stalls the processor.
simdjson_inline od::field& field_of(simdjson::simdjson_result<od::field>& member) {
  if (member.error() != simdjson::SUCCESS) throw NotValid();
  return member.value_unsafe();
}

// The whole text of a value. Objects and arrays are skipped over.
simdjson_inline std::string_view raw_text(od::value& value) {
  const std::string_view token = value.raw_json_token();
  if (token.front() == '{') return trim_end(value.get_object().value().raw_json());
  if (token.front() == '[') return trim_end(value.get_array().value().raw_json());
  // When On-Demand skips a string that a colon follows, it takes that for a key and skips to the end of its object.
  if (*(token.data() + token.size()) == ':') throw NotValid();
  return trim_end(token);
}

}  // namespace

class EventDecoder::Parser {
 public:
  explicit Parser(const Syntax& syntax) : clean_name_(syntax.clean_name) {
    for (const HotArgument& hot : syntax.hot_arguments) hot_by_initial_[initial(hot.key.data())].push_back(hot);
  }

  // Returns whether the dictionary started afresh.
  bool prune() {
    if (!dictionary.overgrown()) return false;
    dictionary.clear();
    return true;
  }

  void decode(std::string_view array, std::vector<Event>& events) {
    od::document document = parser_.iterate(array.data(), array.size(), array.size() + kDecodePadding);
    for (od::value record : document.get_array()) {
      Event& event = events.emplace_back();
      event.offset = record.raw_json_token().data() - array.data();
      decode_record(record.get_object(), event);
    }
    // An array that closes before the text ends is the end of the event array, with more keys after it.
    if (document.current_location().error() == simdjson::SUCCESS) throw NotValid();
  }

  Dictionary dictionary;

 private:
  static size_t initial(const char* key) {
    return (static_cast<uint8_t>(key[0]) * 31 + static_cast<uint8_t>(key[1])) & 255;
  }

  void decode_record(od::object record, Event& event) {
    std::string_view whole_arguments;
    rest_size_ = 0;
    for (auto member : record) {
      od::field& field = field_of(member);
      const char* key = field.key().raw();
      od::value& value = field.value();
      if (key_is(key, "args") && value.raw_json_token().front() == '{') {
        whole_arguments = split_arguments(value, event);
        continue;
      }
      const std::string_view token = raw_text(value);
      if (key_is(key, "ph")) {
        event.phase = token.size() == 3 && token[0] == '"' ? token[1] : first_letter(token);
      } else if (key_is(key, "ts")) {
        event.time = micros(token);
      } else if (key_is(key, "pid")) {
        event.process = string(token);
      } else if (key_is(key, "tid")) {
        event.thread = string(token);
      } else if (key_is(key, "cat")) {
        event.category = string(token);
      } else if (key_is(key, "name")) {
        event.name = name(token);
      } else if (key_is(key, "dur")) {
        event.duration = micros(token);
      } else if (key_is(key, "id") || key_is(key, "id2")) {
        event.id = identifier(token);
      } else if (key_is(key, "bp")) {
        event.binds_to_enclosing = token == "\"e\"" || first_letter(token) == 'e';
      } else {
        check_unused({key - 1, token.data() + token.size()}, token);
      }
    }
    if (whole_arguments.empty()) return;
    // The arguments of counters and metadata are their whole content, whatever they are called.
    if (event.phase == 'C' || event.phase == 'M') {
      event.arguments = json_object(whole_arguments);
    } else if (rest_size_ > 0) {
      rest_[0] = '{';
      rest_[rest_size_] = '}';
      event.arguments = json_object({rest_.data(), rest_size_ + 1});
    }
  }

  // Takes the hot arguments into `event` and copies the others to `rest_`. Returns the text of the whole object.
  std::string_view split_arguments(od::value& arguments, Event& event) {
    const char* const start = arguments.raw_json_token().data();
    const char* end = start + 1;
    rest_size_ = 0;
    for (auto member : arguments.get_object()) {
      od::field& field = field_of(member);
      const char* key = field.key().raw();
      const std::string_view token = raw_text(field.value());
      end = token.data() + token.size();
      if (take_hot(key, token, event)) continue;
      const size_t size = end - (key - 1);
      if (rest_size_ + size + 2 > rest_.size()) rest_.resize(2 * (rest_size_ + size + 2));
      rest_[rest_size_] = ',';
      std::memcpy(&rest_[rest_size_ + 1], key - 1, size);
      rest_size_ += size + 1;
    }
    while (is_space(*end)) ++end;
    return {start, end + 1};
  }

  simdjson_inline bool take_hot(const char* key, std::string_view token, Event& event) {
    for (const HotArgument& hot : hot_by_initial_[initial(key)]) {
      const size_t size = hot.key.size();
      if (key + size >= token.data() || key[size] != '"' || std::memcmp(key, hot.key.data(), size) != 0) continue;
      int64_t value = hot.parse == parse_integer ? plain_integer(token) : -1;
      if (value < 0) {
        const std::optional<int64_t> parsed = hot.parse(unquoted(token));
        if (!parsed) return false;
        check_parsed(token);
        value = *parsed;
      }
      if (hot.slot == kDropped) return true;
      event.hot_values[hot.slot] = value;
      event.hot_present |= 1U << hot.slot;
      return true;
    }
    return false;
  }

  // Whatever is accepted here must be valid to the repairing path too, or results would depend on where pieces end.
  static simdjson_inline void check_parsed(std::string_view token) {
    if (token.front() == '"' ? contains(token, "\\") : !is_plain_token(token)) checked_json(token);
  }

  void check_unused(std::string_view member, std::string_view token) {
    if (contains(member, "\\")) {
      checked_json(std::string("{").append(member).append("}"));
    } else if (token.front() != '"') {
      checked_json(token);
    }
  }

  static simdjson_inline Nanos micros(std::string_view token) {
    if (const Nanos plain = plain_micros(token); plain >= 0) return plain;
    const std::optional<Nanos> time = parse_micros(unquoted(token));
    time ? check_parsed(token) : static_cast<void>(checked_json(token));
    return time.value_or(kUnknown);
  }

  static uint64_t identifier(std::string_view token) {
    if (const int64_t plain = plain_integer(token); plain >= 0) return plain;
    const std::optional<int64_t> number = parse_integer(unquoted(token));
    if (!number) return std::hash<std::string>()(token_text(token));
    check_parsed(token);
    return *number;
  }

  static char first_letter(std::string_view token) { return token_text(token).c_str()[0]; }

  simdjson_inline StringId string(std::string_view token) {
    return dictionary.id_of(token, [&] { return token_text(token); });
  }

  StringId name(std::string_view token) {
    if (clean_name_ == nullptr || token.front() != '"') return string(token);
    const std::string_view clean = clean_name_(unquoted(token));
    if (clean.size() + 2 == token.size()) return string(token);
    cleaned_.assign(1, '"').append(clean).push_back('"');
    return string(cleaned_);
  }

  StringId json_object(std::string_view raw) {
    return dictionary.id_of(raw, [&] { return checked_json(raw); });
  }

  od::parser parser_;
  std::string_view (*clean_name_)(std::string_view);
  std::array<std::vector<HotArgument>, 256> hot_by_initial_;
  std::string rest_;
  size_t rest_size_ = 0;
  std::string cleaned_;
};

EventDecoder::EventDecoder(const Syntax& syntax) : parser_(std::make_unique<Parser>(syntax)) {}
EventDecoder::~EventDecoder() = default;

std::string_view EventDecoder::text(StringId own) const { return parser_->dictionary.text(own); }

bool EventDecoder::decode(std::string_view array, std::vector<Event>& events) {
  if (parser_->prune()) {
    shared_ids_.clear();
    ids_are_new_ = true;
  }
  events.clear();
  try {
    parser_->decode(array, events);
  } catch (const simdjson::simdjson_error&) {
    return false;
  } catch (const NotValid&) {
    return false;
  }
  shared_ids_.resize(parser_->dictionary.size(), StringId::kEmpty);
  return true;
}

}  // namespace opscope::chrome
