#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <vector>

#include "model/timeline_builder.h"
#include "readers/chrome/event.h"

namespace opscope::chrome {

// What an event adds to a timeline. It holds for all events that differ from it only in times and numbers.
struct EventRule {
  // The span is an end of a tie, whose key is one of its hot arguments.
  struct Tie {
    TieList list;
    size_t hot_slot = 0;
    uint64_t key_offset = 0;
    bool skips_negative = false;
  };
  // The event is an end of a flow, paired by category and id.
  struct FlowEnd {
    TieKind kind = TieKind::kFlow;
    TrackId track = 0;
    StringId category{};
  };

  std::optional<NewSpan> span;  // Without its times.
  std::array<std::optional<Tie>, 2> ties;
  std::optional<FlowEnd> flow;
};

// Applies a rule to one event. Returns its span, if it has one.
SpanId add_by_rule(const EventRule& rule, const Event& event, TimelineBuilder& builder);

// The complete events and flow events of one piece of a file, in groups that differ only in times and numbers. The one
// thread that sees all pieces then decides once for each group, and the events themselves are added on all cores.
class EventGroups {
 public:
  // On any thread. Events whose times need a closer look join no group.
  void find(const std::vector<Event>& events);
  // The latest time of any event in a group.
  Nanos latest() const { return latest_; }

  // These three are called on one thread, in this order; the first two for each event in turn.
  bool has_rule(size_t event) const { return groups_[group_of_[event]].rule.has_value(); }
  // For the first event of a group, `rule_for` gets the offset of the last. True if it gives a rule.
  template <typename RuleFor>
  bool offer(size_t event, RuleFor rule_for) {
    Group& group = groups_[group_of_[event]];
    if (group.first == event) group.rule = rule_for(group.last_offset);
    return group.rule.has_value();
  }
  void reserve(const std::vector<Event>& events, TimelineBuilder& builder);

  // On any thread: adds the events that have a rule, in the room that was reserved.
  void fill(const std::vector<Event>& events, TimelineBuilder& builder);

 private:
  struct Group {
    size_t first = SIZE_MAX;
    int64_t last_offset = 0;
    size_t count = 0;
    std::optional<EventRule> rule;
  };

  absl::flat_hash_map<std::tuple<uint64_t, uint64_t, uint64_t>, uint32_t> places_;
  std::vector<Group> groups_;  // The first stands for the events that are in none.
  std::vector<uint32_t> group_of_;
  Nanos latest_ = kUnknown;
  // The next of each that is reserved.
  size_t next_span_ = 0;
  std::array<size_t, TieList::kCount> next_span_end_{}, next_point_end_{};
};

}  // namespace opscope::chrome
