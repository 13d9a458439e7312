#include "render/text_table.h"

#include <algorithm>

#include "base/text.h"
#include "base/utf8.h"
#include "render/human.h"
#include "render/symbol.h"

namespace opscope {
namespace {

constexpr size_t kGap = 2;
constexpr size_t kComfortableText = 44;  // Optional columns give way until text has this much room.
constexpr size_t kNarrowestText = 14;

struct TextColumn {
  const Column* column = nullptr;
  size_t index = 0;
  bool is_text = false;
  size_t width = 0;
};

std::string cell_text(const Value& value, const Column& column, size_t room, bool is_fold) {
  if (value.is_null() && is_fold) return "";
  const std::string text = human_value(value, column.unit);
  return printable(column.unit == Unit::kSymbol ? short_symbol(text, room) : text);
}

// The width of a line if no text column is wider than `text_cap`.
size_t line_width(const std::vector<TextColumn>& columns, size_t text_cap) {
  size_t width = 0;
  for (const TextColumn& one : columns) width += kGap + (one.is_text ? std::min(one.width, text_cap) : one.width);
  return width - kGap;
}

std::vector<TextColumn> shown_columns(const Table& table, size_t width) {
  std::vector<TextColumn> columns;
  for (size_t index = 0; index < table.columns.size(); ++index) {
    const Column& column = table.columns[index];
    if (column.has(kDetail)) continue;
    TextColumn one{&column, index, is_textual(column.unit), display_width(printable(column.label))};
    for (const Row& row : table.rows)
      one.width = std::max(one.width, display_width(cell_text(row[index], column, width, false)));
    columns.push_back(one);
  }
  for (size_t at = columns.size(); at-- > 1 && line_width(columns, kComfortableText) > width;) {
    if (columns[at].column->has(kOptional)) columns.erase(columns.begin() + static_cast<ptrdiff_t>(at));
  }
  return columns;
}

std::string block(const Table& table, std::vector<TextColumn> columns, size_t width, Paint paint) {
  size_t cap = width;
  while (cap > kNarrowestText && line_width(columns, cap) > width) --cap;
  for (TextColumn& one : columns) one.width = one.is_text ? std::min(one.width, cap) : one.width;
  const auto line = [&](const auto& text_of) {
    std::vector<std::string> cells;
    cells.reserve(columns.size());
    for (const TextColumn& one : columns) {
      const std::string text = text_of(one);
      const bool is_path = one.column->unit == Unit::kText && contains(text, "/");
      cells.push_back(
          padded(is_path ? fitted_path(text, one.width) : fitted(text, one.width), one.width, !one.is_text));
    }
    return std::string(trim_end(join(cells, std::string(kGap, ' '))));
  };
  std::string out = paint.faint(line([](const TextColumn& one) { return printable(one.column->label); })) + '\n';
  for (const Row& row : table.rows) {
    const bool is_fold = table.ends_with_fold && &row == &table.rows.back();
    const std::string text =
        line([&](const TextColumn& one) { return cell_text(row[one.index], *one.column, one.width, is_fold); });
    out += (is_fold ? paint.faint(text) : text) + '\n';
  }
  return out;
}

}  // namespace

std::string text_table(const Table& table, size_t width, Paint paint) {
  const std::vector<TextColumn> columns = shown_columns(table, width);
  std::vector<std::string> blocks;
  for (size_t next = 1; !columns.empty() && (blocks.empty() || next < columns.size());) {
    std::vector<TextColumn> some = {columns.front()};
    for (; next < columns.size(); ++next) {
      some.push_back(columns[next]);
      if (some.size() > 2 && line_width(some, kNarrowestText) > width) {
        some.pop_back();
        break;
      }
    }
    blocks.push_back(block(table, std::move(some), width, paint));
  }
  return join(blocks, "\n");
}

}  // namespace opscope
