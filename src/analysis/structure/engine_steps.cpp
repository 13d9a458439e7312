#include "analysis/structure/engine_steps.h"

#include <algorithm>

#include <utility>
#include "base/median.h"
#include "model/server_marks.h"

namespace opscope {
namespace {

// A replayed product has a row for each token of the graph's size.
std::optional<int64_t> rows_of_product(const Timeline& timeline, SpanId kernel) {
  for (const Operand& input : timeline.operands_of(timeline.details_of(kernel)).inputs) {
    if (input.shape.size() == 2) return input.shape.front();
  }
  return std::nullopt;
}

void add_work(const Scope& scope, const std::vector<TimedStep>& counted, std::vector<EngineStep>& steps) {
  const Timeline& timeline = scope.timeline();
  const Spans& spans = scope.spans();
  for_work_of_steps(timeline, scope.profile_steps(), counted, [&](SpanId id, size_t index) {
    EngineStep& step = steps[index];
    const Family family = timeline.class_of(id).family;
    step.families[static_cast<size_t>(family)] += spans.duration[id];
    if (spans.cause[id] == kNoSpan || timeline.class_of(spans.cause[id]).role != CallRole::kGraphLaunch) return;
    step.replays_graph = true;
    if (step.batch.padded_to || family != Family::kMatmul || !step.batch.tokens) return;
    if (const std::optional<int64_t> rows = rows_of_product(timeline, id); rows >= step.batch.tokens)
      step.batch.padded_to = rows;
  });
}

LedgerTimes mean_times(const Ledger& ledger, Interval window) {
  LedgerTimes times;
  for (const DeviceLedger& device : ledger.devices) times += device.times(window);
  const auto devices = std::max<Nanos>(std::ssize(ledger.devices), 1);
  for (Nanos* time : {&times.compute, &times.exposed_comm, &times.exposed_memory, &times.comm}) *time /= devices;
  for (Nanos& time : times.idle.by_cause) time /= devices;
  return times;
}

}  // namespace

std::vector<EngineStep> engine_steps(const Scope& scope) {
  if (scope.step_source() != StepSource::kServer) return {};
  const std::vector<ServerMark> marks = server_marks(scope.profile());
  std::vector<TimedStep> counted = scope.counted_steps();
  std::erase_if(counted, [&](const TimedStep& step) { return batch_during(marks, step.host) == nullptr; });
  const Ledger ledger = make_ledger(scope.profile(), counted);

  std::vector<EngineStep> steps;
  steps.reserve(counted.size());
  for (const TimedStep& step : counted) {
    EngineStep one{step, *batch_during(marks, step.host), mean_times(ledger, step.period)};
    if (!steps.empty() && *steps.back().step.number + 1 == step.number) {
      const TimedStep& before = steps.back().step;
      const LedgerTimes between = mean_times(ledger, {before.period.end, step.period.start});
      one.host_gap = step.host.start - before.host.end;
      one.gap = step.period.start - before.period.end;
      one.work_in_gap = between.total() - between.idle.total();
    }
    steps.push_back(one);
  }
  add_work(scope, counted, steps);
  return steps;
}

std::vector<Nanos> decode_stalls(const std::vector<EngineStep>& steps) {
  std::vector<Nanos> decodes, stalls;
  for (const EngineStep& step : steps) {
    if (step.batch.phase == ServingPhase::kDecode) decodes.push_back(step.time());
  }
  if (decodes.empty()) return {};
  const Nanos usual = lower_median(std::move(decodes));
  Nanos waited = 0;
  bool is_decoding = false;
  for (const EngineStep& step : steps) {
    if (step.batch.phase == ServingPhase::kPrefill) {
      waited += is_decoding ? step.time() : 0;
      continue;
    }
    if (step.batch.phase == ServingPhase::kMixed) waited += std::max<Nanos>(step.time() - usual, 0);
    if (waited > 0) stalls.push_back(std::exchange(waited, 0));
    is_decoding = true;
  }
  return stalls;
}

}  // namespace opscope
