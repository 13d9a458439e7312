#include "views/time/event_types.h"

#include "views/time/stage_times.h"

namespace opscope {
namespace {

std::string_view type_label(EventType type) {
  static constexpr std::array<std::string_view, 10> kLabels = {
      "Operators",        "Operator phases", "Runtime calls",         "User ranges", "Host communication",
      "Python functions", "Compute kernels", "Communication kernels", "Copies",      "Fills"};
  return kLabels[static_cast<size_t>(type)];
}

std::string_view side_of(EventType type) { return type >= EventType::kKernel ? "device" : "host"; }

std::optional<EventType> host_type(SpanKind kind, SpanRole role) {
  if (is_phase(role)) return EventType::kPhase;
  if (role == SpanRole::kUserRange) return EventType::kUserRange;
  if (kind == SpanKind::kOperator) return EventType::kOperator;
  if (role == SpanRole::kCommunication) return EventType::kHostCommunication;
  if (kind == SpanKind::kRuntime) return EventType::kRuntime;
  return kind == SpanKind::kFrame ? std::optional(EventType::kPython) : std::nullopt;
}

EventType device_type(const Timeline& timeline, SpanId id) {
  if (timeline.spans.kind[id] == SpanKind::kCompute) return EventType::kKernel;
  if (timeline.spans.kind[id] == SpanKind::kCommunication) return EventType::kCommunicationKernel;
  return timeline.class_of(id).op == kMemsetOp ? EventType::kFill : EventType::kCopy;
}

// A host event is cut at the stages' borders, since a range may hold several stages.
void count_host_events(const Scope& scope, const StageIndex& index, EventTypeTotals& totals) {
  StageIndex::Cursor places(index);
  const Spans& spans = scope.spans();
  std::map<EventType, std::vector<Interval>> running;
  for (const Track& track : scope.timeline().tracks) {
    if (track.device || track.kind == TrackKind::kProfiler) continue;
    for (const SpanId id : track.spans) {
      const std::optional<EventType> type = host_type(spans.kind[id], spans.role[id]);
      if (!type) continue;
      std::vector<Interval>& intervals = running[*type];
      const bool is_covered =
          !intervals.empty() && intervals.back().start <= spans.start[id] && spans.end(id) <= intervals.back().end;
      if (!is_covered) intervals.push_back(spans.interval(id));
      if (const std::optional<StagePlace> place = places.at(spans.start[id])) {
        totals.types[*type][static_cast<size_t>(place->stage)].calls += 1;
      }
    }
  }
  ByStage<IntervalSet> stages;
  for (size_t stage = 0; stage < kStageCount; ++stage) stages[stage] = index.time_of(static_cast<Stage>(stage));
  for (auto& [type, intervals] : running) {
    const IntervalSet time(std::move(intervals));
    for (size_t stage = 0; stage < kStageCount; ++stage) {
      const Nanos inside = time.intersected(stages[stage]).length();
      if (inside > 0) totals.types[type][stage].time = inside;
    }
  }
}

void count_device_events(const Scope& scope, const StageIndex& index, EventTypeTotals& totals) {
  StageIndex::Cursor places(index);
  std::map<std::tuple<EventType, Stage, int64_t>, std::vector<Interval>> running;
  for (const SpanId id : scope.device_work()) {
    const std::optional<StagePlace> place = places.of_work(scope, id);
    if (!place) continue;
    const EventType type = device_type(scope.timeline(), id);
    running[{type, place->stage, scope.timeline().track_of(id).device.value_or(0)}].push_back(
        scope.spans().interval(id));
  }
  for (auto& [key, intervals] : running) {
    EventTypeTotals::Sum& sum = totals.types[std::get<EventType>(key)][static_cast<size_t>(std::get<Stage>(key))];
    sum.calls += std::ssize(intervals);
    sum.time += IntervalSet(std::move(intervals)).length();
  }
}

EventTypeTotals::Sum over_stages(const ByStage<EventTypeTotals::Sum>& stages) {
  EventTypeTotals::Sum all;
  for (const EventTypeTotals::Sum& sum : stages) all = {all.calls + sum.calls, all.time + sum.time};
  return all;
}

}  // namespace

void EventTypeTotals::merge(const EventTypeTotals& other) {
  for (const auto& [type, stages] : other.types) {
    for (size_t stage = 0; stage < kStageCount; ++stage) {
      types[type][stage].calls += stages[stage].calls;
      types[type][stage].time += stages[stage].time;
    }
  }
}

EventTypeTotals event_type_totals(const Scope& scope, const StageIndex& index) {
  EventTypeTotals totals;
  count_host_events(scope, index, totals);
  count_device_events(scope, index, totals);
  return totals;
}

Table event_types_table(const EventTypeTotals& totals) {
  Table table{.name = "event_types",
              .title = "Event types by stage",
              .columns = {{"name", Unit::kText, "Type"},
                          {"side", Unit::kText, "Side", kDetail},
                          {"calls", Unit::kCount, "Calls", kOptional},
                          {"time_ns", Unit::kNanos, "Time"}},
              .note = "Types lie inside or beside one another, so rows do not add up.",
              .text_rows = totals.types.empty() ? 0U : 20U};
  append_stage_columns(table, 0);
  for (const auto& [type, stages] : totals.types) {
    Row row = {type_label(type), side_of(type), over_stages(stages).calls, over_stages(stages).time};
    for (const EventTypeTotals::Sum& sum : stages) row.emplace_back(sum.time);
    table.add_row(std::move(row));
  }
  return table;
}

Table stage_events_table(const EventTypeTotals& totals) {
  Table table{.name = "stage_events",
              .title = "Stages by event type",
              .columns = {{"stage", Unit::kText, "Stage"},
                          {"name", Unit::kText, "Type"},
                          {"side", Unit::kText, "Side"},
                          {"calls", Unit::kCount, "Calls"},
                          {"time_ns", Unit::kNanos, "Time"},
                          {"share", Unit::kPercent, "Share of the type"}},
              .text_rows = 0};
  for (size_t stage = 0; stage < kStageCount; ++stage) {
    for (const auto& [type, stages] : totals.types) {
      const EventTypeTotals::Sum& sum = stages[stage];
      if (sum.calls == 0 && sum.time == 0) continue;
      table.add_row({stage_label(static_cast<Stage>(stage)), type_label(type), side_of(type), sum.calls, sum.time,
                     percent_of(sum.time, over_stages(stages).time)});
    }
  }
  return table;
}

}  // namespace opscope
