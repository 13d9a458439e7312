#pragma once

#include <span>

#include "base/unfilled_vector.h"
#include "sql/relation.h"

namespace opscope::sql {

std::vector<uint32_t> selected_rows(const Part& part);

// Whether the column holds only whole numbers or lasting text, so that column_codes() serves it.
bool has_codes(const Relation& relation, size_t column);

// A column as numbers that sort as its cells do in SQLite: nulls first, and text by its bytes.
struct ColumnCodes {
  UnfilledVector<int64_t> codes;        // The numbers themselves, with kUnknown for null; or places in `texts`.
  std::vector<std::string_view> texts;  // Ascending, so the first is empty and null. They last as long as the part.
};

// For each of `rows`, on all cores. `room` may be an earlier result, whose memory is used again.
ColumnCodes column_codes(const Relation& relation, const Part& part, size_t column, std::span<const uint32_t> rows,
                         ColumnCodes room = {});

}  // namespace opscope::sql
