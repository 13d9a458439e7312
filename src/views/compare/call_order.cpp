#include "views/compare/call_order.h"

#include <algorithm>

#include "analysis/scope/attribution.h"
#include "analysis/time/stages.h"
#include "base/sequence_match.h"

namespace opscope {
namespace {

// An optimizer's range counts as a module of its own.
ModuleMap modules_and_optimizers(const Profile& profile) {
  ModuleMap modules = map_modules(profile);
  const Spans& spans = profile.timeline.spans;
  const size_t first = modules.paths.size();
  for (const SpanId id : spans.all()) {
    const SpanId outer = spans.parent[id];
    if (outer == kNoSpan || modules.of_span[id] != 0) continue;
    if (modules.of_span[outer] >= first) {
      modules.of_span[id] = modules.of_span[outer];
    } else if (spans.kind[outer] == SpanKind::kAnnotation && profile.class_of(outer).work == HostWork::kOptimizer) {
      if (modules.paths.back() != profile.name_of(outer)) modules.paths.emplace_back(profile.name_of(outer));
      modules.of_span[id] = modules.paths.size() - 1;
    }
  }
  return modules;
}

// For each span of a thread, whether to take the operators in it in its place.
std::vector<bool> spans_to_open(const Scope& scope, const std::vector<SpanId>& work, const ModuleMap& modules,
                                size_t most_kernels, bool into_modules) {
  const Spans& spans = scope.spans();
  std::vector<uint32_t> kernels(spans.size());
  for (const SpanId id : work) {
    if (spans.cause[id] != kNoSpan) ++kernels[spans.cause[id]];
  }
  for (SpanId id = spans.size(); id-- > 0;) {
    if (spans.parent[id] != kNoSpan) kernels[spans.parent[id]] += kernels[id];
  }
  std::vector<bool> opens(spans.size());
  for (const SpanRange thread : scope.timeline().spans_on(TrackKind::kThread)) {
    for (const SpanId id : thread) {
      const SpanId outer = spans.parent[id];
      if (spans.kind[id] == SpanKind::kStep || spans.kind[id] == SpanKind::kModule ||
          spans.role[id] == SpanRole::kUserRange)
        opens[id] = true;
      if (outer == kNoSpan || spans.kind[id] != SpanKind::kOperator) continue;
      if (kernels[outer] > most_kernels ||
          (into_modules && (modules.of_span[id] != modules.of_span[outer] || spans.cause[outer] != kNoSpan ||
                            spans.cause[id] != kNoSpan)))
        opens[outer] = true;
    }
  }
  return opens;
}

// The call that handed over the task which another thread was carrying out at that time, by the start of the task.
class TaskSubmitters {
 public:
  explicit TaskSubmitters(const Timeline& timeline) : spans_(timeline.spans) {
    for (const Flow& flow : timeline.flows) {
      if (spans_.kind[flow.to] == SpanKind::kRuntime) by_start_[spans_.start[flow.to]] = flow;
    }
  }

  SpanId at(Nanos time) const {
    auto found = by_start_.upper_bound(time);
    return found != by_start_.begin() && time <= spans_.end((--found)->second.to) ? found->second.from : kNoSpan;
  }

 private:
  const Spans& spans_;
  std::map<Nanos, Flow> by_start_;
};

}  // namespace

std::vector<OrderedCall> calls_in_order(const Scope& scope, const NameMap& names, size_t most_kernels,
                                        bool into_modules) {
  const Profile& profile = scope.profile();
  const Spans& spans = scope.spans();
  const std::vector<SpanId> work = scope.device_work();
  const ModuleMap modules = modules_and_optimizers(profile);
  const std::vector<bool> opens = spans_to_open(scope, work, modules, most_kernels, into_modules);
  const IntervalSet backward = marked_time(scope.timeline(), Stage::kBackward);
  std::vector<uint32_t> call_of(spans.size(), UINT32_MAX);
  std::vector<OrderedCall> calls;
  for (const SpanRange thread : scope.timeline().spans_on(TrackKind::kThread)) {
    for (const SpanId id : thread) {
      if (spans.parent[id] != kNoSpan) call_of[id] = call_of[spans.parent[id]];
      const bool is_call = spans.kind[id] == SpanKind::kOperator || spans.kind[id] == SpanKind::kAnnotation;
      if (call_of[id] != UINT32_MAX || !is_call || opens[id] || !scope.contains(id)) continue;
      call_of[id] = calls.size();
      const Details& details = scope.timeline().details_of(id);
      const SpanId inner =
          id + 1 < spans.size() && spans.parent[id + 1] == id && modules.of_span[id] == 0 ? id + 1 : id;
      calls.push_back({id, mapped_name(names, profile.name_of(id)), std::string(profile.strings[details.input_shapes]),
                       std::string(profile.strings[details.input_types]),
                       mapped_name(names, modules.paths[modules.of_span[inner]]),
                       !backward.clipped(spans.interval(id)).empty(), spans.duration[id]});
    }
  }
  const auto call_around = [&](SpanId id) {
    return id == kNoSpan || call_of[id] == UINT32_MAX ? nullptr : &calls[call_of[id]];
  };
  for (const SpanId id : work) {
    OrderedCall* call = call_around(spans.cause[id]);
    if (call == nullptr) continue;
    call->device_time += spans.duration[id];
    call->work.push_back(id);
  }
  const bool has_device_memory =
      std::ranges::any_of(profile.memory, [](const MemorySpace& space) { return space.device.has_value(); });
  const TaskSubmitters hand_overs(profile.timeline);
  for (const MemorySpace& space : profile.memory) {
    for (const Allocation& block : space.allocations) {
      const SpanId allocator = block.allocated_by != kNoSpan ? block.allocated_by : hand_overs.at(block.allocated_at);
      OrderedCall* call = space.device.has_value() == has_device_memory ? call_around(allocator) : nullptr;
      if (call == nullptr) continue;
      call->allocated_bytes += block.bytes;
      if (block.freed_at != kUnknown && block.allocated_at != kUnknown)
        call->held_for += block.freed_at - block.allocated_at;
    }
  }
  std::ranges::stable_sort(calls, {}, [&](const OrderedCall& call) { return spans.start[call.span]; });
  return calls;
}

std::vector<CallPair> align_calls(const std::vector<OrderedCall>& base, const std::vector<OrderedCall>& now,
                                  bool by_shape) {
  StringPool keys;
  const auto tokens_of = [&](const std::vector<OrderedCall>& calls) {
    std::vector<Token> tokens;
    tokens.reserve(calls.size());
    for (const OrderedCall& call : calls)
      tokens.push_back(index_of(keys.intern(by_shape ? call.name + call.shapes : call.name)));
    return tokens;
  };
  const std::vector<Token> before = tokens_of(base), after = tokens_of(now);
  Matches matches = match_sequences(before, after);
  matches.emplace_back(base.size(), now.size());
  std::vector<CallPair> pairs;
  size_t left = 0, right = 0;
  for (const auto& [in_base, in_new] : matches) {
    while (left < in_base) pairs.emplace_back(&base[left++], nullptr);
    while (right < in_new) pairs.emplace_back(nullptr, &now[right++]);
    if (in_base < base.size()) pairs.emplace_back(&base[left++], &now[right++]);
  }
  return pairs;
}

Table aligned_calls_table(const std::vector<CallPair>& pairs) {
  Table table{.name = "aligned_calls",
              .title = "Operators in call order",
              .columns = {{"order", Unit::kId, "Order"},
                          {"name", Unit::kText, "Operator"},
                          {"base_shapes", Unit::kText, "Base shapes", kOptional},
                          {"new_shapes", Unit::kText, "New shapes", kOptional},
                          {"base_ns", Unit::kNanos, "Base", kAdditive},
                          {"new_ns", Unit::kNanos, "New", kAdditive},
                          {"delta_ns", Unit::kNanos, "Change", kAdditive},
                          {"verdict", Unit::kText, "Verdict"},
                          {"module", Unit::kText, "Module", kDetail}}};
  const bool on_device = std::ranges::any_of(
      pairs, [](const CallPair& pair) { return (pair.first != nullptr ? pair.first : pair.second)->device_time > 0; });
  const auto time_of = [&](const OrderedCall* call) {
    return call == nullptr ? std::nullopt : std::optional(on_device ? call->device_time : call->host_time);
  };
  for (const auto& [base, now] : pairs) {
    const OrderedCall& either = *(base != nullptr ? base : now);
    const Nanos delta = time_of(now).value_or(0) - time_of(base).value_or(0);
    table.add_row({table.rows.size() + 1, either.name, base != nullptr ? text_or_null(base->shapes) : Value(),
                   now != nullptr ? text_or_null(now->shapes) : Value(), time_of(base), time_of(now), delta,
                   base == nullptr  ? "added"
                   : now == nullptr ? "removed"
                   : delta > 0      ? "slower"
                   : delta < 0      ? "faster"
                                    : "same",
                   text_or_null(either.module)});
  }
  return table;
}

}  // namespace opscope
