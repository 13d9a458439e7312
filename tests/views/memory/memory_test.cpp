#include <fmt/core.h>
#include <gmock/gmock.h>

#include "support/support.h"

namespace opscope::test {
namespace {

// Writes a synthetic allocator's records, and keeps its total.
struct Allocator {
  int64_t total = 0;
  int64_t reserved = 4096;

  std::string change(int time, int address, int64_t bytes) {
    total += bytes;
    return fmt::format(
        R"({{"ph": "i", "cat": "cpu_instant_event", "name": "[memory]", "pid": 900, "tid": 1, "ts": {}, "args": )"
        R"({{"Device Type": 1, "Device Id": 0, "Addr": {}, "Bytes": {}, "Total Allocated": {}, "Total Reserved": {}}}}})",
        time, address, bytes, total, reserved);
  }
};

// 1000 bytes date from before. The peak is 1000 + 300 + 200 + 500, and within its microsecond one block goes before it,
// one after it, and one more comes.
std::string one_peak() {
  Allocator gpu{.total = 1000};
  return trace_of({step_event(1, 100, 100), op_event("aten::conv2d", 110, 20), op_event("aten::empty", 111, 4),
                   gpu.change(112, 1, 300), gpu.change(120, 2, 200), gpu.change(121, 5, 70),
                   op_event("Optimizer.step#Adam.step", 140, 30), op_event("aten::add", 145, 10),
                   gpu.change(150, 5, -70), gpu.change(150, 3, 500), gpu.change(150, 2, -200), gpu.change(150, 4, 50),
                   step_event(2, 200, 100), gpu.change(210, 3, -500), gpu.change(220, 9, -400),
                   op_event("aten::conv2d", 230, 20), op_event("aten::empty", 231, 4), op_event("aten::add", 260, 10)},
                  R"("deviceProperties": [{"id": 0, "name": "Synthetic", "totalGlobalMem": 8000}],)");
}

TEST(Memory, SaysWhatIsAliveAtThePeak) {
  const TempFolder folder;
  const Json report = run_json({"memory", folder.write("trace.json", one_peak())});
  EXPECT_EQ(cells(report, "peaks",
                  {"rank", "device", "space", "peak_bytes", "peak_reserved_bytes", "unused_reserved_bytes",
                   "capacity_bytes", "time_ns", "step", "stage", "operator"}),
            "0,0,device,2000,4096,2096,8000,50000,1,Optimizer,aten::add\n");
  EXPECT_EQ(cells(report, "peak_owners", {"operator", "stage", "blocks", "bytes", "share"}),
            "(from before the capture),,,1000,50\naten::add,Optimizer,1,500,25\naten::conv2d,Forward,2,500,25\n");
  EXPECT_EQ(cells(report, "memory_steps", {"step", "start_bytes", "peak_bytes", "end_bytes", "growth_bytes"}),
            "1,1000,2000,1850,850\n2,1850,1850,950,-900\n");
  EXPECT_TRUE(report["findings"].items.empty());
}

TEST(Memory, ListsBlocksAndTotalsByOperator) {
  const TempFolder folder;
  const std::string path = folder.write("trace.json", one_peak());
  EXPECT_EQ(cells(run_json({"memory", path, "--min-bytes", "200", "--max-bytes", "400"}), "memory_blocks",
                  {"bytes", "operator", "freed_by", "lifetime_ns", "alive_at_peak"}),
            "400,,(no operator),,true\n300,aten::conv2d,,,true\n200,aten::conv2d,aten::add,30000,true\n");
  EXPECT_EQ(cells(run_json({"memory", path, "--owner", "innermost", "--search", "aten"}), "memory_by_op",
                  {"operator", "allocations", "frees", "increase_bytes"}),
            "aten::empty,1,0,300\naten::add,2,2,280\naten::conv2d,2,0,270\n");
}

TEST(Memory, AStepInheritsWhatEarlierOnesHold) {
  const TempFolder folder;
  const Json report = run_json({"memory", folder.write("trace.json", one_peak()), "--step", "2"});
  EXPECT_EQ(cells(report, "peaks", {"peak_bytes", "step"}), "1850,2\n");
  EXPECT_EQ(cells(report, "highest_peak", {"operator", "stage", "bytes"}),
            "(from before the capture),,1000\naten::add,Optimizer,550\naten::conv2d,Forward,300\n");
}

TEST(Memory, FindsAPlantedLeakAndAnUnusedReserve) {
  constexpr int64_t kMebibyte = 1 << 20;
  Allocator gpu{.reserved = 4096 * kMebibyte};
  std::vector<std::string> events;
  for (int step = 1; step <= 4; ++step) {
    const int start = 100 * step;
    events.insert(events.end(), {step_event(step, start, 100), op_event("aten::mm", start + 10, 10),
                                 gpu.change(start + 15, 99, 64 * kMebibyte), op_event("aten::clone", start + 30, 10),
                                 gpu.change(start + 35, step, (step == 1 ? 50 : 2) * kMebibyte),
                                 gpu.change(start + 50, 99, -64 * kMebibyte)});
  }
  const TempFolder folder;
  const Json report = run_json({"memory", folder.write("trace.json", trace_of(events))});
  const std::vector<Json>& findings = report["findings"].items;
  ASSERT_EQ(findings.size(), 2);
  EXPECT_EQ(findings[0]["rule"].text, "memory.growth");
  EXPECT_EQ(findings[0]["evidence"]["growth_bytes"].integer(), 2 * kMebibyte);
  EXPECT_EQ(findings[0]["evidence"]["operator"].text, "aten::clone");
  EXPECT_EQ(findings[1]["rule"].text, "memory.unused_reserve");
  EXPECT_EQ(findings[1]["evidence"]["peak_bytes"].integer(), (50 + 3 * 2 + 64) * kMebibyte);
}

TEST(Memory, SaysWhatIsMissing) {
  const TempFolder folder;
  const Outcome none = run_program({"memory", folder.write("plain.json", trace_of({op_event("aten::mm", 1, 2)}))});
  EXPECT_EQ(none.status, 0);
  EXPECT_THAT(none.out, testing::HasSubstr("profile_memory=True"));
  const Outcome wrong = run_program({"memory", folder.write("trace.json", one_peak()), "--space", "pinned"});
  EXPECT_EQ(wrong.status, 2);
  EXPECT_THAT(wrong.err, testing::HasSubstr("its spaces are: device"));
}

TEST(Memory, OwnersAddUpToEveryRealPeak) {
  REQUIRE_CORPUS();
  for (const char* sample :
       {"planted/healthy", "pytorch/h100-qwen-inference", "pytorch/h100-mi300-bert-pair/test.json.gz"}) {
    const Json report = run_json({"memory", corpus(sample)});
    int64_t rest = 0;
    for (const Json& row : report["tables"]["peaks"]["rows"].items) rest += *row["peak_bytes"].integer();
    EXPECT_GT(rest, 0) << sample;
    for (const Json& row : report["tables"]["peak_owners"]["rows"].items) {
      EXPECT_GT(row["bytes"].integer(), 0) << sample;
      rest -= *row["bytes"].integer();
    }
    EXPECT_EQ(rest, 0) << sample;
    EXPECT_TRUE(report["findings"].items.empty() || report["findings"].items[0]["rule"].text != "memory.growth")
        << sample;
  }
}

}  // namespace
}  // namespace opscope::test
