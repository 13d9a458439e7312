#include "model/dispatch_log.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <map>

namespace opscope {
namespace {

const DispatchTensor& tensor_or_none(const std::vector<DispatchTensor>& tensors, size_t index) {
  static const DispatchTensor kNone;
  return index < tensors.size() ? tensors[index] : kNone;
}

MergedDispatch merged_dispatch(const DispatchLog& log, std::vector<const Dispatch*> parts) {
  MergedDispatch merged{.dispatch = parts.front()};
  if (log.setup_of(*parts.front()).waits_for_peers) {
    double total = 0, count = 0;
    for (const Dispatch* part : parts) {
      total += static_cast<double>(part->time.value_or(0));
      count += part->time ? 1 : 0;
    }
    if (count > 0) merged.time = total / count;
  } else {
    merged.dispatch = *std::ranges::max_element(parts, {}, &Dispatch::time);
    merged.time = merged.dispatch->time;
  }
  merged.parts = std::move(parts);
  return merged;
}

}  // namespace

std::optional<int64_t> DispatchSetup::matmul_dram_bytes(std::optional<int64_t> products) const {
  std::optional<int64_t> total;
  for (const DispatchTensor* tensor : {&input(0), &input(1), &output(0)}) {
    if (!tensor->in_dram || !tensor->bytes) continue;
    const double share_used = products ? std::min(1.0, 1.0 * *products / tensor->matrices()) : 1;
    total = total.value_or(0) + std::llround(*tensor->bytes * share_used);
  }
  return total;
}

int64_t DispatchTensor::matrices() const { return shape.size() < 4 ? 1 : std::max<int64_t>(shape[0] * shape[1], 1); }

const DispatchTensor& DispatchSetup::input(size_t index) const { return tensor_or_none(inputs, index); }
const DispatchTensor& DispatchSetup::output(size_t index) const { return tensor_or_none(outputs, index); }

std::vector<MergedDispatch> merge_devices(const DispatchLog& log, const std::vector<const Dispatch*>& dispatches) {
  std::vector<MergedDispatch> merged;
  std::map<int64_t, std::deque<const Dispatch*>> queues;
  for (const Dispatch* one : dispatches) {
    if (one->kind == DispatchKind::kDevice) {
      queues[one->device.value_or(0)].push_back(one);
    } else {
      merged.push_back({one, std::nullopt, {one}});
    }
  }
  while (!queues.empty()) {
    const StringId name = log.setup_of(*queues.begin()->second.front()).name;
    std::vector<const Dispatch*> parts;
    for (auto& queue : queues) {
      if (log.setup_of(*queue.second.front()).name != name) continue;
      parts.push_back(queue.second.front());
      queue.second.pop_front();
    }
    std::erase_if(queues, [](const auto& queue) { return queue.second.empty(); });
    merged.push_back(merged_dispatch(log, std::move(parts)));
  }
  std::ranges::sort(merged, {}, [](const MergedDispatch& one) { return one.dispatch->id; });
  return merged;
}

std::vector<const Dispatch*> ordered_dispatches(const DispatchLog& log, bool as_recorded) {
  std::vector<const Dispatch*> ordered;
  ordered.reserve(log.dispatches.size());
  for (const Dispatch& one : log.dispatches) ordered.push_back(&one);
  if (!as_recorded) {
    std::ranges::stable_sort(ordered, {}, [](const Dispatch* one) { return one->host_start.value_or(kLatestTime); });
  }
  return ordered;
}

std::vector<const Dispatch*> ordered_dispatches(const DispatchLog& log) {
  return ordered_dispatches(log, std::ranges::any_of(log.dispatches, &Dispatch::is_replayed));
}

std::map<StringId, double> merged_times(const DispatchLog& log, const std::function<bool(SpanId)>& counts) {
  std::vector<const Dispatch*> work = ordered_dispatches(log);
  std::erase_if(work, [&](const Dispatch* one) { return one->span == kNoSpan || !counts(one->span); });
  std::map<StringId, double> times;
  if (std::ranges::all_of(work, [&](const Dispatch* one) { return one->device == work.front()->device; })) return times;
  for (const MergedDispatch& one : merge_devices(log, work))
    times[log.setup_of(*one.dispatch).name] += one.time.value_or(0);
  return times;
}

std::string_view category_name(DispatchCategory category) {
  static constexpr std::array<std::string_view, 5> kNames = {"Compute", "DM", "TM", "Host", "Other"};
  return kNames.at(static_cast<size_t>(category));
}

}  // namespace opscope
