#include "render/html.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/units.h"
#include "base/utf8.h"
#include "render/html_parts.h"
#include "render/human.h"
#include "render/render.h"

namespace opscope {
namespace html {
namespace {

// The page may load nothing, so it works offline and tells no server that it was opened.
constexpr std::string_view kPolicy = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'";

std::string facts_markup(const std::vector<Fact>& facts) {
  std::string out;
  for (const Fact& fact : facts) {
    out += fmt::format("<div><dt>{}</dt><dd>{}</dd></div>\n", escaped(fact.label), escaped(fact.text));
  }
  return out.empty() ? "" : "<dl class=\"card facts\">\n" + out + "</dl>\n";
}

std::string findings_markup(const std::vector<Finding>& findings) {
  if (findings.empty()) return "";
  std::string major, minor;
  for (const Finding& finding : findings) {
    (finding.is_minor ? minor : major) +=
        fmt::format("<li><strong>{}</strong> <code>{}</code><p>{}</p></li>\n", escaped(finding_headline(finding)),
                    escaped(finding.rule), escaped(finding.advice));
  }
  if (!minor.empty()) {
    minor = fmt::format("<details><summary>{}</summary><ul>\n{}</ul></details>", escaped(minor_findings_line(findings)),
                        minor);
  }
  return fmt::format("<div class=\"card findings\"><h3>Findings</h3><ol>\n{}</ol>{}</div>\n", major, minor);
}

std::string warnings_markup(const std::vector<Warning>& warnings) {
  constexpr size_t kMostShownAtOnce = 3;
  if (warnings.empty()) return "";
  std::string out =
      fmt::format("<details class=\"card warnings\"{}><summary>{} about the input</summary><ul>\n",
                  warnings.size() <= kMostShownAtOnce ? " open" : "", counted(std::ssize(warnings), "warning"));
  for (const Warning& warning : warnings) {
    out += fmt::format("<li>{} <code>{} · {}</code></li>\n", escaped(warning_text(warning)), escaped(warning.code),
                       escaped(warning.file));
  }
  return out + "</ul></details>\n";
}

bool any_has_table(std::span<const Report> reports, const std::string& name) {
  return std::ranges::any_of(reports,
                             [&](const Report& one) { return std::ranges::count(one.tables, name, &Table::name) > 0; });
}

std::string section_markup(const Report& report, std::span<const Report> later, size_t most_rows) {
  std::string out = facts_markup(report.facts), charts;
  for (const Chart& chart : report.charts) charts += chart_markup(chart, report.table(chart.table));
  if (!charts.empty()) out += "<div class=\"charts\">\n" + charts + "</div>\n";
  for (const Table& table : report.tables) {
    if (table.rows.empty() && table.text_rows == 0) continue;
    if (&table == &report.tables.front() || !any_has_table(later, table.name)) out += table_markup(table, most_rows);
  }
  return out;
}

}  // namespace

std::string escaped(std::string_view text) {
  std::string out;
  for (const char c : printable(text)) {
    if (c == '<' || c == '>') {
      out += c == '<' ? "&lt;" : "&gt;";
    } else if (c == '&' || c == '"') {
      out += c == '&' ? "&amp;" : "&quot;";
    } else {
      out += c;
    }
  }
  return out;
}

}  // namespace html

std::string render_html_page(const Report& head, std::span<const Report> sections, size_t most_rows) {
  using html::escaped;
  std::string links, body;
  for (size_t index = 0; index < sections.size(); ++index) {
    const std::string title = escaped(sections[index].title);
    body += fmt::format("<section id=\"section-{}\">\n", index + 1);
    if (sections[index].title != head.title) {
      links += fmt::format("<a href=\"#section-{}\">{}</a>", index + 1, title);
      body += fmt::format("<h2>{}</h2>\n", title);
    }
    body += html::section_markup(sections[index], sections.subspan(index + 1), most_rows) + "</section>\n";
  }
  return fmt::format(R"(<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{0}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="generator" content="opscope">
<title>{1}</title>
<style>{2}</style>
</head>
<body>
<header><b>opscope</b><nav>{3}</nav><button id="theme" hidden>Light / dark</button></header>
<main>
<h1>{1}</h1>
{4}{5}{6}{7}</main>
<script>{8}</script>
</body>
</html>
)",
                     html::kPolicy, escaped(head.title), html::kStyle, links, html::facts_markup(head.facts),
                     html::findings_markup(head.findings), html::warnings_markup(head.warnings), body, html::kScript);
}

std::string render_html(const Report& report, const RenderOptions& /*options*/) {
  return render_html_page({.title = report.title, .findings = report.findings, .warnings = report.warnings},
                          {&report, 1}, SIZE_MAX);
}

}  // namespace opscope
