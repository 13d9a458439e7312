#pragma once

#include "readers/exported/record_reader.h"

namespace opscope::exported {

// Stored traces may hold the table of operator calls as one of two lists, "dispatches" or "unit_costs". The timeline is
// finished.
void read_older_operator_calls(RecordReader& records, Profile& profile);

}  // namespace opscope::exported
