#include "views/advice/cases.h"

#include <algorithm>

#include "analysis/scope/ancestors.h"
#include "base/text.h"
#include "views/common/tally.h"

namespace opscope {

Table cases_by_name(const RuleContext& run, const std::vector<SpanId>& ids) {
  Table table{.columns = {{"name", Unit::kSymbol, "Name", kSpanName},
                          {"operator", Unit::kText, "In"},
                          {"calls", Unit::kCount, "Calls", kAdditive},
                          {"time_ns", Unit::kNanos, "Time", kAdditive},
                          {"max_ns", Unit::kNanos, "Longest"}}};
  const Spans& spans = run.spans();
  absl::flat_hash_map<std::pair<StringId, StringId>, Tally> tallies;
  EnclosingSpans operators(spans, SpanKind::kOperator, EnclosingSpans::Which::kOutermost);
  for (const SpanId id : ids) {
    const SpanId owner = operators.around(is_device_work(spans.kind[id]) ? spans.cause[id] : spans.parent[id]);
    tallies[{spans.name[id], owner == kNoSpan ? StringId::kEmpty : spans.name[owner]}].add(spans.duration[id]);
  }
  for (const auto& [names, tally] : tallies)
    table.add_row({run.text(names.first), text_or_null(run.text(names.second)), tally.count, tally.total, tally.max()});
  table.sort({descending("time_ns"), ascending("name"), ascending("operator")});
  return table;
}

Verdict verdict_on(const RuleContext& run, const std::vector<SpanId>& ids, Finding finding) {
  finding.evidence.insert(finding.evidence.end(), {{"calls", ids.size()}, {"time_ns", run.time_of(ids)}});
  return {{std::move(finding)}, cases_by_name(run, ids)};
}

KernelCases::KernelCases(const RuleContext& run)
    : table{.columns = {{"name", Unit::kSymbol, "Kernel", kSpanName},
                        {"shapes", Unit::kText, "Shapes"},
                        {"calls", Unit::kCount, "Calls", kAdditive},
                        {"time_ns", Unit::kNanos, "Time", kAdditive},
                        {"remark", Unit::kText, "Remark"},
                        {"percent", Unit::kPercent, "By"}}},
      run_(run) {}

void KernelCases::add(const KernelGroup& group, std::string_view remark, std::optional<double> percent) {
  table.add_row({group.name, text_or_null(run_.text(group.details->input_shapes)), group.calls.size(), group.time,
                 text_or_null(remark), percent});
  calls.insert(calls.end(), group.calls.begin(), group.calls.end());
}

std::string first_case(const Table& cases) {
  constexpr size_t kLongest = 60;
  const std::string name = exact_text(cases.rows.front().front());
  return name.size() > kLongest ? name.substr(0, kLongest) + "…" : name;
}

bool allocates(const SpanClass& call) { return call.work == HostWork::kAllocation || call.work == HostWork::kMapping; }

bool shows_framework(const RuleContext& run) {
  const Profile& profile = run.profile();
  return !profile.operator_calls && profile.has(Facet::kOperators);
}

bool shows_launches(const RuleContext& run) {
  // An NPU that runs a whole graph by itself has no host between its kernels.
  return !run.profile().has(Facet::kUnitCosts) &&
         std::ranges::any_of(run.device_work(), [&](SpanId id) { return run.spans().cause[id] != kNoSpan; });
}

Verdict not_checked(std::string_view reason) { return {.missing_input = std::string(reason)}; }

}  // namespace opscope
