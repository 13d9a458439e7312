#include <fmt/core.h>
#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>

#include "base/error.h"
#include "load/open_run.h"
#include "support/support.h"

namespace opscope::test {
namespace {

using testing::HasSubstr;

std::string trace_of_rank(std::optional<int> rank, int kernel_micros) {
  return trace_of({kernel_event("k", 10, kernel_micros)},
                  rank ? fmt::format(R"("distributedInfo": {{"rank": {}}},)", *rank) : "");
}

std::string ranks_in(const TempFolder& folder) {
  return cells(run_json({folder.path()}), "overview", {"rank", "capture", "device_time_ns"});
}

TEST(Runs, RecordedRanksCountWhereverTheyStandInTheFile) {
  const TempFolder folder;
  folder.write("a", trace_of_rank(12, 1));
  folder.write("deep/b",
               fmt::format(R"({{"traceEvents": [{}], "distributedInfo": {{"rank": 4}}}})", kernel_event("k", 1, 2)));
  folder.write("README.md", "notes");
  EXPECT_EQ(ranks_in(folder), "4,0,2000\n12,0,1000\n");
  EXPECT_EQ(codes(open_run({folder.path()}).warnings), "");
  EXPECT_EQ(cells(run_json({"kernels", folder.path(), "--rank", "12"}), "kernels", {"time_ns"}), "1000\n");
  EXPECT_THAT(run_program({folder.path(), "--rank", "5"}).err, HasSubstr("no rank 5; its ranks are: 4, 12"));
}

TEST(Runs, WorkersWithoutRanksAreNumberedByNameAndKeepTheirCaptures) {
  const TempFolder folder;
  folder.write("worker10.1623143089861.pt.trace.json", trace_of_rank({}, 3));
  folder.write("worker2.1623143089861.pt.trace.json", trace_of_rank({}, 1));
  folder.write("worker2.1623143099999.pt.trace.json", trace_of_rank({}, 2));
  EXPECT_EQ(ranks_in(folder), "0,0,1000\n0,1,2000\n1,0,3000\n");
  EXPECT_EQ(codes(open_run({folder.path()}).warnings), "run.several_captures:1");
}

TEST(Runs, AnUnreadableRankIsNamedAndTheRestLoad) {
  const TempFolder folder;
  folder.write("rank0.json", trace_of_rank(0, 1));
  const std::string empty = folder.write("rank1.json", "");
  const Json output = run_json({folder.path()});
  EXPECT_EQ(cells(output, "overview", {"rank"}), "0\n");
  EXPECT_EQ(output["warnings"].items.at(0)["file"].text, empty);
}

TEST(Runs, AProfileThatLeftTheCacheLoadsAgainAlike) {
  const TempFolder folder;
  folder.write("a", trace_of_rank({}, 1));
  folder.write("b", trace_of_rank({}, 2));
  const opscope::Run run = open_run({folder.path()}, {.cache_bytes = 0});
  const std::weak_ptr<const Profile> second = run.entries[1].load();
  EXPECT_EQ(run.entries[0].load()->rank, 0);
  EXPECT_TRUE(second.expired());
  EXPECT_EQ(run.entries[1].load()->rank, 1);
}

TEST(Runs, AFileThatChangesWhileItIsReadIsRefusedUnlessItOnlyGrew) {
  const std::string before(10'000, 'a');
  const auto rest_after = [&](const std::string& after) {
    const TempFolder folder;
    const std::string path = folder.write("file", before);
    std::filesystem::last_write_time(path, std::filesystem::last_write_time(path) - std::chrono::hours(1));
    const std::unique_ptr<ByteSource> source = InputFile(path, std::ssize(before)).open_stored(nullptr);
    source->take(100);
    std::ofstream(path) << after;
    return source->take(20'000);
  };
  EXPECT_EQ(rest_after(before + "more"), before.substr(100));
  for (const size_t size : {5000, 10'000, 15'000}) {
    EXPECT_THAT([&] { rest_after(std::string(size, 'b')); },
                testing::ThrowsMessage<FileError>(HasSubstr("while it was being read")));
  }
}

TEST(Runs, WhatIsNoProfileExitsWithTwoAndSaysWhy) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"", "is empty"},
      {" \n", "is empty"},
      {"hello", "not a profile"},
      {R"({"a": 1})", "without a traceEvents array"},
      {R"(# note [{"ph": "X"}])", "other text stands before"},
      {"[1, 2]", "no array of trace events"},
      {R"({"schemaVersion": 1, "deviceProp)", "may be cut off"},
      {"\x1f\x8b\x08 not really gzip", "damaged"},
      {"PK\x03\x04 not really zip", "archive"},
      {"NVIDIA Tegra Profiler Report", "Nsight Systems"},
      {"\n\x90\x01\x12\x09/host:CPU", "XPlane"},
      {"\x80\x04}segments", "damaged pickle"},
      {"\x80\x04}.", "no memory snapshot or flight-recorder dump"},
  };
  const TempFolder folder;
  for (const auto& one : cases) {
    const std::string path = folder.write("input", one.first);
    const Outcome outcome = run_program({path});
    EXPECT_EQ(outcome.status, 2) << one.first;
    EXPECT_EQ(outcome.out, "");
    EXPECT_THAT(outcome.err, testing::AllOf(HasSubstr(path), HasSubstr(one.second)));
  }
  EXPECT_THAT(run_program({folder.path() + "/absent"}).err, HasSubstr("absent: cannot open: No such file"));
  EXPECT_THAT(run_program({TempFolder().path()}).err, HasSubstr("no files"));
}

}  // namespace
}  // namespace opscope::test
