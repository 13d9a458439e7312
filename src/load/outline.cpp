#include "load/outline.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <cmath>
#include "load/graph_capture.h"

namespace opscope {
namespace {

using CallCounts = std::map<uint32_t, int64_t>;

void count_calls(const Profile& profile, Outline& outline) {
  constexpr size_t kBuckets = 4096;  // Bounds the size, however many names there are.
  const Timeline& timeline = profile.timeline;
  absl::flat_hash_map<std::pair<StringId, StringId>, int64_t> counts;
  const auto is_call = [](SpanKind kind) { return kind == SpanKind::kOperator || is_device_work(kind); };
  const bool has_calls = std::ranges::any_of(timeline.spans.kind, is_call);
  for (const SpanId id : timeline.spans.all()) {
    const SpanKind kind = timeline.spans.kind[id];
    outline.has_device_work |= is_device_work(kind);
    // A plain Chrome trace does not say what its spans are.
    if (has_calls ? is_call(kind) : kind == SpanKind::kOther)
      ++counts[{timeline.spans.name[id], timeline.details_of(id).input_shapes}];
  }
  const std::hash<std::string_view> hash;
  for (const auto& [call, count] : counts) {
    const size_t name = hash(profile.strings[call.first]);
    outline.calls[name % kBuckets] += count;
    outline.shaped_calls[(name + hash(profile.strings[call.second])) % kBuckets] += count;
  }
}

double total_calls(const CallCounts& counts) {
  double total = 0;
  for (const auto& entry : counts) total += entry.second;
  return total;
}

// What the two have in common as a share of what either has, once each is divided by its own divisor.
double common_share(const CallCounts& a, double a_divisor, const CallCounts& b, double b_divisor) {
  if (a.empty() || b.empty()) return a.empty() && b.empty() ? 1 : 0;
  double common = 0;
  for (const auto& [call, count] : a) {
    if (const auto other = b.find(call); other != b.end())
      common += std::min(count / a_divisor, other->second / b_divisor);
  }
  return common / (total_calls(a) / a_divisor + total_calls(b) / b_divisor - common);
}

double middle_value(std::vector<double> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

// So that differences of Unix times cannot overflow.
Nanos shifted(Nanos time, Nanos origin) {
  return std::clamp(std::clamp(time, -kLatestTime, kLatestTime) + std::clamp(origin, -kLatestTime, kLatestTime),
                    -kLatestTime, kLatestTime);
}

}  // namespace

Nanos Outline::start() const { return shifted(extent.start, clock_origin.value_or(0)); }

Outline outline_of(const Profile& profile) {
  constexpr size_t kMostEnds = 256;
  const Timeline& timeline = profile.timeline;
  Outline outline{.clock_origin = timeline.clock_origin, .extent = timeline.extent};
  for (const Step& step : timeline.steps) {
    if (!step.number) continue;
    if (outline.steps++ == 0) outline.first_step = outline.last_step = *step.number;
    outline.first_step = std::min(outline.first_step, *step.number);
    outline.last_step = std::max(outline.last_step, *step.number);
  }
  count_calls(profile, outline);
  for (const Collective& collective : profile.collectives) {
    if (collective.span == kNoSpan) continue;
    ++outline.collectives;
    outline.has_transfers |= is_between_pair(profile.strings[collective.operation]);
    if (outline.collective_ends.size() < kMostEnds)
      outline.collective_ends.push_back(timeline.spans.end(collective.span));
  }
  for (const Warning& warning : profile.warnings.all()) outline.warning_codes.insert(warning.code);
  outline.is_graph_capture = is_graph_capture(profile);
  outline.is_cut_off = outline.warning_codes.contains("trace.truncated");
  return outline;
}

Nanos time_between(const Outline& a, const Outline& b) {
  // A trace that was cut off or merged may have lost its origin, and still counts from it.
  const bool has_origins = a.clock_origin && b.clock_origin;
  const Nanos of_a = has_origins ? *a.clock_origin : 0, of_b = has_origins ? *b.clock_origin : 0;
  return std::max({Nanos{0}, shifted(a.extent.start, of_a) - shifted(b.extent.end, of_b),
                   shifted(b.extent.start, of_b) - shifted(a.extent.end, of_a)});
}

bool runs_similar_model(const Outline& a, const Outline& b) {
  constexpr double kLeastShare = 0.5;
  return common_share(a.calls, total_calls(a.calls), b.calls, total_calls(b.calls)) >= kLeastShare;
}

bool runs_same_model(const Outline& a, const Outline& b) {
  constexpr double kLeastShare = 0.9;
  return common_share(a.shaped_calls, std::max<int64_t>(a.steps, 1), b.shaped_calls, std::max<int64_t>(b.steps, 1)) >=
         kLeastShare;
}

std::optional<double> collective_drift(const Outline& a, const Outline& b) {
  constexpr int64_t kFewest = 3;
  if (a.collectives != b.collectives || a.collectives < kFewest) return std::nullopt;
  const std::vector<Nanos>&ends = a.collective_ends, &other_ends = b.collective_ends;
  const Nanos covered = std::ranges::max(ends) - std::ranges::min(ends);
  if (covered == 0) return std::nullopt;
  std::vector<double> differences;
  for (size_t index = 0; index < ends.size(); ++index)
    differences.push_back((ends[index] - ends.front()) - (other_ends[index] - other_ends.front()));
  const double usual = middle_value(differences);
  for (double& difference : differences) difference = std::abs(difference - usual);
  return middle_value(std::move(differences)) / covered;
}

}  // namespace opscope
