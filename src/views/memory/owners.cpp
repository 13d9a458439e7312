#include "views/memory/owners.h"

namespace opscope {

std::string_view short_source(std::string_view source) {
  source = source.substr(0, source.find(", called from "));
  return source.substr(source.find_last_of("/\\", source.rfind("): ")) + 1);
}

// A block may date from a step that is not selected, so the index covers all.
BlockOwners::BlockOwners(const Scope& scope, bool innermost)
    : profile_(scope.profile()), innermost_(innermost), sources_(profile_), stages_(scope.whole()) {
  for (const SourcePlace& place : sources_.places()) source_texts_.push_back(place.text());
  if (profile_.has(Facet::kModules)) modules_ = map_modules(profile_);
}

// An operator if there is one, else the nearest range that is more than a step.
std::string_view BlockOwners::name_around(SpanId span) const {
  const Spans& spans = profile_.timeline.spans;
  SpanId op = kNoSpan, range = kNoSpan;
  for (; span != kNoSpan && (op == kNoSpan || !innermost_); span = spans.parent[span]) {
    const SpanKind kind = spans.kind[span];
    if (kind == SpanKind::kOperator) op = span;
    const bool is_range = kind == SpanKind::kAnnotation || kind == SpanKind::kModule || kind == SpanKind::kOther;
    if (is_range && range == kNoSpan) range = span;
  }
  return op != kNoSpan ? profile_.name_of(op) : range != kNoSpan ? profile_.name_of(range) : kNoOperator;
}

std::string_view BlockOwners::allocator(const Allocation& block) const {
  if (block.owner_name != StringId::kEmpty && (innermost_ || block.allocated_by == kNoSpan))
    return profile_.strings[block.owner_name];
  return block.allocated_at == kUnknown ? "" : name_around(block.allocated_by);
}

std::string_view BlockOwners::releaser(const Allocation& block) const {
  return block.freed_at == kUnknown ? "" : name_around(block.freed_by);
}

std::string_view BlockOwners::module(const Allocation& block) const {
  if (block.allocated_by == kNoSpan || modules_.of_span.empty()) return {};
  return modules_.paths[modules_.of_span[block.allocated_by]];
}

std::string_view BlockOwners::stage(Nanos time) const {
  const std::optional<StagePlace> place = StageIndex::Cursor(stages_).at(time);
  return place ? stage_label(place->stage) : "";
}

std::optional<int64_t> BlockOwners::step(Nanos time) const {
  const std::optional<size_t> index = step_at(stages_.steps(), time);
  return index ? stages_.steps()[*index].number : std::nullopt;
}

}  // namespace opscope
