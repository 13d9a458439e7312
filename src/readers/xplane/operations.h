#pragma once

#include "io/json.h"
#include "model/timeline.h"
#include "readers/xplane/programs.h"

// What an event's name and stats say about a piece of device work.

namespace opscope::xplane {

struct EventText {
  std::string_view name;       // As it is shown.
  std::string_view full_name;  // A whole HLO instruction, or TensorFlow's "scope/node:Type". It may be the same.
  const Json& stats;
  bool has_correlation = false;
};

struct DescribedWork {
  SpanKind kind = SpanKind::kCompute;  // kAnnotation for an operation that only encloses others.
  Details details;
};

DescribedWork describe_kernel(const EventText& event, std::optional<int64_t> cores, Programs& programs,
                              StringPool& strings);
// An HLO operation on a TPU or a CPU.
DescribedWork describe_operation(const EventText& event, Programs& programs, StringPool& strings);

// "jit(step)/layer/dot_general" and "dense/MatMul:MatMul" in their parts.
struct OperationScope {
  std::string_view module;
  std::string_view type;
};
OperationScope split_scope(std::string_view scope);

}  // namespace opscope::xplane
