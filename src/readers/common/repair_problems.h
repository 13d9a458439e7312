#pragma once

#include "base/warning.h"

namespace opscope {

inline constexpr Problem kTruncated{"trace.truncated",
                                    "The file stops early, as when a job is killed. Every complete record was kept."};
inline constexpr Problem kBadRecord{"trace.bad_record", "Records that could not be read were left out of all figures."};

// Reports each bit of JsonRepair that is set, for one record.
void report_repairs(unsigned repairs, std::optional<int64_t> offset, WarningLog& warnings);

// Reports a ByteSource's damage, if it has any.
void report_damage(std::string_view damage, WarningLog& warnings);

}  // namespace opscope
