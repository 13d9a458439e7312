#pragma once

#include "analysis/hang/verdict.h"
#include "report/report.h"

namespace opscope {

// "all_reduce #8 of group 0 (default_pg)"
std::string call_text(const JobCalls& job, const FlightCall& call);
// The user's line that made the call. Empty for null, and where the dump has no frames.
std::string source_of_call(const JobCalls& job, const FlightCall* call);

// `hang.culprit` for each culprit; or `hang.no-culprit` where ranks wait all the same.
std::vector<Finding> hang_findings(const JobCalls& job, const HangVerdict& verdict);
// The verdict in a sentence, and what it rests on.
std::vector<Fact> hang_facts(const JobCalls& job, const HangVerdict& verdict);

}  // namespace opscope
