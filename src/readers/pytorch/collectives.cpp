#include "readers/pytorch/collectives.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "catalog/collectives.h"
#include "catalog/data_type.h"
#include "io/json.h"
#include "model/collective_sizes.h"

namespace opscope::pytorch {
namespace {

std::optional<int64_t> element_bytes(std::string_view type) {
  const std::optional<DataType> known = data_type_named(type);
  return known ? std::optional(known->bytes) : std::nullopt;
}

std::optional<int64_t> product(std::optional<int64_t> a, std::optional<int64_t> b) {
  int64_t result = 0;
  return a && b && !__builtin_mul_overflow(*a, *b, &result) ? std::optional(result) : std::nullopt;
}

std::optional<int64_t> message_bytes(const Json& arguments, std::string_view operation) {
  const Json& elements = arguments[is_sized_by_output(operation) ? "Out msg nelems" : "In msg nelems"];
  if (!elements.is_null()) return product(elements.integer(), element_bytes(arguments["dtype"].text));
  const Json &shapes = arguments["Input Dims"], &types = arguments["Input type"];
  if (shapes.items.empty() || types.items.empty()) return std::nullopt;
  std::optional<int64_t> bytes = element_bytes(types.items.front().text);
  for (const Json& size : shapes.items.front().items) bytes = product(bytes, size.integer());
  return bytes;
}

class CollectiveReader {
 public:
  explicit CollectiveReader(Profile& profile) : profile_(profile) {}

  // The arguments are on the kernel itself, or else on an operator or annotation around its launch.
  Collective read(SpanId span) {
    const Spans& spans = profile_.timeline.spans;
    Collective result = described_by(span);
    for (SpanId around = spans.cause[span]; around != kNoSpan; around = spans.parent[around]) {
      const std::string_view name = profile_.name_of(around);
      if (name != "record_param_comms" && !name.starts_with("nccl:") && !name.starts_with("xccl:")) continue;
      const Collective& outer = described_by(around);
      // An all-to-all runs as sends and receives, and only the host knows which it was.
      const bool vague = result.operation == StringId::kEmpty || profile_.strings[result.operation] == "sendrecv";
      if (vague && outer.operation != StringId::kEmpty) result.operation = outer.operation;
      if (result.group == StringId::kEmpty) result.group = outer.group;
      if (result.members == StringId::kEmpty) result.members = outer.members;
      if (!result.group_size) result.group_size = outer.group_size;
      if (!result.sequence) result.sequence = outer.sequence;
      if (!result.bytes) result.bytes = outer.bytes;
      if (!result.peer) result.peer = outer.peer;
    }
    const SpanClass& known = profile_.class_of(span);
    if (result.operation == StringId::kEmpty)
      result.operation = profile_.strings.intern(collective_operation_in(known.op));
    result.span = span;
    return result;
  }

 private:
  const Collective& described_by(SpanId span) {
    const Spans& spans = profile_.timeline.spans;
    const auto found = known_.try_emplace({spans.name[span], spans.details[span]});
    if (!found.second) return found.first->second;
    StringPool& strings = profile_.strings;
    const Json arguments = Json::parse(strings[profile_.timeline.details_of(span).arguments]).value_or(Json());
    const Json& named = arguments["Collective name"];
    const std::string_view operation = collective_operation_in(named.is_null() ? profile_.name_of(span) : named.text);
    return found.first->second = {.operation = strings.intern(operation),
                                  .group = strings.intern(arguments["Process Group Name"].text),
                                  .members = strings.intern(arguments["Process Group Ranks"].text),
                                  .group_size = arguments["Group size"].integer(),
                                  .sequence = arguments["Seq"].integer(),
                                  .bytes = operation.empty() ? std::nullopt : message_bytes(arguments, operation),
                                  .peer = arguments[operation == "recv" ? "Src Rank" : "Dst Rank"].integer()};
  }

  Profile& profile_;
  std::map<std::pair<StringId, DetailsId>, Collective> known_;
};

}  // namespace

void find_collectives(Profile& profile) {
  const Spans& spans = profile.timeline.spans;
  const auto add_carrier = [&](SpanId id, std::vector<SpanId>& carriers) {
    const bool gloo = spans.kind[id] == SpanKind::kAnnotation && profile.name_of(id).starts_with("gloo:") &&
                      profile.timeline.track_of(id).kind == TrackKind::kThread;
    if (gloo || spans.kind[id] == SpanKind::kCommunication) carriers.push_back(id);
  };
  CollectiveReader reader(profile);
  for (const SpanId id : spans.all().in_parallel().collect<SpanId>(add_carrier))
    profile.collectives.push_back(reader.read(id));
  std::ranges::stable_sort(profile.collectives, {}, [&](const Collective& one) { return spans.start[one.span]; });
  size_all_reduces_by_shapes(profile);
}

}  // namespace opscope::pytorch
