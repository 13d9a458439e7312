#include "views/serving/serving.h"

#include <fmt/core.h>

#include <map>

#include "analysis/cost/calls.h"
#include "base/error.h"
#include "base/median.h"
#include "views/common/table_edits.h"
#include "views/serving/first_rank.h"
#include "views/serving/phases.h"

namespace opscope {
namespace {

// What decode steps must read, added over them.
struct DecodeReads {
  double weights = 0;
  double cache = 0;
  Nanos modelled = 0;     // The time of the matrix work whose bytes are known.
  Nanos matrix_work = 0;  // And of all of it.
  Nanos time = 0;
  int64_t steps = 0;
  std::optional<DevicePeaks> peaks;
};

struct ServingDigest {
  std::vector<EngineStep> steps;
  DecodeReads reads;
};

// Costs take a pass over every kernel, so a few steps from all over the run stand for it.
DecodeReads decode_reads(const Scope& scope, const std::vector<EngineStep>& steps) {
  constexpr size_t kMostSteps = 32;
  std::vector<const EngineStep*> decodes;
  for (const EngineStep& step : steps) {
    if (step.batch.phase == ServingPhase::kDecode) decodes.push_back(&step);
  }
  DecodeReads reads;
  if (!scope.profile().hardware.devices.empty()) reads.peaks = peaks_of(scope.profile().hardware.devices.front());
  std::vector<TimedStep> chosen;
  for (size_t index = 0; index < decodes.size(); index += (decodes.size() + kMostSteps - 1) / kMostSteps) {
    chosen.push_back(decodes[index]->step);
    reads.time += decodes[index]->time();
    for (const Family family : {Family::kMatmul, Family::kMoe, Family::kAttention})
      reads.matrix_work += decodes[index]->families[static_cast<size_t>(family)];
  }
  reads.steps = std::ssize(chosen);
  if (chosen.empty() || !scope.profile().has(Facet::kShapes)) return reads;
  const TimedCalls timed = find_timed_calls(scope.only(chosen), std::nullopt);
  for (const TimedCall& call : timed.calls) {
    if (!call.workload || timed.workloads[*call.workload].kind == WorkKind::kElementwise) continue;
    const Workload& workload = timed.workloads[*call.workload];
    (workload.kind == WorkKind::kAttention ? reads.cache : reads.weights) += workload.cost.bytes;
    reads.modelled += call.time;
  }
  return reads;
}

// Adds the fact, and the table that programs read.
void add_floor(const Request& request, const DecodeReads& reads, bool replays_graphs, Report& report) {
  std::optional<double> bandwidth = reads.peaks ? reads.peaks->bytes_per_second : std::nullopt;
  if (!request.text("device-model").empty()) bandwidth = peaks_named(request.text("device-model")).bytes_per_second;
  if (const std::optional<double> given = request.number("peak-gbps")) bandwidth = *given * 1e9;
  if (bandwidth && *bandwidth < 1e6) throw Error("--peak-gbps takes a number from 0.001 up");
  Table& table = report.tables.emplace_back(Table{.name = "decode_floor",
                                                  .title = "What a decode step must read",
                                                  .columns = {{"weight_bytes", Unit::kBytes, "Weights"},
                                                              {"cache_bytes", Unit::kBytes, "Cache"},
                                                              {"floor_ns", Unit::kNanos, "Floor"},
                                                              {"time_ns", Unit::kNanos, "Step"},
                                                              {"modelled", Unit::kPercent, "Modelled"}},
                                                  .text_rows = 0});
  if (reads.matrix_work == 0) return;
  const double known = std::min(1.0 * reads.modelled / reads.matrix_work, 1.0), step = 1.0 * reads.time / reads.steps;
  const double weights = reads.weights / reads.steps, cache = reads.cache / reads.steps;
  const double floor = 1e9 * (weights + cache) / bandwidth.value_or(HUGE_VAL);
  // A step under its floor shows that the bytes are wrong, as with a sliding window.
  const bool is_known = known >= 0.9, has_floor = is_known && bandwidth && floor <= step;
  table.add_row({is_known ? Value(std::llround(weights)) : Value(), is_known ? Value(std::llround(cache)) : Value(),
                 has_floor ? Value(std::llround(floor)) : Value(), std::llround(step), 100 * known});
  const std::string bytes =
      fmt::format("a step reads {} of weights and {} of cache", human_bytes(weights), human_bytes(cache));
  report.facts.push_back(
      {"Decode floor",
       has_floor ? fmt::format("{}, which takes {} at {}; the step takes {} times that", bytes,
                               request.time_text(floor), with_si_prefix(*bandwidth, "B/s"), human_number(step / floor))
       : !is_known
           ? fmt::format("unknown: only {} of the matrix work has known sizes. {}", human_percent(100 * known),
                         replays_graphs
                             ? "Put the trace of the graph's capture in the run's folder (or give --capture-trace)"
                             : "Record with shapes, and with the annotations that hold context lengths")
       : bandwidth ? "unknown: the step is faster than reading all weights and the whole cache, so it reads less"
                   : bytes + "; give --device-model or --peak-gbps for the time that takes"});
}

Table engine_steps_table(const std::vector<EngineStep>& steps) {
  Table table{.name = "engine_steps",
              .title = "Engine steps",
              .columns = {{"step", Unit::kId, "Step"},
                          {"phase", Unit::kText, "Phase"},
                          {"requests", Unit::kCount, "Requests"},
                          {"tokens", Unit::kCount, "Tokens", kAdditive},
                          {"context_tokens", Unit::kCount, "Context"},
                          {"padded_tokens", Unit::kCount, "Padded to"},
                          {"time_ns", Unit::kNanos, "Time", kAdditive},
                          {"idle_ns", Unit::kNanos, "Idle", kAdditive},
                          {"host_gap_ns", Unit::kNanos, "Host before it", kAdditive},
                          {"gap_ns", Unit::kNanos, "Gap before it", kAdditive},
                          {"graph", Unit::kBoolean, "Graph"}},
              .text_rows = 0};
  for (const EngineStep& one : steps) {
    table.add_row({one.step.number, phase_name(one.batch.phase), one.batch.requests, one.batch.tokens,
                   one.batch.context, one.batch.padded_to, one.time(), one.times.idle.total(), one.host_gap, one.gap,
                   one.replays_graph});
  }
  return table;
}

Table batch_sizes_table(const std::vector<EngineStep>& steps) {
  Table table{
      .name = "batch_sizes",
      .title = "Step time by batch size",
      .columns = {{"phase", Unit::kText, "Phase"},
                  {"batch", Unit::kCount, "Batch"},
                  {"steps", Unit::kCount, "Steps", kAdditive},
                  {"median_ns", Unit::kNanos, "Median"}},
      .note =
          "A batch is the requests of a decode step, and the tokens of any other, rounded down by at most an eighth."};
  std::map<BatchSize, std::vector<Nanos>> sizes;
  for (const EngineStep& step : steps) sizes[batch_size_of(step)].push_back(step.time());
  for (const auto& [size, times] : sizes)
    table.add_row({phase_name(size.phase), size.size, times.size(), lower_median(times)});
  table.text_rows = sizes.size() > 3 ? 12 : 0;
  return table;
}

Report analyse_serving(const Request& request) {
  ServingDigest all;
  reduce_profiles(
      for_first_rank(request, request.run()), request.run(),
      [&](const Scope& scope) {
        ServingDigest digest{engine_steps(scope.whole_steps())};
        digest.reads = decode_reads(scope, digest.steps);
        return digest;
      },
      [&](const ServingDigest& digest) {
        all.steps.insert(all.steps.end(), digest.steps.begin(), digest.steps.end());
        if (digest.reads.steps > all.reads.steps) all.reads = digest.reads;
      });
  Report report{.facts = phase_facts(all.steps, request.time_text),
                .tables = {phases_table(all.steps), phase_families_table(all.steps), batch_sizes_table(all.steps),
                           engine_steps_table(all.steps)}};
  add_floor(request, all.reads, std::ranges::any_of(all.steps, &EngineStep::replays_graph), report);
  if (all.steps.empty()) {
    report.tables.front().note = "No step of vLLM, SGLang or ATOM is marked.";
    report.tables[1].text_rows = 0;
    return report;
  }
  std::ranges::move(first_rank_facts(request, request.run()), std::back_inserter(report.facts));
  report.charts = {{.kind = ChartKind::kScatter,
                    .title = "Step time against batch size",
                    .table = "batch_sizes",
                    .x = "batch",
                    .y = {"median_ns"},
                    .series = "phase",
                    .log_x = true},
                   {.kind = ChartKind::kStackedBars,
                    .title = "What the device did in each phase",
                    .table = "phases",
                    .x = "phase",
                    .y = {"compute_ns", "exposed_comm_ns", "exposed_memory_ns", "idle_ns"}}};
  return report;
}

}  // namespace

View serving_view() {
  return {.name = "serving",
          .title = "Serving",
          .description = "An inference server's prefill and decode steps: time per token, and what bounds it",
          .options = {{"device-model", OptionType::kText, "Take the bandwidth of this device", device_names()},
                      {"peak-gbps", OptionType::kNumber, "The device's memory bandwidth in GB/s"}},
          .needs = {Facet::kServerSteps},
          .analyse = analyse_serving,
          .selects = Selects::kWholeSteps};
}

}  // namespace opscope
