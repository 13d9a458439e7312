#pragma once

#include <string_view>

#include "model/graph.h"

namespace opscope {

// A graph of CANN's Graph Engine, as DUMP_GE_GRAPH writes it: protobuf's text format, a field to a line.
bool is_ge_dump(std::string_view head);

// Adds each of its graphs as a part. Returns false if the text is cut off.
bool read_ge_dump(std::string_view text, Graph& graph);

}  // namespace opscope
