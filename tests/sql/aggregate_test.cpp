#include <fmt/core.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "base/error.h"
#include "base/text.h"
#include "load/open_run.h"
#include "sql/aggregate_query.h"
#include "sql/sql.h"
#include "support/support.h"

// Rows are merged before SQLite aggregates them. Its own answer, from the same table in a subquery, is the reference.

namespace opscope::test {
namespace {

// Synthetic. Call i is "op<i % 3>" and lasts 2 + i % 5 us; each fourth launches a kernel.
std::string calls_trace(int calls, int rank = 0) {
  std::vector<std::string> events = {step_event(1, 10, 200), step_event(2, 210, 200)};
  for (int call = 0; call < calls; ++call) {
    const int start = 10 * call + 11;
    events.push_back(op_event(fmt::format("op{}", call % 3), start, 2 + call % 5,
                              call % 2 == 0 ? "" : fmt::format(R"("Input Dims":[[{}]])", call % 7)));
    if (call % 4 == 0)
      events.insert(events.end(), {launch_event(call, start), kernel_event("OP1", start + 2, 1 + rank, call)});
  }
  return trace_of(events, fmt::format(R"("distributedInfo":{{"rank":{}}},)", rank));
}

// The columns, and then the rows with their types; or the error's message.
std::string answer(const Run& run, const std::string& query, const Selection& selection = {}) {
  try {
    const Table table = run_sql({&run, selection}, query).table("result");
    std::string text;
    for (const Column& column : table.columns) text += fmt::format("{} {}|", column.name, unit_name(column.unit));
    for (const Row& row : table.rows) {
      text += '\n';
      for (const Value& cell : row) text += exact_text(cell) + (cell.real() ? "r|" : cell.is_null() ? "null|" : "|");
    }
    return text;
  } catch (const Error& error) {
    return error.what();
  }
}

std::string rows_of(const std::string& text) { return text.substr(text.find('\n') + 1); }

std::string in_subquery(std::string query) {
  constexpr std::string_view kFrom = "FROM spans";
  return query.replace(query.find(kFrom), kFrom.size(), "FROM (SELECT * FROM spans LIMIT -1) spans");
}

class Aggregates : public testing::Test {
 protected:
  Aggregates() {
    const std::string first = folder_.write("0.json", calls_trace(60));
    folder_.write("1.json", calls_trace(45, 1));
    runs_ = {open_run({first}), open_run({folder_.path()})};
  }

  TempFolder folder_;
  std::vector<opscope::Run> runs_;
};

RC_GTEST_FIXTURE_PROP(Aggregates, AreThoseOfSqlite, ()) {
  const auto one_of = [](std::string_view choices) { return std::string(*rc::gen::elementOf(split(choices, ';'))); };
  const std::string keys =
      one_of("name;kind, name;step;device;rank;input_shapes, rank;upper(name);depth % 2;parent_id");
  std::string figures = "count(*)";
  for (int count = *rc::gen::inRange(0, 3); count > 0; --count) {
    figures +=
        fmt::format(", {}({})", one_of("count;SUM;total;avg;min;max"),
                    one_of("time_ns;spans.self_time_ns;device;step;bytes;input_shapes;DISTINCT depth;depth + 1"));
  }
  const std::string filter = one_of(
      ";;WHERE time_ns > 3000;WHERE name IN ('op1', 'op2', 'x');WHERE rank = 1;WHERE 0;"
      "WHERE name = 'op1' COLLATE NOCASE;WHERE device IS NULL;WHERE id < 9");
  const std::string query =
      *rc::gen::arbitrary<bool>()
          ? fmt::format("SELECT {} FROM spans {}", figures, filter)
          : fmt::format("SELECT {0}, {1} FROM spans {2} GROUP BY {0} {3} ORDER BY {4}{0}", keys, figures, filter,
                        one_of(";HAVING count(*) > 10;HAVING avg(time_ns) < 4000"), one_of(";sum(time_ns) DESC, "));
  const opscope::Run& run = runs_[*rc::gen::inRange(0, 2)];
  const Selection selection = *rc::gen::arbitrary<bool>() ? Selection() : Selection{.steps = {2}};
  RC_LOG() << query;
  const std::string expected = answer(run, in_subquery(query), selection);
  RC_ASSERT(contains(expected, "count(*) number|"));
  RC_ASSERT(answer(run, query, selection) == expected);
}

TEST_F(Aggregates, WhatNeedsEachRowStillGetsIt) {
  for (const std::string query :
       {"SELECT name, length(group_concat(kind)) FROM spans GROUP BY 1", "SELECT DISTINCT name FROM spans ORDER BY 1",
        "SELECT name, count(*) FILTER (WHERE depth = 1) FROM spans GROUP BY 1", "SELECT \"sum\"(depth) FROM spans",
        "SELECT DISTINCT count(*) OVER (PARTITION BY name) FROM spans ORDER BY 1", "SELECT sum(1), count() FROM spans",
        "SELECT DISTINCT sum(depth) OVER w FROM spans WINDOW w AS (PARTITION BY kind) ORDER BY 1",
        "SELECT count(DISTINCT random()) FROM spans", "SELECT max(depth, rank) FROM spans WHERE name = 'op0'",
        "SELECT name, max(time_ns) FROM spans", "SELECT count(*) FROM spans, json_each('[1, 2]')",
        "SELECT count(*) FROM spans UNION ALL VALUES (1)", "SELECT * FROM spans GROUP BY id LIMIT 1",
        "SELECT 'sum(depth) ''from', /* count(*) */ sum /**/ (depth) AS [max(x)] FROM spans; -- sum(id)"}) {
    for (const opscope::Run& run : runs_) {
      EXPECT_THAT(answer(run, query), testing::HasSubstr("|\n")) << query;
      EXPECT_EQ(answer(run, query), answer(run, in_subquery(query))) << query;
    }
  }
}

TEST_F(Aggregates, LoadOnlyTheRankThatIsAskedFor) {
  opscope::Run& run = runs_[1];
  run.entries[1].load = []() -> std::shared_ptr<const Profile> { throw FileError("1.json", "it is gone"); };
  EXPECT_EQ(codes(run_sql({&run}, "SELECT name, count(*) FROM spans WHERE rank = 0 GROUP BY 1").warnings), "");
  EXPECT_EQ(codes(run_sql({&run}, "SELECT name, count(*) FROM spans GROUP BY 1").warnings), "run.unreadable_file:1");
}

TEST_F(Aggregates, SpanManyRangesOfRowsAndManyGroups) {
  folder_.write("1.json", calls_trace(60'000, 1));
  const opscope::Run run = open_run({folder_.path()});
  // Each name has 20,000 calls, of 2 to 6 us equally often.
  EXPECT_EQ(rows_of(answer(run,
                           "SELECT count(*), sum(time_ns), avg(time_ns), min(time_ns), count(input_shapes) "
                           "FROM spans WHERE name = 'op1' AND rank = 1")),
            "20000|80000000|4000r|2000|10000|");
  const std::string many =
      "SELECT start_ns / 100000000, count(*), sum(time_ns), count(input_shapes), max(device) FROM spans GROUP BY 1";
  for (const Selection& selection : {Selection(), Selection{.ranks = {1}}})
    EXPECT_EQ(answer(run, many, selection), answer(run, in_subquery(many), selection));
}

TEST_F(Aggregates, ASumThatOverflowsIsAnError) {
  const std::string copy = op_event("copy", 1, 1, R"("bytes":4000000000000000000)");
  const opscope::Run run = open_run({folder_.write("large/trace.json", trace_of({copy, copy, copy}))});
  EXPECT_EQ(answer(run, "SELECT sum(bytes) FROM spans"), "the query failed: integer overflow");
  EXPECT_EQ(rows_of(answer(run, "SELECT avg(bytes) = 4e18, count(*) FROM spans")), "1|3|");
}

TEST(AggregateQuery, IsKnownByItsWords) {
  const sql::Relation table{.name = "t",
                            .columns = {{"a", Unit::kText}, {"b", Unit::kCount}},
                            .storage = {sql::Storage::kText, sql::Storage::kInteger}};
  const auto keys_query = [&](std::string_view text) {
    return sql::as_aggregate_query(text, table).value_or(sql::AggregateQuery()).of_keys;
  };
  EXPECT_EQ(keys_query("select a, AVG(x.b) from T x group by 1"), "select a, count(*) from t x group by 1");
  EXPECT_EQ(keys_query("select distinct a from t"), "select distinct a from t");
  EXPECT_EQ(keys_query("select a from t"), "");
  EXPECT_EQ(keys_query("select sum(b + 1) from t"), "");
  EXPECT_EQ(keys_query("select count(*) from t, t u"), "");
}

}  // namespace
}  // namespace opscope::test
