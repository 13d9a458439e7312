#pragma once

#include "render/json.h"
#include "report/report.h"

namespace opscope {

// The member `rows` of a finding: where its evidence is listed, or null.
void write_evidence_rows(JsonWriter& out, const Finding& finding);

}  // namespace opscope
