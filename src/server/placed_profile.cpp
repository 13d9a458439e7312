#include "server/placed_profile.h"

#include <fmt/core.h>

#include "base/numbers.h"
#include "server/tables.h"

namespace opscope {

std::string PlacedProfile::id(Part part, size_t which) const {
  return std::to_string(number) + static_cast<char>(part) + std::to_string(which);
}

std::string short_span_name(std::string_view name, SpanKind kind) {
  return is_device_work(kind) ? short_name(name) : std::string(name);
}

void PlacedProfile::write_span(JsonWriter& out, SpanId span) const {
  const Spans& spans = index->timeline().spans;
  const std::string_view name = index->profile().name_of(span);
  out.key("id").text(id(Part::kSpan, span)).key("track").text(id(Part::kTrack, spans.track[span]));
  out.key("depth").integer(spans.depth[span]).key("start").integer(placement.on_axis(spans.start[span]));
  out.key("duration").integer(spans.duration[span]).key("name").text(name);
  out.key("short_name").text(short_span_name(name, spans.kind[span]));
  out.key("kind").text(kind_name(spans.kind[span]));
}

std::vector<size_t> listed_profiles(const Call& call) {
  if (call.text("profiles").empty()) return {0};
  std::vector<size_t> numbers;
  for (const int64_t number : parse_number_list(call.text("profiles"), "profiles")) {
    if (number >= std::ssize(call.served->run().entries)) {
      throw HttpError(404, fmt::format("The run has no profile {}", number));
    }
    numbers.push_back(number);
  }
  return numbers;
}

PlacedProfile placed_profile(const Call& call, size_t number) {
  ServedRun& served = *call.served;
  const bool start_to_start = call.choice("align", {"clock", "start"}) == 1;
  const std::vector<size_t> listed = listed_profiles(call);
  const auto corrected_clock = [&](size_t profile) {
    ProfileClock clock = served.clock(profile);
    clock.origin = clock.origin.value_or(0) - (*served.clock_errors(listed))[profile];
    return clock;
  };
  return {number, served.timeline(number),
          place_profile(corrected_clock(number), corrected_clock(listed.front()), start_to_start)};
}

PlacedPart find_part(const Call& call, std::string_view id, Part part) {
  const size_t letter = id.find(static_cast<char>(part));
  const int64_t number = parse_integer(id.substr(0, letter)).value_or(-1);
  if (letter != id.npos && number >= 0 && number < std::ssize(call.served->run().entries)) {
    const PlacedProfile profile = placed_profile(call, number);
    const Timeline& timeline = profile.index->timeline();
    const size_t count = part == Part::kTrack     ? timeline.tracks.size()
                         : part == Part::kCounter ? timeline.counters.size()
                                                  : timeline.spans.size();
    const int64_t which = parse_integer(id.substr(letter + 1)).value_or(-1);
    if (which >= 0 && static_cast<size_t>(which) < count) return {profile, static_cast<uint32_t>(which)};
  }
  throw HttpError(404, fmt::format("The timeline has nothing with the id '{}'", id));
}

}  // namespace opscope
