#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "report/report.h"
#include "views/advice/rule_context.h"

namespace opscope {

// A figure that a rule judges by, and that the user can set. Its name ends in its unit; a share runs from 0 to 1.
struct Threshold {
  std::string_view name;
  double value = 0;
};

// The thresholds of one rule, as they are in force.
struct Limits {
  std::vector<Threshold> thresholds;

  double operator[](std::string_view name) const;
  // Of a threshold whose name ends in "_us" or "_ms".
  Nanos time(std::string_view name) const;
};

// What a rule found. An empty one means that all is well.
struct Verdict {
  std::vector<Finding> findings;  // Their rule and rank are filled in where they are left out.
  Table evidence;                 // The cases behind them, worst first. Its name is filled in.
  std::string missing_input;      // Set where the rule could not run: what is missing, and how to get it.
  Nanos weight = 0;               // Of ranks that have as much to save, the one with most of this is reported.
};

struct Cluster;

struct Rule {
  std::string_view id;
  std::string_view trigger;   // When it fires, for the manual. Thresholds stand in braces: "over {min_share} of".
  std::string_view platform;  // As Hardware::platform, where it is for one kind of hardware.
  std::vector<Facet> needs;
  std::vector<Threshold> thresholds;
  std::string_view
      covered_by;  // Ids, with spaces between. Where one fires too, this tells nothing new and is folded away.
  // Judges one profile. Of a run's profiles, the one with most to save is reported.
  Verdict (*check)(const RuleContext&, const Limits&) = nullptr;
  // In place of `check`, for a rule about the collectives of all ranks. They are matched once for all such rules.
  Verdict (*check_cluster)(const Cluster&, const Limits&) = nullptr;
  // In place of `check`, for anything else that shows only across ranks. `gather` packs what it needs of one profile
  // with base/pack.h, and `conclude` gets the results in rank order.
  std::string (*gather)(const RuleContext&) = nullptr;
  Verdict (*conclude)(const std::vector<std::string>& gathered, const Limits&) = nullptr;
  bool saves_no_time = false;  // So a search for the largest savings can pass it over.
  // What it saves on one rank is saved only as far as the others keep up, so it is also checked where its threshold
  // `share` is not reached.
  bool is_priced_on_every_rank = false;
};

}  // namespace opscope
