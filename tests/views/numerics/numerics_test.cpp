// All logs here are synthetic.
#include "views/numerics/numerics.h"

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <rapidcheck.h>

#include "base/sequence_match.h"
#include "base/text.h"
#include "compat/accuracy_compare/accuracy_workbook.h"
#include "load/open_run.h"
#include "support/support.h"

namespace opscope::test {
namespace {

using ::testing::HasSubstr;

// Values from -max/2 to max.
std::string finite(std::string_view op, std::string_view dtype, double max, int elements = 64, int zeros = 0,
                   std::string_view name = "") {
  return fmt::format(
      "[PRECISION] in [device=gpu:0, op={}, tensor={}, dtype={}], numel={}, num_zero={}, max={:e}, min={:e}, "
      "mean={:e}\n",
      op, name, dtype, elements, zeros, max, -max / 2, max / 8);
}

std::string faulty(std::string_view op, std::string_view dtype, int infs, int nans = 0, std::string_view max = "inf") {
  return fmt::format(
      "[PRECISION] [ERROR] in [device=gpu:0, op={}, tensor=, dtype={}], numel=64, num_nan={}, num_inf={}, num_zero=0, "
      "max={}, min=-inf, mean=-nan\n",
      op, dtype, nans, infs, max);
}

Json numerics_of(const std::vector<std::string>& logs, std::vector<std::string> options = {}) {
  const TempFolder folder;
  options.insert(options.begin(), "numerics");
  for (const std::string& log : logs) options.push_back(folder.write(fmt::format("{}/log", options.size()), log));
  return run_json(options);
}

std::string verdicts_of(const std::vector<std::string>& logs, std::vector<std::string> options = {}) {
  return cells(numerics_of(logs, std::move(options)), "verdicts", {"op", "verdict"});
}

std::string rules_of(const Json& output) {
  std::vector<std::string> rules;
  for (const Json& one : output["findings"].items) rules.push_back(one["rule"].text + ":" + one["evidence"]["op"].text);
  return join(rules, " ");
}

TEST(PrecisionLog, ReadsEveryFormOfLine) {
  const Json output = numerics_of(
      {"launching\r\n"
       "[PRECISION] in [op=a] [tensor=x] [dtype=float16], numel=4, max=2.000000e+00, min=0.000000e+00, "
       "mean=5.000000e-01\r\n"
       "===[PRECISION] [ERROR] in [op=b] [tensor=] [dtype=float], numel=4, find_nan=0, find_inf=1, max=inf, min=1, "
       "mean=inf===\n"
       "[1,0]<stdout>:[PRECISION] in [device=cpu, op=c, tensor=w[0], b, dtype=bf16], numel=5000000000, num_zero=2, "
       "max=65504, min=-1e-05, mean=3\n"
       "[PRECISION] [ERROR] in [device=gpu:0, op=d, tensor=y, dtype=], numel=4, num_nan=3, num_inf=0, max=4, min=0, "
       "mean=-nan(ind)\n"
       "Error: There are NAN or INF (num_nan=3, num_inf=0, num_zero=1) in [device=gpu:0, op=d, tensor=y, dtype=].\n"
       "Error: There are NAN or INF (num_nan=0, num_inf=2, num_zero=1) in [device=gpu:0, op=e, tensor=, dtype=fp16].\n"
       "[PRECISION] in [device=cpu, op=f, tensor=, dtype=fp32], numel=4, num_zero=0, max=2.000000e+00, "
       "min=1.000000e-03, mean=1.25"});
  EXPECT_EQ(cells(output, "verdicts", {"line", "op", "tensor", "dtype", "elements", "infs", "nans", "zeros", "max"}),
            "2,a,x,fp16,4,0,0,,2\n"
            "3,b,,fp32,4,,0,,inf\n"
            "4,c,w[0], b,bf16,5000000000,0,0,2,65504\n"
            "5,d,y,,4,0,3,,4\n"
            "7,e,,fp16,,2,0,1,\n");
  EXPECT_EQ(output["warnings"].items.at(0)["code"].text, "precision.damaged_line");
}

TEST(PrecisionLog, CountsLinesWhateverEndsThem) {
  for (const char* end : {"\n", "\r\n", "\r"}) {
    const std::string log = join(
        {"launching", std::string(trim(finite("a", "fp16", 1))), "", std::string(trim(finite("b", "fp16", 2))), ""},
        end);
    EXPECT_EQ(cells(numerics_of({log}), "verdicts", {"line", "op"}), "2,a\n4,b\n");
  }
}

TEST(PrecisionLog, NamesTheOperatorOfAnOldAbortDeepInLauncherOutput) {
  std::string log;
  for (int line = 0; line < 20'000; ++line) log += "LAUNCH INFO still training\n";
  const Json output =
      numerics_of({log + "[1,3]<stderr>:  what(): ===ERROR: in [op=softmax] [tensor=] find nan or inf===\n"});
  EXPECT_EQ(rules_of(output), "numerics.first-divergence:softmax");
  EXPECT_EQ(output["findings"].items.at(0)["evidence"]["line"].integer(), 20'001);
}

TEST(PrecisionLog, TellsDevicesApartOnOneStream) {
  std::string second = finite("b", "fp32", 1);
  second.replace(second.find("gpu:0"), 5, "gpu:1");
  const Json output = numerics_of({finite("a", "fp32", 1) + second + finite("c", "fp32", 1)});
  EXPECT_EQ(cells(output, "verdicts", {"log", "op", "line"}), "log,a,1\nlog,c,3\nlog (2),b,2\n");
}

TEST(PrecisionLog, HasASummaryAndATable) {
  const TempFolder folder;
  const std::string log = folder.write("worker_gpu.0", finite("a", "fp16", 1) + faulty("b", "fp16", 2));
  EXPECT_THAT(run_program({log}).out, HasSubstr("2, of which 1 with NaN or Inf"));
  EXPECT_EQ(cells(run_json({log}), "overview", {"format", "span_ns"}), "precision,\n");
  EXPECT_EQ(cells(run_json({"sql", log, "SELECT op FROM tensor_stats WHERE NOT is_finite"}), "result", {"op"}), "b\n");
}

TEST(Alignment, FindsASubsequenceWholeAndNeverPairsUnlikeTokens) {
  EXPECT_TRUE(rc::check([] {
    const auto tokens = rc::gen::container<std::vector<Token>>(rc::gen::inRange<Token>(0, 6));
    const std::vector<Token> a = *tokens, b = *tokens;
    const Matches matches = match_sequences(a, b);
    for (size_t index = 0; index < matches.size(); ++index) {
      RC_ASSERT(a.at(matches[index].first) == b.at(matches[index].second));
      if (index == 0) continue;
      RC_ASSERT(matches[index - 1].first < matches[index].first && matches[index - 1].second < matches[index].second);
    }
  }));
  std::vector<Token> whole(5000), part;
  for (Token index = 0; index < whole.size(); ++index) {
    whole[index] = index;
    if (index % 7 != 0 && (index < 1000 || index > 3000)) part.push_back(index);
  }
  EXPECT_EQ(match_sequences(whole, part).size(), part.size());
  EXPECT_EQ(match_sequences(part, whole).size(), part.size());
}

// The update is longer than the rest of the step, so skipping a whole step of the test would be the shorter edit.
TEST(Alignment, SurvivesCastsRenamedTensorsAndASkippedUpdate) {
  std::string reference, test;
  for (int step = 0; step < 3; ++step) {
    reference += finite("matmul", "fp32", 1, 64, 0, fmt::format("a{}", step)) + finite("matmul_grad", "fp32", 1);
    test += finite("cast", "fp16", 1) + finite("matmul", "fp16", 1, 64, 0, "b") + finite("matmul_grad", "fp16", 1);
    for (int weight = 0; weight < 4; ++weight) {
      reference += finite("adam_", "fp32", 1);
      if (step > 0) test += finite("adam_", "fp32", 1);
    }
  }
  const Json output = numerics_of({reference, test});
  EXPECT_EQ(cells(output, "verdicts", {"reference_line"}), "\n1\n2\n\n7\n8\n9\n10\n11\n12\n\n13\n14\n15\n16\n17\n18\n");
  EXPECT_EQ(cells(output, "unpaired_tensors", {"side", "line"}),
            "reference,3\nreference,4\nreference,5\nreference,6\ntest,1\ntest,4\ntest,11\n");
}

TEST(Verdicts, JudgeRangeByEachLinesOwnType) {
  EXPECT_EQ(verdicts_of({finite("a", "fp32", 1e6) + finite("b", "fp32", 1e6) + finite("c", "fp32", 1e6),
                         finite("a", "bf16", 1e6) + faulty("b", "fp16", 3) + faulty("c", "fp16", 3)}),
            "a,fine\nb,overflow\nc,inherited\n");
  EXPECT_EQ(verdicts_of({finite("a", "fp32", 500), faulty("a", "fp8_e4m3", 0, 2, "nan")}), "a,overflow\n");
  EXPECT_EQ(verdicts_of({finite("a", "fp32", 500), finite("a", "fp8_e4m3", 448)}), "a,overflow\n");
  EXPECT_EQ(verdicts_of({finite("a", "fp32", 400), faulty("a", "fp8_e4m3", 0, 2, "nan")}), "a,nan\n");
  EXPECT_EQ(verdicts_of({finite("a", "fp32", 1e-7), finite("a", "fp16", 1.2e-7, 64, 40)}), "a,underflow\n");
  EXPECT_EQ(verdicts_of({finite("a", "fp32", 1), finite("a", "fp16", 1, 64, 40)}), "a,fine\n");
}

TEST(Verdicts, FindAFiniteDifferenceButNotNoiseOrMasks) {
  const std::vector<std::string> logs = {finite("a", "fp32", 1) + finite("b", "fp32", 1) + finite("c", "fp32", 1),
                                         finite("a", "fp16", 1.01) + finite("b", "fp16", 1.5) + finite("c", "fp16", 2)};
  EXPECT_EQ(verdicts_of(logs), "a,fine\nb,diverged\nc,inherited\n");
  EXPECT_EQ(verdicts_of(logs, {"--tolerance", "40"}), "a,fine\nb,fine\nc,diverged\n");
  EXPECT_EQ(verdicts_of({finite("a", "fp32", 1) + finite("sum", "fp32", 1e-7, 4),
                         finite("a", "fp16", 1) + finite("sum", "fp16", 5e-4, 4)}),
            "a,fine\nsum,fine\n");
  EXPECT_EQ(verdicts_of({faulty("add", "fp32", 28, 0, "1"), faulty("add", "fp16", 28, 0, "1")}), "add,fine\n");
  EXPECT_EQ(verdicts_of({faulty("masked_fill", "fp16", 28, 0, "1")}), "masked_fill,fine\n");
  EXPECT_EQ(verdicts_of({faulty("log", "fp16", 28, 0, "1")}), "log,overflow\n");
}

TEST(FirstCause, PutsAForwardOverflowBeforeRoutineOverflowOfGradients) {
  const auto step = [](double activation) {
    return finite("matmul", "fp32", activation) + finite("mean_grad", "fp32", 0.125) + finite("matmul_grad", "fp32", 3);
  };
  const std::string skipped =
      finite("matmul", "fp16", 1) + finite("mean_grad", "fp32", 4096) + faulty("matmul_grad", "fp16", 1);
  const std::string halved =
      finite("matmul", "fp16", 1) + finite("mean_grad", "fp32", 2048) + finite("matmul_grad", "fp16", 49152);
  const Json routine = numerics_of({step(1) + step(1), skipped + halved});
  EXPECT_EQ(rules_of(routine), "numerics.first-divergence:matmul_grad");
  EXPECT_EQ(routine["findings"].items.at(0)["evidence"]["suggested_loss_scale"].number(), 16384);  // 65504 / 3 = 21835
  EXPECT_EQ(cells(routine, "verdicts", {"loss_scale", "verdict"}),
            "32768,fine\n32768,fine\n32768,overflow\n16384,fine\n16384,fine\n16384,fine\n");
  EXPECT_EQ(rules_of(numerics_of({step(1) + step(1e5), skipped + faulty("matmul", "fp16", 1)})),
            "numerics.first-divergence:matmul numerics.loss-scale:matmul_grad");
}

TEST(FirstCause, EstimatesAScaleThatIsNoPowerOfTwoAndDoubtsAWrongOne) {
  const std::vector<std::string> logs = {finite("a_grad", "fp32", 0.5), finite("a_grad", "fp16", 500)};
  EXPECT_EQ(cells(numerics_of(logs), "tensor_logs", {"loss_scale"}), "1000\n");
  EXPECT_EQ(numerics_of(logs, {"--loss-scale", "8"})["warnings"].items.at(0)["code"].text,
            "numerics.loss_scale_differs");
}

TEST(FirstCause, TripsTheGateWhateverItsVerdict) {
  const TempFolder folder;
  const std::string good = folder.write("good", finite("a", "fp32", 1e-9));
  const std::string bad = folder.write("bad", finite("a", "fp16", 0, 64, 64));
  EXPECT_EQ(run_program({"numerics", good, bad, "--fail-if", "diverged"}).status, 1);
  EXPECT_EQ(run_program({"numerics", good, bad}).status, 0);
  EXPECT_EQ(run_program({"numerics", good, good, "--fail-if", "diverged"}).status, 0);
  EXPECT_EQ(run_program({"numerics", good, bad, "--loss-scale", "0"}).status, 2);
  const std::string trace = folder.write("trace", trace_of({op_event("a", 0, 1)}));
  EXPECT_EQ(run_program({"numerics", good, trace, "--fail-if", "diverged"}).status, 2);
}

TEST(FirstCause, IsFoundInAnyOfSeveralLogsAndInEveryFormat) {
  for (const char* faulty_log : {"worker_gpu.0", "worker_gpu.2"}) {
    const TempFolder folder;
    folder.write("worker_gpu.1", finite("exp", "fp16", 2));
    folder.write(faulty_log, faulty("exp", "fp16", 3));
    for (const char* format : {"text", "json"}) {
      const Outcome outcome = run_program({"numerics", folder.path(), "--fail-if", "diverged", "--format", format});
      EXPECT_EQ(outcome.status, 1);
      EXPECT_THAT(outcome.out, HasSubstr("First cause: exp overflows fp16"));
    }
  }
}

TEST(FirstCause, DoubtsAReferenceThatIsNarrowerThanTheTest) {
  const Json output = numerics_of({faulty("exp", "fp16", 3), finite("exp", "fp32", 1e5)});
  EXPECT_EQ(output["warnings"].items.at(0)["code"].text, "numerics.coarser_reference");
  EXPECT_THAT(output["findings"].items.at(0)["advice"].text, HasSubstr("Only the reference is not finite"));
}

TEST(OneLog, ListsWhatWouldNotFitFp16) {
  const std::string log = finite("fits", "fp32", 65519) + finite("large", "fp32", 65520) +
                          finite("small_grad", "fp32", 1e-6) + finite("large_grad", "fp32", 100) +
                          finite("adam", "fp32", 1e-9);
  EXPECT_EQ(cells(numerics_of({log}), "fp16_risks", {"op", "risk"}), "large,overflow\nsmall_grad,underflow\n");
  const Json scaled = numerics_of({log}, {"--loss-scale", "1024"});
  EXPECT_EQ(cells(scaled, "fp16_risks", {"op", "risk"}), "large,overflow\nlarge_grad,overflow\n");
  EXPECT_EQ(rules_of(scaled), "numerics.fp16-overflow-risk:large_grad");
}

TEST(AccuracyWorkbook, ContinuesOnFurtherSheets) {
  const TempFolder folder;
  std::string log;
  for (int line = 0; line < 7; ++line) log += finite("a", "fp16", 1);
  const opscope::Run run = open_run({folder.write("worker_cpu", log)});
  const std::string bytes = accuracy_workbook(run_view(numerics_view(), {.runs = {&run}}), 5);  // 3 + 3 + 1 rows.
  EXPECT_TRUE(contains(bytes, "xl/worksheets/sheet3.xml"));
  EXPECT_FALSE(contains(bytes, "xl/worksheets/sheet4.xml"));
}

TEST(PrecisionCorpus, EveryTrainedPairGivesItsPlantedCause) {
  REQUIRE_CORPUS();
  for (const std::string name : {"attention-static", "attention-dynamic", "loss-scale", "clean-2.5-cpu"}) {
    const std::string folder = corpus("paddle-precision/synthetic-" + name);
    const Json truth = read_json(corpus("paddle-precision/expected/synthetic-" + name + ".exact.json"));
    for (size_t rank = 0; rank < truth.items.size(); ++rank) {
      SCOPED_TRACE(name + " " + truth.items[rank].key);
      const Json &log = truth.items[rank], &first = log["first_nonfinite_fp16"];
      const Json output = run_json({"numerics", folder + "/fp32", folder + "/fp16", "--rank", std::to_string(rank)});
      EXPECT_EQ(cells(output, "tensor_logs", {"tensors", "loss_scale"}),
                log["fp16_lines"].text + "," + log["loss_scale"].text + "\n");
      ASSERT_EQ(output["findings"].items.size(), first.is_null() ? 0U : 1U);
      if (first.is_null()) continue;
      const Json& evidence = output["findings"].items.front()["evidence"];
      for (const char* key : {"op", "tensor", "line", "step"}) EXPECT_EQ(evidence[key].text, first[key].text);
      EXPECT_EQ(evidence["reference_line"].text, log["same_tensor_in_fp32"]["line"].text);
      EXPECT_EQ(evidence["reference_max"].number(), log["same_tensor_in_fp32"]["max"].number());
    }
  }
}

TEST(PrecisionCorpus, EveryOddInputGivesAReport) {
  REQUIRE_CORPUS();
  for (const auto& [name, partners] : std::map<std::string, std::string>{{"all-grammars", "2\n3\n4\n5\n7\n8\n"},
                                                                         {"cut-line", "1\n\n"},
                                                                         {"huge-numel", "1\n"},
                                                                         {"pir-names", "1\n2\n"},
                                                                         {"shifted-casts", "\n\n1\n2\n"}}) {
    const std::string folder = corpus("paddle-precision/synthetic-odd/" + name);
    EXPECT_EQ(cells(run_json({"numerics", folder + "/fp32", folder + "/fp16"}), "verdicts", {"reference_line"}),
              partners);
  }
  EXPECT_EQ(
      cells(run_json({"numerics", corpus("paddle-precision/synthetic-odd/fp32-only")}), "fp16_risks", {"op", "risk"}),
      "matmul_v2,overflow\nexp,overflow\nscale,underflow\nmatmul_v2_grad,underflow\n");
}

}  // namespace
}  // namespace opscope::test
