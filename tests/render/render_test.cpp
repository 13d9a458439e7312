#include "render/render.h"

#include <gmock/gmock.h>

#include <cmath>

#include "base/text.h"
#include "render/symbol.h"
#include "render/terminal.h"
#include "support/support.h"

namespace opscope::test {
namespace {

using testing::HasSubstr;

Report report_of(std::vector<Row> rows) {
  return {.title = "Title",
          .tables = {{.name = "work",
                      .title = "Work",
                      .columns = {{"name", Unit::kSymbol, "Name"}, {"time_ns", Unit::kNanos, "Time", kAdditive}},
                      .rows = std::move(rows)}}};
}

TEST(RenderText, FoldsTheRowsPastTheTopIntoTheirSum) {
  EXPECT_EQ(render_text(report_of({{"gemm", 3'000}, {"relu", 200}, {"add", 50}}), {.top = 1}),
            "Title\n\n"
            "Name         Time\n"
            "gemm      3.00 µs\n"
            "(2 more)   250 ns\n");
}

TEST(RenderText, FoldsAWarningOverFilesButNotWithinOne) {
  const Report report{.title = "Title",
                      .warnings = {{"x.skipped", "a", 1, "No shapes."},
                                   {"x.skipped", "a", 1, "No stacks."},
                                   {"x.skipped", "b", 1, "No shapes."},
                                   {"x.skipped", "b", 1, "No stacks."}}};
  EXPECT_EQ(render_text(report, {}),
            "Title\n\nWarnings\n! a: No shapes. Also in 1 other file. [x.skipped]\n! a: No stacks. [x.skipped]\n");
}

TEST(RenderText, AViewWithoutItsDataShowsOnlyWhy) {
  const std::string text = run_program({"idle", project_file("examples/pytorch-cpu")}).out;
  EXPECT_EQ(text.substr(text.find('\n'), 13), "\n\nWarnings\n! ");
}

TEST(RenderText, NoLineOfAnyViewIsWiderThanTheTerminal) {
  const TempFolder folder;
  const std::string name = std::string(150, 'k') + "漢字漢字";
  const std::string path = folder.write(name, trace_of({step_event(1, 0, 50), op_event("漢字" + name, 1, 9),
                                                        launch_event(1, 2), kernel_event(name, 5, 500, 1)}));
  for (const size_t width : {40, 60, 80, 132}) {
    for (const char* view : {"summary", "kernels", "ops", "steps"}) {
      const Outcome outcome = run_program({view, path}, width);
      EXPECT_EQ(outcome.status, 0);
      for (const std::string_view line : split(outcome.out, '\n')) EXPECT_LE(display_width(line), width) << line;
    }
  }
  EXPECT_EQ(display_width("漢字"), 4U);
}

TEST(Render, NamesStayTextInEveryFormat) {
  const Report report = report_of({{"=cmd|'/c calc'!A1", -5}, {"<img src=x>\x1b[2J\"a,b\"\xff", Value()}});
  EXPECT_EQ(render_csv(report, {}), "name,time_ns\n'=cmd|'/c calc'!A1,-5\n\"<img src=x>\\x1b[2J\"\"a,b\"\"\uFFFD\",\n");
  EXPECT_THAT(render_markdown(report, {}), testing::AllOf(HasSubstr("| =cmd\\|'/c"), HasSubstr("| &lt;img src=x&gt;")));
  EXPECT_THAT(render_text(report, {}), HasSubstr("<img src=x>\\x1b[2J"));
  EXPECT_EQ(cells(Json::parse(render_json(report, {})).value(), "work", {"name"}),
            "=cmd|'/c calc'!A1\n<img src=x>\x1b[2J\"a,b\"\uFFFD\n");
}

TEST(RenderJson, FollowsTheSchema) {
  Report report = report_of({{"a", INFINITY}, {"b", -INFINITY}, {"c", NAN}});
  report.findings.push_back({.rule = "r", .title = "t", .advice = "a", .rank = 2, .evidence = {{"op", "mm"}}});
  report.warnings.push_back({"code", "file", 3, "message"});
  const Json output = Json::parse(render_json(report, {})).value();
  EXPECT_EQ(output["schema"].text, "1");
  EXPECT_EQ(output["tables"]["work"]["columns"].dump(),
            R"([{"name":"name","unit":"text"},{"name":"time_ns","unit":"ns"}])");
  EXPECT_EQ(cells(output, "work", {"time_ns"}), "inf\n-inf\nnan\n");
  EXPECT_EQ(output["findings"].dump(), R"([{"rule":"r","title":"t","advice":"a","rank":2,"saving_ns":null,)"
                                       R"("saving_is_bound":false,"minor":false,"evidence":{"op":"mm"}}])");
  EXPECT_EQ(output["warnings"].dump(),
            R"([{"code":"code","file":"file","count":3,"message":"message","offset":null}])");
}

TEST(Symbols, KeepWhatSaysWhatAKernelDoes) {
  const std::string_view add =
      "void at::native::vectorized_elementwise_kernel<4, at::native::CUDAFunctor_add<float>, "
      "at::detail::Array<char*, 3> >(int, at::native::CUDAFunctor_add<float>, at::detail::Array<char*, 3>)";
  EXPECT_EQ(short_symbol(add, 100), "vectorized_elementwise_kernel<4, CUDAFunctor_add<float>, Array<char*, 3>>");
  EXPECT_EQ(short_symbol(add, 50), "vectorized_elementwise_kernel<CUDAFunctor_add>");
  EXPECT_EQ(short_symbol("void at::(anonymous namespace)::k<at::copy(at::Iterator&)::{lambda()#2}::operator()() "
                         "const::{lambda(float)#1}>(int) [clone .kd]",
                         50),
            "k<copy>");
  EXPECT_EQ(short_symbol("_ZN7cutlass7Kernel2IiEEvT_", 10), "Kernel2");
  EXPECT_EQ(short_symbol("Memcpy HtoD (Pageable -> Device)", 10), "Memcpy HtoD (Pageable -> Device)");
}

}  // namespace
}  // namespace opscope::test
