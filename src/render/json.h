#pragma once

#include "base/json_writer.h"
#include "report/report.h"

namespace opscope {

// The pieces of JSON output, for other JSON that holds them.
void write_json(JsonWriter& out, const Value& value, Unit unit = Unit::kNumber);
void write_json(JsonWriter& out, const Finding& finding);
// Into an object that is open.
void write_members(JsonWriter& out, const Finding& finding);
void write_json(JsonWriter& out, const Warning& warning);

}  // namespace opscope
