#pragma once

#include <fmt/core.h>

#include "model/profile.h"

namespace opscope::test {

// A line for each span: thread, name, start and duration.
inline std::string span_lines(const Profile& profile) {
  const Timeline& timeline = profile.timeline;
  std::string text;
  for (const SpanId id : timeline.spans.all()) {
    text += fmt::format("{} {} {}+{}\n", profile.strings[timeline.track_of(id).thread], profile.name_of(id),
                        timeline.spans.start[id], timeline.spans.duration[id]);
  }
  return text;
}

// Everything that was read, for comparing two readings of one text.
inline std::string fingerprint(const Profile& profile) {
  const Timeline& timeline = profile.timeline;
  std::string text = fmt::format("rank {}\n{}", profile.rank, span_lines(profile));
  for (const SpanId id : timeline.spans.all()) {
    text += fmt::format("{} {} {}\n", timeline.spans.parent[id], timeline.spans.cause[id],
                        profile.strings[timeline.details_of(id).arguments]);
  }
  for (const Warning& warning : profile.warnings.all()) {
    text += fmt::format("{} {} {}\n", warning.code, warning.count, warning.offset.value_or(-1));
  }
  return text;
}

}  // namespace opscope::test
