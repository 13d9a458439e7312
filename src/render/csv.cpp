#include <algorithm>
#include <cctype>

#include "base/parallel.h"
#include "base/text.h"
#include "base/utf8.h"
#include "render/render.h"

namespace opscope {
namespace {

// Needs neither quotes nor any defence.
bool is_plain(std::string_view text) {
  const auto is_harmless = [](char c) { return c >= ' ' && c <= '~' && c != ',' && c != ';' && c != '"'; };
  return (text.empty() || std::isalnum(static_cast<unsigned char>(text.front())) != 0) &&
         std::ranges::all_of(text, is_harmless);
}

std::string csv_field(const Value& value) {
  if (value.is_null() || value.number()) return exact_text(value);
  if (value.text() && is_plain(*value.text())) return *value.text();
  std::string text = valid_utf8(exact_text(value));
  // Spreadsheets run a cell that starts like this as a formula, and show it as text after an apostrophe.
  if (!text.empty() && (contains("\t\r", text.substr(0, 1)) || trim(text).find_first_of("=+-@") == 0))
    text.insert(0, "'");
  std::string field;
  for (const char c : text) {
    const bool steers_terminal = (c >= 0 && c < ' ' && !is_space(c)) || c == '\x7f';
    field += c == '"' ? "\"\"" : steers_terminal ? printable({&c, 1}) : std::string(1, c);
  }
  return text.find_first_of(",;\"\n\r\t") == text.npos ? field : '"' + field + '"';
}

std::string csv_line(const Row& row) {
  std::string line;
  for (const Value& value : row) line.append(csv_field(value)).push_back(&value == &row.back() ? '\n' : ',');
  return line;
}

}  // namespace

std::string render_csv(const Report& report, const RenderOptions& /*options*/) {
  if (report.tables.empty()) return "";
  const Table& table = report.tables.front();
  Row header;
  for (const Column& column : table.columns) header.emplace_back(column.name);
  std::vector<std::string> lines(table.rows.size() + 1);
  parallel_for_many(lines.size(),
                    [&](size_t line) { lines[line] = csv_line(line == 0 ? header : table.rows[line - 1]); });
  return join(lines, "");
}

}  // namespace opscope
