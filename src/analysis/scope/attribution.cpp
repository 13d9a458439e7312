#include "analysis/scope/attribution.h"

#include <algorithm>
#include <map>

namespace opscope {
namespace {

// A path holds every name above it, so without a limit the paths would grow with the square of the depth.
constexpr size_t kDeepestModule = 64;
constexpr std::string_view kDeeperModules = "/(deeper modules)";

std::string within_depth_limit(std::string path) {
  size_t end = path.find('/');
  for (size_t depth = 1; depth < kDeepestModule && end != path.npos; ++depth) end = path.find('/', end + 1);
  if (end != path.npos) path.replace(end, path.npos, kDeeperModules);
  return path;
}

class ModuleFinder {
 public:
  ModuleFinder(const Profile& profile, ModuleMap& modules)
      : profile_(profile), timeline_(profile.timeline), spans_(timeline_.spans), modules_(modules) {}

  // By what the source says of the operator, else by the module frames around it.
  uint32_t own_module(SpanId id, std::optional<TrackId> frames) {
    const StringId named = timeline_.details_of(id).module;
    if (named != StringId::kEmpty) return path_of(0, named);
    if (!frames) return 0;
    SpanId frame = module_around(timeline_.span_at(*frames, spans_.start[id]));
    while (frame != kNoSpan && spans_.end(frame) < spans_.end(id)) frame = module_around(spans_.parent[frame]);
    return frame == kNoSpan ? 0 : modules_.of_span[frame];
  }

  // A parent comes before its children.
  void map_frames() {
    if (std::ranges::count(spans_.kind, SpanKind::kModule) == 0) return;
    module_around_.resize(spans_.size());
    for (const SpanId id : spans_.all()) {
      const SpanId outer = module_around(spans_.parent[id]);
      module_around_[id] = spans_.kind[id] == SpanKind::kModule ? id : outer;
      if (spans_.kind[id] != SpanKind::kModule) continue;
      const uint32_t around = outer == kNoSpan ? 0 : modules_.of_span[outer];
      const StringId own_path = timeline_.details_of(id).module;
      const size_t known = modules_.paths.size();
      modules_.of_span[id] = own_path != StringId::kEmpty ? path_of(0, own_path) : path_of(around, spans_.name[id]);
      if (own_path != StringId::kEmpty && around != 0 && modules_.of_span[id] == known)
        modules_.callers[modules_.paths.back()] = modules_.paths[around];
    }
  }

 private:
  SpanId module_around(SpanId id) const { return id < module_around_.size() ? module_around_[id] : kNoSpan; }

  uint32_t path_of(uint32_t outer, StringId name) {
    if (modules_.paths[outer].ends_with(kDeeperModules)) return outer;
    const auto found = known_.try_emplace({outer, name}, modules_.paths.size());
    if (found.second) {
      const std::string own(profile_.strings[name]);
      modules_.paths.push_back(within_depth_limit(outer == 0 ? own : modules_.paths[outer] + "/" + own));
    }
    return found.first->second;
  }

  const Profile& profile_;
  const Timeline& timeline_;
  const Spans& spans_;
  ModuleMap& modules_;
  std::vector<SpanId> module_around_;  // By span: itself or its nearest ancestor that is a module.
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
  finder.map_frames();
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
  for (const SpanRange stream : timeline.spans_on(TrackKind::kStream)) {
    for (const SpanId id : stream) {
      modules.of_span[id] = finder.own_module(id, std::nullopt);
      if (modules.of_span[id] == 0 && spans.cause[id] != kNoSpan)
        modules.of_span[id] = modules.of_span[spans.cause[id]];
    }
  }
  return modules;
}

}  // namespace opscope
