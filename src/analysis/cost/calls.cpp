#include "analysis/cost/calls.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <span>

#include "analysis/scope/ancestors.h"
#include "analysis/scope/attribution.h"
#include "base/adaptive_sort.h"
#include "base/text.h"
#include "catalog/kernels.h"
#include "model/server_marks.h"

namespace opscope {
namespace {

// A call of an operator that has a rule. Calls with the same name and details share one.
struct ModelledCall {
  OperatorRule rule;
  const Operands& operands;
};

class CallFinder {
 public:
  CallFinder(const Scope& scope, std::optional<DataType> assumed_type)
      : scope_(scope), profile_(scope.profile()), spans_(scope.spans()), assumed_type_(assumed_type) {}

  TimedCalls find() && {
    std::vector<Piece> pieces = profile_.has(Facet::kDeviceWork) ? kernels() : host_operators();
    adaptive_sort(pieces.begin(), pieces.end(), [](const Piece& a, const Piece& b) { return a.call < b.call; });
    const std::vector<bool> wraps = wrappers(pieces);
    for (auto first = pieces.begin(); first != pieces.end();) {
      const auto last =
          std::find_if(first, pieces.end(), [&](const Piece& piece) { return piece.call != first->call; });
      const std::optional<size_t> workload =
          first->call == kNoSpan || wraps[first->call] ? std::nullopt : workload_of(first->call, {first, last});
      add({first, last}, workload);
      first = last;
    }
    return std::move(found_);
  }

 private:
  // A kernel, or an operator's own time on the host.
  struct Piece {
    SpanId span;
    SpanId call;
  };
  using Pieces = std::span<const Piece>;

  std::vector<Piece> kernels() {
    std::vector<Piece> pieces;
    for (const SpanId id : scope_.device_work()) {
      if (spans_.kind[id] != SpanKind::kCompute) continue;
      if (profile_.timeline.details_of(id).captured == Captured::kFurtherKernel && !pieces.empty() &&
          operator_name(pieces.back().span) == operator_name(id)) {
        pieces.push_back({id, pieces.back().call});
        continue;
      }
      pieces.push_back({id, known(id) != nullptr ? id : call_around(spans_.cause[id])});
    }
    return pieces;
  }

  std::vector<Piece> host_operators() {
    std::vector<Piece> pieces;
    for (const SpanRange thread : profile_.timeline.spans_on(TrackKind::kThread)) {
      for (const SpanId id : thread) {
        const bool computes = spans_.kind[id] == SpanKind::kOperator || is_phase(spans_.role[id]);
        if (computes && scope_.contains(id)) pieces.push_back({id, call_around(id)});
      }
    }
    return pieces;
  }

  // The innermost operator with a rule. Only the nearest may be element-wise: such an operator calls no others to work.
  SpanId call_around(SpanId id) {
    const Timeline& timeline = profile_.timeline;
    const SpanId nearest = timeline.enclosing(id, SpanKind::kOperator);
    for (id = nearest; id != kNoSpan; id = timeline.enclosing(spans_.parent[id], SpanKind::kOperator)) {
      const ModelledCall* call = known(id);
      if (call != nullptr && (id == nearest || call->rule.kind() != WorkKind::kElementwise)) return id;
    }
    return kNoSpan;
  }

  // Operators whose FLOPs are those of a call inside them, as a linear layer's are its matrix multiply's.
  std::vector<bool> wrappers(Pieces pieces) {
    std::vector<bool> wraps(spans_.size());
    EnclosingSpans operators(spans_, SpanKind::kOperator, EnclosingSpans::Which::kInnermost);
    for (const Piece& piece : pieces) {
      if (piece.call == kNoSpan) continue;
      const bool light = known(piece.call)->rule.kind() == WorkKind::kElementwise;
      const bool on_device = is_device_work(spans_.kind[piece.call]);
      for (SpanId id = operators.around((on_device ? spans_.cause : spans_.parent)[piece.call]); id != kNoSpan;
           id = operators.around(spans_.parent[id])) {
        const ModelledCall* outer = known(id);
        if (outer != nullptr && (!light || outer->rule.kind() == WorkKind::kElementwise)) wraps[id] = true;
      }
    }
    return wraps;
  }

  StringId operator_name(SpanId id) const {
    const StringId type = profile_.timeline.details_of(id).operator_type;
    return type != StringId::kEmpty ? type : spans_.name[id];
  }

  const ModelledCall* known(SpanId id) {
    const Details& details = profile_.timeline.details_of(id);
    if (details.input_shapes == StringId::kEmpty) return nullptr;
    const auto found = known_.try_emplace({operator_name(id), spans_.details[id]});
    if (found.second) {
      const std::string_view name = profile_.strings[operator_name(id)];
      const Operands& operands = profile_.timeline.operands_of(details);
      std::optional<OperatorRule> rule = rule_for(name);
      if (!rule && (details.stated_flops || details.stated_bytes)) {
        const Family family = kernel_class(name).family;
        if (details.stated_flops || family == Family::kElementwise) rule = rule_for(family);
      }
      if (rule && rule_applies(*rule, operands))
        found.first->second = std::make_unique<ModelledCall>(ModelledCall{*rule, operands});
    }
    return found.first->second.get();
  }

  // Where no stride is recorded, one of the next operators takes the convolution's output and so tells its shape.
  Shape output_by_consumer(SpanId call, const ModelledCall& convolution) {
    constexpr int kMostLookedAt = 4;
    int looked_at = 0;
    for (SpanId id = call + 1; id < profile_.timeline.track_of(call).spans.last && looked_at < kMostLookedAt; ++id) {
      if (spans_.kind[id] != SpanKind::kOperator || spans_.start[id] < spans_.end(call)) continue;
      const Shape& shape = first_input(id);
      if (shape.size() < 3) continue;
      if (may_be_convolution_output(convolution.rule, convolution.operands, shape)) return shape;
      ++looked_at;
    }
    return {};
  }

  const Shape& first_input(SpanId id) const {
    return profile_.timeline.operands_of(profile_.timeline.details_of(id)).input(0).shape;
  }

  // That of the longest kernel. It serves sources that record no types, and tells float32 that ran as TF32.
  std::string_view kernel_type(Pieces pieces) const {
    const SpanId longest =
        std::ranges::max(pieces, {}, [&](const Piece& piece) { return spans_.duration[piece.span]; }).span;
    return profile_.class_of(longest).data_type;
  }

  std::optional<size_t> workload_of(SpanId id, Pieces pieces) {
    const ModelledCall& call = *known(id);
    const Details& details = profile_.timeline.details_of(id);
    const std::string_view ran_as = kernel_type(pieces);
    const Shape output = lacks_output_shape(call.rule, call.operands) ? output_by_consumer(id, call) : Shape();
    const Nanos time = scope_.anchor(pieces.front().span);
    const ServerBatch* batch =
        call.rule.formula == Formula::kPagedAttention ? batch_during(marks_, {time, time + 1}) : nullptr;
    const auto found = workloads_.try_emplace({&call, ran_as, output, batch});
    if (!found.second) return found.first->second;

    const std::optional<DataType> recorded = working_type(call.rule, call.operands);
    const DataType type =
        recorded.value_or(assumed_type_.value_or(data_type_named(ran_as).value_or(DataType{"float32", 4})));
    Operands operands = call.operands;
    if (!output.empty()) operands.outputs = {{output}};
    std::optional<Cost> cost = cost_of(call.rule, details, operands, type, batch);
    if (!cost) return std::nullopt;
    cost->estimated |= (!recorded && !details.stated_bytes) || !output.empty();
    const bool is_tf32 = ran_as == "tf32" && type.name == "float32" && call.rule.kind() != WorkKind::kElementwise;
    const std::string_view fidelity = profile_.strings[details.fidelity];
    found_.workloads.push_back({std::string(profile_.strings[operator_name(id)]), call.rule.kind(),
                                shapes_text(operands),
                                std::string(is_tf32            ? "tf32"
                                            : fidelity.empty() ? type.name
                                                               : fidelity),
                                *cost});
    return found.first->second = found_.workloads.size() - 1;
  }

  // "32x64, 64x16"
  static std::string shapes_text(const Operands& operands) {
    std::vector<std::string> tensors;
    for (const Operand& input : operands.inputs) {
      std::vector<std::string> sizes;
      for (const int64_t size : input.shape) sizes.push_back(std::to_string(size));
      if (!sizes.empty()) tensors.push_back(join(sizes, "x"));
    }
    return join(tensors, ", ");
  }

  void add(Pieces pieces, std::optional<size_t> workload) {
    const Timeline& timeline = profile_.timeline;
    const std::optional<int64_t> device = timeline.track_of(pieces.front().span).device;
    if (!workload) {
      for (const Piece& piece : pieces) {
        const std::optional<int64_t> own = timeline.track_of(piece.span).device;
        const SpanId owner = own ? owner_of(timeline, piece.span) : piece.span;
        const bool by_operator = owner != kNoSpan && spans_.kind[owner] == SpanKind::kOperator;
        found_.calls.push_back(
            {by_operator ? owner : piece.span, {}, spans_.self_time[piece.span], scope_.anchor(piece.span), own});
      }
      return;
    }
    // A call's kernels may overlap on several streams; on the host its pieces are self times, which cannot.
    std::vector<Interval> busy;
    Nanos on_host = 0;
    for (const Piece& piece : pieces) {
      busy.push_back(spans_.interval(piece.span));
      on_host += spans_.self_time[piece.span];
    }
    found_.calls.push_back({pieces.front().call, workload, device ? IntervalSet(std::move(busy)).length() : on_host,
                            scope_.anchor(pieces.front().span), device});
  }

  const Scope& scope_;
  const Profile& profile_;
  const Spans& spans_;
  std::optional<DataType> assumed_type_;
  std::vector<ServerMark> marks_ = server_marks(profile_);
  TimedCalls found_;
  absl::flat_hash_map<std::pair<StringId, DetailsId>, std::unique_ptr<ModelledCall>> known_;
  absl::flat_hash_map<std::tuple<const ModelledCall*, std::string_view, Shape, const ServerBatch*>,
                      std::optional<size_t>>
      workloads_;
};

}  // namespace

TimedCalls find_timed_calls(const Scope& scope, std::optional<DataType> assumed_type) {
  return CallFinder(scope, assumed_type).find();
}

}  // namespace opscope
