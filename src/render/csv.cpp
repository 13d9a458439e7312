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

void add_csv_line(const Row& row, std::string& out) {
  for (const Value& value : row) out.append(csv_field(value)).push_back(&value == &row.back() ? '\n' : ',');
}

}  // namespace

std::string render_csv(const Report& report, const RenderOptions& /*options*/) {
  if (report.tables.empty()) return "";
  const Table& table = report.tables.front();
  Row header;
  for (const Column& column : table.columns) header.emplace_back(column.name);
  constexpr size_t kRowsAPart = 1024;
  std::vector<std::string> parts(table.rows.size() / kRowsAPart + 1);
  add_csv_line(header, parts.front());
  parallel_for(parts.size(), [&](size_t part) {
    const size_t end = std::min((part + 1) * kRowsAPart, table.rows.size());
    for (size_t row = part * kRowsAPart; row < end; ++row) add_csv_line(table.rows[row], parts[part]);
  });
  return join(parts, "");
}

}  // namespace opscope
