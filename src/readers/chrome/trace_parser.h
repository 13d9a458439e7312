#pragma once

#include <functional>

#include "io/json.h"
#include "readers/chrome/event_groups.h"
#include "readers/common/format.h"

namespace opscope::chrome {

// Gets each event in file order, on one thread at a time. Its strings are in the profile's pool, except a counter's
// arguments, which seldom repeat: those come only as the text beside it.
using EventSink = std::function<void(const Event& event, std::string_view counter_arguments)>;

// Takes whole groups of events past the sink, and adds them on all cores. See EventGroups.
struct GroupSink {
  TimelineBuilder& builder;
  // Called as the sink is, with a group's first event. Without a rule, all of the group's events go to the sink.
  std::function<std::optional<EventRule>(const Event& first)> rule_for;
  // Told, piece by piece, where the last event lies that a rule made this span of.
  std::function<void(const NewSpan& span, int64_t last_offset)> on_spans;
  Nanos latest = kUnknown;  // Of the times of all events in groups.
};

// Parses a Chrome trace on all cores, reports damage to the profile, and returns the keys around the event array.
Json parse_trace(const InputFile& file, const Syntax& syntax, const ReadOptions& options, Profile& profile,
                 const EventSink& sink, GroupSink* groups = nullptr);

}  // namespace opscope::chrome
