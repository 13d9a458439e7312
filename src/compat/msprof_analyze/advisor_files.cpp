#include "compat/msprof_analyze/advisor_files.h"

#include <algorithm>

#include "compat/msprof_analyze/chinese_advice.h"
#include "render/workbook.h"
#include "views/advice/advisor.h"

namespace opscope {
namespace {

// The original's name for what a rule finds; our own where it has no such rule.
std::string_view category_of_rule(std::string_view rule, bool in_chinese) {
  if (in_chinese) return chinese_category(rule);
  static const std::map<std::string_view, std::string_view> kCategories = {
      {"device.idle", "Overall Summary"},
      {"config.environment", "Environment Variable Issues"},
      {"host.sync-batch-norm", "SyncBatchNorm Issues"},
      {"host.recompilation", "Operator Dispatch Issues"},
      {"host.blocking-launch", "Synchronize Stream Issues"},
      {"host.fused-api", "Affinity API Issues"},
      {"input.slow-loader", "Slow Dataloader Issues"},
      {"host.garbage-collection", "GC Analysis"},
      {"host.unexplained-pause", "ConjecturedGcAnalysis"},
      {"kernel.fusible-sequence", "Fusible Operator Analysis"},
      {"graph.fusion-pass", "Fusion Issues"},
      {"kernel.dynamic-shape", "Operator Dynamic Shape Issues"},
      {"kernel.ai-cpu", "AICPU Issues"},
      {"kernel.no-bound", "Operator No Bound Issues"},
      {"kernel.block-count", "Block Dim Issues"},
      {"device.low-frequency", "AI Core Frequency Issues"},
      {"kernel.cube", "Cube Operator Perf Analysis"},
      {"kernel.attention", "FA Operator Perf Analysis"},
      {"kernel.vector", "Vector Operator Perf Analysis"},
      {"comm.small-packets", "Packet Analysis"},
      {"comm.retransmission", "Communication Retransmission Analysis"},
      {"comm.contention", "Bandwidth Contention Analysis"},
      {"comm.unaligned-copies", "Byte Alignment Analysis"},
      {"memory.allocator-calls", "Memory Operator Issues"},
      {"cluster.imbalance", "slow rank"},
      {"cluster.slow-link", "slow link"}};
  const auto found = kCategories.find(rule);
  return found == kCategories.end() ? rule : found->second;
}

void write_cells(Workbook& book, size_t line, const Row& cells, Workbook::Style style = Workbook::kPlain) {
  for (size_t column = 0; column < cells.size(); ++column) book.write(line, column, cells[column], style);
}

auto evidence_table_of(const Report& advice, const Finding& finding) {
  return std::ranges::find(advice.tables, evidence_name(finding.rule), &Table::name);
}

}  // namespace

Report part_of_advice(Report advice, std::string_view part) {
  const auto belongs = [&](std::string_view rule) {
    if (part == "computation")
      return rule.starts_with("kernel") || rule.starts_with("matmul") || rule.starts_with("graph") ||
             rule == "device.low-frequency";
    return part == "all" || rule.starts_with("host") || rule.starts_with("input") || rule == "memory.allocator-calls";
  };
  std::erase_if(advice.findings, [&](const Finding& finding) { return !belongs(finding.rule); });
  std::erase_if(advice.tables.front().rows, [&](const Row& row) { return !belongs(*row.front().text()); });
  std::erase_if(advice.tables, [&](const Table& table) {
    return table.name.starts_with("evidence_") && std::ranges::none_of(advice.findings, [&](const Finding& finding) {
             return evidence_name(finding.rule) == table.name;
           });
  });
  return advice;
}

Table problems_sheet(const Report& advice, bool in_chinese) {
  Table sheet{.name = in_chinese ? "问题综述" : "problems"};
  for (const char* heading : {"category", "description", "suggestion", "problem count", "total_time(us)", "time ratio",
                              "income(us)", "income ratio"})
    sheet.columns.push_back({heading});
  const Table& ranked = advice.tables.front();
  for (const Finding& finding : advice.findings) {
    const auto evidence = evidence_table_of(advice, finding);
    const auto row = std::ranges::find_if(
        ranked.rows, [&](const Row& one) { return one[ranked.column_index("title")] == finding.title; });
    const std::optional<double> share =
        row == ranked.rows.end() ? std::nullopt : (*row)[ranked.column_index("share")].number();
    sheet.add_row({category_of_rule(finding.rule, in_chinese),
                   finding.title,
                   finding.advice,
                   evidence == advice.tables.end() ? 1 : evidence->rows.size(),
                   {},
                   {},
                   finding.saving ? Value(*finding.saving / 1e3) : Value(),
                   share ? Value(*share / 100) : Value()});
  }
  return sheet;
}

std::string advisor_workbook(const Report& advice, bool in_chinese) {
  Workbook book;
  const Workbook::Style bold = book.add_style({.bold = true});
  const Table problems = problems_sheet(advice, in_chinese);
  book.add_sheet(problems.name);
  for (const size_t column : {0, 1, 2}) book.set_width(column, column == 0 ? 36 : 90);
  for (size_t column = 0; column < problems.columns.size(); ++column)
    book.write(0, column, problems.columns[column].name, bold);
  size_t line = 0;
  for (const Row& row : problems.rows) write_cells(book, ++line, row);
  for (const Finding& finding : advice.findings) {
    const auto evidence = evidence_table_of(advice, finding);
    if (evidence == advice.tables.end()) continue;
    for (size_t row = 0; row == 0 || row < evidence->rows.size(); ++row) {
      if (row % (Workbook::kRowsPerSheet - 1) == 0) {
        book.add_sheet(category_of_rule(finding.rule, in_chinese));
        Row headings;
        for (const Column& column : evidence->columns) {
          book.set_width(headings.size(), column.unit <= Unit::kSymbol ? 50 : 16);
          headings.emplace_back(in_chinese ? column.label : column.name);
        }
        write_cells(book, line = 0, headings, bold);
      }
      if (row < evidence->rows.size()) write_cells(book, ++line, evidence->rows[row]);
    }
  }
  return book.finish();
}

}  // namespace opscope
