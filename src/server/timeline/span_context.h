#pragma once

#include "model/ties.h"
#include "server/timeline/timeline_index.h"

namespace opscope {

struct SpanLink {
  TieKind kind = TieKind::kLaunch;
  SpanId from = kNoSpan;
  SpanId to = kNoSpan;
};

// How one span stands to the others.
struct SpanContext {
  std::vector<SpanId> ancestors;  // Outermost first.
  std::vector<SpanLink> links;    // Those that start or end at it, then the launches made inside it.
  size_t total_links = 0;
  std::optional<Nanos> device_time;  // Of the work launched inside it; null if there was none.
  std::string_view module;
  std::string source;          // The user's function.
  std::vector<SpanId> origin;  // Of device work: its launch, then the operators around that, from the inside out.
  std::string_view no_launch;  // Why device work has no launch.
};

SpanContext context_of(const TimelineIndex& index, SpanId id, size_t most_links);

}  // namespace opscope
