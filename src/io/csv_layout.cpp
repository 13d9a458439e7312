#include "io/csv_layout.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "io/encoding.h"

namespace opscope {
namespace {

constexpr int kMostRowsAboveHeader = 50;
constexpr size_t kGroupDigits = 3;

bool all_digits(std::string_view text) { return !text.empty() && std::ranges::all_of(text, is_digit); }

// "1,234,567", but not "0,123" or "1234,567".
bool is_grouped(std::string_view whole, char mark) {
  if (whole.starts_with('-') || whole.starts_with('+')) whole.remove_prefix(1);
  const std::vector<std::string_view> groups = split(whole, mark);
  if (groups.size() < 2 || !all_digits(groups[0]) || groups[0].size() > kGroupDigits || groups[0][0] == '0') {
    return false;
  }
  return std::all_of(groups.begin() + 1, groups.end(),
                     [](std::string_view group) { return group.size() == kGroupDigits && all_digits(group); });
}

// Whether the cell is a number in which `mark` can only be the decimal mark.
bool proves_decimal_mark(std::string_view cell, char mark) {
  const size_t at = cell.rfind(mark);
  if (at == cell.npos || !all_digits(cell.substr(at + 1)) || is_grouped(cell, mark)) return false;
  const std::string_view whole = cell.substr(0, at);
  std::string storage;
  return all_digits(plain_number(whole, mark, storage));
}

// "1,234" can be read two ways, so the rest of the table decides. Failing that, semicolons go with decimal commas.
void vote_on_decimal_mark(std::string_view rows, CsvLayout& layout) {
  int points = 0, commas = 0, doubtful = 0;
  for (CsvRecord record; !rows.empty(); rows.remove_prefix(record.size)) {
    record.split(rows, layout.separator);
    for (const std::string_view cell : record.cells) {
      if (cell.empty() || !is_digit(cell.front())) continue;
      points += proves_decimal_mark(cell, '.') ? 1 : 0;
      commas += proves_decimal_mark(cell, ',') ? 1 : 0;
      doubtful += is_grouped(cell, ',') || is_grouped(cell, '.') ? 1 : 0;
    }
  }
  layout.mark_is_guessed = points + commas == 0;
  const bool is_comma = layout.mark_is_guessed ? layout.separator == ';' && doubtful > 0 : commas > points;
  layout.decimal_mark = is_comma ? ',' : '.';
}

// The position after the quote that closes the cell whose content starts at `at`, or npos.
size_t after_closing_quote(std::string_view text, size_t at, bool& has_escapes) {
  while ((at = text.find('"', at)) != text.npos) {
    if (++at == text.size() || text[at] != '"') return at;
    has_escapes = true;
    ++at;
  }
  return text.npos;
}

}  // namespace

std::string heading_key(std::string_view heading) {
  std::string key = lower(heading);
  std::erase_if(key, [](char c) { return !is_digit(c) && (c < 'a' || c > 'z'); });
  return key;
}

CsvHeader::CsvHeader(const std::vector<std::string_view>& cells) : headings_(cells.begin(), cells.end()) {
  for (const std::string_view cell : cells) keys_.push_back(heading_key(cell));
}

std::optional<size_t> CsvHeader::find(std::string_view alternatives) const {
  for (const std::string_view heading : split(alternatives, '|')) {
    const auto found = std::ranges::find(keys_, heading_key(heading));
    if (found != keys_.end()) return found - keys_.begin();
  }
  return std::nullopt;
}

void CsvRecord::split(std::string_view text, char separator) {
  cells.clear();
  storage.clear();
  open_quote = false;
  bool has_escapes = false;
  size_t at = 0;
  while (true) {
    while (at < text.size() && text[at] == ' ') ++at;
    const size_t start = at;
    const bool quoted = at < text.size() && text[at] == '"';
    if (quoted) at = after_closing_quote(text, at + 1, has_escapes);
    open_quote = at == text.npos;
    if (open_quote) at = text.size();
    const size_t content_end = at;
    while (at < text.size() && text[at] != separator && text[at] != '\n' && text[at] != '\r') ++at;
    const std::string_view cell =
        trim(quoted && !open_quote ? std::string_view(&text[start + 1], content_end - start - 2)
                                   : std::string_view(text.data() + start, at - start));
    cells.emplace_back(cell.data(), cell.size());
    if (at == text.size() || text[at] != separator) break;
    ++at;
  }
  ended = at < text.size();
  size = at + (text.substr(at).starts_with("\r\n") ? 2 : ended ? 1 : 0);
  if (!has_escapes) return;

  storage.reserve(size);  // So that the views below stay valid.
  for (std::string_view& cell : cells) {
    if (!contains(cell, "\"\"")) continue;
    const size_t first = storage.size();
    for (size_t index = 0; index < cell.size(); index += cell.substr(index, 2) == "\"\"" ? 2 : 1)
      storage += cell[index];
    cell = std::string_view(storage).substr(first);
  }
}

std::optional<CsvLayout> find_csv_layout(std::string_view text, const HeaderTest& test) {
  CsvRecord record;
  size_t start = 0;
  for (int row = 0; row < kMostRowsAboveHeader && start < text.size(); ++row) {
    // Only the line itself is looked at, so that a stray quote in a title cannot swallow the header.
    const size_t line_end = std::min(text.find_first_of("\r\n", start), text.size());
    const size_t next = std::min(line_end + (text.substr(line_end).starts_with("\r\n") ? 2 : 1), text.size());
    const std::string_view line = text.substr(start, line_end - start);
    for (const char separator : {',', ';', '\t', '|'}) {
      record.split(line, separator);
      if (record.cells.size() < 2) continue;
      CsvHeader header(record.cells);
      if (!test(header)) continue;
      CsvLayout layout{.header = std::move(header), .separator = separator, .rows_start = next};
      if (!is_utf8(text.substr(0, text.rfind('\n')))) layout.encoding = guess_encoding(text);
      const auto decoded = [&](std::string_view part) {
        return layout.encoding.empty() || is_utf8(part) ? std::string(part) : to_utf8(part, layout.encoding);
      };
      const std::string headings = decoded(line);
      record.split(headings, separator);
      layout.header = CsvHeader(record.cells);
      vote_on_decimal_mark(decoded(text.substr(next)), layout);
      return layout;
    }
    start = next;
  }
  return std::nullopt;
}

char decimal_mark_of_whole(std::string_view text, const CsvLayout& layout) {
  if (!layout.mark_is_guessed) return layout.decimal_mark;
  if (layout.separator != ',' && contains(text, ".") && is_grouped(text, '.')) return ',';
  return contains(text, ",") && is_grouped(text, ',') ? '.' : layout.decimal_mark;
}

std::string_view plain_number(std::string_view text, char decimal_mark, std::string& storage) {
  const auto plain = [&](char c) { return is_digit(c) || (c == '.' && decimal_mark == '.'); };
  if (std::ranges::all_of(text, plain)) return text;
  storage = text;
  for (const std::string_view space : {"\u00A0", "\u202F", "\u2019"}) {
    for (size_t at = 0; (at = storage.find(space, at)) != storage.npos;) storage.replace(at, space.size(), " ");
  }
  if (storage.starts_with("\u2212")) storage.replace(0, std::string_view("\u2212").size(), "-");
  storage = std::string(trim(storage));
  const std::string whole = storage.substr(0, storage.find(decimal_mark));
  for (const char mark : {decimal_mark == '.' ? ',' : '.', ' ', '\''}) {
    if (is_grouped(whole, mark)) std::erase(storage, mark);
  }
  if (decimal_mark == ',') std::ranges::replace(storage, ',', '.');
  return storage;
}

}  // namespace opscope
