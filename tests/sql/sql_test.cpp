#include "sql/sql.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <filesystem>
#include <thread>

#include "base/error.h"
#include "base/text.h"
#include "load/open_run.h"
#include "support/support.h"
#include "views/list/views.h"

namespace opscope::test {
namespace {

using testing::HasSubstr;

constexpr std::string_view kEndless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) ";

// Synthetic. Two steps of 100 us from 1000 us; in each, an operator launches one kernel.
std::string rank_trace(int rank) {
  const std::string block = R"({"ph":"i","name":"[memory]","pid":900,"tid":1,"ts":1015,"args":{"Device Type":1,)"
                            R"("Device Id":0,"Addr":4096,"Bytes":512,"Total Allocated":512,"Total Reserved":2048}})";
  const std::string counter = R"({"ph":"C","name":"power","pid":900,"ts":1150,"args":{"value":2.5}})";
  return trace_of(
      {step_event(1, 1000, 100), op_event("aten::mm", 1010, 20, R"("Input Dims":[[2,3]])"), launch_event(1, 1012),
       kernel_event("gemm", 1040, 30 + rank, 1), step_event(2, 1100, 100), op_event("c10d::allreduce_", 1110, 10),
       launch_event(2, 1112), kernel_event("ncclAllReduce", 1130, 5, 2), block, counter},
      R"("distributedInfo":{"rank":)" + std::to_string(rank) + "},");
}

class Sql : public testing::Test {
 protected:
  Sql() {
    for (const int rank : {0, 1}) folder_.write(std::to_string(rank) + ".json", rank_trace(rank));
    run_ = open_run({folder_.path()});
  }

  // Cells joined by commas and rows by semicolons; or the error's message.
  std::string ask(std::string_view query, const Selection& selection = {}, const SqlLimits& limits = {}) const {
    try {
      const Report report = run_sql({&run_, selection}, query, limits);
      std::vector<std::string> rows;
      for (const Row& row : report.table("result").rows) {
        std::vector<std::string> texts;
        for (const Value& value : row) texts.push_back(exact_text(value));
        rows.push_back(join(texts, ","));
      }
      return join(rows, ";");
    } catch (const Error& error) {
      return error.what();
    }
  }

  TempFolder folder_;
  opscope::Run run_;
};

TEST_F(Sql, ReadsEachFacet) {
  EXPECT_EQ(ask("SELECT rank, step, start_ns, end_ns, time_ns, device FROM spans WHERE name = 'gemm'"),
            "0,1,40000,70000,30000,0;1,1,40000,71000,31000,0");
  EXPECT_EQ(ask("SELECT self_time_ns, input_shapes, depth FROM spans WHERE name = 'aten::mm' AND rank = 1"),
            "19000,[[2,3]],1");
  EXPECT_EQ(ask("SELECT kind, spans FROM tracks WHERE rank = 0"), "thread,6;stream,2");
  EXPECT_EQ(ask("SELECT operation, name FROM collective_calls c JOIN spans s ON s.id = span_id AND c.rank = 1"),
            "allreduce,ncclAllReduce");
  EXPECT_EQ(ask("SELECT address, bytes, allocated_ns, freed_ns IS NULL FROM allocations LIMIT 1"), "4096,512,15000,1");
  EXPECT_EQ(ask("SELECT at_ns, allocated_bytes, reserved_bytes FROM memory_samples LIMIT 1"), "15000,512,2048");
  EXPECT_EQ(ask("SELECT name, at_ns, value FROM counter_samples LIMIT 1"), "power,150000,2.5");
  EXPECT_EQ(ask("SELECT rank, origin_ns, time_ns FROM Profiles"), "0,1000000,200000;1,1000000,200000");
}

TEST_F(Sql, JoinsOnIdsStayWithinARank) {
  EXPECT_EQ(ask("SELECT op.rank, op.name, k.time_ns FROM spans k JOIN spans op ON op.id = k.owner_id ORDER BY 1, 3"),
            "0,c10d::allreduce_,5000;0,aten::mm,30000;1,c10d::allreduce_,5000;1,aten::mm,31000");
}

// A unary plus hides a constraint from the table, so that SQLite scans and compares by itself.
TEST_F(Sql, LookupsAgreeWithScans) {
  for (const std::string column : {"id", "parent_id", "track_id", "name", "time_ns", "rank", "profile", "device"}) {
    const auto pairs = [&](const std::string& sign) {
      return ask(fmt::format("SELECT a.id, b.id FROM spans a LEFT JOIN spans b ON {0}b.{1} = a.{1} ORDER BY 1, 2", sign,
                             column));
    };
    EXPECT_EQ(pairs(""), pairs("+")) << column;
    EXPECT_THAT(pairs(""), testing::StartsWith("0,"));
  }
  EXPECT_EQ(ask("SELECT count(*) FROM spans WHERE rank = '1'"), "8");
  EXPECT_EQ(ask("SELECT count(*) FROM spans WHERE id IN (1.0, 2.5, 3, -1, 99, NULL)"), "2");
  EXPECT_EQ(ask("SELECT count(*) FROM spans WHERE name COLLATE NOCASE IN ('GEMM', 'x', 'ATEN::MM')"), "4");
  EXPECT_EQ(ask("SELECT count(*) FROM spans WHERE name = 'gemm' OR id = 0"), "3");
  EXPECT_EQ(ask("SELECT count(*) FROM spans WHERE name REGEXP '^(gemm|nccl)'"), "4");
}

TEST_F(Sql, LooksAnIdUpAsSqliteWouldCompareIt) {
  for (const std::string_view id : {"1", "1.0", "'1'", "4294967297"})
    EXPECT_EQ(ask(fmt::format("SELECT name FROM spans WHERE id = {}", id)), "aten::mm") << id;
  for (const std::string_view id : {"1.5", "'one'", "NULL", "-1", "999", "8589934593", "1e300"})
    EXPECT_EQ(ask(fmt::format("SELECT count(*) FROM spans WHERE id = {}", id)), "0") << id;
  EXPECT_EQ(ask("SELECT count(*) FROM spans WHERE id = 1 AND name = 'gemm'"), "0");
  EXPECT_EQ(ask("SELECT count(*) FROM spans WHERE id = 1", {.steps = {2}}), "0");
  EXPECT_EQ(ask("SELECT id FROM spans WHERE id IN (2, 1, 999) ORDER BY id DESC"), "2;1");
}

// Past some rows, a scan in order reads ahead, block by block. A plus keeps rows from being merged first.
TEST_F(Sql, GroupsAndOrdersALongTable) {
  constexpr int kCalls = 120'000;
  std::vector<std::string> events;
  for (int call = 0; call < kCalls; ++call) {
    events.push_back(op_event(fmt::format("op{}", call % 3), 10 * call, 1 + call % 3));
    if (call % 3 == 2) events.push_back(op_event("inner", 10 * call + 1, 1));
  }
  const TempFolder folder;
  run_ = open_run({folder.write("trace", trace_of(events))});
  EXPECT_EQ(ask("SELECT name, count(*), sum(+time_ns), count(parent_id) FROM spans GROUP BY name"),
            "inner,40000,40000000,40000;op0,40000,40000000,0;op1,40000,80000000,0;op2,40000,120000000,0");
  EXPECT_EQ(ask("SELECT name, start_ns FROM spans ORDER BY name DESC, start_ns LIMIT 2 OFFSET 119999"),
            "op0,1199970000;inner,21000");
  EXPECT_EQ(ask("SELECT time_ns, name FROM spans ORDER BY time_ns, name DESC LIMIT 2 OFFSET 79999"),
            "1000,inner;2000,op1");
  // Sums of 10 us times 0, 3, 6 ... 119,997, and of the same plus 21 us. The scan stops while it is reading ahead.
  EXPECT_EQ(ask("SELECT name, sum(+start_ns) FROM spans GROUP BY name LIMIT 2"),
            "inner,24000240000000;op0,23999400000000");
}

TEST_F(Sql, ObeysTheSelection) {
  const Selection selection{.ranks = {1}, .steps = {1}};
  EXPECT_EQ(ask("SELECT name, time_ns FROM spans WHERE device = 0", selection), "gemm,31000");
  EXPECT_EQ(ask("SELECT name, time_ns FROM kernels", selection), "gemm,31000");
  EXPECT_EQ(ask("SELECT count(*) FROM counter_samples", selection), "0");
  EXPECT_THAT(ask("SELECT 1", {.ranks = {7}}), HasSubstr("there is no rank 7"));
  EXPECT_THAT(ask("SELECT 1", {.steps = {7}}), HasSubstr("there is no step 7"));
}

TEST_F(Sql, ComputesAndLoadsOnlyWhatIsNamed) {
  std::vector<std::string_view> computed;
  const SqlSource source{.run = &run_, .report_of = [&](const View& view) {
                           computed.push_back(view.name);
                           return std::make_shared<Report>(run_view(view, {.runs = {&run_}}));
                         }};
  const Report report = run_sql(source, "SELECT sum(k.time_ns) FROM kernels k JOIN kernels USING (name)");
  EXPECT_EQ(report.tables[0].rows[0][0], Value(71000));
  EXPECT_THAT(computed, testing::ElementsAre("kernels"));

  run_.entries[1].load = []() -> std::shared_ptr<const Profile> { throw FileError("1.json", "it is gone"); };
  EXPECT_EQ(codes(run_sql({&run_}, "SELECT * FROM spans WHERE rank = 0").warnings), "");
  EXPECT_EQ(codes(run_sql({&run_}, "SELECT * FROM spans").warnings), "run.unreadable_file:1");
}

TEST_F(Sql, ListsEveryTableOfEveryViewAndAllOfThemAnswer) {
  const SqlSchema schema = sql_schema({&run_});
  for (const SqlTable& table : schema.tables) {
    EXPECT_EQ(run_sql({&run_}, "SELECT * FROM " + table.name).tables[0].columns.size(), table.columns.size())
        << table.name;
  }
  for (const std::string name : {"overview", "kernels", "ops", "steps"}) {
    EXPECT_EQ(std::ranges::count(schema.tables, name, &SqlTable::name), 1) << name;
  }
  EXPECT_GE(schema.examples.size(), 9);
  for (const SqlExample& example : schema.examples) {
    EXPECT_FALSE(run_sql({&run_}, example.query).tables[0].rows.empty()) << example.title;
  }
}

TEST_F(Sql, NamesColumnsOnceAndKnowsTheirUnits) {
  const Report report =
      run_sql({&run_}, "SELECT rank, rank, sum(time_ns), 1 AS x_bytes, time_ns / 2, x'00ff' FROM spans");
  std::string columns;
  for (const Column& column : report.tables[0].columns) {
    columns += column.name + ":" + std::string(unit_name(column.unit)) + " ";
  }
  EXPECT_THAT(columns, testing::StartsWith("rank:id rank_2:id sum(time_ns):ns x_bytes:bytes time_ns / 2:number "));
  EXPECT_EQ(report.tables[0].rows[0].back(), Value("00ff"));
}

TEST_F(Sql, RefusesToWriteOrOpenFiles) {
  const std::string file = folder_.path() + "/made.db";
  const std::vector<std::string> queries = {"DELETE FROM spans",
                                            "DROP TABLE spans",
                                            "UPDATE kernels SET calls = 0",
                                            "UPDATE sqlite_master SET name = 'x'",
                                            "CREATE TEMP TABLE t (x)",
                                            "PRAGMA temp_store = FILE",
                                            "ATTACH '" + file + "' AS other",
                                            "VACUUM INTO '" + file + "'",
                                            "SELECT 1; DELETE FROM spans"};
  for (const std::string& query : queries) EXPECT_THAT(ask(query), HasSubstr("only SELECT is allowed")) << query;
  EXPECT_THAT(ask("SELECT load_extension('x')"), HasSubstr("not authorized"));
  EXPECT_FALSE(std::filesystem::exists(file));
}

TEST_F(Sql, SaysWhatIsWrong) {
  EXPECT_THAT(ask("SELECT * FROM span"), HasSubstr("there is no table 'span'; did you mean 'spans'?"));
  EXPECT_THAT(ask("SELECT * FROM events"), HasSubstr("there is no table 'events'; the tables are: spans, "));
  EXPECT_THAT(ask("SELECT nothing_such FROM spans"), HasSubstr("no such column: nothing_such"));
  EXPECT_THAT(ask("SELECT 'a' REGEXP '('"), HasSubstr("REGEXP"));
  EXPECT_EQ(ask(" -- nothing"), "the query is empty");
  EXPECT_EQ(ask("SELECT 1; SELECT 2"), "give one query at a time");
  EXPECT_EQ(ask("SELECT 1; -- done"), "1");
}

TEST_F(Sql, StopsRunawayQueriesAndSparesTheirNeighbours) {
  const std::string endless(kEndless);
  std::vector<std::string> answers(8);
  std::vector<std::thread> neighbours;
  neighbours.reserve(answers.size());
  for (std::string& answer : answers) {
    neighbours.emplace_back([&] { answer = ask("SELECT sum(calls), (SELECT count(*) FROM spans) FROM kernels"); });
  }
  EXPECT_THAT(ask(endless + "SELECT count(*) FROM n", {}, {.seconds = 0.05}), HasSubstr("time limit of 0.05 s"));
  EXPECT_THAT(ask(endless + "SELECT count(*) FROM n", {}, {.is_cancelled = [] { return true; }}),
              HasSubstr("cancelled"));
  EXPECT_THAT(ask(endless + "SELECT i FROM n", {}, {.rows = 10}), HasSubstr("over 10 rows"));
  for (const std::string order : {"", " ORDER BY i DESC"}) {
    EXPECT_THAT(ask(fmt::format("{}SELECT hex(zeroblob(i % 2 + 9999)) FROM n{}", endless, order), {},
                    {.memory_bytes = 8 << 20}),
                HasSubstr("memory limit of 8"));
  }
  EXPECT_THAT(ask("SELECT zeroblob(1e9)"), HasSubstr("longer than"));
  for (std::thread& neighbour : neighbours) neighbour.join();
  EXPECT_THAT(answers, testing::Each("4,16"));
}

TEST_F(Sql, IsACommand) {
  const std::string query = "SELECT name, time_ns FROM kernels";
  EXPECT_EQ(cells(run_json({"sql", folder_.path(), query}), "result", {"name", "time_ns"}),
            "gemm,61000\nncclAllReduce,10000\n");
  EXPECT_EQ(run_program({"sql", folder_.path(), "SELECT '=cmd|x' AS name", "--format", "csv"}).out, "name\n'=cmd|x\n");
  EXPECT_THAT(run_program({"sql", folder_.path()}).out, HasSubstr("collective_calls"));
  EXPECT_EQ(run_program({"sql", folder_.path(), "SELEC"}).status, 2);
  EXPECT_EQ(run_program({"sql", folder_.path(), query, "--time-limit", "0"}).status, 2);
}

}  // namespace
}  // namespace opscope::test
