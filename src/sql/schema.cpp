#include <array>

#include "sql/relation.h"
#include "sql/sql.h"
#include "sql/view_tables.h"

namespace opscope {
namespace sql {
namespace {

// Below this, computing every view takes a moment, and gives the columns that depend on the data.
constexpr size_t kLargestSampledProfile = size_t{16} << 20;

struct Example {
  std::optional<Facet> needs;
  SqlExample example;
};

constexpr std::array<Example, 9> kExamples = {{
    {Facet::kTimeline, {"Time by kind of span", R"(SELECT kind, count(*) AS spans, sum(self_time_ns) AS self_time_ns
FROM spans
GROUP BY kind
ORDER BY self_time_ns DESC)"}},
    {Facet::kDeviceWork,
     {"Longest kernels, and their operators",
      R"(SELECT work.name, work.time_ns, op.name AS operator, work.step, work.rank
FROM spans work
LEFT JOIN spans op ON op.id = work.owner_id
WHERE work.kind = 'compute'
ORDER BY work.time_ns DESC
LIMIT 20)"}},
    {Facet::kDeviceWork, {"Kernels too short to pay for their launch", R"(SELECT name, calls, mean_ns, time_ns
FROM kernels
WHERE mean_ns < 10000
ORDER BY calls DESC)"}},
    {Facet::kDeviceWork, {"Longest gaps on a stream", R"(SELECT name AS next_work, start_ns, rank,
       start_ns - lag(end_ns) OVER (PARTITION BY track_id ORDER BY start_ns) AS gap_ns
FROM spans
WHERE kind IN ('compute', 'communication', 'memory')
ORDER BY gap_ns DESC
LIMIT 20)"}},
    {Facet::kShapes,
     {"Operators by input shape", R"(SELECT name, input_shapes, count(*) AS calls, sum(time_ns) AS time_ns
FROM spans
WHERE input_shapes IS NOT NULL
GROUP BY name, input_shapes
ORDER BY time_ns DESC
LIMIT 50)"}},
    {Facet::kOperators, {"Operators whose names match a pattern", R"(SELECT name, calls, host_time_ns, device_time_ns
FROM ops
WHERE name REGEXP '(?i)conv|mm|matmul|attention')"}},
    {Facet::kCollectives,
     {"Collectives by rank",
      R"(SELECT c.rank, operation, count(*) AS calls, sum(c.bytes) AS total_bytes, sum(time_ns) AS time_ns
FROM collective_calls c
JOIN spans s ON s.id = c.span_id
GROUP BY c.rank, operation)"}},
    {Facet::kMemory,
     {"Largest allocations", R"(SELECT a.bytes, a.space, s.name AS allocated_by, freed_ns - allocated_ns AS lifetime_ns
FROM allocations a
LEFT JOIN spans s ON s.id = a.allocated_by_id
ORDER BY a.bytes DESC
LIMIT 20)"}},
    {std::nullopt, {"What was read", R"(SELECT rank, capture, framework, platform, time_ns, file
FROM profiles)"}},
}};

}  // namespace
}  // namespace sql

SqlSchema sql_schema(const SqlSource& source) {
  sql::Budget budget({});
  sql::Profiles profiles(*source.run, {.ranks = source.selection.ranks}, budget);
  std::shared_ptr<const sql::Profiles::Loaded> first;
  for (size_t index = 0; !first; ++index) first = profiles.load(profiles.keys().at(index).profile);

  SqlSchema schema;
  for (const sql::ModelTable& table : sql::model_tables()) {
    schema.tables.push_back({std::string(table.name), std::string(table.description), table.columns()});
  }
  budget.set_aside(true, [&] {
    const bool is_small = first->profile->footprint() <= sql::kLargestSampledProfile;
    for (const sql::ViewTable& one : is_small ? sql::view_tables_of(source) : sql::standing_view_tables()) {
      schema.tables.push_back(one.table);
    }
  });
  for (const sql::Example& one : sql::kExamples) {
    if (!one.needs || first->profile->has(*one.needs)) schema.examples.push_back(one.example);
  }
  return schema;
}

}  // namespace opscope
