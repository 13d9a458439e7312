#pragma once

#include "readers/ascend/capture.h"

namespace opscope::ascend {

// A span on a host thread, from a trace or a database.
struct HostCall {
  StringId thread{};
  StringId name{};
  Interval window;
  DetailsId details = kNoDetails;
};

// An operator, a step or a user's range: the profiler records them alike.
SpanId add_operator(const HostCall& call, std::optional<int64_t> sequence, bool is_backward, Capture& capture);
SpanId add_frame(const HostCall& call, Capture& capture);
SpanId add_host_span(const HostCall& call, SpanKind kind, Capture& capture, SpanRole role = SpanRole::kNone);
SpanId add_cann_call(const HostCall& call, std::optional<int64_t> connection, Capture& capture);

// Once the timeline is finished, tells launches and users' ranges from true operators by where they stand.
void refine_operators(Capture& capture);

}  // namespace opscope::ascend
