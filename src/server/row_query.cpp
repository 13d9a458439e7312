#include "server/row_query.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include <span>
#include "base/error.h"
#include "base/numbers.h"
#include "base/text.h"
#include "server/tables.h"

namespace opscope {
namespace {

struct Comparison {
  std::string_view name;
  bool if_less, if_equal, if_greater;
};
constexpr std::array<Comparison, 9> kComparisons = {{{"eq", false, true, false},
                                                     {"ne", true, false, true},
                                                     {"lt", true, false, false},
                                                     {"le", true, true, false},
                                                     {"gt", false, false, true},
                                                     {"ge", false, true, true},
                                                     {"has", false, false, false},
                                                     {"is", false, true, false},
                                                     {"isnt", true, false, true}}};

Value number_in(std::string_view text) {
  if (text == "true" || text == "false") return text == "true";
  const std::optional<int64_t> integer = parse_integer(text);
  return integer ? Value(integer) : Value(parse_double(text));
}

// A C++ name is displayed shortened, and users type what they see.
std::string displayed_text(const Value& cell, const Column& column) {
  return column.unit == Unit::kSymbol && cell.text() != nullptr ? short_name(*cell.text()) : exact_text(cell);
}

bool cell_contains(const Value& cell, const Column& column, std::string_view lowered) {
  return contains(lower(exact_text(cell)), lowered) ||
         (column.unit == Unit::kSymbol && contains(lower(displayed_text(cell, column)), lowered));
}

class RowCondition {
 public:
  // Both the column's name and the value may hold colons, so the first operator between colons divides them.
  RowCondition(const Table& table, std::string_view text) {
    size_t divide = text.npos;
    for (const Comparison& comparison : kComparisons) {
      const size_t found = text.find(fmt::format(":{}:", comparison.name));
      if (found < divide) divide = found, comparison_ = comparison;
    }
    if (divide == text.npos) {
      throw Error(fmt::format(
          "where takes COLUMN:OP:VALUE, with OP one of eq, ne, lt, le, gt, ge, has, is, isnt; not '{}'", text));
    }
    column_ = table.column_index(text.substr(0, divide));
    described_ = &table.columns[column_];
    text_ = text.substr(divide + comparison_.name.size() + 2);
    lowered_ = lower(text_);
    number_ = number_in(text_);
  }

  bool holds(const Row& row) const {
    const Value& cell = row[column_];
    if (comparison_.name == "has") return cell_contains(cell, *described_, lowered_);
    if (comparison_.name.starts_with("is")) {
      const bool is = lower(exact_text(cell)) == lowered_ || lower(displayed_text(cell, *described_)) == lowered_;
      return is == comparison_.if_equal;
    }
    const bool is_nan = cell.real() != nullptr && std::isnan(*cell.real()) && lowered_ != "nan";
    if (cell.is_null() || is_nan || (cell.number() && number_.is_null())) return comparison_.name == "ne";
    const int order = cell.number() ? compare_values(cell, number_) : exact_text(cell).compare(text_);
    return order < 0 ? comparison_.if_less : order > 0 ? comparison_.if_greater : comparison_.if_equal;
  }

 private:
  size_t column_ = 0;
  const Column* described_ = nullptr;
  Comparison comparison_{};
  std::string text_;
  std::string lowered_;
  Value number_;
};

void sort_rows(const Table& table, std::string_view key, std::vector<size_t>& rows) {
  const bool reversed = key.starts_with('-') && std::ranges::count(table.columns, key, &Column::name) == 0;
  const size_t column = table.column_index(key.substr(reversed ? 1 : 0));
  std::vector<Value> shown(table.columns[column].unit == Unit::kSymbol ? table.rows.size() : 0);
  for (const size_t row : shown.empty() ? std::span<const size_t>() : rows) {
    const Value& whole = table.rows[row][column];
    shown[row] = whole.text() != nullptr ? Value(lower(displayed_text(whole, table.columns[column]))) : whole;
  }
  const auto cell = [&](size_t row) -> const Value& { return shown.empty() ? table.rows[row][column] : shown[row]; };
  const auto nulls = std::stable_partition(rows.begin(), rows.end(), [&](size_t row) { return !cell(row).is_null(); });
  std::stable_sort(rows.begin(), nulls, [&](size_t a, size_t b) {
    return compare_values(cell(reversed ? b : a), cell(reversed ? a : b)) < 0;
  });
}

}  // namespace

std::vector<size_t> query_rows(const Table& table, const RowQuery& query) {
  std::vector<RowCondition> conditions;
  conditions.reserve(query.conditions.size());
  for (const std::string& text : query.conditions) conditions.emplace_back(table, text);
  const std::string filter = lower(query.filter);
  const auto passes_filter = [&](const Row& row) {
    for (size_t column = 0; column < row.size(); ++column) {
      if (row[column].text() != nullptr && cell_contains(row[column], table.columns[column], filter)) return true;
    }
    return false;
  };
  std::vector<size_t> rows;
  for (size_t index = 0; index < table.rows.size(); ++index) {
    const Row& row = table.rows[index];
    if (std::ranges::all_of(conditions, [&](const RowCondition& condition) { return condition.holds(row); }) &&
        (filter.empty() || passes_filter(row))) {
      rows.push_back(index);
    }
  }
  if (!query.sort.empty()) sort_rows(table, query.sort, rows);
  return rows;
}

std::vector<Value> column_maxima(const Table& table) {
  std::vector<Value> maxima(table.columns.size());
  for (const Row& row : table.rows) {
    for (size_t column = 0; column < row.size(); ++column) {
      const double magnitude = std::abs(row[column].number().value_or(NAN));
      if (std::isfinite(magnitude) && maxima[column].number() < magnitude) maxima[column] = magnitude;
    }
  }
  return maxima;
}

}  // namespace opscope
