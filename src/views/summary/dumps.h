#pragma once

#include "analysis/hang/job_calls.h"
#include "views/common/view.h"

// The summary of memory snapshots and flight-recorder dumps, which hold no timeline.

namespace opscope {

// Of one profile of any kind. It suits base/pack.h.
struct DumpDigest {
  bool has_timeline = false;
  std::optional<RankDump> calls;
  std::optional<int64_t> peak;
  std::vector<Fact> memory_facts;
  std::vector<Finding> memory_findings;
};

DumpDigest dump_digest(const Scope& scope, const Request& request);

class DumpSummary {
 public:
  void add(DumpDigest digest);
  // Adds the verdict on a hang, or the peak of the fullest rank.
  void finish(Report& report);

 private:
  bool has_timeline_ = false;
  JobCalls job_;
  DumpDigest fullest_;
  std::vector<Finding> memory_findings_;  // One for each rule.
};

}  // namespace opscope
