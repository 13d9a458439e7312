#pragma once

#include <algorithm>
#include <array>
#include <concepts>

#include "analysis/time/stages.h"
#include "model/flight_record.h"
#include "model/operator_calls.h"
#include "sql/model_tables.h"

// The fields of a table, from the description of its rows (model/columns.h).

namespace opscope::sql {

inline std::string_view text_of(const At& at, StringId text) { return at.text(text); }
inline std::string_view text_of(const At& /*at*/, const std::string& text) { return text; }
inline std::string_view text_of(const At& /*at*/, TrackKind kind) { return kind_name(kind); }
inline std::string_view text_of(const At& /*at*/, Stage stage) { return stage_name(stage); }
inline std::string_view text_of(const At& /*at*/, CallState state) {
  return std::array{"unfinished", "retired", "completed"}.at(static_cast<size_t>(state));
}
inline std::string_view text_of(const At& /*at*/, CallPlace place) {
  return std::array{"device", "host", "signpost"}.at(static_cast<size_t>(place));
}
inline std::string_view text_of(const At& /*at*/, CostRole role) {
  return std::array{"compute", "spill", "conversion", "fallback", "transfer_wait"}.at(static_cast<size_t>(role));
}

inline Value value_of(const std::vector<int64_t>& ranks) {
  return ranks.empty() ? Value() : Value(Value::List(ranks.begin(), ranks.end()));
}
inline Value value_of(const std::vector<Packets>& packets) {
  Value::List all;
  for (const Packets& one : packets) all.emplace_back(Value::List{one.bytes, one.count, one.time});
  return all;
}

template <typename Cell, typename Plain>
concept Holds = std::same_as<Cell, Plain> || std::same_as<Cell, std::optional<Plain>>;

template <Holds<int64_t> Cell>
int64_t value_of(const Cell& cell) {
  return std::optional(cell).value_or(kUnknown);
}
template <typename Cell>
requires Holds<Cell, bool> || Holds<Cell, double> Value value_of(const Cell& cell) { return cell; }

template <typename Cell>
constexpr Unit unit_for(Measure measure) {
  constexpr Unit kByType = Holds<Cell, bool>      ? Unit::kBoolean
                           : Holds<Cell, double>  ? Unit::kNumber
                           : Holds<Cell, int64_t> ? Unit::kCount
                                                  : Unit::kText;
  return std::array{kByType,       Unit::kId,    Unit::kPercent, Unit::kBytes, Unit::kAddress,
                    Unit::kCycles, Unit::kNanos, Unit::kNanos,   Unit::kId}[static_cast<size_t>(measure)];
}

// `kRow` gives the row that an At stands for. Columns of types that SQL cannot show have no name. Where many
// share one row, `kDistinctRows` gives those of a profile.
template <auto kRow, auto... kDistinctRows>
std::vector<Field> described_fields() {
  using Row = std::remove_cvref_t<std::invoke_result_t<decltype(kRow), const At&>>;
  std::vector<Field> fields;
  for_each_column<Row>([&]<typename Column>(const Column& column) {
    using Cell = std::remove_cvref_t<decltype(Column::cell(std::declval<Row&>()))>;
    const auto add = [&](auto read) {
      fields.emplace_back(column.name, unit_for<Cell>(Column::kMeasure), +read, column.meaning);
      if constexpr (sizeof...(kDistinctRows) == 1 &&
                    (std::same_as<Cell, StringId> || std::same_as<Cell, std::optional<int64_t>>)) {
        fields.back().is_all_null = [](const Profile& profile) {
          return std::ranges::all_of(kDistinctRows(profile)...,
                                     [](const Row& row) { return Column::cell(row) == Cell(); });
        };
      }
    };
    if (column.name.empty()) return;
    if constexpr (std::same_as<Cell, Interval>) {
      fields.emplace_back(
          "start_ns", Unit::kNanos, +[](const At& at) { return at.time(Column::cell(kRow(at)).start); });
      fields.emplace_back(
          "end_ns", Unit::kNanos, +[](const At& at) { return at.time(Column::cell(kRow(at)).end); });
    } else if constexpr (Column::kMeasure == Measure::kInstant) {
      add([](const At& at) { return at.time(Column::cell(kRow(at))); });
    } else if constexpr (Column::kMeasure == Measure::kSpan) {
      add([](const At& at) { return at.span_id(Column::cell(kRow(at))); });
    } else if constexpr (requires(const At& at, const Cell& cell) { text_of(at, cell); }) {
      add([](const At& at) { return text_of(at, Column::cell(kRow(at))); });
    } else if constexpr (requires(const Cell& cell) { value_of(cell); }) {
      add([](const At& at) { return value_of(Column::cell(kRow(at))); });
    }
  });
  return fields;
}

// The lists in a row. The fields named in `first`, with spaces between, then move to the front.
std::vector<Field> joined(std::initializer_list<std::vector<Field>> lists, std::string_view first = {});

}  // namespace opscope::sql
