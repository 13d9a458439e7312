#pragma once

#include <string>
#include <vector>

#include "views/advice/rule_context.h"

namespace opscope {

// The part of some host time that one of the user's functions answers for.
struct Blame {
  // Of the functions that lie wholly in that time, the outermost, with the one inside it that takes most: "a.py(3):
  // tokenise, called from a.py(9): __getitem__". Else the function around it. Empty without stacks.
  std::string source;
  bool is_whole_function = false;
  IntervalSet time;
};

// Most time first.
std::vector<Blame> blame_for(const RuleContext& run, const IntervalSet& time);

// Adds ", in SOURCE" to the title, and the evidence. Does nothing with an empty source.
Finding in_source(Finding finding, const std::string& source);

IntervalSet time_of_spans(const RuleContext& run, const std::vector<SpanId>& ids);

// Waiting for the device, or for another rank, is no work of the code that does it.
IntervalSet waiting_time(const RuleContext& run);

// The outermost operators that start in that time.
std::vector<SpanId> operators_in(const RuleContext& run, const IntervalSet& time);

// The backward operators of those forward ones, and of the operators inside them.
std::vector<SpanId> backward_of(const RuleContext& run, const std::vector<SpanId>& forward);

// The time of those operators: their own where the host computes, else that of the work that they launch.
Nanos computing_time(const RuleContext& run, const std::vector<SpanId>& operators);

// The device work that those host spans launch.
std::vector<SpanId> work_launched_by(const RuleContext& run, const std::vector<SpanId>& operators);

}  // namespace opscope
