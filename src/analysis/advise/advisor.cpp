#include "analysis/advise/advisor.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "analysis/common/table_edits.h"
#include "analysis/common/visit.h"
#include "analysis/rules/rules.h"
#include "base/parallel.h"

namespace opscope {
namespace {

size_t first_with_gather(const Rule& rule) {
  return std::ranges::find(all_rules(), rule.gather, &Rule::gather) - all_rules().begin();
}

std::string what_it_lacks(const Profile& profile, const Rule& rule, const std::map<Facet, bool>& present) {
  for (const Facet facet : rule.needs) {
    if (present.at(facet)) continue;
    const auto hint = std::ranges::find(profile.recording_hints, facet, &std::pair<Facet, std::string_view>::first);
    return missing_facet_message(facet, hint == profile.recording_hints.end() ? "" : hint->second);
  }
  return "";
}

// Having found something counts most, then what it saves, then having run at all.
auto weight_of(const AdviceDigest::OfRule& rule) {
  std::optional<Nanos> most;
  for (const Finding& finding : rule.findings) most = std::max(most, finding.saving);
  return std::tuple(!rule.findings.empty(), most, rule.applies && rule.lacks.empty(), rule.applies);
}

}  // namespace

std::string evidence_name(std::string_view rule) {
  std::string name = fmt::format("evidence_{}", rule);
  std::ranges::replace_if(
      name, [](char c) { return c == '.' || c == '-'; }, '_');
  return name;
}

AdviceDigest advise_on(const Scope& scope, const Selection& selection, const AdviceSettings& settings, Depth depth,
                       bool is_alone) {
  constexpr size_t kMostCases = 200;
  const Profile& profile = scope.profile();
  const std::vector<Rule>& rules = all_rules();
  const Inspection run(scope, selection, depth);
  std::map<Facet, bool> present;
  for (const Rule& rule : rules) {
    for (const Facet facet : rule.needs) {
      if (!present.contains(facet)) present[facet] = profile.has(facet);
    }
  }
  AdviceDigest digest{run.step_time(), std::vector<AdviceDigest::OfRule>(rules.size())};
  parallel_for(rules.size(), [&](size_t index) {
    const Rule& rule = rules[index];
    AdviceDigest::OfRule& result = digest.rules[index];
    const bool suits = rule.platform.empty() || rule.platform == profile.hardware.platform;
    result.applies = suits && !settings.is_silent(rule.id) && !(depth == Depth::kSample && rule.saves_no_time);
    result.lacks = what_it_lacks(profile, rule, present);
    if (rule.gather != nullptr && suits && result.lacks.empty() && first_with_gather(rule) == index)
      result.gathered = is_alone && rule.id.starts_with("cluster.") ? "" : rule.gather(run);
    if (!result.applies || !result.lacks.empty() || rule.check == nullptr) return;
    Verdict verdict = rule.check(run, settings.limits_of(rule));
    for (Finding& finding : verdict.findings) finding.rank = profile.rank;
    verdict.evidence.rows.resize(std::min(verdict.evidence.rows.size(), kMostCases));
    result = {true, std::move(verdict.findings), std::move(verdict.evidence), std::move(verdict.lacks)};
  });
  return digest;
}

void Advisor::add(AdviceDigest digest) {
  step_total_ += digest.step_time;
  ++profiles_;
  rules_.resize(digest.rules.size());
  for (size_t index = 0; index < rules_.size(); ++index) {
    AdviceDigest::OfRule& rule = digest.rules[index];
    if (rule.gathered) gathered_[index].run.push_back(*std::exchange(rule.gathered, {}));
    if (weight_of(rule) > weight_of(rules_[index])) rules_[index] = std::move(rule);
  }
}

std::vector<Finding> Advisor::conclude() {
  const std::vector<Rule>& rules = all_rules();
  rules_.resize(rules.size());
  for (size_t index = 0; index < rules.size(); ++index) {
    if (rules[index].conclude == nullptr || !rules_[index].applies || !rules_[index].lacks.empty()) continue;
    Verdict verdict =
        rules[index].conclude(gathered_[first_with_gather(rules[index])], settings_.limits_of(rules[index]));
    rules_[index] = {true, std::move(verdict.findings), std::move(verdict.evidence), std::move(verdict.lacks)};
  }
  std::vector<Finding> findings;
  for (size_t index = 0; index < rules.size(); ++index) {
    const auto cover = std::ranges::find(rules, rules[index].covered_by, &Rule::id);
    for (Finding finding : rules_[index].findings) {
      if (finding.rule.empty()) finding.rule = rules[index].id;
      finding.is_minor |= (finding.saving && 100.0 * *finding.saving < step_time()) ||
                          (cover != rules.end() && !rules_[cover - rules.begin()].findings.empty());
      if (!settings_.is_silent(finding.rule)) findings.push_back(std::move(finding));
    }
  }
  std::ranges::stable_sort(findings, std::greater<>(), &Finding::saving);
  return findings;
}

Table Advisor::rules_table() const {
  Table table{.name = "rules",
              .title = "Rules",
              .columns = {{"rule", Unit::kText, "Rule"},
                          {"state", Unit::kText, "Result"},
                          {"platform", Unit::kText, "Only for"},
                          {"trigger", Unit::kText, "Fires when"}},
              .text_rows = 0};
  for (size_t index = 0; index < rules_.size(); ++index) {
    const Rule& rule = all_rules()[index];
    const AdviceDigest::OfRule& result = rules_[index];
    const std::string_view state = settings_.is_silent(rule.id) ? "silenced"
                                   : !result.applies            ? "other hardware"
                                   : !result.lacks.empty()      ? "not checked"
                                   : result.findings.empty()    ? "passed"
                                                                : "fired";
    table.add_row({rule.id, state, text_or_null(rule.platform), trigger_text(rule, settings_.limits_of(rule))});
  }
  return table;
}

Table Advisor::not_checked_table() const {
  Table table{.name = "not_checked",
              .title = "Not checked",
              .columns = {{"rule", Unit::kText, "Rule"}, {"reason", Unit::kText, "Why, and what to record"}},
              .text_rows = 0};
  for (size_t index = 0; index < rules_.size(); ++index) {
    if (rules_[index].applies && !rules_[index].lacks.empty())
      table.add_row({all_rules()[index].id, rules_[index].lacks});
  }
  return table;
}

std::vector<Table> Advisor::evidence_tables() const {
  std::vector<Table> tables;
  for (size_t index = 0; index < rules_.size(); ++index) {
    if (rules_[index].findings.empty() || rules_[index].evidence.rows.empty()) continue;
    Table& table = tables.emplace_back(rules_[index].evidence);
    table.name = evidence_name(all_rules()[index].id);
    table.title = fmt::format("Evidence for {}", all_rules()[index].id);
    hide_idle_columns(table);
  }
  return tables;
}

}  // namespace opscope
