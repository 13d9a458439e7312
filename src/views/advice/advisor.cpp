#include "views/advice/advisor.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include <array>
#include <set>
#include "base/error.h"
#include "base/parallel.h"
#include "base/text.h"
#include "views/advice/rules.h"
#include "views/common/table_edits.h"
#include "views/common/visit.h"

namespace opscope {
namespace {

// A verdict on the cluster rests on all of the run, whatever is selected.
RankDigest collectives_for_cluster(const RuleContext& run) {
  return rank_digest(run.is_sample() && !run.selected().windows() ? run.scope() : run.scope().whole());
}

std::string missing_input_of(const Profile& profile, const Rule& rule, const std::map<Facet, bool>& present) {
  for (const Facet facet : rule.needs) {
    if (present.at(facet)) continue;
    const auto hint = std::ranges::find(profile.recording_hints, facet, &std::pair<Facet, std::string>::first);
    return missing_facet_message(facet, hint == profile.recording_hints.end() ? "" : hint->second);
  }
  return "";
}

// Having found something counts most, then what it saves, then having run at all.
auto weight_of(const AdviceDigest::OfRule& rule) {
  std::optional<Nanos> most;
  for (const Finding& finding : rule.findings) most = std::max(most, finding.saving);
  return std::tuple(!rule.findings.empty(), most, rule.weight, rule.applies && rule.missing_input.empty(),
                    rule.applies);
}

Nanos largest_saving(const std::vector<Finding>& findings) {
  Nanos most = 0;
  for (const Finding& finding : findings) most = std::max(most, finding.saving.value_or(0));
  return most;
}

Nanos saving_below_threshold(const RuleContext& run, const Rule& rule, Limits limits) {
  std::ranges::find(limits.thresholds, "share", &Threshold::name)->value = 0;
  return largest_saving(rule.check(run, limits).findings);
}

// What costs no step time now may do so once other faults are mended.
void settle_zero_savings(std::vector<Finding>& findings) {
  for (Finding& finding : findings) {
    if (!finding.saving || *finding.saving > 0) continue;
    finding.saving.reset();
    finding.is_minor = true;
  }
}

bool is_straggler(const Finding& finding) { return finding.rule == "cluster.straggler"; }

// A finding about a straggler that saves about what its lateness costs is the same fault, seen from inside.
void put_stragglers_first(std::vector<Finding>& findings, Nanos step_time) {
  for (const Finding& straggler : findings) {
    if (!is_straggler(straggler) || !straggler.saving) continue;
    for (Finding& one : findings) {
      if (one.rank == straggler.rank && one.saving > straggler.saving &&
          *one.saving - *straggler.saving < step_time / 20)
        one.saving = straggler.saving;
    }
  }
}

// Several rules see the host's time in one function, each from its own side. The first stands for the others.
void fold_repeated_causes(std::vector<Finding>& findings) {
  constexpr std::array<std::string_view, 5> kOfHostTime = {"cluster.straggler", "input.slow-loader", "step.side-work",
                                                           "host.slow-code", "host.python-code"};
  std::set<std::pair<std::optional<int64_t>, std::string>> blamed;
  for (Finding& one : findings) {
    const auto source = std::ranges::find(one.evidence, "source", &std::pair<std::string, Value>::first);
    if (one.is_minor || source == one.evidence.end() || std::ranges::count(kOfHostTime, one.rule) == 0) continue;
    one.is_minor = !blamed.emplace(one.rank, exact_text(source->second)).second;
  }
}

// Findings come largest saving first, so guesses that would pass a measured cause give up theirs, and follow.
void rank_findings(std::vector<Finding>& findings) {
  Nanos least_measured = kLatestTime, largest_guess = 0;
  for (const Finding& one : findings) {
    if (one.saving && one.saving_is_guess) largest_guess = std::max(largest_guess, *one.saving);
    if (one.saving && !one.saving_is_guess && !one.is_minor) least_measured = std::min(least_measured, *one.saving);
  }
  for (Finding& one : findings) {
    if (one.saving_is_guess && largest_guess >= least_measured) one.at_most = std::exchange(one.saving, std::nullopt);
  }
  std::ranges::stable_sort(findings, std::greater<>(), [](const Finding& one) {
    return std::tuple(one.stops_job, one.saving, !one.is_minor, is_straggler(one), one.at_most);
  });
}

}  // namespace

std::string evidence_name(std::string_view rule) {
  std::string name = fmt::format("evidence_{}", rule);
  std::ranges::replace_if(
      name, [](char c) { return c == '.' || c == '-'; }, '_');
  return name;
}

std::optional<Change> change_that_fixes(std::string_view rule_id, const Scope& scope, const UserSettings& settings) {
  const auto rule = std::ranges::find(all_rules(), rule_id, &Rule::id);
  if (rule == all_rules().end())
    throw Error(fmt::format("there is no rule '{}'; `opscope advise --table rules` lists them", rule_id));
  const Profile& profile = scope.profile();
  if (rule->check == nullptr || (!rule->platform.empty() && rule->platform != profile.hardware.platform) ||
      !std::ranges::all_of(rule->needs, [&](Facet facet) { return profile.has(facet); }))
    return std::nullopt;
  RuleContext run(scope, Depth::kWhole);
  Change priced;
  run.collect_changes_in(&priced);
  const Verdict verdict = rule->check(run, limits_of(*rule, settings));
  const auto is_replayed = [](const Finding& finding) { return !finding.references.what_if.empty(); };
  return std::ranges::any_of(verdict.findings, is_replayed) ? std::optional(std::move(priced)) : std::nullopt;
}

AdviceDigest advise_on(const Scope& scope, const Selection& selection, const UserSettings& settings, Depth depth,
                       bool is_alone) {
  constexpr size_t kMostCases = 200;
  const Profile& profile = scope.profile();
  const std::vector<Rule>& rules = all_rules();
  const RuleContext run(scope.is_empty() ? scope.whole() : scope, depth);
  std::map<Facet, bool> present;
  for (const Rule& rule : rules) {
    for (const Facet facet : rule.needs) {
      if (!present.contains(facet)) present[facet] = profile.has(facet);
    }
  }
  AdviceDigest digest{run.step_time(), std::vector<AdviceDigest::OfRule>(rules.size()),
                      selection.has_rank(profile.rank) && !scope.is_empty()};
  if (!is_alone && run.times().comm > 0) digest.exposed_comm = run.per_step(run.per_device(run.times().exposed_comm));
  if (digest.is_selected) digest.stacks_hint = stacks_hint(profile);
  const size_t cluster_task = rules.size();  // Runs beside the rules.
  parallel_for(rules.size() + 1, [&](size_t index) {
    if (index == cluster_task) {
      if (!is_alone && profile.has(Facet::kCollectives)) digest.collectives = collectives_for_cluster(run);
      if (digest.is_selected) digest.bound = step_bound(run);
      return;
    }
    const Rule& rule = rules[index];
    AdviceDigest::OfRule& result = digest.rules[index];
    const bool suits = rule.platform.empty() || rule.platform == profile.hardware.platform;
    result.applies = suits && !settings.silenced.contains(rule.id) && !(depth == Depth::kSample && rule.saves_no_time);
    result.missing_input = missing_input_of(profile, rule, present);
    if (!result.applies || !result.missing_input.empty()) return;
    if (rule.gather != nullptr) result.gathered = rule.gather(run);
    if (rule.check == nullptr) return;
    const bool is_shared = rule.is_priced_on_every_rank && digest.exposed_comm;
    Verdict verdict = digest.is_selected ? rule.check(run, limits_of(rule, settings)) : Verdict();
    const Nanos own_saving = !is_shared                 ? 0
                             : verdict.findings.empty() ? saving_below_threshold(run, rule, limits_of(rule, settings))
                                                        : largest_saving(verdict.findings);
    for (Finding& finding : verdict.findings) {
      finding.rank = profile.rank;
      if (finding.references.what_if == RuleContext::kFixOption) finding.references.what_if += rule.id;
    }
    verdict.evidence.rows.resize(std::min(verdict.evidence.rows.size(), kMostCases));
    result = {true,
              std::move(verdict.findings),
              std::move(verdict.evidence),
              std::move(verdict.missing_input),
              std::nullopt,
              verdict.weight,
              own_saving};
  });
  return digest;
}

void Advisor::add(AdviceDigest digest) {
  step_total_ += digest.is_selected ? digest.step_time : 0;
  profiles_ += digest.is_selected ? 1 : 0;
  bound_.merge(digest.bound);
  if (stacks_hint_.empty()) stacks_hint_ = digest.stacks_hint;
  rules_.resize(digest.rules.size());
  own_savings_.resize(digest.rules.size());
  if (digest.exposed_comm) exposed_comm_.push_back(*digest.exposed_comm);
  if (digest.collectives) collectives_.push_back(std::move(*digest.collectives));
  for (size_t index = 0; index < rules_.size(); ++index) {
    AdviceDigest::OfRule& rule = digest.rules[index];
    if (rule.gathered) gathered_[index].push_back(*std::exchange(rule.gathered, {}));
    if (digest.exposed_comm && all_rules()[index].is_priced_on_every_rank)
      own_savings_[index].push_back(rule.own_saving);
    if (digest.is_selected && weight_of(rule) > weight_of(rules_[index])) rules_[index] = std::move(rule);
  }
}

// Ranks in lock step go as fast as the slowest. Each has to spare what it now waits beyond the one that waits least.
void Advisor::limit_to_slowest_rank(size_t rule) {
  if (exposed_comm_.size() < 2 || !all_rules()[rule].is_priced_on_every_rank) return;
  const Nanos least = std::ranges::min(exposed_comm_);

  for (Finding& finding : rules_[rule].findings) {
    for (size_t rank = 0; rank < exposed_comm_.size() && finding.saving; ++rank)
      finding.saving = std::min(*finding.saving, own_savings_[rule][rank] + exposed_comm_[rank] - least);
  }
}

void Advisor::check_across_ranks() {
  const bool has_several_ranks = collectives_.size() >= 2;
  std::optional<Cluster> cluster;
  for (size_t index = 0; index < rules_.size(); ++index) {
    const Rule& rule = all_rules()[index];
    if (rule.check != nullptr || !rules_[index].applies || !rules_[index].missing_input.empty()) continue;
    Verdict verdict;
    if (rule.conclude != nullptr) {
      verdict = rule.conclude(gathered_[index], limits_of(rule, settings_));
    } else if (has_several_ranks) {
      if (!cluster) cluster.emplace(std::exchange(collectives_, {}));
      verdict = rule.check_cluster(*cluster, limits_of(rule, settings_));
    } else {
      verdict.missing_input = "It takes the profiles of several ranks.";
    }
    rules_[index] = {true, std::move(verdict.findings), std::move(verdict.evidence), std::move(verdict.missing_input)};
  }
}

std::vector<Finding> Advisor::conclude() {
  const std::vector<Rule>& rules = all_rules();
  rules_.resize(rules.size());
  check_across_ranks();
  for (size_t index = 0; index < rules.size(); ++index) {
    limit_to_slowest_rank(index);
    settle_zero_savings(rules_[index].findings);
  }
  std::vector<Finding> findings;
  for (size_t index = 0; index < rules.size(); ++index) {
    const bool is_covered = std::ranges::any_of(split(rules[index].covered_by, ' '), [&](std::string_view id) {
      const auto cover = std::ranges::find(rules, id, &Rule::id);
      return cover != rules.end() && !std::ranges::all_of(rules_[cover - rules.begin()].findings, &Finding::is_minor);
    });
    for (Finding finding : rules_[index].findings) {
      if (finding.rule.empty()) finding.rule = rules[index].id;
      if (!rules_[index].evidence.rows.empty()) finding.references.table = evidence_name(rules[index].id);
      finding.is_minor |= (finding.saving && 100.0 * *finding.saving < step_time()) || is_covered;
      if (!settings_.silenced.contains(finding.rule)) findings.push_back(std::move(finding));
    }
  }
  put_stragglers_first(findings, step_time());
  rank_findings(findings);
  fold_repeated_causes(findings);
  return findings;
}

Table Advisor::rules_table() const {
  Table table{.name = "rules",
              .title = "Rules",
              .columns = {{"rule", Unit::kText, "Rule"},
                          {"state", Unit::kText, "Result"},
                          {"platform", Unit::kText, "Only for"},
                          {"trigger", Unit::kText, "Fires when", kSentence}},
              .text_rows = 0};
  for (size_t index = 0; index < rules_.size(); ++index) {
    const Rule& rule = all_rules()[index];
    const AdviceDigest::OfRule& result = rules_[index];
    const std::string_view state = settings_.silenced.contains(rule.id) ? "silenced"
                                   : !result.applies                    ? "other hardware"
                                   : !result.missing_input.empty()      ? "not checked"
                                   : result.findings.empty()            ? "passed"
                                                                        : "fired";
    table.add_row({rule.id, state, text_or_null(rule.platform), trigger_text(rule, limits_of(rule, settings_))});
  }
  return table;
}

Table Advisor::not_checked_table() const {
  Table table{.name = "not_checked",
              .title = "Not checked",
              .columns = {{"rule", Unit::kText, "Rule"}, {"reason", Unit::kText, "Why, and what to record", kSentence}},
              .text_rows = 0};
  for (size_t index = 0; index < rules_.size(); ++index) {
    if (rules_[index].applies && !rules_[index].missing_input.empty())
      table.add_row({all_rules()[index].id, rules_[index].missing_input});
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
