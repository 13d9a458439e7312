#include "views/compare/compare.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "analysis/scope/attribution.h"
#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "views/common/table_edits.h"
#include "views/common/visit.h"
#include "views/compare/call_order.h"
#include "views/compare/gates.h"
#include "views/compare/recordings.h"
#include "views/compare/snapshots.h"
#include "views/serving/serving_changes.h"

namespace opscope {
namespace {

// A part is named as a cause if it makes up this much of the change in step time.
constexpr double kCauseShare = 0.1;
constexpr size_t kMostCauses = 3;

// The largest parts that moved with the whole; and first the largest of all, even if it moved against it.
std::string causes_text(const ComparedFigure& whole, const std::vector<PartChange>& parts) {
  std::vector<std::string> causes;
  for (const PartChange& part : parts) {
    if (causes.size() == kMostCauses) break;
    const auto delta = static_cast<double>(part.delta());
    const bool is_cause = whole.delta() != 0 && delta / whole.delta() >= kCauseShare;
    const bool is_largest = &part == &parts.front() && std::abs(delta) > whole.base / 100;
    if ((!is_cause && !is_largest) || (part.noise && part.noise->covers_zero())) continue;
    causes.push_back(fmt::format("{} {}{}", part.name, delta > 0 ? "+" : "", amount_text(delta, whole.unit)));
  }
  return causes.empty() ? "none stands out" : join(causes, "; ");
}

// Lines move as code is edited, so a function is paired by its file and name, and shown where it now is.
std::vector<PartChange> source_changes(const Side& base, const Side& now) {
  if (base.by_source.empty() || now.by_source.empty()) return {};
  std::vector<PartChange> changes = changes_of(base, now, &Side::by_source);
  for (PartChange& change : changes) {
    const auto& frames = change.now ? now.source_frames : base.source_frames;
    if (const auto frame = frames.find(change.name); frame != frames.end()) change.name = frame->second;
  }
  return changes;
}

// The share of both sides' device time that lies in operators which both have.
double matched_percent(const std::vector<PartChange>& operators) {
  double matched = 0, total = 0;
  for (const PartChange& one : operators) {
    const auto time = static_cast<double>(one.base.value_or(0) + one.now.value_or(0));
    total += time;
    if (one.base && one.now && one.name != kUnlinked) matched += time;
  }
  return total > 0 ? 100 * matched / total : 0;
}

Fact counts_fact(const std::vector<ComparedFigure>& figures) {
  std::vector<std::string> counts;
  for (const ComparedFigure& one : figures) {
    if (one.unit != Unit::kCount) continue;
    counts.push_back(fmt::format("{} {}{}", one.name, human_number(one.base),
                                 one.delta() == 0 ? "" : " → " + human_number(one.now)));
  }
  return {"Per step", join(counts, ", ")};
}

Fact compared_fact(const Side& base, const Side& now, const std::vector<PartChange>& operators) {
  Sums Side::*const division = shared_division(base, now);
  const std::string how = division == &Side::by_device ? fmt::format("device time, of which {} matches by operator",
                                                                     human_percent(matched_percent(operators)))
                          : division == &Side::by_kind ? "the profiler's own step table"
                                                       : "host time";
  const bool is_single = base.job_steps.size() == 1 && now.job_steps.size() == 1;
  return {"Compared", fmt::format("{} with {}, by {}{}", counted(std::ssize(base.job_steps), "step"),
                                  grouped_digits(std::ssize(now.job_steps)), how,
                                  is_single ? "; single steps do not tell the noise" : "")};
}

Table memory_changes_table(const Side& base, const Side& now) {
  Table table{.name = "memory_changes",
              .title = "Allocated per step by operator",
              .columns = {{"name", Unit::kText, "Operator"},
                          {"base_bytes", Unit::kBytes, "Base", kAdditive},
                          {"new_bytes", Unit::kBytes, "New", kAdditive},
                          {"delta_bytes", Unit::kBytes, "Change", kAdditive}},
              .text_rows = 0};
  for (const PartChange& one : changes_of(base, now, &Side::allocations))
    table.add_row({one.name, one.base.value_or(0), one.now.value_or(0), one.delta()});
  return table;
}

Table step_blocks_table(const Side& base, const Side& now) {
  Table table{.name = "step_blocks",
              .title = "One step of each run",
              .columns = {{"run", Unit::kText, "Run"},
                          {"lane", Unit::kText, "Lane"},
                          {"name", Unit::kSymbol, "Name"},
                          {"start_ns", Unit::kNanos, "Start"},
                          {"time_ns", Unit::kNanos, "Time"}},
              .text_rows = 0};
  for (const Side* side : {&base, &now}) {
    for (const StepBlock& block : side->shown_step)
      table.add_row({side == &base ? "base" : "new", block.on_device ? "device" : "host", block.name,
                     block.window.start, block.window.length()});
  }
  return table;
}

void add_trend(const std::vector<const Run*>& runs, const std::vector<Side>& sides, Report& report) {
  Table table{.name = "trend",
              .title = "Trend",
              .columns = {{"run", Unit::kId, "Run"},
                          {"path", Unit::kText, "Path"},
                          {"step_time_ns", Unit::kNanos, "Step time"},
                          {"change", Unit::kPercent, "From the one before"},
                          {"device_time_ns", Unit::kNanos, "Device time"},
                          {"peak_bytes", Unit::kBytes, "Peak memory"},
                          {"largest_change", Unit::kText, "Largest change"},
                          {"recordings", Unit::kText, "Mean of recordings"}}};
  for (size_t index = 0; index < sides.size(); ++index) {
    const Side &side = sides[index], &before = sides[std::max<size_t>(index, 1) - 1];
    const ComparedFigure whole = compared_figures(before, side).front();
    const std::vector<ComparedFigure> own = compared_figures(side, side);
    const auto figure = [&](const char* name) {
      const ComparedFigure* found = find_figure(own, name);
      return found != nullptr ? Value(std::llround(found->now)) : Value();
    };
    table.add_row({index + 1, runs[index]->path, figure(kStepTimeFigure),
                   index > 0 ? percent_of(whole.delta(), whole.base) : Value(), figure(kDeviceTimeFigure),
                   figure(kPeakMemoryFigure),
                   whole.delta() != 0 ? Value(step_changes(before, side).front().name) : Value(),
                   text_or_null(averaged_recordings(side))});
  }
  hide_idle_columns(table);
  report.tables.push_back(std::move(table));
  report.charts.insert(report.charts.begin(), {.kind = ChartKind::kLines,
                                               .title = "Step time from run to run",
                                               .table = "trend",
                                               .x = "run",
                                               .y = {"step_time_ns"},
                                               .label = "path"});
}

// Calls have an order only within one profile, so each side's first stands for it.
std::vector<OrderedCall> first_calls(const Request& request, const Run& run, const SideOptions& options) {
  const auto entry =
      std::ranges::find_if(run.entries, [&](const RunEntry& one) { return request.selection.has_rank(one.rank); });
  const std::shared_ptr<const Profile> profile = entry->load();
  std::vector<OrderedCall> calls =
      calls_in_order(Scope(*profile, request.selection).whole_steps(), options.names, SIZE_MAX, true);
  for (OrderedCall& call : calls) {
    // Its kernels tell even what a generic operator did.
    const std::string_view neutral = profile->class_of(call.work.empty() ? call.span : call.work.front()).op;
    if (options.is_neutral && !neutral.empty()) call.name = neutral;
  }
  return calls;
}

Report comparison_report(const Side& base, const Side& now, const std::vector<ComparedFigure>& figures,
                         const std::vector<PartChange>& parts) {
  const std::vector<PartChange> operators = changes_of(base, now, &Side::operators);
  Report report{.facts = {{"Step time", change_text(figures.front())}, {"Causes", causes_text(figures.front(), parts)}},
                .charts = {{.title = "Largest changes per step",
                            .table = "changes",
                            .x = "name",
                            .y = {"base_ns", "new_ns"},
                            .limit = 12}}};
  const std::vector<PartChange> sources = source_changes(base, now);
  const std::string& hint = now.stacks_hint.empty() ? base.stacks_hint : now.stacks_hint;
  if (!sources.empty() || !hint.empty())
    report.facts.push_back({"Your code", sources.empty() ? hint : causes_text(figures.front(), sources)});
  if (const ComparedFigure* device = find_figure(figures, kDeviceTimeFigure))
    report.facts.push_back({"Device time", change_text(*device)});
  if (const ComparedFigure* peak = find_figure(figures, kPeakMemoryFigure))
    report.facts.push_back({"Peak memory", change_text(*peak)});
  if (const ComparedFigure* held = find_figure(figures, kHeldMemoryFigure); held != nullptr && held->delta() != 0)
    report.facts.push_back({"Held before", change_text(*held) + ": the model, or left by earlier work in the process"});
  if (Fact counts = counts_fact(figures); !counts.text.empty()) report.facts.push_back(std::move(counts));
  report.facts.push_back(compared_fact(base, now, operators));

  report.tables = {changes_table("changes", "Changes per step", {"name", Unit::kText, "Part of the step"}, parts),
                   figures_table(figures)};
  report.tables.front().text_rows = 12;
  const auto add_detail = [&](const char* name, const char* title, Column first,
                              const std::vector<PartChange>& changes) {
    if (!changes.empty()) report.tables.push_back(changes_table(name, title, std::move(first), changes));
  };
  add_detail("source_changes", "Changes per step by your functions", {"name", Unit::kText, "Function"}, sources);
  add_detail("class_changes", "Device time per step by family", {"name", Unit::kText, "Family"},
             changes_of(base, now, &Side::classes));
  add_detail("operator_changes", "Device time per step by operator", {"name", Unit::kText, "Operator"}, operators);
  add_detail("module_changes", "Device time per step by module", {"name", Unit::kText, "Module"},
             changes_of(base, now, &Side::modules));
  add_detail("kernel_changes", "Kernels per step", {"name", Unit::kSymbol, "Kernel"},
             changes_of(base, now, &Side::kernels));
  add_detail("runtime_changes", "Runtime calls per step", {"name", Unit::kText, "Call"},
             changes_of(base, now, &Side::runtime_calls));
  add_detail("collective_changes", "Collectives per step", {"name", Unit::kText, "Operation"},
             changes_of(base, now, &Side::collectives));
  if (!base.allocations.empty() && !now.allocations.empty()) report.tables.push_back(memory_changes_table(base, now));
  add_detail("stack_changes", "By stage, module and operator", {"name", Unit::kText, "Path"},
             changes_of(base, now, &Side::stacks));
  report.tables.push_back(step_blocks_table(base, now));
  describe_recordings(base, now, report);
  return report;
}

// Settles the options that depend on all the runs.
std::vector<Side> read_sides(const Request& request, SideOptions& options) {
  const auto read = [&](const Run& run) { return read_side(request, run, options, request.flag("repeats")); };
  std::vector<Side> sides;
  sides.reserve(request.runs.size());
  for (const Run* run : request.runs) {
    sides.push_back(read(*run));
    options.needs_host_shares |= sides.back().by_kind.empty();
  }
  // A user who maps names has said how they pair.
  options.is_neutral = options.names.empty() && std::ranges::any_of(sides, [&](const Side& side) {
                         return side.framework != sides.front().framework;
                       });
  // Dividing the host's time costs a pass over all its spans, so a run with a device does it only if another has none.
  for (size_t index = 0; index < sides.size(); ++index) {
    if (options.is_neutral || (options.needs_host_shares && sides[index].by_host.empty()))
      sides[index] = read(*request.runs[index]);
  }
  return sides;
}

Report analyse_compare(const Request& request) {
  const std::vector<Gate> gates = parse_gates(request.text("fail-if"));
  SideOptions options{request.integer("skip-steps").value_or(0),
                      std::max<int64_t>(request.integer("show-step").value_or(0), 0),
                      parse_name_map(request.text("name-map"))};
  if (options.skipped_steps < 0) throw Error("--skip-steps takes a number from 0 up");
  if (std::optional<Report> of_snapshots = compare_snapshots(request, gates)) return std::move(*of_snapshots);
  request.visits->need(Facet::kTimeline);
  const std::vector<Side> sides = read_sides(request, options);
  const Side &base = sides.front(), &now = sides.back();
  const std::vector<ComparedFigure> figures = compared_figures(base, now);
  const std::vector<PartChange> parts = step_changes(base, now);
  Report report = comparison_report(base, now, figures, parts);
  report.title = fmt::format("From {} to {}", request.runs[0]->path, request.runs.back()->path);
  if (base.is_server && now.is_server) add_serving_changes(request, request.run(), *request.runs.back(), report);
  if (options.is_neutral)
    report.facts.push_back(
        {"Operators", fmt::format("by their neutral names, from {} to {}", base.framework, now.framework)});
  for (const Side& side : sides)
    report.warnings.insert(report.warnings.end(), side.warnings.begin(), side.warnings.end());
  if (sides.size() > 2) add_trend(request.runs, sides, report);
  if (!request.text("align").empty()) {
    const std::vector<OrderedCall> before = first_calls(request, request.run(), options),
                                   after = first_calls(request, *request.runs.back(), options);
    report.tables.push_back(aligned_calls_table(align_calls(before, after, request.text("align") == "shape")));
  }
  for (const Gate& gate : gates) check_gate(gate, figures, parts, report);
  return report;
}

}  // namespace

View compare_view() {
  return {.name = "compare",
          .title = "Compare",
          .description = "Why step time changed between two runs, in parts that add up exactly",
          .inputs = {"BASE", "NEW"},
          .required_inputs = 2,
          .repeats_last_input = true,
          .options =
              {{"skip-steps", OptionType::kInteger, "Also leave out this many steps at the start of each profile"},
               {"repeats", OptionType::kFlag, "Average the repeated recordings in each folder, not just the newest"},
               {"align",
                OptionType::kChoice,
                "Also pair the operators in call order, by name or with their shapes",
                {"name", "shape"}},
               {"show-step", OptionType::kInteger, "Which of the compared steps, from 0, the table step_blocks holds"},
               {"name-map", OptionType::kText, "Compare names as others: old=new,other=new"},
               {"fail-if", OptionType::kText, "Exit with 1 if a figure grew beyond noise: 'step_time>5%,kernels>0'"}},
          .analyse = analyse_compare,
          .selects = Selects::kWholeSteps};
}

}  // namespace opscope
