#include "analysis/common/attribution.h"

#include <map>

namespace opscope {
namespace {

class ModuleFinder {
 public:
  ModuleFinder(const Profile& profile, ModuleMap& modules)
      : profile_(profile), timeline_(profile.timeline), modules_(modules) {}

  // By what the source says of the operator, else by the module frames around it.
  uint32_t own_module(SpanId id, std::optional<TrackId> frames) {
    const StringId named = timeline_.details_of(id).module;
    if (named != StringId::kEmpty) return path_of(0, named);
    if (!frames) return 0;
    SpanId frame = timeline_.enclosing(timeline_.span_at(*frames, timeline_.spans.start[id]), SpanKind::kModule);
    while (frame != kNoSpan && timeline_.spans.end(frame) < timeline_.spans.end(id)) frame = outer_module(frame);
    return frame == kNoSpan ? 0 : modules_.of_span[frame];
  }

  void map_frames(SpanRange frames) {
    for (const SpanId id : frames) {
      if (timeline_.spans.kind[id] != SpanKind::kModule) continue;
      const SpanId outer = outer_module(id);
      modules_.of_span[id] = path_of(outer == kNoSpan ? 0 : modules_.of_span[outer], timeline_.spans.name[id]);
    }
  }

 private:
  SpanId outer_module(SpanId id) const { return timeline_.enclosing(timeline_.spans.parent[id], SpanKind::kModule); }

  uint32_t path_of(uint32_t outer, StringId name) {
    const auto found = known_.try_emplace({outer, name}, modules_.paths.size());
    if (found.second) {
      const std::string own(profile_.strings[name]);
      modules_.paths.push_back(outer == 0 ? own : modules_.paths[outer] + "/" + own);
    }
    return found.first->second;
  }

  const Profile& profile_;
  const Timeline& timeline_;
  ModuleMap& modules_;
  std::map<std::pair<uint32_t, StringId>, uint32_t> known_;
};

}  // namespace

SpanId owner_of(const Timeline& timeline, SpanId work) {
  const SpanId launch = timeline.spans.cause[work];
  const SpanId op = timeline.enclosing(launch, SpanKind::kOperator);
  return op != kNoSpan ? op : launch;
}

ModuleMap map_modules(const Profile& profile) {
  const Timeline& timeline = profile.timeline;
  const Spans& spans = timeline.spans;
  ModuleMap modules{.of_span = std::vector<uint32_t>(spans.size())};
  ModuleFinder finder(profile, modules);
  finder.map_frames(spans.all());
  for (TrackId track = 0; track < timeline.tracks.size(); ++track) {
    if (timeline.tracks[track].kind != TrackKind::kThread) continue;
    const std::optional<TrackId> frames = timeline.twin_of(track, TrackKind::kFrames);
    for (const SpanId id : timeline.tracks[track].spans) {
      uint32_t& module = modules.of_span[id];
      if (module == 0) module = finder.own_module(id, frames);
      if (module == 0 && spans.parent[id] != kNoSpan) module = modules.of_span[spans.parent[id]];
    }
  }
  // A second pass, because a forward operator may be on a later track than its backward.
  for (const SpanRange thread : timeline.spans_on(TrackKind::kThread)) {
    for (const SpanId id : thread) {
      const SpanId source = spans.cause[id] != kNoSpan ? spans.cause[id] : spans.parent[id];
      if (modules.of_span[id] == 0 && source != kNoSpan) modules.of_span[id] = modules.of_span[source];
    }
  }
  return modules;
}

}  // namespace opscope
