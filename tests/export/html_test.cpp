#include <gmock/gmock.h>

#include <cmath>

#include "base/text.h"
#include "render/chart_axis.h"
#include "render/render.h"
#include "support/support.h"

namespace opscope::test {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr std::array kChartKinds = {ChartKind::kShare, ChartKind::kBars, ChartKind::kStackedBars, ChartKind::kLines,
                                    ChartKind::kScatter};

std::string page_of(Chart chart, std::vector<Row> rows) {
  chart.table = "t";
  chart.x = "x";
  chart.y = {"y"};
  const Table table{
      .name = "t", .columns = {{"x", Unit::kNumber, "X"}, {"y", Unit::kNanos, "Y"}}, .rows = std::move(rows)};
  return render_html({.charts = {chart}, .tables = {table}}, {});
}

std::string labels_of(html::Extent values, Unit unit, html::Axis::Scale scale) {
  const html::Axis axis(values, unit, scale);
  std::vector<std::string> labels;
  for (const html::Tick& tick : axis.ticks()) labels.push_back(tick.label);
  return join(labels, "|");
}

TEST(Html, PlacesMarksInProportion) {
  const std::vector<Row> rows = {{0, 25}, {10, 100}};
  EXPECT_THAT(page_of({.kind = ChartKind::kShare}, rows), HasSubstr(R"(<rect x="20.00%" width="80.00%")"));
  EXPECT_THAT(page_of({.kind = ChartKind::kBars}, rows), HasSubstr(R"(<rect x="0.00%" width="25.00%")"));
  EXPECT_THAT(page_of({.kind = ChartKind::kBars}, {{0, -25}, {1, 75}}),
              HasSubstr(R"(<rect x="25.00%" width="75.00%")"));
  // A plot is 200 high, and a line 1,000 wide.
  EXPECT_THAT(page_of({.kind = ChartKind::kStackedBars}, rows), HasSubstr(R"(y="150.0" height="50.0")"));
  EXPECT_THAT(page_of({.kind = ChartKind::kLines}, rows), HasSubstr(R"(points="0,150.0 1000,0.0 ")"));
  EXPECT_THAT(page_of({.kind = ChartKind::kScatter, .log_y = true}, {{0, 10}, {10, 100}}),
              HasSubstr(R"(<circle cx="0.00%" cy="100.0")"));
}

TEST(Html, DrawsALevelOverTimeAsSteps) {
  const Table table{.name = "t", .columns = {{"x", Unit::kNanos}, {"y", Unit::kCount}}, .rows = {{0, 25}, {10, 100}}};
  const Chart chart{.kind = ChartKind::kLines, .table = "t", .x = "x", .y = {"y"}};
  EXPECT_THAT(render_html({.charts = {chart}, .tables = {table}}, {}), HasSubstr("0,150.0 1000,150.0 1000,0.0 "));
}

TEST(Html, TicksAreRoundInTheirUnit) {
  using Scale = html::Axis::Scale;
  EXPECT_EQ(labels_of({0, 2.3e6}, Unit::kNanos, Scale::kRounded), "0|500 µs|1 ms|1.5 ms|2 ms|2.5 ms");
  EXPECT_EQ(labels_of({0, 3e6}, Unit::kBytes, Scale::kRounded), "0|1 MiB|2 MiB|3 MiB");
  EXPECT_EQ(labels_of({101, 103}, Unit::kId, Scale::kTight), "101|102|103");
  EXPECT_EQ(labels_of({0.5, 70}, Unit::kNumber, Scale::kLogarithmic), "0.1|1|10|100");
}

TEST(Html, ThinsALongLineAndKeepsItsPeak) {
  std::vector<Row> rows;
  rows.reserve(10'001);
  for (int x = 0; x <= 10'000; ++x) rows.push_back({x, x == 4321 ? 100 : 50});
  const std::string page = page_of({.kind = ChartKind::kLines}, rows);
  EXPECT_THAT(page, HasSubstr(" 432,0.0 "));
  EXPECT_LT(page.find("</polyline>") - page.find("<polyline"), 4 * 1001 * 10);
}

TEST(Html, DrawsOnlyFiniteCoordinates) {
  const std::vector<std::vector<Row>> tables = {
      {},       {{0, 0}}, {{Value(), Value()}}, {{1, NAN}, {INFINITY, 1}, {2, -3}}, {{1e300, 1e300}, {-1e300, 1e-300}},
      {{-5, 5}}};
  for (const ChartKind kind : kChartKinds) {
    for (const bool logarithmic : {false, true}) {
      for (const std::vector<Row>& rows : tables) {
        const std::string page = page_of({.kind = kind, .log_x = logarithmic, .log_y = logarithmic}, rows);
        const std::string charts = page.substr(0, page.find("<details"));
        for (const char* bad : {"nan", "inf%", "y=\"inf", "-inf", ",inf"}) EXPECT_THAT(charts, Not(HasSubstr(bad)));
      }
    }
  }
}

TEST(Html, KeepsEveryTextAsText) {
  const std::string bad = "\"></script><img src=x onerror=alert(1)> and enough words to be shown in a title too";
  Report report{.title = bad,
                .facts = {{bad, bad}},
                .tables = {{.name = bad,
                            .title = bad,
                            .columns = {{bad, Unit::kSymbol, bad}, {"n", Unit::kNumber, bad}, {"id", Unit::kId, bad}},
                            .rows = {{bad, 1, 1}, {"<img>", 2, 2}},
                            .note = bad}},
                .findings = {{bad, bad, bad}},
                .warnings = {{bad, bad, 1, bad}}};
  for (const ChartKind kind : kChartKinds) {
    report.charts.push_back({kind, bad, bad, kind >= ChartKind::kLines ? "n" : bad, {"n"}, bad, bad});
    report.charts.push_back({kind, bad, bad, "n", {"n", "id"}, bad});
  }
  const std::string page = render_html(report, {});
  EXPECT_THAT(page, Not(HasSubstr("<img")));
  EXPECT_THAT(page, Not(HasSubstr("\"></script>")));
  EXPECT_THAT(page, HasSubstr("&quot;&gt;&lt;/script&gt;&lt;img src=x onerror=alert(1)&gt;"));
  EXPECT_THAT(page, Not(HasSubstr("http:")));
  EXPECT_THAT(page, Not(HasSubstr("https:")));
}

}  // namespace
}  // namespace opscope::test
