#pragma once

#include <map>
#include <string>
#include <tuple>

#include "analysis/scope/scope.h"
#include "views/common/tally.h"

namespace opscope {

enum class OpGrouping : uint8_t { kName, kShape, kModule };

struct OpKey {
  std::string name;
  std::string qualifier;  // The input shapes or the module, as the grouping says.

  bool operator<(const OpKey& other) const { return std::tie(name, qualifier) < std::tie(other.name, other.qualifier); }
};

// The spans of one name directly inside an operator's calls.
struct OpPart {
  SpanKind kind = SpanKind::kOther;
  SpanRole role = SpanRole::kNone;
  Tally host;
  Tally device;
};

// Inclusive times count a call inside another call of the same row once. Self times add up over the rows.
struct OpSum {
  std::optional<SpanKind> kind;  // Null for unlinked device work.
  std::string forward;           // For a backward operator, the name of its forward.
  int64_t calls = 0;
  Nanos host = 0;
  Nanos self_host = 0;
  Nanos device = 0;
  Nanos self_device = 0;
  // Of the backward operators that are tied to these calls or to calls inside them.
  Nanos backward_host = 0;
  Nanos backward_device = 0;
  SpanRole role = SpanRole::kNone;
  // The inclusive times of the calls that `host` and `device` count.
  Tally host_calls;
  Tally device_calls;
  std::map<std::string, OpPart> parts;

  void add(const OpSum& other);
};

// Operators and annotations, and the launches that have no operator around them, over any number of profiles.
struct OpTotals {
  std::map<OpKey, OpSum> rows;
  std::map<std::string, std::string> module_callers;  // As ModuleMap::callers.
  bool has_device_work = false;
  bool has_backward = false;
  bool has_phases = false;

  void merge(const OpTotals& other);
};

OpTotals op_totals(const Scope& scope, OpGrouping grouping);
// The same, with the parts of each operator.
OpTotals op_totals_with_parts(const Scope& scope, OpGrouping grouping);

}  // namespace opscope
