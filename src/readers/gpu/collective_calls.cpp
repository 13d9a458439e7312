#include "readers/gpu/collective_calls.h"

#include <fmt/core.h>

#include "catalog/collectives.h"

namespace opscope::gpu {
namespace {

// Of a call such as "ncclAllReduce". PyTorch's own ranges are called "nccl:all_reduce".
std::string_view operation_called(std::string_view name) {
  return name.starts_with("nccl") && !name.starts_with("nccl:") ? collective_operation_in(name) : "";
}

// The calls since the group's start. None if that was not recorded.
std::vector<SpanId> calls_in_group(const Profile& profile, SpanId group_end) {
  constexpr SpanId kMostSpans = 4096;
  const SpanId first = profile.timeline.track_of(group_end).spans.first;
  std::vector<SpanId> calls;
  int open = 1;
  for (SpanId id = group_end; id-- > first && group_end - id < kMostSpans;) {
    const std::string_view name = profile.name_of(id);
    if (name == "ncclGroupEnd") ++open;
    if (name == "ncclGroupStart" && --open == 0) return calls;
    if (!operation_called(name).empty()) calls.push_back(id);
  }
  return {};
}

// A kernel is launched within its call, or else at the end of a group of calls.
std::vector<SpanId> calls_behind(const Profile& profile, SpanId kernel) {
  constexpr int kMostLevels = 8;
  const Spans& spans = profile.timeline.spans;
  SpanId around = spans.cause[kernel];
  for (int level = 0; around != kNoSpan && level < kMostLevels; ++level, around = spans.parent[around]) {
    if (profile.name_of(around) == "ncclGroupEnd") return calls_in_group(profile, around);
    if (!operation_called(profile.name_of(around)).empty()) return {around};
  }
  return {};
}

// The whole message, as the model counts it. Sends and receives in one kernel count by what is sent.
std::optional<int64_t> total_bytes(const Profile& profile, const std::vector<SpanId>& behind,
                                   std::string_view operation,
                                   const absl::flat_hash_map<SpanId, CollectiveCall>& calls) {
  const bool is_per_member = is_sized_by_output(operation) || operation == "reducescatter" || operation == "scatter" ||
                             operation == "alltoall";
  int64_t total = 0;
  for (const SpanId id : behind) {
    if (operation == "sendrecv" && operation_called(profile.name_of(id)) == "recv") continue;
    const auto call = calls.find(id);
    if (call == calls.end() || !(call->second.bytes >= 0)) return std::nullopt;
    const std::optional<int64_t> parts = is_per_member ? call->second.group_size : 1;
    int64_t bytes = 0;
    if (!parts || __builtin_mul_overflow(*call->second.bytes, *parts, &bytes) ||
        __builtin_add_overflow(total, bytes, &total))
      return std::nullopt;
  }
  return total;
}

// Empty where one kernel does several kinds of thing.
std::string_view common_operation(const Profile& profile, const std::vector<SpanId>& behind) {
  std::string_view common = operation_called(profile.name_of(behind.front()));
  for (const SpanId id : behind) {
    const std::string_view own = operation_called(profile.name_of(id));
    if (own != common) common = is_between_pair(own) && is_between_pair(common) ? "sendrecv" : "";
  }
  return common;
}

}  // namespace

void describe_collectives(Profile& profile, const absl::flat_hash_map<SpanId, CollectiveCall>& calls) {
  for (Collective& collective : profile.collectives) {
    if (!collective.bytes) collective.bytes = profile.timeline.details_of(collective.span).bytes;
    const std::vector<SpanId> behind = calls_behind(profile, collective.span);
    const std::string_view operation = behind.empty() ? "" : common_operation(profile, behind);
    if (operation.empty()) continue;
    if (collective.operation == StringId::kEmpty || profile.strings[collective.operation] == "sendrecv")
      collective.operation = profile.strings.intern(operation);
    const auto found = calls.find(behind.front());
    if (found == calls.end()) continue;
    const CollectiveCall& call = found->second;
    if (call.communicator)
      collective.group = profile.strings.intern(fmt::format("{:#x}", static_cast<uint64_t>(*call.communicator)));
    collective.group_size = call.group_size;
    collective.bytes = total_bytes(profile, behind, operation, calls);
    if (behind.size() == 1) collective.peer = call.peer;
  }
}

}  // namespace opscope::gpu
