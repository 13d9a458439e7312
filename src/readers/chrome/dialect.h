#pragma once

#include "io/json.h"
#include "model/timeline_builder.h"
#include "readers/chrome/event_groups.h"
#include "readers/common/format.h"

namespace opscope::chrome {

// What one writer's events mean. read_trace() does what is the same for all: parsing, repairs, checking times, pairing
// begins with ends, async ranges, counters and the names of processes and threads. Calls come in file order.
class Dialect {
 public:
  virtual ~Dialect() = default;

  virtual Syntax syntax() const = 0;
  // A complete event, or a begin with its end. It has a time and a duration that is not negative.
  virtual void on_span(const Event& event) = 0;
  virtual void on_instant(const Event& event) = 0;
  // Phase 's', 't' or 'f'. See EventRule::FlowEnd.
  virtual void on_flow(const Event& event) = 0;
  // Gets a counter event with its compact arguments. Returning false leaves it to read_trace().
  virtual bool on_counter(const Event& /*event*/, std::string_view /*arguments*/) { return false; }

  // A dialect that can say what a whole group of spans or flow events adds is asked that first (see EventGroups). The
  // events of a group for which it has no rule come one by one.
  virtual bool has_rules() const { return false; }
  virtual std::optional<EventRule> rule_for(const Event& /*first*/) { return std::nullopt; }
  // A rule made such a span of the event at that offset, and of any number before it.
  virtual void on_spans(const NewSpan& /*span*/, int64_t /*last_offset*/) {}
};

// Reads one file into `builder`, which is left unfinished, and returns the keys around the event array.
Json read_trace(const InputFile& file, const ReadOptions& options, Dialect& dialect, Profile& profile,
                TimelineBuilder& builder);

// What reads one part of a file that holds several profiles.
struct TracePart {
  Dialect& dialect;
  Profile& profile;
  TimelineBuilder& builder;
};

// As read_trace(), but each event goes to the part that `part_of` names, given its process id and offset. Damage to the
// file is reported to the first.
Json read_trace_parts(const InputFile& file, const ReadOptions& options, const std::vector<TracePart>& parts,
                      const std::function<size_t(std::string_view process, int64_t offset)>& part_of);

}  // namespace opscope::chrome
