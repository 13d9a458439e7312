#include "readers/chrome/event_groups.h"

namespace opscope::chrome {
namespace {

bool is_flow(const Event& event) { return event.phase == 's' || event.phase == 't' || event.phase == 'f'; }

// Profilers write 0 for a time that they did not get.
bool has_plain_times(const Event& event) {
  if (event.time <= 0 || event.time > kLatestTime) return false;
  return is_flow(event) || (event.phase == 'X' && event.duration >= 0 && event.duration <= kLongestDuration);
}

NewSpan timed(NewSpan span, const Event& event) {
  span.start = event.time;
  span.duration = event.duration;
  return span;
}

// Call `take(list, end)` with each end of a tie that the rule makes of an event.
template <typename Take>
void for_span_ends(const EventRule& rule, const Event& event, SpanId span, Take take) {
  for (const std::optional<EventRule::Tie>& tie : rule.ties) {
    if (!tie) continue;
    const int64_t key = event.hot_values[tie->hot_slot];
    take(tie->list, Ties::KeyedSpan{key + tie->key_offset, key < 0 && tie->skips_negative ? kNoSpan : span});
  }
}

template <typename Take>
void for_point_ends(const EventRule& rule, const Event& event, Take take) {
  if (!rule.flow) return;
  // An odd multiplier spreads the categories over all 64 bits, and leaves ids of one category in order.
  const Ties::KeyedPoint end{event.id + index_of(rule.flow->category) * 0x9E3779B97F4A7C15,
                             {rule.flow->track, event.phase == 'f' && !event.binds_to_enclosing, event.time}};
  if (event.phase != 'f') take(TieList{rule.flow->kind, TieEnd::kCause}, end);
  if (event.phase != 's') take(TieList{rule.flow->kind, TieEnd::kEffect}, end);
}

}  // namespace

SpanId add_by_rule(const EventRule& rule, const Event& event, TimelineBuilder& builder) {
  const SpanId span = rule.span ? builder.add_span(timed(*rule.span, event)) : kNoSpan;
  Ties& ties = builder.ties();
  for_span_ends(rule, event, span, [&](TieList list, auto end) { ties.add(list.kind, list.end, end.key, end.span); });
  for_point_ends(rule, event, [&](TieList list, auto end) { ties.add(list.kind, list.end, end.key, end.point); });
  return span;
}

inline uint32_t EventGroups::group_for(const Event& event) {
  if (event.form >= group_of_form_.size()) group_of_form_.resize(event.form + 1);
  if (group_of_form_[event.form] != 0) return group_of_form_[event.form];
  const auto both = [](uint64_t high, StringId low) { return high << 32 | index_of(low); };
  const Key key{{both(index_of(event.name), event.category), both(index_of(event.process), event.thread),
                 both(event.hot_present << 8 | event.phase, event.arguments)}};
  const auto found = places_.try_emplace(key, groups_.size());
  if (found.second) groups_.emplace_back().phase = event.phase;
  if (event.form != 0) group_of_form_[event.form] = found.first->second;
  return found.first->second;
}

void EventGroups::find(const std::vector<Event>& events, bool ids_are_new) {
  constexpr size_t kMostKept = 1 << 14;
  for (const uint32_t group : used_) groups_[group].count = 0;
  used_.clear();
  if (ids_are_new || groups_.empty() || groups_.size() > kMostKept) {
    places_.erase(places_.begin(), places_.end());  // Unlike clear(), it keeps the room.
    groups_.assign(1, {.was_offered = true});
    group_of_form_.assign(1, 0);
  }
  group_of_.assign(events.size(), 0);
  undecided_.clear();
  new_groups_.clear();
  latest_ = kUnknown;
  for (size_t index = 0; index < events.size(); ++index) {
    const Event& event = events[index];
    if (has_plain_times(event)) {
      latest_ = std::max(latest_, event.time + (is_flow(event) ? 0 : event.duration));
      Group& group = groups_[group_of_[index] = group_for(event)];
      group.last_offset = event.offset;
      if (group.count++ == 0) {
        used_.push_back(group_of_[index]);
        if (!group.was_offered) new_groups_.push_back(index);
      }
    }
    if (!has_rule(index)) undecided_.push_back(index);
  }
}

void EventGroups::reserve(TimelineBuilder& builder, const std::function<void(const NewSpan&, int64_t)>& on_spans) {
  size_t spans = 0;
  next_span_end_ = next_point_end_ = {};
  Event typical;
  for (const uint32_t id : used_) {
    const Group& group = groups_[id];
    if (!group.rule) continue;
    if (group.rule->span) {
      builder.count_spans(group.rule->span->track, group.count);
      spans += group.count;
      on_spans(*group.rule->span, group.last_offset);
    }
    typical.phase = group.phase;
    for_span_ends(*group.rule, typical, 0, [&](TieList list, auto) { next_span_end_[list.index()] += group.count; });
    for_point_ends(*group.rule, typical, [&](TieList list, auto) { next_point_end_[list.index()] += group.count; });
  }
  next_span_ = builder.reserve_spans(spans);
  for (size_t list = 0; list < TieList::kCount; ++list) {
    next_span_end_[list] = builder.ties().reserve_spans(list, next_span_end_[list]);
    next_point_end_[list] = builder.ties().reserve_points(list, next_point_end_[list]);
  }
}

void EventGroups::fill(const std::vector<Event>& events, TimelineBuilder& builder) {
  const auto lock = builder.lock_for_filling();
  Ties& ties = builder.ties();
  for (size_t index = 0; index < group_of_.size(); ++index) {
    const std::optional<EventRule>& rule = groups_[group_of_[index]].rule;
    if (!rule) continue;
    const Event& event = events[index];
    const SpanId span = rule->span ? next_span_++ : kNoSpan;
    if (rule->span) builder.set_span(span, timed(*rule->span, event));
    for_span_ends(*rule, event, span,
                  [&](TieList list, auto end) { ties.span_end(list.index(), next_span_end_[list.index()]++) = end; });
    for_point_ends(*rule, event, [&](TieList list, auto end) {
      ties.point_end(list.index(), next_point_end_[list.index()]++) = end;
    });
  }
}

}  // namespace opscope::chrome
