#include "views/hang/wording.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/scope/sources.h"
#include "base/units.h"
#include "views/common/visit.h"

namespace opscope {
namespace {

std::string ranks_text(const std::set<int64_t>& ranks) {
  constexpr size_t kLongestList = 60;
  std::string list = as_ranges(ranks);
  std::erase(list, ' ');  // As --rank takes it.
  if (list.size() > kLongestList) return counted(std::ssize(ranks), "rank");
  return fmt::format("rank{} {}", ranks.size() > 1 ? "s" : "", list);
}

std::string with_source(std::string_view lead, const std::string& source) {
  return source.empty() ? "" : fmt::format("{} {}", lead, source);
}

std::string culprit_title(const JobCalls& job, const HangVerdict& verdict, const Culprit& one) {
  const StringPool& strings = job.strings;
  const std::string call = call_text(job, *one.expected), own_source = source_of_call(job, one.own);
  const std::string_view others = one.is_tie ? "as many others" : "the others";
  const auto inputs_differ = [&](StringId FlightCall::*part) {
    return fmt::format("Rank {} passed {} to {}, where {} passed {}{}", one.rank, strings[one.own->*part], call, others,
                       strings[one.expected->*part], with_source(", at", own_source));
  };
  switch (one.reason) {
    case HangReason::kOperationMismatch:
      return fmt::format("Rank {} called {} where {} called {}{}", one.rank, strings[one.own->operation], others, call,
                         with_source(", at", own_source));
    case HangReason::kSizeMismatch:
      return inputs_differ(&FlightCall::sizes);
    case HangReason::kDtypeMismatch:
      return inputs_differ(&FlightCall::types);
    case HangReason::kNoDump:
      return fmt::format("Rank {} left {}, and {} {}{}", one.rank,
                         job.dump_of(one.rank) == nullptr ? "no dump" : "only a cut-off dump",
                         verdict.has_unfinished ? "others wait for it in" : "the others got as far as", call,
                         with_source(", at", source_of_call(job, one.expected)));
    case HangReason::kNeverArrived: {
      const std::string place =
          one.own == nullptr
              ? ""
              : fmt::format("; its last call was {}{}", strings[one.own->operation], with_source(", at", own_source));
      const std::string_view verb = !verdict.has_unfinished         ? "is behind: it has not reached"
                                    : one.expected->is_between_pair ? "never answered"
                                                                    : "never reached";
      return fmt::format("Rank {} {} {}{}", one.rank, verb, call, place);
    }
    case HangReason::kStuckInside:
      return fmt::format("Rank {} is stuck inside {}, which another member has finished{}", one.rank, call,
                         with_source(", at", own_source));
  }
  return "";
}

std::string culprit_advice(const JobCalls& job, const HangVerdict& verdict, const Culprit& one) {
  const std::string others = source_of_call(job, one.expected);
  const std::string tie = one.is_tie ? " Neither side is the majority, so the dumps cannot tell which is wrong." : "";
  switch (one.reason) {
    case HangReason::kOperationMismatch:
      return fmt::format(
          "Every member must make the same calls in the same order. Look for a branch, an early exit or "
          "a caught exception that only this rank took{}.{}",
          with_source(", before", others), tie);
    case HangReason::kSizeMismatch:
      return "Every member must pass the same shapes. Look for a shape that depends on the rank's data, such as a "
             "short last batch." +
             tie;
    case HangReason::kDtypeMismatch:
      return "Every member must pass the same types. Where their sizes agree, the job goes on with wrong numbers." +
             tie;
    case HangReason::kNoDump:
      return "A rank that crashed or was killed writes none: read the end of its log, and its host's for the OOM "
             "killer. Its file may also just not have been copied here.";
    case HangReason::kNeverArrived:
      return fmt::format(
          "{}It waits for no collective, so it is held in its own code{}: look at data loading, I/O and "
          "locks. `py-spy dump` on its process shows where.",
          verdict.has_unfinished ? ""
                                 : "No call is unfinished: either the others timed out, or the job was "
                                   "still running and nothing is wrong. ",
          with_source(", before it gets to", others));
    case HangReason::kStuckInside:
      return "Its device never finished its part. Suspect that GPU, or a kernel queued before the collective: look for "
             "Xid errors in its host's log.";
  }
  return "";
}

Finding culprit_finding(const JobCalls& job, const HangVerdict& verdict, const Culprit& one) {
  const FlightCall* const placed = one.reason == HangReason::kNoDump ? one.expected : one.own;
  return {.rule = "hang.culprit",
          .title = culprit_title(job, verdict, one),
          .advice = culprit_advice(job, verdict, one),
          .rank = one.rank,
          .evidence = {{"reason", reason_name(one.reason)},
                       {"group", job.strings[one.expected->group]},
                       {"collective_seq_id", one.expected->is_between_pair ? Value() : one.expected->sequence},
                       {"operation", job.strings[one.expected->operation]},
                       {"source", text_or_null(source_of_call(job, placed))},
                       {"expected_source", text_or_null(source_of_call(job, one.expected))}},
          .stops_job = true};
}

Finding no_culprit_finding(const JobCalls& job, const HangVerdict& verdict) {
  const SharedWait& first = verdict.waits.front();
  const bool all_arrived =
      std::ranges::all_of(verdict.waits, [](const SharedWait& wait) { return wait.awaited.empty(); });
  const auto complete =
      std::ranges::find_if(verdict.waits, [](const SharedWait& wait) { return wait.awaited.empty(); });
  const bool is_cycle = complete == verdict.waits.end();
  const SharedWait& shown = is_cycle ? first : *complete;
  const std::string source = source_of_call(job, shown.call);
  return {.rule = "hang.no-culprit",
          .title = is_cycle ? "The dumps show no culprit: the ranks wait for each other in different calls"
                            : fmt::format("The dumps show no culprit: every known member arrived at {}{}",
                                          call_text(job, *shown.call), with_source(", at", source)),
          .advice = is_cycle
                        ? "This is a deadlock. Make the calls of different groups, and sends and receives, in the "
                          "same order on every rank."
                        : fmt::format("That points at the network, or at a device, which NCCL_DEBUG=INFO may show.{} "
                                      "If the job was still running when it was dumped, nothing need be wrong.",
                                      all_arrived ? "" : " The other ranks wait behind it."),
          .evidence = {{"reason", is_cycle ? "deadlock" : "all_arrived"}, {"source", text_or_null(source)}},
          .stops_job = true};
}

}  // namespace

std::string call_text(const JobCalls& job, const FlightCall& call) {
  const std::string_view description = job.strings[job.groups.at(call.group).description];
  const bool is_described = !description.empty() && description != "undefined";
  return fmt::format("{} #{} of group {}{}", job.strings[call.operation], call.sequence, job.strings[call.group],
                     is_described ? fmt::format(" ({})", description) : "");
}

std::string source_of_call(const JobCalls& job, const FlightCall* call) {
  return call == nullptr ? "" : place_of_stack(job.strings[call->stack]).text();
}

std::vector<Finding> hang_findings(const JobCalls& job, const HangVerdict& verdict) {
  constexpr size_t kMostShown = 4;
  if (verdict.culprits.empty() && !verdict.waits.empty()) return {no_culprit_finding(job, verdict)};
  std::vector<Finding> findings;
  for (const Culprit& one : verdict.culprits) {
    findings.push_back(culprit_finding(job, verdict, one));
    findings.back().is_minor = findings.size() > kMostShown;
  }
  return findings;
}

std::vector<Fact> hang_facts(const JobCalls& job, const HangVerdict& verdict) {
  std::set<int64_t> culprits, victims, missing;
  for (const Culprit& one : verdict.culprits) culprits.insert(one.rank);
  for (const SharedWait& wait : verdict.waits)
    std::ranges::set_difference(wait.ranks, culprits, std::inserter(victims, victims.end()));
  for (const int64_t rank : job.ranks) {
    if (job.dump_of(rank) == nullptr) missing.insert(rank);
  }
  const bool has_calls =
      std::ranges::any_of(job.dumps, [](const auto& one) { return !one.second.record.calls.empty(); });
  std::string text = !has_calls ? "none: the dumps hold no calls. Set TORCH_FR_BUFFER_SIZE=2000 before the job starts"
                     : verdict.waits.empty() ? "no hang: no rank waits, and all made the same calls"
                                             : "no culprit";
  if (!culprits.empty()) {
    const bool is_sure =
        !verdict.culprits.front().is_tie && 2 * missing.size() <= job.ranks.size() && verdict.has_unfinished;
    text = fmt::format("{} {}", is_sure ? "blame" : "suspect", ranks_text(culprits));
  }
  if (!victims.empty()) text += fmt::format("; {} only wait{}", ranks_text(victims), victims.size() > 1 ? "" : "s");
  const std::string all = counted(std::ssize(job.ranks), "rank");
  return {{"Verdict", text},
          {"Dumps", missing.empty()
                        ? "from " + all
                        : fmt::format("from {} of {}; none from {}", job.dumps.size(), all, ranks_text(missing))}};
}

}  // namespace opscope
