#include "views/numerics/numerics.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "analysis/matching/log_pairs.h"
#include "base/error.h"
#include "base/parallel.h"
#include "base/text.h"
#include "base/units.h"
#include "views/common/table_edits.h"
#include "views/common/visit.h"
#include "views/numerics/causes.h"
#include "views/numerics/drift_tables.h"
#include "views/numerics/fp16_risks.h"
#include "views/numerics/reference_checks.h"
#include "views/numerics/tensor_tables.h"

namespace opscope {
namespace {

Table logs_table() {
  return {.name = "tensor_logs",
          .title = "Logs",
          .columns = {{"log", Unit::kText, "Log"},
                      {"rank", Unit::kId, "Rank", kOptional},
                      {"dtype", Unit::kText, "Coarsest type", kOptional},
                      {"tensors", Unit::kCount, "Tensors", kAdditive},
                      {"paired", Unit::kCount, "Paired", kAdditive},
                      {"loss_scale", Unit::kNumber, "Loss scale", kOptional},
                      {"first_cause_line", Unit::kId, "First cause at line"},
                      {"file", Unit::kText, "File", kDetail},
                      {"reference_file", Unit::kText, "Reference", kDetail}}};
}

struct NumericsDigest {
  Table verdicts = verdicts_table({}, "");
  Table faults = causes_table({}, "");
  Table unpaired = unpaired_table({}, "");
  Table logs = logs_table();
  Table step_drift = step_drift_table({}, "");
  Table layer_drift = layer_drift_table({}, "");
  Table checks = checks_table(Profile());
  std::vector<Finding> failed_checks;
  Fp16Risks risks;
  std::map<std::string_view, int64_t> verdict_counts;
  std::set<double> scales;
  std::vector<Warning> warnings;
  // Of the log with the first cause, or else of the first log.
  std::optional<Causes> causes;
  Table ranges = ranges_table({});
  std::string charted_log;

  void merge(NumericsDigest& other) {
    move_rows(other.verdicts, verdicts);
    move_rows(other.faults, faults);
    move_rows(other.unpaired, unpaired);
    move_rows(other.logs, logs);
    if (step_drift.rows.empty()) step_drift.note = other.step_drift.note;
    move_rows(other.step_drift, step_drift);
    move_rows(other.layer_drift, layer_drift);
    move_rows(other.checks, checks);
    if (failed_checks.empty()) failed_checks = other.failed_checks;
    risks.merge(other.risks);
    for (const auto& [verdict, count] : other.verdict_counts) verdict_counts[verdict] += count;
    scales.merge(other.scales);
    warnings.insert(warnings.end(), other.warnings.begin(), other.warnings.end());
    const bool comes_first = other.causes && (!causes || other.causes->order < causes->order);
    if (!charted_log.empty() && !comes_first) return;
    causes = std::move(other.causes);
    ranges = std::move(other.ranges);
    charted_log = other.charted_log;
  }
};

std::vector<Warning> doubts_about(const Comparison& comparison, const ComparisonOptions& options, int64_t paired) {
  std::vector<Warning> warnings;
  const auto warn = [&](std::string code, std::string message) {
    warnings.push_back({std::move(code), comparison.test->file, 1, std::move(message)});
  };
  if (comparison.reference == nullptr) return warnings;
  const int64_t ours = std::ssize(comparison.tensors), theirs = std::ssize(comparison.reference->tensor_stats.tensors);
  const bool only_faults = std::ranges::all_of(comparison.tensors, &TensorStat::is_non_finite, &TensorVerdict::tensor);
  if (2 * paired < std::min(ours, theirs) || (only_faults && theirs > ours)) {
    warn("numerics.poor_alignment",
         "Few tensors pair up, or the log holds only faults, so pairs may be wrong. Record the same model and data in "
         "both runs, with every tensor logged (FLAGS_check_nan_inf_level=3).");
  }
  const Profile& reference = *comparison.reference;
  const auto is_coarser = [&](const TensorStat& one) {
    return number_format(reference.strings[one.dtype]).epsilon > comparison.coarsest->epsilon;
  };
  if (comparison.coarsest->name == "fp32" && std::ranges::any_of(reference.tensor_stats.tensors, is_coarser)) {
    warn("numerics.coarser_reference",
         "The reference is in a narrower type than the test, so they may be swapped. Name the fp32 run first.");
  }
  const std::optional<double> estimate = comparison.estimated_scale;
  if (options.loss_scale && estimate && std::abs(*estimate / *options.loss_scale - 1) > 0.1) {
    warn("numerics.loss_scale_differs",
         fmt::format("The gradients point to a loss scale of {}, not the {} that was given and is used.",
                     human_number(*estimate), human_number(*options.loss_scale)));
  }
  return warnings;
}

NumericsDigest digest_of(const Profile* reference, const Profile& test, const std::string& log,
                         const ComparisonOptions& options, const Request& request) {
  NumericsDigest digest;
  digest.checks = checks_table(test);
  digest.failed_checks = check_findings(test);
  if (test.tensor_stats.tensors.empty()) return digest;
  digest.charted_log = log;
  // The scale given with a lone run in a wide type is the one that it would have in fp16.
  const auto is_short = [&](const TensorStat& one) { return number_format(test.strings[one.dtype]).has_short_range(); };
  const bool is_trial = request.runs.size() == 1 && std::ranges::none_of(test.tensor_stats.tensors, is_short);
  const Comparison comparison = compare_tensors(reference, test, options);
  parallel_for(2, [&](size_t part) {
    if (part == 0 && !request.is_for_text) digest.verdicts = verdicts_table(comparison, log);
    if (part == 1) digest.unpaired = unpaired_table(comparison, log);
    if (part == 1 && !request.is_for_text) digest.ranges = ranges_table(comparison);
    if (part == 1 && !request.is_for_text) digest.layer_drift = layer_drift_table(comparison, log);
  });
  digest.step_drift = step_drift_table(comparison, log);
  digest.faults = causes_table(comparison, log);
  digest.causes = causes_of(comparison);
  if (is_trial && !digest.causes) digest.risks = Fp16Risks(comparison, options.loss_scale.value_or(1));
  int64_t paired = 0;
  for (const TensorVerdict& one : comparison.tensors) {
    ++digest.verdict_counts[verdict_name(one)];
    paired += one.reference != nullptr ? 1 : 0;
    if (one.tensor->stage == TensorStage::kBackward && comparison.estimated_scale) digest.scales.insert(one.loss_scale);
  }
  digest.warnings = doubts_about(comparison, options, paired);
  const TensorVerdict* cause = first_cause(comparison);
  digest.logs.add_row({log, test.rank, comparison.coarsest->name, comparison.tensors.size(), paired,
                       options.loss_scale ? options.loss_scale : comparison.estimated_scale,
                       cause != nullptr ? Value(cause->tensor->line) : Value(), test.file,
                       reference != nullptr ? Value(reference->file) : Value()});
  return digest;
}

std::vector<Fact> numerics_facts(const NumericsDigest& all, const ComparisonOptions& options, bool is_alone) {
  if (all.verdict_counts.empty()) return {};
  std::vector<std::string> counts;
  int64_t tensors = 0;
  for (const auto& counted : all.verdict_counts) tensors += counted.second;
  for (const std::string_view verdict : {"fine", "overflow", "nan", "underflow", "diverged", "inherited"}) {
    const auto found = all.verdict_counts.find(verdict);
    if (found != all.verdict_counts.end())
      counts.push_back(fmt::format("{} {}", grouped_digits(found->second), verdict));
  }
  const std::string_view healthy = is_alone ? "every tensor is finite" : "the runs agree";
  std::vector<Fact> facts = {{"Tensors", fmt::format("{}: {}", grouped_digits(tensors), join(counts, ", "))}};
  if (!all.causes) facts.insert(facts.begin(), {"Result", fmt::format("No fault: {}", healthy)});
  if (!all.unpaired.rows.empty()) {
    const int64_t of_test = std::ranges::count(all.unpaired.rows, Value("test"),
                                               [](const Row& row) -> const Value& { return row.front(); });
    facts.push_back({"Unpaired", fmt::format("{}: {} of the test and {} of the reference; see table unpaired_tensors",
                                             grouped_digits(std::ssize(all.unpaired.rows)), grouped_digits(of_test),
                                             grouped_digits(std::ssize(all.unpaired.rows) - of_test))});
  }
  if (all.scales.size() > 1) {
    facts.push_back({"Loss scale", fmt::format("{} to {}, estimated for each step", human_number(*all.scales.begin()),
                                               human_number(*all.scales.rbegin()))});
  } else if (options.loss_scale) {
    facts.push_back({"Loss scale", human_number(*options.loss_scale) + ", as given"});
  } else if (!all.scales.empty()) {
    facts.push_back({"Loss scale", human_number(*all.scales.begin()) + ", estimated"});
  }
  return facts;
}

ComparisonOptions comparison_options(const Request& request) {
  ComparisonOptions options{request.number("loss-scale"), request.number("tolerance")};
  if (options.loss_scale.value_or(1) <= 0) throw Error("--loss-scale takes a number above 0");
  if (options.tolerance.value_or(1) <= 0) throw Error("--tolerance takes a percentage above 0");
  if (options.tolerance) *options.tolerance /= 100;
  return options;
}

// A reference without a test is listed whole among the unpaired tensors.
void add_lone_logs(const Request& request, const std::vector<LogPair>& pairs, NumericsDigest& all) {
  for (const LogPair& pair : pairs) {
    if (pair.reference != nullptr && pair.test != nullptr) continue;
    all.warnings.push_back({"numerics.unpaired_log", (pair.test != nullptr ? pair.test : pair.reference)->file, 1,
                            "The other run has no log of this name, so nothing in it is compared."});
    if (pair.test != nullptr || !request.selection.ranks.empty()) continue;
    const std::shared_ptr<const Profile> reference = pair.reference->load();
    request.visits->note(request.run(), *reference);
    Table unpaired = unpaired_table({.reference = reference.get()}, pair.name);
    move_rows(unpaired, all.unpaired);
    all.logs.add_row({pair.name, {}, {}, 0, 0, {}, {}, {}, reference->file});
  }
}

Report analyse_numerics(const Request& request) {
  const ComparisonOptions options = comparison_options(request);
  const bool is_alone = request.runs.size() == 1;
  const Run& test = *request.runs.back();
  const std::vector<LogPair> pairs = pair_logs(is_alone ? nullptr : &request.run(), test);
  NumericsDigest all;
  visit_profiles(request, test, [&](const Scope& scope) -> std::function<void()> {
    const Profile& profile = scope.profile();
    const auto pair = std::ranges::find_if(pairs, [&](const LogPair& one) {
      return one.test != nullptr && one.test->rank == profile.rank && one.test->capture == profile.capture;
    });
    if (pair == pairs.end()) return {};
    const std::shared_ptr<const Profile> reference = pair->reference != nullptr ? pair->reference->load() : nullptr;
    return [&, reference, digest = digest_of(reference.get(), profile, pair->name, options, request)]() mutable {
      if (reference) request.visits->note(request.run(), *reference);
      all.merge(digest);
    };
  });
  if (all.verdict_counts.empty() && all.checks.rows.empty() && !request.text("fail-if").empty()) {
    throw FileError(test.path, "it has no tensor statistics, so --fail-if has nothing to check");
  }
  if (!is_alone) add_lone_logs(request, pairs, all);

  Report report{.title = is_alone ? "" : fmt::format("Numerics of {} against {}", test.path, request.run().path),
                .facts = numerics_facts(all, options, is_alone),
                .findings = all.causes ? all.causes->findings : all.risks.findings(),
                .warnings = all.warnings,
                .gate_tripped = (all.causes || !all.failed_checks.empty()) && request.text("fail-if") == "diverged"};
  if (!all.ranges.rows.empty()) report.charts.push_back(ranges_chart(all.charted_log));
  const auto differs = [](const Row& row) { return row[row.size() - 2].number() > 0 || row.back().number() > 0; };
  if (std::ranges::any_of(all.layer_drift.rows, differs)) report.charts.push_back(layer_drift_chart());
  all.step_drift.text_rows = std::ranges::any_of(all.step_drift.rows, differs) ? 6 : 0;
  if (all.step_drift.rows.empty()) all.step_drift.note.clear();
  all.faults.text_rows = all.faults.rows.empty() ? 0 : 10;
  all.logs.text_rows = all.logs.rows.size() > 1 ? 8 : 0;
  Table risks = all.risks.table();
  for (Table* table :
       {&all.verdicts, &all.faults, &risks, &all.unpaired, &all.logs, &all.ranges, &all.step_drift, &all.layer_drift}) {
    report.tables.push_back(std::move(*table));
  }
  add_checks(std::move(all.checks), all.failed_checks, !all.verdict_counts.empty(), report);
  return report;
}

}  // namespace

View numerics_view() {
  return {
      .name = "numerics",
      .title = "Numerics",
      .description = "The operator where precision first goes wrong, against a reference run or in one log alone",
      .inputs = {"REFERENCE", "TEST"},
      .options = {{"loss-scale", OptionType::kNumber, "What the test multiplied its loss by; estimated if not given"},
                  {"tolerance", OptionType::kNumber, "The difference in percent beyond which a tensor has diverged"},
                  {"fail-if", OptionType::kChoice, "Exit with 1 if there is a first cause", {"diverged"}}},
      .needs = {Facet::kTensorStats},
      .analyse = analyse_numerics,
      .selects = Selects::kRanksOnly};
}

}  // namespace opscope
