#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <random>

#include "base/error.h"
#include "base/json_writer.h"
#include "base/parallel.h"
#include "base/text.h"
#include "readers/chrome/fingerprint.h"
#include "support/support.h"

// The result must not depend on threads, piece size or layout.

namespace opscope::test {
namespace {

int any_number(int low, int high) { return *rc::gen::resize(100, rc::gen::inRange(low, high)); }

template <typename Item>
Item any_of(const std::vector<Item>& items) {
  return items[any_number(0, static_cast<int>(items.size()))];
}

// Text made of what looks like the joints between events.
std::string any_tricky_text() {
  std::string text = "n";
  for (int part = any_number(0, 4); part > 0; --part) {
    text +=
        any_of<std::string>({"}, {", "},\n  {\"ph\": \"X\"", "}]}", "\"", "\\", "\", \"pid\": 1}, {", "é", "]", "x"});
  }
  return text;
}

struct MadeTrace {
  std::string text;
  std::string spans;  // As span_lines() should give them.
};

// A valid trace in a random layout, with rank 3 recorded before or after the events.
MadeTrace any_trace() {
  const auto space = any_of<std::string>({"", " ", "\n  ", "\r\n\t"});
  std::mt19937 random(any_number(0, 1000));
  MadeTrace trace;
  std::vector<std::string> events;
  for (int index = 0, count = any_number(1, 12); index < count; ++index) {
    const std::string name = any_tricky_text();
    std::string quoted_name, quoted_note;
    append_json_string(quoted_name, name);
    append_json_string(quoted_note, any_tricky_text());
    std::vector<std::string> members = {
        R"("ph":"X")",
        R"("cat" : "cpu_op")",
        fmt::format("\"name\":{}{}", space, quoted_name),
        "\"pid\":1",
        "\"tid\":" + any_of<std::string>({"2", "\"2\""}),
        fmt::format("\"ts\":{}{}.25", space, index * 10),
        "\"dur\":" + any_of<std::string>({"5", "\"5\"", "0.5e1"}),
        fmt::format(R"("args":{{"Ev Idx":{},"note":{},"nested":[{{"a":1}},{}{{"ph":"X"}}]}})", index, quoted_note,
                    space)};
    std::shuffle(members.begin(), members.end(), random);
    events.push_back(fmt::format("{{{0}{1}{0}}}", space, join(members, "," + space)));
    trace.spans += fmt::format("2 {} {}+5000\n", name, index * 10'000 + 250);
  }
  std::shuffle(events.begin(), events.end(), random);
  std::vector<std::string> keys = {R"("distributedInfo": {"rank": 3})", R"("list": [{"a": 1}, {"b": 2}, {"c": 3}])",
                                   R"("user": {"traceEvents": [{"ph": "X"}]})",
                                   fmt::format("\"traceEvents\":{0}[{0}{1}{0}]", space, join(events, "," + space))};
  std::shuffle(keys.begin(), keys.end(), random);
  trace.text = fmt::format("{{{0}{1}{0}}}", space, join(keys, "," + space));
  return trace;
}

std::string read_in_pieces(const std::string& path, size_t piece_bytes, int threads) {
  std::string result;
  try {
    with_threads(threads, [&] { result = fingerprint(*load_path(path, {.piece_bytes = piece_bytes})); });
  } catch (const Error& error) {
    result = error.what();
  }
  return result;
}

RC_GTEST_PROP(Pieces, AValidTraceReadsExactlyInAnyLayout, ()) {
  const MadeTrace trace = any_trace();
  const auto profile = load_text(trace.text, {.piece_bytes = static_cast<size_t>(any_number(1, 400))});
  RC_ASSERT(span_lines(*profile) == trace.spans);
  RC_ASSERT(profile->rank == 3);
  RC_ASSERT(codes(profile->warnings.all()).empty());
}

RC_GTEST_PROP(Pieces, ADamagedTraceReadsAlikeInAnyPiecesOnAnyThreads, ()) {
  std::string text = any_trace().text;
  for (int fault = any_number(0, 5); fault > 0; --fault) {
    const auto inserted =
        any_of<std::string>({"", "\"", "\\", ",", "}", "{", "]", "[", ":", "\n", "\xff", "0", "x", " "});
    text.replace(any_number(0, static_cast<int>(text.size())), any_number(0, 3), inserted);
  }
  if (any_number(0, 4) == 0) text.resize(any_number(0, static_cast<int>(text.size())));
  const TempFolder folder;
  const std::string path = folder.write("trace", text), whole = read_in_pieces(path, text.size() + 1, 1);
  RC_LOG() << text;
  RC_ASSERT(read_in_pieces(path, 1, 1) == whole);
  RC_ASSERT(read_in_pieces(path, any_number(1, 400), any_number(1, 5)) == whole);
}

TEST(Pieces, AnObjectThatLostItsOpeningBraceCostsItsOwnRecordAlone) {
  const std::string damaged = R"({"ph": "X", "name": "a", "pid": 1, "ts": 1, "dur": 1, "args": "k": 1, "l": 2}})";
  const TempFolder folder;
  const std::string path = folder.write("trace", trace_of({damaged, op_event("b", 5, 1), op_event("c", 7, 1)}));
  EXPECT_NE(read_in_pieces(path, 1, 1).find("trace.bad_record"), std::string::npos);
  EXPECT_EQ(span_lines(*load_path(path)), "1 b 5000+1000\n1 c 7000+1000\n");
  EXPECT_EQ(read_in_pieces(path, 1, 1), read_in_pieces(path, 10'000, 1));
}

TEST(Pieces, RealTracesReadAlikeInAnyPiecesOnAnyThreads) {
  REQUIRE_CORPUS();
  for (const char* name : {"h100-mi300-bert-pair/control.json.gz", "made-quirks/quotes-in-names.json",
                           "made-quirks/windows-backslashes.json", "made-quirks/cut-off.json"}) {
    const std::string path = corpus("pytorch/") + name, whole = read_in_pieces(path, 4 << 20, 1);
    EXPECT_TRUE(read_in_pieces(path, 7, 2) == whole) << name;
    EXPECT_TRUE(read_in_pieces(path, 5'000, 8) == whole) << name;
  }
}

// Such pieces are cut by their ends alone, and read by the threads that parse them.
TEST(Pieces, LargePiecesReadAlikeWhereARecordIsLongerThanTheirEnds) {
  std::vector<std::string> events;
  std::string expected;
  for (int index = 1; index <= 3000; ++index) {
    const std::string note(index % 500 == 0 ? 11'000 * (index / 500) : 0, 'x');
    events.push_back(op_event("op", 10 * index, 5, fmt::format(R"("note":"{}")", note)));
    expected += fmt::format("1 op {}+5000\n", 10'000 * index);
  }
  const TempFolder folder;
  const std::string path = folder.write("trace", trace_of(events));
  EXPECT_TRUE(span_lines(*load_path(path, {.piece_bytes = 20'000})) == expected);
  EXPECT_TRUE(read_in_pieces(path, 20'000, 4) == read_in_pieces(path, 4 << 20, 1));
}

TEST(Pieces, ACutAnywhereKeepsExactlyTheCompleteRecords) {
  const std::string text = trace_of({op_event("a", 0, 1), op_event("b", 2, 1), op_event("c", 4, 1)});
  for (size_t size = text.find('[') + 1; size < text.rfind('}'); ++size) {
    const std::string start = text.substr(0, size);
    size_t complete = 0;
    for (size_t at = start.find("{}}"); at != start.npos; at = start.find("{}}", at + 1)) ++complete;
    const auto profile = load_text(start, {.piece_bytes = 50});
    EXPECT_EQ(profile->timeline.spans.size(), complete) << start;
    EXPECT_TRUE(codes(profile->warnings.all()).starts_with("trace.truncated:1")) << start;
  }
}

}  // namespace
}  // namespace opscope::test
