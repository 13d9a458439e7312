#pragma once

#include "sql/relation.h"

namespace opscope::sql {

// A figure of some rows, from which SQLite can work out that of many such sets.
struct PartialAggregate {
  enum Kind : uint8_t { kCount, kSum, kMin, kMax };
  Kind kind = kCount;
  std::optional<size_t> column;  // Nothing counts rows. Only a count takes a column that is not of integers.

  bool operator==(const PartialAggregate&) const = default;
};

std::string partial_column_name(size_t index);

// `source` with a further column for each partial aggregate. One row may stand for many that agree in `keys`, which
// must have codes. Its other columns are then those of the first of them. Nothing where it is known that few rows would
// be spared.
std::optional<Relation> merged_rows(const Relation& source, std::vector<size_t> keys,
                                    std::vector<PartialAggregate> partials, Budget& budget);

}  // namespace opscope::sql
