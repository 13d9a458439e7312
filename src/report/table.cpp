#include "report/table.h"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "base/error.h"
#include "base/parallel.h"
#include "base/units.h"

namespace opscope {
namespace {

Value sum_of(const Value& a, const Value& b) {
  if (a.integer() && b.integer()) return *a.integer() + *b.integer();
  if (a.number() && b.number()) return *a.number() + *b.number();
  return a.is_null() ? b : a;
}

}  // namespace

void Table::add_row(Row row) {
  if (row.size() != columns.size()) throw std::logic_error("a row of table " + name + " does not match its columns");
  rows.push_back(std::move(row));
}

void Table::add_rows(size_t count, const std::function<Row(size_t)>& make) {
  std::vector<Row> made(count);
  parallel_for_many(count, [&](size_t index) { made[index] = make(index); });
  for (Row& row : made) add_row(std::move(row));
}

size_t Table::column_index(std::string_view column) const {
  const auto found = std::find_if(columns.begin(), columns.end(), [&](const Column& c) { return c.name == column; });
  if (found == columns.end()) throw Error(fmt::format("table {} has no column {}", name, column));
  return found - columns.begin();
}

void Table::sort(const std::vector<SortKey>& keys) {
  std::vector<size_t> indices;
  indices.reserve(keys.size());
  for (const SortKey& key : keys) indices.push_back(column_index(key.column));
  std::stable_sort(rows.begin(), rows.end(), [&](const Row& a, const Row& b) {
    for (size_t key = 0; key < keys.size(); ++key) {
      const Value &left = a[indices[key]], &right = b[indices[key]];
      if (left.is_null() != right.is_null()) return right.is_null();
      const int order = compare_values(left, right);
      if (order != 0) return keys[key].descending ? order > 0 : order < 0;
    }
    return false;
  });
}

Table Table::folded(size_t limit) const {
  if (rows.size() <= limit) return *this;
  Table result{name, title, columns, {rows.begin(), rows.begin() + limit}, note, text_rows, true};
  Row rest(columns.size());
  for (size_t column = 0; column < columns.size(); ++column) {
    if (!columns[column].has(kAdditive)) continue;
    for (size_t row = limit; row < rows.size(); ++row) rest[column] = sum_of(rest[column], rows[row][column]);
  }
  const auto shown = std::ranges::find_if(columns, [](const Column& column) { return !column.has(kDetail); });
  rest[shown == columns.end() ? 0 : shown - columns.begin()] =
      fmt::format("({} more)", grouped_digits(rows.size() - limit));
  result.rows.push_back(std::move(rest));
  return result;
}

}  // namespace opscope
