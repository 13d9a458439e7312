#include "base/text.h"
#include "base/utf8.h"
#include "render/render.h"

namespace opscope {
namespace {

std::string csv_field(const Value& value) {
  if (value.number()) return exact_text(value);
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

}  // namespace

std::string render_csv(const Report& report, const RenderOptions& /*options*/) {
  if (report.tables.empty()) return "";
  const Table& table = report.tables.front();
  std::string out;
  const auto add_line = [&](const Row& row) {
    for (const Value& value : row) out += csv_field(value) + (&value == &row.back() ? '\n' : ',');
  };
  Row header;
  for (const Column& column : table.columns) header.emplace_back(column.name);
  add_line(header);
  for (const Row& row : table.rows) add_line(row);
  return out;
}

}  // namespace opscope
