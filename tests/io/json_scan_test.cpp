#include "io/json_scan.h"

#include <gtest/gtest.h>

#include "io/json.h"

namespace opscope {
namespace {

struct Mending {
  std::string_view damaged;
  std::string_view mended;
  unsigned repairs;
};

TEST(RepairJson, MendsWhatProfilersGetWrong) {
  const std::vector<Mending> cases = {
      {R"({ "a" : [1, 2.5e3, "x y"] })", R"({"a":[1,2.5e3,"x y"]})", 0},
      {R"({"a": , "b": })", R"({"a":null,"b":null})", kMissingValue},
      {R"({"a": inf, "b": -nan, "c": N/A})", R"({"a":null,"b":null,"c":null})", kMissingValue},
      {R"({"a": 1,500000, "grid": [1,500], "b": 2})", R"({"a":1.500000,"grid":[1,500],"b":2})", kDecimalComma},
      {R"({"a": "lib\utils\net.py"})", R"({"a":"lib\\utils\\net.py"})", kBareBackslash},
      {R"({"a": "C:\temp\", "b": 1})", R"({"a":"C:\\temp\\","b":1})", kBareBackslash},
      {R"({"a": "say "hi" now", "b": "ok\n"})", R"({"a":"say \"hi\" now","b":"ok\n"})", kBareQuote},
      {R"x({"name": "f[{"k": "v", "id": 2}]", "pid": 1})x", R"({"name":"f[{\"k\": \"v\", \"id\": 2}]","pid":1})",
       kBareQuote},
      {R"({"name": "5" disk", "ph": "X"})", R"({"name":"5\" disk","ph":"X"})", kBareQuote},
      {R"({"a": ["log "x" done", "next"]})", R"({"a":["log \"x\" done","next"]})", kBareQuote},
      {"{\"a\": \"one\ntwo\x01\"}", R"({"a":"one\ntwo\u0001"})", kControlCharacter},
      {"{\"a\": \"\xff!\"}", "{\"a\":\"\uFFFD!\"}", kBadEncoding},
      {R"({"a": "\ud800!\ud83d\ude00"})", R"({"a":"\ufffd!\ud83d\ude00"})", kBadEncoding},
      {R"({"a": [1,], "b": 2,})", R"({"a":[1],"b":2})", kBadPunctuation},
  };
  for (const Mending& one : cases) {
    std::string out;
    const JsonScan scan = repair_json(one.damaged, true, out);
    EXPECT_EQ(scan.status, ScanStatus::kComplete) << one.damaged;
    EXPECT_EQ(out, one.mended);
    EXPECT_EQ(scan.repairs, one.repairs) << one.damaged;
    EXPECT_EQ(scan.size, one.damaged.size()) << one.damaged;
  }
}

TEST(RepairJson, EveryStartOfAValueIsIncomplete) {
  const std::string_view text = R"({"a": "é\u00e9\"", "b": [1.5, true, {}], "c": -2})";
  for (size_t size = 0; size < text.size(); ++size) {
    std::string out;
    EXPECT_EQ(repair_json(text.substr(0, size), false, out).status, ScanStatus::kIncomplete) << size;
    EXPECT_EQ(out, "");
  }
}

TEST(RepairJson, RefusesNestingPastTheLimit) {
  std::string out;
  EXPECT_EQ(repair_json(std::string(1'000'000, '['), true, out).status, ScanStatus::kInvalid);
  EXPECT_TRUE(Json::parse(std::string(kDeepestJson, '[') + std::string(kDeepestJson, ']')));
}

TEST(SalvageMembers, SkipsOnlyTheValueThatIsDamaged) {
  unsigned repairs = 0;
  EXPECT_EQ(salvage_members(R"(, "a": 1, "b": {x}, "path": "C:\x "y"", "rank": 3, "cut": [1, )", repairs),
            R"({"a":1,"path":"C:\\x \"y\"","rank":3})");
}

TEST(JsonTree, KeepsDigitsAndGivesNullForWhatIsAbsent) {
  const Json tree = Json::parse(R"({"big": 9007199254740993, "text": "12", "list": [null, "\u00e9"]})").value();
  EXPECT_EQ(tree["big"].integer(), 9'007'199'254'740'993);
  EXPECT_EQ(tree["text"].integer(), 12);
  EXPECT_TRUE(tree["list"]["no"]["such"].is_null());
  EXPECT_EQ(tree["list"].dump(), R"([null,"é"])");
  EXPECT_FALSE(Json::parse("{} x"));
}

}  // namespace
}  // namespace opscope
