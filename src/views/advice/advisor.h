#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/collectives/cluster_model.h"
#include "analysis/replay/change.h"
#include "views/advice/settings.h"
#include "views/advice/step_bound.h"

namespace opscope {

// What the rules made of one profile. It suits base/pack.h.
struct AdviceDigest {
  struct OfRule {
    bool applies = false;
    std::vector<Finding> findings;
    Table evidence;
    std::string missing_input;
    std::optional<std::string> gathered;
    Nanos weight = 0;
    Nanos own_saving = 0;  // On this rank alone, whether or not the rule fired.
  };

  Nanos step_time = 0;
  std::vector<OfRule> rules;  // As all_rules().
  bool is_selected = true;
  std::optional<Nanos> exposed_comm;      // A step, where the rank communicates.
  std::optional<RankDigest> collectives;  // For the rules that check the cluster.
  StepBound bound;
  std::string stacks_hint;
};

// With Depth::kSample, the rules that save no time are passed over too. `is_alone` says that the run has no other
// profile, so that nothing is gathered for comparing ranks.
AdviceDigest advise_on(const Scope& scope, const Selection& selection, const UserSettings& settings, Depth depth,
                       bool is_alone);

// The advice on a whole run. Of each rule it keeps the profile with most to save.
class Advisor {
 public:
  explicit Advisor(UserSettings settings) : settings_(std::move(settings)) {}

  void add(AdviceDigest digest);
  // After the last profile. Largest first; those under 1% of a step, or covered by another, are minor. No guess comes
  // before a measured cause.
  std::vector<Finding> conclude();

  // These three follow conclude().
  Table rules_table() const;
  Table not_checked_table() const;
  std::vector<Table> evidence_tables() const;
  const StepBound& bound() const { return bound_; }
  const std::string& stacks_hint() const { return stacks_hint_; }
  Nanos step_time() const { return profiles_ > 0 ? step_total_ / profiles_ : 0; }

 private:
  void check_across_ranks();
  void limit_to_slowest_rank(size_t rule);

  UserSettings settings_;
  std::vector<Nanos> exposed_comm_;              // Of each rank that communicates.
  std::vector<std::vector<Nanos>> own_savings_;  // By rule, for the same ranks.
  std::vector<AdviceDigest::OfRule> rules_;
  std::map<size_t, std::vector<std::string>> gathered_;  // By rule.
  std::vector<RankDigest> collectives_;
  StepBound bound_;
  std::string stacks_hint_;
  Nanos step_total_ = 0;
  int64_t profiles_ = 0;
};

// The name of a rule's table of evidence.
std::string evidence_name(std::string_view rule);

// What the findings of one rule would change in a profile; null if there are none that can be replayed. Throws Error
// for an unknown rule.
std::optional<Change> change_that_fixes(std::string_view rule_id, const Scope& scope, const UserSettings& settings);

}  // namespace opscope
