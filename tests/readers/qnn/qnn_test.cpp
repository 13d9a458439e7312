#include <fmt/core.h>

#include "base/text.h"
#include "model/graph.h"
#include "support/support.h"

namespace opscope::test {
namespace {

// All files here are synthetic.

Json answer_on(std::string view, const std::string& text, std::vector<std::string> more = {}) {
  const TempFolder folder;
  more.insert(more.begin(), {std::move(view), folder.write("file", text)});
  return run_json(more);
}

std::string htp_event(int pid, int thread, int64_t start, int cycles, int op, std::string_view flag) {
  return fmt::format(
      R"({{"name":"q::k{4}","ph":"X","pid":{0},"tid":{1},"ts":{2},"dur":{3},"args":{{"opid":"0x1{4:08x}","cyc/pkt":"N/A","flags":{{"flags":["{5}"]}}}}}})",
      pid, thread, start, cycles, op, flag);
}

constexpr int64_t kLate = int64_t{1} << 33;

std::string small_optrace() {
  return trace_of({htp_event(0, 513, kLate, 100, 2, "uses_hvx"), htp_event(0, 512, kLate + 20, 40, 3, "uses_hvx"),
                   htp_event(0, 256, kLate + 50, 20, 1, "uses_hmx"), htp_event(0, 256, kLate + 90, 30, 1, "uses_dma"),
                   htp_event(7, 256, kLate + 50, 20, 1, "uses_hmx"), htp_event(0, 1, kLate, 5, 0, ""),
                   R"({"ph":"M","pid":7,"name":"process_name","args":{"name":"QNN::conv","opid":"0x01"}})"});
}

TEST(Optrace, CountsEachOperatorOnceAndGivesEachCycleToOne) {
  const Json report = answer_on("npu", small_optrace());
  EXPECT_EQ(cells(report, "npu_operators", {"name", "work_cycles", "dominant_cycles", "matrix_cycles"}),
            "opid 2,100,50,0\nconv,50,40,20\nopid 3,40,30,0\n");
  EXPECT_EQ(cells(report, "npu_totals", {"elapsed_cycles", "work_cycles", "clock_mhz"}), "120,190,\n");
}

TEST(Optrace, CyclesStayCyclesUntilThereIsAClock) {
  EXPECT_EQ(answer_on("sql", small_optrace(), {"SELECT time_ns FROM spans"})["warnings"].items.at(0)["code"].text,
            "sql.counts_cycles");
  EXPECT_EQ(cells(answer_on("summary", small_optrace()), "overview", {"device_time_cycles", "span_cycles"}),
            "190,120\n");
  EXPECT_EQ(cells(answer_on("summary", small_optrace(), {"--clock-mhz", "500"}), "overview", {"device_time_ns"}),
            "380\n");
}

TEST(Optrace, TakesTheClockOfTheTracedInferenceAndTheTrafficOfItsSummary) {
  const auto inference = [](int64_t first_cycle, int cycles) {
    return fmt::format(
        R"({{"name":"Inference","ph":"X","pid":0,"tid":0,"ts":1,"dur":1,"args":{{"start_ticks":{0},"end_ticks":{1},"start_cycles":{0},"end_cycles":{2}}}}})",
        first_cycle, first_cycle + 192, first_cycle + cycles);
  };
  const TempFolder folder;
  folder.write("t.json", small_optrace());
  folder.write("t_runtrace.json",
               R"({"traceEvents":[)" + inference(kLate - 10, 5000) + "," + inference(2 * kLate, 9000) + ",]}");
  folder.write(
      "t_qnn_htp_analysis_summary.json",
      R"({"type_code":"QHAS","data":{"htp_op_instances":{"data":[{"op_id":"0x0100000002","dram_read":64}]},"x":{"inf_per_s":)");
  EXPECT_EQ(cells(run_json({"npu", folder.path()}), "npu_totals", {"clock_mhz", "dram_bytes"}), "500,64\n");
}

TEST(ViewerLog, KeepsPartitionsApartAndLeavesOutWhatIsNotAnInference) {
  std::string log =
      "Msg Timestamp, Message, Time, Unit of Measurement, Timing Source, Event Level, Event "
      "Identifier\n0,FINALIZE,99,US,BACKEND,SUB-EVENT,a\n";
  for (const std::string_view name : {"a", "b", "a", "b"})
    log += fmt::format("0,EXECUTE,10,US,NETRUN,ROOT,null\n0,EXECUTE,4,US,BACKEND,SUB-EVENT,{}:OpId_1\n", name);
  EXPECT_EQ(cells(answer_on("ops", log), "ops", {"name", "calls", "device_time_ns"}),
            "Partition 0: a,2,8000\nPartition 1: b,2,8000\n");
  EXPECT_EQ(cells(answer_on("steps", log), "steps", {"step", "time_ns"}), "0,20000\n1,20000\n");
}

// A chain of operators, whose tensors have these scales.
std::string chain_graph(const std::vector<std::string_view>& ops, const std::vector<std::string_view>& scales) {
  std::vector<std::string> nodes, tensors;
  for (size_t index = 0; index < scales.size(); ++index) {
    tensors.push_back(fmt::format(
        R"("t{}":{{"type":3,"data_type":1046,"dims":[1],"quant_params":{{"definition":1,"encoding":{},"scale_offset":{{"scale":{},"offset":-5}}}}}})",
        index, scales[index].empty() ? INT32_MAX : 0, scales[index].empty() ? "0" : scales[index]));
    if (index < ops.size())
      nodes.push_back(fmt::format(R"("n{0}":{{"type":"{1}","input_names":["t{0}"],"output_names":["t{2}"]}})", index,
                                  ops[index], index + 1));
  }
  return fmt::format(R"({{"model.cpp":"m","graph":{{"tensors":{{{}}},"nodes":{{{}}}}}}})", join(tensors, ","),
                     join(nodes, ","));
}

std::string graph_rules(const std::string& graph) {
  const Json report = answer_on("graph", graph);
  std::string rules;
  for (const Json& finding : report["findings"].items) rules += finding["rule"].text + " ";
  return rules;
}

constexpr std::string_view kLogHeadings =
    "Msg Timestamp,Message,Time,Unit of Measurement,Timing Source,Event Level,Event Identifier\n";

std::string inference_of(std::string_view op, std::string_view micros) {
  return fmt::format("0,EXECUTE,90,US,NETRUN,ROOT,null\n0,EXECUTE,{},US,BACKEND,SUB-EVENT,{}:OpId_1\n", micros, op);
}

TEST(Graph, TakesTheCostsOfEveryPartitionAndNoneOfAnotherModel) {
  const TempFolder folder;
  folder.write("m_net.json", chain_graph({"Relu", "Relu"}, {"", "", ""}));
  folder.write("a.csv", std::string(kLogHeadings) + inference_of("n0", "30") + inference_of("n1", "10"));
  folder.write("b.csv", std::string(kLogHeadings) + inference_of("other", "60"));
  EXPECT_EQ(cells(run_json({"graph", folder.path()}), "nodes", {"name", "time_ns", "share"}),
            "n0,30000,75\nn1,10000,25\n");
  EXPECT_NE(run_program({"npu", folder.path()}).out.find("2, told apart by Rank"), std::string::npos);
}

TEST(ViewerLog, NamesATimeThatIsNoNumber) {
  EXPECT_EQ(answer_on("npu", std::string(kLogHeadings) + inference_of("a", "1") + inference_of("a", "####"))["warnings"]
                .items.at(0)["code"]
                .text,
            "table.bad_cell");
}

TEST(ViewerLog, TextMayBeIndentedWithTabsOrNoBreakSpaces) {
  for (const std::string_view indent : {"    ", "\t", "\u00A0 \u00A0 "}) {
    const std::string log = fmt::format(
        "Log File Created: today\nqnn-net-run v2\nExecute Stats (Each Inference):\nExecute Stat 1\nAccelerator "
        "(execute) time (cycles) "
        ": 7 cycles\n{}conv:OpId_1 (cycles) : 7 cycles\n",
        indent);
    EXPECT_EQ(cells(answer_on("npu", log), "npu_operators", {"name", "work_cycles"}), "conv,7\n");
  }
}

TEST(Graph, ReadsCodesAsTheyAreMeant) {
  EXPECT_EQ(
      cells(answer_on("graph", chain_graph({"Dequantize"}, {"0.5", ""})), "tensors", {"dtype", "scale", "zero_point"}),
      "uint16,0.5,5\nuint16,,\n");
}

TEST(Graph, FindsBadScalesFloatIslandsAndNeedlessConversions) {
  EXPECT_EQ(graph_rules(chain_graph({"Quantize", "Conv2d", "Dequantize", "Softmax"}, {"", "0.5", "1e-6", "", ""})), "");
  EXPECT_EQ(graph_rules(chain_graph({"Conv2d"}, {"0", "2e36"})), "quant.zero-scale quant.absurd-scale ");
  EXPECT_EQ(graph_rules(chain_graph({"Conv2d", "Dequantize", "Erf", "Quantize"}, {"1", "1", "", "", "1"})),
            "quant.float-island ");
  EXPECT_EQ(graph_rules(chain_graph({"Conv2d", "Dequantize", "Quantize"}, {"1", "1", "", "1"})),
            "quant.needless-requantisation ");
}

TEST(Graph, AProfileBesideItPricesItsNodes) {
  const Json report = run_json({"graph", project_file("examples/qualcomm")});
  EXPECT_THAT(cells(report, "nodes", {"name", "work_cycles", "share"}),
              testing::StartsWith("stage0/block0/gelu,80000,25\n"));
}

}  // namespace
}  // namespace opscope::test
