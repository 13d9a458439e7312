#pragma once

#include <string>

#include "model/timeline.h"

namespace opscope::paddle {

// What a category and a name say about a span.
struct Meaning {
  SpanKind kind = SpanKind::kOther;
  SpanRole role = SpanRole::kNone;
  std::optional<int64_t> step;
};
Meaning meaning_of(std::string_view category, std::string_view name);

// kOther for a category that opens no stage.
Stage stage_of(std::string_view category);

// The JSON's word for a protobuf's event type.
std::string category_name(uint64_t type);

// Whether an operator's name is that of a collective or of a call to a parameter server.
bool is_communication_operator(std::string_view name);

}  // namespace opscope::paddle
