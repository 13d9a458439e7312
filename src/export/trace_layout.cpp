#include "export/trace_layout.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>

#include "sql/row_selection.h"

namespace opscope::exported {
namespace {

// Gives each span, in order of start, the first lane in which it nests cleanly or stands alone.
class LanePicker {
 public:
  explicit LanePicker(bool nests) : nests_(nests) {}

  size_t pick(Interval span) {
    for (size_t lane = 0;; ++lane) {
      if (lane == open_ends_.size()) open_ends_.emplace_back();
      std::vector<Nanos>& ends = open_ends_[lane];
      while (!ends.empty() && ends.back() <= span.start) ends.pop_back();
      if (!ends.empty() && (!nests_ || span.end > ends.back())) continue;
      ends.push_back(span.end);
      return lane;
    }
  }

 private:
  bool nests_;
  std::vector<std::vector<Nanos>> open_ends_;
};

std::vector<Allocation> selected_blocks(const Scope& scope, std::vector<Allocation> blocks) {
  std::erase_if(blocks, [&](const Allocation& block) { return !sql::is_alive_in_scope(scope, block); });
  const Spans& spans = scope.spans();
  const std::vector<Interval> windows = scope.windows() ? scope.windows()->intervals() : std::vector<Interval>();
  for (Allocation& block : blocks) {
    // As in a capture that ends there.
    if (!windows.empty() && block.freed_at >= windows.back().end) block.freed_at = kUnknown;
    if (block.allocated_by == kNoSpan || scope.contains(block.allocated_by)) continue;
    // Its owner is left out of the trace, so it goes by name: the outermost operator's, as the memory view shows it.
    SpanId owner = block.allocated_by;
    for (SpanId around = owner; around != kNoSpan; around = spans.parent[around]) {
      if (spans.kind[around] == SpanKind::kOperator) owner = around;
    }
    if (spans.kind[owner] != SpanKind::kStep) block.owner_name = spans.name[owner];
  }
  return blocks;
}

}  // namespace

Placement place_spans(const Scope& scope) {
  const Timeline& timeline = scope.timeline();
  const Spans& spans = timeline.spans;
  Placement placed{.layout = {.tracks = timeline.tracks},
                   .lanes = std::vector(spans.size(), Placement::kLeftOut),
                   .types = std::vector<uint32_t>(spans.size())};
  Layout& layout = placed.layout;
  absl::flat_hash_map<std::tuple<SpanKind, SpanRole, DetailsId>, uint32_t> types;
  for (TrackId track = 0; track < timeline.tracks.size(); ++track) {
    const TrackKind kind = timeline.tracks[track].kind;
    LanePicker picker(kind != TrackKind::kStream && kind != TrackKind::kAsync);
    const size_t first_lane = layout.lanes.size();
    for (const SpanId id : timeline.tracks[track].spans) {
      if (!scope.contains(id)) continue;
      placed.lanes[id] = first_lane + picker.pick(spans.interval(id));
      if (placed.lanes[id] == layout.lanes.size()) layout.lanes.push_back({.track = track});
      const auto found = types.try_emplace(std::tuple(spans.kind[id], spans.role[id], spans.details[id]), types.size());
      if (found.second) layout.types.push_back({spans.kind[id], spans.role[id], timeline.details_of(id)});
      placed.types[id] = found.first->second;
    }
  }
  for (const Counter& counter : timeline.counters) layout.counters.emplace_back(counter.process, counter.name);
  return placed;
}

Metrics selected_metrics(const Scope& scope) {
  const Metrics& all = scope.profile().metrics;
  Metrics selected;
  for (const MetricColumn& column : all.columns) selected.columns.push_back({column.name});
  for (size_t row = 0; row < all.span.size(); ++row) {
    if (!scope.contains(all.span[row])) continue;
    selected.span.push_back(all.span[row]);
    for (size_t column = 0; column < all.columns.size(); ++column) {
      selected.columns[column].value.push_back(all.columns[column].value[row]);
    }
  }
  return selected;
}

std::vector<MemorySpace> selected_memory(const Scope& scope) {
  std::vector<MemorySpace> selected;
  for (const MemorySpace& space : scope.profile().memory) {
    selected.push_back({space.name,
                        space.device,
                        selected_blocks(scope, space.allocations),
                        selected_blocks(scope, space.reservations),
                        {},
                        space.levels_are_relative,
                        space.counted_per,
                        space.capacity,
                        space.refusals,
                        space.is_snapshot,
                        space.lacks_times,
                        space.has_expandable_segments});
    std::erase_if(selected.back().refusals, [&](const Refusal& one) { return !scope.contains_time(one.time); });
    for (size_t index = 0; index < space.levels.size(); ++index) {
      const Nanos until = index + 1 < space.levels.size() ? space.levels[index + 1].time : kLatestTime;
      if (sql::overlaps_scope(scope, {space.levels[index].time, until}))
        selected.back().levels.push_back(space.levels[index]);
    }
  }
  return selected;
}

std::string process_label(const Profile& profile, const Track& track) {
  if (track.device) return fmt::format("device {}", *track.device);
  return std::string(profile.strings[track.process_name != StringId::kEmpty ? track.process_name : track.process]);
}

std::string lane_label(const Profile& profile, const Track& track, size_t lane_number) {
  std::string label(profile.strings[track.name]);
  if (label.empty()) label = fmt::format("{} {}", track.device ? "stream" : "thread", profile.strings[track.thread]);
  if (track.kind == TrackKind::kFrames) label += " frames";
  if (track.kind == TrackKind::kStreamMarkers) label += " markers";
  return lane_number == 0 ? label : fmt::format("{} (overlap {})", label, lane_number);
}

}  // namespace opscope::exported
