#include "export/trace.h"

#include <fmt/core.h>

#include <span>
#include <utility>

#include "base/error.h"
#include "export/record_writer.h"
#include "export/trace_layout.h"
#include "io/json.h"
#include "views/common/visit.h"

namespace opscope {
namespace exported {
namespace {

// The numbers that the profiles of one trace share out. Viewers mix up a thread and a process of the same number.
struct NextIds {
  int64_t place = 0;
  int64_t flow = 0;
};

class ProfileWriter {
 public:
  ProfileWriter(EventStream& events, NextIds& ids, const Scope& scope, Nanos origin)
      : events_(events), ids_(ids), scope_(scope), origin_(origin), placed_(place_spans(scope)) {}

  void write() {
    RecordWriter records(events_, scope_, origin_, ids_.place + 1);
    records.list(kProfileList, std::span(&profile_, 1));
    name_lanes();
    layout_lists(records, std::as_const(placed_.layout));
    const Metrics metrics = selected_metrics(scope_);
    const std::vector<MemorySpace> memory = selected_memory(scope_);
    // Steps that were found, not marked, are found again in the whole of a trace.
    const bool are_marked =
        scope_.step_source() == StepSource::kFramework || scope_.step_source() == StepSource::kMarker;
    std::vector<Step> steps;
    for (const TimedStep& step : scope_.steps()) {
      if (are_marked || scope_.windows()) steps.push_back({step.number, step.host});
    }
    profile_lists(records, profile_, std::as_const(steps), memory, metrics);
    records.list(kWarningList, profile_.warnings.all());
    write_spans();
    for (const SpanId id : spans_.all()) {
      write_arrow(is_device_work(spans_.kind[id]) ? "launch" : "backward", spans_.cause[id], id);
    }
    for (const Flow flow : profile_.timeline.flows) write_arrow("flow", flow.from, flow.to);
    write_counters();
    for (const MemorySpace& space : profile_.memory) write_memory(space);
  }

 private:
  void describe(std::string_view what, int64_t process, int64_t number, std::string_view name) {
    JsonWriter& out = events_.begin("M", fmt::format("{}_name", what), process).key("tid").integer(number);
    out.key("args").begin_object().key("name").text(events_.redactor().text(name)).end_object().end_object();
    events_.begin("M", fmt::format("{}_sort_index", what), process).key("tid").integer(number);
    out.key("args").begin_object().key("sort_index").integer(number).end_object().end_object();
  }

  int64_t process_for(std::string_view key, std::string_view label) {
    int64_t& process = processes_[{key, std::string(label)}];
    if (process != 0) return process;
    process = ++ids_.place;
    const std::string capture = profile_.capture > 0 ? fmt::format(", capture {}", profile_.capture) : "";
    describe("process", process, process, fmt::format("Rank {}{}: {}", profile_.rank, capture, label));
    return process;
  }

  void name_lanes() {
    int64_t previous_track = -1;
    size_t number = 0;
    for (Lane& lane : placed_.layout.lanes) {
      const Track& track = profile_.timeline.tracks[lane.track];
      number = std::exchange(previous_track, lane.track) == lane.track ? number + 1 : 0;
      lane_processes_.push_back(process_for(profile_.strings[track.process], process_label(profile_, track)));
      lane.thread = ++ids_.place;
      describe("thread", lane_processes_.back(), lane.thread, lane_label(profile_, track, number));
    }
  }

  bool is_written(SpanId id) const { return id != kNoSpan && placed_.lanes[id] != Placement::kLeftOut; }

  JsonWriter& begin_at(SpanId id, std::string_view phase, std::string_view name, std::string_view category) {
    const uint32_t lane = placed_.lanes[id];
    JsonWriter& out = events_.begin(phase, name, lane_processes_[lane]);
    out.key("tid").integer(placed_.layout.lanes[lane].thread).key("cat").text(events_.redactor().text(category));
    events_.microseconds("ts", spans_.start[id] - origin_);
    return out;
  }

  // The members of a type's arguments, without the braces.
  std::string argument_members(const SpanType& type) const {
    const Json arguments =
        Json::parse(events_.redactor().text(profile_.strings[type.details.arguments])).value_or(Json());
    if (arguments.type != Json::Type::kObject) return "";
    const std::string text = arguments.dump();
    return text.substr(1, text.size() - 2);
  }

  void write_spans() {
    std::vector<std::string> members;
    for (const SpanType& type : placed_.layout.types) members.push_back(argument_members(type));
    for (const SpanId id : spans_.all()) {
      if (!is_written(id)) continue;
      const std::string_view category = profile_.strings[profile_.timeline.details_of(id).category];
      const bool instant = spans_.kind[id] == SpanKind::kInstant && spans_.duration[id] == 0;
      JsonWriter& out = begin_at(id, instant ? "i" : "X", profile_.name_of(id),
                                 category.empty() ? kind_name(spans_.kind[id]) : category);
      instant ? void(out.key("s").text("t")) : events_.microseconds("dur", spans_.duration[id]);
      out.key("args").begin_object();
      if (!members[placed_.types[id]].empty()) out.raw(members[placed_.types[id]]);
      out.key(kIdKey).integer(id).key(kTypeKey).integer(placed_.types[id]);
      if (is_written(spans_.cause[id])) out.key(kCauseKey).integer(spans_.cause[id]);
      out.end_object().end_object();
    }
  }

  // Viewers refuse an arrow that runs back in time, as clocks that disagree can make one do.
  void write_arrow(std::string_view name, SpanId from, SpanId to) {
    if (!is_written(from) || !is_written(to) || spans_.start[to] < spans_.start[from]) return;
    const int64_t id = ++ids_.flow;
    begin_at(from, "s", name, name).key("id").integer(id).end_object();
    begin_at(to, "f", name, name).key("id").integer(id).key("bp").text("e").end_object();
  }

  void write_counters() {
    const std::vector<Counter>& counters = profile_.timeline.counters;
    for (size_t index = 0; index < counters.size(); ++index) {
      const Counter& counter = counters[index];
      const int64_t process = process_for(profile_.strings[counter.process], "counters");
      for (size_t sample = 0; sample < counter.time.size(); ++sample) {
        if (!scope_.contains_time(counter.time[sample]) || !std::isfinite(counter.value[sample])) continue;
        JsonWriter& out = events_.begin("C", profile_.strings[counter.name], process);
        events_.microseconds("ts", counter.time[sample] - origin_);
        out.key("tid").integer(static_cast<int64_t>(index));
        out.key("args").begin_object().key("value").number(counter.value[sample]).end_object().end_object();
      }
    }
  }

  void write_memory(const MemorySpace& space) {
    std::string name(profile_.strings[space.name]);
    if (space.device) name += fmt::format(" {}", *space.device);
    for (const MemoryLevel& level : space.levels) {
      if (!scope_.contains_time(level.time)) continue;
      JsonWriter& out = events_.begin("C", name, process_for("", "memory"));
      events_.microseconds("ts", level.time - origin_);
      out.key("args").begin_object();
      if (level.allocated != kUnknown) out.key("allocated").integer(level.allocated);
      if (level.reserved != kUnknown) out.key("reserved").integer(level.reserved);
      out.end_object().end_object();
    }
  }

  EventStream& events_;
  NextIds& ids_;
  const Scope& scope_;
  const Profile& profile_ = scope_.profile();
  const Spans& spans_ = scope_.spans();
  Nanos origin_;
  Placement placed_;
  std::map<std::pair<std::string_view, std::string>, int64_t> processes_;
  std::vector<int64_t> lane_processes_;
};

// When a profile's first selected event happens.
struct ProfileStart {
  std::pair<int64_t, int64_t> profile;
  Nanos time = 0;
  Nanos clock = 0;
};

ProfileStart start_of_profile(const Scope& scope) {
  std::optional<Nanos> first;
  const auto note = [&](Nanos time) { first = std::min(first.value_or(time), time); };
  for (const SpanId id : scope.spans().all()) {
    if (scope.contains(id)) note(scope.spans().start[id]);
  }
  if (!scope.steps().empty()) note(scope.steps().front().host.start);
  for (const Counter& counter : scope.timeline().counters) {
    if (!counter.time.empty() && !scope.windows()) note(counter.time.front());
  }
  for (const MemorySpace& space : scope.profile().memory) {
    if (!space.levels.empty() && !scope.windows()) note(space.levels.front().time);
  }
  if (scope.windows() && !scope.windows()->empty()) note(scope.windows()->intervals().front().start);
  const Nanos time = first.value_or(0);
  return {{scope.profile().rank, scope.profile().capture}, time, time + scope.timeline().clock_origin.value_or(0)};
}

// The time of each profile that becomes 0. Profiles keep their distance by the clock, unless that is over an hour.
std::map<std::pair<int64_t, int64_t>, Nanos> origins_of(const std::vector<ProfileStart>& starts) {
  const auto is_near = [&](const ProfileStart& one) {
    constexpr double kHour = 3600e9;
    return std::abs(static_cast<double>(one.clock) - static_cast<double>(starts.front().clock)) <= kHour;
  };
  Nanos earliest = INT64_MAX;
  for (const ProfileStart& one : starts) {
    if (is_near(one)) earliest = std::min(earliest, one.clock);
  }
  std::map<std::pair<int64_t, int64_t>, Nanos> origins;
  for (const ProfileStart& one : starts) origins[one.profile] = one.time - (is_near(one) ? one.clock - earliest : 0);
  return origins;
}

}  // namespace
}  // namespace exported

std::vector<Warning> export_trace(const Run& run, const Selection& selection, const std::string& path,
                                  Redactor redactor) {
  exported::EventStream events(path, redactor);
  Visits visits;
  visits.need(Facet::kTimeline);
  std::vector<exported::ProfileStart> starts;
  reduce_profiles({.selection = selection, .visits = &visits}, run, exported::start_of_profile,
                  [&](const exported::ProfileStart& one) { starts.push_back(one); });
  std::vector<Warning> warnings = visits.warnings();
  if (!warnings.empty() && warnings.back().code == "view.missing_data") {
    throw FileError(run.path, "it has no timeline to make a trace of; export it as SQLite");
  }
  const auto origins = exported::origins_of(starts);
  exported::NextIds ids;
  for (const RunEntry& entry : run.entries) {
    const auto origin = origins.find({entry.rank, entry.capture});
    if (origin == origins.end()) continue;
    const std::shared_ptr<const Profile> profile = entry.load();
    exported::ProfileWriter(events, ids, Scope(*profile, selection), origin->second).write();
  }
  events.commit();
  return warnings;
}

}  // namespace opscope
