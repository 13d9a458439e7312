#include "model/collective_sizes.h"

#include <cmath>
#include "catalog/collectives.h"

namespace opscope {
namespace {

std::optional<int64_t> first_tensor_bytes(const Timeline& timeline, SpanId call) {
  constexpr double kLargest = 1e15;
  for (const Operand& input : timeline.operands_of(timeline.details_of(call)).inputs) {
    if (input.shape.empty() || !input.type) continue;
    const double bytes = element_count(input.shape) * input.type->bytes;
    return bytes > 0 && bytes < kLargest ? std::optional(std::llround(bytes)) : std::nullopt;
  }
  return std::nullopt;
}

}  // namespace

void size_all_reduces_by_shapes(Profile& profile) {
  const Timeline& timeline = profile.timeline;
  for (Collective& one : profile.collectives) {
    if (one.bytes || one.span == kNoSpan || profile.strings[one.operation] != "allreduce") continue;
    const SpanId launch = timeline.spans.cause[one.span];
    const bool is_replayed = launch != kNoSpan && timeline.class_of(launch).role == CallRole::kGraphLaunch;
    const SpanId call = is_replayed ? one.span : timeline.enclosing(launch, SpanKind::kOperator);
    if (call == kNoSpan) continue;
    // Any other operator around it may hold other tensors.
    const std::string_view name =
        is_replayed ? profile.strings[timeline.details_of(call).operator_type] : profile.name_of(call);
    if (collective_operation_in(name) == "allreduce") one.bytes = first_tensor_bytes(timeline, call);
  }
}

}  // namespace opscope
