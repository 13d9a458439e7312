#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <map>

#include "client.h"
#include "server/timeline/level_of_detail.h"
#include "server/timeline/placement.h"

namespace opscope::test {
namespace {

// Times in µs, from 1000.   step 0-100 [ linear 10-50 [ addmm 20-45 [ launch 30 ]]  Relu 60-70 [ launch 62 ]]
// On the device: gemm 40-80, relu_kernel 80-85, and stray 90-92, which nothing launched.
std::vector<std::string> small_step() {
  return {step_event(7, 1000, 100),
          op_event("linear", 1010, 40),
          op_event("addmm", 1020, 25, R"("Input Dims": [[2, 3]], "Input type": ["float"], "handle": 9007199254740993)"),
          launch_event(1, 1030),
          op_event("Relu", 1060, 10),
          launch_event(2, 1062),
          kernel_event("void ns::gemm<float>(int)", 1040, 40, 1),
          kernel_event("relu_kernel", 1080, 5, 2),
          kernel_event("stray", 1090, 2)};
}

std::string track_of_kind(const Json& profile, std::string_view kind) {
  return std::ranges::find(profile["tracks"].items, kind, [](const Json& t) { return t["kind"].text; })
      ->
      operator[]("id")
      .text;
}

TEST(TimelineRoutes, ListsTracksAndStepsFromTheProfilesStart) {
  Client client;
  const Json profile = client.get(client.open_trace(small_step()) + "/timeline")["profiles"].items.at(0);
  EXPECT_EQ(members(profile["steps"], {"number", "start", "end"}), "7,0,100000");
  EXPECT_EQ(members(profile["tracks"], {"kind", "rows", "spans"}), "thread,4,6 stream,1,3");
}

TEST(TimelineRoutes, MergesOnlyShortSpansOfOneBucketUnderTheLongest) {
  Client client;
  const std::string run = client.open_trace({op_event("a", 0, 1), op_event("b", 2, 3), op_event("c", 6, 1),
                                             op_event("long", 8, 15), op_event("inner", 9, 1), op_event("d", 25, 1)});
  const std::string window = run + "/timeline/window?tracks=0t0&resolution=10000&";
  const Json answer = client.get(window + "start=0&end=30000"), track = answer["tracks"].items.at(0);
  EXPECT_EQ(track["start"].dump(), "[0,8000,25000,9000]");
  EXPECT_EQ(track["duration"].dump(), "[7000,15000,1000,1000]");
  EXPECT_EQ(track["count"].dump(), "[3,1,1,1]");
  EXPECT_EQ(track["depth"].dump(), "[0,0,0,1]");
  EXPECT_EQ(answer["names"].dump(), R"(["b","long","d","inner"])");
  EXPECT_EQ(client.get(window + "start=0&end=30000&collapsed=0t0")["tracks"].items.at(0)["depth"].dump(), "[0,0,0]");
  EXPECT_EQ(client.get(window + "start=20000&end=25000")["names"].dump(), R"(["long"])");
  EXPECT_THAT(client.failure("GET", window + "start=0&end=1e12"), testing::StartsWith("400: resolution"));
  EXPECT_THAT(client.failure("GET", window + "start=0&end=1&tracks=0t9"), testing::StartsWith("404"));
}

TEST(TimelineRoutes, JoinsBucketsThatTouchAndLookAlike) {
  std::vector<std::string> events;
  for (const int start : {0, 5, 10, 15, 20, 25, 50, 55})
    events.push_back(op_event(start / 10 == 2 ? "b" : "a", start, 2));
  Client client;
  const Json answer =
      client.get(client.open_trace(events) + "/timeline/window?tracks=0t0&resolution=10000&start=0&end=60000");
  EXPECT_EQ(answer["tracks"].items.at(0)["count"].dump(), "[4,2,2]");
}

TEST(TimelineRoutes, ReducesACounterToEachBucketsExtremes) {
  std::vector<std::string> events = {op_event("op", 0, 40)};
  for (const auto& [time, value] : {std::pair{1, 4}, {11, 5}, {12, 9}, {13, 2}, {14, 3}, {31, 7}}) {
    events.push_back(R"({"ph":"C","name":"queue","pid":1,"ts":)" + std::to_string(time) + R"(,"args":{"depth":)" +
                     std::to_string(value) + "}}");
  }
  Client client;
  const std::string run = client.open_trace(events);
  EXPECT_EQ(members(client.get(run + "/timeline")["profiles"].items.at(0)["counters"], {"min", "max"}), "2,9");
  EXPECT_EQ(client.get(run + "/timeline/window?counters=0c0&resolution=10000&start=10000&end=40000")["counters"].dump(),
            R"([{"id":"0c0","time":[1000,11000,31000],"min":[4,2,7],"max":[4,9,7],"last":[4,3,7]}])");
}

// One row of spans, from pairs of a gap and a duration. No two have the same name.
std::shared_ptr<Profile> profile_of_row(const std::vector<std::pair<Nanos, Nanos>>& shapes) {
  auto profile = std::make_shared<Profile>();
  Spans& spans = profile->timeline.spans;
  Nanos now = -500;
  for (const auto& [gap, duration] : shapes) {
    spans.name.push_back(static_cast<StringId>(spans.size()));
    spans.start.push_back(now + gap);
    spans.duration.push_back(duration);
    now += gap + duration;
  }
  spans.depth.resize(spans.size(), 0);
  spans.cause.resize(spans.size(), kNoSpan);
  profile->timeline.tracks.push_back({.spans = spans.all(), .rows = 1});
  return profile;
}

RC_GTEST_PROP(LevelOfDetail, AgreesWithLookingAtEverySpan, ()) {
  const auto between = [](Nanos low, Nanos high) { return rc::gen::resize(100, rc::gen::inRange(low, high)); };
  const auto mostly_up_to = [&](Nanos high) {
    return rc::gen::weightedOneOf<Nanos>({{300, between(1, high)}, {1, between(1, 3000)}});
  };
  const auto profile = profile_of_row(*rc::gen::container<std::vector<std::pair<Nanos, Nanos>>>(
      *between(0, 700), rc::gen::pair(mostly_up_to(4), mostly_up_to(12))));
  const Buckets buckets{{*between(-600, 500), *between(500, 6000)}, Nanos{1} << *between(0, 13), *between(-50, 50)};
  const Spans& spans = profile->timeline.spans;
  std::vector<Block> expected;
  std::optional<Nanos> open_bucket;
  const auto crowds = static_cast<Nanos>(spans.size() / 32);
  const bool is_crowded = crowds > 0 && (spans.start.back() - spans.start.front()) / crowds < buckets.resolution;
  for (const SpanId id : spans.all()) {
    const bool before = spans.start[id] < buckets.window.start && spans.end(id) <= buckets.window.start;
    if (before || spans.start[id] >= buckets.window.end) continue;
    const Nanos bucket = (spans.start[id] - buckets.zero + (1 << 20)) / buckets.resolution / (is_crowded ? 8 : 1);
    const bool is_short = spans.duration[id] < buckets.resolution;
    if (!is_short || open_bucket != bucket || spans.start[id] - spans.start[id - 1] >= buckets.resolution)
      expected.push_back({id, spans.interval(id), 0});
    Block& block = expected.back();
    block = {spans.duration[id] > spans.duration[block.longest] ? id : block.longest,
             {block.interval.start, spans.end(id)},
             block.count + 1};
    open_bucket = is_short ? std::optional(bucket) : std::nullopt;
  }
  RC_ASSERT(std::ranges::equal(blocks_in(TimelineIndex(profile), 0, buckets, 1), expected, [](Block a, Block b) {
    return a.longest == b.longest && a.interval == b.interval && a.count == b.count;
  }));
}

TEST(Placement, FollowsTheClocksUnlessTheyAreFarApart) {
  const ProfileClock first{{100, 200}, 1'000'000}, later{{50, 90}, 1'000'080}, unrelated{{50, 90}, 4'000'000'000'000};
  EXPECT_EQ(place_profile(later, first, false).on_axis(50), 30);
  EXPECT_EQ(place_profile(later, first, true).on_axis(50), 0);
  EXPECT_FALSE(place_profile(unrelated, first, false).by_clock);
  EXPECT_EQ(place_profile(unrelated, first, false).on_axis(60), 10);
}

TEST(TimelineRoutes, PlacesAndSearchesSeveralRanks) {
  Client client;
  client.inputs.write("job/a.json", trace_of({op_event("op", 100, 5)}, R"("distributedInfo":{"rank":0},)"));
  client.inputs.write("job/b.json", trace_of({op_event("op", 97, 5)}, R"("distributedInfo":{"rank":1},)"));
  const std::string timeline = client.open_path(client.inputs.path() + "/job") + "/timeline";
  EXPECT_EQ(members(client.get(timeline + "?profiles=0,1")["profiles"], {"rank", "start"}), "0,0 1,-3000");
  EXPECT_EQ(members(client.get(timeline + "?profiles=0,1&align=start")["profiles"], {"start"}), "0 0");
  EXPECT_EQ(client.get(timeline + "/search?profiles=0,1&text=op")["span"]["id"].text, "1s0");
  EXPECT_EQ(client.failure("GET", timeline + "?profiles=2"), "404: The run has no profile 2");
}

TEST(TimelineRoutes, SearchIgnoresCaseAndWraps) {
  Client client;
  const std::string search = client.open_trace(small_step()) + "/timeline/search?text=";
  const auto found = [&](const std::string& query) {
    const Json answer = client.get(search + query);
    return answer["index"].text + "/" + answer["total"].text + " " + answer["span"]["name"].text;
  };
  EXPECT_EQ(found("RELU"), "0/2 Relu");
  EXPECT_EQ(found("RELU&index=-1"), "1/2 relu_kernel");
  EXPECT_EQ(found("RELU&from=60001"), "1/2 relu_kernel");
  EXPECT_EQ(found("RELU&from=80001"), "0/2 Relu");
  EXPECT_EQ(found("Relu&exact=true"), "0/1 Relu");
  EXPECT_EQ(found("RELU&range=0,50000"), "/0 ");
}

TEST(TimelineRoutes, DescribesASpanWithItsLaunchesAndRows) {
  Client client;
  const std::string timeline = client.open_trace(small_step()) + "/timeline";
  const auto details = [&](const std::string& name) {
    return client.get(timeline + "/spans/" + client.get(timeline + "/search?text=" + name)["span"]["id"].text);
  };
  const Json addmm = details("addmm"), gemm = details("gemm");
  EXPECT_EQ(members({.items = {addmm}}, {"start", "self_time", "device_time", "step", "input_shapes"}),
            "20000,24000,40000,7,[[2,3]]");
  EXPECT_EQ(addmm["arguments"]["handle"].dump(), R"("9007199254740993")");
  EXPECT_EQ(members(addmm["ancestors"], {"name"}), "ProfilerStep#7 linear");
  EXPECT_THAT(members(addmm["rows"], {"view", "table", "column"}), testing::StartsWith("ops,ops,name"));
  EXPECT_EQ(gemm["short_name"].text, "gemm<float>");
  EXPECT_EQ(gemm["links"].items.at(0)["from"]["start"].text, "30000");
  EXPECT_THAT(members(gemm["rows"], {"view", "table"}), testing::StartsWith("kernels,kernels"));
  EXPECT_EQ(members({.items = {details("ProfilerStep")}}, {"device_time", "total_links"}), "45000,2");
  EXPECT_THAT(client.failure("GET", timeline + "/spans/0s9"), testing::StartsWith("404"));
}

TEST(TimelineRoutes, TotalsAreClippedToTheRange) {
  Client client;
  const std::string run = client.open_trace(small_step());
  const std::string thread = track_of_kind(client.get(run + "/timeline")["profiles"].items.at(0), "thread");
  // From 40 to 65 the self times add up to 25: step 10, addmm 5, linear 5, Relu 4 and its launch 1.
  EXPECT_EQ(client.get(run + "/timeline/totals?start=40000&end=65000&tracks=" + thread)["rows"].dump(),
            R"([["ProfilerStep#7","step",1,25000,10000],["addmm","operator",1,5000,5000],)"
            R"(["linear","operator",1,10000,5000],["Relu","operator",1,5000,4000],)"
            R"(["cudaLaunchKernel","runtime",1,1000,1000]])");
  EXPECT_EQ(client.get(run + "/timeline/totals?start=40000&end=65000")["total_rows"].text, "6");
}

TEST(Flame, MergesStacksInBothDirections) {
  Client client;
  const std::string flame = client.open_trace(small_step()) + "/flame?";
  const auto nodes = [&](const std::string& query) {
    return members(client.get(flame + query)["nodes"], {"depth", "short_name", "total_ns"});
  };
  EXPECT_EQ(nodes("time=host"),
            "0,Host time,100000 1,Steps,100000 2,linear,40000 3,addmm,25000 4,cudaLaunchKernel,1000 2,Relu,10000 "
            "3,cudaLaunchKernel,1000");
  EXPECT_EQ(
      nodes("time=device"),
      "0,Device time,47000 1,Steps,45000 2,linear,40000 3,addmm,40000 4,cudaLaunchKernel,40000 "
      "5,gemm<float>,40000 2,Relu,5000 3,cudaLaunchKernel,5000 4,relu_kernel,5000 1,(unlinked),2000 2,stray,2000");
  EXPECT_THAT(nodes("time=host&direction=bottom-up"),
              testing::StartsWith(
                  "0,Host time,100000 1,Steps,50000 1,addmm,24000 2,linear,24000 3,Steps,24000 1,linear,15000"));
  EXPECT_EQ(nodes("time=host&range=55000,100000"),
            "0,Host time,10000 1,Steps,10000 2,Relu,10000 3,cudaLaunchKernel,1000");
  const std::string addmm = client.get(flame + "time=host")["nodes"].items.at(3)["id"].text;
  EXPECT_EQ(nodes("focus=" + addmm),
            "0,Host time,100000 1,Steps,100000 2,linear,40000 3,addmm,25000 4,cudaLaunchKernel,1000");
}

TEST(Flame, WeavesPythonFramesInWithoutCountingTimeTwice) {
  Client client;
  const std::string run = client.open_trace(
      {host_event("python_function", "train", 0, 100), host_event("user_annotation", "range", 5, 90),
       op_event("Custom", 10, 50), host_event("python_function", "forward", 20, 30), op_event("mul", 25, 10)});
  EXPECT_EQ(members(client.get(run + "/flame")["nodes"], {"name", "total_ns", "self_ns"}),
            "Host time,100000,0 train,100000,50000 Custom,50000,40000 forward,10000,0 mul,10000,10000");
}

}  // namespace
}  // namespace opscope::test
