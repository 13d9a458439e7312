#include "views/advice/advise.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "base/units.h"
#include "views/advice/advisor.h"
#include "views/common/shared_visit.h"

namespace opscope {
namespace {

UserSettings settings_asked_for(const Request& request) {
  UserSettings settings = request.settings;
  for (const std::string_view line : split(request.text("set"), '\n')) {
    if (!line.empty()) set_threshold(settings, line);
  }
  for (const std::string_view line : split(request.text("silence"), '\n')) {
    for (const std::string_view rule : split(line, ',')) {
      if (!trim(rule).empty()) silence_rule(settings, trim(rule));
    }
  }
  return settings;
}

Table advice_table(const std::vector<Finding>& findings, Nanos step_time) {
  Table table{.name = "advice",
              .title = "Advice",
              .columns = {{"rule", Unit::kText, "Rule"},
                          {"saving_ns", Unit::kNanos, "Saves"},
                          {"share", Unit::kPercent, "Of a step"},
                          {"is_bound", Unit::kBoolean, "At most"},
                          {"minor", Unit::kBoolean, "Minor"},
                          {"rank", Unit::kId, "Rank"},
                          {"title", Unit::kText, "Finding", kSentence},
                          {"advice", Unit::kText, "What to do", kDetail | kSentence},
                          {"at_most_ns", Unit::kNanos, "Guess", kDetail}},
              .text_rows = 0};
  for (const Finding& one : findings)
    table.add_row({one.rule, one.saving, one.saving ? percent_of(*one.saving, step_time) : Value(), one.saving_is_bound,
                   one.is_minor, one.rank, one.title, one.advice, one.at_most});
  return table;
}

std::vector<Warning> unchecked_warnings(const Table& unchecked, const std::string& path) {
  std::map<std::string, std::vector<std::string>> by_reason;
  for (const Row& row : unchecked.rows) by_reason[*row[1].text()].push_back(*row[0].text());
  std::vector<Warning> warnings;
  warnings.reserve(by_reason.size());
  for (const auto& [reason, rules] : by_reason)
    warnings.push_back({"advise.not_checked", path, 1, fmt::format("Not checked: {}. {}", join(rules, ", "), reason)});
  return warnings;
}

std::string_view result_text(const Advisor& advisor, bool has_findings) {
  if (has_findings) return "measured causes first, by saving; savings overlap, so they do not add up";
  if (advisor.step_time() == 0)
    return "the run holds no times, so its speed was not judged; `opscope summary` says what it holds";
  if (advisor.bound().is_near_roofline()) return "nothing is worth 1% of a step: the run is near its roofline";
  return "no rule found a fault, which does not show that the step cannot be faster; start with its largest parts";
}

Report analyse_advice(const Request& request) {
  constexpr size_t kShownEvidence = 3, kShownCases = 4;
  const UserSettings settings = settings_asked_for(request);
  Advisor advisor(settings);
  reduce_shared(
      request, request.run(),
      [&](const Scope& scope) {
        return advise_on(scope, request.selection, settings, Depth::kWhole, request.run().entries.size() == 1);
      },
      [&](AdviceDigest digest) { advisor.add(std::move(digest)); });
  Report report{.title = "Advice for " + request.run().path, .findings = advisor.conclude()};
  report.tables = {advice_table(report.findings, advisor.step_time())};
  std::vector<std::string> leading;
  for (const Finding& finding : report.findings) {
    if (!finding.is_minor && leading.size() < kShownEvidence) leading.push_back(evidence_name(finding.rule));
  }
  for (Table& evidence : advisor.evidence_tables()) {
    evidence.text_rows = std::ranges::count(leading, evidence.name) > 0 ? kShownCases : 0;
    report.tables.push_back(std::move(evidence));
  }
  report.tables.insert(report.tables.end(),
                       {advisor.bound().table(), advisor.not_checked_table(), advisor.rules_table()});
  report.warnings = unchecked_warnings(report.table("not_checked"), request.run().path);
  if (advisor.step_time() > 0) report.facts.push_back({"Step time", request.time_text(advisor.step_time())});
  std::ranges::move(advisor.bound().facts(request.time_text), std::back_inserter(report.facts));
  if (!advisor.stacks_hint().empty()) report.facts.push_back({"Your code", advisor.stacks_hint()});
  report.facts.push_back({"Result", std::string(result_text(advisor, !leading.empty()))});
  return report;
}

}  // namespace

View advise_view() {
  return {.name = "advise",
          .title = "Advice",
          .description = "What to fix first, ranked by the step time that it would save",
          .options = {{.name = "set", .help = "RULE.THRESHOLD=NUMBER: change a threshold", .repeats = true},
                      {.name = "silence", .help = "Leave out this rule", .repeats = true}},
          .analyse = analyse_advice,
          .is_shareable = true,
          .selects = Selects::kWholeSteps,
          .reads_whole_run = true};
}

}  // namespace opscope
