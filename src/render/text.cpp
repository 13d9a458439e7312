#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "base/units.h"
#include "base/utf8.h"
#include "render/human.h"
#include "render/render.h"
#include "render/text_table.h"

namespace opscope {
namespace {

constexpr size_t kWidestBar = 100;
constexpr size_t kWidestProse = 120;

class TextPage {
 public:
  explicit TextPage(const RenderOptions& options)
      : width_(std::max<size_t>(options.width, 30)), paint_{options.colour}, top_(options.top) {}

  std::string render(const Report& report) && {
    out_ += paint_.bold(fitted_path(printable(report.title), width_)) + '\n';
    facts(report.facts);
    findings(report.findings);
    for (const Chart& chart : report.charts) {
      if (chart.kind == ChartKind::kShare) share_bar(chart, report.table(chart.table));
    }
    const bool alone = report.facts.empty() && report.findings.empty() && report.tables.size() == 1;
    // The warning then says why they are empty.
    const bool lacks_data = std::ranges::count(report.warnings, "view.missing_data", &Warning::code) > 0;
    for (const Table& one : report.tables) {
      if (!lacks_data || !one.rows.empty()) table(one, !alone);
    }
    warnings(report);
    return std::move(out_);
  }

 private:
  void heading(std::string_view title) { out_ += '\n' + paint_.bold(fitted(printable(title), width_)) + '\n'; }

  // `lead` is `indent` cells wide and stands before the first line.
  void paragraph(const std::string& lead, size_t indent, std::string_view text, std::string_view colour = "") {
    bool first = true;
    for (const std::string& line : wrapped(printable(text), std::min(width_, kWidestProse) - indent)) {
      out_ += (std::exchange(first, false) ? lead : std::string(indent, ' '));
      out_ += (colour.empty() ? line : paint_.with(colour, line)) + '\n';
    }
  }

  void facts(const std::vector<Fact>& all) {
    size_t indent = 0;
    for (const Fact& fact : all)
      indent = std::max(indent, std::min(display_width(printable(fact.label)), width_ / 2) + 2);
    for (const Fact& fact : all) {
      paragraph(paint_.faint(padded(fitted(printable(fact.label), indent - 2), indent, false)), indent, fact.text);
    }
  }

  void findings(const std::vector<Finding>& all) {
    if (!all.empty()) heading("Findings");
    for (const Finding& finding : all) {
      if (finding.is_minor) continue;
      paragraph(paint_.with("31", "▸ "), 2, finding_headline(finding), "1");
      paragraph("  ", 2, finding.advice);
    }
    paragraph("  ", 2, minor_findings_line(all), "2");
  }

  void share_bar(const Chart& chart, const Table& parts) {
    static constexpr std::array<std::string_view, 6> kColours = {"34", "35", "33", "32", "36", "31"};
    static constexpr std::array<std::string_view, 6> kGlyphs = {"█", "▓", "▒", "▚", "▞", "▄"};
    const size_t names = parts.column_index(chart.x), values = parts.column_index(chart.y.front());
    const auto size_of = [&](const Row& row) { return std::max(0.0, row[values].number().value_or(0)); };
    double total = 0;
    size_t name_width = 0;
    for (const Row& row : parts.rows) {
      total += size_of(row);
      name_width = std::max(name_width, std::min(display_width(printable(exact_text(row[names]))), width_ - 22));
    }
    if (total == 0) return;
    std::string bar, legend;
    double covered = 0;
    int64_t drawn = 0;
    for (size_t index = 0; index < parts.rows.size(); ++index) {
      const Row& row = parts.rows[index];
      // The last part is the remainder: idle, other.
      const bool last = index + 1 == parts.rows.size() && index > 0;
      const std::string_view glyph = last ? "░" : paint_.enabled ? "█" : kGlyphs[index % kGlyphs.size()];
      const std::string_view colour = last ? "90" : kColours[index % kColours.size()];
      covered += size_of(row);
      std::string segment;
      for (; drawn < std::llround(covered / total * static_cast<double>(std::min(width_, kWidestBar))); ++drawn)
        segment += glyph;
      bar += paint_.with(colour, segment);
      legend += fmt::format("{} {}  {}  {}\n", paint_.with(colour, glyph),
                            padded(fitted(printable(exact_text(row[names])), name_width), name_width, false),
                            padded(human_value(row[values], parts.columns[values].unit), 9, true),
                            padded(human_percent(100 * size_of(row) / total), 6, true));
    }
    heading(chart.title);
    out_ += bar + '\n' + legend;
  }

  void table(const Table& one, bool titled) {
    if (one.text_rows == 0) return;
    titled ? heading(one.title) : void(out_ += '\n');
    if (!one.rows.empty()) out_ += text_table(one.folded(top_.value_or(one.text_rows)), width_, paint_);
    paragraph("", 0, one.note.empty() && one.rows.empty() ? "Nothing to show." : one.note, "2");
  }

  // The first file with a kind of warning stands for all that have it.
  void warnings(const Report& report) {
    const auto kind_of = [](const Warning& one) {
      return std::pair<std::string_view, std::string_view>(
          one.code, one.code.starts_with("run.") ? std::string_view(one.message) : "");
    };
    std::map<std::pair<std::string_view, std::string_view>, std::set<std::string_view>> files;
    for (const Warning& warning : report.warnings) files[kind_of(warning)].insert(warning.file);
    if (!files.empty()) heading("Warnings");
    std::map<std::pair<std::string_view, std::string_view>, std::string_view> first_files;
    std::set<std::string_view> shown;
    for (const Warning& warning : report.warnings) {
      const auto [first, is_first] = first_files.try_emplace(kind_of(warning), warning.file);
      const bool is_new = shown.insert(warning.message).second;
      if (!is_first && (first->second != warning.file || !is_new)) continue;
      const int64_t others = std::ssize(files[kind_of(warning)]) - 1;
      std::string text = warning_text(warning);
      if (!report.title.ends_with(warning.file)) text = fmt::format("{}: {}", warning.file, text);
      if (is_first && others > 0) text += fmt::format(" Also in {}.", counted(others, "other file"));
      paragraph(paint_.with("33", "! "), 2, fmt::format("{} [{}]", text, warning.code));
    }
  }

  size_t width_;
  Paint paint_;
  std::optional<size_t> top_;
  std::string out_;
};

}  // namespace

std::string render_text(const Report& report, const RenderOptions& options) { return TextPage(options).render(report); }

}  // namespace opscope
