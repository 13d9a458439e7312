#pragma once

#include "sql/partial_aggregates.h"

namespace opscope::sql {

// A SELECT from one table whose answer stays the same when rows that it cannot tell apart are merged beforehand.
struct AggregateQuery {
  std::vector<PartialAggregate> partials;
  std::string of_merged_rows;  // It reads the table `kMergedTable`.
  std::string of_keys;         // It reads just those columns of the first table that tell rows apart.
};

inline constexpr std::string_view kMergedTable = "merged rows";

// `query` is one statement that SQLite has accepted. Anything that is not known to be safe gives nothing.
std::optional<AggregateQuery> as_aggregate_query(std::string_view query, const Relation& table);

}  // namespace opscope::sql
