#include "cli/column_encoding.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <cstring>

#include "base/json_writer.h"
#include "base/parallel.h"
#include "render/json.h"

namespace opscope {
namespace {

using RowList = std::vector<uint32_t>;

template <typename Item, typename Source>
void store_as(char type, const std::vector<Source>& numbers, EncodedColumn& column) {
  column.type = type;
  column.items.resize(numbers.size() * sizeof(Item));
  for (size_t index = 0; index < numbers.size(); ++index) {
    const auto item = static_cast<Item>(numbers[index]);
    std::memcpy(&column.items[index * sizeof(Item)], &item, sizeof(Item));
  }
}

void store_narrowly(const std::vector<int64_t>& numbers, EncodedColumn& column) {
  int64_t reach = 0;
  for (const int64_t number : numbers) reach |= number < 0 ? ~number : number;
  reach <= INT8_MAX    ? store_as<int8_t>('b', numbers, column)
  : reach <= INT16_MAX ? store_as<int16_t>('h', numbers, column)
  : reach <= INT32_MAX ? store_as<int32_t>('i', numbers, column)
                       : store_as<int64_t>('q', numbers, column);
}

// `key_of` tells equal cells, and `write` one of them as JSON.
template <typename KeyOf, typename Write>
EncodedColumn dictionary_column(const RowList& rows, KeyOf key_of, Write write) {
  EncodedColumn column;
  JsonWriter out(column.values);
  out.begin_array();
  absl::flat_hash_map<decltype(key_of(0)), int64_t> codes;
  std::vector<int64_t> items(rows.size());
  decltype(key_of(0)) last{};
  for (size_t index = 0; index < rows.size(); ++index) {
    auto key = key_of(rows[index]);
    if (index > 0 && key == last) {
      items[index] = items[index - 1];
      continue;
    }
    const auto code = codes.try_emplace(key, codes.size());
    if (code.second) write(out, rows[index]);
    items[index] = code.first->second;
    last = std::move(key);
  }
  out.end_array();
  store_narrowly(items, column);
  return column;
}

// Nothing if a cell is of another type.
template <typename Number>
std::optional<EncodedColumn> number_column(const sql::Part& part, size_t index, const RowList& rows,
                                           const Number* (Value::*number)() const) {
  EncodedColumn column;
  std::vector<Number> numbers(rows.size());
  for (size_t place = 0; place < rows.size(); ++place) {
    const Value cell = part.cell(rows[place], index);
    if (const Number* own = (cell.*number)()) {
      numbers[place] = *own;
    } else if (cell.is_null()) {
      column.nulls.resize(rows.size());
      column.nulls[place] = 1;
    } else {
      return std::nullopt;
    }
  }
  if constexpr (std::is_integral_v<Number>) {
    store_narrowly(numbers, column);
  } else {
    store_as<double>('d', numbers, column);
  }
  return column;
}

EncodedColumn encode_column(const sql::Relation& relation, const sql::Part& part, size_t index, const RowList& rows) {
  const Unit unit = relation.columns[index].unit;
  const auto write = [&](JsonWriter& out, uint32_t row) { write_json(out, part.cell(row, index), unit); };
  if (relation.has_lasting_text(index)) {
    const auto address = [&](uint32_t row) {
      const std::string_view text = part.text(row, index);
      return text.empty() ? nullptr : text.data();
    };
    return dictionary_column(rows, address, write);
  }
  std::optional<EncodedColumn> column;
  if (unit != Unit::kBoolean && unit != Unit::kText && unit != Unit::kSymbol) {
    column = number_column(part, index, rows, &Value::integer);
    if (!column) column = number_column(part, index, rows, &Value::real);
  }
  const auto as_json = [&](uint32_t row) {
    std::string json;
    JsonWriter out(json);
    write(out, row);
    return json;
  };
  return column ? std::move(*column) : dictionary_column(rows, as_json, write);
}

}  // namespace

std::vector<EncodedColumn> encode_columns(const sql::Relation& relation, const sql::Part& part) {
  RowList rows;
  for (uint32_t row = 0; row < part.size(); ++row) {
    if (part.is_selected(row)) rows.push_back(row);
  }
  std::vector<EncodedColumn> columns(relation.columns.size());
  parallel_for(columns.size(), [&](size_t index) { columns[index] = encode_column(relation, part, index, rows); });
  return columns;
}

}  // namespace opscope
