#pragma once

#include <algorithm>
#include <span>

#include "base/unfilled_vector.h"
#include "sql/relation.h"

namespace opscope::sql {

std::vector<uint32_t> selected_rows(const Part& part);

inline bool has_codes(const Relation& relation, size_t column) { return relation.storage[column] != Storage::kValue; }

// A column as numbers that sort as its cells do in SQLite: nulls first, and text by its bytes.
struct ColumnCodes {
  UnfilledVector<int64_t> codes;        // The numbers themselves, with kUnknown for null; or places in `texts`.
  std::vector<std::string_view> texts;  // Ascending, so the first is empty and null. They last as long as the part.
};

struct CodedCell {
  const ColumnCodes* column = nullptr;  // Null where the cell is not at hand as a code.
  size_t place = 0;

  // Another core wrote the codes, and a scan reads too many columns at once for the processor to foresee.
  int64_t integer() const {
    constexpr size_t kAhead = 32;
    __builtin_prefetch(&column->codes[std::min(place + kAhead, column->codes.size() - 1)]);
    return column->codes[place];
  }
  std::string_view text() const { return column->texts[integer()]; }
};

// For each of `rows`, on all cores. `room` may be an earlier result, whose memory is used again.
ColumnCodes column_codes(const Relation& relation, const Part& part, size_t column, std::span<const uint32_t> rows,
                         ColumnCodes room = {});

}  // namespace opscope::sql
