#include "load/graph_capture.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "catalog/cost_rules.h"
#include "io/json.h"
#include "model/runtime_calls.h"
#include "model/server_marks.h"

namespace opscope {
namespace {

// By start, without those nested in another.
std::vector<SpanId> launches_in(const Profile& profile) {
  const Spans& spans = profile.timeline.spans;
  std::vector<SpanId> launches;
  for (const SpanRange thread : profile.timeline.spans_on(TrackKind::kThread)) {
    Nanos covered = kUnknown;
    for (const SpanId id : thread) {
      const SpanClass& call = profile.class_of(id);
      if (spans.kind[id] != SpanKind::kRuntime || spans.start[id] < covered ||
          (call.work != HostWork::kLaunch && call.work != HostWork::kCopy))
        continue;
      covered = spans.end(id);
      launches.push_back(id);
    }
  }
  std::ranges::stable_sort(launches, {}, [&](SpanId id) { return spans.start[id]; });
  return launches;
}

// The annotations of captures, with their sizes. By start.
std::vector<ServerMark> capture_marks(const Profile& profile) {
  std::vector<ServerMark> marks;
  for (const SpanRange thread : profile.timeline.spans_on(TrackKind::kThread)) {
    for (const SpanId id : thread) {
      const Interval window = profile.timeline.spans.interval(id);
      if (profile.class_of(id).work == HostWork::kGraphCapture &&
          (marks.empty() || window.start >= marks.back().window.end))
        marks.push_back({window, ServerBatch{.tokens = captured_size(profile.name_of(id))}});
    }
  }
  return marks;
}

// Those that went into a graph: between the runtime's calls that say so, or else under an annotation, with no work.
std::vector<SpanId> captured_launches(const Profile& profile, std::vector<SpanId> launches) {
  IntervalSet capturing = capture_time(profile);
  if (capturing.empty()) {
    std::vector<Interval> windows;
    for (const ServerMark& mark : capture_marks(profile)) windows.push_back(mark.window);
    capturing = IntervalSet(std::move(windows));
  }
  const std::vector<bool> has_work = launching_spans(profile.timeline);
  std::erase_if(launches,
                [&](SpanId id) { return has_work[id] || !capturing.contains(profile.timeline.spans.start[id]); });
  return launches;
}

class LaunchDescriber {
 public:
  explicit LaunchDescriber(const Profile& profile)
      : profile_(profile), timeline_(profile.timeline), spans_(timeline_.spans) {}

  CapturedLaunch describe(SpanId launch, std::string kernel) {
    const SpanId op = operator_of(launch);
    CapturedLaunch one{.kernel = std::move(kernel),
                       .starts_call = op == kNoSpan || std::exchange(last_operator_, op) != op};
    if (op != kNoSpan) {
      const Details& details = timeline_.details_of(op);
      const auto text = [&](StringId id) { return std::string(profile_.strings[id]); };
      one = {std::move(one.kernel),        text(spans_.name[op]),
             text(details.input_shapes),   text(details.input_types),
             text(details.input_values),   text(details.input_strides),
             text(details.module),         text(details.call_stack),
             profile_.class_of(op).family, one.starts_call};
    }
    add_frames(launch, one);
    return one;
  }

 private:
  // The innermost that has a formula for its FLOPs, else the innermost.
  SpanId operator_of(SpanId launch) const {
    const SpanId nearest = timeline_.enclosing(launch, SpanKind::kOperator);
    for (SpanId id = nearest; id != kNoSpan && is_matrix_family(profile_.class_of(id).family);
         id = timeline_.enclosing(spans_.parent[id], SpanKind::kOperator)) {
      if (rule_for(profile_.name_of(id))) return id;
    }
    return nearest;
  }

  void add_frames(SpanId launch, CapturedLaunch& one) {
    const auto twin = frames_.try_emplace(spans_.track[launch]);
    if (twin.second) twin.first->second = timeline_.twin_of(spans_.track[launch], TrackKind::kFrames);
    if (!twin.first->second) return;
    std::vector<std::string> modules, frames;
    bool has_user_frame = false;
    for (SpanId id = timeline_.span_at(*twin.first->second, spans_.start[launch]); id != kNoSpan;
         id = spans_.parent[id]) {
      if (spans_.kind[id] == SpanKind::kModule) modules.insert(modules.begin(), std::string(profile_.name_of(id)));
      const CodeOrigin origin = profile_.class_of(id).origin;
      if (!has_user_frame && (origin == CodeOrigin::kUser || (origin == CodeOrigin::kPackage && frames.empty())))
        frames.emplace_back(profile_.name_of(id));
      has_user_frame |= origin == CodeOrigin::kUser;
    }
    if (!modules.empty()) one.module = join(modules, "/");
    if (!frames.empty()) one.stack = join(frames, "\n");
  }

  const Profile& profile_;
  const Timeline& timeline_;
  const Spans& spans_;
  SpanId last_operator_ = kNoSpan;
  std::map<TrackId, std::optional<TrackId>> frames_;
};

// Each launch with its kernel's name: those that were captured, or else all that ran outside graphs.
std::vector<std::pair<SpanId, std::string>> named_launches(const Profile& profile) {
  const Spans& spans = profile.timeline.spans;
  std::vector<std::pair<SpanId, std::string>> named;
  for (const SpanId id : captured_launches(profile, launches_in(profile))) {
    if (profile.class_of(id).work != HostWork::kLaunch) continue;
    const Json arguments = Json::parse(profile.strings[profile.timeline.details_of(id).arguments]).value_or(Json());
    named.emplace_back(id, arguments["kernel"].text);
  }
  if (!named.empty()) return named;
  for (const SpanRange stream : profile.timeline.spans_on(TrackKind::kStream)) {
    for (const SpanId id : stream) {
      if (spans.kind[id] != SpanKind::kMemory && spans.cause[id] != kNoSpan &&
          profile.class_of(spans.cause[id]).role != CallRole::kGraphLaunch)
        named.emplace_back(spans.cause[id], profile.name_of(id));
    }
  }
  std::ranges::stable_sort(named, {}, [&](const auto& one) { return spans.start[one.first]; });
  return named;
}

}  // namespace

bool is_graph_capture(const Profile& profile) {
  const std::vector<SpanClass>& classes = profile.timeline.classes;
  const bool may_capture = std::ranges::any_of(classes, [](const SpanClass& one) {
    return one.role == CallRole::kEndCapture || one.work == HostWork::kGraphCapture;
  });
  if (!may_capture || std::ranges::count(classes, CallRole::kGraphLaunch, &SpanClass::role) > 0) return false;
  // An eager warm-up or two may come before the capture.
  const std::vector<SpanId> launches = launches_in(profile);
  return !launches.empty() && 4 * captured_launches(profile, launches).size() >= launches.size();
}

std::vector<CapturedPass> captured_passes(const Profile& profile) {
  constexpr size_t kLongestPass = 200'000;
  std::vector<ServerMark> marks = capture_marks(profile);
  if (marks.empty()) marks = server_marks(profile);
  const IntervalSet capturing = capture_time(profile);
  LaunchDescriber describer(profile);
  std::map<std::optional<int64_t>, std::pair<Nanos, CapturedPass>>
      by_size;  // The first mark of each size, and its pass.
  size_t graph = 0;
  for (auto& [launch, kernel] : named_launches(profile)) {
    const Nanos time = profile.timeline.spans.start[launch];
    const std::span<const ServerMark> mark = overlapping(marks, {time, time + 1});
    if (!marks.empty() && (mark.empty() || !mark.front().batch)) continue;
    const std::optional<int64_t> tokens = mark.empty() ? std::nullopt : mark.front().batch->tokens;
    const Nanos start = mark.empty() ? 0 : mark.front().window.start;
    auto& [first, pass] =
        by_size.try_emplace(tokens, start, CapturedPass{profile.file, profile.identity.rank, tokens}).first->second;
    // A size may be captured twice, whole and piecewise. An eager run only repeats itself.
    if ((first != start && capturing.empty()) || pass.launches.size() == kLongestPass) continue;
    const size_t own =
        std::ranges::upper_bound(capturing.intervals(), time, {}, &Interval::start) - capturing.intervals().begin();
    pass.launches.push_back(describer.describe(launch, std::move(kernel)));
    pass.launches.back().starts_graph = std::exchange(graph, own) != own || pass.launches.size() == 1;
  }
  std::vector<CapturedPass> passes;
  passes.reserve(by_size.size());
  for (auto& one : by_size) passes.push_back(std::move(one.second.second));
  return passes;
}

}  // namespace opscope
