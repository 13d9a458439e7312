#include <fmt/format.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <random>

#include "base/text.h"
#include "readers/chrome/event_decoder.h"

// A record that is read by comparing it with an earlier one must give what parsing it gives.

namespace opscope::chrome {
namespace {

std::optional<int64_t> length_unless_refused(std::string_view text) {
  return text == "refused" ? std::nullopt : std::optional<int64_t>(text.size());
}

constexpr std::array<HotArgument, 3> kHot = {{{"count", 0}, {"length", 1, length_unless_refused}, {"serial"}}};

struct Decoding {
  explicit Decoding(const Syntax& syntax) : decoder(syntax) {}

  // A line for each event, or "invalid".
  std::string lines(const std::vector<std::string>& records) {
    const std::string array = "[" + join(records, ",\n ") + "]", padded = array + std::string(kDecodePadding, '1');
    if (!decoder.decode({padded.data(), array.size()}, events)) return "invalid";
    std::string text;
    for (const Event& event : events) {
      text += fmt::format("{} {} {} {}/{} {}+{} #{} {} {} {} {} @{}\n", event.phase, decoder.text(event.name),
                          decoder.text(event.category), decoder.text(event.process), decoder.text(event.thread),
                          event.time, event.duration, event.id, event.hot(0).value_or(-7), event.hot(1).value_or(-7),
                          decoder.text(event.arguments), event.binds_to_enclosing, event.offset);
    }
    return text;
  }

  EventDecoder decoder;
  std::vector<Event> events;
};

std::string known_record(std::string_view name, std::string_view time, std::string_view count = "1") {
  return fmt::format(
      R"({{"ph":"X","name":"{}","cat":"c","pid":1,"tid":2,"ts":{},"dur":3,"id":4,"args":{{"count":{},"k":5}}}})", name,
      time, count);
}

TEST(KnownRecords, ARepeatIsComparedAndKeepsItsOwnNumbers) {
  Decoding decoding({kHot});
  for (int round = 0; round < 2; ++round) decoding.lines({known_record("a", "1"), known_record("b", "2")});
  const std::string first = known_record("b", "1712195495509889.2535", "123456789012"), novel = known_record("n", "8");
  EXPECT_EQ(decoding.lines({first, novel, known_record("a", "\"0.5\"", "-1")}),
            fmt::format("X b c 1/2 1712195495509889254+3000 #4 123456789012 -7 {{\"k\":5}} false @1\n"
                        "X n c 1/2 8000+3000 #4 1 -7 {{\"k\":5}} false @{}\n"
                        "X a c 1/2 500+3000 #4 -1 -7 {{\"k\":5}} false @{}\n",
                        first.size() + 4, first.size() + novel.size() + 7));
  EXPECT_NE(decoding.events[0].form, 0);
  EXPECT_EQ(decoding.events[1].form, 0);
  EXPECT_NE(decoding.events[2].form, 0);
  EXPECT_NE(decoding.events[0].form, decoding.events[2].form);
}

TEST(KnownRecords, ABrokenNumberInARepeatIsNotValid) {
  Decoding decoding({kHot});
  for (const char* number : {"01", "1.", ".5", "+1", "1-2", "", "\"1"}) {
    for (int round = 0; round < 2; ++round) ASSERT_NE(decoding.lines({known_record("a", "1")}), "invalid");
    EXPECT_EQ(decoding.lines({known_record("a", number)}), "invalid") << number;
    EXPECT_EQ(decoding.lines({known_record("a", "1", number)}), "invalid") << number;
  }
}

TEST(KnownRecords, MoreRecordsThanCanBeKeptAreAllRead) {
  Decoding decoding({kHot});
  for (int batch = 0; batch < 16; ++batch) {
    std::vector<std::string> records;
    records.reserve(1000);
    for (int index = 0; index < 1000; ++index)
      records.push_back(known_record(std::to_string(1000 * batch + index), std::to_string(index)));
    const std::string parsed = Decoding({kHot}).lines(records);
    for (int round = 0; round < 3; ++round) ASSERT_TRUE(decoding.lines(records) == parsed) << batch;
  }
}

RC_GTEST_PROP(KnownRecords, WhatCameBeforeChangesNoEvent, (uint32_t seed, bool cleans_names)) {
  std::mt19937 random(seed);
  // Mostly one of the first two, so that records repeat.
  const auto pick = [&](const std::vector<std::string_view>& choices) {
    return choices[random() % (random() % 12 == 0 ? choices.size() : 2)];
  };
  const auto value = [&] {
    return pick({"7", "12345678901", "0", "1.5", "\"2.25\"", "-3", "1e2", "null", "\"refused\"", "\"a\\n\"", "\"é\"",
                 "[{}, {}]", "{\"a\":1}", " 8", "99999999999999999999", "\"}, {\""});
  };
  const auto record = [&] {
    const std::string_view phase = pick({"X", "X", "f", "C", "M"});
    const std::string_view name = pick({"\"op[1]\"", "\"op\"", "\"op[22]\"", "\"opera\"", "\"}, {\"", "\"\\\"\"", "5"});
    const std::string_view rest = pick({"", "", ",\"bp\":\"e\"", ",\"ts\":9", ",\"args\":3", ",\"name\":\"again\""});
    const std::vector<std::string_view> values = {value(), value(), value(), value(), value(), value()};
    std::string text = fmt::format(
        R"({{"ph":"{}","name":{},"tid":1,"ts":{},"id":{},"tts":{},"args":{{"count":{},"k":[1],"length":{},"serial":{}}}{}}})",
        phase, name, values[0], values[1], values[2], values[3], values[4], values[5], rest);
    if (random() % 4 == 0)
      text = fmt::format(R"({{"name":{},"ts":{},"args":{{"k":{}}},"ph":"{}"}})", name, values[0], values[1], phase);
    if (random() % 40 == 0)
      text.replace(random() % text.size(), random() % 2, pick({"", "0", "\"", ",", "}", "]", ":", "\xff", "\n", "-"}));
    return text;
  };
  const auto without_suffix = [](std::string_view name) { return name.substr(0, name.find('[')); };
  const Syntax syntax{kHot, cleans_names ? +without_suffix : nullptr};
  Decoding decoding(syntax);
  for (int round = 0; round < 40; ++round) {
    std::vector<std::string> records(random() % 6);
    std::ranges::generate(records, record);
    RC_ASSERT(decoding.lines(records) == Decoding(syntax).lines(records));
  }
}

}  // namespace
}  // namespace opscope::chrome
