#pragma once

#include "io/json.h"
#include "io/sqlite.h"
#include "readers/ascend/capture.h"

// Keeps the vendor's analysis of communication as it was written.

namespace opscope::ascend {

// `key` is "name@group", and `link.key` is "source-destination".
void log_call(std::string_view step, std::string_view key, const Json& record, Capture& capture);
void log_path(std::string_view step, std::string_view key, const Json& link, Capture& capture);

// Whatever the database has takes the place of what text files gave.
void log_tables(const SqliteFile& database, Capture& capture);

}  // namespace opscope::ascend
