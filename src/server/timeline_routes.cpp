#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <set>

#include "render/json.h"
#include "server/placed_profile.h"
#include "server/routes.h"
#include "server/tables.h"
#include "server/timeline/labels.h"
#include "server/timeline/launched_work.h"
#include "server/timeline/level_of_detail.h"
#include "server/timeline/range_totals.h"

namespace opscope {
namespace {

constexpr int64_t kMostBuckets = 8192;

Interval window_asked_for(const Call& call) {
  const std::optional<Nanos> start = call.time("start"), end = call.time("end");
  if (!start || !end || *end < *start) throw Error("start and end must be given, in that order");
  return {*start, *end};
}

void write_track(JsonWriter& out, const PlacedProfile& placed, TrackId id, const ProcessLabels& labels,
                 const Scope& scope) {
  const Profile& profile = placed.index->profile();
  const Track& track = profile.timeline.tracks[id];
  out.begin_object().key("id").text(placed.id(Part::kTrack, id)).key("kind").text(kind_name(track.kind));
  out.key("process").text(labels.at(track.process)).key("name").text(track_label(profile, track));
  write_json(out.key("device"), track.device);
  out.key("rows").integer(track.rows).key("spans").integer(track.spans.size());
  if (scope.windows() && track.kind == TrackKind::kStream) {
    out.key("selected").begin_array();
    for (const Interval time : time_of_selected_work(scope, id)) {
      out.begin_object().key("start").integer(placed.placement.on_axis(time.start));
      out.key("end").integer(placed.placement.on_axis(time.end)).end_object();
    }
    out.end_array();
  }
  out.end_object();
}

void write_counter(JsonWriter& out, const PlacedProfile& placed, size_t id, const ProcessLabels& labels) {
  const Profile& profile = placed.index->profile();
  const Counter& counter = profile.timeline.counters[id];
  if (counter.time.empty()) return;
  const CounterBucket all = merged_samples(*placed.index, id, 0, counter.time.size());
  out.begin_object().key("id").text(placed.id(Part::kCounter, id)).key("name").text(profile.strings[counter.name]);
  out.key("process").text(labels.at(counter.process));
  out.key("min").number(all.min).key("max").number(all.max).end_object();
}

void write_profile_tracks(JsonWriter& out, const PlacedProfile& placed, const Selection& selection) {
  const Profile& profile = placed.index->profile();
  const auto write_ends = [&](Interval interval) {
    out.key("start").integer(placed.placement.on_axis(interval.start));
    out.key("end").integer(placed.placement.on_axis(interval.end));
  };
  out.begin_object().key("index").integer(placed.number).key("rank").integer(profile.rank);
  out.key("capture").integer(profile.capture).key("aligned").text(placed.placement.by_clock ? "clock" : "start");
  write_ends(profile.timeline.extent);
  out.key("steps").begin_array();
  const Scope scope(profile, selection);
  for (const TimedStep& step : scope.all_steps()) {
    write_json(out.begin_object().key("number"), step.number);
    write_ends(step.host);
    out.key("begins").integer(placed.placement.on_axis(step.period.start));
    out.key("done").integer(placed.placement.on_axis(step.period.end));
    out.end_object();
  }
  const ProcessLabels labels = process_labels(profile);
  out.end_array().key("tracks").begin_array();
  for (TrackId id = 0; id < profile.timeline.tracks.size(); ++id) write_track(out, placed, id, labels, scope);
  out.end_array().key("counters").begin_array();
  for (size_t id = 0; id < profile.timeline.counters.size(); ++id) write_counter(out, placed, id, labels);
  out.end_array().end_object();
}

// Writes tracks and counters a column at a time, and each name only once.
class WindowWriter {
 public:
  WindowWriter(JsonWriter& out, Interval window, Nanos resolution)
      : out_(out), window_(window), resolution_(resolution) {}

  void write_blocks(const PlacedPart& track, bool collapsed) {
    const PlacedProfile& placed = track.profile;
    const Spans& spans = placed.index->timeline().spans;
    const std::vector<Block> blocks = blocks_in(*placed.index, track.which, buckets(placed), collapsed ? 1 : SIZE_MAX);
    // Far-apart spans are not in the cache. Fetched in a tight loop, they wait for memory together.
    std::vector<std::pair<StringId, SpanKind>> labels(blocks.size());
    std::ranges::transform(blocks, labels.begin(), [&](const Block& block) {
      return std::pair(spans.name[block.longest], spans.kind[block.longest]);
    });
    out_.begin_object().key("id").text(placed.id(Part::kTrack, track.which));
    column("span", blocks, [&](const Block& block) { out_.text(placed.id(Part::kSpan, block.longest)); });
    column("start", blocks, [&](const Block& block) { out_.integer(placed.placement.on_axis(block.interval.start)); });
    column("duration", blocks, [&](const Block& block) { out_.integer(block.interval.length()); });
    column("depth", blocks, [&](const Block& block) { out_.integer(block.depth); });
    column("count", blocks, [&](const Block& block) { out_.integer(block.count); });
    column("name", labels, [&](const auto& label) { out_.integer(name_index(placed, label.first, label.second)); });
    column("kind", labels, [&](const auto& label) { out_.integer(static_cast<int>(label.second)); });
    out_.end_object();
  }

  void write_samples(const PlacedPart& counter) {
    const PlacedProfile& placed = counter.profile;
    const std::vector<CounterBucket> merged = counter_in(*placed.index, counter.which, buckets(placed));
    out_.begin_object().key("id").text(placed.id(Part::kCounter, counter.which));
    column("time", merged, [&](const CounterBucket& bucket) { out_.integer(placed.placement.on_axis(bucket.time)); });
    column("min", merged, [&](const CounterBucket& bucket) { out_.number(bucket.min); });
    column("max", merged, [&](const CounterBucket& bucket) { out_.number(bucket.max); });
    column("last", merged, [&](const CounterBucket& bucket) { out_.number(bucket.last); });
    out_.end_object();
  }

  void write_names_and_kinds() {
    column("names", names_, [&](const std::string& name) { out_.text(name); });
    out_.key("kinds").begin_array();
    for (int kind = 0; kind <= static_cast<int>(SpanKind::kOther); ++kind) out_.text(kind_name(SpanKind(kind)));
    out_.end_array();
  }

 private:
  Buckets buckets(const PlacedProfile& placed) const {
    return {placed.placement.in_profile(window_), resolution_, placed.placement.zero};
  }

  template <typename Entry, typename Write>
  void column(std::string_view name, const std::vector<Entry>& entries, Write write) {
    out_.key(name).begin_array();
    for (const Entry& entry : entries) write(entry);
    out_.end_array();
  }

  size_t name_index(const PlacedProfile& placed, StringId name, SpanKind kind) {
    const auto found = known_.try_emplace({placed.number, name}, names_.size());
    if (found.second) names_.push_back(short_span_name(placed.index->profile().strings[name], kind));
    return found.first->second;
  }

  JsonWriter& out_;
  Interval window_;
  Nanos resolution_;
  std::vector<std::string> names_;
  absl::flat_hash_map<std::pair<size_t, StringId>, size_t> known_;
};

}  // namespace

HttpResponse get_timeline(const Call& call) {
  const Selection selection = call.selection();
  return json_reply([&](JsonWriter& out) {
    out.key("profiles").begin_array();
    for (const size_t number : listed_profiles(call))
      write_profile_tracks(out, placed_profile(call, number), selection);
    out.end_array();
  });
}

HttpResponse get_timeline_launches(const Call& call) {
  const Interval window = window_asked_for(call);
  std::optional<Interval> all;
  for (const std::string& id : call.list("tracks")) {
    const PlacedPart track = find_part(call, id, Part::kTrack);
    const Placement& placement = track.profile.placement;
    const Scope scope(track.profile.index->profile(), {.step_marker = call.text("step-marker")});
    if (const std::optional<Interval> own = time_of_launches(scope, track.which, placement.in_profile(window))) {
      const Interval on_axis{placement.on_axis(own->start), placement.on_axis(own->end)};
      all = hull(all.value_or(on_axis), on_axis);
    }
  }
  return json_reply([&](JsonWriter& out) {
    out.key("start").integer(all.value_or(window).start).key("end").integer(all.value_or(window).end);
  });
}

HttpResponse get_timeline_window(const Call& call) {
  const Interval window = window_asked_for(call);
  const Nanos resolution = call.time("resolution").value_or(0);
  if (resolution < 1 || window.length() / resolution > kMostBuckets) {
    throw Error("resolution must be at least 1, and cut the window into at most 8,192 buckets");
  }
  const std::vector<std::string> collapsed = call.list("collapsed");
  return json_reply([&](JsonWriter& out) {
    WindowWriter writer(out, window, resolution);
    out.key("tracks").begin_array();
    for (const std::string& id : call.list("tracks")) {
      writer.write_blocks(find_part(call, id, Part::kTrack), std::ranges::count(collapsed, id) > 0);
    }
    out.end_array().key("counters").begin_array();
    for (const std::string& id : call.list("counters")) writer.write_samples(find_part(call, id, Part::kCounter));
    out.end_array();
    writer.write_names_and_kinds();
  });
}

HttpResponse get_timeline_totals(const Call& call) {
  return table_reply(call, [&] {
    const Interval window = window_asked_for(call);
    RangeTotals totals;
    const auto add = [&](const PlacedProfile& placed, TrackId track) {
      totals.add(*placed.index, track, placed.placement.in_profile(window));
    };
    const std::vector<std::string> ids = call.list("tracks");
    for (const std::string& id : std::set(ids.begin(), ids.end())) {
      const PlacedPart track = find_part(call, id, Part::kTrack);
      add(track.profile, track.which);
    }
    for (const size_t number : ids.empty() ? listed_profiles(call) : std::vector<size_t>()) {
      const PlacedProfile placed = placed_profile(call, number);
      const std::vector<Track>& tracks = placed.index->timeline().tracks;
      for (TrackId track = 0; track < tracks.size(); ++track) {
        if (tracks[track].kind != TrackKind::kProfiler) add(placed, track);
      }
    }
    return std::make_shared<Table>(totals.table());
  });
}

}  // namespace opscope
