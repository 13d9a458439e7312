#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "base/utf8.h"
#include "render/human.h"
#include "render/render.h"

namespace opscope {
namespace {

std::string markdown_text(std::string_view text) {
  const std::string safe = printable(text);
  std::string out;
  for (size_t at = 0; at < safe.size(); ++at) {
    const char c = safe[at];
    const auto is_word = [&](size_t index) {
      return index < safe.size() && std::isalnum(static_cast<unsigned char>(safe[index])) != 0;
    };
    if (c == '<' || c == '>' || c == '&') {
      out += c == '<' ? "&lt;" : c == '>' ? "&gt;" : "&amp;";
      continue;
    }
    // An underscore inside a word is no emphasis, and names are full of them.
    if (contains("\\`*[]|~$", {&c, 1}) || (c == '_' && !(is_word(at - 1) && is_word(at + 1)))) out += '\\';
    out += c;
  }
  return out;
}

std::string markdown_table(const Table& table) {
  std::string out = fmt::format("\n## {}\n\n", markdown_text(table.title));
  std::vector<size_t> filled;
  for (size_t index = 0; index < table.columns.size(); ++index) {
    if (std::ranges::any_of(table.rows, [&](const Row& row) { return !row[index].is_null(); })) filled.push_back(index);
  }
  const auto add_line = [&](const auto& text_of) {
    for (const size_t index : filled) out += "| " + text_of(index) + " ";
    out += "|\n";
  };
  if (!filled.empty()) {
    add_line([&](size_t index) { return markdown_text(table.columns[index].label); });
    add_line([&](size_t index) { return std::string(is_textual(table.columns[index].unit) ? "---" : "---:"); });
    for (const Row& row : table.rows) {
      add_line([&](size_t index) { return markdown_text(human_value(row[index], table.columns[index].unit)); });
    }
  }
  if (!table.note.empty()) return out + (filled.empty() ? "" : "\n") + markdown_text(table.note) + '\n';
  return filled.empty() ? out + "Nothing to show.\n" : out;
}

}  // namespace

std::string render_markdown(const Report& report, const RenderOptions& /*options*/) {
  std::string out = fmt::format("# {}\n", markdown_text(report.title));
  if (!report.facts.empty()) out += '\n';
  for (const Fact& fact : report.facts)
    out += fmt::format("- **{}:** {}\n", markdown_text(fact.label), markdown_text(fact.text));
  if (!report.findings.empty()) out += "\n## Findings\n\n";
  for (const Finding& finding : report.findings) {
    if (finding.is_minor) continue;
    out += fmt::format("- **{}** {}\n", markdown_text(finding_headline(finding)), markdown_text(finding.advice));
  }
  const std::string minor = minor_findings_line(report.findings);
  if (!minor.empty()) out += fmt::format("- {}\n", markdown_text(minor));
  if (!report.warnings.empty()) out += "\n## Warnings\n\n";
  for (const Warning& warning : report.warnings) {
    out +=
        fmt::format("- `{}` {}: {}\n", warning.code, markdown_text(warning.file), markdown_text(warning_text(warning)));
  }
  for (const Table& table : report.tables) out += markdown_table(table);
  return out;
}

}  // namespace opscope
