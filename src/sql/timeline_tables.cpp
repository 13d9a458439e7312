#include "analysis/common/attribution.h"
#include "analysis/common/stages.h"
#include "sql/model_tables.h"

namespace opscope::sql {
namespace {

const Spans& spans(const At& at) { return at.timeline().spans; }
const Details& details(const At& at) { return at.timeline().details_of(at.row); }
const Track& track(const At& at) { return at.timeline().tracks[at.row]; }
const Flow& flow(const At& at) { return at.timeline().flows[at.row]; }
const Counter& counter(const At& at) { return at.timeline().counters[at.group]; }
const StageMark& mark(const At& at) { return at.timeline().stage_marks[at.row]; }

Value step_of_span(const At& at) {
  const std::optional<size_t> step = step_at(at.scope.all_steps(), at.scope.anchor(at.row));
  return step ? Value(at.scope.all_steps()[*step].number) : Value();
}

Value owner_of_span(const At& at) {
  return is_device_work(spans(at).kind[at.row]) ? at.span_id(owner_of(at.timeline(), at.row)) : Value();
}

ModelTable spans_table() {
  return {"spans",
          "Everything on the timeline: operators, annotations, runtime calls, Python frames and device work",
          [](const Profile& profile) { return std::vector{profile.timeline.spans.size()}; },
          [](const At& at) { return at.scope.contains(at.row); },
          {{"id", Unit::kId, [](const At& at) { return at.id(at.row); }},
           {"name", Unit::kSymbol, [](const At& at) { return Value(at.profile.name_of(at.row)); }},
           {"kind", Unit::kText, [](const At& at) { return Value(kind_name(spans(at).kind[at.row])); }},
           {"start_ns", Unit::kNanos, [](const At& at) { return at.time(spans(at).start[at.row]); }},
           {"end_ns", Unit::kNanos, [](const At& at) { return at.time(spans(at).end(at.row)); }},
           {"time_ns", Unit::kNanos, [](const At& at) { return Value(spans(at).duration[at.row]); }},
           {"self_time_ns", Unit::kNanos, [](const At& at) { return Value(spans(at).self_time[at.row]); }},
           {"step", Unit::kId, step_of_span},
           {"device", Unit::kId, [](const At& at) { return Value(at.timeline().track_of(at.row).device); }},
           {"track_id", Unit::kId, [](const At& at) { return at.id(spans(at).track[at.row]); }},
           {"depth", Unit::kCount, [](const At& at) { return Value(spans(at).depth[at.row]); }},
           {"parent_id", Unit::kId, [](const At& at) { return at.span_id(spans(at).parent[at.row]); }},
           {"cause_id", Unit::kId, [](const At& at) { return at.span_id(spans(at).cause[at.row]); }},
           {"owner_id", Unit::kId, owner_of_span},
           {"category", Unit::kText, [](const At& at) { return at.text(details(at).category); }},
           {"input_shapes", Unit::kText, [](const At& at) { return at.text(details(at).input_shapes); }},
           {"input_types", Unit::kText, [](const At& at) { return at.text(details(at).input_types); }},
           {"module", Unit::kText, [](const At& at) { return at.text(details(at).module); }},
           {"bytes", Unit::kBytes, [](const At& at) { return Value(details(at).bytes); }},
           {"arguments", Unit::kText, [](const At& at) { return at.text(details(at).arguments); }}}};
}

ModelTable tracks_table() {
  return {"tracks",
          "The threads and streams that spans lie on",
          [](const Profile& profile) { return std::vector{profile.timeline.tracks.size()}; },
          nullptr,
          {{"id", Unit::kId, [](const At& at) { return at.id(at.row); }},
           {"kind", Unit::kText, [](const At& at) { return Value(kind_name(track(at).kind)); }},
           {"name", Unit::kText, [](const At& at) { return at.text(track(at).name); }},
           {"process_name", Unit::kText, [](const At& at) { return at.text(track(at).process_name); }},
           {"process", Unit::kText, [](const At& at) { return at.text(track(at).process); }},
           {"thread", Unit::kText, [](const At& at) { return at.text(track(at).thread); }},
           {"device", Unit::kId, [](const At& at) { return Value(track(at).device); }},
           {"spans", Unit::kCount, [](const At& at) { return Value(track(at).spans.size()); }}}};
}

ModelTable flows_table() {
  return {"flows",
          "Arrows between spans, other than those of spans.cause_id",
          [](const Profile& profile) { return std::vector{profile.timeline.flows.size()}; },
          [](const At& at) { return at.scope.contains(flow(at).from); },
          {{"from_id", Unit::kId, [](const At& at) { return at.span_id(flow(at).from); }},
           {"to_id", Unit::kId, [](const At& at) { return at.span_id(flow(at).to); }}}};
}

ModelTable stage_marks_table() {
  return {"stage_marks",
          "Host time that is known to belong to a stage; marks may overlap",
          [](const Profile& profile) { return std::vector{profile.timeline.stage_marks.size()}; },
          [](const At& at) { return at.scope.contains_time(mark(at).window.start); },
          {{"stage", Unit::kText, [](const At& at) { return Value(stage_name(mark(at).stage)); }},
           {"start_ns", Unit::kNanos, [](const At& at) { return at.time(mark(at).window.start); }},
           {"end_ns", Unit::kNanos, [](const At& at) { return at.time(mark(at).window.end); }}}};
}

ModelTable counter_samples_table() {
  return {"counter_samples",
          "Each sample of each counter",
          [](const Profile& profile) {
            return sizes_of(profile.timeline.counters, [](const Counter& one) { return one.time.size(); });
          },
          [](const At& at) { return at.scope.contains_time(counter(at).time[at.row]); },
          {{"name", Unit::kText, [](const At& at) { return at.text(counter(at).name); }},
           {"process", Unit::kText, [](const At& at) { return at.text(counter(at).process); }},
           {"at_ns", Unit::kNanos, [](const At& at) { return at.time(counter(at).time[at.row]); }},
           {"value", Unit::kNumber, [](const At& at) { return Value(counter(at).value[at.row]); }}}};
}

}  // namespace

std::vector<ModelTable> timeline_tables() {
  return {spans_table(), tracks_table(), flows_table(), stage_marks_table(), counter_samples_table()};
}

}  // namespace opscope::sql
