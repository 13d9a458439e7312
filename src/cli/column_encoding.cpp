#include "cli/column_encoding.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <cstring>

#include "base/json_writer.h"
#include "render/json.h"
#include "sql/column_codes.h"

namespace opscope {
namespace {

// It keeps its memory from one column to the next: fresh pages cost more than the encoding.
class ColumnEncoder {
 public:
  ColumnEncoder(const sql::Relation& relation, const sql::Part& part, const std::vector<uint32_t>& rows)
      : relation_(relation), part_(part), rows_(rows) {}

  void encode(size_t index) {
    const Unit unit = relation_.columns[index].unit;
    column.nulls.clear();
    column.values.clear();
    if (part_.is_all_null(index)) return store_nulls(relation_.storage[index]);
    if (sql::has_codes(relation_, index)) {
      coded_ = sql::column_codes(relation_, part_, index, rows_, std::move(coded_));
      return relation_.storage[index] == sql::Storage::kText ? store_texts(unit) : store_integers();
    }
    coded_.codes.resize(rows_.size());
    const bool is_number = unit != Unit::kBoolean && unit != Unit::kText && unit != Unit::kSymbol;
    if (is_number && read_all(index, &Value::integer, coded_.codes)) return store_integers();
    if (UnfilledVector<double> reals; is_number && read_all(index, &Value::real, reals))
      return store<double>('d', reals);
    store_distinct(index, unit);
  }

  EncodedColumn column;

 private:
  template <typename Item, typename Number>
  void store(char type, const UnfilledVector<Number>& numbers) {
    column.items.resize(numbers.size() * sizeof(Item) + 1);
    RowRanges(0, numbers.size()).for_each([from = numbers.data(), to = column.items.data()](size_t first, size_t last) {
      char* next = to + first * sizeof(Item);
      for (const Number number : std::span(from + first, from + last)) {
        const auto item = static_cast<Item>(number);
        next = static_cast<char*>(std::memcpy(next, &item, sizeof(Item))) + sizeof(Item);
      }
    });
    column.items.back() = type;
  }

  void store_nulls(sql::Storage storage) {
    column.items.assign(rows_.size(), 0).push_back('b');
    storage == sql::Storage::kText ? column.values = "[null]" : column.nulls.assign(rows_.size(), 1);
  }

  void store_codes(int64_t reach) {
    reach <= INT8_MAX    ? store<int8_t>('b', coded_.codes)
    : reach <= INT16_MAX ? store<int16_t>('h', coded_.codes)
    : reach <= INT32_MAX ? store<int32_t>('i', coded_.codes)
                         : store<int64_t>('q', coded_.codes);
  }

  void mark_null(size_t place) {
    if (column.nulls.empty()) column.nulls.resize(rows_.size());
    column.nulls[place] = 1;
  }

  void store_integers() {
    int64_t reach = 0;
    size_t nulls = 0;
    for (const int64_t number : coded_.codes) {
      nulls += number == kUnknown ? 1 : 0;
      reach |= number == kUnknown ? 0 : number ^ (number >> 63);
    }
    if (nulls > 0) {
      column.nulls.resize(rows_.size());
      std::ranges::transform(coded_.codes, column.nulls.begin(), [](int64_t number) { return number == kUnknown; });
    }
    store_codes(reach);
  }

  void store_texts(Unit unit) {
    JsonWriter out(column.values);
    out.begin_array();
    for (const std::string_view text : coded_.texts) write_json(out, text_or_null(text), unit);
    out.end_array();
    store_codes(std::ssize(coded_.texts));
  }

  // False if a cell is of another type.
  template <typename Number>
  bool read_all(size_t index, const Number* (Value::*number)() const, UnfilledVector<Number>& numbers) {
    numbers.resize(rows_.size());
    for (size_t place = 0; place < rows_.size(); ++place) {
      const Value cell = part_.cell(rows_[place], index);
      const Number* own = (cell.*number)();
      if (own == nullptr && !cell.is_null()) {
        column.nulls.clear();
        return false;
      }
      own == nullptr ? mark_null(place) : void();
      numbers[place] = own != nullptr ? *own : 0;
    }
    return true;
  }

  void store_distinct(size_t index, Unit unit) {
    JsonWriter out(column.values);
    out.begin_array();
    absl::flat_hash_map<std::string, int64_t> codes;
    for (size_t place = 0; place < rows_.size(); ++place) {
      const Value cell = part_.cell(rows_[place], index);
      std::string json;
      JsonWriter key(json);
      write_json(key, cell, unit);
      const auto code = codes.try_emplace(std::move(json), codes.size());
      if (code.second) write_json(out, cell, unit);
      coded_.codes[place] = code.first->second;
    }
    out.end_array();
    store_codes(std::ssize(codes));
  }

  const sql::Relation& relation_;
  const sql::Part& part_;
  const std::vector<uint32_t>& rows_;
  sql::ColumnCodes coded_;
};

}  // namespace

void encode_columns(const sql::Relation& relation, const sql::Part& part,
                    const std::function<void(const EncodedColumn&)>& take) {
  const std::vector<uint32_t> rows = sql::selected_rows(part);
  // One is sent while the next is encoded, which itself takes all cores.
  std::vector<ColumnEncoder> encoders(2, {relation, part, rows});
  std::vector<size_t> columns(encoders.size());
  size_t next = 0;
  run_pipeline({.slots = encoders.size(),
                .produce = [&](size_t slot) { return (columns[slot] = next++) < relation.columns.size(); },
                .transform = [&](size_t slot) { encoders[slot].encode(columns[slot]); },
                .consume = [&](size_t slot) { take(encoders[slot].column); }});
}

}  // namespace opscope
