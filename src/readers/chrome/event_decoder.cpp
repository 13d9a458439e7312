#include "readers/chrome/event_decoder.h"

#include <simdjson.h>

#include <cstring>

#include "base/text.h"
#include "readers/chrome/dictionary.h"
#include "readers/chrome/known_records.h"
#include "readers/chrome/piece_cutter.h"
#include "readers/chrome/token_values.h"

namespace opscope::chrome {
namespace {

namespace od = simdjson::ondemand;

static_assert(kDecodePadding >= simdjson::SIMDJSON_PADDING);

// Whether the key that starts at `key` is `name`. Padding makes it safe to look that far.
template <size_t kSize>
simdjson_inline bool key_is(const char* key, const char (&name)[kSize]) {
  return std::memcmp(key, name, kSize - 1) == 0 && key[kSize - 1] == '"';
}

simdjson_inline const char* after_space(const char* at) {
  while (is_space(*at)) ++at;
  return at;
}

// Whether `work` found no fault in its JSON.
template <typename Work>
bool is_valid(Work work) {
  try {
    work();
    return true;
  } catch (const simdjson::simdjson_error&) {
    return false;
  } catch (const NotValid&) {
    return false;
  }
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
    if (!dictionary.overgrown() && !known_.is_full()) return false;
    dictionary.clear();
    known_ = {};
    return true;
  }

  bool decode(std::string_view array, std::vector<Event>& events) {
    ++arrays_;
    events.clear();
    if (!known_.empty() && is_valid([&] { read_known(array, events); })) return true;
    events.clear();
    return is_valid([&] { parse(array, events); });
  }

  Dictionary dictionary;

 private:
  static size_t initial(const char* key) {
    return (static_cast<uint8_t>(key[0]) * 31 + static_cast<uint8_t>(key[1])) & 255;
  }

  // Records that are not known are set aside, each up to what looks like the next, and parsed together. That also
  // shows whether those guesses were right.
  void read_known(std::string_view array, std::vector<Event>& events) {
    const char* const end = &array.back();
    unknown_text_ = "[";
    unknown_.clear();
    for (const char* at = after_space(&array[1]);; at = after_space(at + 1)) {
      Event& event = events.emplace_back(blank_);
      event.offset = at - array.data();
      const auto take = [&](Varying member, const char*& value) __attribute__((always_inline)) {
        return take_value(member, value, end, event);
      };
      if (const char* const record_end = known_.read(at, end, event, take)) {
        at = after_space(record_end);
      } else {
        const std::string_view record = first_record({at, end});
        unknown_.emplace_back(events.size() - 1, unknown_text_.size());
        unknown_text_.append(record).push_back(',');
        at += record.size();
      }
      if (at == end) break;
      if (*at != ',') throw NotValid();
    }
    if (unknown_.empty()) return;
    unknown_text_.back() = ']';
    const size_t size = unknown_text_.size();
    unknown_text_.append(kDecodePadding, '\0');
    parsed_.clear();
    parse({unknown_text_.data(), size}, parsed_);
    if (!std::ranges::equal(parsed_, unknown_, {}, &Event::offset, &Unknown::second)) throw NotValid();
    for (size_t index = 0; index < parsed_.size(); ++index) {
      Event& event = events[unknown_[index].first];
      parsed_[index].offset = event.offset;
      event = parsed_[index];
    }
  }

  simdjson_inline bool take_value(Varying member, const char*& at, const char* end, Event& event) {
    if (member.kind == Varying::kTime || member.kind == Varying::kDuration)
      return ((member.kind == Varying::kTime ? event.time : event.duration) = take_plain_micros(at)) >= 0;
    if (member.kind == Varying::kId || (member.kind == Varying::kHot && member.hot->parse == parse_integer)) {
      if (const int64_t value = take_plain_integer(at); value >= 0) {
        member.kind == Varying::kId ? void(event.id = value) : set_hot(*member.hot, value, event);
        return true;
      }
    }
    return set_value(member, take_plain_token(at, end), event);
  }

  bool set_value(Varying member, std::string_view token, Event& event) {
    if (token.empty()) return false;
    if (member.kind == Varying::kId) event.id = identifier(token);
    if (member.kind == Varying::kName) event.name = name(token);
    if (member.kind == Varying::kUnused) check_unused(token, token);
    return member.kind != Varying::kHot || take_hot(*member.hot, token, event);
  }

  void parse(std::string_view array, std::vector<Event>& events) {
    od::document document = parser_.iterate(array.data(), array.size(), array.size() + kDecodePadding);
    for (od::value record : document.get_array()) {
      Event& event = events.emplace_back();
      const char* const start = record.raw_json_token().data();
      event.offset = start - array.data();
      const size_t strings = dictionary.size();
      values_.clear();
      // Learning does not pay for a small file, nor for a record that may never come again.
      is_worth_learning_ = arrays_ > 1;
      const char* const last_value_end = parse_record(record.get_object(), event);
      if (is_worth_learning_ && !values_.empty() && dictionary.size() == strings)
        known_.learn({start, after_space(last_value_end) + 1}, values_, event);
    }
    // An array that closes before the text ends is the end of the event array, with more keys after it.
    if (document.current_location().error() == simdjson::SUCCESS) throw NotValid();
  }

  simdjson_inline std::string_view varying(std::string_view token, Varying::Kind kind,
                                           const HotArgument* hot = nullptr) {
    values_.push_back({{kind, hot}, token});
    is_worth_learning_ &= token.front() != '{' && token.front() != '[';
    return token;
  }

  // Returns the end of its last value.
  const char* parse_record(od::object record, Event& event) {
    std::string_view whole_arguments, token;
    rest_size_ = 0;
    for (auto member : record) {
      od::field& field = field_of(member);
      const char* key = field.key().raw();
      od::value& value = field.value();
      if (key_is(key, "args") && value.raw_json_token().front() == '{') {
        token = whole_arguments = split_arguments(value, event);
        continue;
      }
      token = raw_text(value);
      if (key_is(key, "ph")) {
        event.phase = token.size() == 3 && token[0] == '"' ? token[1] : first_letter(token);
      } else if (key_is(key, "ts")) {
        event.time = micros(varying(token, Varying::kTime));
      } else if (key_is(key, "pid")) {
        event.process = string(token);
      } else if (key_is(key, "tid")) {
        event.thread = string(token);
      } else if (key_is(key, "cat")) {
        event.category = string(token);
      } else if (key_is(key, "name")) {
        event.name = name(clean_name_ != nullptr ? varying(token, Varying::kName) : token);
      } else if (key_is(key, "dur")) {
        event.duration = micros(varying(token, Varying::kDuration));
      } else if (key_is(key, "id") || key_is(key, "id2")) {
        event.id = identifier(varying(token, Varying::kId));
      } else if (key_is(key, "bp")) {
        event.binds_to_enclosing = token == "\"e\"" || first_letter(token) == 'e';
      } else {
        check_unused({key - 1, token.data() + token.size()}, varying(token, Varying::kUnused));
      }
    }
    // The arguments of counters and metadata are their whole content, whatever they are called.
    if (!whole_arguments.empty() && (event.phase == 'C' || event.phase == 'M')) {
      event.arguments = json_object(whole_arguments);
      is_worth_learning_ &=
          std::ranges::none_of(values_, [](const VaryingValue& one) { return one.member.hot != nullptr; });
    } else if (rest_size_ > 0) {
      rest_[0] = '{';
      rest_[rest_size_] = '}';
      event.arguments = json_object({rest_.data(), rest_size_ + 1});
    }
    return token.data() + token.size();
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
      if (const HotArgument* hot = hot_argument(key, token)) {
        if (take_hot(*hot, varying(token, Varying::kHot, hot), event)) continue;
        is_worth_learning_ = false;
      }
      const size_t size = end - (key - 1);
      if (rest_size_ + size + 2 > rest_.size()) rest_.resize(2 * (rest_size_ + size + 2));
      rest_[rest_size_] = ',';
      std::memcpy(&rest_[rest_size_ + 1], key - 1, size);
      rest_size_ += size + 1;
    }
    return {start, after_space(end) + 1};
  }

  simdjson_inline const HotArgument* hot_argument(const char* key, std::string_view token) const {
    for (const HotArgument& hot : hot_by_initial_[initial(key)]) {
      const size_t size = hot.key.size();
      if (key + size < token.data() && key[size] == '"' && std::memcmp(key, hot.key.data(), size) == 0) return &hot;
    }
    return nullptr;
  }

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

  const Event blank_;  // Copying it is quicker than the loop that GCC clears an event with.
  size_t arrays_ = 0;
  KnownRecords known_;
  std::vector<VaryingValue> values_;  // This and the next are of the record that is being parsed.
  bool is_worth_learning_ = false;
  using Unknown = std::pair<size_t, int64_t>;  // Its place among the events, and in `unknown_text_`.
  std::vector<Unknown> unknown_;
  std::string unknown_text_;
  std::vector<Event> parsed_;
};

EventDecoder::EventDecoder(const Syntax& syntax) : parser_(std::make_unique<Parser>(syntax)) {}
EventDecoder::~EventDecoder() = default;

std::string_view EventDecoder::text(StringId own) const { return parser_->dictionary.text(own); }

bool EventDecoder::decode(std::string_view array, std::vector<Event>& events) {
  if (parser_->prune()) {
    shared_ids_.clear();
    ids_are_new_ = true;
  }
  if (!parser_->decode(array, events)) return false;
  shared_ids_.resize(parser_->dictionary.size(), StringId::kEmpty);
  return true;
}

}  // namespace opscope::chrome
