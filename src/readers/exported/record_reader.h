#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>

#include "io/json.h"
#include "readers/exported/records.h"

namespace opscope::exported {

// Fills the rows that records.h describes. What a row lacks, or holds in a wrong form, keeps its default.
class RecordReader {
 public:
  using FindSpan = std::function<SpanId(int64_t written_id)>;

  RecordReader(StringPool& strings, FindSpan find_span) : strings_(strings), find_span_(std::move(find_span)) {}

  // `json` holds some rows of that list. It must outlive this object.
  void add(std::string_view name, std::string_view json) { pieces_[std::string(name)].push_back(json); }
  bool has(const std::string& name) const { return pieces_.contains(name); }

  template <typename Row>
  void list(const std::string& name, std::vector<Row>& rows) {
    rows.clear();
    for (const std::string_view piece : pieces_[name]) {
      const Json parsed = Json::parse(piece).value_or(Json());
      read(parsed["rows"], rows);
    }
  }

  void span_list(const std::string& name, std::vector<SpanId>& ids) {
    std::vector<SpanReference> rows;
    list(name, rows);
    for (const SpanReference row : rows) ids.push_back(row.id);
  }

  template <typename Part>
  void facet(const std::string& name, std::shared_ptr<const Part>& part) {
    if (!has(name)) return;
    const auto whole = std::make_shared<Part>();
    member_lists(*this, name, *whole);
    part = whole;
  }

  template <typename Row>
  void member(const std::string& name, std::vector<Row>& rows) {
    list(name, rows);
  }
  void member(const std::string& name, std::map<SpanId, int64_t>& by_span) {
    std::vector<std::pair<SpanReference, int64_t>> rows;
    list(name, rows);
    for (const auto& [span, value] : rows) {
      if (span.id != kNoSpan) by_span[span.id] = value;
    }
  }
  template <typename Single>
  void member(const std::string& name, Single& value) {
    if (!has(name)) return;
    const Json parsed = Json::parse(pieces_[name].front()).value_or(Json());
    for (const Json& row : parsed["rows"].items) read(row, value);
  }

  template <typename... Fields>
  RecordReader& operator()(Fields&... values) {
    (read(next(), values), ...);
    return *this;
  }
  RecordReader& time(Nanos& value) {
    if (const std::optional<int64_t> given = next().integer()) value = std::clamp(*given, -kLatestTime, kLatestTime);
    return *this;
  }
  RecordReader& time(Interval& window) {
    time(window.start).time(window.end);
    window.end = std::clamp(window.end, window.start, window.start + kLongestDuration);
    return *this;
  }
  RecordReader& span(SpanId& id) {
    id = find_span_(next().integer().value_or(-1));
    return *this;
  }
  void clock_origin(std::optional<Nanos>& origin) {
    Nanos given = kUnknown;
    time(given);
    if (given != kUnknown) origin = given;
  }

  template <typename Field>
  void read(const Json& json, Field& value) {
    if constexpr (std::is_integral_v<Field>) {
      value = static_cast<Field>(json.integer().value_or(value));
    } else if constexpr (std::is_enum_v<Field>) {
      const auto code = static_cast<size_t>(json.integer().value_or(0));
      value = codes(value)[code < codes(value).size() ? code : 0];
    } else {
      const std::pair outer(row_, position_);
      row_ = &json;
      position_ = 0;
      fields(*this, value);
      std::tie(row_, position_) = outer;
    }
  }

 private:
  const Json& next() {
    static const Json kAbsent;
    return position_ < row_->items.size() ? row_->items[position_++] : kAbsent;
  }

  static void read(const Json& json, bool& value) { value = json.text == "true"; }
  static void read(const Json& json, double& value) {
    value = json.number().value_or(json.text == "inf" ? HUGE_VAL : json.text == "-inf" ? -HUGE_VAL : NAN);
  }
  static void read(const Json& json, std::string& value) { value = json.text; }
  void read(const Json& json, StringId& value) { value = strings_.intern(json.text); }
  template <typename Known>
  void read(const Json& json, std::optional<Known>& value) {
    if (!json.is_null()) read(json, value.emplace());
  }
  template <typename Row>
  void read(const Json& json, std::vector<Row>& rows) {
    for (const Json& item : json.items) read(item, rows.emplace_back());
  }
  template <typename Item, size_t kCount>
  void read(const Json& json, std::array<Item, kCount>& items) {
    for (size_t index = 0; index < std::min(kCount, json.items.size()); ++index) read(json.items[index], items[index]);
  }
  template <typename Key, typename Item>
  void read(const Json& json, std::map<Key, Item>& map) {
    std::vector<std::pair<Key, Item>> rows;
    read(json, rows);
    map.insert(rows.begin(), rows.end());
  }

  StringPool& strings_;
  FindSpan find_span_;
  std::map<std::string, std::vector<std::string_view>> pieces_;
  const Json* row_ = nullptr;
  size_t position_ = 0;
};

}  // namespace opscope::exported
