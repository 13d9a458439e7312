#pragma once

#include <fmt/core.h>

#include "support/support.h"

// Parts of a profile as text, a line for each record.

namespace opscope::test {

inline std::string or_dash(std::optional<int64_t> number) { return number ? std::to_string(*number) : "-"; }

// "kind name duration <launch" for all device work, by track.
inline std::string device_work(const Profile& profile) {
  const Spans& spans = profile.timeline.spans;
  std::string text;
  for (const SpanId id : spans.all()) {
    if (!is_device_work(spans.kind[id])) continue;
    text += fmt::format("{} {} {}", kind_name(spans.kind[id]), profile.name_of(id), spans.duration[id]);
    text += spans.cause[id] == kNoSpan ? "\n" : fmt::format(" <{}\n", profile.name_of(spans.cause[id]));
  }
  return text;
}

inline std::string transfers(const Profile& profile, bool with_time = true) {
  std::string text;
  for (const Transfer& one : profile.transfers) {
    text += fmt::format("step {} {} {} {}>{} ranks {}>{} {}B {}\n", or_dash(one.step), profile.strings[one.operation],
                        profile.strings[one.link], one.source_index, one.destination_index,
                        with_time ? or_dash(one.source_rank) : "", or_dash(one.destination_rank), one.bytes,
                        with_time ? or_dash(one.time) : "");
  }
  return text;
}

inline std::string collectives(const Profile& profile) {
  std::string text;
  for (const Collective& one : profile.collectives) {
    text +=
        fmt::format("{} {} {} #{} {}B wait {}", profile.strings[one.operation], profile.strings[one.group],
                    profile.strings[one.members], or_dash(one.sequence), or_dash(one.bytes), or_dash(one.wait_time));
    for (const LinkUse& use : one.links) {
      text += fmt::format(" {}:{}/{}", profile.strings[use.link], use.bytes, use.time);
      for (const Packets& packets : use.packets) text += fmt::format("({}x{})", packets.count, packets.bytes);
    }
    text += '\n';
  }
  return text;
}

inline std::optional<double> metric(const Profile& profile, std::string_view kernel, std::string_view name) {
  return profile.metrics.value(span_named(profile, kernel), profile.strings.find(name).value_or(StringId::kEmpty));
}

}  // namespace opscope::test
