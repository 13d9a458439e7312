#include "sql/column_codes.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <array>
#include <numeric>

namespace opscope::sql {
namespace {

// Each range of rows numbers its own texts, and then gives them their places among all.
void code_texts(const Part& part, size_t column, std::span<const uint32_t> rows, ColumnCodes& coded) {
  const RowRanges ranges(0, rows.size());
  const std::vector<std::vector<std::string_view>> distinct = ranges.map([&](size_t first, size_t last) {
    std::vector<std::string_view> texts = {""};
    absl::flat_hash_map<const char*, uint32_t> codes = {{nullptr, 0}};
    std::array<std::string_view, 256> cells;
    // Most columns hold few texts, which this finds without a search or a branch that is hard to foresee.
    std::array<std::pair<const char*, uint32_t>, 1024> recent{};
    for (; first < last; first += cells.size()) {
      const size_t count = std::min(cells.size(), last - first);
      part.texts(rows.subspan(first, count), column, cells.data());
      if (std::ranges::all_of(std::span(cells).first(count), [](std::string_view text) { return text.empty(); })) {
        std::fill_n(&coded.codes[first], count, 0);
        continue;
      }
      for (size_t index = 0; index < count; ++index) {
        const char* const address = cells[index].empty() ? nullptr : cells[index].data();
        auto& known = recent[reinterpret_cast<uintptr_t>(address) * 0x9E3779B97F4A7C15 >> 54];
        if (known.first != address) {
          known = *codes.try_emplace(address, texts.size()).first;
          if (known.second == texts.size()) texts.push_back(cells[index]);
        }
        coded.codes[first + index] = known.second;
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
  if (part.selects_all()) {
    std::vector<uint32_t> all(part.size());
    std::iota(all.begin(), all.end(), 0);
    return all;
  }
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

}  // namespace opscope::sql
