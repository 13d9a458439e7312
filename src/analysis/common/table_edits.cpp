#include "analysis/common/table_edits.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace opscope {

void keep_matching_rows(Table& table, std::string_view text, std::initializer_list<std::string_view> columns) {
  if (text.empty() || table.rows.empty()) return;
  const std::string wanted = lower(text);
  std::vector<size_t> indices;
  for (const std::string_view column : columns) indices.push_back(table.column_index(column));
  std::erase_if(table.rows, [&](const Row& row) {
    return std::ranges::none_of(
        indices, [&](size_t index) { return row[index].text() && contains(lower(*row[index].text()), wanted); });
  });
  if (table.rows.empty()) table.note = fmt::format("No name contains '{}'.", text);
}

void hide_idle_columns(Table& table, std::initializer_list<std::string_view> if_alike) {
  if (table.rows.empty()) return;
  for (size_t index = 0; index < table.columns.size(); ++index) {
    Column& column = table.columns[index];
    const Value& first = table.rows.front()[index];
    if (!first.is_null() && std::ranges::count(if_alike, column.name) == 0) continue;
    if (std::ranges::all_of(table.rows, [&](const Row& row) { return row[index] == first; })) column.traits |= kDetail;
  }
}

}  // namespace opscope
