#include "sql/column_codes.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <array>

namespace opscope::sql {
namespace {

// Each range of rows numbers its own texts, and then gives them their places among all.
void code_texts(const Part& part, size_t column, std::span<const uint32_t> rows, ColumnCodes& coded) {
  const RowRanges ranges(0, rows.size());
  const std::vector<std::vector<std::string_view>> distinct = ranges.map([&](size_t first, size_t last) {
    std::vector<std::string_view> texts = {""};
    absl::flat_hash_map<const char*, uint32_t> codes;
    std::array<std::string_view, 256> cells;
    size_t code = 0;
    for (; first < last; first += cells.size()) {
      const size_t count = std::min(cells.size(), last - first);
      part.texts(rows.subspan(first, count), column, cells.data());
      for (size_t index = 0; index < count; ++index) {
        const std::string_view text = cells[index];
        if (text.empty()) {
          coded.codes[first + index] = 0;
          continue;
        }
        if (text.data() != texts[code].data()) code = codes.try_emplace(text.data(), texts.size()).first->second;
        if (code == texts.size()) texts.push_back(text);
        coded.codes[first + index] = static_cast<int64_t>(code);
      }
    }
    return texts;
  });
  for (const std::vector<std::string_view>& own : distinct)
    coded.texts.insert(coded.texts.end(), own.begin(), own.end());
  std::ranges::sort(coded.texts);
  coded.texts.erase(std::unique(coded.texts.begin(), coded.texts.end()), coded.texts.end());
  parallel_for(distinct.size(), [&](size_t range) {
    if (distinct[range].size() == 1) return;
    std::vector<int64_t> places;
    for (const std::string_view text : distinct[range])
      places.push_back(std::ranges::lower_bound(coded.texts, text) - coded.texts.begin());
    for (size_t row = ranges.begin_of(range); row < ranges.begin_of(range + 1); ++row)
      coded.codes[row] = places[coded.codes[row]];
  });
}

}  // namespace

std::vector<uint32_t> selected_rows(const Part& part) {
  return RowRanges(0, part.size()).collect<uint32_t>([&](uint32_t row, std::vector<uint32_t>& rows) {
    if (part.is_selected(row)) rows.push_back(row);
  });
}

ColumnCodes column_codes(const Relation& relation, const Part& part, size_t column, std::span<const uint32_t> rows,
                         ColumnCodes room) {
  room.codes.resize(rows.size());
  room.texts.clear();
  if (relation.storage[column] == Storage::kText) {
    code_texts(part, column, rows, room);
  } else {
    RowRanges(0, rows.size()).for_each([&](size_t first, size_t last) {
      part.integers(rows.subspan(first, last - first), column, &room.codes[first]);
    });
  }
  return room;
}

void CodedPart::fill(const Relation& relation, const Part& part, std::span<const uint32_t> rows) {
  size_ = rows.size();
  columns.resize(relation.columns.size());
  values.assign(columns.size(), {});
  for (size_t column = 0; column < columns.size(); ++column) {
    if (has_codes(relation, column)) {
      columns[column] = column_codes(relation, part, column, rows, std::move(columns[column]));
    } else {
      for (const uint32_t row : rows) values[column].push_back(part.cell(row, column));
    }
  }
}

std::optional<Value> CodedPart::constant_of(size_t column) const {
  const ColumnCodes& own = columns[column];
  if (own.codes.empty() || own.texts.size() > 1 ||
      std::ranges::adjacent_find(own.codes, std::not_equal_to()) != own.codes.end())
    return std::nullopt;
  return own.texts.empty() && own.codes.front() != kUnknown ? Value(own.codes.front()) : Value();
}

}  // namespace opscope::sql
