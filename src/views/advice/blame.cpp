#include "views/advice/blame.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace opscope {
namespace {

// By span: whether it is one of `outer` or lies inside one.
std::vector<bool> spans_within(const Spans& spans, const std::vector<SpanId>& outer) {
  std::vector<bool> within(spans.size());
  for (const SpanId id : outer) {
    for (SpanId inner = id; inner < spans.size() && !within[inner] && spans.track[inner] == spans.track[id] &&
                            (inner == id || spans.start[inner] < spans.end(id));
         ++inner)
      within[inner] = true;
  }
  return within;
}

}  // namespace

std::vector<Blame> blame_for(const RuleContext& run, const IntervalSet& time) {
  const SourceMap& sources = run.sources();
  if (sources.is_empty()) return {{.time = time}};
  const Spans& spans = run.spans();
  struct Sum {
    std::vector<Interval> windows;
    std::map<PlaceId, Nanos> inner;
  };
  std::map<std::pair<std::string_view, bool>, Sum> sums;
  for (const Interval window : time.intervals()) {
    const auto is_inside = [&](SpanId id) {
      return id != kNoSpan && spans.start[id] >= window.start && spans.end(id) <= window.end;
    };
    SpanId outer = kNoSpan;
    for (const SourceStretch& stretch : sources.main_thread(window)) {
      if (outer == kNoSpan || stretch.window.start >= spans.end(outer)) {
        outer = kNoSpan;
        for (SpanId id = stretch.frame; is_inside(id); id = spans.parent[id]) {
          if (run.profile().class_of(id).origin == CodeOrigin::kUser) outer = id;
        }
      }
      Sum& sum = sums[{sources[outer != kNoSpan ? sources.place_of(outer) : stretch.place].user, outer != kNoSpan}];
      sum.windows.push_back(overlap(stretch.window, window));
      sum.inner[stretch.place] += sum.windows.back().length();
    }
  }

  std::vector<Blame> blames;
  for (auto& [key, sum] : sums) {
    Blame blame{std::string(key.first), key.second, IntervalSet(std::move(sum.windows))};
    const auto [place, most] = *std::ranges::max_element(sum.inner, {}, [](const auto& one) { return one.second; });
    if (2 * most > blame.time.length()) {
      const SourcePlace& inner = sources[place];
      blame.source = inner.user == key.first ? inner.text() : fmt::format("{}, called from {}", inner.user, key.first);
    }
    blames.push_back(std::move(blame));
  }
  std::ranges::stable_sort(blames, std::greater<>(), [](const Blame& one) { return one.time.length(); });
  return blames.empty() ? std::vector<Blame>{{.time = time}} : blames;
}

Finding in_source(Finding finding, const std::string& source) {
  if (source.empty()) return finding;
  finding.title += ", in " + source;
  finding.evidence.emplace_back("source", source);
  return finding;
}

IntervalSet time_of_spans(const RuleContext& run, const std::vector<SpanId>& ids) {
  std::vector<Interval> windows;
  windows.reserve(ids.size());
  for (const SpanId id : ids) windows.push_back(run.spans().interval(id));
  return IntervalSet(std::move(windows));
}

IntervalSet waiting_time(const RuleContext& run) {
  std::vector<SpanId> waits = run.host_spans([](const SpanClass& call) { return waits_for_device(call.role); });
  for (const Collective& one : run.profile().collectives) {
    if (one.span != kNoSpan && !is_device_work(run.spans().kind[one.span])) waits.push_back(one.span);
  }
  return time_of_spans(run, waits);
}

std::vector<SpanId> operators_in(const RuleContext& run, const IntervalSet& time) {
  const Spans& spans = run.spans();
  std::vector<SpanId> found;
  SpanId outer = kNoSpan;
  run.for_each_host_span([&](SpanId id) {
    if (spans.kind[id] != SpanKind::kOperator ||
        (outer != kNoSpan && spans.track[id] == spans.track[outer] && spans.start[id] < spans.end(outer)))
      return;
    outer = id;
    if (time.contains(spans.start[id])) found.push_back(id);
  });
  return found;
}

std::vector<SpanId> backward_of(const RuleContext& run, const std::vector<SpanId>& forward) {
  const Spans& spans = run.spans();
  const std::vector<bool> within = spans_within(spans, forward);
  std::vector<SpanId> found;
  run.for_each_host_span([&](SpanId id) {
    if (spans.cause[id] == kNoSpan || !within[spans.cause[id]]) return;
    if (found.empty() || spans.track[found.back()] != spans.track[id] || spans.start[id] >= spans.end(found.back()))
      found.push_back(id);
  });
  return found;
}

std::vector<SpanId> work_launched_by(const RuleContext& run, const std::vector<SpanId>& operators) {
  if (run.device_work().empty()) return {};
  const std::vector<bool> within = spans_within(run.spans(), operators);
  std::vector<SpanId> work;
  std::ranges::copy_if(run.device_work(), std::back_inserter(work),
                       [&](SpanId id) { return run.spans().cause[id] != kNoSpan && within[run.spans().cause[id]]; });
  return work;
}

Nanos computing_time(const RuleContext& run, const std::vector<SpanId>& operators) {
  return run.time_of(run.computes_on_host() ? operators : work_launched_by(run, operators));
}

}  // namespace opscope
