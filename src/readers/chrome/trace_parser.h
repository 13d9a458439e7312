#pragma once

#include <functional>

#include "io/json.h"
#include "readers/chrome/event.h"
#include "readers/common/format.h"

namespace opscope::chrome {

// Gets each event in file order, on one thread at a time. Its strings are in the profile's pool, except a counter's
// arguments, which seldom repeat: those come only as the text beside it.
using EventSink = std::function<void(const Event& event, std::string_view counter_arguments)>;

// Parses a Chrome trace on all cores, reports damage to the profile, and returns the keys around the event array.
Json parse_trace(const InputFile& file, const Syntax& syntax, const ReadOptions& options, Profile& profile,
                 const EventSink& sink);

}  // namespace opscope::chrome
