#include "views/summary/dumps.h"

#include <algorithm>

#include "views/hang/wording.h"
#include "views/memory/verdict.h"

namespace opscope {

DumpDigest dump_digest(const Scope& scope, const Request& request) {
  const Profile& profile = scope.profile();
  DumpDigest digest{.has_timeline = profile.has(Facet::kTimeline), .calls = rank_dump_of(profile)};
  const bool is_selected = request.selection.has_rank(profile.rank) && !scope.is_empty();
  if (!is_selected || std::ranges::none_of(profile.memory, &MemorySpace::is_snapshot)) return digest;
  const std::vector<SpaceUse> spaces = space_uses(scope, BlockOwners(scope, false));
  if (spaces.empty()) return digest;
  const SpaceUse& fullest = fullest_space(spaces);
  digest.peak = fullest.most.allocated;
  digest.memory_facts = memory_facts(fullest, request.time_text);
  digest.memory_facts.front().text += "; `opscope memory` says what it is made of";
  digest.memory_findings = growth_findings(spaces);
  std::ranges::move(reserve_findings(spaces), std::back_inserter(digest.memory_findings));
  std::erase_if(digest.memory_findings,
                [&](const Finding& one) { return request.settings.silenced.contains(one.rule); });
  return digest;
}

void DumpSummary::add(DumpDigest digest) {
  has_timeline_ |= digest.has_timeline;
  if (digest.calls) job_.add(*std::exchange(digest.calls, {}));
  for (const Finding& finding : digest.memory_findings) {
    if (std::ranges::count(memory_findings_, finding.rule, &Finding::rule) == 0) memory_findings_.push_back(finding);
  }
  if (digest.peak > fullest_.peak) fullest_ = std::move(digest);
}

void DumpSummary::finish(Report& report) {
  if (!fullest_.peak && job_.dumps.empty()) return;
  // Dumps name no devices, and the steps of a snapshot are only the host's.
  if (!has_timeline_) report.facts.resize(1);
  std::ranges::move(fullest_.memory_facts, std::back_inserter(report.facts));
  std::ranges::move(memory_findings_, std::back_inserter(report.findings));
  if (!has_timeline_) report.charts.clear();
  if (job_.dumps.empty()) return;
  job_.settle_members();
  const HangVerdict verdict = judge_hang(job_);
  std::vector<Fact> facts = hang_facts(job_, verdict);
  if (!verdict.waits.empty()) facts.front().text += "; `opscope hang` shows who waits for whom";
  std::ranges::move(facts, std::back_inserter(report.facts));
  std::ranges::move(hang_findings(job_, verdict), std::back_inserter(report.findings));
}

}  // namespace opscope
