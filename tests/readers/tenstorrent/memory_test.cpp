#include <fmt/core.h>

#include "base/text.h"
#include "io/process.h"
#include "support/database.h"
#include "support/support.h"

namespace opscope::test {
namespace {

// A synthetic report of chips with two cores.
class MemoryReport {
 public:
  MemoryReport() {
    database_.run(
        "CREATE TABLE devices (device_id, num_x_cores, num_y_cores, worker_l1_size, address_at_first_l1_cb_buffer);"
        "CREATE TABLE operations (operation_id, name, duration); CREATE TABLE captured_graph (operation_id, "
        "captured_graph);"
        "CREATE TABLE buffers (operation_id, device_id, address, max_size_per_bank, buffer_type);"
        "CREATE TABLE tensors (tensor_id, memory_config, device_id, address, buffer_type);"
        "CREATE TABLE input_tensors (operation_id, input_index, tensor_id); CREATE TABLE output_tensors (operation_id, "
        "output_index, tensor_id);"
        "CREATE TABLE local_tensor_comparison_records (tensor_id, actual_pcc, desired_pcc, matches);"
        "CREATE TABLE global_tensor_comparison_records (tensor_id, actual_pcc, desired_pcc, matches);"
        "INSERT INTO devices VALUES (0, 2, 1, 10000, 0), (1, 2, 1, 10000, 0);");
  }

  void operation(int id, const std::vector<std::string>& nodes = {}, std::string_view name = "ttnn.op") {
    database_.run(fmt::format(
        "INSERT INTO operations VALUES ({0}, '{1}', 0.001); INSERT INTO captured_graph VALUES ({0}, '[{2}]')", id, name,
        join(nodes, ",")));
  }
  void insert(std::string_view table, std::string_view rows) {
    database_.run(fmt::format("INSERT INTO {} VALUES {}", table, rows));
  }
  Json view(std::string name) const { return run_json({std::move(name), folder.path()}); }

  TempFolder folder;

 private:
  TestDatabase database_{folder.path() + "/db.sqlite"};
};

std::string graph_node(std::string_view type, std::string_view params) {
  return fmt::format(R"({{"node_type":"{}","params":{{{}}}}})", type, params);
}

std::string circular_buffer(int bytes, int core, bool is_view = false) {
  return graph_node(
      "circular_buffer_allocate",
      fmt::format(R"("address":0,"size":"{0}","core_range_set":"{{[{1}-0 - {1}-0]}}","globally_allocated":"{2}")",
                  bytes, core, is_view));
}

TEST(TenstorrentMemory, AddsEachCoreByItselfOnTopOfTheLastSnapshotAndCountsViewsOnce) {
  MemoryReport report;
  report.operation(1);
  report.operation(2, {circular_buffer(6000, 0), circular_buffer(5000, 1), circular_buffer(2000, 1, true)});
  report.insert(
      "tensors",
      R"((0, 'MemoryConfig(memory_layout=TensorMemoryLayout::HEIGHT_SHARDED,buffer_type=BufferType::L1,shard_spec=ShardSpec{grid=[{"start":{"x":1,"y":0},"end":{"x":1,"y":0}], shape=[32, 32]})', 0, 8000, 1))");
  report.insert("output_tensors", "(1, 0, 0)");
  report.insert("input_tensors", "(2, 0, 0)");
  report.insert("buffers", "(1, 0, 8000, 2000, 1), (2, 0, 8000, 2000, 1), (1, 0, 8000, 500, 0)");
  EXPECT_EQ(cells(report.view("buffers"), "operations",
                  {"id", "peak_bytes", "peak_percent", "circular_buffer_bytes", "live_bytes"}),
            "1,2000,20,0,2000\n2,7000,70,5000,2000\n");
  EXPECT_EQ(cells(report.view("memory"), "peaks", {"space", "peak_bytes"}), "DRAM,500\nL1,7000\n");
  EXPECT_EQ(cells(report.view("ops"), "ops", {"calls", "self_host_time_ns"}), "2,2000000\n");
}

TEST(TenstorrentMemory, ATensorIsStaleAfterItsLastUseByNumberAndAlsoIfNeverUsed) {
  MemoryReport report;
  for (int id = 8; id <= 11; ++id) {
    report.operation(id, id == 11 ? std::vector{circular_buffer(100, 0)} : std::vector<std::string>());
    report.insert("buffers", fmt::format("({0}, 0, 9000, 1000, 1), ({0}, 0, 8000, 300, 1)", id));
  }
  report.insert("tensors", "(0, '', 0, 9000, 1), (1, '', 0, 8000, 1)");
  report.insert("output_tensors", "(8, 0, 0), (8, 1, 1)");
  report.insert("input_tensors", "(9, 0, 1), (10, 0, 1)");
  const Json buffers = report.view("buffers");
  EXPECT_EQ(cells(buffers, "operations", {"stale_bytes"}), "0\n1000\n1000\n1300\n");
  EXPECT_EQ(buffers["findings"].items.at(0)["evidence"]["tensor"].integer(), 0);
  EXPECT_EQ(buffers["findings"].items.at(0)["evidence"]["lowers_peak_bytes"].integer(),
            100);  // Operation 8 then has the peak.
}

TEST(TenstorrentMemory, SnapshotsFoldIntoLifetimesInAnyOrderAndAnAddressCanBeReused) {
  MemoryReport report;
  const std::string place = R"("address":64,"type":"L1","max_size_per_bank":10)";
  report.operation(1);
  report.operation(2);
  report.operation(3);
  report.operation(4, {graph_node("buffer_deallocate", place), graph_node("buffer_allocate", place)});
  report.operation(5);
  report.insert("buffers", "(3, 0, 64, 10, 1), (1, 0, 64, 10, 1), (4, 0, 64, 10, 1), (2, 0, 64, 10, 1)");
  EXPECT_EQ(cells(report.view("buffers"), "buffers", {"allocated_in", "freed_in"}), "1,4\n4,5\n");
}

TEST(TenstorrentMemory, LinksKernelsRecordedOnceOrForEachDeviceAndNamesTheFirstMismatch) {
  const std::string table =
      "OP CODE,OP TYPE,DEVICE ID,DEVICE KERNEL DURATION [ns]\nAdd,tt_dnn_device,0,5\nAdd,tt_dnn_device,1,7\n";
  const std::string add = graph_node("function_start", R"("name":"Add")");
  for (const std::vector<std::string>& calls : {std::vector{add}, std::vector{add, add}}) {
    MemoryReport report;
    report.operation(1, calls);
    report.folder.write("perf/ops.csv", table);
    EXPECT_EQ(cells(report.view("buffers"), "operations", {"device_time_ns"}), "7\n");
  }
  MemoryReport report;
  report.operation(1, {graph_node("function_start", R"("name":"Mul")")});
  report.folder.write("perf/ops.csv", table);
  EXPECT_THAT(report.view("buffers")["warnings"].items.at(0)["message"].text,
              testing::HasSubstr("operation 1 (ttnn.op) runs Mul where the performance report has Add in row 3"));
}

TEST(TenstorrentMemory, TheFirstGoldenCheckThatFailsByItselfIsTheCause) {
  MemoryReport report;
  for (int id = 1; id <= 3; ++id) {
    report.operation(id, {}, fmt::format("ttnn.op{}", id));
    report.insert("tensors", fmt::format("({}, '', 0, 0, 0)", id));
    report.insert("output_tensors", fmt::format("({0}, 0, {0})", id));
  }
  report.insert("local_tensor_comparison_records", "(1, 1, 0.99, 1), (2, 0.5, 0.99, 0), (3, 0.995, 0.99, 'True')");
  report.insert("global_tensor_comparison_records", "(1, 1, 0.99, 1), (2, 0.5, 0.99, 0), (3, 0.4, 0.99, 0)");
  const Json output = report.view("numerics");
  EXPECT_EQ(cells(output, "reference_checks", {"op", "verdict", "local_pcc", "global_pcc"}),
            "ttnn.op1,fine,1,1\nttnn.op2,diverged,0.5,0.5\nttnn.op3,inherited,0.995,0.4\n");
  EXPECT_EQ(output["findings"].items.at(0)["evidence"]["op"].text, "ttnn.op2");
  EXPECT_THAT(run_program({"numerics", report.folder.path()}).out,
              testing::HasSubstr("3 tensors: 1 fine, 1 diverged, 1 inherited"));
  EXPECT_EQ(run_program({"numerics", report.folder.path(), "--fail-if", "diverged"}).status, 1);
}

TEST(TenstorrentMemory, TheOperationShownFirstIsAtThePeakOfAnyRank) {
  const TempFolder folder;
  for (int rank = 0; rank < 2; ++rank) {
    MemoryReport report;
    report.operation(1, {circular_buffer(rank == 0 ? 3000 : 1000, 0)});
    report.operation(2, {circular_buffer(rank == 0 ? 1000 : 5000, 0)});
    folder.write(fmt::format("rank{}/db.sqlite", rank), read_text(report.folder.path() + "/db.sqlite"));
  }
  EXPECT_EQ(cells(run_json({"operation", folder.path()}), "operation_place", {"id"}), "2\n");
}

TEST(TenstorrentMemory, ShowsOneOperation) {
  const Json page = run_json({"operation", project_file("examples/tenstorrent")});
  EXPECT_EQ(cells(page, "operation_place", {"previous", "id", "next"}), "3,4,5\n");
  EXPECT_EQ(cells(page, "operation_free", {"address", "bytes"}),
            fmt::format("{},{}\n", 103712 + 800 * 1024, 1499136 - 103712 - 928 * 1024));
  EXPECT_EQ(run_program({"operation", project_file("examples/tenstorrent"), "--id", "99"}).status, 2);
}

TEST(TenstorrentCorpus, DatabasesGiveTheirPeaksAndWhatThePeerFinds) {
  REQUIRE_CORPUS();
  for (const std::string name : {"synthetic-mlp-2024", "synthetic-mlp-v3.3-two-ranks"}) {
    const Json expected = read_json(corpus("tenstorrent/expected/" + name + ".json"));
    for (const Json& rank : expected.items) {
      const Json ours = run_json({"buffers", corpus("tenstorrent/memory/" + name), "--rank", rank.key.substr(5)});
      const std::vector<Json>& rows = ours["tables"]["operations"]["rows"].items;
      ASSERT_EQ(rows.size(), rank["peer"]["ops"].items.size());
      for (size_t index = 0; index < rows.size(); ++index) {
        const Json &row = rows[index], &peer = rank["peer"]["ops"].items[index];
        SCOPED_TRACE(fmt::format("{} {} operation {}", name, rank.key, row["id"].text));
        EXPECT_EQ(row["peak_bytes"].integer(),
                  rank["by_construction"]["peak_l1_bytes_per_core"][row["id"].text].integer());
        EXPECT_EQ(row["free_segments"].integer(), peer["freeSegments"].integer());
        EXPECT_EQ(row["largest_free_bytes"].integer(), peer["largestFreeBytes"].integer());
        EXPECT_NEAR(*row["left_percent"].number(), *peer["fullnessPercent"].number(), 1e-9);
      }
    }
    EXPECT_EQ(cells(run_json({"numerics", corpus("tenstorrent/memory/" + name), "--rank", "0"}), "verdicts",
                    {"tensor", "verdict"}),
              "tensor 4,fine\ntensor 6,fine\ntensor 9,inherited\ntensor 11,diverged\n");
    EXPECT_TRUE(run_json({"buffers", corpus("tenstorrent/memory/" + name),
                          corpus("tenstorrent/perf/synthetic-mlp")})["warnings"]
                    .items.empty());
  }
  EXPECT_THAT(cells(run_json({"memory", corpus("tenstorrent/memory/captured-graph-concat.json")}), "peaks",
                    {"space", "peak_bytes"}),
              testing::HasSubstr("L1,557056\n"));
}

TEST(TenstorrentCorpus, SideFilesGiveTheirCounts) {
  REQUIRE_CORPUS();
  const Json counts = read_json(corpus("tenstorrent/expected/counts.json"));
  for (const Json& expected : counts.items) {
    SCOPED_TRACE(expected.key);
    const std::string path = corpus("tenstorrent/" + expected.key);
    const auto rows = [&](std::string view, std::string_view table) {
      return run_json({std::move(view), path})["tables"][table]["rows"].items;
    };
    if (!expected["mmio_chips"].is_null()) {
      EXPECT_EQ(rows("topology", "chips").size(), expected["chips"].integer());
      EXPECT_EQ(rows("topology", "chip_links").size(),
                *expected["ethernet_links"].integer() + *expected["remote_links"].integer());
    } else if (!expected["transfers"].is_null()) {
      EXPECT_EQ(rows("noc", "noc_transfers").size(), expected["transfers"].integer());
      EXPECT_EQ(rows("noc", "noc_links").at(0)["peak_demand"].number(),
                expected["highest_single_link_demand"].number());
    } else if (!expected["zone_cycles"].is_null()) {
      const double clock = contains(expected["first_line"].text, "1350") ? 1.35 : 1;
      double cycles = 0, nanos = 0;
      for (const Json& zone : expected["zone_cycles"].items) cycles += *zone.number();
      for (const Json& zone : rows("kernels", "device_ranges")) nanos += *zone["time_ns"].number();
      EXPECT_NEAR(nanos, cycles / clock, 4);
    } else {
      // Each transfer is a span too, and there are two zones and their program.
      EXPECT_EQ(load_path(path)->timeline.spans.size(),
                *expected["noc_events"].integer() + rows("noc", "noc_transfers").size() + 2 + 1);
    }
  }
  for (const std::string_view name :
       {"memory/empty-2024-08", "memory/empty-2024-09", "memory/segformer-config.json", "npe/synthetic-npe_viz", ""}) {
    EXPECT_EQ(run_program({"summary", corpus(fmt::format("tenstorrent/{}", name))}).status, 0) << name;
  }
}

}  // namespace
}  // namespace opscope::test
