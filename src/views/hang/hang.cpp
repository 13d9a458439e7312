#include "views/hang/hang.h"

#include <fmt/core.h>

#include <algorithm>

#include "views/common/shared_visit.h"
#include "views/common/table_edits.h"
#include "views/hang/wording.h"

namespace opscope {
namespace {

Table waits_table(const JobCalls& job, const HangVerdict& verdict) {
  Table table{.name = "hang_waits",
              .title = "Who waits for whom",
              .columns = {{"ranks", Unit::kText, "Ranks"},
                          {"operation", Unit::kText, "Wait in"},
                          {"sequence", Unit::kId, "Number"},
                          {"group_name", Unit::kText, "Group"},
                          {"description", Unit::kText, "Which is", kOptional},
                          {"waits_for", Unit::kText, "For ranks"},
                          {"source", Unit::kText, "At", kOptional},
                          {"timed_out", Unit::kBoolean, "Timed out", kDetail}}};
  for (const SharedWait& wait : verdict.waits) {
    const FlightCall& call = *wait.call;
    table.add_row({as_ranges(wait.ranks), job.strings[call.operation], call.sequence, job.strings[call.group],
                   text_or_null(job.strings[job.groups.at(call.group).description]), as_ranges(wait.awaited),
                   text_or_null(source_of_call(job, &call)), wait.was_given_up});
  }
  hide_idle_columns(table);
  return table;
}

Table hang_ranks_table(const JobCalls& job, const HangVerdict& verdict, const Selection& selection) {
  Table table{.name = "hang_ranks",
              .title = "Ranks",
              .columns = {{"rank", Unit::kId, "Rank"},
                          {"role", Unit::kText, "Role"},
                          {"reason", Unit::kText, "Reason"},
                          {"has_dump", Unit::kBoolean, "Dump"},
                          {"entries", Unit::kCount, "Calls", kAdditive},
                          {"unfinished", Unit::kCount, "Unfinished", kAdditive},
                          {"call", Unit::kText, "Waits in, or last called"},
                          {"source", Unit::kText, "At"}},
              .text_rows = 0};
  std::map<int64_t, HangReason> reasons;
  std::set<int64_t> waiting;
  for (const Culprit& one : verdict.culprits) reasons[one.rank] = one.reason;
  for (const SharedWait& wait : verdict.waits) waiting.insert(wait.ranks.begin(), wait.ranks.end());
  for (const int64_t rank : job.ranks) {
    if (!selection.has_rank(rank)) continue;
    const RankHistory* dump = job.dump_of(rank);
    const bool is_culprit = reasons.contains(rank);
    Row row = {rank,
               text_or_null(is_culprit               ? "culprit"
                            : waiting.contains(rank) ? "victim"
                                                     : ""),
               is_culprit ? Value(reason_name(reasons[rank])) : Value(), dump != nullptr};
    if (dump != nullptr) {
      const std::vector<FlightCall>& calls = dump->record.calls;
      row.insert(row.end(), {calls.size(), std::ranges::count(calls, CallState::kUnfinished, &FlightCall::state)});
      const FlightCall* call = dump->head || calls.empty() ? dump->head_call() : &calls.back();
      if (call != nullptr) row.insert(row.end(), {call_text(job, *call), text_or_null(source_of_call(job, call))});
    }
    row.resize(table.columns.size());
    table.add_row(std::move(row));
  }
  return table;
}

// The collectives that show the culprits, those that ranks wait in, and the few before the first of these.
std::vector<const FlightCall*> collectives_to_draw(const JobCalls& job, const HangVerdict& verdict) {
  constexpr size_t kMostDrawn = 24, kMostBefore = 4;
  std::vector<const FlightCall*> drawn;
  const auto add = [&](const FlightCall* call) {
    const bool is_new =
        std::ranges::none_of(drawn, [&](const FlightCall* one) { return key_of(*one) == key_of(*call); });
    if (is_new && !call->is_between_pair && drawn.size() < kMostDrawn) drawn.push_back(call);
  };
  for (const Culprit& one : verdict.culprits) add(one.expected);
  for (const SharedWait& wait : verdict.waits) add(wait.call);
  const size_t evidence = drawn.size();
  for (const auto& dump : job.dumps) {
    const std::vector<FlightCall>& calls = dump.second.record.calls;
    size_t end = evidence == 0 ? calls.size() : 0;
    for (size_t index = 0; evidence > 0 && index < calls.size(); ++index)
      end = &calls[index] == drawn.front() ? index : end;
    for (size_t index = end - std::min(end, kMostBefore); index < end; ++index) add(&calls[index]);
    if (end > 0) break;
  }
  std::rotate(drawn.begin(), drawn.begin() + static_cast<ptrdiff_t>(evidence), drawn.end());
  return drawn;
}

std::string_view state_in_grid(const RankHistory* dump, const FlightCall& call, const Culprit* culprit,
                               bool was_passed) {
  if (dump == nullptr) return "no dump";
  const bool shows_culprit = culprit != nullptr && key_of(*culprit->expected) == key_of(call);
  if (shows_culprit && culprit->reason <= HangReason::kDtypeMismatch) return "differs";
  if (shows_culprit && culprit->reason == HangReason::kStuckInside) return "stuck";
  const auto progress = dump->progress.find(call.group);
  if (progress == dump->progress.end())
    return was_passed ? "done" : shows_culprit || dump->reached(call.group) ? "absent" : "unknown";
  if (progress->second.last < call.sequence) return "absent";
  if (progress->second.first_unfinished.value_or(INT64_MAX) > call.sequence) return "done";
  return !dump->head_call()->is_between_pair && key_of(*dump->head_call()) == key_of(call) ? "waiting" : "queued";
}

Table grid_table(const JobCalls& job, const HangVerdict& verdict, const Request& request) {
  Table table{.name = "hang_grid",
              .title = "Ranks against collectives",
              .columns = {{"rank", Unit::kId, "Rank"},
                          {"position", Unit::kId, "Column"},
                          {"operation", Unit::kText, "Collective"},
                          {"sequence", Unit::kId, "Number"},
                          {"group_name", Unit::kText, "Group"},
                          {"state", Unit::kText, "State"},
                          {"is_culprit", Unit::kBoolean, "Culprit"}},
              .text_rows = 0};
  if (request.is_for_text) return table;
  std::map<int64_t, const Culprit*> culprits;
  for (const Culprit& one : verdict.culprits) culprits[one.rank] = &one;
  int64_t position = 0;
  for (const FlightCall* call : collectives_to_draw(job, verdict)) {
    const auto wait = std::ranges::find_if(verdict.waits, [&](const SharedWait& one) {
      return !one.call->is_between_pair && key_of(*one.call) == key_of(*call);
    });
    const bool is_awaited = wait != verdict.waits.end();
    for (const int64_t rank : job.groups.at(call->group).members) {
      if (!request.selection.has_rank(rank)) continue;
      const Culprit* culprit = culprits.contains(rank) ? culprits[rank] : nullptr;
      std::string_view state = state_in_grid(job.dump_of(rank), *call, culprit, is_awaited && wait->was_passed);
      if (is_awaited && state == "done" && wait->ranks.contains(rank)) state = "waiting";
      if (is_awaited && state == "unknown" && wait->awaited.contains(rank)) state = "absent";
      table.add_row({rank, position, job.strings[call->operation], call->sequence, job.strings[call->group], state,
                     culprit != nullptr});
    }
    ++position;
  }
  // Sends and receives have no number in common, so they share one column.
  for (const SharedWait& wait : verdict.waits) {
    const int64_t rank = *wait.ranks.begin();
    if (wait.call->is_between_pair && request.selection.has_rank(rank))
      table.add_row({rank, position, "send or receive", Value(), Value(), "waiting", culprits.contains(rank)});
  }
  return table;
}

Report analyse_hang(const Request& request) {
  JobCalls job;
  reduce_shared(
      request, request.run(), [](const Scope& scope) { return rank_dump_of(scope.profile()); },
      [&](std::optional<RankDump> dump) {
        if (dump) job.add(std::move(*dump));
      });
  job.settle_members();
  const HangVerdict verdict = judge_hang(job);
  Report report{.tables = {waits_table(job, verdict), hang_ranks_table(job, verdict, request.selection),
                           grid_table(job, verdict, request)},
                .findings = hang_findings(job, verdict)};
  hide_empty_tables(report.tables);
  const Fact how_to_record{"To record", "set TORCH_FR_BUFFER_SIZE=2000 and TORCH_NCCL_DUMP_ON_TIMEOUT=1 for the job"};
  report.facts = job.dumps.empty() ? std::vector{how_to_record} : hang_facts(job, verdict);
  return report;
}

}  // namespace

View hang_view() {
  return {.name = "hang",
          .title = "Hang",
          .description = "Which rank hung the job, why and at which line, from PyTorch's flight-recorder dumps",
          .inputs = {"DIR"},
          .needs = {Facet::kFlightRecord},
          .analyse = analyse_hang,
          .is_shareable = true,
          .selects = Selects::kRanksOnly,
          .reads_whole_run = true};
}

}  // namespace opscope
