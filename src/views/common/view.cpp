#include "views/common/view.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/numbers.h"
#include "base/text.h"
#include "base/units.h"
#include "report/cycles.h"
#include "views/common/visit.h"

namespace opscope {
namespace {

// Throws Error if some of the runs count cycles and others time.
bool runs_count_cycles(const std::vector<const Run*>& runs) {
  const auto in_cycles = std::ranges::find_if(runs, &Run::counts_cycles);
  if (in_cycles == runs.end()) return false;
  for (const Run* run : runs) {
    if (run->counts_cycles || !run->entries.front().load()->has(Facet::kTimeline)) continue;
    throw FileError((*in_cycles)->path,
                    fmt::format("it counts cycles and {} holds times; give --clock-mhz", run->path));
  }
  return true;
}

std::string numbers_text(std::string_view noun, const std::vector<int64_t>& numbers) {
  const std::set<int64_t> distinct(numbers.begin(), numbers.end());
  return fmt::format("{}{} {}", noun, distinct.size() > 1 ? "s" : "", as_ranges(distinct));
}

std::string_view caveat_of(const View& view, const Selection& selection) {
  if (view.selects == Selects::kRanksOnly && (selection.range || !selection.steps.empty()))
    return "; steps and ranges do not apply to this view";
  return view.selects == Selects::kWholeSteps && selection.range ? "; this view uses the whole steps in that range"
                                                                 : "";
}

}  // namespace

std::string selection_text(const Selection& selection, TimeText time_text) {
  std::vector<std::string> parts;
  if (!selection.ranks.empty()) parts.push_back(numbers_text("rank", selection.ranks));
  if (!selection.steps.empty()) parts.push_back(numbers_text("step", selection.steps));
  if (selection.range) {
    parts.push_back(fmt::format("from {} to {}", time_text(selection.range->start), time_text(selection.range->end)));
  }
  return join(parts, ", ");
}

std::string_view Request::text(std::string_view option) const {
  const auto found = options.find(option);
  return found == options.end() ? std::string_view() : found->second;
}

bool Request::flag(std::string_view option) const { return text(option) == "true"; }
std::optional<int64_t> Request::integer(std::string_view option) const { return parse_integer(text(option)); }
std::optional<double> Request::number(std::string_view option) const { return parse_double(text(option)); }

void check_option(const Option& option, std::string_view value) {
  std::string wanted;
  if (option.type == OptionType::kFlag && value != "true" && value != "false") wanted = "true or false";
  if (option.type == OptionType::kInteger && !parse_integer(value)) wanted = "a whole number";
  if (option.type == OptionType::kNumber && !std::isfinite(parse_double(value).value_or(NAN))) wanted = "a number";
  if (option.type == OptionType::kChoice && std::ranges::find(option.choices, value) == option.choices.end()) {
    wanted = "one of " + join({option.choices.begin(), option.choices.end()}, ", ");
  }
  if (!wanted.empty()) throw Error(fmt::format("--{} takes {}, not '{}'", option.name, wanted, value));
}

Report run_view(const View& view, Request request) {
  if (request.runs.size() < view.required_inputs ||
      (request.runs.size() > view.inputs.size() && !view.repeats_last_input)) {
    throw Error(fmt::format("{} takes {}", view.name, join({view.inputs.begin(), view.inputs.end()}, " ")));
  }
  for (const auto& given : request.options) {
    const auto option = std::ranges::find(view.options, std::string_view(given.first), &Option::name);
    if (option == view.options.end()) throw Error(fmt::format("{} has no option --{}", view.name, given.first));
    check_option(*option, given.second);
  }
  for (const Option& option : view.options) {
    if (!option.fallback.empty()) request.options.emplace(option.name, option.fallback);
  }
  request.time_text.in_cycles = runs_count_cycles(request.runs);
  Visits visits;
  request.visits = &visits;
  request.reads_whole_run = view.reads_whole_run;
  for (const Facet facet : view.needs) {
    if (!request.run().has_beside(facet)) visits.need(facet);
  }
  Report report = view.analyse(request);
  if (report.title.empty()) report.title = fmt::format("{} of {}", view.title, request.run().path);
  report.selection = selection_text(request.selection, request.time_text).append(caveat_of(view, request.selection));
  if (!report.selection.empty()) report.facts.insert(report.facts.begin(), {"Selection", report.selection});
  const std::vector<Warning> about_inputs = visits.warnings();
  report.warnings.insert(report.warnings.begin(), about_inputs.begin(), about_inputs.end());
  std::ranges::stable_sort(report.findings, std::greater<>(),
                           [](const Finding& one) { return std::pair(one.stops_job, one.saving); });
  if (request.time_text.in_cycles) relabel_as_cycles(report);
  return report;
}

}  // namespace opscope
