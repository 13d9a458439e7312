#pragma once

#include <absl/container/flat_hash_map.h>

#include <functional>
#include <optional>
#include <utility>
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

// The complete events and flow events of the pieces that one decoder reads, in groups that differ only in times and
// numbers. The one thread that sees all pieces then decides once for each group, and the events are added on all cores.
class EventGroups {
 public:
  // On any thread. Events whose times need a closer look join no group. Groups are kept from piece to piece while the
  // ids of strings keep their meaning.
  void find(const std::vector<Event>& events, bool ids_are_new);
  // The latest time of any event in a group.
  Nanos latest() const { return latest_; }

  // The events that had no rule when they were found. The thread that decides offers each in turn, and then reserves.
  const std::vector<uint32_t>& undecided() const { return undecided_; }
  // Of those, the first of each group that has not been offered yet.
  const std::vector<uint32_t>& new_groups() const { return new_groups_; }
  bool has_rule(size_t event) const { return groups_[group_of_[event]].rule.has_value(); }
  // Calls `rule_for` if it is the first event of its group. True if the group has a rule.
  template <typename RuleFor>
  bool offer(size_t event, RuleFor rule_for) {
    Group& group = groups_[group_of_[event]];
    if (!std::exchange(group.was_offered, true)) group.rule = rule_for();
    return group.rule.has_value();
  }
  // Calls `on_spans` with each group's span, and the offset of its last event.
  void reserve(TimelineBuilder& builder, const std::function<void(const NewSpan&, int64_t last_offset)>& on_spans);

  // On any thread: adds the events that have a rule, in the room that was reserved.
  void fill(const std::vector<Event>& events, TimelineBuilder& builder);

 private:
  struct Group {
    // In the latest piece.
    int64_t last_offset = 0;
    uint32_t count = 0;

    char phase = 0;
    bool was_offered = false;
    std::optional<EventRule> rule;
  };
  struct Key {
    std::array<uint64_t, 3> words;
    bool operator==(const Key& other) const {
      return ((words[0] ^ other.words[0]) | (words[1] ^ other.words[1]) | (words[2] ^ other.words[2])) == 0;
    }
    template <typename Hash>
    friend Hash AbslHashValue(Hash hash, const Key& key) {
      return Hash::combine(std::move(hash), key.words[0] + key.words[1] * 0x9E3779B97F4A7C15, key.words[2]);
    }
  };

  uint32_t group_for(const Event& event);

  absl::flat_hash_map<Key, uint32_t> places_;
  std::vector<uint32_t> group_of_form_;
  std::vector<Group> groups_;   // The first stands for the events that are in none.
  std::vector<uint32_t> used_;  // The groups of the latest piece.
  std::vector<uint32_t> group_of_;
  std::vector<uint32_t> undecided_;
  std::vector<uint32_t> new_groups_;
  Nanos latest_ = kUnknown;
  // The next of each that is reserved.
  size_t next_span_ = 0;
  std::array<size_t, TieList::kCount> next_span_end_{}, next_point_end_{};
};

}  // namespace opscope::chrome
