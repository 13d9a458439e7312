#include "model/operator_calls.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <map>

namespace opscope {
namespace {

const PlacedTensor& tensor_or_none(const std::vector<PlacedTensor>& tensors, size_t index) {
  static const PlacedTensor kNone;
  return index < tensors.size() ? tensors[index] : kNone;
}

MergedCall merged_dispatch(const OperatorCalls& log, std::vector<const OperatorCall*> parts) {
  MergedCall merged{.dispatch = parts.front()};
  if (log.setup_of(*parts.front()).waits_for_peers) {
    double total = 0, count = 0;
    for (const OperatorCall* part : parts) {
      total += static_cast<double>(part->time.value_or(0));
      count += part->time ? 1 : 0;
    }
    if (count > 0) merged.time = total / count;
  } else {
    merged.dispatch = *std::ranges::max_element(parts, {}, &OperatorCall::time);
    merged.time = merged.dispatch->time;
  }
  merged.parts = std::move(parts);
  return merged;
}

}  // namespace

std::optional<int64_t> OperatorSetup::matmul_dram_bytes(std::optional<int64_t> products) const {
  std::optional<int64_t> total;
  for (const PlacedTensor* tensor : {&input(0), &input(1), &output(0)}) {
    if (!tensor->in_dram || !tensor->bytes) continue;
    const double share_used = products ? std::min(1.0, 1.0 * *products / tensor->matrices()) : 1;
    total = total.value_or(0) + std::llround(*tensor->bytes * share_used);
  }
  return total;
}

int64_t PlacedTensor::matrices() const { return shape.size() < 4 ? 1 : std::max<int64_t>(shape[0] * shape[1], 1); }

const PlacedTensor& OperatorSetup::input(size_t index) const { return tensor_or_none(inputs, index); }
const PlacedTensor& OperatorSetup::output(size_t index) const { return tensor_or_none(outputs, index); }

std::vector<MergedCall> merge_devices(const OperatorCalls& log, const std::vector<const OperatorCall*>& dispatches) {
  std::vector<MergedCall> merged;
  std::map<int64_t, std::deque<const OperatorCall*>> queues;
  for (const OperatorCall* one : dispatches) {
    if (one->place == CallPlace::kDevice) {
      queues[one->device.value_or(0)].push_back(one);
    } else {
      merged.push_back({one, std::nullopt, {one}});
    }
  }
  while (!queues.empty()) {
    const StringId name = queues.begin()->second.front()->op;
    std::vector<const OperatorCall*> parts;
    for (auto& queue : queues) {
      if (queue.second.front()->op != name) continue;
      parts.push_back(queue.second.front());
      queue.second.pop_front();
    }
    std::erase_if(queues, [](const auto& queue) { return queue.second.empty(); });
    merged.push_back(merged_dispatch(log, std::move(parts)));
  }
  std::ranges::sort(merged, {}, [](const MergedCall& one) { return one.dispatch->id; });
  return merged;
}

std::vector<const OperatorCall*> ordered_calls(const OperatorCalls& log, bool as_recorded) {
  std::vector<const OperatorCall*> ordered;
  ordered.reserve(log.calls.size());
  for (const OperatorCall& one : log.calls) ordered.push_back(&one);
  if (!as_recorded) {
    std::ranges::stable_sort(ordered, {},
                             [](const OperatorCall* one) { return one->host_start.value_or(kLatestTime); });
  }
  return ordered;
}

std::vector<const OperatorCall*> ordered_calls(const OperatorCalls& log) {
  return ordered_calls(log, std::ranges::any_of(log.calls, &OperatorCall::is_replayed));
}

std::map<StringId, double> merged_times(const OperatorCalls& log, const std::function<bool(SpanId)>& counts) {
  std::vector<const OperatorCall*> work = ordered_calls(log);
  std::erase_if(work, [&](const OperatorCall* one) { return one->span == kNoSpan || !counts(one->span); });
  std::map<StringId, double> times;
  if (std::ranges::all_of(work, [&](const OperatorCall* one) { return one->device == work.front()->device; }))
    return times;
  for (const MergedCall& one : merge_devices(log, work)) times[one.dispatch->op] += one.time.value_or(0);
  return times;
}

std::string_view category_name(OperatorCategory category) {
  static constexpr std::array<std::string_view, 5> kNames = {"Compute", "DM", "TM", "Host", "Other"};
  return kNames.at(static_cast<size_t>(category));
}

}  // namespace opscope
