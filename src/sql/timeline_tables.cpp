#include <array>
#include <cmath>

#include "analysis/scope/attribution.h"
#include "sql/described_fields.h"
#include "sql/row_selection.h"

namespace opscope::sql {
namespace {

const Spans& spans(const At& at) { return at.timeline().spans; }
const Details& details(const At& at) { return at.timeline().details_of(at.row); }
const auto& distinct_details(const Profile& profile) { return profile.timeline.details; }
const KernelDetails& kernel(const At& at) { return details(at).kernel; }
const MetricColumn& metric(const At& at) { return at.profile.metrics.columns[at.group]; }
const Track& track(const At& at) { return at.timeline().tracks[at.row]; }
const Flow& flow(const At& at) { return at.timeline().flows[at.row]; }
const Counter& counter(const At& at) { return at.timeline().counters[at.group]; }
const StageMark& mark(const At& at) { return at.timeline().stage_marks[at.row]; }

int64_t step_of_span(const At& at) {
  const std::optional<size_t> step = at.latest_step =
      step_at(at.scope.all_steps(), at.scope.anchor(at.row), at.latest_step);
  return step ? at.scope.all_steps()[*step].number.value_or(kUnknown) : kUnknown;
}

int64_t owner_of_span(const At& at) {
  return is_device_work(spans(at).kind[at.row]) ? at.span_id(owner_of(at.timeline(), at.row)) : kUnknown;
}

std::string_view family_of_span(const At& at) {
  const SpanClass& found = at.profile.class_of(at.row);
  return is_device_work(spans(at).kind[at.row]) || !found.op.empty() ? family_name(found.family) : "";
}

std::string_view role_of_span(const At& at) {
  static constexpr std::array<std::string_view, 7> kNames = {"",        "user_range",    "communication", "infer_shape",
                                                             "compute", "node_creation", "other_phase"};
  return kNames.at(static_cast<size_t>(spans(at).role[at.row]));
}

ModelTable spans_table() {
  const std::vector<Field> own = {
      {"id", Unit::kId, [](const At& at) { return at.id(at.row); }},
      {"name", Unit::kSymbol, [](const At& at) { return at.profile.name_of(at.row); }},
      {"kind", Unit::kText, [](const At& at) { return kind_name(spans(at).kind[at.row]); },
       "operator, annotation, step, runtime, frame, module, sync, instant or other; for device work, compute, "
       "communication or memory"},
      {"start_ns", Unit::kNanos, [](const At& at) { return at.time(spans(at).start[at.row]); }},
      {"end_ns", Unit::kNanos, [](const At& at) { return at.time(spans(at).end(at.row)); }},
      {"time_ns", Unit::kNanos, [](const At& at) { return spans(at).duration[at.row]; }},
      {"self_time_ns", Unit::kNanos, [](const At& at) { return spans(at).self_time[at.row]; },
       "The time that no child covers"},
      {"step", Unit::kId, step_of_span, "Of device work, the step that launched it"},
      {"device", Unit::kId, [](const At& at) { return at.timeline().track_of(at.row).device.value_or(kUnknown); }},
      {"track_id", Unit::kId, [](const At& at) { return at.id(spans(at).track[at.row]); }},
      {"depth", Unit::kCount, [](const At& at) { return int64_t{spans(at).depth[at.row]}; }, "Its row on the timeline"},
      {"parent_id", Unit::kId, [](const At& at) { return at.span_id(spans(at).parent[at.row]); }, "The enclosing span"},
      {"cause_id", Unit::kId, [](const At& at) { return at.span_id(spans(at).cause[at.row]); },
       "The launch of device work, or the forward of a backward operator"},
      {"owner_id", Unit::kId, owner_of_span, "The operator that ops credits with this device work"}};
  Field module("module", Unit::kText, [](const At& at) { return at.places.module(at.row); });
  module.is_all_null = [](const Profile& profile) { return !profile.has(Facet::kModules); };
  const std::vector<Field> derived = {
      {"role", Unit::kText, role_of_span, "user_range, communication on the host, or an operator's phase"},
      module,
      {"family", Unit::kText, family_of_span, "The family of a kernel or an operator"},
      {"op", Unit::kText, [](const At& at) { return at.profile.class_of(at.row).op; }, "The vendor-neutral operator"},
      {"data_type", Unit::kText, [](const At& at) { return at.profile.class_of(at.row).data_type; },
       "What a kernel computes in"},
      {"source", Unit::kText, [](const At& at) { return at.places.source(at.row); },
       "The function of your own code that ran it"}};
  return {"spans",
          "Everything on the timeline: operators, annotations, runtime calls, Python frames and device work",
          [](const Profile& profile) { return std::vector{profile.timeline.spans.size()}; },
          [](const At& at) { return at.scope.contains(at.row); },
          joined({own, joined({described_fields<details, distinct_details>(), derived},
                              "category input_shapes input_types input_values output_shapes output_types operator_type "
                              "role module bytes arguments call_stack")}),
          true};
}

bool is_described_kernel(const At& at) {
  return kernel(at).grid != StringId::kEmpty || kernel(at).block != StringId::kEmpty || kernel(at).registers ||
         kernel(at).blocks_per_sm || kernel(at).occupancy || kernel(at).uses_tensor_cores;
}

ModelTable kernel_details_table() {
  return {"span_geometry", "How each kernel was launched, where that was recorded",
          [](const Profile& profile) { return std::vector{profile.timeline.spans.size()}; },
          [](const At& at) { return is_described_kernel(at) && at.scope.contains(at.row); },
          joined({{{"span_id", Unit::kId, [](const At& at) { return at.id(at.row); }}}, described_fields<kernel>()})};
}

ModelTable metrics_table() {
  return {"span_metrics",
          "The vendor's own figures for each call, a row for each figure",
          [](const Profile& profile) {
            return sizes_of(profile.metrics.columns, [](const MetricColumn& one) { return one.value.size(); });
          },
          [](const At& at) {
            return !std::isnan(metric(at).value[at.row]) && at.scope.contains(at.profile.metrics.span[at.row]);
          },
          {{"span_id", Unit::kId, [](const At& at) { return at.span_id(at.profile.metrics.span[at.row]); }},
           {"name", Unit::kText, [](const At& at) { return at.text(metric(at).name); }},
           {"value", Unit::kNumber, [](const At& at) { return Value(metric(at).value[at.row]); }}}};
}

ModelTable tracks_table() {
  const std::vector<Field> derived = {
      {"id", Unit::kId, [](const At& at) { return at.id(at.row); }},
      {"spans", Unit::kCount, [](const At& at) { return Value(track(at).spans.size()); }}};
  return {"tracks", "The threads and streams that spans lie on",
          [](const Profile& profile) { return std::vector{profile.timeline.tracks.size()}; }, nullptr,
          joined({described_fields<track>(), derived}, "id kind name process_name")};
}

ModelTable flows_table() {
  return {"flows", "Arrows between spans, other than those of spans.cause_id",
          [](const Profile& profile) { return std::vector{profile.timeline.flows.size()}; },
          [](const At& at) { return at.scope.contains(flow(at).from); }, described_fields<flow>()};
}

ModelTable stage_marks_table() {
  return {"stage_marks", "Host time that is known to belong to a stage; marks may overlap",
          [](const Profile& profile) { return std::vector{profile.timeline.stage_marks.size()}; },
          [](const At& at) { return overlaps_scope(at.scope, mark(at).window); },
          joined({described_fields<mark>()}, "stage")};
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

std::string_view SpanPlaces::module(SpanId id) const {
  std::call_once(has_modules_, [&] {
    if (profile_.has(Facet::kModules)) modules_ = map_modules(profile_);
  });
  return modules_.of_span.empty() ? std::string_view() : modules_.paths[modules_.of_span[id]];
}

std::string_view SpanPlaces::source(SpanId id) const {
  std::call_once(has_sources_, [&] { sources_.emplace(profile_); });
  return (*sources_)[sources_->place_of(id)].user;
}

std::vector<ModelTable> timeline_tables() {
  return {spans_table(), kernel_details_table(), metrics_table(),        tracks_table(),
          flows_table(), stage_marks_table(),    counter_samples_table()};
}

}  // namespace opscope::sql
